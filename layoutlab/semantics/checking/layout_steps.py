"""Proving a step that changes only layouts by looking at what it changed, and not at the whole module.

    %b = math.exp %a : tensor<8xf32>     =>     %t = builtin.unrealized_conversion_cast %a : ... to tensor<8xf32, #one>
                                                %b = math.exp %t : tensor<8xf32, #one>

Erasure leaves the cast out, and `math.exp` is what it was, of the value that it had. So the modules are the same once
layouts are erased. If the first verifies, then so does the second, provided that those two operations and the users of
%b verify, and that %t is defined before its use.

That only vouches for the modules in between. The two ends of a series of such steps are compared whole.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Protocol

from layoutlab.errors import Error
from layoutlab.ir.core import Operation, Value
from layoutlab.ir.dominance import Dominance
from layoutlab.ir.match import definer
from layoutlab.ir.types import is_tensor
from layoutlab.ir.verify import verify_operation
from layoutlab.semantics.checking.erasure import MOVES, Numbering, erased
from layoutlab.semantics.layouts.verifier import vouches_for


class Replay(Protocol):
    """A copy of the module that follows a trace's steps: see `passes/engine/replay.py`."""

    def placed(self, step: Any) -> list[str] | None: ...
    def is_before(self, step: Any) -> bool: ...
    def edited(self, step: Any) -> list[Operation | Value]: ...
    def apply(self, step: Any) -> list[Operation]: ...


def may_be_local(replay: Replay, step: Any) -> bool:
    """A quick look, which copies nothing."""
    placed = replay.placed(step)
    return placed is not None and set(placed) <= set(MOVES)


class LayoutSteps:
    """Takes steps that follow one another and `may_be_local`, from a module that verifies, until one is not proved."""

    def __init__(self, replay: Replay, numbering: Numbering) -> None:
        self._replay, self._numbering, self._dominance = replay, numbering, Dominance()

    def proves(self, step: Any) -> bool:
        ops = _affected(self._replay.edited(step))
        if not all(map(_is_plain, ops)) or not _verify(ops):
            return False
        meanings, moves = {op: self._meaning(op) for op in ops}, set(filter(self._is_move, ops))
        added = self._replay.apply(step)
        kept = [op for op in ops if op.block]
        return (
            all(op in moves for op in ops if not op.block)
            and all(self._is_move(op) and _is_plain(op) for op in added)
            and all(self._is_in_view(value, op) for op in added + kept for value in op.operands)
            and _verify(added + kept)
            and all(self._meaning(op) == meanings[op] for op in kept)
        )

    def _is_in_view(self, value: Value, user: Operation) -> bool:
        owner = definer(value)
        return owner is not None and owner.block is not None and self._dominance.dominates(value, user)

    def _is_move(self, op: Operation) -> bool:
        return op.name in MOVES and self._numbering.only_moves(op) and is_tensor(op.result.type)

    def _source(self, value: Value) -> Value:
        while value.producer and self._is_move(value.producer):
            value = value.producer.operands[0]
        return value

    def _meaning(self, op: Operation) -> Hashable:
        sources = tuple(map(self._source, op.operands))
        if self._is_move(op):
            return sources
        return self._numbering.description(op), sources, tuple(erased(value.type) for value in op.defined)


def _affected(edited: Iterable[Operation | Value]) -> list[Operation]:
    """The operations that are edited, and those that define or use a value that is."""
    groups = ([each] if isinstance(each, Operation) else [definer(each), *each.users] for each in edited)
    return list(dict.fromkeys(op for group in groups for op in group if op))


def _is_plain(op: Operation) -> bool:
    """Whether nothing rests on it but its neighbours, and erasure leaves out the layouts of where it stands."""
    is_symbol = op.has("function") or op.name == "builtin.module"
    return op.block is not None and not is_symbol and all(outer.signature for outer in op.ancestors)


def _verify(ops: Sequence[Operation]) -> bool:
    """What a terminator passes on must fit the operation around it, and either of them may hold that rule."""
    holders = [op.parent if op.is_terminator and op.parent else op for op in ops]
    ends = [block.last for op in holders if not op.has("function") for block in op.blocks if block.last]
    try:
        for op in dict.fromkeys([*ops, *holders, *ends]):
            verify_operation(op)
            if not vouches_for(op):
                return False
    except Error:
        return False
    return True
