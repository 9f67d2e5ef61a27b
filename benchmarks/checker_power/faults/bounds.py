"""Wrong only at an edge: in the last tile, the last trip, or a loop that should not run."""

from benchmarks.checker_power.faults.edits import Edits, apply, edit, gives, like, with_operand, with_predicate
from layoutlab.ir.core import Operation
from layoutlab.ir.enums import enum_word
from layoutlab.ir.match import integer_of, is_a, made_by, number_of
from layoutlab.ir.types import I1

_LOOSER = {"slt": "sle", "sgt": "sge"}


def _unmasked(op: Operation, *names: str) -> Edits:
    if is_a(op, *names) and (mask := op.operand("mask")) and number_of(mask) is None:
        yield with_operand(op, op.operands.index(mask), like(mask, True))


def load_mask_dropped(op: Operation) -> Edits:
    yield from _unmasked(op, "tt.load", "ttg.async_copy_global_to_local")


def store_mask_dropped(op: Operation) -> Edits:
    yield from _unmasked(op, "tt.store", "tt.atomic_rmw")


def half_a_mask_dropped(op: Operation) -> Edits:
    if gives(op, I1, "arith.andi"):
        yield from (edit().replace(op, half) for half in op.operands)


def bound_inclusive(op: Operation) -> Edits:
    if is_a(op, "arith.cmpi") and (word := _LOOSER.get(enum_word(op, "predicate"))):
        yield with_predicate(op, word)


def one_mask_for_a_vector(op: Operation) -> Edits:
    """The first of each 32 elements decides for all of them."""
    if is_a(op, "arith.cmpi") and op.result.type.shape and enum_word(op, "predicate") == "slt":
        yield with_operand(op, 0, apply("andi", op.operands[0], -32))


def wrong_padding(op: Operation) -> Edits:
    if is_a(op, "tt.load") and (other := op.operand("other")) and (number := number_of(other)) is not None:
        yield with_operand(op, 2, like(other, 0 if number else 1))


def guard_dropped(op: Operation) -> Edits:
    if is_a(op, "scf.if") or (
        is_a(op, "arith.select") and op.result.type.shape and not made_by(op.operands[0], "arith.cmpf")
    ):
        yield with_operand(op, 0, like(op.operands[0], True))


def clamp_or_wrap_dropped(op: Operation) -> Edits:
    if is_a(op, "arith.minsi", "arith.maxsi"):
        yield from (edit().replace(op, operand) for operand in op.operands)
    if is_a(op, "arith.remsi") and op.result.type.shape:
        yield edit().replace(op, op.operands[0])


def partial_trip_dropped(op: Operation) -> Edits:
    """The number of trips is rounded down, where it should be rounded up."""
    if is_a(op, "scf.for") and integer_of(op.operands[2]) != 1:
        lower, upper, step = op.operands[:3]
        yield with_operand(op, 1, apply("subi", upper, apply("remsi", apply("subi", upper, lower), step)))
    total = made_by(op.operands[0], "arith.addi") if is_a(op, "arith.divsi") else None
    if total and (divisor := integer_of(op.operands[1])) and integer_of(total.operands[1]) == divisor - 1:
        yield with_operand(op, 0, total.operands[0])


def empty_loop_runs_once(op: Operation) -> Edits:
    if is_a(op, "scf.for") and integer_of(op.operands[1]) is None:
        yield with_operand(op, 1, apply("maxsi", op.operands[1], apply("addi", op.operands[0], 1)))


PLANTERS = (
    load_mask_dropped, store_mask_dropped, half_a_mask_dropped, bound_inclusive, one_mask_for_a_vector, wrong_padding,
    guard_dropped, clamp_or_wrap_dropped, partial_trip_dropped, empty_loop_runs_once,
)  # fmt: skip
