"""What a function's integer arguments are for, so that values can be chosen that exercise it.

In `scf.for %k = %c0 to %K step %c32`, %K has the role ("trips", 32): each 32 of it are one iteration. In a mask
`offsets < splat(%n)` of 512 elements, %n has the role ("limit", 512). In
`cdiv(%M, 128) * cdiv(%N, 64)`, %M has the role ("tiles", 128). A wrong guess only makes a run less useful.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from layoutlab.ir.core import Operation, Value
from layoutlab.ir.dialects import COMPARISONS
from layoutlab.ir.flow import COUNTED_LOOPS, Use, all_phis, reachable
from layoutlab.ir.match import behind, literal_of
from layoutlab.ir.types import Descriptor, Pointer
from layoutlab.semantics.execution.arith import DIVISIONS
from layoutlab.semantics.execution.numbers import is_float
from layoutlab.semantics.execution.tensors import grid_axis

Sources = dict[int, float]
"""For the position of each argument that a value follows, how much of the argument makes one of the value."""

_CARRY = ("arith.", "affine.", "tt.splat", "tt.broadcast", "tt.expand_dims", "ttg.convert_layout", "builtin.")


class Role(NamedTuple):
    kind: str
    size: int = 0


def constant(value: Value) -> int | None:
    """The integer that `value` is, or is a splat of."""
    number = literal_of(behind(value, ("tt.splat", "ttg.convert_layout", "builtin.unrealized_conversion_cast")))
    return int(number) if isinstance(number, int) else None


def _steps(values: Iterable[Value]) -> list[int]:
    """What is added to those of `values` that may be the counter of a loop made of `scf.while` or branches."""
    adds = [user for value in values if not value.producer for user in value.users if user.name == "arith.addi"]
    return [abs(step) for add in adds for step in map(constant, add.operands) if step]


class Roles:
    """`widest` is the longest dimension of a tensor or vector, and `axes` those of the grid that are looked at."""

    def __init__(self, functions: Iterable[Operation]) -> None:
        self.of: dict[int, set[Role]] = {}
        self.constants: set[int] = set()
        self.axes: set[int] = set()
        self.widest = 1
        self.asks_grid = False
        for function in functions:
            self._sources: dict[Value, Sources] = {arg: {at: 1.0} for at, arg in enumerate(function.body.args)}
            ops = reachable(function)
            forwarded = {
                use: phi.values for op in ops if op.has("function") for phi in all_phis(op) for use in phi.uses
            }
            for op in ops:
                if op.signature:
                    self._note(op)
                    self._follow(op)
                    for at, operand in enumerate(op.operands):
                        self._forward(operand, forwarded.get(Use(op, at), ()))

    def _give(self, values: Iterable[Value], kind: str, size: int = 0) -> None:
        for value in values:
            for position, scale in self._sources.get(value, {}).items():
                self.of.setdefault(position, set()).add(Role(kind, max(1, min(round(size * scale), 1 << 30))))

    def _note(self, op: Operation) -> None:
        shapes = [value.type.shape for value in op.results if value.type.kind != "memref"]
        extent = max([1, *(size for shape in shapes for size in shape)])
        self.widest = max(self.widest, extent)
        constants = [number for number in map(constant, op.operands) if number is not None]
        groups = dict(op.signature.groups if op.signature else ())
        if op.name in ("tt.get_program_id", "tt.get_num_programs"):
            self.axes.add(grid_axis(op))
            self.asks_grid |= op.name == "tt.get_num_programs"
        elif op.name in COUNTED_LOOPS:
            step = constant(op.operands[2]) if op.name == "scf.for" else op.attrs["step"]
            self._give(op.group("upper"), "trips", step or 4)
            self._give(op.group("lower") + op.operands[2 : 3 * (op.name == "scf.for")], "small")
        elif op.name in COMPARISONS or op.name.startswith(("arith.min", "arith.max")):
            self.constants.update(constants)
            self._give(op.operands, "limit", extent if extent > 1 else 0)
            for number in constants if extent == 1 else ():
                self._give(op.operands, "near", number)
            for step in _steps(op.operands) if extent == 1 else ():
                self._give(op.operands, "trips", step)
        elif op.name in DIVISIONS:
            self._give(op.operands[1:], "limit", extent)
        elif op.name == "arith.muli" and extent == 1 and all(map(self._counts_tiles, op.operands)):
            self._give(op.operands, "tiles", 1)
        elif op.name == "arith.muli" and (not constants or extent > 1):
            self._give(op.operands, "stride")
        elif op.name == "tt.make_tensor_ptr" and isinstance(op.result.type, Pointer):
            self._note_tensor(op.operands[1:], block := op.result.type.pointee.shape, op.operands[1 + len(block) :])
        elif op.name == "tt.make_tensor_descriptor" and isinstance(op.result.type, Descriptor):
            self._note_tensor(op.group("shape"), op.result.type.block.shape, op.group("strides"))
        elif op.name == "ttng.tensormap_create":
            self._note_tensor(op.group("shape"), [constant(size) or 1 for size in op.group("box")], op.group("strides"))
        elif "indices" in groups and "desc" in groups:
            self._give(op.group("indices")[-1:], "aligned")
        elif "indices" in groups:
            self._give(op.group("indices"), "small")

    def _counts_tiles(self, value: Value) -> bool:
        return bool(scales := self._sources.get(value, {}).values()) and min(scales) > 1

    def _note_tensor(self, shape: Sequence[Value], block: Sequence[int], strides: Sequence[Value]) -> None:
        self.widest = max([self.widest, *block])
        for extent, size in zip(shape, block, strict=False):
            self._give([extent], "limit", size)
        self._give(strides[: len(block)], "stride")

    def _forward(self, operand: Value, receivers: Iterable[Value]) -> None:
        for value in receivers if self._sources.get(operand) else ():
            self._sources.setdefault(value, self._sources[operand])

    def _follow(self, op: Operation) -> None:
        sources = self._sources
        if op.name in ("tt.addptr", "tt.load") and not op.result.type.shape:  # the numbers behind a pointer
            sources[op.result] = {} if is_float(op.result.type) else sources.get(op.operands[0], {})
        elif op.name.startswith(_CARRY) and len(op.results) == 1 and op.name not in COMPARISONS:
            operands, factor = op.operands, 1.0
            if op.name == "arith.muli" or op.name in DIVISIONS:
                number = constant(operands[1]) or (op.name == "arith.muli" and constant(operands[0]))
                if not number or "rem" in op.name:
                    return
                factor = 1 / abs(number) if op.name == "arith.muli" else abs(number)
            sources[op.result] = {
                at: min(scale * factor, 2.0**30) for value in operands for at, scale in sources.get(value, {}).items()
            }
