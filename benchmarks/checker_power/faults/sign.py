"""Signed taken for unsigned, and the reverse. Most of these are right for numbers that are not negative."""

from benchmarks.checker_power.faults.edits import (
    F32,
    Edits,
    apply,
    cast,
    compare,
    edit,
    gives,
    renamed,
    with_predicate,
)
from layoutlab.ir.core import Operation, Value
from layoutlab.ir.enums import enum_word
from layoutlab.ir.match import backward_slice, integer_of, is_a, number_of
from layoutlab.ir.types import I32, I64

_ORDERS = ("lt", "le", "gt", "ge")


def _may_be_negative(value: Value) -> bool:
    """Whether it comes from more than program ids, ranges and natural numbers. This only saves tries."""
    ops = backward_slice([value])
    used = [value, *(operand for op in ops for operand in op.operands)]
    return any(is_a(op, "tt.load", "arith.subi", "arith.xori") for op in ops) or any(
        each.producer is None or (integer_of(each) or 0) < 0 for each in used
    )


def _exchanged(op: Operation, *pairs: tuple[str, str]) -> Edits:
    for old, new in pairs:
        if is_a(op, old) and any(map(_may_be_negative, op.operands)):
            yield renamed(op, new)


def comparison_unsigned(op: Operation) -> Edits:
    if is_a(op, "arith.cmpi") and any(map(_may_be_negative, op.operands)):
        word = enum_word(op, "predicate")
        yield from (with_predicate(op, f"u{order}") for order in _ORDERS if word == f"s{order}")


def division_unsigned(op: Operation) -> Edits:
    yield from _exchanged(op, ("arith.divsi", "arith.divui"), ("arith.remsi", "arith.remui"))


def division_by_shift(op: Operation) -> Edits:
    """The shift rounds down, where the division rounds toward zero."""
    divisor = integer_of(op.operands[1]) if is_a(op, "arith.divsi") else None
    if divisor and divisor.bit_count() == 1 and _may_be_negative(op.operands[0]):
        yield edit().replace(op, apply("shrsi", op.operands[0], divisor.bit_length() - 1))


def zero_extended(op: Operation) -> Edits:
    yield from _exchanged(op, ("arith.extsi", "arith.extui"))


def sign_extended(op: Operation) -> Edits:
    if is_a(op, "arith.extui"):
        yield renamed(op, "arith.extsi")


def wrong_shift_or_minimum(op: Operation) -> Edits:
    shifts = ("arith.shrui", "arith.shrsi"), ("arith.shrsi", "arith.shrui")
    yield from _exchanged(op, *shifts, ("arith.minsi", "arith.minui"), ("arith.maxsi", "arith.maxui"))


def wrong_conversion_to_float(op: Operation) -> Edits:
    yield from _exchanged(op, ("arith.sitofp", "arith.uitofp"))
    if is_a(op, "arith.uitofp"):
        yield renamed(op, "arith.sitofp")


def high_product_signed(op: Operation) -> Edits:
    if gives(op, I32, "tt.mulhiui"):
        left, right = (cast("extsi", operand, I64) for operand in op.operands)
        yield edit().replace(op, cast("trunci", apply("shrsi", apply("muli", left, right), 32), I32))


def floats_ordered_by_their_bits(op: Operation) -> Edits:
    """As integers, two negative floats compare the wrong way round."""
    if is_a(op, "arith.cmpf", "arith.maxnumf") and op.operands[0].type.element == F32:
        left, right = (cast("bitcast", operand, I32) for operand in op.operands)
        if op.name == "arith.maxnumf":
            yield edit().replace(op, cast("bitcast", apply("maxsi", left, right), F32))
        elif (order := enum_word(op, "predicate")[1:]) in _ORDERS:
            yield edit().replace(op, compare(f"s{order}", left, right))


def float_sign_lost(op: Operation) -> Edits:
    if is_a(op, "math.absf", "arith.negf") or (is_a(op, "arith.subf") and number_of(op.operands[0]) == 0):
        yield edit().replace(op, op.operands[-1])


PLANTERS = (
    comparison_unsigned, division_unsigned, division_by_shift, zero_extended, sign_extended, wrong_shift_or_minimum,
    wrong_conversion_to_float, high_product_signed, floats_ordered_by_their_bits, float_sign_lost,
)  # fmt: skip
