"""The types that triton-shared's structured operations accept."""

from layoutlab.ir.core import Operation
from layoutlab.ir.syntax.forms import DYNAMIC_ENTRY
from layoutlab.ir.syntax.triton import loaded_type
from layoutlab.ir.syntax.tts import LISTS, state_size
from layoutlab.ir.type_rules import attribute, need, passes_on, type_rule
from layoutlab.ir.types import INDEX, Pointer


def _mixed_list(op: Operation, group: str, *counts: int) -> None:
    static = attribute(op, f"static_{group}", tuple)
    fits = len(static) in counts and all(isinstance(entry, int) for entry in static)
    need(op, fits, f"one integer in {group} for each of its {counts[0]} dimensions")
    passes_on(op, op.group(group), [INDEX] * static.count(DYNAMIC_ENTRY), f"open entries of {group}")


@type_rule("tts.make_tptr")
def _make_tptr(op: Operation) -> None:
    base, tile = op.operands[0], loaded_type(op.result.type)
    need(op, isinstance(op.result.type.element, Pointer) and bool(tile.shape), "to give a tile of pointers", op.result)
    fits = isinstance(base.type, Pointer) and base.type.pointee == tile.element
    need(op, fits, "a base that points at the tile's elements", base, op.result)
    need(op, attribute(op, "sizes", tuple) == tile.shape, "the sizes of its result", op.result)
    for group in LISTS:
        _mixed_list(op, group, len(tile.shape))
    order, wanted = attribute(op, "order", tuple), range(len(tile.shape) * isinstance(op.result.type, Pointer))
    fits = len(order) == len(wanted) and set(order) == set(wanted)
    need(op, fits, "an order of its dimensions for a block pointer, and an empty one otherwise")


@type_rule("tts.load tts.store")
def _access(op: Operation) -> None:
    pointer, data = op.operands[0], op.result if op.results else op.operands[1]
    tile = loaded_type(pointer.type)
    need(op, isinstance(pointer.type.element, Pointer) and bool(tile.shape), "a tile of pointers", pointer)
    fits = (data.type.shape, data.type.element) == (tile.shape, tile.element)
    need(op, fits, "data like what it points at", pointer, data)
    _mixed_list(op, "mask_dims", len(tile.shape), 0)
    if op.results and (other := op.operand("other")):
        passes_on(op, [other], [tile.element], "value of masked elements")


@type_rule("tts.get_structured_state")
def _state(op: Operation) -> None:
    value = op.operands[0]
    count = sum(state_size(value.type))
    need(op, count > 0, "a pointer, or a tensor of pointers or integers", value)
    passes_on(op, op.results, [value.type] + [INDEX] * count, "parts of its operand's state")
