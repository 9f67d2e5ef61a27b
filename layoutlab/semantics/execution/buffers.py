"""What an operation does to the buffers in shared and tensor memory that it is given, and which elements those are.

    ttng.tc_gen5_mma %a, %b, %acc, ..., %done[%true]        reads %a and %b, writes %acc, and signals %done

A buffer's value is a numpy view of its allocation, so where its elements lie in this process says which they are.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from layoutlab.ir.core import Operation, Value
from layoutlab.ir.effects import effect
from layoutlab.notations.triton import Space, space_of
from layoutlab.semantics.execution.numbers import Array

if TYPE_CHECKING:
    from layoutlab.semantics.execution.interpreter import Run

Verb = Literal["reads", "writes", "signals", "frees"]

WGMMAS = ("ttng.warp_group_dot", "ttng.dot_async")
WGMMA_WAITS = ("ttng.warp_group_dot_wait", "ttng.dot_wait")
TCGEN05 = ("ttng.tc_gen5_mma", "ttng.tc_gen5_mma_scaled", "ttng.tmem_copy")
_VERBS: dict[str, Verb] = {
    **dict.fromkeys(("src", "a", "b", "a_scale", "b_scale"), "reads"),
    **dict.fromkeys(("dest", "c"), "writes"),
    **dict.fromkeys(("barrier", "barriers"), "signals"),
}


class Shuffled:
    """A view that strides can't express, such as a transposed buffer that is then reshaped.

    Its elements are those at `positions` of the view `source`, row by row. It has as much of an array's interface as
    the semantics of buffers use.
    """

    def __init__(self, source: Array, positions: Array) -> None:
        self.source, self.positions = source, positions
        self.shape, self.ndim, self.dtype = positions.shape, positions.ndim, source.dtype

    def copy(self) -> Array:
        return self.source.reshape(-1)[self.positions]

    def astype(self, dtype: Any) -> Array:
        return self.copy().astype(dtype)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return self.astype(dtype or self.dtype)

    def reshape(self, shape: Sequence[int]) -> "Shuffled":
        return Shuffled(self.source, self.positions.reshape(shape))

    def transpose(self, order: Sequence[int]) -> "Shuffled":
        return Shuffled(self.source, self.positions.transpose(order))

    def __getitem__(self, part: Any) -> "Shuffled":
        return Shuffled(self.source, self.positions[part])

    def __setitem__(self, part: Any, values: Array) -> None:
        self.source[np.unravel_index(self.positions[part], self.source.shape)] = values


class BufferUse(NamedTuple):
    value: Value
    verb: Verb


def is_buffer(value: Value) -> bool:
    """A memdesc, or one of Triton 2's tensors in shared memory."""
    return value.type.kind == "memdesc" or (value.type.kind == "tensor" and space_of(value) is Space.SHARED)


def buffer_uses(op: Operation) -> list[BufferUse]:
    """Views touch nothing, and neither does a wait that lists buffers only to keep them alive."""
    if not op.signature or not any(map(is_buffer, op.operands)):
        return []
    if op.name == "ttg.local_dealloc":
        return [BufferUse(op.operands[0], "frees")]
    if effect(op) == "pure" and op.name not in ("ttg.convert_layout", "tt.dot"):
        return []
    groups = [name for name, _ in op.signature.groups if name in _VERBS]
    uses = [BufferUse(value, _VERBS[name]) for name in groups for value in op.group(name) if is_buffer(value)]
    return [] if op.name == "ttg.insert_slice_async" else uses  # it writes one slice, which only its run knows


def is_off(run: "Run", op: Operation) -> bool:
    """Whether `op` has a predicate, and it is false."""
    has_predicate = op.signature is not None and "pred" in dict(op.signature.groups)
    return has_predicate and (predicate := run.get(op, "pred")) is not None and not predicate


def allocation_of(view: Array) -> Array:
    view = view.source if isinstance(view, Shuffled) else view
    return view.base if isinstance(view.base, np.ndarray) else view


def places_of(view: Array) -> Array:
    """For each element of a view, its index in the allocation."""
    if isinstance(view, Shuffled):
        return places_of(view.source).reshape(-1)[view.positions]
    start = view.ctypes.data - allocation_of(view).ctypes.data
    axes = np.indices(view.shape, sparse=True)
    return sum((axis * stride for axis, stride in zip(axes, view.strides, strict=True)), start) // view.itemsize


def overlap(one: Array, other: Array) -> bool:
    if allocation_of(one) is not allocation_of(other):
        return False
    if isinstance(one, Shuffled) or isinstance(other, Shuffled):
        return bool(np.isin(places_of(one), places_of(other)).any())
    return bool(np.shares_memory(one, other))
