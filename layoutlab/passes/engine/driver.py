"""Applies rules to a copy of a module and writes the trace. A pass is a function of a `Driver` and its options."""

from collections import UserDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

from layoutlab.errors import Error
from layoutlab.ir.core import Module, Operation, Value
from layoutlab.passes.engine.editor import Editor
from layoutlab.passes.engine.journal import Change
from layoutlab.passes.engine.rules import Answer, Refusal, Rewrite, Rule
from layoutlab.passes.engine.trace import Step, Trace

STEPS_PER_OPERATION = 20
"""Rules that make more steps than this for each operation (and 200 more) are taken to undo each other."""


class _Measured(UserDict[str, str]):
    """A step's details, worked out when somebody first looks."""

    def __init__(self, measure: Callable[[], dict[str, str]]) -> None:
        self._measure = measure

    @cached_property
    def data(self) -> dict[str, str]:  # type: ignore[override]
        return self._measure()


@dataclass
class Trial:
    keep: bool = False


class Driver:
    def __init__(self, module: Module) -> None:
        self.pass_name = ""
        """The pass that is running, for its steps and refusals to name."""
        self._editor = Editor(module)
        self._steps: list[Step] = []
        self._refusals: list[Refusal] = []
        self._standing: dict[Operation, Refusal] = {}
        self._notes: list[str] = []
        self._input = self._editor.journal.version()
        self._measure: Callable[[Module, Module], Mapping[str, str]] | None = None

    @property
    def module(self) -> Module:
        """The module as the steps so far have left it. Change it only through `record`."""
        return self._editor.module

    def holds(self, op: Operation) -> bool:
        """False once a step has removed `op`."""
        return self._editor.holds(op)

    def spell(self, thing: Any) -> str:
        """A type or attribute as the steps' modules write it, for use in a reason: `#blocked2`."""
        with self._editor.journal.lock:
            return self._editor.speller.spell(thing)

    @contextmanager
    def measuring(self, measure: Callable[[Module, Module], Mapping[str, str]]) -> Iterator[None]:
        """Add `measure(before, after)` to the details of each step that is made meanwhile."""
        outer, self._measure = self._measure, measure
        try:
            yield
        finally:
            self._measure = outer

    @contextmanager
    def trying(self) -> Iterator[Trial]:
        """Roll back the steps, refusals and notes that are made meanwhile, unless the trial is kept.

            with driver.trying() as trial:
                driver.record("hoist", rewrite)
                trial.keep = cost(driver.module) < before

        Operations and values are the same objects afterwards, so a rewrite that was tried can still be recorded.
        """
        trial, lengths = Trial(), (len(self._steps), len(self._refusals), len(self._notes))
        with self._editor.trial() as roll_back:
            try:
                yield trial
            finally:
                if not trial.keep:
                    roll_back()
                    del self._steps[lengths[0] :], self._refusals[lengths[1] :], self._notes[lengths[2] :]

    def refuse_for_now(self, rule: str, refusal: Refusal) -> None:
        """A refusal that the trace keeps only if its operation lasts to the end, and no later run gives it another."""
        self._standing.pop(refusal.op, None)
        self._standing[refusal.op] = self._kept(rule, refusal)

    def _kept(self, rule: str, refusal: Refusal) -> Refusal:
        return Refusal(_frozen(refusal.op), refusal.reason, rule=rule, pass_name=self.pass_name)

    def note(self, text: str) -> None:
        """Say something of the whole trace, such as whose rules it follows. A note stands once."""
        if text not in self._notes:
            self._notes.append(text)

    def record(self, rule: str, answer: Answer) -> Step | None:
        """Make a rewrite as one step, and give that step; or note a refusal."""
        if isinstance(answer, Refusal):
            self._refusals.append(self._kept(rule, answer))
        if not isinstance(answer, Rewrite):
            return None
        editor, journal = self._editor, self._editor.journal
        with journal.lock:
            old, editor.touched, editor.replaced, editor.placed = journal.version(), {}, {}, {}
            answer.apply(editor)
            added = tuple(op for op, was_there in editor.placed.items() if not was_there)
            removed = tuple(op for op in editor.placed if not editor.holds(op))
            change = Change(journal, old, journal.version(), tuple(editor.replaced.items()), added, removed)
        before, after, successors = change.before, change.after, change.successors
        given, measure = answer.details, self._measure
        details = _Measured(lambda: {**given, **measure(before(), after())}) if measure else given
        self._steps.append(
            Step(rule, answer.reason, before, after, details, answer.assumes, self.pass_name, successors)
        )
        return self._steps[-1]

    def once(self, rules: Sequence[Rule]) -> None:
        """Offer each operation that is there now to the rules, in the order of the text."""
        for op in list(self.module.walk()):
            for rule in rules:
                if self.holds(op):
                    self.record(rule.name, rule(op))

    def greedy(self, rules: Sequence[Rule], *, bottom_up: bool = False) -> None:
        """Apply the rules until none fires. The refusals kept are those that hold for the result.

        Operations are offered in the order of the text, or with `bottom_up` from the last to the first.
        """
        limit = len(self._steps) + 200 + STEPS_PER_OPERATION * sum(1 for _ in self.module.walk())
        while True:
            steps, refusals = len(self._steps), self._sweep(rules, limit, bottom_up)
            if len(self._steps) == steps:
                break
        for name, refusal in refusals:
            self.record(name, refusal)

    def _sweep(self, rules: Sequence[Rule], limit: int, bottom_up: bool) -> list[tuple[str, Refusal]]:
        ops = list(self.module.walk())
        refusals, pending = [], dict.fromkeys(ops if bottom_up else reversed(ops))
        rules_for = cache(lambda name: [rule for rule in rules if not rule.on or name in rule.on])
        while pending:
            op, _ = pending.popitem()
            for rule in rules_for(op.name) if self.holds(op) else ():
                answer = rule(op)
                if isinstance(answer, Refusal):
                    refusals.append((rule.name, answer))
                elif isinstance(answer, Rewrite):
                    if len(self._steps) >= limit:
                        raise Error(
                            f"{rule.name} still fires after {limit} steps; a rule must not match its own result "
                            "for ever. Add a condition, or run it with once=True"
                        )
                    self.record(rule.name, answer)
                    pending.update(dict.fromkeys(reversed(self._editor.touched)))
                    break
        return refusals

    def finish(self, name: str) -> Trace:
        journal = self._editor.journal
        first, last = (cache(partial(journal.snapshot, version)) for version in (self._input, journal.version()))
        standing = [refusal for op, refusal in self._standing.items() if self.holds(op)]
        return Trace(name, self._steps, self._refusals + standing, first, last, self._notes)


def _frozen(op: Operation) -> Operation:
    """A copy of `op` that later steps leave alone."""
    outside = {value: Value(value.type, None, value.name) for inner in op.walk() for value in inner.operands}
    copy = op.copy(mapping=outside)
    copy.home = op.module
    for twin, result in zip(copy.results, op.results, strict=True):
        twin.name = result.name
    return copy
