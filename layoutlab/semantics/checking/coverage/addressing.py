"""The arithmetic that says where a function reads and writes, and how often.

    %h = arith.muli %key, %prime        data: a hash may overflow
    %b = arith.andi %h, %c1023
    %o = arith.muli %b, %stride         addressing: if this overflows, the access goes wild
    %p = tt.addptr %table, %o

A kernel isn't meant for sizes at which its own addresses, masks or bounds overflow, and compilers rely on that. So a
launch with guessed large numbers counts only if that doesn't happen in the first function.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from layoutlab.errors import Error
from layoutlab.ir.core import Operation, Value
from layoutlab.ir.flow import conditions, is_loop
from layoutlab.ir.match import is_a
from layoutlab.ir.types import Scalar
from layoutlab.semantics.checking.coverage.changes import Change, masks_of, operands_called, reads
from layoutlab.semantics.checking.coverage.met_cases import Watcher
from layoutlab.semantics.checking.inputs.boundary_values import has_only_scalars
from layoutlab.semantics.execution.interpreter import Run
from layoutlab.semantics.execution.numbers import is_float, real, width

_PLACES = (
    "offset",
    "offsets",
    "indices",
    "index",
    "shape",
    "strides",
    "stride",
    "sizes",
    "rows",
    "column",
    "mask_dims",
)
_BOUNDED = ("arith.remui", "arith.shrui", "arith.xori", "arith.trunci")
_GROWING = {"arith.addi": np.add, "arith.subi": np.subtract, "arith.muli": np.multiply}


def _keeps_size(op: Operation) -> bool:
    """Whether large operands may make a large result."""
    is_cut = op.name in _BOUNDED or (op.name == "arith.andi" and width(op.result.type.element) > 1)
    return not (is_cut or reads(op) or any(is_float(value.type.element) for value in op.operands))


def bounding(change: Change) -> set[Value]:
    """The values that the bounds of loops are made of."""
    bounds = (value for op in change.ops if is_loop(op) for value in conditions(op))
    return change.behind(bounds)


def addressing(change: Change) -> set[Value]:
    """The values that addresses, masks, bounds and guards grow with."""
    ends: list[Value] = []
    has_sizes = not has_only_scalars(change.function)
    for op in change.ops:
        is_steering = is_loop(op) or (has_sizes and is_a(op, "scf.if", "cf.cond_br"))
        ends += [*operands_called(op, *_PLACES), *masks_of(op), *(conditions(op) if is_steering else ())]
        if is_a(op, "tt.int_to_ptr", "vector.create_mask") or (op.name.startswith("affine.") and not op.regions):
            ends += [value for value in op.operands if not op.name.endswith("store") or str(value.type) == "index"]
    return change.behind(ends, _keeps_size)


def growing(change: Change) -> Iterator[Operation]:
    """The sums and products among them, of 32 bits or more."""
    values = addressing(change)
    for op in change.ops:
        if is_a(op, *_GROWING) and op.result in values and isinstance(element := op.result.type.element, Scalar):
            yield from [op] * (element.bits >= 32)


def widens_by_design(before: Change, after: Change) -> bool:
    """Whether the rewrite makes tiles of the tts dialect, whose 64-bit offsets presume that none overflowed."""
    old, new = (sum(op.name in ("tts.load", "tts.store") for op in change.ops) for change in (before, after))
    return new > old and any(growing(before))


def overflow_watchers(change: Change) -> list[tuple[Operation, Watcher]]:
    return [(op, partial(_refuse_overflow, op)) for op in growing(change)]


def _refuse_overflow(op: Operation, run: Run) -> None:
    operands = list(map(run.value, op.operands))
    if all(isinstance(held, np.ndarray | np.generic) for held in operands):
        exact, limit = _GROWING[op.name](*map(real, operands)), 2.0 ** (width(op.result.type.element) - 1)
        if exact.max() >= limit or exact.min() < -limit:
            raise Error(f"{op.title} overflows", op.place)
