"""memref, flat indices, and affine's and vector's loads and stores. A memref is an address with sizes and strides."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from layoutlab.algebra.shapes import shape_text
from layoutlab.errors import Error, Unsupported
from layoutlab.ir.affine import AffineMap
from layoutlab.ir.attributes import UNIT, Strided
from layoutlab.ir.core import Operation
from layoutlab.ir.dialects.affine import static_basis
from layoutlab.ir.syntax.forms import DYNAMIC_ENTRY
from layoutlab.ir.types import DYNAMIC, Type
from layoutlab.ir.vectors import is_shared
from layoutlab.semantics.execution.control import given, mapped
from layoutlab.semantics.execution.interpreter import MAX_ELEMENTS, Run
from layoutlab.semantics.execution.memory import Region, region_number
from layoutlab.semantics.execution.numbers import Array
from layoutlab.semantics.execution.pointers import advanced
from layoutlab.semantics.execution.poison import poisoned
from layoutlab.semantics.execution.registry import semantics
from layoutlab.semantics.execution.shared import mixed, window


class MemRef(NamedTuple):
    """`offset` and `strides` count elements from the address `base`."""

    base: int
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    element: Type

    def addresses(self, op: Operation, indices: Sequence[Array], mask: Array = True) -> Array:
        """It is an error if an index is out of bounds where `mask` is on."""
        outside: Array = np.False_
        for index, extent in zip(indices, self.shape, strict=True):
            outside = outside | (index < 0) | (index >= extent)
        if (outside := outside & mask).any():
            first = [int(np.broadcast_to(index, outside.shape)[outside][0]) for index in indices]
            extents = shape_text(self.shape)
            raise Error(f"{op.title} accesses index {first}, out of bounds of a {extents} memref", op.place)
        offsets = sum((index * stride for index, stride in zip(indices, self.strides, strict=True)), self.offset)
        return advanced(self.base, offsets, self.element)

    def everything(self, op: Operation) -> Array:
        if math.prod(self.shape) > MAX_ELEMENTS:
            raise Unsupported(f"{op.title} has more elements than the limit of {MAX_ELEMENTS}", op.place)
        return self.addresses(op, np.indices(self.shape, sparse=True))

    def span(self) -> int:
        """How many elements of memory it reaches."""
        last = sum((size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True))
        return self.offset + last + 1 if all(self.shape) else 0


def row_major(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[dim + 1 :]) for dim in range(len(shape)))


def laid_out(type_: Type, shape: Sequence[int]) -> MemRef:
    """A memref of this type at address 0. Strides that the type leaves open are the least that don't overlap."""
    layout, shape = type_.encoding, tuple(shape)
    if layout is None or (isinstance(layout, AffineMap) and layout.positions == tuple(range(len(shape)))):
        return MemRef(0, 0, shape, row_major(shape), type_.element)
    if not isinstance(layout, Strided) or any(stride is not None and stride < 0 for stride in layout.strides):
        raise Unsupported(f"only memrefs with plain or strided layouts can be made here, not {type_}")
    strides = list(layout.strides)
    for dim in reversed(range(len(shape))):
        if strides[dim] is None:
            strides[dim] = max([1, *(size * stride for size, stride in zip(shape, strides, strict=True) if stride)])
    return MemRef(0, layout.offset or 0, shape, tuple(stride or 0 for stride in strides), type_.element)


def _sizes(type_: Type, dynamic: Sequence[Array]) -> list[int]:
    given = iter(dynamic)
    return [int(next(given)) if size == DYNAMIC else size for size in type_.shape]


@semantics("memref.alloc memref.alloca")
def _allocate(run: Run, op: Operation, *sizes: Array) -> MemRef:
    memref = laid_out(op.result.type, _sizes(op.result.type, sizes))
    if min(memref.shape, default=0) < 0:
        raise Error(f"{op.title} has a negative size in {list(memref.shape)}", op.place)
    if run.has_lanes and op.name == "memref.alloca":
        raise Unsupported(f"{op.title} is private to each lane, which has no model here", op.place)
    run.memory.allocated += memref.span()
    if run.memory.allocated > 4 * MAX_ELEMENTS:
        raise Unsupported(f"{op.title} passes the limit of {4 * MAX_ELEMENTS} allocated elements", op.place)
    data = np.array(run.undefined((memref.span(),), memref.element, op)).view(np.uint8)
    return memref._replace(base=run.memory.add(Region(str(op.result), memref.element, data)))


