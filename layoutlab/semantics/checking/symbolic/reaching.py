"""Solving for a launch that meets a case, or showing that none does.

    scf.if %end > %start {
      scf.if (%end - %start + 31) / 32 >= 1 { ... } else { ... }    // the epilogue of a pipelined loop
    }

No input enters the `else` unless a size overflows, which `addressing.py` leaves aside. So that is no gap in the runs.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property

import z3

from layoutlab.errors import Unsupported
from layoutlab.ir.core import Operation, Value
from layoutlab.ir.flow import conditions, is_loop
from layoutlab.ir.match import is_a
from layoutlab.semantics.checking.coverage.addressing import growing
from layoutlab.semantics.checking.coverage.cases import LATE, Arm, Case, Entry, Overflow, Trips
from layoutlab.semantics.checking.coverage.changes import Change
from layoutlab.semantics.checking.inputs.launches import Launch
from layoutlab.semantics.checking.symbolic import floats
from layoutlab.semantics.checking.symbolic.accesses import ADDRESSED, MEMREF_LOADS, MEMREF_STORES
from layoutlab.semantics.checking.symbolic.inputs import Inputs
from layoutlab.semantics.checking.symbolic.integers import Formula, resized
from layoutlab.semantics.checking.symbolic.program import Program
from layoutlab.semantics.checking.symbolic.solver import Answer
from layoutlab.semantics.checking.symbolic.terms import Index, Term
from layoutlab.semantics.checking.symbolic.vocabulary import LIMIT, has_bits
from layoutlab.semantics.execution.numbers import is_float
from layoutlab.semantics.execution.tensors import grid_axis

_BRIEF = LIMIT // 5
"""The solver's limit for a case, unless that is a block or one of the edits of a small rewrite."""
_MOST_WRITES = 2


class _Ordering(Program):
    """A program that knows the order of its floats too. A solution sets none, but a case may turn out to have none."""

    def _make(self, value: Value, index: Index) -> Term:
        term, op = super()._make(value, index), value.producer
        if not op or not floats.is_exact(op) or not has_bits(value.type):
            return term
        return Term(floats.computed(op, [self.term(operand, index).bits for operand in op.operands], term.bits))


