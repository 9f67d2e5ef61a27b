"""The cases that runs must meet to exercise a rewrite.

    %r = arith.select %big, %y, %l      the true arm, the false arm
    scf.for %i = %c0 to %n              its body; no trips, one trip, several
    %j = arith.remui %i, %c16           a dividend that reaches the divisor
    %b = arith.trunci %j                an overflow, if the cast is new
    %pid = tt.get_program_id x          a late program

Every operation that the rewrite affects has its cases, unless only constants decide it. A case is *needed* if the
rewrite itself lies in it: a block that differs, or an arm whose condition or value does. Without those, no `tested`.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from layoutlab.ir.core import Block, Operation, Value
from layoutlab.ir.dialects import COMPARISONS, SELECTS
from layoutlab.ir.enums import enum_word
from layoutlab.ir.flow import COUNTED_LOOPS, conditions, is_loop
from layoutlab.ir.match import COPIES, behind, is_a
from layoutlab.semantics.addresses.scalars import GRID
from layoutlab.semantics.checking.coverage.changes import Change, constant_of, masks_of, reads
from layoutlab.semantics.checking.inputs.boundary_values import NARROWING
from layoutlab.semantics.execution.arith import DIVISIONS
from layoutlab.semantics.execution.interpreter import Lanes, Notes, Run
from layoutlab.semantics.execution.numbers import Array, is_float, real, signed, unsigned, width
from layoutlab.semantics.execution.tensors import grid_axis

LATE = 8
"""The first program that is late on its axis. Random grids are smaller."""
_LARGEST_RING = 64
_UNBOUNDED = {"arith.addi": np.add, "arith.subi": np.subtract, "arith.muli": np.multiply, "arith.shli": np.left_shift}
_TRIPS = {"no trips": range(1), "one trip": range(1, 2), "several trips": range(2, 1 << 62)}


@dataclass(frozen=True, eq=False)
class Case:
    """`words` have {} for the operation."""

    change: Change
    op: Operation
    words: str
    is_needed: bool

    def is_met(self, notes: Notes) -> bool:
        return self in notes.watched

    def __str__(self) -> str:
        return self.words.format(self.change.name(self.op))


@dataclass(frozen=True, eq=False)
class Entry(Case):
    block: Block

    def is_met(self, notes: Notes) -> bool:
        return self.block in notes.blocks


@dataclass(frozen=True, eq=False)
class Trips(Case):
    counts: range

    def is_met(self, notes: Notes) -> bool:
        return any(count in self.counts for count in notes.trips.get(self.op, ()))


@dataclass(frozen=True, eq=False)
class LateProgram(Case):
    def is_met(self, notes: Notes) -> bool:
        return any(program[grid_axis(self.op)] >= LATE for program in notes.writers)


@dataclass(frozen=True, eq=False)
class Arm(Case):
    """Met if `left` and `right` compare so in some element. `predicate` is "eq", "lt" or "ge", after "s" or "u"."""

    predicate: str
    left: Value
    right: Value | int

    def where(self, run: Run) -> Array:
        """The elements that take this arm, just after the operation has run."""
        left, right = self._numbers(run, self.left), self._numbers(run, self.right)
        if left is None or right is None:
            return np.False_
        return {"eq": np.equal, "lt": np.less, "ge": np.greater_equal}[self.predicate[-2:]](left, right)

    def _numbers(self, run: Run, value: Value | int) -> Array:
        if isinstance(value, int):
            return value
        held = run.value(value)
        held = held.stack if isinstance(held, Lanes) else held
        if not isinstance(held, np.ndarray | np.generic):
            return None
        if is_float(element := value.type.element):
            return real(held)
        return signed(held) if self.predicate[0] == "s" else held if held.dtype == bool else unsigned(held, element)

    def watch(self, run: Run) -> None:
        if self not in run.notes.watched and self.where(run).any():
            run.notes.watched.add(self)


@dataclass(frozen=True, eq=False)
class Overflow(Arm):
    """Met if the result, `left`, is not what arithmetic without bounds gives."""

    def where(self, run: Run) -> Array:
        result, *operands = numbers = [self._numbers(run, value) for value in (self.left, *self.op.operands)]
        if any(one is None for one in numbers):
            return np.False_
        if len(operands) == 1:
            return np.not_equal(result, operands[0])
        return np.not_equal(result, _UNBOUNDED[self.op.name](*operands))


def cases_of(change: Change) -> Iterator[Case]:
    """What is merely affected on one side is so on the other, and the second side's cases stand for both."""
    variable, edited = _variable_values(change), set(change.edited)
    their_blocks = {change.other.numbers.get(block) for op in change.other.ops for block in _ways(op)}
    their_arms = {_likeness(change.other, op, *arm) for op in change.other.ops for arm in _arms(op)}
    for op in change.ops:
        is_affected = op in edited if change.is_first else op in change.affected
        if _ways(op) and not variable.isdisjoint(conditions(op)):
            for block in _ways(op):
                if change.numbers.get(block) not in their_blocks or op in edited:
                    yield Entry(change, op, _entry_words(op, block), True, block)
            if is_loop(op) and is_affected:
                yield from (Trips(change, op, f"{words} of {{}}", False, counts) for words, counts in _TRIPS.items())
        is_feeding = not change.is_first and not change.feeding.isdisjoint(op.results)
        for arm in _arms(op) if is_affected or (is_feeding and change.is_small and _joins_flags(op)) else ():
            if not variable.isdisjoint(arm[2:4]) and not _is_a_tie(change, *arm[2:4]):
                is_new = op in edited and _likeness(change, op, *arm) not in their_arms
                yield Arm(change, op, arm[0], is_new and _is_up_to_inputs(change, op, arm[2:4]), *arm[1:4])
        if op in edited and change.is_small and op.signature and not variable.isdisjoint(op.results):
            yield from _high_bits(change, op)
        if op in edited or is_feeding:
            yield from _far_cases(change, op, variable, op in edited)


