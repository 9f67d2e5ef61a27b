"""What one check asks of the solver, and what the answers add to its verdict."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from layoutlab.errors import Error, Unsupported
from layoutlab.ir.attributes import Symbol
from layoutlab.ir.core import Operation, Value
from layoutlab.ir.flow import is_loop
from layoutlab.ir.match import is_a, owner_of
from layoutlab.semantics.checking.comparison.values import Inconclusive
from layoutlab.semantics.checking.coverage.addressing import widens_by_design
from layoutlab.semantics.checking.inputs.launches import SMALLEST_DATA, Launch
from layoutlab.semantics.checking.symbolic.accesses import ADDRESSED, MEMREF_LOADS
from layoutlab.semantics.checking.symbolic.alignment import Alignment, Change
from layoutlab.semantics.checking.symbolic.vocabulary import LIMIT, is_arithmetic
from layoutlab.semantics.checking.verdict import Verdict, sentence
from layoutlab.semantics.execution.interpreter import StepLimit
from layoutlab.semantics.execution.numbers import is_float
from layoutlab.semantics.execution.registry import ANY_SYNTAX

if TYPE_CHECKING:
    from layoutlab.semantics.checking.judge import Side
    from layoutlab.semantics.checking.symbolic.lemmas import Lemmas
    from layoutlab.semantics.checking.testing import Trial

MAX_QUESTIONS = 12
"""For so many changes, at most, are separating inputs sought."""
_FOR_ACCESSES = LIMIT // 12
"""A pass that rewrites every access of a kernel asks many hard questions, and is mostly right."""
_OTHER_DATA = (0, 2, 3)
"""A difference may vanish by chance, as when it is multiplied by 0. So a solution runs with several sets of data."""


def _stands_alone(function: Operation) -> bool:
    """Whether it names no other function or global, and has no unknown operation that might."""
    ops = list(function.walk())
    is_known = all(op.signature or op.name in ANY_SYNTAX for op in ops)
    return is_known and not any(isinstance(value, Symbol) for op in ops for value in op.attrs.values())


def _can_be_followed(leaf: Value) -> bool:
    op = owner_of(leaf)
    is_known = is_loop(op) or is_a(op, "scf.if", "memref.dim", *ADDRESSED, *MEMREF_LOADS) or is_arithmetic(op)
    return is_known and not is_float(leaf.type.element)


def _named(op: Operation) -> str:
    return f"{op.spelt_name} (line {op.place.line})" if op.place else op.title


class Questions:
    def __init__(self, before: Side, after: Side) -> None:
        self._numbering = before.checked.numbering
        self._alignment = Alignment((before.checked, after.checked), before.function, after.function)
        self._holds: dict[Change, bool] = {}
        self._doubt: str | None = None
        self._remark: str | None = None

    @cached_property
    def _lemmas(self) -> Lemmas:
        from layoutlab.semantics.checking.symbolic.lemmas import Lemmas

        return Lemmas(self._alignment)

    def _is_proved(self, change: Change) -> bool:
        if change not in self._holds:
            self._holds[change] = self._lemmas.holds(change)
        return self._holds[change]

    def _proved_parts(self) -> tuple[str, ...]:
        core = self._alignment.core
        ops = (core(change)[1].producer or change.after.op for change, holds in self._holds.items() if holds)
        return tuple(dict.fromkeys(map(_named, ops)))

    def proof(self) -> Verdict | None:
        """A verdict if the functions differ only in arithmetic that is equal on all inputs."""
        alignment = self._alignment
        if not (alignment.changes or alignment.unmasked) or not alignment.is_complete:
            return None
        if not (_stands_alone(alignment.before) and _stands_alone(alignment.after)):
            return None
        if not all(map(self._is_proved, alignment.changes)):
            return None
        from layoutlab.semantics.checking.symbolic.proofs import are_equal_given_lemmas

        if not all(self._lemmas.is_always_on(old) for old, _ in alignment.unmasked):
            return None
        if not are_equal_given_lemmas(alignment, self._numbering):
            return None
        parts = self._proved_parts() + tuple(_named(new) for _, new in alignment.unmasked)
        return Verdict(
            "proved", "the arithmetic that changed is equal on all inputs, and the rest is the same", proved=parts
        )

    def _is_worth_solving(self, change: Change) -> bool:
        """Whether integers are involved, and nothing that the solver would have to guess at on one side only."""
        cone = self._alignment.cone(change.before.value, change.after.value)
        return all(map(_can_be_followed, change.strays)) and not all(is_float(value.type.element) for value in cone)

    def _suspects(self) -> Iterator[Change | tuple[Operation, Operation]]:
        for change in filter(self._is_worth_solving, self._alignment.changes):
            if not self._is_proved(change):
                yield change
        yield from self._alignment.rewritten

    def separating(self, trial: Trial) -> Iterator[Launch]:
        """A source of launches for `trial`: for each change that has no proof, one on which it makes a difference."""
        if not (trial.launches.data_varies or trial.launches.grid_varies):
            return
        like, left, tried = (
            replace(trial.useful[0], is_guess=False) if trial.useful else trial.launches.make(0),
            LIMIT,
            set(),
        )
        last_step = trial.steps + trial.options.max_steps
        for suspect in islice(self._suspects(), MAX_QUESTIONS):
            from layoutlab.semantics.checking.symbolic.separation import Separation

            limit = left if isinstance(suspect, Change) or self._alignment.is_complete else left - LIMIT + _FOR_ACCESSES
            search = Separation(self._alignment, like, trial.options.grid is not None, limit)
            op = suspect.before.op if isinstance(suspect, Change) else suspect[0]
            try:
                found = search.of_change(suspect) if isinstance(suspect, Change) else search.of_accesses(*suspect)
            except Error:
                found = "unknown"
            left -= search.inputs.symbols.spent
            if found == "unknown":
                self._remark = self._remark or f"the solver gave up on {_named(op)}"
                if search.inputs.symbols.spent >= limit:
                    return
            elif isinstance(found, Launch) and found not in tried:
                tried.add(found)
                yield from self._runs(trial, found, op, search.is_exact)
                if trial.steps > last_step:
                    return

    def _runs(self, trial: Trial, launch: Launch, op: Operation, is_exact: bool) -> Iterator[Launch]:
        start, is_real = trial.steps, is_exact and self._alignment.is_complete
        launch = replace(launch, is_guess=widens_by_design(*trial.changes))
        for shift in _OTHER_DATA:
            yield replace(launch, number=launch.number + shift)
            if trial.obstacle or trial.steps - start > 5_000:
                break
        if isinstance(trial.obstacle, Inconclusive):
            yield replace(launch, number=SMALLEST_DATA)
        found = f"the solver found inputs on which {_named(op)} gets other operands"
        if isinstance(trial.obstacle, Unsupported | StepLimit):
            cause = f"{found}, and they can't be run: {sentence(trial.obstacle)}"
            self._remark = self._remark or cause
            self._doubt = self._doubt or (cause if is_real else None)
        elif is_real and isinstance(trial.obstacle, Inconclusive):
            self._doubt = self._doubt or f"{found}, and there {trial.obstacle}"
        elif is_real and not trial.obstacle:
            self._remark = self._remark or f"{found}, but no run on them showed a difference"

    def added_to(self, verdict: Verdict) -> Verdict:
        """`verdict`, which the runs gave, with what the solver knows."""
        if verdict.status != "tested":
            return verdict
        if self._doubt:
            return replace(verdict, status="unknown", reason=f"{verdict.reason}, but {self._doubt}")
        parts = self._proved_parts() if self._alignment.is_complete else ()
        reason = f"{verdict.reason}; {self._remark}" if self._remark else verdict.reason
        return replace(verdict, reason=reason, proved=(*parts, *verdict.proved))
