"""Poison: elements that the IR leaves without a value. They matter only if they are used.

    %q = arith.divsi %m, %n                 with %n = 0, as the pipeliner leaves it above a loop that never runs
    %p = tt.addptr %x, %q                   poison too
    %v = tt.load %p, %false                 masked off, so nothing is wrong; with %true it is an error

A division by zero gives poison, and so do a shift that is too far, a cast that doesn't fit and a broken promise such as
`nsw`. It is followed element by element: a select passes on only the arm that it takes, and `false and poison` is
false. It is an error to branch on it, or to access memory at it or under it as a mask. Stored, returned or given to an
operation that mixes elements, it is frozen: it becomes undefined values like any others.

A plain run follows only a scalar that is divided by zero, and `execute` refuses to store or return that. Otherwise the
run goes on with 0 or the wrapped number, and notes that runs with other `Choices` have something to find.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from layoutlab.errors import Error
from layoutlab.ir.core import Operation, Value
from layoutlab.ir.declaration import in_dialect
from layoutlab.ir.dialects import CALLS, SELECTS
from layoutlab.ir.dialects.amd import amd_names
from layoutlab.ir.effects import effect
from layoutlab.ir.flow import conditions
from layoutlab.ir.types import Pointer, Type
from layoutlab.semantics.execution.buffers import WGMMA_WAITS
from layoutlab.semantics.execution.numbers import Array, dtype_of, is_number

if TYPE_CHECKING:
    from layoutlab.semantics.execution.interpreter import Run

_PASSING_ON = ("scf.for", "scf.while", "scf.if", "affine.for", "ttg.warp_specialize", *WGMMA_WAITS)
_ABSORBING = {"arith.andi": 0, "arith.muli": 0, "arith.ori": -1}
_MOVING = frozenset(
    f"""{in_dialect("tt", "splat unsplat broadcast expand_dims reshape view trans cat join split")} ttg.convert_layout
    {in_dialect("vector", "splat broadcast shape_cast transpose interleave from_elements")}
    {in_dialect("vector", "extract insert extract_strided_slice insert_strided_slice shuffle")}
    {amd_names("in_thread_transpose extract_slice concat")}""".split()
)
_DATA = frozenset({"value", "values", "other", "padding", "compare", "src", "srcs", "a", "b", "c"})
"""The operands of an access that say what is moved, and not from where or whether."""


@dataclass(frozen=True)
class Poison:
    """`values` are poison `where` that is true, because `source` does what `cause` says."""

    source: Operation
    cause: str
    values: Array
    where: Array

    def used(self, user: Operation) -> Error:
        return Error(f"{self.source.title} {self.cause}, and {user.title} depends on the result", self.source.place)

    def at(self, where: Array, values: Array) -> Any:
        """`values`, which this has spread to `where`."""
        where = where | _where(values)
        return replace(self, values=_plain(values), where=where) if np.any(where) else values


def poisoned(run: Run, op: Operation, bad: Array, result: Array, cause: str) -> Any:
    """`result`, but poison where `bad`. The semantics of `op` return it as it is."""
    if not np.any(bad):
        return result
    run.notes.undefined = run.notes.undefined or op
    return followed(run, Poison(op, cause, result, bad)) if run.choices.variant else result


def merged(first: Any, *others: Any) -> Any:
    """The values of `first`, with the poison of all."""
    for other in others:
        first = other.at(other.where, first) if isinstance(other, Poison) else first
    return first


def followed(run: Run, poison: Poison) -> Any:
    """New poison, which later operations must now look out for. Per-lane code has undefined values instead."""
    run.notes.has_poison = True
    return frozen(run, poison, poison.source.results[0].type) if run.has_lanes else poison


def exclude(run: Run, op: Operation, cause: str) -> None:
    """`op` has undefined behaviour, which a plain run gets past as hardware may."""
    run.notes.undefined = run.notes.undefined or op
    if run.choices.variant:
        raise Error(f"{op.title} {cause}", op.place)


def frozen(run: Run, value: Any, type_: Type) -> Any:
    """`value`, with undefined values in place of any poison."""
    if not isinstance(value, Poison):
        return value
    if not is_number(type_.element):
        return value.values
    shape = np.broadcast_shapes(np.shape(value.values), np.shape(value.where))
    return np.where(value.where, run.undefined(shape, type_.element, value.source), value.values)


def left_behind(run: Run, user: Operation, values: Sequence[Any], types: Sequence[Type]) -> list[Any]:
    """What `user` gives out, frozen."""
    if not run.gives_out_poison:
        require_defined(user, values)
    return [frozen(run, value, type_) for value, type_ in zip(values, types, strict=True)]


def poison_in(values: Sequence[Any]) -> Poison | None:
    return next((value for value in values if isinstance(value, Poison)), None)


def require_defined(user: Operation, values: Sequence[Any]) -> None:
    if poison := poison_in(values):
        raise poison.used(user)


def spread(run: Run, op: Operation, operands: Sequence[Any], poison: Poison) -> Any:
    """The results of `op`, which has `poison` among its operands."""
    if op.name in _PASSING_ON or op.name in CALLS:
        if op.name.startswith(("scf.", "affine.")) and op.name != "scf.while":
            require_defined(op, [run.value(value) for value in conditions(op)])
        return run.apply(op, operands)
    if effect(op) != "pure" or op.name in ("ttg.mask", "affine.if"):
        return _applied(run, op, _for_access(run, op, operands))
    if op.name in SELECTS and not isinstance(operands[0], Poison) and np.ndim(operands[0]) == 0 and not run.has_lanes:
        return operands[1 if operands[0] else 2]
    if all(_is_array(value.type) for value in op.operands + op.results) and not run.has_lanes:
        if (where := _reached(run, op, operands)) is not None:
            results = _applied(run, op, list(map(_plain, operands)))
            return poison.at(where, results) if len(op.results) == 1 else [poison.at(where, one) for one in results]
    elif not all(is_number(value.type.element) for value in op.results) or not run.has_lanes:
        return _given(op, [poison.at(np.True_, _zeros(result.type)) for result in op.results])
    return _applied(run, op, [frozen(run, held, one.type) for one, held in zip(op.operands, operands, strict=True)])


def _reached(run: Run, op: Operation, operands: Sequence[Any]) -> Array | None:
    """Which elements of its results are poison, for a pure operation on arrays; None if that isn't known."""
    masks = list(map(_where, operands))
    if op.name in SELECTS:
        return masks[0] | np.where(_plain(operands[0]), masks[1], masks[2])
    if op.has("elementwise") or not any(value.type.shape for value in op.operands + op.results):
        return reduce(np.logical_or, masks) & ~_absorbed(run, op, operands)
    if op.name in _MOVING and op.name != "tt.split" and not _operands_called(op, "indices"):
        shaped = [np.broadcast_to(mask, np.shape(_plain(held))) for mask, held in zip(masks, operands, strict=True)]
        return _plain(_applied(run, op, shaped))
    if op.name in ("tt.reduce", "tt.scan"):
        mask, axis = np.broadcast_to(reduce(np.logical_or, masks), op.operands[0].type.shape), op.attrs["axis"]
        way = -1 if op.attrs.get("reverse") else 1
        later = np.logical_or.accumulate(np.moveaxis(mask, axis, 0)[::way])[::way]
        return mask.any(axis) if op.name == "tt.reduce" else np.moveaxis(later, 0, axis)
    return None


