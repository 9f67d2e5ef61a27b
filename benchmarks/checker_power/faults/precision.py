"""Floats that lose digits or range. Most of these are right in exact arithmetic."""

import ml_dtypes

from benchmarks.checker_power.faults.edits import (
    BF16,
    DOTS,
    F16,
    F32,
    Edits,
    apply,
    cast,
    edit,
    gives,
    like,
    narrowed,
    passed_through,
    with_attrs,
    with_operand,
)
from layoutlab.ir.core import Operation, Value
from layoutlab.ir.enums import enum_of
from layoutlab.ir.match import COPIES, behind, is_a, number_of
from layoutlab.ir.types import I32


def _in_16_bits(op: Operation) -> Edits:
    """What a terminator passes on is rounded each time."""
    for position, value in enumerate(op.operands):
        if value.type.element == F32:
            yield from (with_operand(op, position, narrowed(value, element)) for element in (F16, BF16))


def _truncated(value: Value, lost_bits: int) -> Value:
    return cast("bitcast", apply("andi", cast("bitcast", value, I32), -1 << lost_bits), F32)


def _is_maximum(op: Operation) -> bool:
    return is_a(op, "tt.reduce") and any(is_a(inner, "arith.maxnumf", "arith.cmpf") for inner in op.body.ops)


def accumulator_in_16_bits(op: Operation) -> Edits:
    if is_a(op, "scf.yield") and is_a(op.parent, "scf.for"):
        yield from _in_16_bits(op)


def reduction_in_16_bits(op: Operation) -> Edits:
    if is_a(op, "tt.reduce.return", "tt.scan.return"):
        yield from _in_16_bits(op)


def intermediate_in_f16(op: Operation) -> Edits:
    if gives(op, F32, "arith.mulf", "arith.addf", "arith.subf", "math.exp", "tt.extern_elementwise"):
        yield passed_through(op.result, lambda value: narrowed(value, F16))


def intermediate_in_bf16(op: Operation) -> Edits:
    if gives(op, F32, "arith.mulf", "arith.addf", "arith.divf", "tt.load"):
        yield passed_through(op.result, lambda value: narrowed(value, BF16))


def product_in_tf32(op: Operation) -> Edits:
    tf32 = enum_of(op.name, "inputPrecision").number("tf32")
    if is_a(op, *DOTS) and op.operands[0].type.element == F32 and op.attrs.get("inputPrecision") != tf32:
        yield with_attrs(op, inputPrecision=tf32)
    if gives(op, F32, "arith.mulf"):
        yield edit().set_operands(op, [_truncated(operand, 13) for operand in op.operands])


def maximum_dropped(op: Operation) -> Edits:
    """A softmax subtracts zero in place of its row's maximum."""
    if _is_maximum(op) and gives(op, F32, "tt.reduce"):
        yield edit().replace(op, like(op.result, 0.0))


def epsilon_dropped(op: Operation) -> Edits:
    if is_a(op, "arith.addf", "arith.maxnumf") and 0 < (number_of(behind(op.operands[1], COPIES)) or 0) < 1e-3:
        yield edit().replace(op, op.operands[0])


def rounded_toward_zero(op: Operation) -> Edits:
    if is_a(op, "arith.truncf", "tt.fp_to_fp") and op.operands[0].type.element == F32:
        attrs = {"rounding": enum_of("tt.fp_to_fp", "rounding").number("rtz")}
        yield edit().replace(op, Operation("tt.fp_to_fp", op.operands, [op.result.type], attrs))


def constant_in_bf16(op: Operation) -> Edits:
    number = number_of(op.result) if gives(op, F32, "arith.constant") else None
    if number and abs(number) < 1e30 and (rounded := float(ml_dtypes.bfloat16(number))) != number:
        yield edit().replace(op, like(op.result, rounded))


PLANTERS = (
    accumulator_in_16_bits, reduction_in_16_bits, intermediate_in_f16, intermediate_in_bf16, product_in_tf32,
    maximum_dropped, epsilon_dropped, rounded_toward_zero, constant_in_bf16,
)  # fmt: skip
