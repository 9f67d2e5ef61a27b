"""From what a caller passes to the values of a run, and back."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from layoutlab.errors import Error, Unsupported, suggestion
from layoutlab.ir.core import Module, Operation, Value
from layoutlab.ir.types import DYNAMIC, I32, I64, Descriptor, Pointer, Type
from layoutlab.semantics.execution.descriptors import TensorMap
from layoutlab.semantics.execution.interpreter import Lanes
from layoutlab.semantics.execution.memory import Memory, Region
from layoutlab.semantics.execution.memrefs import MemRef, laid_out, row_major
from layoutlab.semantics.execution.numbers import Array, converted, dtype_of, is_float, is_number, width
from layoutlab.semantics.execution.pointers import pointee

MAX_PROGRAMS = 1 << 20
LARGEST_GRID = ((1 << 31) - 1, 65535, 65535)
"""That a GPU launches. Of a grid past `MAX_PROGRAMS`, only chosen programs are run."""

_LEFT_OUT = ". Triton leaves out constexprs, None, and integers that were 1"


def name_of(function: Operation) -> str:
    return str(function.attrs.get("sym_name"))


def entry_points(module: Module) -> list[Operation]:
    """The public functions, or all where none is public."""
    functions = module.functions
    return [function for function in functions if function.attrs.get("sym_visibility") != "private"] or functions


def find_function(module: Module, name: str | None) -> Operation:
    named = {name_of(function): function for function in module.functions}
    if name is not None:
        if (name := str(name).removeprefix("@")) not in named:
            raise Error(f"{module.source} has no function @{name}{suggestion(name, named)}")
        return named[name]
    called = {op.attrs.get("callee") for op in module.walk()}
    entries = [function for function in entry_points(module) if name_of(function) not in called] or module.functions
    if len(entries) != 1:
        names = ", ".join(f"@{name_of(function)}" for function in entries)
        raise Error(
            f"say which to run with function=: {names}" if entries else f"{module.source} has no function to run"
        )
    return entries[0]


def read_grid(grid: Any, most: int = MAX_PROGRAMS) -> tuple[int, ...]:
    grid = grid.tolist() if isinstance(grid, np.ndarray) else grid
    sizes = tuple(grid) if isinstance(grid, Sequence) else (grid,)
    if not 1 <= len(sizes) <= 3 or not all(isinstance(size, int | np.integer) and size > 0 for size in sizes):
        raise Error(f"a grid is one to three positive integers, not {grid!r:.60}")
    if math.prod(map(int, sizes)) > most:
        raise Error(f"a grid of {math.prod(map(int, sizes))} programs is over the limit of {most}")
    return (*map(int, sizes), 1, 1)[:3]


def read_programs(programs: Any, grid: Sequence[int]) -> list[tuple[int, int, int]]:
    """Each is one to three indices, as a grid is one to three sizes."""
    programs = programs.tolist() if isinstance(programs, np.ndarray) else programs
    if not isinstance(programs, list | tuple | range):
        raise Error(f"programs is a list of program ids, not {programs!r:.60}")
    found = []
    for program in programs:
        ids = [*program] if isinstance(program, list | tuple) else [program]
        ids += [0] * (3 - len(ids))
        if len(ids) > 3 or not all(
            isinstance(i, int | np.integer) and 0 <= i < n for i, n in zip(ids, grid, strict=True)
        ):
            raise Error(f"a grid of {tuple(grid)} has no program {program!r:.60}")
        found.append((int(ids[0]), int(ids[1]), int(ids[2])))
    return found


def read_count(name: str, count: Any) -> int:
    if not isinstance(count, int | np.integer) or count < 1:
        raise Error(f"{name} is a positive integer, not {count!r:.40}")
    return int(count)


def by_position(function: Operation, args: Any) -> dict[int, Any]:
    """The arguments given in a list, or by name in a dictionary. None stands for one that is not given."""
    given = _as_given(function, args)
    for position, arg in enumerate(function.body.args):
        if position in given and isinstance(arg.type, Descriptor):
            given = sizes_after(function, position, _described(arg, given[position])[1]) | given
    return given


def sizes_after(function: Operation, position: int, tensor: TensorMap) -> dict[int, int]:
    """Triton passes a descriptor's shape and strides once more, as the arguments that follow it."""
    rank = len(tensor.shape)
    following = [arg.type for arg in function.body.args[position + 1 : position + 1 + 2 * rank]]
    return (
        dict(enumerate(tensor.shape + tensor.strides, position + 1)) if following == [I32] * rank + [I64] * rank else {}
    )


