"""What the planters share: new values, and questions about old ones."""

from collections.abc import Callable, Iterator
from typing import Any

from layoutlab.ir.attributes import Array
from layoutlab.ir.build import constant
from layoutlab.ir.core import Operation, Value
from layoutlab.ir.enums import enum_of
from layoutlab.ir.match import backward_slice, is_a
from layoutlab.ir.types import I1, I32, Scalar, Shaped
from layoutlab.passes.engine.rules import Rewrite

Edits = Iterator[Rewrite]
Planter = Callable[[Operation], Edits]
"""Gives each way to make its fault at an operation. A pool names them by position, so their order must stay."""

I8, I16, F16, BF16, F32 = map(Scalar, ("i8", "i16", "f16", "bf16", "f32"))
DOTS = ("tt.dot", "ttng.warp_group_dot")


def edit() -> Rewrite:
    return Rewrite("a planted edit")


def with_operand(op: Operation, position: int, new: Value) -> Rewrite:
    return edit().set_operands(op, [new if at == position else old for at, old in enumerate(op.operands)])


def with_attrs(op: Operation, **attrs: Any) -> Rewrite:
    return edit().set_attrs(op, {**op.attrs, **attrs})


def with_predicate(op: Operation, word: str) -> Rewrite:
    return with_attrs(op, predicate=enum_of(op.name, "predicate").number(word))


def renamed(op: Operation, name: str) -> Rewrite:
    return edit().replace(op, Operation(name, op.operands, [op.result.type]))


def passed_through(value: Value, change: Callable[[Value], Value]) -> Rewrite:
    """Every user of `value` gets `change(value)` in its place."""
    new = change(value)
    assert new.producer
    first = [op for op in backward_slice([new]) if op.block is None]
    return edit().insert_after(value, new.producer).replace_uses(value, new, but=first)


def like(value: Value, number: float) -> Value:
    return constant(number, value.type).result


def apply(name: str, left: Value, right: Value | float) -> Value:
    operands = [left, right if isinstance(right, Value) else like(left, right)]
    return Operation(f"arith.{name}", operands, [left.type]).result


def compare(word: str, left: Value, right: Value) -> Value:
    attrs = {"predicate": enum_of("arith.cmpi", "predicate").number(word)}
    return Operation("arith.cmpi", [left, right], [left.type.with_element(I1)], attrs).result


def cast(name: str, value: Value, element: Scalar) -> Value:
    name = "tt.bitcast" if name == "bitcast" else f"arith.{name}"
    return Operation(name, [value], [value.type.with_element(element)]).result


def narrowed(value: Value, element: Scalar) -> Value:
    """`value` after a detour through a narrower type."""
    wide = value.type.element
    assert isinstance(wide, Scalar)
    down, up = ("truncf", "extf") if element.is_float else ("trunci", "extsi")
    return cast(up, cast(down, value, element), wide)


def reshaped(value: Value, shape: tuple[int, ...]) -> Value:
    assert isinstance(value.type, Shaped)
    return Operation("tt.reshape", [value], [value.type.with_shape(shape)]).result


def transposed(value: Value, order: tuple[int, ...] = (1, 0)) -> Value:
    assert isinstance(value.type, Shaped)
    type_ = value.type.with_shape(tuple(value.type.shape[axis] for axis in order))
    return Operation("tt.trans", [value], [type_], {"order": Array(order, I32)}).result


def gives(op: Operation, element: Scalar, *names: str) -> bool:
    return is_a(op, *names) and len(op.results) == 1 and op.result.type.element == element


def depends_on(value: Value, *names: str) -> bool:
    return any(op.name in names for op in backward_slice([value]))


def later(op: Operation) -> Iterator[Operation]:
    """The operations after `op` in its block."""
    while op.next:
        yield (op := op.next)


def earlier_values(op: Operation) -> Iterator[Value]:
    """The values that `op`'s block defines before it, nearest first."""
    block = op.block
    while op.prev:
        yield from (op := op.prev).results
    yield from block.args if block else ()
