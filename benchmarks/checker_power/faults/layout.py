"""The right numbers in the wrong places."""

from dataclasses import replace
from math import prod

from benchmarks.checker_power.faults.edits import (
    DOTS,
    Edits,
    apply,
    edit,
    passed_through,
    renamed,
    reshaped,
    transposed,
    with_attrs,
    with_operand,
)
from layoutlab.ir.attributes import UNIT, Dense, DialectAttr, Int, Record
from layoutlab.ir.build import with_encoding
from layoutlab.ir.core import Operation, Value
from layoutlab.ir.match import is_a
from layoutlab.ir.types import I32, Shaped


def _is_plain_tensor(value: Value) -> bool:
    """With no encoding, so that a new transpose or reshape of it needs none."""
    return value.type.kind == "tensor" and value.type.encoding is None


def _is_square(value: Value) -> bool:
    shape = value.type.shape
    return _is_plain_tensor(value) and len(shape) == 2 and shape[0] == shape[1] > 1


def _hint(op: Operation, name: str, size: int) -> Edits:
    """A promise about the last axis of `op`'s result, which Triton's axis analysis believes."""
    *outer, last = op.result.type.shape or (1,)
    if last >= size:
        sizes = (*(1 for _ in outer), size)
        yield with_attrs(op, **{name: Dense(sizes, Shaped("tensor", (len(sizes),), I32))})


def transpose_dropped(op: Operation) -> Edits:
    if is_a(op, "tt.trans"):
        yield renamed(op, "tt.reshape")
    if is_a(op, "ttg.memdesc_trans"):
        yield renamed(op, "ttg.memdesc_reinterpret")


def square_tile_transposed(op: Operation) -> Edits:
    if is_a(op, "tt.dot", "tt.store", "tt.reduce", "arith.select"):
        yield from (with_operand(op, at, transposed(old)) for at, old in enumerate(op.operands) if _is_square(old))


def tile_read_by_columns(op: Operation) -> Edits:
    if (
        is_a(op, "tt.load")
        and _is_plain_tensor(op.result)
        and len(shape := op.result.type.shape) == 2
        and min(shape) > 1
    ):
        yield passed_through(op.result, lambda tile: reshaped(transposed(tile), shape))


def registers_out_of_order(op: Operation) -> Edits:
    """Of every four elements that are stored, or of every four pairs, the middle two change places."""
    if is_a(op, "tt.store") and _is_plain_tensor(value := op.operands[1]) and value.type.shape[-1] >= 8:
        for run in (1, 2):
            groups = reshaped(value, (prod(value.type.shape) // (4 * run), 2, 2, run))
            yield with_operand(op, 1, reshaped(transposed(groups, (0, 2, 1, 3)), value.type.shape))


def swizzle_not_undone(op: Operation) -> Edits:
    """One use of a range gets it with a high bit xored into a lower one."""
    if is_a(op, "tt.make_range") and (size := op.result.type.shape[0]) >= 16 and len(op.result.users) > 1:
        for user in op.result.users:
            high = apply("andi", op.result, size // 2)
            swizzled = apply("xori", op.result, apply("shrui", high, 1))
            yield with_operand(user, user.operands.index(op.result), swizzled)


def conversion_moves_nothing(op: Operation) -> Edits:
    """Each thread keeps its registers, and they are read in the new layout."""
    if is_a(op, "ttg.convert_layout"):
        hints = {"allow_reorder": UNIT, "efficient_layout": UNIT}
        yield edit().replace(op, Operation("tt.reshape", op.operands, [op.result.type], hints))


def view_with_another_swizzle(op: Operation) -> Edits:
    """A buffer is read with another swizzle than it was written with."""
    for position, buffer in enumerate(op.operands if is_a(op, "ttg.local_load", *DOTS) else ()):
        encoding = buffer.type.encoding
        if buffer.type.kind == "memdesc" and isinstance(encoding, DialectAttr):
            for key, least in (("swizzlingByteWidth", 64), ("maxPhase", 2)):
                if encoding.params.get(key, 0) >= least:
                    other = replace(encoding, params=Record({**encoding.params, key: encoding.params[key] // 2}))
                    view = Operation("ttg.memdesc_reinterpret", [buffer], [with_encoding(buffer.type, other)])
                    yield with_operand(op, position, view.result)


def wrong_axis(op: Operation) -> Edits:
    if is_a(op, "tt.reduce", "tt.scan") and _is_square(op.operands[0]):
        yield with_attrs(op, axis=Int(1 - op.attrs["axis"], I32))
    if is_a(op, "tt.broadcast") and _is_square(op.result):
        yield edit().replace(op, Operation("tt.broadcast", [transposed(op.operands[0])], [op.result.type]))


def contiguity_invented(op: Operation) -> Edits:
    if is_a(op, "tt.addptr"):
        yield from _hint(op, "tt.contiguity", 4)


def constancy_invented(op: Operation) -> Edits:
    if is_a(op, "arith.cmpi", "arith.divsi"):
        yield from _hint(op, "tt.constancy", 8)


PLANTERS = (
    transpose_dropped, square_tile_transposed, tile_read_by_columns, registers_out_of_order, swizzle_not_undone,
    conversion_moves_nothing, view_with_another_swizzle, wrong_axis, contiguity_invented, constancy_invented,
)  # fmt: skip
