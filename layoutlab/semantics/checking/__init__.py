"""Decides whether two modules compute the same: by a proof if there is one, and else by running both."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from layoutlab.errors import Error
from layoutlab.ir.core import Module
from layoutlab.semantics.checking.assumptions import Assumption, Condition
from layoutlab.semantics.checking.erasure import Numbering
from layoutlab.semantics.checking.modules import LLVM, Progress, compare_modules
from layoutlab.semantics.checking.subjects import Subject
from layoutlab.semantics.checking.testing import Options
from layoutlab.semantics.checking.verdict import Counterexample, Verdict, tally, weakest
from layoutlab.semantics.execution.arguments import read_count, read_grid

__all__ = ["Assumption", "Condition", "Counterexample", "Verdict", "check", "check_steps"]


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
    if not isinstance(seed, int):
        raise Error(f"the seed is an integer, not {seed!r:.40}")
    grid = None if grid is None else read_grid(grid)
    return Options(function, args, grid, outside, seed, read_count("max_steps", max_steps))


def _listed(assumes: Any) -> tuple[Any, ...]:
    return (assumes,) if isinstance(assumes, str | Assumption) else tuple(assumes)


def _silent(done: int, total: int) -> None:
    pass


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
    subjects = Subject(before, numbering), Subject(after, numbering)
    verdict = compare_modules(*subjects, _listed(assumes), options, progress or _silent)
    (progress or _silent)(1, 1)
    return verdict


def check_steps(
    steps: Sequence[Any], *, progress: Progress | None = None, assumes: Iterable[Assumption] = (), **options: Any
) -> Verdict:
    """One verdict over the steps of a trace, each checked under its own `assumes`. The options are `check`'s."""
    settings, numbering, assumes = _options(**options), Numbering(), _listed(assumes)
    latest: list[Subject] = []
    verdicts: list[Verdict] = []

    def subject(module: Module) -> Subject:
        if not latest or latest[0].module is not module:
            latest[:] = [Subject(module, numbering)]
        return latest[0]

    def report(*_: int) -> None:
        """During a step too, so that the caller can pause or abandon a long one."""
        (progress or _silent)(len(verdicts), len(steps))

    for step in steps:
        verdicts.append(_check_step(step, subject, assumes, settings, report))
        report()
    return _summary(steps, verdicts)


def _check_step(
    step: Any, subject: Callable[[Module], Subject], assumes: tuple[Any, ...], options: Options, progress: Progress
) -> Verdict:
    try:
        if "llvm.func " in getattr(step, "text_before", "") and "tt.func " not in step.text_before:
            return LLVM  # a log's largest dumps need not be parsed to say so
        before, after = subject(step.before), subject(step.after)
    except Error as error:
        return Verdict("unknown", f"the IR cannot be read: {error}")
    assumes = (*assumes, *step.assumes)
    options = replace(options, outside=options.outside and bool(assumes))
    return compare_modules(before, after, assumes, options, progress)


def _summary(steps: Sequence[Any], verdicts: Sequence[Verdict]) -> Verdict:
    if not verdicts:
        return Verdict("proved", "there are no steps, so nothing changed")
    worst = verdicts[at := weakest(verdicts)]
    counts = f"{len(verdicts)} steps: {tally(verdicts)}"
    if not worst.agrees:
        reason = f"step {at + 1} ({steps[at].rule}): {worst.reason}" + (f". Of {counts}" if len(verdicts) > 1 else "")
        return Verdict(worst.status, reason, worst.counterexample, steps=verdicts, step=steps[at])
    conditional = sum(bool(step.assumes) and one.status == "tested" for step, one in zip(steps, verdicts, strict=True))
    counts += f" ({conditional} under conditions on the inputs)" if conditional else ""
    return Verdict(worst.status, counts if len(verdicts) > 1 else worst.reason, steps=verdicts)