def _ways(op: Operation) -> tuple[Block, ...]:
    """The blocks between which `op` chooses."""
    return (*op.blocks, *op.successors) if op.signature and op.name != "ttg.warp_specialize" else ()


def _entry_words(op: Operation, block: Block) -> str:
    if len(ways := _ways(op)) != 2 or is_loop(op):
        return "the body of {}"
    return f"the {('true', 'false')[ways.index(block)]} branch of {{}}"


def _arms(op: Operation) -> Iterator[tuple[str, str, Value, Any, Sequence[Value]]]:
    """For each: its words, what `Arm` compares, and the values on which it then depends."""
    if not op.signature:
        return
    if op.name in SELECTS:
        yield "the true arm of {}", "eq", op.operands[0], 1, op.operands[:2]
        yield "the false arm of {}", "eq", op.operands[0], 0, op.operands[::2]
    elif op.name == "scf.if" and not op.regions[1]:
        yield "{} being skipped", "eq", op.operands[0], 0, op.operands
    elif op.name in COMPARISONS:
        yield "{} being true", "eq", op.result, 1, op.operands
        yield "{} being false", "eq", op.result, 0, op.operands
    elif op.name.startswith(("arith.min", "arith.max")) or _joins_flags(op):
        predicate = "ult" if op.name.endswith("ui") or _joins_flags(op) else "slt"
        lhs, rhs = op.operands if op.name.startswith(("arith.min", "arith.and")) else op.operands[::-1]
        yield "{} deciding by its first operand", predicate, lhs, rhs, (lhs, rhs)
        yield "{} deciding by its second operand", predicate, rhs, lhs, (rhs, lhs)
    elif op.name in ("tt.clampf", "math.clampf"):
        yield "the lower limit of {}", "slt", op.operands[0], op.operands[1], op.operands[:2]
        yield "the upper limit of {}", "slt", op.operands[2], op.operands[0], op.operands[::2]
    for mask in masks_of(op):
        yield "the mask of {} being on", "eq", mask, 1, [mask]
        yield "the mask of {} being off", "eq", mask, 0, [mask]


def _is_a_tie(change: Change, left: Value, right: Value | int) -> bool:
    """As in `max(x, x)`, where neither operand ever decides."""
    return isinstance(right, Value) and change.numbers.get(left, left) == change.numbers.get(right, right)


def _joins_flags(op: Operation) -> bool:
    return op.name in ("arith.andi", "arith.ori") and width(op.result.type.element) == 1


def _likeness(change: Change, op: Operation, _: str, predicate: str, __: Value, right: Any, values: Any) -> Hashable:
    kind = op.name if op.signature and op.signature.effect == "pure" else "access"
    kind = kind.replace("ttg.", "arith.") if kind in COMPARISONS or kind in SELECTS else kind  # as Triton 2 has them
    asks = predicate, right if isinstance(right, int) else None, op.attrs.get("predicate")
    return kind, asks, tuple(map(change.known_as, values))