class Reacher:
    """For the cases of one side of a rewrite. Solutions stay near `like`, and keep the first function's assumptions."""

    def __init__(self, change: Change, like: Launch, keeps_grid: bool) -> None:
        self._change, self._inputs = change, Inputs(change.function, like, keeps_grid)
        self._program = _Ordering(change.function, self._inputs)
        self._first = self._program if change.is_first else _Ordering(change.other.function, self._inputs)
        self._own = set(change.function.walk())

    def launch(self, case: Case | None) -> Launch | Answer:
        """Without a case, one that merely keeps the assumptions."""
        symbols = self._inputs.symbols
        is_own = self._change.is_small and case is not None and (case.is_needed or isinstance(case, Overflow))
        is_urgent = is_own or case is None or isinstance(case, Entry)
        symbols.limit = symbols.spent + (LIMIT if is_urgent else _BRIEF)
        try:
            goal = [*self._first.promises(), *(self._meeting(case) if case else ())]
            return self._inputs.solve(self._program, goal, [self._being_seen, self._far_wishes(case)])
        except Unsupported:
            return "unknown"

    def _far_wishes(self, case: Case | None) -> list[Formula]:
        """A wrong number shows if the accesses that use it are on, and no quotient of a program id is 0 beside it."""
        program, symbols, change = self._program, self._inputs.symbols, self._change
        if not isinstance(case, Arm) or case.is_needed or case.op not in change.edited:
            return []
        loads = [op for op in change.ops if is_a(op, *ADDRESSED) and op in change.affected and op in self._own]
        shapes = {op: (op.results or op.group("value"))[0].type.shape for op in loads[:_MOST_WRITES]}
        wishes = [program.is_on(op, tuple(symbols.number(n - 1, 32) for n in shape)) for op, shape in shapes.items()]
        ids = [op for op in change.ops if is_a(op, "tt.get_program_id") and op.result in change.feeding]
        return wishes + [symbols.program[grid_axis(op)] > 4 * LATE for op in ids if not isinstance(case, Overflow)]

    def _meeting(self, case: Case) -> Iterator[Formula]:
        program, op = self._program, case.op
        if op not in self._own:
            raise Unsupported("the solver doesn't follow calls")
        yield program.reached(op.block)
        if isinstance(case, Entry):
            yield program.reached(case.block) if case.block.owner is op else program.branches(op, case.block)
            yield from (program.term(value).is_defined for value in conditions(op))
        elif isinstance(case, Trips):
            yield z3.And(z3.UGE(program.trips(op), case.counts.start), z3.ULT(program.trips(op), case.counts.stop))
        elif isinstance(case, Overflow):
            yield self._overflowing(op)
        elif isinstance(case, Arm):
            yield from self._taking(case)
        else:
            yield self._inputs.symbols.program[grid_axis(op)] >= LATE
        around = [value for outer in op.ancestors if outer in self._own for value in conditions(outer)]
        asked = [case.left, *op.operands[:2]] if isinstance(case, Arm) else conditions(op)
        yield from self._without_overflow([*asked, *around])

    def _taking(self, arm: Arm) -> Iterator[Formula]:
        if is_float(element := arm.left.type.element) and not arm.is_needed:
            raise Unsupported("a solution sets no floats")
        left = self._program.term(arm.left)
        right = self._program.term(arm.right).bits if isinstance(arm.right, Value) else arm.right
        if is_float(element):
            yield floats.compared("olt", left.bits, right, element)
            return
        compared = {"eq": left.bits == right, "slt": left.bits < right, "ult": z3.ULT(left.bits, right)}
        yield from (left.is_defined, compared.get(arm.predicate, z3.UGE(left.bits, right)))

    def _overflowing(self, op: Operation) -> Formula:
        result, operands = self._program.term(op.result).bits, [self._program.term(one).bits for one in op.operands]
        if len(operands) == 1:
            return resized(result, operands[0].size()) != operands[0]
        a, b = (resized(bits, 2 * result.size()) for bits in operands)
        exact = {"arith.addi": a + b, "arith.subi": a - b, "arith.muli": a * b, "arith.shli": a << b}[op.name]
        return resized(result, exact.size()) != exact

    @cached_property
    def _growing(self) -> list[Operation]:
        """An edit of the second function may overflow, where that is what is new."""
        change = self._change
        new = change.edited if change.is_small and change.narrow_widths and not change.is_first else ()
        return [op for op in growing(change) if op in self._own and op not in new]

    def _without_overflow(self, values: Iterable[Value]) -> Iterator[Formula]:
        """A product of two unknowns is left alone, since the solver is slow to see that it fits."""
        behind = self._change.behind(values)
        for op in (op for op in self._growing if op.result in behind):
            a, b = (z3.simplify(self._program.term(value).bits) for value in op.operands)
            if op.name != "arith.muli":
                exact = z3.SignExt(1, a) + (z3.SignExt(1, b) if op.name == "arith.addi" else -z3.SignExt(1, b))
                fits = exact == z3.SignExt(1, self._program.term(op.result).bits)
            elif z3.is_bv_value(a) != z3.is_bv_value(b):
                factor, other = (a, b) if z3.is_bv_value(a) else (b, a)
                most = ((1 << a.size() - 1) - 1) // max(1, abs(factor.as_signed_long()))
                fits = z3.And(-most <= other, other <= most)
            else:
                continue
            yield z3.Implies(self._program.reached(op.block), fits)

    @cached_property
    def _being_seen(self) -> list[Formula]:
        """Wishes: that memrefs are accessed within their bounds, and that the last writes are not masked off."""
        program, symbols, ops = self._program, self._inputs.symbols, [op for op in self._change.ops if op in self._own]
        wishes = []
        for op in (op for op in ops if is_a(op, *MEMREF_LOADS, *MEMREF_STORES)):
            shape = (op.results or op.operands)[0].type.shape
            if found := program.within_memref(op, tuple(symbols.number(size - 1, 32) for size in shape)):
                wishes.append(z3.Implies(program.reached(op.block), found[1]))
        for op in [op for op in ops if is_a(op, *ADDRESSED) and "load" not in op.name][-_MOST_WRITES:]:
            wishes += [program.reached(op.block), program.is_on(op, symbols.index(op.group("value")[0].type.shape))]
        return wishes + [program.trips(op) != 0 for op in ops if is_loop(op)][:4]
