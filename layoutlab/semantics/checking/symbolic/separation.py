"""Inputs on which a change makes a difference that is likely to show in the results.

That two operands differ at some element is not enough: the element may be masked off when it is stored, or be the arm
of a select that is not taken. So one way is found from the operand to a write, and the solver is asked to keep it open:

    %a = tt.load %p                 a[i, k] is read from another address,
    %d = tt.dot %a, %b, %zero       which changes d[i, j],
    tt.store %q, %d, %mask          so mask[i, j] should be on
"""

from collections.abc import Iterator

import z3

from layoutlab.ir.core import Operation, Value
from layoutlab.ir.dialects import SELECTS
from layoutlab.ir.effects import effect
from layoutlab.ir.flow import COUNTED_LOOPS, Use, conditions, is_loop, phi_fed_by
from layoutlab.ir.match import is_a
from layoutlab.semantics.checking.inputs.launches import Launch
from layoutlab.semantics.checking.symbolic.accesses import ADDRESSED, MEMREF_LOADS, MEMREF_STORES, data_of, group_of
from layoutlab.semantics.checking.symbolic.alignment import Alignment, Change
from layoutlab.semantics.checking.symbolic.inputs import Inputs
from layoutlab.semantics.checking.symbolic.integers import Formula
from layoutlab.semantics.checking.symbolic.program import Program
from layoutlab.semantics.checking.symbolic.solver import Answer
from layoutlab.semantics.checking.symbolic.terms import Index, departs, source_index
from layoutlab.semantics.checking.symbolic.vocabulary import MOVES, is_arithmetic
from layoutlab.semantics.execution.numbers import is_float

Hop = tuple[Use, Value | None]
"""An operand, and the value that it goes into; None where it is written or returned."""

_DOTS = ("tt.dot", "ttng.warp_group_dot")


def _way_out(start: Use) -> list[Hop]:
    """The shortest way from an operand to a write or a return; empty if there is none."""
    came_from: dict[Use, Hop | None] = {start: None}
    pending = [start]
    for use in pending:
        op, phi = use.op, phi_fed_by(use)
        if not phi and (op.is_terminator or effect(op) == "writes"):
            way: list[Hop] = [(use, None)]
            while hop := came_from[way[-1][0]]:
                way.append(hop)
            return way[::-1]
        for value in phi.values[::-1] if phi else op.results:
            for following in (Use(user, user.operands.index(value)) for user in value.used_by):
                if following not in came_from:
                    came_from[following] = use, value
                    pending.append(following)
    return []


