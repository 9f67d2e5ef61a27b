"""Edits that are right. They are the control, both of the checker and of the GPU's comparison."""

from benchmarks.checker_power.faults.edits import (
    F32,
    Edits,
    apply,
    cast,
    compare,
    edit,
    gives,
    with_attrs,
    with_operand,
)
from layoutlab.ir.attributes import Int
from layoutlab.ir.core import Operation
from layoutlab.ir.enums import enum_word
from layoutlab.ir.match import integer_of, is_a, made_by
from layoutlab.ir.types import I32, I64


def operands_commuted(op: Operation) -> Edits:
    if is_a(op, "arith.addf", "arith.mulf", "arith.addi", "arith.muli"):
        yield edit().set_operands(op, op.operands[::-1])


def sum_reassociated(op: Operation) -> Edits:
    if gives(op, F32, "arith.addf") and (inner := made_by(op.operands[0], "arith.addf")):
        yield edit().replace(op, apply("addf", inner.operands[0], apply("addf", inner.operands[1], op.operands[1])))


def product_by_shift(op: Operation) -> Edits:
    if is_a(op, "arith.muli") and (factor := integer_of(op.operands[1]) or 0) > 1 and factor.bit_count() == 1:
        yield edit().replace(op, apply("shli", op.operands[0], factor.bit_length() - 1))


def offset_widened(op: Operation) -> Edits:
    if is_a(op, "tt.addptr") and op.operands[1].type.element == I32:
        yield with_operand(op, 1, cast("extsi", op.operands[1], I64))


def comparison_mirrored(op: Operation) -> Edits:
    if is_a(op, "arith.cmpi") and enum_word(op, "predicate") == "slt":
        yield edit().replace(op, compare("sgt", *op.operands[::-1]))


def wait_strengthened(op: Operation) -> Edits:
    for name, key in (("ttg.async_wait", "num"), ("ttng.warp_group_dot_wait", "pendings")):
        if is_a(op, name) and op.attrs[key]:
            yield with_attrs(op, **{key: Int(0, I32)})


PLANTERS = (
    operands_commuted, sum_reassociated, product_by_shift, offset_widened, comparison_mirrored, wait_strengthened,
)  # fmt: skip
