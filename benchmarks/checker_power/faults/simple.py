"""Slips of the pen, which nearly any run shows."""

from itertools import islice

from benchmarks.checker_power.faults.edits import Edits, apply, earlier_values, edit, like, renamed, with_operand
from layoutlab.ir.core import Operation
from layoutlab.ir.match import is_a, number_of

_NEAR_MISSES = {
    "arith.addf": "arith.subf", "arith.subf": "arith.addf", "arith.mulf": "arith.addf", "arith.divf": "arith.mulf",
    "arith.addi": "arith.subi", "arith.andi": "arith.ori", "arith.ori": "arith.andi", "arith.remsi": "arith.divsi",
    "arith.maxnumf": "arith.minnumf", "math.exp": "math.exp2", "math.sqrt": "math.absf",
}  # fmt: skip


def _off_by_one(op: Operation, *positions: int) -> Edits:
    for position in positions:
        for step in (1, -1):
            yield with_operand(op, position, apply("addi", op.operands[position], step))


def operands_swapped(op: Operation) -> Edits:
    if is_a(op, "arith.select", "arith.subf", "arith.subi", "arith.divf", "arith.divsi", "arith.cmpi", "arith.cmpf"):
        *rest, left, right = op.operands
        yield edit().set_operands(op, [*rest, right, left])


def stride_off_by_one(op: Operation) -> Edits:
    if is_a(op, "arith.muli"):
        yield from _off_by_one(op, 0, 1)


def offset_off_by_one(op: Operation) -> Edits:
    if is_a(op, "tt.addptr"):
        yield from _off_by_one(op, 1)


def mask_off_by_one(op: Operation) -> Edits:
    if is_a(op, "arith.cmpi"):
        yield from _off_by_one(op, 1)


def loop_off_by_one(op: Operation) -> Edits:
    if is_a(op, "scf.for"):
        yield from _off_by_one(op, 0, 1)


def wrong_operation(op: Operation) -> Edits:
    if op.name in _NEAR_MISSES:
        yield renamed(op, _NEAR_MISSES[op.name])


def wrong_constant(op: Operation) -> Edits:
    if is_a(op, "arith.constant") and (number := number_of(op.result)) is not None:
        yield edit().replace(op, like(op.result, number + 1 if abs(number) < 1e9 else 0))


def wrong_value(op: Operation) -> Edits:
    for position, old in enumerate(op.operands):
        others = (new for new in earlier_values(op) if new.type == old.type and new not in op.operands)
        yield from (with_operand(op, position, new) for new in islice(others, 1))


PLANTERS = (
    operands_swapped, stride_off_by_one, offset_off_by_one, mask_off_by_one, loop_off_by_one, wrong_operation,
    wrong_constant, wrong_value,
)  # fmt: skip
