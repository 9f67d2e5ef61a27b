"""What the integers behind a pointer or a descriptor are for, where small numbers would exercise nothing.

    a scale of `tt.dot_scaled`        "exponents": 3 would scale by 2 ** -124, so they are near 127
    its 4-bit operand                 "nibbles": 3 would leave every other number 0, so they are any byte
    the operand of `tt.int_to_ptr`    "addresses": aligned, and far apart

As in `argument_roles.py`, a wrong guess only makes a run less useful.
"""

from collections.abc import Iterable, Iterator

from layoutlab.ir.core import Operation, Value
from layoutlab.ir.enums import enum_word
from layoutlab.ir.flow import all_phis, reachable
from layoutlab.ir.match import is_a
from layoutlab.ir.types import Descriptor, Pointer


def data_roles(functions: Iterable[Operation]) -> dict[int, str]:
    """By the position of the argument."""
    roles: dict[int, str] = {}
    for function in functions:
        uses = [use for op in reachable(function) for use in _special_uses(op)]
        for role in sorted({role for role, _ in uses}, reverse=True):
            found = origins(function, [value for kind, value in uses if kind == role])
            roles |= {at: role for at, arg in enumerate(function.body.args) if arg in found and _points(arg)}
    return roles


def _special_uses(op: Operation) -> Iterator[tuple[str, Value]]:
    if is_a(op, "tt.dot_scaled", "ttng.tc_gen5_mma_scaled"):
        for name in "ab":
            yield from (("exponents", scale) for scale in op.group(f"{name}_scale"))
            if enum_word(op, f"{name}_elem_type" if op.name == "tt.dot_scaled" else f"{name}_type") == "e2m1":
                yield "nibbles", op.group(name)[0]
    elif is_a(op, "ttg.fp4_to_fp"):
        yield "nibbles", op.operands[0]
    elif is_a(op, "tt.int_to_ptr"):
        yield "addresses", op.operands[0]


def _points(value: Value) -> bool:
    return isinstance(value.type.element, Pointer | Descriptor)


def origins(function: Operation, values: list[Value]) -> set[Value]:
    """The values that these are computed or loaded from, through buffers too, but not what indexes them."""
    incoming = {value: phi.incoming for phi in all_phis(function.parent or function) for value in phi.values}
    found: set[Value] = set()
    while values:
        if (value := values.pop()) in found:
            continue
        found.add(value)
        values += incoming.get(value, ())
        if (op := value.producer) and value not in incoming and not is_a(op, "tt.int_to_ptr"):
            values += _data_operands(op)
        for user in value.users if value.type.kind == "memdesc" or _points(value) else ():
            if user.signature and ("dest" in dict(user.signature.groups) and value in user.group("dest")):
                values += [operand for operand in _data_operands(user) if operand.type.shape or _points(operand)]
            elif is_a(user, "ttng.tensormap_create") and value is user.operands[0]:
                values += user.group("base")
            elif value.type.kind == "memdesc":
                values += [result for result in user.results if result.type.kind == "memdesc"]
    return found


def _data_operands(op: Operation) -> list[Value]:
    return list(filter(_points, op.operands)) or list(op.operands)