def _only_guards(op: Operation) -> bool:
    """Whether it leads to nothing but assertions. No run that counts trips one; `stated_limits.py` asks about those."""
    users = [user for result in op.results for user in result.users]
    for user in users:
        if user.name in COPIES or _joins_flags(user):
            users += [further for further in user.result.users if further not in users]
        elif user.name not in ("tt.assert", "cf.assert", "llvm.intr.assume"):
            return False
    return bool(users)


def _is_up_to_inputs(change: Change, op: Operation, compared: Sequence[Any]) -> bool:
    """Whether other inputs might take an arm. The index of a ring of buffers goes its own way, whatever they are."""
    values = change.behind(value for value in compared if isinstance(value, Value))
    producers = (value.producer for value in values)
    has_inputs = change.positions(values) or any(one and (one.name in GRID or reads(one)) for one in producers)
    has_inputs = has_inputs or _has_far_limit(op)
    return bool(has_inputs) and not tests_for_nan(compared[0]) and not _only_guards(op)


def _has_far_limit(op: Operation) -> bool:
    """Whether it compares with or divides by a number so large that a counter needs a long loop to get there."""
    limits = map(constant_of, op.operands) if op.name in (*COMPARISONS, *DIVISIONS) else ()
    return any(isinstance(limit, int) and abs(limit) > _LARGEST_RING for limit in limits)


def tests_for_nan(value: Value) -> bool:
    """Or for inf. Most generated floats are finite."""
    op = behind(value, (*COPIES, "arith.xori")).producer
    if op and _joins_flags(op):
        return any(map(tests_for_nan, op.operands))
    if not op or not is_a(op, "arith.cmpf"):
        return False
    constants = [number for number in map(constant_of, op.operands) if number is not None]
    return (
        enum_word(op, "predicate") in ("uno", "ord") or len(set(op.operands)) == 1 or not np.isfinite(constants).all()
    )


def _high_bits(change: Change, op: Operation) -> Iterator[Arm]:
    """An edit that is wrong for high bits alone gives the right value until one of these is met."""
    if not op.name.startswith("arith.") or not op.operands or is_float(op.operands[0].type.element):
        return
    source, target = (width(value.type.element) for value in (op.operands[0], op.results[0]))
    narrows = op.name in NARROWING and 1 < target < source
    wraps = op.name in _UNBOUNDED and (target in change.narrow_widths or (op.name == "arith.shli" and target <= 32))
    if narrows or (wraps and not change.is_first):
        yield Overflow(change, op, "an overflow of {}", False, "slt", op.result, 0)
    is_unsigned = op.name.endswith("ui") or (op.name == "arith.cmpi" and enum_word(op, "predicate")[0] == "u")
    if is_unsigned and source > 1 and constant_of(op.operands[0]) is None:
        yield Arm(change, op, "a negative operand of {}", False, "slt", op.operands[0], 0)


def _far_cases(change: Change, op: Operation, variable: set[Value], is_edited: bool) -> Iterator[Case]:
    """Those that small numbers miss, of an operation that is edited or feeds an edit."""
    if is_a(op, "tt.get_program_id"):
        yield LateProgram(change, op, f"a late program on axis {'xyz'[grid_axis(op)]}", False)
    elif op.name in DIVISIONS and op.signature and op.result in variable:
        is_needed = is_edited and not change.is_first and _has_far_limit(op) and _is_new_divisor(change, op)
        yield Arm(change, op, "a dividend of {} that reaches the divisor", is_needed, "uge", *op.operands)
    elif is_edited and is_a(op, "arith.cmpi") and op.result in variable:
        yield Arm(change, op, "equal operands of {}", False, "eq", *op.operands)


def _is_new_divisor(change: Change, division: Operation) -> bool:
    theirs = (op.operands[1] for op in change.other.ops if is_a(op, *DIVISIONS))
    return constant_of(division.operands[1]) not in map(constant_of, theirs)


def _variable_values(change: Change) -> set[Value]:
    """The values that may depend on the inputs: all but those computed from constants and constant loops' counters."""
    variable = set(change.function.body.args)
    for op in change.everything:
        is_pure = op.signature and op.signature.effect == "pure" and op.name not in GRID
        if op.regions or not is_pure or not variable.isdisjoint(op.operands):
            variable.update(op.defined)
        if op.name in COUNTED_LOOPS and variable.isdisjoint(conditions(op)):
            variable.discard(op.body.args[0])
    return variable
