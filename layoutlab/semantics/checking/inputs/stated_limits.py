"""Inputs that break what an operation states: an assertion, an assumption, a flag, or that it is within its buffer.

    tt.assert %i < 512         becomes        tt.assert %i <= 512

Runs on ordinary inputs pass both. The solver is asked for inputs on which the first fails and the second doesn't. If
there are none the change is right, and otherwise they are worth a run.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from layoutlab.errors import Unsupported
from layoutlab.ir.core import Operation
from layoutlab.ir.flow import reachable
from layoutlab.semantics.checking.claims.attributes import conjuncts
from layoutlab.semantics.checking.claims.pointer_ranges import ranged_arguments
from layoutlab.semantics.checking.inputs.launches import Launch, Launches
from layoutlab.semantics.execution.journal import message_of
from layoutlab.semantics.execution.numbers import width
from layoutlab.semantics.execution.pointers import BUFFER_BYTES, is_buffer_access, pointee

if TYPE_CHECKING:
    from layoutlab.semantics.checking.symbolic.program import Program
    from layoutlab.semantics.checking.testing import Trial

ASSERTIONS = ("tt.assert", "cf.assert")
_ASSUME = "llvm.intr.assume"
_MAX_QUESTIONS = 8


def _stated(function: Operation, *names: str) -> list[Operation]:
    return [op for op in reachable(function) if op.name in names and op.operands]


def unmatched_assertions(one: Operation, other: Operation, names: tuple[str, ...] = ASSERTIONS) -> list[Operation]:
    """Those of one function that the other doesn't have, with that message and a condition of that outline."""
    theirs: dict[str, set[Hashable]] = defaultdict(set)
    for op in _stated(other, *names):
        theirs[message_of(op)] |= conjuncts(op.operands[0])
    return [op for op in _stated(one, *names) if not conjuncts(op.operands[0]) <= theirs[message_of(op)]]


class Statements:
    """What the operations of two functions state. Questions about them share one limit of work."""

    def __init__(self, before: Operation, after: Operation, like: Launch | None = None, keeps_grid: bool = False):
        from layoutlab.semantics.checking.symbolic.inputs import Inputs
        from layoutlab.semantics.checking.symbolic.program import Program

        self._inputs = Inputs(before, like or Launches([before], {}, None, 0).make(0), keeps_grid)
        self._programs = Program(before, self._inputs), Program(after, self._inputs)

    def breaking(self, op: Operation) -> Launch | str:
        """A launch that may break what `op` states, or "unsat" if none can, or "unknown"."""
        ours, theirs = self._programs if self._programs[0].function in op.ancestors else self._programs[::-1]
        if ours.function not in op.ancestors:
            return "unknown"
        try:
            return self._inputs.solve(self._programs[0], [ours.reached(op.block), *self._goal(op, ours, theirs)])
        except Unsupported:
            return "unknown"

    def _goal(self, op: Operation, ours: Program, theirs: Program) -> list[Any]:
        if is_buffer_access(op):
            return self._outside_buffer(op, ours)
        if op.name not in (*ASSERTIONS, _ASSUME):
            undefined = ours.term(op.results[0]).undefined
            return [self._inputs.symbols.any([] if undefined is None else [undefined])]
        twins = [one for one in theirs.function.walk() if one.name in ASSERTIONS and message_of(one) == message_of(op)]
        passes = [~theirs.reached(twin.block) | theirs.term(twin.operands[0]).is_true for twin in twins]
        return [~ours.term(op.operands[0]).is_true, *passes]

    def _outside_buffer(self, op: Operation, program: Program) -> list[Any]:
        from layoutlab.semantics.checking.symbolic.integers import advanced

        (pointer,), (offsets,) = op.group("ptr"), op.group("offsets")
        index, element = self._inputs.symbols.index(offsets.type.shape), pointee(pointer.type)
        base = program.term(pointer).bits
        address = advanced(base, program.term(offsets, index).bits, element)

        def is_within(start: Any) -> Any:
            return (address - start >= 0) & (address - start <= BUFFER_BYTES - max(1, width(element) // 8))

        bases = {at: self._inputs.base(at) for at in ranged_arguments(self._inputs.function)}
        promised = [~self._inputs.holds(at, address) | is_within(start) for at, start in bases.items()]
        arguments = range(len(self._inputs.function.body.args))
        is_near = self._inputs.symbols.any(
            self._inputs.holds(at, base) & self._inputs.holds(at, address) for at in arguments
        )
        return [program.is_on(op, index), ~is_within(base), is_near, *promised]


def _new_buffers(before: Operation, after: Operation) -> list[Operation]:
    """A buffer that starts at an argument with a `tt.pointer_range` holds all of it."""
    whole = {after.body.args[at] for at in ranged_arguments(before)}
    accesses = [op for op in after.walk() if is_buffer_access(op)]
    if len(accesses) <= sum(map(is_buffer_access, before.walk())):
        return []
    return [op for op in accesses if op.operand("ptr") not in whole]


def at_stated_limits(trial: Trial) -> Iterator[Launch]:
    """A source of launches: one for each assertion that changed, each new assumption and each new buffer."""
    before, after = trial.before.function, trial.after.function
    ops = unmatched_assertions(before, after) + unmatched_assertions(after, before)
    if ops := ops + unmatched_assertions(after, before, (_ASSUME,)) + _new_buffers(before, after):
        like = trial.useful[0] if trial.useful else trial.launches.make(0)
        answers = map(Statements(before, after, like, trial.options.grid is not None).breaking, ops)
        yield from islice((answer for answer in answers if isinstance(answer, Launch)), _MAX_QUESTIONS)
