"""Whether each barrier and fence of one run has a counterpart, at the same point, in another.

    store %x; barrier; load %x; store %y        it stands after 1 store to %x, no load of it and no store to %y

A point is how much of each kind of access has been made, so it survives unrolling, inlining and renaming. Where the two
runs don't make the same accesses of a kind in all, it only says whether none, some or all of them have been made.
Accesses that a promise doesn't bear on are left out: a load of what nothing writes may cross a barrier.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from layoutlab.ir.core import Operation
from layoutlab.semantics.checking.synchronization.log import WAITS, Access, Buffer, Strand
from layoutlab.semantics.checking.synchronization.orderings import PROXY, SPACES, THREADS

Kind = tuple[Buffer, str]
Point = Counter[Kind]


class Timeline(NamedTuple):
    """Of one program: all that it accessed, and for each promise where it was made, and by what."""

    total: Point
    points: dict[str, list[tuple[Operation, Point]]]


class Missing(NamedTuple):
    """`op` makes `promise` at a point where the other run doesn't. `is_certain` unless their accesses differ too."""

    op: Operation
    promise: str
    is_certain: bool
    is_rarer: bool
    """Whether the other run makes it at fewer points."""


def _timelines(strands: Sequence[Strand]) -> dict[tuple[int, int, int], Timeline]:
    timelines: dict[tuple[int, int, int], Timeline] = defaultdict(lambda: Timeline(Counter(), defaultdict(list)))
    for strand in strands:
        timeline, point = timelines[strand.program], Point()
        for event in strand.events:
            if isinstance(event, Access):
                point[event.buffer, event.verb] += _weight(event)
            else:
                for promise in sorted(event.promises):
                    timeline.points[promise].append((event.op, point.copy()))
        timeline.total.update(point)
    return timelines


def _weight(access: Access) -> int:
    """Positive, and mostly different for other cells."""
    return 1 if access.cells is None else int((access.cells % 65521 + 1).sum())


def missing(before: Sequence[Strand], after: Sequence[Strand]) -> Iterator[Missing]:
    theirs = _timelines(after)
    for program, old in _timelines(before).items():
        new = theirs[program]
        written = {buffer for buffer, verb in old.total if verb != "reads"}
        for promise in old.points:
            kinds = [kind for kind in old.total if _bears_on(promise, kind[0], kind[0] in written)]
            if kinds or promise not in SPACES:
                yield from _missing(promise, old, new, [kind for kind in kinds if kind in new.total])


def _missing(promise: str, old: Timeline, new: Timeline, kinds: Sequence[Kind]) -> Iterator[Missing]:
    def exact(point: Point, total: Point) -> tuple[int, ...]:
        return tuple(point[kind] for kind in kinds)

    def rough(point: Point, total: Point) -> tuple[int, ...]:
        return tuple(
            point[kind] if old.total[kind] == new.total[kind] else (point[kind] > 0) + (point[kind] == total[kind])
            for kind in kinds
        )

    def places(timeline: Timeline, place: Callable[[Point, Point], tuple[int, ...]]) -> set[tuple[int, ...]]:
        return {place(point, timeline.total) for _, point in timeline.points[promise]}

    exactly, roughly = places(new, exact), places(new, rough)
    is_rarer = len(new.points[promise]) < len(places(old, exact))
    for op, point in old.points[promise]:
        if exact(point, old.total) not in exactly:
            yield Missing(op, promise, rough(point, old.total) not in roughly, is_rarer)


def _bears_on(promise: str, buffer: Buffer, is_written: bool) -> bool:
    """A program that runs before or after this one may write any global memory."""
    if promise.startswith("tt.grid_dependency"):
        return buffer.space == "global" and promise.endswith("wait")
    if promise.startswith(PROXY):
        return buffer.space == "local" and buffer != WAITS
    if promise in (*SPACES, THREADS):
        return is_written and buffer.is_mutable and (promise == THREADS or promise.startswith(buffer.space))
    return is_written or buffer.space == "global"
