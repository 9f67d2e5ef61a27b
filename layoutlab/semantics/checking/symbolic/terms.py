"""A tensor as a function of its element's index, so that a formula is as small for 128x128 elements as for one.

    %r = tt.make_range {start = 0, end = 64} : tensor<64xi32>               r[j]    = j
    %e = tt.expand_dims %r {axis = 0} : ... -> tensor<1x64xi32>             e[0, j] = r[j]
    %b = tt.broadcast %e : ... -> tensor<32x64xi32>                         b[i, j] = e[0, j]
    %o = arith.addi %b, %starts : tensor<32x64xi32>                         o[i, j] = j + starts[i, j]

`Terms` does that for the operations of `vocabulary`. What the other values stand for is up to a subclass: a proof lets
them be anything, while a search for inputs must know where they come from.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import z3

from layoutlab.errors import Unsupported
from layoutlab.ir.attributes import Dense
from layoutlab.ir.core import Operation, Value
from layoutlab.ir.dialects import SELECTS
from layoutlab.ir.dialects.common import permutation
from layoutlab.ir.dialects.tts import LISTS, entries
from layoutlab.ir.numbers import bits_of_float
from layoutlab.ir.types import Scalar
from layoutlab.semantics.checking.symbolic import integers
from layoutlab.semantics.checking.symbolic.integers import Bits, Formula, resized
from layoutlab.semantics.checking.symbolic.solver import Symbols
from layoutlab.semantics.checking.symbolic.vocabulary import BROADCASTS, ELEMENTWISE, MAX_DEPTH, MOVES, TRANSPOSES
from layoutlab.semantics.execution.memrefs import row_major
from layoutlab.semantics.execution.numbers import width
from layoutlab.semantics.execution.pointers import pointee
from layoutlab.semantics.execution.tensors import grid_axis

Index = tuple[Bits, ...]
"""A coordinate of 32 bits for each dimension."""

MAX_TERMS = 4_000
_ABSORBING = {"arith.andi": 0, "arith.muli": 0, "arith.ori": -1}


class Term(NamedTuple):
    """One element. Where `undefined` holds its bits mean nothing; None is for never."""

    bits: Bits
    undefined: Formula = None

    @property
    def is_defined(self) -> Formula:
        return z3.BoolVal(True, self.bits.ctx) if self.undefined is None else z3.Not(self.undefined)

    @property
    def is_true(self) -> Formula:
        return self.bits == 1


def _either(cases: Iterable[Formula]) -> Formula:
    possible = [case for case in cases if case is not None]
    return z3.Or(possible) if len(possible) > 1 else next(iter(possible), None)


def chosen(condition: Formula, true: Term, false: Term) -> Term:
    """The arm that is not taken may be undefined."""
    arms = ((condition, true), (z3.Not(condition), false))
    undefined = _either(z3.And(taken, arm.undefined) for taken, arm in arms if arm.undefined is not None)
    return Term(z3.If(condition, true.bits, false.bits), undefined)


def selected(condition: Term, true: Term, false: Term) -> Term:
    bits, undefined = chosen(condition.is_true, true, false)
    return Term(bits, _either([condition.undefined, undefined]))


def departs(before: Term, after: Term) -> Formula:
    """Whether `after` can't stand for `before`."""
    return z3.And(before.is_defined, _either([after.undefined, before.bits != after.bits]))


def flat(index: Index, shape: Sequence[int], zero: Bits) -> Bits:
    """The place of an element in row-major order."""
    return sum((at * stride for at, stride in zip(index, row_major(shape), strict=True)), zero)


def _reshaped(index: Index, shape: Sequence[int], source: Sequence[int], zero: Bits) -> Index:
    if [size for size in shape if size > 1] == [size for size in source if size > 1]:
        kept = (at for at, size in zip(index, shape, strict=True) if size > 1)
        return tuple(next(kept) if size > 1 else zero for size in source)
    place = flat(index, shape, zero)
    steps = zip(row_major(source), source, strict=True)
    return tuple(z3.simplify(z3.URem(z3.UDiv(place, stride), size)) for stride, size in steps)


def source_index(result: Value, index: Index, zero: Bits) -> Index:
    """For the result of one of `vocabulary.MOVES`: which element of the operand is at `index`."""
    op = result.producer
    assert op is not None
    source = op.operands[0].type.shape
    if op.name in BROADCASTS:
        trailing = index[len(index) - len(source) :]
        return tuple(at if size > 1 else zero for at, size in zip(trailing, source, strict=True))
    if op.name in TRANSPOSES:
        return tuple(index[permutation(op).index(dim)] for dim in range(len(source)))
    if op.name == "tt.split":
        return *index, zero + result.index
    if op.name == "vector.extract":
        return *(zero + int(at) for at in op.attrs["static_position"]), *index
    if op.name == "vector.extract_strided_slice":
        offsets = op.attrs["offsets"]
        return tuple(at + int(offsets[dim]) if dim < len(offsets) else at for dim, at in enumerate(index))
    return _reshaped(index, result.type.shape, source, zero)


