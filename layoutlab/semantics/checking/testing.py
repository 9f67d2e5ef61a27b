"""Checking by running: look for launches that exercise two functions, and compare what they do on each."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from layoutlab.errors import Error, Unsupported
from layoutlab.ir.core import Operation
from layoutlab.ir.flow import reachable
from layoutlab.semantics.checking.addressing import overflow_watchers
from layoutlab.semantics.checking.assumptions import Assumption, Broken, Watch
from layoutlab.semantics.checking.changes import changes
from layoutlab.semantics.checking.checked_module import CheckedModule
from layoutlab.semantics.checking.comparison import Comparison, Difference, Inconclusive, Runner, informative
from layoutlab.semantics.checking.conditions import at_stated_limits
from layoutlab.semantics.checking.coverage import Coverage, Watchers, joined
from layoutlab.semantics.checking.far_launches import at_boundaries, late_programs, trip_counts
from layoutlab.semantics.checking.float_data import with_long_integers, with_other_floats
from layoutlab.semantics.checking.launches import Launch, Launches
from layoutlab.semantics.checking.messages import changed_failure, changed_prints, with_printed_values
from layoutlab.semantics.checking.ordering import changed_order
from layoutlab.semantics.checking.outcomes import Outcome, inputs_of, outcome_of, overreach
from layoutlab.semantics.checking.overlaps import overlapping
from layoutlab.semantics.checking.pointer_ranges import beyond_range
from layoutlab.semantics.checking.scope import Scope
from layoutlab.semantics.checking.solved_cases import solved_cases, to_start_from
from layoutlab.semantics.checking.synchronization import LATE, Barriers, new_hazard
from layoutlab.semantics.checking.verdict import Counterexample, Verdict, sentence, shown
from layoutlab.semantics.checking.wide_integers import wide_integers
from layoutlab.semantics.execution.arguments import Binder, by_position, name_of
from layoutlab.semantics.execution.interpreter import Observer, StepLimit
from layoutlab.semantics.execution.journal import AssertionFails
from layoutlab.semantics.execution.memory import Memory
from layoutlab.semantics.execution.unspecified import VARIANTS, Choices

_CHEAP, _COSTLY = 1_500, 60_000
"""Steps: below the first, more runs cost next to nothing; above the second, only the necessary ones are made."""
_SHARE, _GUESS = 10_000, 30_000
"""Steps: what each source of launches may spend, and after which a guess for a small rewrite is given up."""
_PLAIN = Choices()
_WHOLE_GRID = 100_000
"""Steps that it is worth to show a difference on every program of its grid."""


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


class _Useless(Exception):
    """This launch says nothing about the rewrite, for the reason given."""


class _Endless(Unsupported):
    """Only the second function runs past the step limit."""


class Trial:
    def __init__(self, before: Side, after: Side, assumes: Sequence[Assumption], options: Options) -> None:
        self.before, self.after, self.assumes, self.options = before, after, assumes, options
        given = {} if options.args is None else by_position(before.function, options.args)
        for position, value in given.items():  # a bad argument is the caller's error, not a verdict
            Binder(Memory()).bind(before.function.body.args[position], value)
        self.launches = Launches([before.function, after.function], given, options.grid, options.seed)
        self.changes = changes(before.function, before.checked.numbers, after.function, after.checked.numbers)
        self.coverage = Coverage(self.changes, bool(assumes))
        ops = reachable(before.function)
        self.comparison = Comparison(before.function, after.function)
        self.by_lane = any(op.name.startswith(("gpu.", "nvgpu.")) for op in ops + reachable(after.function))
        self.watch = Watch(assumes, ops, stops=not options.outside)
        self.barriers = Barriers((before.checked, before.function), (after.checked, after.function))
        self.sources = list(SOURCES)
        self.useful: list[Launch] = []
        self.useless: Counter[str] = Counter()
        self.steps = self.elements = self.compared = 0
        self.overreach: Verdict | None = None
        self.reordered: str | None = None
        self.obstacle: BaseException | None = None
        """For the sources: why the last of their launches said nothing."""

    def verdict(self, progress: Callable[[int, int], None], share: int = 1) -> Verdict:
        """One of `share` trials of the same rewrite makes that share of the runs."""
        least = -(-(8 if self._varies else 4 if self.launches.data_varies else 1) // share)
        if differs := self._at_random(progress, least):
            return differs
        endless = None
        for launch in (launch for source in self.sources for launch in source(self)):
            try:
                if differs := self._try(launch):
                    return differs
                self.useful.append(launch)
                self.obstacle = None
            except _Endless as error:
                endless, self.obstacle = Verdict("unknown", sentence(error)), error
            except Unsupported as error:
                self.obstacle = error
            except _Useless as useless:
                self.obstacle = useless.__context__ or useless
            progress(least - 1, least)
        if self.reordered and not self.overreach:
            return Verdict("unknown", f"{self.reordered}, and no run can show what that does")
        return self.overreach or endless or self._agreed()  # a wrong value says more than an overreach

    def like(self, number: int) -> Launch:
        """A useful launch for a source to start from, as a guess. Only the last program that wrote anything runs.

        For a small rewrite the first does too, since the last may have no work where the edits are.
        """
        launch = self.useful[number % len(self.useful)]
        writers = sorted(self.coverage.notes[launch].writers if self.launches.grid_varies else ())
        chosen = dict.fromkeys(writers[: self.changes[0].is_small] + writers[-1:])
        return replace(launch, programs=tuple((x, y, z) for x, y, z in chosen), is_guess=True)

    def while_cheap(self, launches: Iterable[Launch], least: int = 2) -> Iterator[Launch]:
        """The first `least` of these, and then as many as a source may spend steps on."""
        start = self.steps
        for number, launch in enumerate(launches):
            if number >= least and self.steps - start > _SHARE:
                return
            yield launch

    @property
    def _varies(self) -> bool:
        return self.launches.scalars_vary or self.launches.grid_varies

    def _at_random(self, progress: Callable[[int, int], None], least: int) -> Verdict | None:
        varies, nearest, reached = self._varies, None, -1
        attempts = (400 if self.assumes else 100) if varies else 3 * least if least > 1 else 1
        for number in range(attempts):
            if self._has_enough(least, varies) or self.steps > (10 if self.useful else 2) * self.options.max_steps:
                break
            like = self.useful[number % len(self.useful)] if self.useful else nearest
            launch = self.launches.make(number, like if number % 2 and self.useless.total() > 4 else None)
            try:
                if differs := self._try(launch):
                    return differs
                self.useful.append(launch)
            except _Useless as useless:
                self.useless[str(useless)] += 1
                if self.watch.met >= reached:
                    nearest, reached = launch, self.watch.met
            progress(min(len(self.useful), least - 1), least)
        return None

    def _has_enough(self, least: int, varies: bool) -> bool:
        count = len(self.useful)
        if not varies:
            return count >= (3 * least if self.elements < 256 else least)
        if count and self.compared - count >= 2 * least:  # most launches say nothing, and more won't mend that
            return True
        if self.steps > _COSTLY:
            return count >= (2 if self.steps > 5 * _COSTLY else least // 2)
        return count >= (6 * least if self.options.outside else 4 * least if self.steps < _CHEAP else least)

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
        most = _GUESS if self.changes[0].is_small else _SHARE
        limit = min(self.options.max_steps, most) if is_brief else self.options.max_steps
        outcome = outcome_of(side.function, launch, choices, limit, joined(watchers), self.by_lane, self._spend)
        self._spend(outcome.size >> 22 << 12)  # generating and comparing a kilobyte costs about a step, in whole 4 MB
        return outcome

    def _spend(self, steps: int) -> None:
        self.steps += steps

    def _observe(self, launch: Launch, side: int, observer: Observer) -> None:
        function = (self.before, self.after)[side].function
        outcome_of(function, launch, LATE, self.options.max_steps, {}, self.by_lane, lambda _: None, observer)

    def _try(self, launch: Launch) -> Verdict | None:
        """A difference in chosen programs is looked for again in the whole grid, unless that is too large to run."""
        start, overreach = self.steps, self.overreach
        differs = self._try_as_it_is(launch)
        if not launch.programs or not (differs or self.overreach is not overreach):
            return differs
        found, cost = self.overreach, (self.steps - start) * math.prod(launch.grid) // launch.count
        is_confirmable = cost <= (_SHARE if self._deals_out_otherwise else _WHOLE_GRID)
        self.overreach = overreach
        if is_confirmable:
            return self._try_as_it_is(replace(launch, programs=()))
        if self._deals_out_otherwise:
            raise _Useless("the programs share the work out differently")
        self.overreach = found
        return differs

    @cached_property
    def _deals_out_otherwise(self) -> bool:
        """Whether one program alone differs on a launch on which the whole grid agrees."""
        with suppress(_Useless):
            return bool(self.useful and self._try_as_it_is(replace(like := self.like(0), programs=like.programs[-1:])))
        return False

    def _try_as_it_is(self, launch: Launch) -> Verdict | None:
        @cache
        def before(choices: Choices) -> Outcome:
            try:
                return self._run(self.before, launch, choices)
            except Broken as broken:
                raise _Useless(f"no inputs were found that meet the condition {broken}") from None
            except Unsupported:
                raise
            except Error as error:
                raise _Useless(f"the first module fails on the inputs tried: {sentence(error)}") from None

        after = cache(partial(self._run, self.after, launch))
        try:
            plain = before(Choices())
        except _Useless as useless:
            failure, again = useless.__context__, partial(self._run, self.before, launch)
            if isinstance(failure, AssertionFails) and (reason := changed_failure(failure, again, after)):
                return self._differs(reason, launch, [failure.outcome])
            raise
        if name := beyond_range(self.before.function, plain):
            raise _Useless(f"the first module goes outside the tt.pointer_range of {name} on the inputs tried")
        if plain.notes.undefined:  # only such a run fails on undefined behaviour
            before(Choices(VARIANTS[0]))
        if self.options.outside and not self.watch.broken:
            raise _Useless("no inputs were found that break a condition")
        with np.errstate(all="ignore"):
            if differs := self._compare(launch, before, after):
                return differs
            if race := new_hazard(before, after) or self.barriers.race(before, after, partial(self._observe, launch)):
                return self._differs(f"the second module has a race: {race}", launch, [plain, after(Choices())])
            reason = None if self.overreach else overreach(plain, after(Choices()))
            if reason and all(overreach(before(Choices(variant)), after(Choices())) for variant in VARIANTS):
                self.overreach = self._differs(f"{reason}, so it may be out of bounds", launch, [plain])
            self.reordered = self.reordered or changed_order(plain.notes.journal, after(Choices()).notes.journal)
            self.compared += 1
            self.coverage.add(launch, plain.notes, after(Choices()).notes)
            if not (elements := informative(before) + len(plain.notes.journal.prints)):
                wrote = any(len(output.written()) for output in plain.outputs)
                raise _Useless(f"the runs produced {'only inf, NaN or undefined values' if wrote else 'nothing'}")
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
                    raise _Useless(f"the runs are too long: {sentence(error)}") from None
                raise _Endless(f"only the second module does not finish: {sentence(error)}") from None
            except Error as error:
                for variant in VARIANTS:  # it proves nothing if the first module can fail too
                    before(Choices(variant))
                before(Choices(is_strict=True))
                return self._differs(f"only the second module fails: {sentence(error)}{cause}", launch, outcomes)
            if reason := changed_prints(outcomes[0], outcomes[-1]):
                if any(changed_prints(outcomes[0], before(Choices(variant))) for variant in VARIANTS):
                    raise _Useless("what the first module prints depends on undefined values")
                return self._differs(reason + cause, launch, outcomes)
            try:
                old, new = (with_printed_values(side, outcomes[0]) for side in (before, after))
                difference = self.comparison.first_difference(old, new, choices)
            except Inconclusive as reason:
                raise _Useless(str(reason)) from None
            except Unsupported:
                raise
            except Error as error:
                raise _Useless(f"rounding errors make a run fail: {sentence(error)}") from None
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

    def _agreed(self) -> Verdict:
        if not self.useful:
            return Verdict("unknown", self.useless.most_common(1)[0][0])
        runs = f"{len(self.useful)} runs agree" if len(self.useful) > 1 else "1 run agrees"
        if doubt := self.barriers.doubt():
            return Verdict("unknown", f"{runs}, but {doubt}")
        is_general = not self.launches.given and self.options.grid is None
        scope = Scope(self.changes, self.coverage, self._probed, is_general)
        if gap := scope.gap():
            if self.launches.scalars_vary or self.options.args is None:
                return scope.verdict("unknown", f"{runs}, but {gap}; pass arguments that reach it")
            return scope.verdict("tested", f"on the arguments given, {runs}, but {gap}")
        conditions = " and ".join(map(str, self.assumes))
        under = f", {'outside' if self.options.outside else 'under'} the condition {conditions}" if conditions else ""
        return scope.verdict("tested", f"{runs} on {self.elements:,} value{'s' * (self.elements > 1)}{under}")

    def _probed(self, launch: Launch, watchers: Watchers) -> Outcome:
        """A run that a probe spoils is not kept."""
        return self._execute(self.after, launch, watchers, _PLAIN) if watchers else self.outcome(self.after, launch)


def _more_at_random(trial: Trial) -> Iterator[Launch]:
    """The last resort for a case that is needed."""
    start = trial.steps
    for number in range(100, 164 if trial.useful and trial.launches.data_varies else 0):
        if trial.coverage.gap() and trial.steps - start < _COSTLY:
            yield trial.launches.make(number, trial.useful[number % len(trial.useful)] if number % 2 else None)


Source = Callable[[Trial], Iterable[Launch]]
"""Proposes launches, usually changed copies of `trial.useful`. Each has been tried before the next is asked for."""

SOURCES: list[Source] = [
    to_start_from,
    at_boundaries,
    trip_counts,
    wide_integers,
    late_programs,
    at_stated_limits,
    with_other_floats,
    with_long_integers,
    solved_cases,
    overlapping,
    _more_at_random,
]
"""Asked in this order, after the random launches. A launch on which the first function fails is passed over."""


def _described(difference: Difference) -> str:
    where, index, before, after, wrong, total, bias = difference
    subscript = "" if not index else f"{list(index)}" if where[0] == "%" else f" at {list(index)}"
    values = [str(value) if isinstance(value, tuple) else shown(value) for value in (before, after)]
    count = f", and {bias}" if bias else f" ({wrong:,} of {total:,} elements differ)" if total > 1 else ""
    return f"{where}{subscript} is {values[0]} before and {values[1]} after{count}"
