"""Global accesses that may touch the same bytes, and what keeps them in order.

    %x = tt.load %p          a thread reads its elements,
    tt.store %p, %y          and then overwrites them

Nothing makes one warp wait for another here. If the store took another layout, or other warps loaded copies, one warp
could write what another has yet to read. So two such accesses must stay in the same warps, or have a barrier between.

%p may also be two arguments: callers often pass one buffer as both the input and the output. The IR can't show that, so
every load is taken to be of what a later store of the same shape and type overwrites.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

from layoutlab.ir.core import Operation, Value
from layoutlab.ir.flow import pointer_roots
from layoutlab.ir.types import Pointer
from layoutlab.notations.triton.tile import Bases
from layoutlab.passes.triton.choose_layouts.barriers import is_barrier, may_wait
from layoutlab.passes.triton.choose_layouts.nodes import encoding_of
from layoutlab.passes.triton.choose_layouts.placement import placement
from layoutlab.semantics.layouts.context import context_of
from layoutlab.semantics.profile import GlobalAccess, global_access


class Race(NamedTuple):
    """Two accesses that nothing keeps in order, with the bases of each one's warps; None where it has no tensor."""

    first: Operation
    second: Operation
    warps: tuple[Bases | None, Bases | None]


class RaceGuard:
    """Remembers what was unordered in the kernel as it came, where the accesses evidently don't meet."""

    def __init__(self, function: Operation) -> None:
        self._function = function
        self.has_work = context_of(function).warps > 1 and any(_meeting(function))
        """Whether any layouts could make a race."""
        self._apart = {(race.first, race.second) for race in _unordered(function, may_wait)}
        self._as_before = set(_unordered(function, is_barrier))

    def new_races(self, originals: Mapping[Operation, Operation]) -> list[Race]:
        """In the function as it is now. A load that is a copy is named by its original."""
        now = (
            race._replace(first=originals.get(race.first, race.first))
            for race in _unordered(self._function, is_barrier)
        )
        return [race for race in now if race not in self._as_before and (race.first, race.second) not in self._apart]


def _unordered(function: Operation, orders: Callable[[Operation], bool]) -> Iterator[Race]:
    if context_of(function).warps == 1:
        return
    position = {op: at for at, op in enumerate(function.walk())}
    barriers = list(filter(orders, position))
    for first, second in _meeting(function):
        blocks = {op.block for end in (first.op, second.op) for op in (end, *end.ancestors)}
        between = (op for op in barriers if position[first.op] < position[op] < position[second.op])
        if not _in_same_warps(first, second) and not any(op.block in blocks for op in between):
            yield Race(first.op, second.op, (_warps(first), _warps(second)))


def _meeting(function: Operation) -> Iterator[tuple[GlobalAccess, GlobalAccess]]:
    buffers, accesses = racing_accesses(function), filter(None, map(global_access, function.walk()))
    return (pair for pair in combinations(accesses, 2) if _may_meet(*pair, buffers))


def _may_meet(first: GlobalAccess, second: GlobalAccess, buffers: Mapping[Operation, Value]) -> bool:
    if first.op in buffers and buffers[first.op] is buffers.get(second.op):
        return (first.writes or second.writes) and not first.kind == second.kind == "atomic"
    is_alike = (first.element, first.pointer.type.shape) == (second.element, second.pointer.type.shape)
    return is_alike and (first.kind, second.kind) == ("ld", "st")


def _warps(access: GlobalAccess) -> Bases | None:
    held = access.held
    return placement(encoding_of(held), held.type.shape).warps if held else None


def _in_same_warps(first: GlobalAccess, second: GlobalAccess) -> bool:
    """Whether one warp alone makes both accesses to each element."""
    warps = _warps(first)
    return warps is not None and warps == _warps(second) and all(map(any, warps))


def racing_accesses(function: Operation) -> dict[Operation, Value]:
    """Each access that shares a buffer with another, one of the two being a write; and a name for the buffer."""
    accesses = list(filter(None, map(global_access, function.walk())))
    roots = {access.op: _roots(access.pointer, function) for access in accesses}
    buffer_of: dict[Value, Value] = {}
    for found in roots.values():
        joined = {buffer_of.setdefault(root, root) for root in found}
        buffer_of |= {root: buffer_of[found[0]] for root, buffer in buffer_of.items() if buffer in joined}
    sharing = defaultdict(list)
    for access in accesses:
        sharing[buffer_of[roots[access.op][0]]].append(access)
    return {
        access.op: buffer
        for buffer, group in sharing.items()
        if len(group) > 1 and any(access.writes for access in group)
        for access in group
    }


def _roots(pointer: Value, function: Operation) -> list[Value]:
    """The arguments that a pointer may come from. One that was loaded, or made from a number, may be any of them."""
    arguments = [arg for arg in function.body.args if isinstance(arg.type.element, Pointer)]
    return [one for root in pointer_roots(pointer) for one in ([root] if root in arguments else [root, *arguments])]
