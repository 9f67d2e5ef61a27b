"""Decides whether two modules compute the same: by a proof if there is one, and else by running both."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

from layoutlab.errors import Error
from layoutlab.ir.core import Module
from layoutlab.semantics.checking.assumptions import Assumption, Condition
from layoutlab.semantics.checking.checked_module import CheckedModule
from layoutlab.semantics.checking.erasure import Numbering
from layoutlab.semantics.checking.judge import Options
from layoutlab.semantics.checking.layout_steps import Replay
from layoutlab.semantics.checking.modules import LLVM, Progress, compare_modules
from layoutlab.semantics.checking.traces import Walk, summary
from layoutlab.semantics.checking.verdict import Counterexample, Verdict
from layoutlab.semantics.execution.arguments import read_count, read_grid

__all__ = ["LLVM", "Assumption", "Condition", "Counterexample", "Verdict", "check", "check_steps"]


def _options(
    function: str | None = None,
    args: Any = None,
    grid: Any = None,
    outside: bool = False,
    seed: int = 0,
    max_steps: int = 100_000,
    overlap: bool = False,
    **others: Any,
) -> Options:
    if others:
        raise Error(f"a check has no option {next(iter(others))}")
    if not isinstance(seed, Integral):
        raise Error(f"the seed is an integer, not {seed!r:.40}")
    grid = None if grid is None else read_grid(grid)
    return Options(function, args, grid, outside, int(seed), read_count("max_steps", max_steps), bool(overlap))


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
    overlap: bool = False,
    progress: Progress | None = None,
) -> Verdict:
    """Whether `after` may stand for `before`: "proved", "tested", "differs" or "unknown", with the reason.

    `args` and `grid` are as for `execute`; whatever they leave out is generated, and no array is changed. Only runs
    that meet all of `assumes` count or, with `outside`, only those that break one. `progress` gets (done, total).
    With `overlap`, some runs have pointers or memrefs that overlap.
    """
    options, numbering = _options(function, args, grid, outside, seed, max_steps, overlap), Numbering()
    modules = CheckedModule(before, numbering), CheckedModule(after, numbering)
    verdict = compare_modules(*modules, _listed(assumes), options, _reporter(progress))
    _reporter(progress)(1, 1)
    return verdict


def check_steps(
    steps: Sequence[Any],
    replay: Replay | None = None,
    /,
    *,
    progress: Progress | None = None,
    assumes: Iterable[Assumption] = (),
    **options: Any,
) -> Verdict:
    """One verdict over the steps of a trace, each checked under its own `assumes`. The options are `check`'s."""
    walk = Walk(steps, replay, _listed(assumes), _options(**options), _reporter(progress))
    return summary(steps, walk.verdicts())
