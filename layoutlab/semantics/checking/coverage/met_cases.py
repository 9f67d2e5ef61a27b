"""Which cases of a rewrite the runs have met so far."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from layoutlab.ir.core import Block, Operation
from layoutlab.semantics.checking.coverage.cases import Arm, Case, Entry, cases_of
from layoutlab.semantics.checking.coverage.changes import Change
from layoutlab.semantics.checking.inputs.launches import Launch
from layoutlab.semantics.execution.interpreter import Notes, Run

Watcher = Callable[[Run], None]
Watchers = Sequence[tuple[Operation, Watcher]]


class Coverage:
    """`notes` are the second function's on each launch that was compared. The `telling` ones met a new case.

    An arm that was missed is a gap only in a rewrite of a few operations, without conditions. A pipeliner adds dozens
    of predicates that others imply, and neither that nor what a condition excludes can always be shown.
    """

    def __init__(self, changes: Sequence[Change], has_conditions: bool) -> None:
        self._needs_arms = changes[0].is_small and not has_conditions
        self.cases = [case for change in reversed(changes) for case in cases_of(change)]
        self.notes: dict[Launch, Notes] = {}
        self.telling: list[Launch] = []
        self.impossible: list[Case] = []
        self._open = sorted(self.cases, key=_urgency)
        self.entered: set[Block | None] = set()

    def watchers(self, change: Change) -> list[tuple[Operation, Watcher]]:
        """They look out for the arms of that side that no run has taken."""
        arms = (case for case in self._open if isinstance(case, Arm) and case.change is change)
        return [(arm.op.next or arm.op, arm.watch) for arm in arms]

    def add(self, launch: Launch, before: Notes, after: Notes) -> None:
        self.notes[launch] = after
        self.entered |= before.blocks | after.blocks
        still = [case for case in self._open if not case.is_met(before if case.change.is_first else after)]
        self.telling += [launch] * (len(still) < len(self._open))
        self._open = still

    def rule_out(self, case: Case) -> None:
        """No input can meet it."""
        self._open.remove(case)
        self.impossible.append(case)

    def missed(self) -> list[Case]:
        """The needed ones first. A block that no run entered stands for all that is in it."""
        return [case for case in self._open if case.op.block in self.entered]

    def gap(self) -> Case | None:
        """A missed case without which the rewrite isn't tested."""
        needed = (case for case in self.missed() if case.is_needed)
        return next((case for case in needed if isinstance(case, Entry) or self._needs_arms), None)


def _urgency(case: Case) -> tuple[bool, ...]:
    return not isinstance(case, Entry), not case.is_needed, case.op not in case.change.edited


def joined(watchers: Watchers) -> Mapping[Operation, Watcher]:
    """One watcher for each operation, as a run takes them."""
    groups = defaultdict(list)
    for op, watcher in watchers:
        groups[op].append(watcher)
    return {op: partial(_call_each, group) for op, group in groups.items()}


def _call_each(watchers: Sequence[Watcher], run: Run) -> None:
    for watcher in watchers:
        watcher(run)
