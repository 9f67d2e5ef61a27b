"""Numbers that small inputs never reach, though a rewrite turns on them.

    before   arith.minsi %x, 127
    after    arith.minsi %x, 128        so some runs have 126, 127, 128, 129, ... among their data

A boundary is a constant that a value is compared with, divided by, shifted by or masked with, or the first number that
a narrowing cast loses. It counts where the operation is edited, or feeds an edit, or decides whether one has an effect.
Likewise `pid % 8` needs a grid of more than eight programs, and `%i % 16` a loop of more than sixteen trips.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

from layoutlab.ir.core import Operation, Value
from layoutlab.ir.dialects import COMPARISONS
from layoutlab.ir.flow import is_loop
from layoutlab.ir.match import definer
from layoutlab.ir.types import Scalar
from layoutlab.semantics.checking.coverage.changes import Change, constant_of, reads
from layoutlab.semantics.execution.arith import DIVISIONS
from layoutlab.semantics.execution.numbers import epsilon, is_float, is_number, width
from layoutlab.semantics.execution.tensors import grid_axis

_SMALL, _LARGE = 4, 1 << 16
"""Ordinary data reach the first; a product of two floats past the second may overflow."""
_THRESHOLDS = (
    *COMPARISONS,
    *DIVISIONS,
    "arith.min",
    "arith.max",
    "arith.andi",
    "arith.remf",
    "tt.clampf",
    "math.clampf",
)
NARROWING = ("arith.trunci", "arith.index_cast", "arith.index_castui")
_MOST = 8


def of_data(changes: Sequence[Change]) -> tuple[float, ...]:
    """The numbers around them. Python ints are for integer data, and floats for float data."""
    numbers = _boundaries(changes, _data)
    whole = [near for n in numbers if abs(n) > _SMALL for near in (n - 1, n, n + 1, 2 * n + 1, -n)]
    return (*whole, *(near for n in numbers if isinstance(n, float) and abs(n) < 1 / 8 for near in (n / 2, n, 2 * n)))


def of_programs(changes: Sequence[Change], axis: int) -> list[int]:
    def ids(change: Change) -> Iterable[Value]:
        return (op.result for op in change.ops if op.name == "tt.get_program_id" and grid_axis(op) == axis)

    return _whole(_boundaries(changes, ids))


def of_trips(changes: Sequence[Change]) -> list[int]:
    def carried(change: Change) -> Iterable[Value]:
        args = (arg for op in change.everything for block in op.blocks for arg in block.args)
        return (arg for arg in args if _is_in_loop(arg, change) and isinstance(arg.type, Scalar))

    return _whole(_boundaries(changes, carried))


def of_argument(changes: Sequence[Change], position: int) -> list[int]:
    """Of a scalar, or of the numbers behind a pointer."""
    numbers = _boundaries(changes, lambda change: [change.function.body.args[position]], through_memory=True)
    return [number for number in numbers if isinstance(number, int) and abs(number) > _SMALL]


def _is_in_loop(arg: Value, change: Change) -> bool:
    """Of a loop, or of a block that branches may come back to."""
    op = definer(arg)
    return op is not None and (is_loop(op) or arg.owner is not op.body)


def _whole(numbers: Iterable[float]) -> list[int]:
    return [number for number in numbers if isinstance(number, int) and number >= _SMALL]


def has_only_scalars(function: Operation) -> bool:
    """Then its integers are data. Beside arrays, they are sizes and strides."""
    return all(isinstance(arg.type, Scalar) for arg in function.body.args)


def _data(change: Change) -> Iterator[Value]:
    are_all = has_only_scalars(change.function)
    yield from (arg for arg in change.function.body.args if are_all or is_float(arg.type) or arg.type.shape)
    yield from (value for op in change.everything if reads(op) for value in op.results if is_number(value.type.element))


def _boundaries(
    changes: Sequence[Change], sources: Callable[[Change], Iterable[Value]], through_memory: bool = False
) -> list[float]:
    """Those of the values that follow from `sources`. The edits' own come first."""
    own: list[float] = []
    others: list[float] = []
    for change in changes:
        following, edited = set(sources(change)), set(change.edited)
        for op in change.everything:
            if following.isdisjoint(op.operands) or not op.signature or (reads(op) and not through_memory):
                continue
            following.update(op.defined)
            if op in edited:
                own += _boundaries_at(op, change.is_first)
            elif not change.feeding.isdisjoint(op.results) or op in change.affected:
                others += (n for n in _boundaries_at(op, True) if isinstance(n, int) or abs(n) <= _LARGE)
    unique = {(type(number), number): number for number in own + others if number and abs(number) < 2**128}
    return list(unique.values())[:_MOST]


def _boundaries_at(op: Operation, may_round: bool) -> Iterator[float]:
    """More precision than before is no fault, so where the first function rounds is no boundary."""
    constants = [number for number in map(constant_of, op.operands) if number is not None]
    constants = [number if isinstance(number, float) else int(number) for number in constants]
    if op.name.startswith(_THRESHOLDS):
        yield from constants
        yield from (number + 1 for number in constants if op.name == "arith.andi")
    elif op.name in ("arith.shrsi", "arith.shrui"):
        yield from (2**bits for bits in constants if 0 <= bits < 64)
    elif op.name in NARROWING and (bits := width(op.result.type.element)) < width(op.operands[0].type.element):
        yield from (2 ** (bits - 1), 2**bits)
    elif op.name in ("arith.truncf", "tt.fp_to_fp") and not may_round:
        yield 2 / epsilon(op.result.type.element)
