"""Whether the `contiguity` of a copy or a buffer access is true: that so many neighbours may be moved as one.

Triton works it out from the pointers of the `tt.load` or `tt.store` that the access replaces, and notes it because
the new operands may no longer show it. So the accesses of the first module to the same argument count too.
"""

from collections.abc import Sequence

from layoutlab.ir.core import Operation, Value
from layoutlab.ir.flow import pointer_roots
from layoutlab.ir.types import Pointer
from layoutlab.semantics.addresses.axes.analysis import AxisAnalysis
from layoutlab.semantics.addresses.axes.properties import unit_of
from layoutlab.semantics.addresses.axes.vectors import vector_limits


def is_contiguous(
    access: Operation, run: int, analysis: AxisAnalysis, earlier: Sequence[Operation], of_earlier: AxisAnalysis
) -> bool:
    if not (pointer := pointer_of(access)):
        return False
    if _longest_run(access, pointer, analysis) >= run:
        return True
    arguments = _arguments(pointer)
    return any(
        _longest_run(op, other, of_earlier) >= run
        for op in earlier
        if (other := pointer_of(op)) and _writes(op) == _writes(access) and _arguments(other) == arguments
    )


def _named(op: Operation, name: str) -> Value | None:
    return op.operand(name) if op.signature and name in dict(op.signature.groups) else None


def pointer_of(op: Operation) -> Value | None:
    value = _named(op, "ptr") or _named(op, "src")
    is_access = op.signature and op.signature.effect != "pure"
    return value if is_access and value and isinstance(value.type.element, Pointer) else None


def _writes(access: Operation) -> bool:
    return _named(access, "value") is not None


def _arguments(pointer: Value) -> set[int | None]:
    return {None if root.producer else root.index for root in pointer_roots(pointer)}


def _longest_run(access: Operation, pointer: Value, analysis: AxisAnalysis) -> int:
    """Of neighbours that are aligned as a whole, and all on or all off."""
    offsets, mask, unit = _named(access, "offsets"), _named(access, "mask"), unit_of(pointer.type)
    dims = range(len(analysis[offsets or pointer].dims))
    return max(min(vector_limits(analysis, pointer, offsets, mask, dim, unit).values()) for dim in dims)
