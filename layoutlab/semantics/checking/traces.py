"""Checking a trace: a verdict for each step, and one for them all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from layoutlab.errors import Error
from layoutlab.ir.core import Module
from layoutlab.semantics.checking import long_traces
from layoutlab.semantics.checking.checked_module import CheckedModule
from layoutlab.semantics.checking.erasure import Numbering
from layoutlab.semantics.checking.judge import Options
from layoutlab.semantics.checking.layout_steps import LayoutSteps, Replay, may_be_local
from layoutlab.semantics.checking.modules import LLVM, Progress, compare_modules, needs_runs
from layoutlab.semantics.checking.verdict import Verdict, tally, weakest, with_scope_of

_SERIES = 3
"""For fewer steps than this, it is quicker to compare whole modules than to follow them in a copy."""


class Walk:
    """One walk along a trace. `_span` holds the steps that wait to be tested together."""

    def __init__(
        self,
        steps: Sequence[Any],
        replay: Replay | None,
        assumes: tuple[Any, ...],
        options: Options,
        progress: Progress,
    ) -> None:
        self._steps, self._assumes, self._options, self._progress = steps, assumes, options, progress
        self._replay, self._numbering = replay, Numbering()
        self._latest: CheckedModule | None = None
        self._span: list[long_traces.Untested] = []
        self._verdicts: dict[int, Verdict] = {}
        self._spent = 0

    def verdicts(self) -> list[Verdict]:
        start = 0
        while start < len(self._steps):
            series = range(start, max(self._end_of_layout_steps(start), start + 1))
            verdict = self._proof_of(series) if len(series) > 1 else None
            for at in series:
                if verdict:
                    self._verdicts[at] = verdict
                else:
                    self._take(at, self._steps[at])
                self._report()
            start = series.stop
        if self._span:
            self._end_span()
            self._report()
        return [self._verdicts[at] for at in range(len(self._steps))]

    def _report(self, *_: int) -> None:
        """During a step too, so that the caller can pause or abandon a long one."""
        self._progress(len(self._verdicts), len(self._steps))

    def _checked(self, module: Module) -> CheckedModule:
        if not self._latest or self._latest.module is not module:
            self._latest = CheckedModule(module, self._numbering)
        return self._latest

    def _end_of_layout_steps(self, start: int) -> int:
        """The first step from `start` on that `LayoutSteps` does not prove."""
        steps, replay = self._steps, self._replay
        if not replay or sum(may_be_local(replay, step) for step in steps[start : start + _SERIES]) < _SERIES:
            return start
        previous, before = self._latest, self._checked(steps[start].before)
        if self._span and before is not previous:
            self._end_span()
        if before.flaw:
            return start
        local = LayoutSteps(replay, self._numbering)
        for at in range(start, len(steps)):
            is_next = at == start or replay.is_before(steps[at])
            if not (is_next and may_be_local(replay, steps[at]) and local.proves(steps[at])):
                return at
            self._report()
        return len(steps)

    def _proof_of(self, series: range) -> Verdict | None:
        before, after = self._checked(self._steps[series[0]].before), self._checked(self._steps[series[-1]].after)
        if not needs_runs(before, after) and (verdict := self._compare(before, after)).status == "proved":
            return verdict
        self._latest = before
        return None

    def _take(self, at: int, step: Any) -> None:
        previous, pair = self._latest, self._read(step)
        if isinstance(pair, Verdict):
            verdict = pair
        else:
            before, after = pair
            if self._span and (not previous or before.flaw or not long_traces.follows(previous, before)):
                self._end_span()
            if self._spent > long_traces.BUDGET and not step.assumes and needs_runs(before, after):
                self._span.append(long_traces.Untested(at, before, after))
                return
            verdict = self._compare(before, after, *step.assumes)
        self._verdicts[at] = verdict
        if verdict.status != "proved":
            self._end_span()

    def _read(self, step: Any) -> tuple[CheckedModule, CheckedModule] | Verdict:
        try:
            if "llvm.func " in getattr(step, "text_before", "") and "tt.func " not in step.text_before:
                return LLVM  # a log's largest dumps need not be parsed to say so
            return self._checked(step.before), self._checked(step.after)
        except Error as error:
            return Verdict("unknown", f"the IR cannot be read: {error}")

    def _compare(self, before: CheckedModule, after: CheckedModule, *own: Any) -> Verdict:
        assumes, spent = (*self._assumes, *own), after.spent
        options = replace(self._options, outside=self._options.outside and bool(assumes))
        verdict = compare_modules(before, after, assumes, options, self._report)
        self._spent += after.spent - spent
        return verdict

    def _end_span(self) -> None:
        self._verdicts |= long_traces.together(self._span, self._compare)
        self._span = []


def summary(steps: Sequence[Any], verdicts: Sequence[Verdict]) -> Verdict:
    if not verdicts:
        return Verdict("proved", "there are no steps, so nothing changed")
    worst = verdicts[at := weakest(verdicts)]
    counts = f"{len(verdicts)} steps: {tally(verdicts)}"
    if not worst.agrees:
        reason = f"step {at + 1} ({steps[at].rule}): {worst.reason}" + (f". Of {counts}" if len(verdicts) > 1 else "")
        verdict = Verdict(worst.status, reason, worst.counterexample, steps=verdicts, step=steps[at])
        return with_scope_of(verdict, {"": worst})
    conditional = sum(bool(step.assumes) and one.status == "tested" for step, one in zip(steps, verdicts, strict=True))
    counts += f" ({conditional} under conditions on the inputs)" if conditional else ""
    shared = sum(uses for one, uses in Counter(verdicts).items() if uses > 1 and one.status == "tested")
    counts += f" ({shared} of them together, since runs are costly)" if shared else ""
    if len(verdicts) == 1:
        return replace(worst, steps=verdicts)
    firsts = {one: f"step {at + 1}: " for at, one in reversed(list(enumerate(verdicts)))}
    return with_scope_of(Verdict(worst.status, counts, steps=verdicts), {firsts[one]: one for one in verdicts})