@semantics("memref.get_global")
def _global(run: Run, op: Operation) -> MemRef:
    """Shared memory starts undefined in each program, whatever its declaration says."""
    name = f"@{op.attrs['name']}" + f" of program {run.program}" * any(run.program)
    if not is_shared(op.result.type):
        raise Unsupported(f"{op.title} names a global outside shared memory, which has no model here", op.place)
    if known := [region for region in run.memory.regions.values() if region.name == name]:
        return laid_out(op.result.type, op.result.type.shape)._replace(base=known[0].base)
    memref = _allocate(run, op)
    run.memory.regions[region_number(memref.base)].name = name
    return memref


@semantics("memref.dealloc")
def _deallocate(run: Run, op: Operation, memref: MemRef) -> None:
    if region_number(memref.base) not in run.memory.regions:
        raise Error(f"{op.title} frees {op.operands[0]}, which has been freed already", op.place)
    run.memory.free(memref.base)


@semantics("memref.dim")
def _dim(run: Run, op: Operation, memref: MemRef, dim: Array) -> Array:
    return np.int64(memref.shape[int(dim)])


@semantics("memref.copy")
def _copy(run: Run, op: Operation, source: MemRef, target: MemRef) -> None:
    run.store(op, target.everything(op), run.load(op, source.everything(op), source.element), target.element)


@semantics("memref.subview")
def _subview(run: Run, op: Operation, source: MemRef, *_: Array) -> MemRef:
    offsets, sizes, steps = (mixed(run, op, f"static_{key}", key) for key in ("offsets", "sizes", "strides"))
    window(op, source.shape, offsets, sizes, steps)
    wanted, kept = list(op.result.type.shape), []
    for dim, size in enumerate(op.attrs["static_sizes"]):  # the result may drop dimensions of size 1
        if wanted and wanted[0] == max(size, DYNAMIC):
            kept.append(dim)
            wanted.pop(0)
    return source._replace(
        offset=source.offset + sum(start * stride for start, stride in zip(offsets, source.strides, strict=True)),
        shape=tuple(sizes[dim] for dim in kept),
        strides=tuple(steps[dim] * source.strides[dim] for dim in kept),
    )


@semantics("memref.reinterpret_cast")
def _reinterpret(run: Run, op: Operation, source: MemRef, *_: Array) -> MemRef:
    offsets, sizes, strides = (mixed(run, op, f"static_{key}", key) for key in ("offsets", "sizes", "strides"))
    return source._replace(offset=offsets[0], shape=tuple(sizes), strides=tuple(strides))


@semantics("memref.collapse_shape memref.expand_shape")
def _regroup(run: Run, op: Operation, source: MemRef, *_: Array) -> MemRef:
    groups = op.attrs["reassociation"]
    if op.name == "memref.collapse_shape":
        shape = [math.prod(source.shape[dim] for dim in group) for group in groups]
        strides = [source.strides[max(group, key=lambda dim: (source.shape[dim] > 1, dim))] for group in groups]
    else:
        stated = "static_output_shape" in op.attrs
        shape = mixed(run, op, "static_output_shape", "sizes") if stated else _sizes(op.result.type, ())
        strides = [
            outer * inner
            for outer, group in zip(source.strides, groups, strict=True)
            for inner in row_major([shape[dim] for dim in group])
        ] or [1] * len(shape)
    return source._replace(shape=tuple(shape), strides=tuple(strides))


def _tile(op: Operation, indices: Sequence[Array], shape: tuple[int, ...]) -> list[Array]:
    """The indices of a vector that starts at `indices` and runs along the last dimensions. Lanes stay in front."""
    if "map" in op.attrs:
        indices = mapped(op.attrs["map"], indices)
    steps = [0] * (len(indices) - len(shape)) + list(np.indices(shape, sparse=True))
    return [np.reshape(at, np.shape(at) + (1,) * len(shape)) + step for at, step in zip(indices, steps, strict=True)]


@semantics("memref.load vector.load affine.load affine.vector_load", lanes="stacked")
def _load(run: Run, op: Operation, memref: Any, *indices: Array) -> Array:
    if isinstance(memref, list):  # each lane has its own view
        return run.each_lane(op).stack
    return run.load(op, memref.addresses(op, _tile(op, indices, op.result.type.shape)), memref.element)


@semantics("memref.store vector.store affine.store affine.vector_store", lanes="stacked")
def _store(run: Run, op: Operation, value: Array, memref: Any, *indices: Array) -> None:
    if isinstance(memref, list):
        run.each_lane(op)
    else:
        run.store(op, memref.addresses(op, _tile(op, indices, op.operands[0].type.shape)), value, memref.element)


