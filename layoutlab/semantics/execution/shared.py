"""Triton's shared memory. A memdesc, like a shared tensor of 2.x, is a numpy view of its allocation."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from layoutlab.algebra.shapes import shape_text
from layoutlab.errors import Error, Unsupported
from layoutlab.ir.core import Operation
from layoutlab.ir.dialects.amd import amd_names
from layoutlab.ir.syntax.forms import DYNAMIC_ENTRY
from layoutlab.semantics.execution.buffers import BufferUse, Shuffled, is_buffer
from layoutlab.semantics.execution.interpreter import Run
from layoutlab.semantics.execution.memory import Region, region_number
from layoutlab.semantics.execution.numbers import Array, dtype_of, width
from layoutlab.semantics.execution.pointers import advanced, atomically, from_buffer, is_buffer_access, pointee, updated
from layoutlab.semantics.execution.registry import semantics
from layoutlab.semantics.execution.tensors import along_axis
from layoutlab.semantics.execution.waits import token


def fill(buffer: Array, values: Array) -> None:
    buffer[...] = values


def mixed(run: Run, op: Operation, key: str, group: str) -> list[int]:
    """A list such as `[%i, 0]`, whose constants are in the attribute `key` and whose values in `group`."""
    values = iter(run.all(op, group))
    return [int(next(values) if entry == DYNAMIC_ENTRY else entry) for entry in op.attrs[key]]


def window(
    op: Operation, shape: Sequence[int], offsets: Sequence[int], sizes: Sequence[int], steps: Sequence[int] = ()
) -> tuple[slice, ...]:
    """The slices of a part of an array, which must lie inside it."""
    slices = []
    for extent, start, size, step in zip(shape, offsets, sizes, steps or [1] * len(shape), strict=True):
        if size and not (start >= 0 and step > 0 and start + (size - 1) * step < extent):
            where = f"{list(sizes)} elements at index {list(map(int, offsets))}"
            raise Error(f"{op.title} takes {where}, out of bounds of {shape_text(shape)}", op.place)
        slices.append(slice(start, start + size * step, step))
    return tuple(slices)


@semantics("ttg.local_alloc ttg.alloc_tensor")
def allocated(run: Run, op: Operation, source: Array = None) -> Array:
    """As in Triton, it has one place however often it runs. That shows only while earlier work is still using it."""
    type_, last = op.results[0].type, run.values.get(op.results[0])
    if run.hazards and run.hazards.is_claimed(last):
        if source is not None:
            run.hazards.touch(run, op, BufferUse(op.results[0], "writes"), last)
            fill(last, source)
        return last
    buffer = np.array(run.undefined(type_.shape, type_.element, op) if source is None else source, order="C")
    if run.hazards and source is not None:
        run.hazards.stored(op, buffer)
    return buffer


@semantics("ttg.local_load")
def _local_load(run: Run, op: Operation, source: Array, token: Any = None) -> Array:
    return source.copy()


@semantics("ttg.local_store")
def _local_store(run: Run, op: Operation, source: Array, destination: Array) -> None:
    destination[...] = source


@semantics("ttg.local_dealloc")
def _deallocate(run: Run, op: Operation, buffer: Array) -> None:
    run.notes.undefined = run.notes.undefined or op
    if run.choices.variant:
        buffer[...] = run.undefined(buffer.shape, op.operands[0].type.element, op)


@semantics("ttg.memdesc_index ttg.memdesc_subview ttg.memdesc_subslice")
def _view(run: Run, op: Operation, source: Array, *offsets: Array) -> Array:
    shape = op.result.type.shape
    starts = [*map(int, op.attrs.get("offsets", offsets)), *[0] * source.ndim][: source.ndim]
    sizes = (1,) * (source.ndim - len(shape)) + shape
    return source[window(op, source.shape, starts, sizes)].reshape(shape)


@semantics("ttg.memdesc_reshape")
def _reshaped_view(run: Run, op: Operation, source: Array) -> Array:
    view = source.reshape(op.result.type.shape)
    if isinstance(view, Shuffled) or np.may_share_memory(view, source):
        return view
    return Shuffled(source, np.arange(view.size).reshape(view.shape))


@semantics("ttg.memdesc_reinterpret")
def _reinterpreted(run: Run, op: Operation, source: Array) -> Array:
    old, new = op.operands[0].type, op.result.type
    if (old.shape, old.encoding, width(old.element)) != (new.shape, new.encoding, width(new.element)):
        raise Unsupported(f"{op.title} changes the shape or the layout, and buffers here hold no bytes", op.place)
    return source.view(dtype_of(new.element))


@semantics("ttg.local_gather")
def _gather(run: Run, op: Operation, source: Array, indices: Array, token: Any = None) -> Array:
    return source.copy()[along_axis(op, source.shape, indices)]


@semantics("ttg.local_scatter")
def _scatter(run: Run, op: Operation, destination: Array, values: Array, indices: Array, token: Any = None) -> None:
    """Which of several writes to one element wins is left open."""
    coordinates = [axis.ravel() for axis in np.broadcast_arrays(*along_axis(op, destination.shape, indices))]
    order = slice(None, None, -1 if run.choices.variant % 2 else 1)
    destination[tuple(axis[order] for axis in coordinates)] = values.ravel()[order]


@semantics("ttg.local_atomic_scatter_rmw")
def _scatter_atomically(
    run: Run, op: Operation, buffer: Array, values: Array, indices: Array, mask: Array = True
) -> Array:
    """The buffer is lent to global memory, whose atomics it then shares."""
    element, data = op.result.type.element, np.ascontiguousarray(buffer)
    base = run.memory.add(Region(str(op.operands[0]), element, data.reshape(-1).view(np.uint8)))
    addresses = advanced(base, np.ravel_multi_index(along_axis(op, data.shape, indices, mask), data.shape), element)
    found = atomically(run, op, addresses, element, mask, partial(updated, run, op), values)
    del run.memory.regions[region_number(base)]
    fill(buffer, data)
    return found


@semantics(amd_names("extract_slice"))
def _slice_of_registers(run: Run, op: Operation, source: Array) -> Array:
    return source[window(op, source.shape, op.attrs["static_offsets"], op.result.type.shape)]


@semantics("ttg.extract_slice")
def _extract_slice(run: Run, op: Operation, source: Array, *_: Array) -> Array:
    offsets, sizes, steps = (mixed(run, op, f"static_{key}", key) for key in ("offsets", "sizes", "strides"))
    return source[window(op, source.shape, offsets, sizes, steps)].reshape(op.result.type.shape)


def _fetched(run: Run, op: Operation) -> Array:
    """An asynchronous copy fills with zeros where its mask is off."""
    if is_buffer_access(op):
        return from_buffer(run, op)
    addresses, element, other = run.get(op, "src"), pointee(op.group("src")[0].type), run.get(op, "other")
    return run.load(op, addresses, element, run.get(op, "mask"), 0 if other is None else other)


@semantics("ttg.convert_layout", lanes="whole")
def _convert(run: Run, op: Operation, source: Array) -> Array:
    """In Triton 2 this is also how shared memory is read and filled."""
    return np.array(source) if is_buffer(op.operands[0]) or is_buffer(op.result) else source


@semantics("ttg.insert_slice_async")
def _insert_slice(run: Run, op: Operation, source: Array, destination: Array, index: Array, *_: Array) -> Array:
    """Its result is the same buffer, whatever the IR's values suggest."""
    buffer, axis = destination if destination.flags.writeable else np.array(destination), int(op.attrs.get("axis", 0))
    starts = [int(index) if dim == axis else 0 for dim in range(buffer.ndim)]
    tile = np.expand_dims(_fetched(run, op), axis)
    part = buffer[window(op, buffer.shape, starts, tile.shape)]
    if run.hazards:
        run.hazards.touch(run, op, BufferUse(op.operands[1], "writes"), part)
        part[...] = run.undefined(part.shape, op.result.type.element, op)
    run.start(op, run.in_flight.copies, partial(fill, part, tile))
    return buffer


def start_writing(run: Run, op: Operation, group: str) -> Array:
    """The buffer in `group`, which is undefined until `op` has finished."""
    buffer = run.get(op, group)
    run.notes.undefined = run.notes.undefined or op
    if run.choices.is_late:
        buffer[...] = run.undefined(buffer.shape, op.group(group)[0].type.element, op)
    return buffer


@semantics("ttg.async_copy_global_to_local " + amd_names("buffer_load_to_local"))
def _start_copy(run: Run, op: Operation, *_: Array) -> Array:
    tile, destination = _fetched(run, op), start_writing(run, op, "dest")
    run.start(op, run.in_flight.copies, partial(fill, destination, tile))
    return token(run)


@semantics(amd_names("async_copy_local_to_global"))
def _start_store(run: Run, op: Operation, source: Array, addresses: Array, mask: Array = None) -> Array:
    element = op.operands[0].type.element
    run.start(op, run.in_flight.copies, lambda: run.store(op, addresses, source.copy(), element, mask))
    return token(run)
