"""Launches that the solver finds: for the cases that no run has met, and for assumptions that random inputs break."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from layoutlab.ir.types import Type
from layoutlab.semantics.checking.coverage.cases import Case, Entry
from layoutlab.semantics.checking.inputs.launches import TYPICAL_RUNS, Launch
from layoutlab.semantics.checking.inputs.stated_limits import ASSERTIONS
from layoutlab.semantics.execution.numbers import Array, converted, is_float, signed

if TYPE_CHECKING:
    from layoutlab.semantics.checking.testing import Trial

_MOST_BLOCKS, _MOST_NEEDED, _MOST_OTHERS = 64, 24, 8
"""How many questions may have been asked when a case of that kind is."""


def _zeros_and_ones(position: int, indices: Array, element: Type, usual: Array) -> Array:
    """An overlay for integers that are asserted to index a table, which may have only two rows."""
    return usual if is_float(element) else converted(signed(usual) & 1, element)


def to_start_from(trial: Trial) -> Iterator[Launch]:
    """Where random launches were of little use. They are moved as far as `llvm.assume` asks, or into a guard."""
    first = trial.changes[0]
    if len(trial.useful) < TYPICAL_RUNS and any(op.name == "llvm.intr.assume" for op in first.ops):
        from layoutlab.semantics.checking.symbolic.reaching import Reacher

        for like in map(trial.launches.make, range(TYPICAL_RUNS)):
            found = Reacher(first, like, trial.options.grid is not None).launch(None)
            yield from [replace(found, programs=())] if isinstance(found, Launch) else ()
    if not trial.useful and any(op.name in ASSERTIONS for op in first.ops):
        for like in map(trial.launches.make, range(2 * TYPICAL_RUNS)):
            yield like.with_overlay(_zeros_and_ones)
    if not trial.useful:
        yield from solved_cases(trial)
        yield from (replace(trial.useful[0], number=number) for number in range(1, TYPICAL_RUNS) if trial.useful)


def solved_cases(trial: Trial) -> Iterator[Launch]:
    """A launch may meet further cases, or enter a block that has some."""
    coverage, reachers, asked = trial.coverage, {}, set[Case]()
    while case := next((case for case in coverage.missed() if case not in asked), None):
        if len(asked) >= (
            _MOST_BLOCKS if isinstance(case, Entry) else _MOST_NEEDED if case.is_needed else _MOST_OTHERS
        ):
            return
        from layoutlab.semantics.checking.symbolic.reaching import Reacher

        if case.change not in reachers:
            like = replace(trial.useful[0] if trial.useful else trial.launches.make(0), is_guess=True)
            reachers[case.change] = Reacher(case.change, like, trial.options.grid is not None)
        asked.add(case)
        found = reachers[case.change].launch(case)
        if isinstance(found, Launch):
            yield found
        elif found == "unsat":
            coverage.rule_out(case)
