"""Triton's pointers: loads, stores and atomics, through tensors of pointers, block pointers and AMD's buffers."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from layoutlab.ir.core import Operation
from layoutlab.ir.enums import enum_word
from layoutlab.ir.types import Descriptor, Pointer, Type
from layoutlab.semantics.execution.arith import integer_operation
from layoutlab.semantics.execution.interpreter import Run, StepLimit
from layoutlab.semantics.execution.numbers import Array, bits_of, dtype_of, is_float, real, signed, width
from layoutlab.semantics.execution.registry import semantics
from layoutlab.semantics.execution.rounding import rounded_type

PAD_WITH_NAN = 2
BUFFER_BYTES = 2**31 - 2
"""What Triton gives each AMD buffer."""
_ATOMIC_INTEGER = {
    "and": "andi", "or": "ori", "xor": "xori", "add": "addi", "max": "maxsi", "min": "minsi", "umax": "maxui",
    "umin": "minui",
}  # fmt: skip
_ATOMIC_FLOAT = {"fadd": np.add, "max": np.fmax, "min": np.fmin}


def pointee(type_: Type) -> Type:
    """The type of one element behind a pointer, a tensor of pointers, a block pointer or a descriptor."""
    pointer = type_.element
    if isinstance(pointer, Descriptor):
        return pointer.block.element
    return pointer.pointee.element if isinstance(pointer, Pointer) else pointer


def advanced(addresses: Array, offsets: Array, element: Type) -> Array:
    """`offsets` count elements."""
    return addresses + signed(np.asarray(offsets)) * -(-width(element) // 8)


class BlockPointer(NamedTuple):
    """A window of shape `block`, at `offsets`, on a tensor of `shape` and `strides` that starts at address `base`."""

    base: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offsets: tuple[int, ...]
    block: tuple[int, ...]
    element: Type

    def _indices(self) -> list[Array]:
        return [axis + start for axis, start in zip(np.indices(self.block, sparse=True), self.offsets, strict=True)]

    def addresses(self) -> Array:
        offsets = sum(index * stride for index, stride in zip(self._indices(), self.strides, strict=True))
        return advanced(self.base, offsets, self.element)

    def inside(self, dims: Iterable[int]) -> Array:
        """Which elements of the window are within the tensor along `dims`."""
        indices, mask = self._indices(), np.ones(self.block, bool)
        for dim in dims:
            mask &= (indices[dim] >= 0) & (indices[dim] < self.shape[dim])
        return mask


@semantics("tt.addptr")
def _addptr(run: Run, op: Operation, pointer: Array, offsets: Array) -> Array:
    return advanced(pointer, offsets, pointee(op.result.type))


@semantics("tt.make_tensor_ptr")
def _make_block_pointer(run: Run, op: Operation, base: Array, *_: Array) -> BlockPointer:
    type_: Any = op.result.type
    rank, numbers = len(type_.pointee.shape), tuple(int(run.value(value)) for value in op.operands[1:])
    shape, strides, offsets = (numbers[at * rank : (at + 1) * rank] for at in range(3))
    return BlockPointer(int(base), shape, strides, offsets, type_.pointee.shape, pointee(type_))


@semantics("tt.advance")
def _advance(run: Run, op: Operation, pointer: BlockPointer, *steps: Array) -> BlockPointer:
    return pointer._replace(offsets=tuple(at + int(step) for at, step in zip(pointer.offsets, steps, strict=True)))


def is_buffer_access(op: Operation) -> bool:
    return op.name.startswith(("amdg.buffer_", "amdgpu.buffer_")) and op.signature is not None


def _in_buffer(run: Run, op: Operation, mask: Array) -> tuple[Array, Type, Array]:
    """The hardware takes an offset as 32 bits of bytes, without a sign, and leaves out what is past the end."""
    element = pointee(op.group("ptr")[0].type)
    offsets = advanced(0, run.get(op, "offsets"), element) % 2**32
    inside = offsets <= BUFFER_BYTES - dtype_of(element).itemsize
    return run.get(op, "ptr") + offsets, element, mask if inside.all() else inside & (True if mask is None else mask)


def from_buffer(run: Run, op: Operation) -> Array:
    """A load gives 0 outside its buffer, and `other` only where its own mask is off."""
    mask, other = run.get(op, "mask"), run.get(op, "other")
    other = 0 if other is None or mask is None else np.where(mask, np.zeros_like(other), other)
    return run.load(op, *_in_buffer(run, op, mask), other)


def _target(run: Run, op: Operation) -> tuple[Array, Type, Array]:
    """The addresses, element type and mask of an access."""
    pointer, element, mask = run.get(op, "ptr"), pointee(op.group("ptr")[0].type), run.get(op, "mask")
    if is_buffer_access(op):
        return _in_buffer(run, op, mask)
    if hasattr(pointer, "addresses"):
        checked = op.attrs.get("boundaryCheck")
        return pointer.addresses(), element, pointer.inside(checked) if checked else mask
    return pointer, element, mask


@semantics("tt.atomic_load")
def _atomic_load(run: Run, op: Operation, *_: Any) -> Array:
    return run.load(op, *_target(run, op))


@semantics("tt.atomic_poll")
def _poll(run: Run, op: Operation, addresses: Array, expected: Array, timeout: Array = None) -> Array:
    """No other program runs meanwhile, so what is not there at once never comes."""
    found = run.load(op, addresses, pointee(op.operands[0].type)) == expected
    if timeout is None and not np.all(found):
        raise StepLimit(f"{op.title} waits for a value that no earlier program has written", op.place)
    return found


@semantics("tt.load amdg.buffer_load amdgpu.buffer_load")
def _load(run: Run, op: Operation, *_: Any) -> Array:
    if is_buffer_access(op):
        return from_buffer(run, op)
    other, padding = run.get(op, "other"), op.attrs.get("padding")
    if other is None and padding:
        other = np.nan if padding == PAD_WITH_NAN else 0
    return run.load(op, *_target(run, op), other)


@semantics("tt.store tt.atomic_store amdg.buffer_store amdgpu.buffer_store")
def _store(run: Run, op: Operation, *_: Any) -> None:
    addresses, element, mask = _target(run, op)
    run.store(op, addresses, run.get(op, "value"), element, mask)


def atomically(
    run: Run,
    op: Operation,
    addresses: Array,
    element: Type,
    mask: Array,
    update: Callable[..., Array],
    *operands: Array,
) -> Array:
    """Apply `update(old, *operands)` for one element after another, and give the old values.

    Each round takes one element for each address.
    """
    shape = np.shape(addresses)
    mask = np.broadcast_to(True if mask is None else mask, shape)
    flat, taken = np.asarray(addresses)[mask], [np.broadcast_to(value, shape)[mask] for value in operands]
    found = np.empty(len(flat), dtype_of(element))
    for part, data, marks, cells in run.cells(op, "updates", flat, element, shape, mask):
        positions = np.arange(len(flat))[part]
        waiting = np.arange(len(cells))[:: -1 if run.choices.variant % 2 else 1]
        while len(waiting):
            _, first = np.unique(cells[waiting], return_index=True)
            now, waiting = waiting[first], np.delete(waiting, first)
            found[positions[now]] = old = data[cells[now]]
            data[cells[now]] = update(old, *(value[positions[now]] for value in taken))
        marks[cells] = run.mark(data)
    is_defined = mask.all() or not any(result.users for result in op.results)
    result = np.array(np.zeros(shape, found.dtype) if is_defined else run.undefined(shape, element, op))
    result[mask] = found
    return result


@semantics("tt.atomic_rmw amdg.buffer_atomic_rmw amdgpu.buffer_atomic_rmw")
def _atomic_update(run: Run, op: Operation, *_: Any) -> Array:
    return atomically(run, op, *_target(run, op), partial(updated, run, op), run.get(op, "value"))


def updated(run: Run, op: Operation, old: Array, new: Array) -> Array:
    """What the read-modify-write `op` leaves in memory."""
    kind, element = enum_word(op, "atomic_rmw_op"), op.result.type.element
    if kind == "exch":
        return new
    if is_float(element):
        return combined_in_memory(run, op, _ATOMIC_FLOAT[kind], real(old), real(new))
    return integer_operation(_ATOMIC_INTEGER[kind], old, new, element)


def combined_in_memory(run: Run, op: Operation, combine: Callable[..., Array], old: Array, new: Array) -> Array:
    """Of the atomic operations on floats, only a sum rounds."""
    rounding = op if combine is np.add else None
    return run.rounded(combine(old, new), rounded_type(op), rounding, lambda: np.abs(old) + np.abs(new))


@semantics("tt.atomic_cas amdg.buffer_atomic_cas amdgpu.buffer_atomic_cas")
def _compare_and_swap(run: Run, op: Operation, addresses: Array, *_: Array) -> Array:
    def update(old: Array, expected: Array, new: Array) -> Array:
        return np.where(bits_of(old) == bits_of(expected), new, old)

    target = _in_buffer(run, op, None) if is_buffer_access(op) else (addresses, op.result.type.element, None)
    return atomically(run, op, *target, update, run.get(op, "compare"), run.get(op, "value"))
