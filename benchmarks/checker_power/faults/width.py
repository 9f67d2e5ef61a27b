"""Integers in fewer bits than they need. Most of these are right for small numbers."""

from benchmarks.checker_power.faults.edits import (
    I8,
    I16,
    Edits,
    apply,
    cast,
    edit,
    gives,
    narrowed,
    passed_through,
    with_operand,
)
from layoutlab.ir.core import Operation
from layoutlab.ir.match import integer_of, is_a
from layoutlab.ir.types import I32, I64


def i64_product_in_i32(op: Operation) -> Edits:
    if gives(op, I64, "arith.muli"):
        left, right = (cast("trunci", operand, I32) for operand in op.operands)
        yield edit().replace(op, cast("extsi", apply("muli", left, right), I64))


def i64_offset_in_i32(op: Operation) -> Edits:
    if is_a(op, "tt.addptr") and op.operands[1].type.element == I64:
        yield with_operand(op, 1, cast("trunci", op.operands[1], I32))


def offset_in_i16(op: Operation) -> Edits:
    if is_a(op, "tt.addptr") and op.operands[1].type.element == I32:
        yield with_operand(op, 1, narrowed(op.operands[1], I16))


def program_id_narrowed(op: Operation) -> Edits:
    if is_a(op, "tt.get_program_id"):
        yield passed_through(op.result, lambda pid: narrowed(pid, I16))
        yield passed_through(op.result, lambda pid: apply("andi", pid, 0xFF))


def counter_narrowed(op: Operation) -> Edits:
    if is_a(op, "scf.for") and op.body.args[0].users:
        yield passed_through(op.body.args[0], lambda counter: narrowed(counter, I16))
        yield passed_through(op.body.args[0], lambda counter: narrowed(counter, I8))


def loaded_integer_narrowed(op: Operation) -> Edits:
    if gives(op, I64, "tt.load"):
        yield passed_through(op.result, lambda loaded: narrowed(loaded, I32))
    if gives(op, I64, "tt.load") or gives(op, I32, "tt.load"):
        yield passed_through(op.result, lambda loaded: narrowed(loaded, I16))


def comparison_in_i16(op: Operation) -> Edits:
    if is_a(op, "arith.cmpi") and op.operands[0].type.element in (I32, I64):
        yield edit().set_operands(op, [cast("trunci", operand, I16) for operand in op.operands])


def product_in_24_bits(op: Operation) -> Edits:
    if gives(op, I32, "arith.muli"):
        yield passed_through(op.result, lambda product: apply("shrsi", apply("shli", product, 8), 8))


def reciprocal_too_short(op: Operation) -> Edits:
    """x / d as x * ceil(2^20 / d) >> 20, which holds until x is about 2^20 / d."""
    if gives(op, I32, "arith.divsi") and (divisor := integer_of(op.operands[1])) and divisor & (divisor - 1):
        product = apply("muli", cast("extsi", op.operands[0], I64), -(-(1 << 20) // divisor))
        yield edit().replace(op, cast("trunci", apply("shrsi", product, 20), I32))


PLANTERS = (
    i64_product_in_i32, i64_offset_in_i32, offset_in_i16, program_id_narrowed, counter_narrowed,
    loaded_integer_narrowed, comparison_in_i16, product_in_24_bits, reciprocal_too_short,
)  # fmt: skip