def _absorbed(run: Run, op: Operation, operands: Sequence[Any]) -> Array:
    """Where one operand decides the result, whatever the other is."""
    if op.name not in _ABSORBING or (op.name == "arith.muli" and not run.choices.zero_times_poison_is_zero):
        return np.False_
    absorbing = np.array(_ABSORBING[op.name]).astype(dtype_of(op.result.type.element))
    return reduce(np.logical_or, [(_plain(held) == absorbing) & ~_where(held) for held in operands])


def _for_access(run: Run, op: Operation, operands: Sequence[Any]) -> list[Any]:
    """The operands that an operation with effects runs on. Poison is harmless where a mask is off."""
    masks = [run.value(value) for value in _operands_called(op, "mask", "pred")]
    is_on = reduce(np.logical_and, [_plain(mask) | _where(mask) for mask in masks], np.True_)
    data, fillers = _operands_called(op, *_DATA), _operands_called(op, "other", "padding")
    is_staging = any(value.type.kind == "memdesc" for value in op.operands + op.results)
    found = []
    for value, held in zip(op.operands, operands, strict=True):
        is_data = value in data and is_number(value.type.element) and op.operands.count(value) == data.count(value)
        may_be_frozen = value in fillers or (is_data and (run.gives_out_poison or is_staging))
        if isinstance(held, Poison) and not may_be_frozen and np.any(held.where & is_on):
            raise held.used(op)
        found.append(frozen(run, held, value.type) if is_data else _plain(held))
    return found


def _operands_called(op: Operation, *names: str) -> list[Value]:
    groups = op.signature.groups if op.signature else ()
    return [value for name, _ in groups if name in names for value in op.group(name)]


def _applied(run: Run, op: Operation, operands: Sequence[Any]) -> Any:
    with _standing_in(run, dict(zip(op.operands, operands, strict=True))):
        return run.apply(op, operands)


@contextmanager
def _standing_in(run: Run, values: dict[Value, Any]) -> Iterator[None]:
    """Semantics may ask the run for an operand by its name."""
    held = {value: run.values[value] for value, new in values.items() if new is not run.value(value)}
    run.values.update({value: values[value] for value in held})
    yield
    run.values.update(held)


def _given(op: Operation, values: Sequence[Any]) -> Any:
    return values[0] if len(op.results) == 1 else values


def _plain(value: Any) -> Any:
    return value.values if isinstance(value, Poison) else value


def _where(value: Any) -> Array:
    return value.where if isinstance(value, Poison) else np.False_


def _is_array(type_: Type) -> bool:
    element = type_.element
    is_address = isinstance(element, Pointer) and not element.pointee.shape
    return (is_number(element) or is_address) and type_.kind not in ("memref", "memdesc")


def _zeros(type_: Type) -> Array:
    return np.zeros(type_.shape, dtype_of(type_.element)) if _is_array(type_) else None