def _described(arg: Value, given: Any) -> tuple[Array, TensorMap]:
    """An array describes itself. Anything else has the fields of Triton's `TensorDescriptor`."""
    if isinstance(given, np.ndarray) or not all(hasattr(given, key) for key in ("base", "shape", "strides")):
        array = _array(arg, given, pointee(arg.type))
        tensor = TensorMap(0, array.shape, row_major(array.shape))
    else:
        array, is_nan = _array(arg, given.base, pointee(arg.type)), getattr(given, "padding", "zero") == "nan"
        tensor = TensorMap(0, tuple(map(int, given.shape)), tuple(map(int, given.strides)), np.nan if is_nan else 0.0)
    if isinstance(arg.type, Descriptor) and not len(tensor.shape) == len(tensor.strides) == len(arg.type.block.shape):
        raise Error(f"{arg} is {arg.type}, but what was passed has shape {tensor.shape}")
    return array, tensor


def _as_given(function: Operation, args: Any) -> dict[int, Any]:
    names = [str(arg).removeprefix("%") for arg in function.body.args]
    listing, left_out = ", ".join(names), _LEFT_OUT * (function.name == "tt.func")
    if isinstance(args, Mapping):
        keys = [str(key).removeprefix("%") for key in args]
        if unknown := [key for key in keys if key not in names]:
            raise Error(f"@{name_of(function)} has no argument {unknown[0]}; its arguments are {listing}{left_out}")
        return {names.index(key): value for key, value in zip(keys, args.values(), strict=True) if value is not None}
    if not isinstance(args, list | tuple):
        raise Error(f"the arguments are a list, or a dictionary by name, not {type(args).__name__}")
    if len(args) != len(names):
        raise Error(f"@{name_of(function)} takes {len(names)} arguments ({listing}), not {len(args)}{left_out}")
    return {position: value for position, value in enumerate(args) if value is not None}


def kind_of(type_: Type) -> str:
    """ "pointer", "descriptor", "memref", "memdesc" or "value"."""
    if isinstance(type_, Descriptor):
        return "descriptor"
    if isinstance(type_, Pointer) and not type_.pointee.shape:
        return "pointer"
    if not is_number(type_.element):
        raise Unsupported(f"an argument of type {type_} cannot be passed")
    return type_.kind if type_.kind in ("memref", "memdesc") else "value"


