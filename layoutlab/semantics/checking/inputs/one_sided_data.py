"""Launches whose data all lie on one side, for reductions that mixed data would saturate.

    before   max(-inf, x[0], ..., x[255])
    after    max(0.0, x[0], ..., x[255])        they differ only if all 256 are negative

Likewise a long `and` or product of small random integers is always 0, and a long `or` has all its bits set.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from layoutlab.ir.core import Operation
from layoutlab.ir.flow import is_loop
from layoutlab.ir.match import is_a
from layoutlab.ir.types import Type
from layoutlab.ir.vectors import combining_kind
from layoutlab.semantics.checking.inputs.launches import Launch
from layoutlab.semantics.checking.inputs.wide_integers import steering_arguments
from layoutlab.semantics.execution.numbers import Array, converted, is_float, limits, real, width

if TYPE_CHECKING:
    from layoutlab.semantics.checking.testing import Trial

_SATURATING = ("arith.max", "arith.min", "arith.andi", "arith.ori", "arith.muli", "arith.select")
_SIDES = ((-1.0, -1), (-256.0, 1), (1.0, 0), (-np.inf, -np.inf), (np.inf, np.inf))
"""A factor for the floats' sizes, and the number that every integer is. An infinity is the end of a type's range."""


@dataclass(frozen=True)
class OneSided:
    """An overlay on all arguments but those that are `kept`."""

    kept: frozenset[int]
    factor: float
    integer: float

    def __call__(self, position: int, indices: Array, element: Type, usual: Array) -> Array:
        if is_float(element):
            most = limits(element).largest / 16
            return converted(np.clip(self.factor, -most, most) * np.minimum(1 + np.abs(real(usual)), 16), element)
        if position in self.kept:
            return usual
        end = 1 << width(element) - 1
        return converted(np.full(np.shape(usual), int(max(-end, min(self.integer, end - 1)))), element)


def _saturates(op: Operation) -> bool:
    if is_a(op, "vector.reduction", "vector.multi_reduction", "vector.contract"):
        return combining_kind(op) not in ("add", "xor")
    if is_a(op, "tt.reduce", "tt.scan"):
        return any(inner.name.startswith(_SATURATING) for inner in op.walk())
    carried = op.body.args[1:] if is_loop(op) else ()
    return any(user.name.startswith(_SATURATING) for value in carried for user in value.users)


def one_sided(trial: Trial) -> Iterator[Launch]:
    """A source of launches, for a small rewrite that affects such a reduction."""
    affected = (op for change in trial.changes for op in change.affected)
    if trial.useful and trial.changes[0].is_small and any(map(_saturates, affected)):
        kept = frozenset(steering_arguments(trial))
        yield from trial.while_cheap(trial.like(0).with_overlay(OneSided(kept, *side)) for side in _SIDES)
