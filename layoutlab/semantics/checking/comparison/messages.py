"""Prints and failed assertions are behaviour: both functions must say the same things, in the same order."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cache
from itertools import zip_longest

import numpy as np

from layoutlab.errors import Error
from layoutlab.ir.core import Operation
from layoutlab.ir.flow import reachable
from layoutlab.ir.types import I64
from layoutlab.semantics.checking.claims.attributes import wording
from layoutlab.semantics.checking.comparison.outcomes import Outcome, Returned
from layoutlab.semantics.checking.verdict import placed
from layoutlab.semantics.execution.interpreter import Lanes
from layoutlab.semantics.execution.journal import AssertionFails, Print, message_of
from layoutlab.semantics.execution.numbers import Array, is_number
from layoutlab.semantics.execution.unspecified import VARIANTS, Choices

Runner = Callable[[Choices], Outcome]
_WORDS = ("prefix", "hex", "isSigned", "punctuation", "stringLiteral", "format")


def _text(one: Print) -> Hashable:
    """All but the numbers."""
    op = one.op
    types = tuple((value.type.shape, value.type.element) for value in op.operands)
    return one.program, wording(op), tuple(op.attrs.get(key) for key in _WORDS), types


def _in_order(outcome: Outcome) -> list[Print]:
    """Programs print in no particular order."""
    return sorted(outcome.notes.journal.prints, key=lambda one: one.program)


def changed_prints(before: Outcome, after: Outcome) -> str | None:
    """The first print that is missing, extra or worded differently."""
    for old, new in zip_longest(_in_order(before), _in_order(after)):
        if old and new and old.program == new.program:
            if _text(old) != _text(new):
                return f"the first module runs {placed(old.op)} where the second runs another, {placed(new.op)}"
        elif old and (not new or old.program < new.program):
            return f"the second module prints less: it leaves out {placed(old.op)}"
        else:
            return f"the second module prints more: it adds {placed(new.op)}"
    return None


def with_printed_values(run: Runner, like: Outcome) -> Runner:
    """`run`, with what it prints among its outputs. It fails if it doesn't print the same texts as `like`."""
    if not like.notes.journal.prints:
        return run

    @cache
    def printing(choices: Choices) -> Outcome:
        if changed := changed_prints(like, outcome := run(choices)):
            raise Error(changed)
        columns = defaultdict(list)
        for model, one in zip(_in_order(like), _in_order(outcome), strict=True):
            for at, value in enumerate(one.values):
                if isinstance(value := value.stack if isinstance(value, Lanes) else value, np.ndarray | np.generic):
                    columns[model.op, at].append(value)
        printed = [_printed(op, at, values) for (op, at), values in columns.items()]
        return replace(outcome, outputs=[*outcome.outputs, *printed])

    return printing


def _printed(op: Operation, at: int, values: list[Array]) -> Returned:
    element = op.operands[at].type.element
    name = f"what {placed(op)} prints" if len(op.operands) == 1 else f"value {at} of {placed(op)}"
    stacked = np.array(np.broadcast_arrays(*values) if len(values) > 1 else values[0])
    return Returned(name, element if is_number(element) else I64, stacked)


def _failure(run: Runner, choices: Choices) -> AssertionFails | None:
    try:
        run(choices)
    except AssertionFails as failure:
        return failure
    return None


def changed_failure(failure: AssertionFails, before: Runner, after: Runner) -> str | None:
    """Where an assertion of the first function fails: how the second does something else."""
    try:
        again = [_failure(before, Choices(variant)) for variant in VARIANTS if failure.outcome.notes.undefined]
        other = _failure(after, Choices())
    except Error:
        return None
    if not all(again):
        return None
    if other is None:
        return f"only the first module fails: {failure.cause}"
    function = next(op for op in failure.op.ancestors if op.has("function"))
    if message_of(other.op) not in map(message_of, reachable(function.parent or function)):
        return f"in the first module {failure.cause}, and in the second {other.cause}"
    if other.program != failure.program:
        return None
    for old, new in zip(failure.outcome.outputs, other.outcome.outputs, strict=True):
        if message_of(other.op) == message_of(failure.op) and len(np.setdiff1d(new.written(), old.written())):
            return f"only the second module writes to {old.name} before {other.cause}"
    return changed_prints(failure.outcome, other.outcome)
