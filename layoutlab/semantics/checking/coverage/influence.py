"""Whether an edit had an effect on the outputs. One that is always masked off, or drowned in NaN, was not tested.

    %r = arith.subf %x, %y              edited, so one more run has other numbers in %r
    %s = arith.mulf %r, %gate           if the outputs stay the same, %gate was 0 in that launch; the next is tried

An edited select is asked about each arm in turn as well, with other numbers only in the elements that take it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from layoutlab.errors import Error
from layoutlab.ir.core import Operation, Value
from layoutlab.ir.dialects import FUNCTIONS, SELECTS
from layoutlab.ir.types import Pointer, Type
from layoutlab.semantics.checking.comparison.messages import with_printed_values
from layoutlab.semantics.checking.comparison.outcomes import Outcome
from layoutlab.semantics.checking.coverage.cases import Arm
from layoutlab.semantics.checking.coverage.changes import Change
from layoutlab.semantics.checking.coverage.met_cases import Coverage, Watchers
from layoutlab.semantics.checking.inputs.launches import Launch
from layoutlab.semantics.execution.interpreter import Lanes, Run
from layoutlab.semantics.execution.numbers import Array, converted, is_float, is_number, real, signed, width
from layoutlab.semantics.execution.pointers import advanced, pointee
from layoutlab.semantics.execution.unspecified import Choices

_MOST_LAUNCHES = 8

Runner = Callable[[Launch, Watchers], Outcome]
"""Runs the second function, with these watchers."""


@dataclass(frozen=True)
class Probe:
    """Spoils the results of `op`: all their elements, or those that take `arm`."""

    op: Operation
    arm: Arm | None = None

    def spoil(self, way: int, run: Run) -> None:
        for value in filter(_has_numbers, self.op.results):
            held = run.values[value]
            numbers = held.stack if isinstance(held, Lanes) else held
            if isinstance(numbers, np.ndarray | np.generic):
                spoilt = np.where(self.arm.where(run) if self.arm else True, _other(numbers, value.type, way), numbers)
                run.values[value] = Lanes(spoilt) if isinstance(held, Lanes) else spoilt


def _has_numbers(value: Value) -> bool:
    element = value.type.element
    is_address = isinstance(element, Pointer) and not element.pointee.shape
    return (is_number(element) or is_address) and value.type.kind not in ("memref", "memdesc")


def _other(numbers: Array, type_: Type, way: int) -> Array:
    """Numbers near these, or else far above them. No NaN, which would get past a factor of 0."""
    element = type_.element
    if isinstance(element, Pointer):
        return advanced(numbers, 1 + 16 * way, pointee(type_))
    if is_float(element):
        return converted(np.full(numbers.shape, 100.0) if way else -1.5 - np.nan_to_num(real(numbers)) / 2, element)
    return converted(signed(numbers) ^ (1 << max(width(element) - 2, 0) | 1 if way else -1), element)


def probes(change: Change, coverage: Coverage) -> list[Probe]:
    """For the last edits, through which the others have their effect."""
    ends = (op.parent if op.is_terminator and op.parent else op for op in change.edited)
    edited = dict.fromkeys(op for op in ends if op.name not in FUNCTIONS and any(map(_has_numbers, op.results)))
    last = [op for op in edited if any(user not in edited for value in op.results for user in value.users)]
    arms = [case for case in coverage.cases if isinstance(case, Arm) and case.is_needed and case.op.name in SELECTS]
    taken = [arm for arm in arms if arm.change is change and arm not in (*coverage.missed(), *coverage.impossible)]
    return [*map(Probe, last), *(Probe(arm.op, arm) for arm in taken)]


def without_effect(candidates: Sequence[Probe], coverage: Coverage, run: Runner) -> Iterator[Probe]:
    """Those whose operation ran, and that changed no output on the launches that are likeliest to show it."""
    launches = list(dict.fromkeys([*coverage.telling, *coverage.notes]))
    for probe in candidates:
        entering = [launch for launch in launches if probe.op.block in coverage.notes[launch].blocks]
        likeliest = entering[: _MOST_LAUNCHES // 2] + entering[_MOST_LAUNCHES // 2 :][-_MOST_LAUNCHES // 2 :]
        if entering and not any(has_effect(probe, launch, way, run) for way, launch in product((0, 1), likeliest)):
            yield probe


def has_effect(probe: Probe, launch: Launch, way: int, run: Runner) -> bool:
    def with_prints(outcome: Outcome) -> Outcome:
        return with_printed_values(lambda _: outcome, plain)(Choices())

    plain = run(launch, ())
    try:
        spoilt = with_prints(run(launch, [(probe.op.next or probe.op, partial(probe.spoil, way))]))
    except Error:
        return True
    for old, new in zip(with_prints(plain).outputs, spoilt.outputs, strict=True):
        if not np.array_equal(indices := old.written(), new.written()):
            return True
        ours, theirs = old.at(indices), new.at(indices)
        if ((ours != theirs) & (ours == ours)).any():
            return True
    return False