class Binder:
    """Makes the values of arguments. `finish` writes back the arrays that could not be used in place."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self._after: list[Callable[[], None]] = []

    def bind(self, arg: Value, given: Any) -> Any:
        kind = kind_of(arg.type)
        if kind == "value":
            return _value(arg, given)
        element = pointee(arg.type)
        if kind == "descriptor":
            array, tensor = _described(arg, given)
            return tensor._replace(base=self._place(arg, array, element, None))
        array = _array(arg, given, element)
        if kind == "pointer":
            return np.int64(self._place(arg, array, element, None))
        _require_shape(arg, array.shape)
        if kind == "memdesc":
            return array.view(dtype_of(element))
        memref = laid_out(arg.type, array.shape)
        return memref._replace(base=self._place(arg, array, element, memref if arg.type.encoding else None))

    def _place(self, arg: Value, array: Array, element: Type, strided: MemRef | None) -> int:
        dtype = dtype_of(element)
        is_plain = array.flags.c_contiguous and array.flags.writeable and not _is_nibbles(array)
        if is_plain and strided is None:
            return self.memory.add(Region(str(arg), element, array.reshape(-1).view(np.uint8)))
        data = np.zeros(strided.span() if strided else array.size, dtype)
        where = strided.everything(Operation("memref.copy")) // dtype.itemsize if strided else np.arange(array.size)
        data[where.ravel()] = (converted(array, element) if _is_nibbles(array) else array.view(dtype)).ravel()
        region = Region(str(arg), element, data.view(np.uint8))

        def write_back() -> None:
            if region.writers.any():
                if not array.flags.writeable:
                    raise Error(f"the function writes to {arg}, but that array is read-only")
                final = data[where].reshape(array.shape)
                array[...] = final.astype(array.dtype) if _is_nibbles(array) else final.view(array.dtype)

        self._after.append(write_back)
        return self.memory.add(region)

    def finish(self) -> None:
        for write_back in self._after:
            write_back()


def _is_nibbles(array: Array) -> bool:
    return array.dtype.name in ("int4", "uint4")


def _array(arg: Value, given: Any, element: Type) -> Array:
    """An array of the element's own type; unsigned integers of its size stand for its bits."""
    dtype = dtype_of(element)
    if isinstance(given, np.ndarray):
        as_bits = given.dtype.kind == "u" and given.dtype.itemsize == dtype.itemsize and dtype.name[:-2] != "float"
        if given.dtype == dtype or as_bits or (_is_nibbles(given) and width(element) == 4):
            return given
    found = f"one of {given.dtype}" if isinstance(given, np.ndarray) else type(given).__name__
    raise Error(f"{arg} is {arg.type}, so it needs a numpy array of {dtype}, not {found}")


def _require_shape(arg: Value, shape: tuple[int, ...]) -> None:
    wanted = arg.type.shape
    fits = len(shape) == len(wanted) and all(
        size in (DYNAMIC, found) for size, found in zip(wanted, shape, strict=True)
    )
    if not fits and getattr(arg.type, "ranked", True):
        raise Error(f"{arg} is {arg.type}, but what was passed has shape {shape}")


def _value(arg: Value, given: Any) -> Array:
    element = arg.type.element
    try:
        array = np.asarray(given)
    except ValueError:
        raise Error(f"{arg} is {arg.type}, but what was passed has rows of different lengths") from None
    is_whole = array.dtype.kind in "biu" or _is_nibbles(array)
    if not (is_whole or (is_float(element) and "float" in array.dtype.name)):
        raise Error(f"{arg} is {arg.type}, so it cannot be {given!r:.40}")
    _require_shape(arg, array.shape)
    if not is_float(element) and array.size:
        low, high = int(array.min()), int(array.max())
        if low < -(1 << width(element) - 1) or high >= 1 << width(element):
            raise Error(f"{arg} is {arg.type}, which cannot hold {low if low < 0 else high}")
    with np.errstate(all="ignore"):
        return converted(array, element)


def exported(value: Any, type_: Type, memory: Memory) -> Any:
    """A result as the caller gets it: an array of its own, or a numpy scalar. Per-lane results lead with the lane."""
    if isinstance(value, Lanes):
        return np.array([exported(held, type_, memory) for held in value.stack])
    if isinstance(value, MemRef):
        addresses = value.everything(Operation("func.return"))
        found = np.empty(addresses.size, dtype_of(value.element))
        for part, data, _, cells in memory.cells(addresses.ravel(), found.dtype):
            found[part] = data[cells]
        return found.reshape(value.shape)
    if hasattr(value, "addresses"):
        return value.addresses()
    return np.array(value)[()] if isinstance(value, np.ndarray | np.generic) else value