@semantics("vector.maskedload vector.maskedstore")
def _masked(run: Run, op: Operation, memref: MemRef, *_: Array) -> Array:
    mask, value = run.get(op, "mask"), run.get(op, "value")
    addresses = memref.addresses(op, _tile(op, run.all(op, "indices"), mask.shape), mask)
    if op.results:
        return run.load(op, addresses, memref.element, mask, value)
    return run.store(op, addresses, value, memref.element, mask)


def _transferred(run: Run, op: Operation, shape: tuple[int, ...], extents: Sequence[int]) -> tuple[list[Array], Array]:
    """For each element of a transfer's vector, its index in the source and whether it is transferred."""
    rank = len(extents)
    map_ = op.attrs.get("permutation_map") or AffineMap.picking(rank, range(rank - len(shape), rank))
    dims = [getattr(result, "position", None) for result in map_.results]
    indices, steps, mask = run.all(op, "indices"), np.indices(shape, sparse=True), np.ones(shape, bool)
    promised = op.attrs.get("in_bounds") or [False] * len(shape)
    for dim, step, in_bounds in zip(dims, steps, promised, strict=True):
        if dim is not None:
            indices[dim] = indices[dim] + step
            mask &= in_bounds or indices[dim] < extents[dim]
    if (given := run.get(op, "mask")) is not None:  # its dimensions are in the source's order
        mask &= given[tuple(steps[dims.index(dim)] for dim in sorted(dim for dim in dims if dim is not None))]
    return [np.broadcast_to(index, shape) for index in indices], mask


def _as_memref(tensor: Array, element: Type) -> MemRef:
    return MemRef(0, 0, tensor.shape, row_major(tensor.shape), element)


@semantics("vector.transfer_read")
def _transfer_read(run: Run, op: Operation, source: Any, *_: Array) -> Array:
    type_, padding = op.result.type, run.get(op, "padding")
    indices, mask = _transferred(run, op, type_.shape, source.shape)
    if isinstance(source, MemRef):
        return run.load(op, source.addresses(op, indices, mask), source.element, None if mask.all() else mask, padding)
    _as_memref(source, type_.element).addresses(op, indices, mask)
    return np.where(mask, source[tuple(np.where(mask, index, 0) for index in indices)], padding)


@semantics("vector.transfer_write")
def _transfer_write(run: Run, op: Operation, value: Array, target: Any, *_: Array) -> Array:
    indices, mask = _transferred(run, op, value.shape, target.shape)
    if isinstance(target, MemRef):
        return run.store(op, target.addresses(op, indices, mask), value, target.element, None if mask.all() else mask)
    _as_memref(target, op.result.type.element).addresses(op, indices, mask)
    result = np.array(target)
    result[tuple(index[mask] for index in indices)] = value[mask]
    return result


@semantics("tensor.empty")
def _empty(run: Run, op: Operation, *sizes: Array) -> Array:
    return run.undefined(_sizes(op.result.type, sizes), op.result.type.element, op)


def _basis(run: Run, op: Operation) -> list[int]:
    values = iter(run.all(op, "basis"))
    sizes = [int(next(values) if size == DYNAMIC_ENTRY else size) for size in static_basis(op)]
    if min(sizes, default=1) <= 0:
        raise Error(f"{op.title} needs positive sizes, not {sizes}", op.place)
    return sizes


@semantics("affine.delinearize_index")
def _delinearize(run: Run, op: Operation, index: Array, *_: Array) -> Any:
    """The outermost index takes all that is left, whatever its size."""
    rest, indices = int(index), list[int]()
    for size in _basis(run, op)[::-1][: len(op.results) - 1]:
        rest, digit = divmod(rest, size)
        indices.insert(0, digit)
    return given(op, [np.int64(digit) for digit in (rest, *indices)])


@semantics("affine.linearize_index")
def _linearize(run: Run, op: Operation, *_: Array) -> Any:
    """`disjoint` promises that each index is below its size."""
    indices, sizes = [int(index) for index in run.all(op, "indices")], _basis(run, op)
    strides = row_major([1, *sizes][-len(indices) :])
    flat = sum(index * stride for index, stride in zip(indices, strides, strict=True))
    outside = any(not 0 <= index < size for index, size in zip(indices[::-1], sizes[::-1], strict=False))
    broken = outside and op.attrs.get("disjoint") is UNIT
    return poisoned(run, op, np.bool_(broken), np.uint64(flat % 2**64).astype(np.int64), "has an index past its size")
