"""One element of an elementwise operation, as bit vectors of its real widths. A boolean has one bit, a pointer 64.

%q = arith.divsi %a, %b : i8        is a / b, undefined where b = 0 or (a, b) = (-128, -1)
%s = arith.addi %a, %b overflow<nsw>        is a + b, undefined where the sum needs a ninth bit
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any, TypeAlias

import z3

from layoutlab.errors import Unsupported
from layoutlab.ir.affine import Expr, Variable
from layoutlab.ir.core import Operation
from layoutlab.ir.enums import enum_word
from layoutlab.ir.types import Type
from layoutlab.semantics.execution.arith import DIVISIONS, promises
from layoutlab.semantics.execution.numbers import width
from layoutlab.semantics.execution.pointers import pointee

Bits: TypeAlias = Any
"""A z3 bit vector."""
Formula: TypeAlias = Any
"""A z3 boolean."""


def resized(bits: Bits, size: int, is_signed: bool = True) -> Bits:
    more = size - bits.size()
    if more <= 0:
        return z3.Extract(size - 1, 0, bits) if more else bits
    return z3.SignExt(more, bits) if is_signed else z3.ZeroExt(more, bits)


def as_bit(formula: Formula) -> Bits:
    return z3.If(formula, z3.BitVecVal(1, 1, formula.ctx), z3.BitVecVal(0, 1, formula.ctx))


def advanced(address: Bits, offset: Bits, element: Type) -> Bits:
    """`offset` counts elements, and is signed."""
    return address + resized(offset, 64) * -(-width(element) // 8)


def _rounded_quotient(a: Bits, b: Bits, up: bool) -> Bits:
    moves = z3.And(z3.SRem(a, b) != 0, ((a < 0) == (b < 0)) == up)
    return z3.If(moves, a / b + (1 if up else -1), a / b)


def _high_product(a: Bits, b: Bits, is_signed: bool) -> Bits:
    size = a.size()
    return z3.Extract(2 * size - 1, size, resized(a, 2 * size, is_signed) * resized(b, 2 * size, is_signed))


def _zeros_before_one(a: Bits, places: Sequence[int]) -> Bits:
    count = z3.BitVecVal(len(places), a.size(), a.ctx)
    for zeros, place in reversed(list(enumerate(places))):
        count = z3.If(z3.Extract(place, place, a) == 1, z3.BitVecVal(zeros, a.size(), a.ctx), count)
    return count


def least(a: Bits, b: Bits) -> Bits:
    return z3.If(a < b, a, b)


def greatest(a: Bits, b: Bits) -> Bits:
    return z3.If(a > b, a, b)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "addi": operator.add, "subi": operator.sub, "muli": operator.mul,
    "andi": operator.and_, "ori": operator.or_, "xori": operator.xor,
    "shli": operator.lshift, "shrsi": operator.rshift, "shrui": z3.LShR,
    "divsi": operator.truediv, "divui": z3.UDiv, "remsi": z3.SRem, "remui": z3.URem,
    "floordivsi": lambda a, b: _rounded_quotient(a, b, up=False),
    "ceildivsi": lambda a, b: _rounded_quotient(a, b, up=True),
    "ceildivui": lambda a, b: z3.If(z3.URem(a, b) == 0, z3.UDiv(a, b), z3.UDiv(a, b) + 1),
    "minsi": least, "minui": lambda a, b: z3.If(z3.ULT(a, b), a, b),
    "maxsi": greatest, "maxui": lambda a, b: z3.If(z3.UGT(a, b), a, b),
    "mulhiui": lambda a, b: _high_product(a, b, False),
    "mului_extended": lambda a, b: (a * b, _high_product(a, b, False)),
    "mulsi_extended": lambda a, b: (a * b, _high_product(a, b, True)),
    "addui_extended": lambda a, b: (a + b, as_bit(z3.ULT(a + b, b))),
    "absi": lambda a: z3.If(a < 0, -a, a),
    "ctpop": lambda a: reduce(operator.add, (z3.LShR(a, at) & 1 for at in range(a.size()))),
    "ctlz": lambda a: _zeros_before_one(a, range(a.size())[::-1]),
    "cttz": lambda a: _zeros_before_one(a, range(a.size())),
}  # fmt: skip
_UNSIGNED_COMPARISONS = {"ult": z3.ULT, "ule": z3.ULE, "ugt": z3.UGT, "uge": z3.UGE}
_AFFINE = {"+": "addi", "-": "subi", "*": "muli", "floordiv": "floordivsi", "ceildiv": "ceildivsi"}


def affine(expr: Expr, dims: Sequence[Bits], symbols: Sequence[Bits], context: z3.Context) -> Bits:
    if isinstance(expr, Variable):
        return (dims if expr.kind == "d" else symbols)[expr.position]
    if isinstance(expr, int):
        return z3.BitVecVal(int(expr), 64, context)
    if expr.operator not in ("+", "-", "*") and not (isinstance(expr.right, int) and expr.right > 0):
        raise Unsupported(f"an affine {expr.operator} needs a positive constant")
    left, right = (affine(side, dims, symbols, context) for side in (expr.left, expr.right))
    return left % right if expr.operator == "mod" else _FUNCTIONS[_AFFINE[expr.operator]](left, right)


def mapped(map_: Any, operands: Sequence[Bits], context: z3.Context) -> list[Bits]:
    """The results of an affine map, whose dimensions and then symbols are `operands`."""
    return [affine(result, operands[: map_.dims], operands[map_.dims :], context) for result in map_.results]


def computed(op: Operation, operands: Sequence[Bits], context: z3.Context) -> Sequence[Bits]:
    """The results of one of `vocabulary.ELEMENTWISE`, other than a select."""
    name = op.name.partition(".")[2]
    if name in _FUNCTIONS:
        results = _FUNCTIONS[name](*operands)
        return results if len(op.results) > 1 else [results]
    if name == "cmpi":
        word = enum_word(op, "predicate")
        return [as_bit((_UNSIGNED_COMPARISONS.get(word) or getattr(operator, word[-2:]))(*operands))]
    if name == "addptr":
        return [advanced(operands[0], operands[1], pointee(op.result.type))]
    if op.name.startswith("affine."):
        return [reduce(greatest if name == "max" else least, mapped(op.attrs["map"], operands, context))]
    if name == "bitcast" and operands[0].size() != width(op.result.type.element):
        raise Unsupported(f"{op.title} needs types of one width")
    return [resized(operands[0], width(op.result.type.element), is_signed=not name.endswith("ui"))]


def _overflows(name: str, operands: Sequence[Bits], result: Bits, is_signed: bool) -> Formula:
    a = operands[0]
    if name == "trunci":
        return resized(result, a.size(), is_signed) != a
    if name == "shli":
        return _FUNCTIONS["shrsi" if is_signed else "shrui"](result, operands[1]) != a
    size = 2 * a.size() if name == "muli" else a.size() + 1
    wraps = _FUNCTIONS[name](*(resized(bits, size, is_signed) for bits in operands)) != resized(result, size, is_signed)
    if name != "muli" or a.size() == 1:
        return wraps
    is_long = [resized(resized(bits, a.size() // 2), a.size(), is_signed) != bits for bits in operands]
    return z3.And(z3.Or(is_long), wraps)  # the solver is slow to see that a product of two halves fits


def broken_flags(op: Operation, operands: Sequence[Bits], result: Bits) -> Iterator[Formula]:
    """The cases that `op`'s flags exclude: nsw, nuw, exact and nneg."""
    name, flags = op.name.partition(".")[2], promises(op)
    for flag in ("nsw", "nuw") if name in ("addi", "subi", "muli", "shli", "trunci") else ():
        if flag in flags:
            yield _overflows(name, operands, result, is_signed=flag == "nsw")
    if "exact" in flags and name in ("divsi", "divui", "shrsi", "shrui"):
        yield _FUNCTIONS["muli" if "div" in name else "shli"](result, operands[1]) != operands[0]
    if "nneg" in flags:
        yield operands[0] < 0


def undefined_cases(op: Operation, operands: Sequence[Bits], result: Bits) -> list[Formula]:
    """Where `op` makes an undefined value out of defined ones."""
    name, cases = op.name.partition(".")[2], []
    if op.name in DIVISIONS:
        a, b = operands
        cases.append(b == 0)
        if name.endswith("si"):
            cases.append(z3.And(a == 1 << a.size() - 1, b == -1))
    elif name in ("shli", "shrsi", "shrui"):
        cases.append(z3.UGT(operands[1], result.size() - 1))
    if cases and z3.is_bv_value(operands[1]):
        cases = [case for case in map(z3.simplify, cases) if not z3.is_false(case)]
    return [*cases, *broken_flags(op, operands, result)]
