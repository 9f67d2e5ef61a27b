"""The smaller modules that one of Triton IR can be cut down to: an operation fewer, and whatever only it needed."""

from collections.abc import Iterator
from typing import NamedTuple

import layoutlab as ll
from layoutlab.ir.build import constant
from layoutlab.ir.core import Module, Operation, Value


class Kernel(NamedTuple):
    text: str

    def source(self) -> str:
        return self.text

    def smaller(self) -> Iterator["Kernel"]:
        """From the last operation back, so that stores go first and take their operands along."""
        module = ll.parse(self.text)
        for at, op in reversed(list(enumerate(module.walk()))):
            if _cut(op):
                yield Kernel(str(_without(module, at)))


def _without(module: Module, position: int) -> Module:
    chosen: list[Operation] = []

    @ll.rule()
    def cut_one(op: Operation) -> ll.Rewrite | None:
        if not chosen:
            chosen.append(list(op.module.walk())[position])
        return _cut(op) if op is chosen[0] else None

    return ll.run(module, cut_one).result


def _cut(op: Operation) -> ll.Rewrite | None:
    """Each result gives way to an operand of its type, such as a loop's first value, or else to a 1."""
    if op.is_terminator or op.name in ("builtin.module", "tt.func", "arith.constant"):
        return None
    rewrite, stand_ins = ll.Rewrite(f"{op.title} is cut", prune=True), []
    for result in op.results:
        if same := [operand for operand in op.operands if operand.type == result.type]:
            stand_ins.append(same[0])
        elif _holds_numbers(result):
            rewrite.insert(one := constant(1, result.type), before=op)
            stand_ins.append(one.result)
        else:
            return None
    return rewrite.replace(op, stand_ins)


def _holds_numbers(value: Value) -> bool:
    return not str(value.type.element).startswith("!")
