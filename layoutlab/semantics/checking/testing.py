"""Checking by running: look for launches that exercise two functions, and compare what they do on each."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from layoutlab.errors import Unsupported
from layoutlab.semantics.checking.assumptions import Assumption
from layoutlab.semantics.checking.coverage.scope import Scope
from layoutlab.semantics.checking.inputs.collisions import colliding
from layoutlab.semantics.checking.inputs.far_launches import at_boundaries, late_programs, oblong, trip_counts
from layoutlab.semantics.checking.inputs.float_data import with_long_integers, with_other_floats
from layoutlab.semantics.checking.inputs.launches import Launch, Launches
from layoutlab.semantics.checking.inputs.one_sided_data import one_sided
from layoutlab.semantics.checking.inputs.overlaps import overlapping
from layoutlab.semantics.checking.inputs.solved_cases import solved_cases, to_start_from
from layoutlab.semantics.checking.inputs.stated_limits import at_stated_limits
from layoutlab.semantics.checking.inputs.wide_integers import wide_integers
from layoutlab.semantics.checking.judge import SHARE, Endless, Judge, Options, Side, Useless
from layoutlab.semantics.checking.verdict import Verdict, sentence
from layoutlab.semantics.execution.arguments import Binder, by_position
from layoutlab.semantics.execution.memory import Memory

_CHEAP, _COSTLY = 1_500, 60_000
"""Steps: below the first, more runs cost next to nothing; above the second, only the necessary ones are made."""
_WHOLE_GRID = 100_000
"""Steps that it is worth to show a difference on every program of its grid."""


class Trial(Judge):
    """A judge that finds its own launches."""

    def __init__(self, before: Side, after: Side, assumes: Sequence[Assumption], options: Options) -> None:
        super().__init__(before, after, assumes, options)
        self.assumes = assumes
        given = {} if options.args is None else by_position(before.function, options.args)
        for position, value in given.items():  # a bad argument is the caller's error, not a verdict
            Binder(Memory()).bind(before.function.body.args[position], value)
        self.launches = Launches([before.function, after.function], given, options.grid, options.seed)
        self.sources = list(SOURCES)
        self.useful: list[Launch] = []
        self.useless: Counter[str] = Counter()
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
            except Endless as error:
                endless, self.obstacle = Verdict("unknown", sentence(error)), error
            except Unsupported as error:
                self.obstacle = error
            except Useless as useless:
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
            if number >= least and self.steps - start > SHARE:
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
            except Useless as useless:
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

    def _try(self, launch: Launch) -> Verdict | None:
        """A difference in chosen programs is looked for again in the whole grid, unless that is too large to run."""
        start, overreach = self.steps, self.overreach
        differs = self.judge(launch)
        if not launch.programs or not (differs or self.overreach is not overreach):
            return differs
        found, cost = self.overreach, (self.steps - start) * math.prod(launch.grid) // launch.count
        is_confirmable = cost <= (SHARE if self._deals_out_otherwise else _WHOLE_GRID)
        self.overreach = overreach
        if is_confirmable:
            return self.judge(replace(launch, programs=()))
        if self._deals_out_otherwise:
            raise Useless("the programs share the work out differently")
        self.overreach = found
        return differs

    @cached_property
    def _deals_out_otherwise(self) -> bool:
        """Whether one program alone differs on a launch on which the whole grid agrees."""
        with suppress(Useless):
            return bool(self.useful and self.judge(replace(like := self.like(0), programs=like.programs[-1:])))
        return False

    def _agreed(self) -> Verdict:
        if not self.useful:
            return Verdict("unknown", self.useless.most_common(1)[0][0])
        runs = f"{len(self.useful)} runs agree" if len(self.useful) > 1 else "1 run agrees"
        if doubt := self.barriers.doubt():
            return Verdict("unknown", f"{runs}, but {doubt}")
        is_general = not self.launches.given and self.options.grid is None
        scope = Scope(self.changes, self.coverage, self.probed, is_general)
        if gap := scope.gap():
            if self.launches.scalars_vary or self.options.args is None:
                return scope.verdict("unknown", f"{runs}, but {gap}; pass arguments that reach it")
            return scope.verdict("tested", f"on the arguments given, {runs}, but {gap}")
        conditions = " and ".join(map(str, self.assumes))
        under = f", {'outside' if self.options.outside else 'under'} the condition {conditions}" if conditions else ""
        return scope.verdict("tested", f"{runs} on {self.elements:,} value{'s' * (self.elements > 1)}{under}")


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
    one_sided,
    oblong,
    colliding,
    solved_cases,
    overlapping,
    _more_at_random,
]
"""Asked in this order, after the random launches. A launch on which the first function fails is passed over."""
