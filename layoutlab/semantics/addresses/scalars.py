"""A kernel's integer scalars as terms: constants are worked out, and the others are leaves that know their origin."""

from collections.abc import Sequence

from layoutlab.ir.core import Operation
from layoutlab.ir.enums import enum_word
from layoutlab.ir.types import I1, Scalar, Type, element_bits
from layoutlab.semantics.addresses.terms import Term, apply, constant, defined, leaf

_OPERATORS = {"arith.addi": Term.__add__, "arith.subi": Term.__sub__, "arith.muli": Term.__mul__}
_KINDS = {"arith.divsi": "div", "arith.remsi": "rem", "arith.minsi": "min", "arith.maxsi": "max"}
GRID = {"tt.get_program_id": "pid", "tt.get_num_programs": "num_programs"}


def is_integer(type_: Type) -> bool:
    return isinstance(type_, Scalar) and type_.is_integer


def width(type_: Type) -> int:
    return min(element_bits(type_) or 64, 64)


def scalar(op: Operation, operands: Sequence[Term]) -> Term:
    """The term for the one result of a known operation on integer scalars."""
    result = op.result
    if op.name == "arith.constant":
        number = op.attrs["value"]
        return constant(bool(number)) if result.type == I1 else constant(number, width(result.type))
    if op.name in GRID:
        return defined(result, leaf(f"{GRID[op.name]}_{enum_word(op, 'axis')}", natural=True))
    if any(operand.type == I1 for operand in op.operands[op.name == "arith.select" :]):
        return leaf(result)
    if op.name in ("arith.extsi", "arith.index_cast") and width(result.type) >= width(op.operands[0].type):
        return operands[0]
    definition = _definition(op, operands)
    if definition and definition.number is not None:
        return constant(definition.number & 1) if result.type == I1 else definition.wrapped(width(result.type))
    overflows = width(result.type) < 32 and op.name != "arith.cmpi"
    may_wrap = op.name in (*_OPERATORS, "arith.trunci", "arith.index_cast") and width(result.type) < 64
    return defined(result, definition, may_wrap) if definition and not overflows else leaf(result)


def _definition(op: Operation, operands: Sequence[Term]) -> Term | None:
    if op.name in _OPERATORS:
        return _OPERATORS[op.name](*operands)
    if op.name in _KINDS:
        return apply(_KINDS[op.name], *operands)
    if op.name == "arith.cmpi":
        return apply(enum_word(op, "predicate"), *operands)
    if op.name == "arith.select":
        return _choice(*operands)
    if op.name in ("arith.trunci", "arith.index_cast") or (op.name == "arith.extui" and operands[0].natural):
        return operands[0]
    return None


def _choice(flag: Term, a: Term, b: Term) -> Term:
    """Older releases write `min(a, b)` as `a if a < b else b`."""
    test = flag.args[0] if flag.kind == "leaf" and flag.args else flag
    extreme = {"slt": "min", "sle": "min", "sgt": "max", "sge": "max"}.get(test.kind)
    return apply(extreme, a, b) if extreme and test.args == (a, b) else apply("select", flag, a, b)