class Terms:
    """With `absorbs`, `0 & x`, `0 * x` and `true | x` are defined whatever x is, as on a GPU. To LLVM they are not."""

    def __init__(self, symbols: Symbols, absorbs: bool = True) -> None:
        self.symbols, self.absorbs = symbols, absorbs
        self._known: dict[tuple[Any, ...], tuple[Term, Index]] = {}

    def _make(self, value: Value, index: Index) -> Term:
        """`self.arithmetic(value, index)`, or else what the subclass has a value stand for."""
        raise NotImplementedError

    def term(self, value: Value, index: Index | None = None) -> Term:
        """Without an index it is any one element, and the same one of all values of that shape."""
        symbols = self.symbols
        index = symbols.index(value.type.shape) if index is None else index if value.type.shape else ()
        key = value, *(at.get_id() for at in index)
        if key not in self._known:
            symbols.depth, symbols.terms = symbols.depth + 1, symbols.terms + 1
            try:
                if symbols.depth > MAX_DEPTH or symbols.terms > MAX_TERMS:
                    raise Unsupported("the arithmetic is too long for the solver")
                self._known[key] = self._make(value, index), index  # z3 reuses the id of a term that nothing holds
            finally:
                symbols.depth -= 1
        return self._known[key][0]

    def arithmetic(self, value: Value, index: Index) -> Term:
        """For the result of an operation that `is_arithmetic`."""
        op, symbols = value.producer, self.symbols
        assert op is not None
        if op.name in MOVES:
            return self.term(op.operands[0], source_index(value, index, symbols.zero))
        if op.name in SELECTS:
            return selected(*(self.term(operand, index) for operand in op.operands))
        if op.name == "scf.if":
            arms = (self.term(block.terminator.operands[value.index], index) for block in op.blocks)
            return selected(self.term(op.operands[0]), *arms)
        if op.name in ("tt.join", "vector.interleave"):
            *outer, last = index
            within = (*outer,) if op.name == "tt.join" else (*outer, z3.LShR(last, 1))
            return chosen(last & 1 == 0, *(self.term(operand, within) for operand in op.operands))
        operands = [self.term(operand, index) for operand in op.operands]
        if op.name in ELEMENTWISE:
            return self._elementwise(value, op, operands)
        return Term(self._generated(op, index), _either(operand.undefined for operand in operands))

    def _elementwise(self, value: Value, op: Operation, operands: Sequence[Term]) -> Term:
        bits = [operand.bits for operand in operands]
        result = integers.computed(op, bits, self.symbols.context)[value.index]
        inherited = _either(operand.undefined for operand in operands)
        if inherited is not None and self.absorbs and op.name in _ABSORBING:
            absorbed = z3.Or([z3.And(one.is_defined, one.bits == _ABSORBING[op.name]) for one in operands])
            inherited = z3.And(inherited, z3.Not(absorbed))
        return Term(result, _either([inherited, *integers.undefined_cases(op, bits, result)]))

    def _generated(self, op: Operation, index: Index) -> Bits:
        """An element that is made from its index, and perhaps some scalars."""
        size = width(op.result.type.element)
        match op.name:
            case "arith.constant":
                return self._constant(op, index)
            case "tt.get_program_id":
                return resized(self.symbols.program[grid_axis(op)], size)
            case "tt.get_num_programs":
                return resized(self.symbols.grid[grid_axis(op)], size)
            case "tt.make_range" | "vector.step":
                return resized(index[0], size) + int(op.attrs.get("start", 0))
            case "tts.make_tptr":
                return self._tile(op, index)
        lengths = map(self.wide, op.attrs.get("mask_dim_sizes", op.operands))
        return integers.as_bit(self.below(index or (self.symbols.zero,), lengths))

    def wide(self, entry: int | Value) -> Bits:
        """A constant or a scalar, in 64 bits."""
        return resized(self.term(entry).bits, 64) if isinstance(entry, Value) else self.symbols.number(entry, 64)

    def bounds(self, loop: Operation) -> list[Bits]:
        """The start, end and step of a counted loop, wide enough that their differences don't wrap."""
        if loop.name == "scf.for":
            is_signed = "unsignedCmp" not in loop.attrs
            size = width(loop.operands[0].type) + 2
            return [resized(self.term(bound).bits, size, is_signed) for bound in loop.operands[:3]]
        bounds = []
        for key, pick in (("lower", integers.greatest), ("upper", integers.least)):
            operands = list(map(self.wide, loop.group(key)))
            bounds.append(reduce(pick, integers.mapped(loop.attrs[f"{key}BoundMap"], operands, self.symbols.context)))
        return [resized(bound, 66) for bound in (*bounds, self.wide(loop.attrs["step"]))]

    def below(self, index: Index, lengths: Iterable[Bits]) -> Formula:
        return self.symbols.all(resized(at, 64) < length for at, length in zip(index, lengths, strict=False))

    def _constant(self, op: Operation, index: Index) -> Bits:
        value, element = op.attrs["value"], op.result.type.element
        assert isinstance(element, Scalar)
        numbers = value.values if isinstance(value, Dense) else (value,)
        patterns = [bits_of_float(float(one), element) if element.is_float else int(one) for one in numbers]
        table = [self.symbols.number(pattern, element.bits) for pattern in patterns]
        if len(table) == 1:
            return table[0]
        place = flat(index, op.result.type.shape, self.symbols.zero)
        return reduce(lambda rest, at: z3.If(place == at, table[at], rest), range(1, len(table)), table[0])

    def _tile(self, op: Operation, index: Index) -> Bits:
        total = self.wide(0)
        for at, *numbers in zip(index, *(entries(op, group) for group in LISTS), strict=True):
            stride, offset, modulus = map(self.wide, numbers)
            part = offset + resized(at, 64) * stride
            total += part if numbers[2] == 0 else z3.If(modulus == 0, part, z3.SRem(part, modulus))
        return integers.advanced(self.term(op.operands[0]).bits, total, pointee(op.result.type))
