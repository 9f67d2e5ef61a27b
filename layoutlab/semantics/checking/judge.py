"""Runs two functions on one launch, and says whether they differ on it, or why it says nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from layoutlab.errors import Error, Unsupported
from layoutlab.ir.core import Operation
from layoutlab.ir.flow import reachable
from layoutlab.semantics.checking.assumptions import Assumption, Broken, Watch
from layoutlab.semantics.checking.checked_module import CheckedModule
from layoutlab.semantics.checking.claims.pointer_ranges import beyond_range
from layoutlab.semantics.checking.comparison.messages import changed_failure, changed_prints, with_printed_values
from layoutlab.semantics.checking.comparison.ordering import changed_order
from layoutlab.semantics.checking.comparison.outcomes import Outcome, inputs_of, outcome_of, overreach
from layoutlab.semantics.checking.comparison.values import Comparison, Difference, Inconclusive, Runner, informative
from layoutlab.semantics.checking.coverage.addressing import overflow_watchers
from layoutlab.semantics.checking.coverage.changes import changes
from layoutlab.semantics.checking.coverage.met_cases import Coverage, Watchers, joined
from layoutlab.semantics.checking.inputs.launches import Launch
from layoutlab.semantics.checking.synchronization import LATE, Barriers, new_hazard
from layoutlab.semantics.checking.verdict import Counterexample, Verdict, sentence, shown
from layoutlab.semantics.execution.arguments import name_of
from layoutlab.semantics.execution.interpreter import Observer, StepLimit
from layoutlab.semantics.execution.journal import AssertionFails
from layoutlab.semantics.execution.unspecified import VARIANTS, Choices

SHARE, _GUESS = 10_000, 30_000
"""Steps: what each source of launches may spend, and after which a guess for a small rewrite is given up."""
_PLAIN = Choices()


@dataclass(frozen=True)
class Options:
    """See `check`."""

    function: str | None
    args: Any
    grid: tuple[int, ...] | None
    outside: bool
    seed: int
    max_steps: int
    overlap: bool = False


@dataclass(frozen=True)
class Side:
    checked: CheckedModule
    function: Operation


class Useless(Exception):
    """This launch says nothing about the rewrite, for the reason given."""


class Endless(Unsupported):
    """Only the second function runs past the step limit."""


class Judge:
    """It counts the steps that the runs take, and remembers what is not yet a verdict: an overreach, another order."""

    def __init__(self, before: Side, after: Side, assumes: Sequence[Assumption], options: Options) -> None:
        self.before, self.after, self.options = before, after, options
        self.changes = changes(before.function, before.checked.numbers, after.function, after.checked.numbers)
        self.coverage = Coverage(self.changes, bool(assumes))
        ops = reachable(before.function)
        self.comparison = Comparison(before.function, after.function)
        self.by_lane = any(op.name.startswith(("gpu.", "nvgpu.")) for op in ops + reachable(after.function))
        self.watch = Watch(assumes, ops, stops=not options.outside)
        self.barriers = Barriers((before.checked, before.function), (after.checked, after.function))
        self.steps = self.elements = self.compared = 0
        self.overreach: Verdict | None = None
        self.reordered: str | None = None

    @cached_property
    def _against_overflow(self) -> Watchers:
        return overflow_watchers(self.changes[0])

    def _run(self, side: Side, launch: Launch, choices: Choices) -> Outcome:
        """The plain runs are watched."""
        watchers = self.coverage.watchers(self.changes[side is self.after]) if choices == Choices() else []
        if side is self.before and choices == Choices():
            watchers += [*self.watch.start().items(), *(self._against_overflow if launch.is_guess else ())]
        return self.outcome(side, launch, watchers, choices)

    def outcome(self, side: Side, launch: Launch, watchers: Watchers = (), choices: Choices = _PLAIN) -> Outcome:
        """The second function's are kept, since in a trace it is the next step's first."""
        key = side.function, launch, choices, self.by_lane
        if not watchers and (known := side.checked.outcomes.get(key)):
            self._spend(known.notes.steps)
            return known
        outcome = self._execute(side, launch, watchers, choices)
        if side is self.after and key not in side.checked.outcomes:
            side.checked.keep(key, outcome)
        return outcome

    def _execute(self, side: Side, launch: Launch, watchers: Watchers, choices: Choices) -> Outcome:
        is_brief = launch.is_guess and side is self.before
        most = _GUESS if self.changes[0].is_small else SHARE
        limit = min(self.options.max_steps, most) if is_brief else self.options.max_steps
        outcome = outcome_of(side.function, launch, choices, limit, joined(watchers), self.by_lane, self._spend)
        self._spend(outcome.size >> 22 << 12)  # generating and comparing a kilobyte costs about a step, in whole 4 MB
        return outcome

    def _spend(self, steps: int) -> None:
        self.steps += steps

    def _observe(self, launch: Launch, side: int, observer: Observer) -> None:
        function = (self.before, self.after)[side].function
        outcome_of(function, launch, LATE, self.options.max_steps, {}, self.by_lane, lambda _: None, observer)

    def judge(self, launch: Launch) -> Verdict | None:
        """`differs`, or `None` if they agree. It raises `Useless` if the launch can't tell."""

        @cache
        def before(choices: Choices) -> Outcome:
            try:
                return self._run(self.before, launch, choices)
            except Broken as broken:
                raise Useless(f"no inputs were found that meet the condition {broken}") from None
            except Unsupported:
                raise
            except Error as error:
                raise Useless(f"the first module fails on the inputs tried: {sentence(error)}") from None

        after = cache(partial(self._run, self.after, launch))
        try:
            plain = before(Choices())
        except Useless as useless:
            failure, again = useless.__context__, partial(self._run, self.before, launch)
            if isinstance(failure, AssertionFails) and (reason := changed_failure(failure, again, after)):
                return self._differs(reason, launch, [failure.outcome])
            raise
        if name := beyond_range(self.before.function, plain):
            raise Useless(f"the first module goes outside the tt.pointer_range of {name} on the inputs tried")
        if plain.notes.undefined:  # only such a run fails on undefined behaviour
            before(Choices(VARIANTS[0]))
        if self.options.outside and not self.watch.broken:
            raise Useless("no inputs were found that break a condition")
        with np.errstate(all="ignore"):
            if differs := self._compare(launch, before, after):
                return differs
            if race := new_hazard(before, after) or self.barriers.race(before, after, partial(self._observe, launch)):
                return self._differs(f"the second module has a race: {race}", launch, [plain, after(Choices())])
            reason = None if self.overreach else overreach(plain, after(Choices()))
            if reason and all(overreach(before(Choices(variant)), after(Choices())) for variant in VARIANTS):
                self.overreach = self._differs(f"{reason}, so it may be out of bounds", launch, [plain])
            journals = plain.notes.journal, after(Choices()).notes.journal
            self.reordered = self.reordered or changed_order(*journals, self.changes[0].live)
            self.compared += 1
            self.coverage.add(launch, plain.notes, after(Choices()).notes)
            if not (elements := informative(before) + len(plain.notes.journal.prints)):
                wrote = any(len(output.written()) for output in plain.outputs)
                raise Useless(f"the runs produced {'only inf, NaN or undefined values' if wrote else 'nothing'}")
        self.elements += elements
        return None

    def _compare(self, launch: Launch, before: Runner, after: Runner) -> Verdict | None:
        outcomes, cause = [before(Choices())], ""
        for choices in (Choices(), Choices(VARIANTS[0])):
            try:
                outcomes.append(after(choices))
            except Unsupported:
                raise
            except StepLimit as error:
                if 4 * outcomes[0].notes.steps > self.options.max_steps * launch.count:
                    raise Useless(f"the runs are too long: {sentence(error)}") from None
                raise Endless(f"only the second module does not finish: {sentence(error)}") from None
            except Error as error:
                for variant in VARIANTS:  # it proves nothing if the first module can fail too
                    before(Choices(variant))
                before(Choices(is_strict=True))
                return self._differs(f"only the second module fails: {sentence(error)}{cause}", launch, outcomes)
            if reason := changed_prints(outcomes[0], outcomes[-1]):
                if any(changed_prints(outcomes[0], before(Choices(variant))) for variant in VARIANTS):
                    raise Useless("what the first module prints depends on undefined values")
                return self._differs(reason + cause, launch, outcomes)
            try:
                old, new = (with_printed_values(side, outcomes[0]) for side in (before, after))
                difference = self.comparison.first_difference(old, new, choices)
            except Inconclusive as reason:
                raise Useless(str(reason)) from None
            except Unsupported:
                raise
            except Error as error:
                raise Useless(f"rounding errors make a run fail: {sentence(error)}") from None
            if difference:
                if cause and (hazard := new_hazard(before, after)):
                    cause = f"; the second module depends on undefined values or a race: {hazard}"
                return self._differs(_described(difference) + cause, launch, outcomes, difference)
            if (source := outcomes[-1].notes.undefined) is None:
                break
            cause = f"; the second module depends on undefined values or a race, perhaps at {source.title}"
        return None

    def _differs(
        self, reason: str, launch: Launch, outcomes: Sequence[Outcome], difference: Difference | None = None
    ) -> Verdict:
        function = self.before.function
        inputs, place = inputs_of(function, launch, outcomes), difference[:4] if difference else ()
        broken = f"; these inputs break the condition {self.watch.broken}" if self.watch.broken else ""
        example = Counterexample(name_of(function), inputs, launch.grid, *place, programs=launch.programs)
        return Verdict("differs", reason + broken, example)

    def probed(self, launch: Launch, watchers: Watchers) -> Outcome:
        """A run that a probe spoils is not kept."""
        return self._execute(self.after, launch, watchers, _PLAIN) if watchers else self.outcome(self.after, launch)


def _described(difference: Difference) -> str:
    where, index, before, after, wrong, total, bias = difference
    subscript = "" if not index else f"{list(index)}" if where[0] == "%" else f" at {list(index)}"
    values = [str(value) if isinstance(value, tuple) else shown(value) for value in (before, after)]
    count = f", and {bias}" if bias else f" ({wrong:,} of {total:,} elements differ)" if total > 1 else ""
    return f"{where}{subscript} is {values[0]} before and {values[1]} after{count}"