class Separation:
    """For each question there is a new one, since it gathers the memory cells that the question is about."""

    def __init__(self, alignment: Alignment, like: Launch, keeps_grid: bool, limit: int) -> None:
        self.inputs = Inputs(alignment.before, like, keeps_grid, limit)
        self._old = Program(alignment.before, self.inputs)
        self._new = Program(alignment.after, self.inputs, alignment.twins)
        self._symbols = self.inputs.symbols
        self._alignment = alignment
        self.is_exact = False
        """Whether what differs depends on nothing that the solver may have guessed wrong."""

    def of_change(self, change: Change) -> Launch | Answer:
        old, new = change.before.op, change.after.op
        for program, value in zip((self._old, self._new), self._alignment.core(change), strict=True):
            program.term(value)
        self.is_exact = not self.inputs.has_guesses
        is_place = is_a(old, *ADDRESSED) and group_of(change.before) in ("ptr", "offsets", "mask", "mask_dims")
        if is_place and self._old.address(old, self._symbols.index(data_of(old).type.shape)):
            return self.of_accesses(old, new)
        way = _way_out(change.before)
        indices = self._indices(way) or [self._symbols.index(change.before.value.type.shape)]
        if old.name in COUNTED_LOOPS and change.before.at < len(conditions(old)):
            goal = [self._other_trips(old, new)]
        else:
            terms = self._old.term(change.before.value, indices[0]), self._new.term(change.after.value, indices[0])
            goal = [departs(*terms), *self._counts(change.before, indices[0])]
        return self._solve([*goal, self._old.reached(old.block)], way, indices, self._other_data(old, new, indices))

    def of_accesses(self, old: Operation, new: Operation) -> Launch | Answer:
        """Both run, and one reads or writes an element that the other doesn't, or at another address."""
        shape, way = data_of(old).type.shape, _way_out(Use(old, old.operands.index(old.group("ptr")[0])))
        indices = self._indices(way)
        index = indices[1] if len(indices) > 1 else self._symbols.index(shape)
        if shape != data_of(new).type.shape:
            return "unsat"
        ours, theirs = self._old.address(old, index), self._new.address(new, index)
        if not ours or not theirs:
            return "unsat"
        was, now = self._old.is_on(old, index), self._new.is_on(new, index)
        broken = [z3.Not(mask.is_defined) for mask in self._new.masks(new, index)]
        goal = [z3.Or(was != now, z3.And(was, z3.Or(departs(ours, theirs), *broken)))]
        goal += [self._old.reached(old.block), self._new.reached(new.block)]
        goal += [mask.is_defined for mask in self._old.masks(old, index)]
        goal.append(z3.Implies(was, z3.And(ours.is_defined, self.inputs.is_in_an_array(ours.bits))))
        return self._solve(goal, way, indices, [was, *self._other_data(old, new, indices)])

    def _solve(
        self, goal: list[Formula], way: list[Hop], indices: list[Index], wishes: list[Formula]
    ) -> Launch | Answer:
        if z3.is_false(z3.simplify(z3.And(goal))):
            return "unsat"
        hops = list(zip(way, indices, strict=False))[1:]
        is_open = [formula for (use, _), index in hops for formula in self._keeps_open(use, index)]
        loops = [self._old.trips(loop) != 0 for loop in filter(is_loop, self._old.function.walk())]
        return self.inputs.solve(self._old, goal, [is_open], [*self._in_bounds(), *wishes, *loops])

    def _in_bounds(self) -> Iterator[Formula]:
        for op in self._old.function.walk():
            if is_a(op, *MEMREF_LOADS, *MEMREF_STORES):
                last = tuple(self._symbols.zero + (size - 1) for size in data_of(op).type.shape)
                if found := self._old.within_memref(op, last):
                    yield z3.Implies(self._old.reached(op.block), found[1])

    def _other_data(self, old: Operation, new: Operation, indices: list[Index]) -> list[Formula]:
        """Two addresses may hold the same number, and left to the solver they would."""
        if not is_a(old, *ADDRESSED, *MEMREF_LOADS) or len(indices) < 2 or is_float(old.result.type.element):
            return []
        return [departs(self._old.term(old.result, indices[1]), self._new.term(new.result, indices[1]))]

    def _other_trips(self, old: Operation, new: Operation) -> Formula:
        (start, _, step), (other_start, _, other_step) = self._old.bounds(old), self._new.bounds(new)
        trips = self._old.trips(old)
        counters = z3.And(trips != 0, start != other_start), z3.And(z3.UGT(trips, 1), step != other_step)
        return z3.And(step > 0, z3.Or(trips != self._new.trips(new), *counters))

    def _counts(self, use: Use, index: Index) -> Iterator[Formula]:
        """That an element of an operand has an effect on what its user does."""
        op = use.op
        if op.name in SELECTS and use.at:
            yield self._old.term(op.operands[0], index).is_true == (use.at == 1)
        elif is_a(op, *MEMREF_LOADS, *MEMREF_STORES):
            if found := self._old.within_memref(op, self._symbols.index(data_of(op).type.shape)):
                yield found[1]
        elif is_a(op, *ADDRESSED) and use.value.type.shape == data_of(op).type.shape and group_of(use) != "mask":
            yield self._old.is_on(op, index) == (group_of(use) != "other")

    def _keeps_open(self, use: Use, index: Index) -> Iterator[Formula]:
        yield self._old.reached(use.op.block)
        yield from self._counts(use, index)

    def _indices(self, way: list[Hop]) -> list[Index]:
        """For each operand on the way, the element that goes into one element of the last."""
        indices: list[Index] = []
        for use, value in reversed(way):
            shape = use.value.type.shape
            indices.append(self._feeding(use, value, indices[-1]) if value else self._symbols.index(shape))
        return indices[::-1]

    def _feeding(self, use: Use, value: Value, index: Index) -> Index:
        op, shape = use.op, use.value.type.shape
        free = self._symbols.index(shape, use)
        if op.name in MOVES and is_arithmetic(op):
            return source_index(value, index, self._symbols.zero)
        if is_a(op, *_DOTS) and use.at < 2 and len(shape) == len(index):
            return (*index[:-1], free[-1]) if use.at == 0 else (*index[:-2], free[-2], index[-1])
        if is_a(op, "tt.reduce"):
            axis = int(op.attrs["axis"])
            return *index[:axis], free[axis], *index[axis:]
        return index if shape == value.type.shape else free
