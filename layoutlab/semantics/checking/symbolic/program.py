"""One program of a launch, with its inputs as the unknowns: scalars, the program id, and what memory holds at first.

    inputs = Inputs(function, like)                      `like` is a launch that works; a solution stays near it
    program = Program(function, inputs)
    goal = [program.reached(op.block), program.term(op.operands[0]).is_true]
    launch = inputs.solve(program, goal)                 a Launch, "unsat" or "unknown"

Inside a loop a term belongs to one trip, whose number is an unknown too. A carried value that grows by the same amount
on every trip is known on all of them, and any other on the first few. What can't be followed (a float, a reduction, a
late trip) may be anything. So "unsat" holds for every launch, but a solution is only a guess until a run bears it out.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property, reduce

import z3

from layoutlab.ir.core import Block, Operation, Value
from layoutlab.ir.dialects.tts import entries
from layoutlab.ir.flow import COUNTED_LOOPS, carried, is_loop
from layoutlab.ir.match import is_a, made_by, owner_of
from layoutlab.ir.types import DYNAMIC
from layoutlab.semantics.checking.symbolic import integers
from layoutlab.semantics.checking.symbolic.accesses import ADDRESSED, MEMREF_LOADS, is_assumption, written_arguments
from layoutlab.semantics.checking.symbolic.inputs import Inputs
from layoutlab.semantics.checking.symbolic.integers import Bits, Formula, resized
from layoutlab.semantics.checking.symbolic.terms import Index, Term, Terms, chosen, selected
from layoutlab.semantics.checking.symbolic.vocabulary import has_bits, is_arithmetic
from layoutlab.semantics.execution.memrefs import row_major
from layoutlab.semantics.execution.numbers import is_float, width
from layoutlab.semantics.execution.pointers import pointee

UNROLLED = 3
"""How many trips of a loop are followed one by one."""


def _is_inside(value: Value, op: Operation) -> bool:
    block = value.owner if isinstance(value.owner, Block) else value.owner and value.owner.block
    return bool(block and block.owner and (block.owner is op or op in block.owner.ancestors))


def _is_invariant(value: Value, loop: Operation, depth: int = 8) -> bool:
    if not _is_inside(value, loop):
        return True
    op = value.producer
    is_plain = op is not None and depth > 0 and not op.regions and is_arithmetic(op)
    return bool(is_plain and op and all(_is_invariant(operand, loop, depth - 1) for operand in op.operands))


def _increment(loop: Operation, arg: Value, following: Value) -> tuple[Operation, Value] | None:
    """The operation that adds the same amount to `arg` on every trip, and that amount."""
    op = made_by(following, "arith.addi", "arith.subi", "tt.addptr")
    for base, amount in (op.operands, op.operands[::-1])[: 1 + (op.name == "arith.addi")] if op else ():
        if op and base is arg and _is_invariant(amount, loop):
            return op, amount
    return None


class Program(Terms):
    """`twins` maps the loops and values of a second function to those of the first that they stand for."""

    def __init__(self, function: Operation, inputs: Inputs, twins: Mapping[Hashable, Hashable] | None = None) -> None:
        super().__init__(inputs.symbols)
        self.function, self.inputs, self._twins = function, inputs, twins or {}
        self._outer: Program | None = None
        self._fixed: dict[Operation, int] = {}
        self._unrolled: dict[tuple[Operation, int], Program] = {}

    # Loops

    def trip(self, loop: Operation) -> Bits:
        """Which trip the terms inside `loop` belong to, from 0. It has 64 bits, and no sign."""
        if loop in self._fixed:
            return self.symbols.number(self._fixed[loop], 64)
        return self.inputs.trip(self._twins.get(loop, loop))

    def on_trip(self, loop: Operation, number: int) -> "Program":
        """This program, where the terms inside `loop` belong to that trip."""
        if (loop, number) not in self._unrolled:
            inner = self._unrolled[loop, number] = type(self)(self.function, self.inputs, self._twins)
            inner._outer = self
            inner._fixed = {other: at for other, at in self._fixed.items() if other is not loop} | {loop: number}
        return self._unrolled[loop, number]

    def trips(self, loop: Operation) -> Bits:
        """How many trips `loop` makes, in 64 bits and with no sign."""
        if loop.name in COUNTED_LOOPS:
            start, end, step = self.bounds(loop)
            return resized(z3.If(start < end, z3.UDiv(end - start - 1, step) + 1, 0), 64, False)
        count = resized(self._unknown(("trips", self._twins.get(loop, loop)), loop, 62), 64, False) + UNROLLED + 1
        for number in reversed(range(UNROLLED + 1)):
            goes_on = self.on_trip(loop, number).term(loop.body.terminator.operands[0]).is_true
            count = z3.If(goes_on, count, self.symbols.number(number, 64))
        return count

    def _carried(self, loop: Operation, position: int, trip: Bits, index: Index) -> Term:
        """What the loop carries into that trip."""
        arg, first, following = carried(loop)[position]
        if z3.is_bv_value(trip):
            number = trip.as_long()
            return self.on_trip(loop, number - 1).term(following, index) if number else self.term(first, index)
        if increment := _increment(loop, arg, following):
            op, amount = increment
            start, each = self.term(first, index), self.term(amount, index).bits
            total = resized(each, start.bits.size()) * resized(trip, start.bits.size())
            if op.name == "tt.addptr":
                return start._replace(bits=integers.advanced(start.bits, total, pointee(arg.type)))
            return start._replace(bits=start.bits + total if op.name == "arith.addi" else start.bits - total)
        self.inputs.has_guesses = True
        term = Term(self._unknown(self._twins.get(arg, arg), loop, width(arg.type.element), (trip, *index)))
        for number in reversed(range(UNROLLED + 1)):
            term = chosen(trip == number, self._carried(loop, position, self.symbols.number(number, 64), index), term)
        return term

    def _of_loop(self, loop: Operation, value: Value, index: Index) -> Term:
        if loop.name == "scf.while" and value.owner is not loop.body:
            passed = loop.body.terminator.operands[1 + value.index]
            if value.owner is not loop:
                return self.term(passed, index)
            term, trips = self._guessed(value, index), self.trips(loop)
            for number in range(UNROLLED + 1):
                term = chosen(trips == number, self.on_trip(loop, number).term(passed, index), term)
            return term
        if value.owner is loop:
            return self._carried(loop, value.index, self.trips(loop), index)
        if position := value.index + (loop.name == "scf.while"):
            return self._carried(loop, position - 1, self.trip(loop), index)
        start, _, step = (resized(bound, width(value.type)) for bound in self.bounds(loop))
        return Term(start + resized(self.trip(loop), start.size()) * step)

    # Values

    def _make(self, value: Value, index: Index) -> Term:
        if self._outer and not _is_inside(value, next(reversed(self._fixed))):
            return self._outer.term(value, index)
        op = owner_of(value)
        if value.owner is self.function.body:
            return Term(self.inputs.argument(value.index, index))
        if not has_bits(value.type):
            return self._anything(value, index)
        if is_loop(op):
            return self._of_loop(op, value, index)
        if value.producer is None:
            return self._guessed(value, index)
        if is_arithmetic(op) or is_a(op, "scf.if"):
            return self.arithmetic(value, index)
        if is_a(op, "memref.dim") and (shape := self._shape(op.operands[0])):
            dim = self.term(op.operands[1]).bits
            return Term(reduce(lambda rest, at: z3.If(dim == at, shape[at], rest), range(len(shape)), shape[0]))
        return (self._loaded(op, index) if "load" in op.name else None) or self._guessed(value, index)

    def _unknown(self, key: Hashable, op: Operation, size: int, arguments: Sequence[Bits] = ()) -> Bits:
        """Bits that may differ from one trip of the loops around `op` to the next."""
        return self.symbols.unknown(key, size, [*arguments, *(self.trip(one) for one in op.ancestors if is_loop(one))])

    def _anything(self, value: Value, index: Index) -> Term:
        op = owner_of(value)
        arguments = [*index, self.trip(op)] if is_loop(op) and not value.producer else index
        return Term(self._unknown(self._twins.get(value, value), op, width(value.type.element), arguments))

    def _guessed(self, value: Value, index: Index) -> Term:
        self.inputs.has_guesses |= not is_float(value.type.element)
        return self._anything(value, index)

    # Memory

    @cached_property
    def _written(self) -> set[Value]:
        return self._outer._written if self._outer else written_arguments(self.function)

    def _shape(self, memref: Value) -> list[Bits] | None:
        """Of a memref that is an argument, and is laid out plainly."""
        if memref.owner is not self.function.body or memref.type.kind != "memref" or memref.type.encoding is not None:
            return None
        sizes = enumerate(memref.type.shape)
        return [self.inputs.extent(memref.index, dim) if size == DYNAMIC else self.wide(size) for dim, size in sizes]

    def within_memref(self, op: Operation, index: Index) -> tuple[Bits, Formula] | None:
        """For one element of a load or store of a memref: its address, and whether it is in bounds."""
        at = 0 if op.results else 1
        memref, operands = op.operands[at], list(map(self.wide, op.operands[at + 1 :]))
        if (shape := self._shape(memref)) is None:
            return None
        starts = integers.mapped(op.attrs["map"], operands, self.symbols.context) if "map" in op.attrs else operands
        steps = [self.symbols.zero] * (len(starts) - len(index)) + list(index)
        indices = [start + resized(step, 64) for start, step in zip(starts, steps, strict=True)]
        offset = sum((one * stride for one, stride in zip(indices, row_major(shape), strict=True)), self.wide(0))
        inside = self.symbols.all(z3.ULT(one, size) for one, size in zip(indices, shape, strict=True))
        return integers.advanced(self.inputs.base(memref.index), offset, memref.type.element), inside

    def address(self, op: Operation, index: Index) -> Term | None:
        """Of one element of an access through a tensor of pointers or an AMD buffer."""
        if not is_a(op, *ADDRESSED) or not has_bits((pointer := op.group("ptr")[0]).type):
            return None
        term = self.term(pointer, index)
        if "buffer" not in op.name:
            return term
        offset = self.term(op.group("offsets")[0], index).bits
        return term._replace(bits=integers.advanced(term.bits, offset, pointee(pointer.type)))

    def is_on(self, op: Operation, index: Index) -> Formula:
        """Whether an access's mask is on at `index`. Any other operation has none."""
        groups = dict(op.signature.groups) if op.signature else {}
        if "mask_dims" in groups:
            return self.below(index, map(self.wide, entries(op, "mask_dims")))
        return self.symbols.all(mask.is_true for mask in self.masks(op, index))

    def masks(self, op: Operation, index: Index) -> list[Term]:
        masks = op.group("mask") if op.signature and "mask" in dict(op.signature.groups) else ()
        return [self.term(mask, index) for mask in masks if has_bits(mask.type) and len(mask.type.shape) == len(index)]

    def _loaded(self, op: Operation, index: Index) -> Term | None:
        if is_a(op, *MEMREF_LOADS):
            found = self.within_memref(op, index)
            address = found and Term(found[0])
        else:
            address = self.address(op, index)
        if address is None:
            return None
        bits = self.inputs.cell(address.bits, op.result.type.element)
        stale = [self.inputs.holds(one.index, address.bits) for one in self.function.body.args if one in self._written]
        if stale:
            is_fresh = z3.Or(self.inputs.is_ordinary, z3.Not(z3.Or(stale)))
            bits = z3.If(is_fresh, bits, self._anything(op.result, index).bits)
        if is_a(op, *MEMREF_LOADS):
            return Term(bits)
        other = op.operand("other") if "other" in dict(op.signature.groups if op.signature else ()) else None
        fill = self.term(other, index) if other else self._anything(op.result, index)
        if not other and "buffer" not in op.name:
            fill = fill._replace(undefined=z3.BoolVal(True, self.symbols.context))
        return selected(Term(integers.as_bit(self.is_on(op, index))), Term(bits), fill)

    # Control

    def reached(self, block: Block | None) -> Formula:
        """Whether `block` runs, on the trips that the terms belong to. Where branches meet, either way will do."""
        conditions = list(self._branches_to(block))
        while block and (op := block.owner) and op is not self.function:
            if is_a(op, "scf.if", "ttg.mask"):
                condition = self.term(op.operands[0])
                conditions.append(condition.is_true if block is op.body else z3.Not(condition.is_true))
            elif is_a(op, "scf.while"):
                conditions.append(z3.ULE(self.trip(op), self.trips(op)))
                conditions += [] if block is op.body else [self.term(op.body.terminator.operands[0]).is_true]
            elif is_loop(op):
                conditions += [z3.ULT(self.trip(op), self.trips(op)), self.bounds(op)[2] > 0]
            block = op.block
            conditions += self._branches_to(block)
        return self.symbols.all(conditions)

    def branches(self, branch: Operation, block: Block) -> Formula:
        """Whether `branch`, if it runs, goes to `block`."""
        if not is_a(branch, "cf.cond_br") or len(set(branch.successors)) == 1:
            return self.symbols.all([])
        condition = self.term(branch.operands[0]).is_true
        return condition if block is branch.successors[0] else z3.Not(condition)

    def _branches_to(self, block: Block | None) -> Iterator[Formula]:
        """What holds on the only way into `block`, as far back as there is only one."""
        ends = [one.last for one in block.owner.blocks if one.last] if block and block.owner else []
        for _ in ends:
            ways_in = [end for end in ends if block in end.successors]
            if block is None or len(ways_in) != 1:
                return
            yield self.branches(ways_in[0], block)
            block = ways_in[0].block

    def promises(self) -> Iterator[Formula]:
        """What the function's own assumptions say of its inputs."""
        for op in filter(is_assumption, self.function.walk()):
            yield z3.Implies(self.reached(op.block), self.term(op.operands[0]).is_true)

    def short_loops(self, trips: int) -> Iterator[Formula]:
        """That each loop ends within that many trips."""
        for loop in filter(is_loop, self.function.walk()):
            if not z3.is_bv_value(count := z3.simplify(self.trips(loop))):
                yield z3.ULE(count, trips)
