"""Decides whether two modules compute the same: by a proof if there is one, and else by running both."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

from layoutlab.errors import Error
from layoutlab.ir.core import Module
from layoutlab.semantics.checking import long_traces
from layoutlab.semantics.checking.assumptions import Assumption, Condition
from layoutlab.semantics.checking.checked_module import CheckedModule
from layoutlab.semantics.checking.erasure import Numbering
from layoutlab.semantics.checking.modules import LLVM, Progress, compare_modules, needs_runs
from layoutlab.semantics.checking.testing import Options
from layoutlab.semantics.checking.verdict import Counterexample, Verdict, tally, weakest, with_scope_of
from layoutlab.semantics.execution.arguments import read_count, read_grid

__all__ = ["LLVM", "Assumption", "Condition", "Counterexample", "Verdict", "check", "check_steps"]


def _options(
    function: str | None = None,
    args: Any = None,
    grid: Any = None,
    outside: bool = False,
    seed: int = 0,
    max_steps: int = 100_000,
    **others: Any,
) -> Options:
    if others:
        raise Error(f"a check has no option {next(iter(others))}")
    if not isinstance(seed, Integral):
        raise Error(f"the seed is an integer, not {seed!r:.40}")
    grid = None if grid is None else read_grid(grid)
    return Options(function, args, grid, outside, int(seed), read_count("max_steps", max_steps))


def _listed(assumes: Any) -> tuple[Any, ...]:
    listed = tuple(assumes) if isinstance(assumes, Iterable) and not isinstance(assumes, str) else (assumes,)
    if any(callable(one) and not isinstance(one, Assumption) for one in listed):
        raise Error('a condition has words as well as a function: Condition("n > 0", lambda value: value("%n") > 0)')
    return () if assumes is None else listed


def _reporter(progress: Progress | None) -> Progress:
    if progress and not callable(progress):
        raise Error(f"progress is a function of (done, total), not {progress!r:.40}")
    return progress or (lambda done, total: None)


def check(
    before: Module,
    after: Module,
    args: Sequence[Any] | Mapping[str, Any] | None = None,
    grid: int | Sequence[int] | None = None,
    *,
    function: str | None = None,
    assumes: Iterable[Assumption] = (),
    outside: bool = False,
    seed: int = 0,
    max_steps: int = 100_000,
    progress: Progress | None = None,
) -> Verdict:
    """Whether `after` may stand for `before`: "proved", "tested", "differs" or "unknown", with the reason.

    `args` and `grid` are as for `execute`; whatever they leave out is generated, and no array is changed. Only runs
    that meet all of `assumes` count or, with `outside`, only those that break one. `progress` gets (done, total).
    """
    options, numbering = _options(function, args, grid, outside, seed, max_steps), Numbering()
    modules = CheckedModule(before, numbering), CheckedModule(after, numbering)
    verdict = compare_modules(*modules, _listed(assumes), options, _reporter(progress))
    _reporter(progress)(1, 1)
    return verdict


def check_steps(
    steps: Sequence[Any], *, progress: Progress | None = None, assumes: Iterable[Assumption] = (), **options: Any
) -> Verdict:
    """One verdict over the steps of a trace, each checked under its own `assumes`. The options are `check`'s."""
    return _summary(steps, _Steps(steps, _listed(assumes), _options(**options), _reporter(progress)).verdicts())


class _Steps:
    """One walk along a trace. `_span` holds the steps that wait to be tested together."""

    def __init__(self, steps: Sequence[Any], assumes: tuple[Any, ...], options: Options, progress: Progress) -> None:
        self._steps, self._assumes, self._options, self._progress = steps, assumes, options, progress
        self._numbering = Numbering()
        self._latest: CheckedModule | None = None
        self._span: list[long_traces.Untested] = []
        self._verdicts: dict[int, Verdict] = {}
        self._spent = 0

    def verdicts(self) -> list[Verdict]:
        for at, step in enumerate(self._steps):
            self._take(at, step)
            self._report()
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


def _summary(steps: Sequence[Any], verdicts: Sequence[Verdict]) -> Verdict:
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
