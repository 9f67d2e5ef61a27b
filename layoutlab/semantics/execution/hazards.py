"""Uses that come too soon or too late, whatever the data are.

    %d = ttng.warp_group_dot %a, %b, %c {isAsync = true}      claims %a and %b for reading, and %d for writing
    ttg.local_store %x, %a                                    a hazard, even if %a holds %x already
    ttng.warp_group_dot_wait %d {pendings = 0}                the claims end

Only a run in which work finishes late looks for them. It notes each kind once and goes on, since the module that it is
compared with may have the same hazard.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from layoutlab.ir.core import Operation
from layoutlab.ir.dialects import CALLS, SELECTS
from layoutlab.ir.flow import is_loop
from layoutlab.notations.triton import Space, space_of
from layoutlab.semantics.execution.buffers import (
    TCGEN05,
    WGMMA_WAITS,
    WGMMAS,
    BufferUse,
    Shuffled,
    Verb,
    allocation_of,
    buffer_uses,
    is_off,
    overlap,
)
from layoutlab.semantics.execution.clocks import History, Past
from layoutlab.semantics.execution.numbers import Array
from layoutlab.semantics.execution.pending import Effect, InFlight

if TYPE_CHECKING:
    from layoutlab.semantics.execution.interpreter import Run

_TAKING_SHARED_MEMORY = ("ttg.local_alloc", "ttg.alloc_tensor", "ttg.convert_layout")
_STILL = {"reads": "reading", "writes": "writing"}


def located(op: Operation) -> str:
    return op.title + (f" on line {op.place.line}" if op.place else "")


class _Claim(NamedTuple):
    op: Operation
    use: BufferUse
    view: Array


class Hazards:
    """Of one run. `found` has a sentence for each, by a key that is the same for its like in another module."""

    def __init__(self, found: dict[Hashable, str]) -> None:
        self.found = found
        self._uses: dict[Operation, list[BufferUse]] = {}
        self._claims: dict[Effect, list[_Claim]] = {}
        self._freed: dict[int, tuple[Operation, Array]] = {}
        """By the id of the allocation, which is kept so that no other gets it."""
        self._unfenced: dict[int, tuple[Operation, Array]] = {}
        """Likewise those that threads have written since the last proxy fence."""
        self._unfinished: dict[int, Operation] = {}
        """The wgmmas in flight, by the id of their result."""
        self._maybe_dead: dict[int, tuple[Operation, _Claim]] = {}
        """By their id, the claimed allocations that have not been named since an operation took shared memory."""
        self.history: History | None = None
        """Kept once the program has split into partitions."""
        self._current: list[_Claim] = []
        self.unfenced_maps: dict[int, Operation] = {}
        """The descriptors that have been created and that no fence has acquired yet, by their address."""

    def inspect(self, run: Run, op: Operation, operands: Sequence[Any]) -> None:
        """`op` is about to run."""
        if self._unfinished:
            self._inspect_registers(op, operands)
        if (uses := self._uses.get(op)) is None:
            uses = self._uses[op] = buffer_uses(op)
        if self._claims or self._maybe_dead:
            self._follow_lifetimes(op, operands)
        if op.name == "ttng.fence_async_shared":
            self._unfenced.clear()
        self._current = []
        for use in uses if uses and not is_off(run, op) else ():
            self.touch(run, op, use, run.value(use.value))

    def touch(self, run: Run, op: Operation, use: BufferUse, view: Array) -> None:
        if not isinstance(view, np.ndarray | Shuffled):
            return
        if use.verb == "frees":  # Triton itself frees some buffers twice
            self._freed[id(allocation_of(view))] = op, view
        elif freed := self._freed.get(id(allocation_of(view))):
            self.note(op, use.verb, freed[0], f"{use.value} after {located(freed[0])} has freed it")
        if op.name == "ttg.local_store":
            self.stored(op, view)
        elif use.verb == "reads" and "async_tma" in op.name and (store := self._unfenced.get(id(allocation_of(view)))):
            lacking = "without the ttng.fence_async_shared that TMA needs between them"
            self.note(op, "reads", store[0], f"{use.value} after {located(store[0])} writes it, {lacking}")
        if use.verb != "signals":
            self._meet_claims(op, use, view)
            self._current.append(_Claim(op, use, view))
            if self.history:
                self._meet_history(self.history, run.in_flight, op, use, view)

    def stored(self, op: Operation, view: Array) -> None:
        """Triton makes a TMA store and its fence together. A wgmma's comes in a late pass, so it may be lacking."""
        self._unfenced[id(allocation_of(view))] = op, view

    def claiming(
        self, op: Operation, effect: Effect, when: Callable[[], tuple[Hashable, int]], result: Array = None
    ) -> Effect:
        """`effect`, until which `op` holds the buffers that it has just touched, and its `result`."""

        def finish() -> None:
            for _, use, view in self._claims.pop(finish, ()):
                if self.history:
                    self.history.add(Past(op, use.verb, view, *when()))
            self._unfinished.pop(id(result), None)
            effect()

        self._claims[finish], self._current = self._current, []
        if result is not None:
            self._unfinished[id(result)] = op
        return finish

    def end_program(self) -> None:
        """A buffer is also freed by its last use, so no work on it may be left."""
        for op, use, _ in self._all_claims():
            still = f"it may be {_STILL[use.verb]} {use.value} once that is free"
            self.found.setdefault((op.name, "unfinished"), f"no wait finishes {located(op)}, so {still}")
        for taker, (op, use, _) in self._maybe_dead.values():
            still = f"{located(op)} may still be {_STILL[use.verb]} it"
            self.note(
                taker, "writes", op, f"shared memory that may be that of {use.value}, past its last use, while {still}"
            )
        for state in (
            self._claims,
            self._freed,
            self._unfenced,
            self._unfinished,
            self._maybe_dead,
            self.unfenced_maps,
        ):
            state.clear()
        self.history = None

    def note(self, op: Operation, verb: Verb, other: Operation, what: str) -> None:
        self.found.setdefault((op.name, verb, other.name), f"{located(op)} {verb} {what}")

    def is_claimed(self, buffer: Array) -> bool:
        return any(allocation_of(claim.view) is buffer for claim in self._all_claims())

    def _all_claims(self) -> Iterator[_Claim]:
        return chain.from_iterable(self._claims.values())

    def _follow_lifetimes(self, op: Operation, operands: Sequence[Any]) -> None:
        """Triton gives a buffer's memory to others after its last use. The end of the run shows which that was."""
        if op.name in _TAKING_SHARED_MEMORY and not any(map(_may_come_back, op.ancestors)):
            for claim in self._all_claims():
                if space_of(claim.use.value) is Space.SHARED:
                    self._maybe_dead.setdefault(id(allocation_of(claim.view)), (op, claim))
        for held in operands if self._maybe_dead else ():
            if isinstance(held, np.ndarray | Shuffled):
                self._maybe_dead.pop(id(allocation_of(held)), None)

    def _meet_claims(self, op: Operation, use: BufferUse, view: Array) -> None:
        for other, held, claimed in self._all_claims():
            both_read, in_order = use.verb == held.verb == "reads", op.name in TCGEN05 and other.name in TCGEN05
            if not both_read and not in_order and overlap(view, claimed):
                self._note_claim(op, use, other, held.verb)

    def _meet_history(self, history: History, own: InFlight, op: Operation, use: BufferUse, view: Array) -> None:
        for past in history.unknown_to(own.tensor_core_clock() if op.name in TCGEN05 else own.clock, use.verb, view):
            self.note(
                op, use.verb, past.op, f"{use.value}, and no wait puts that after {located(past.op)} {past.verb} it"
            )
        history.add(Past(op, use.verb, view, own, own.clock[own]))

    def _inspect_registers(self, op: Operation, operands: Sequence[Any]) -> None:
        for at, held in enumerate(operands):
            if (wgmma := self._unfinished.get(id(held))) and not _passes_on(op, at):
                self._note_claim(op, BufferUse(op.operands[at], "reads"), wgmma, "writes")

    def _note_claim(self, op: Operation, use: BufferUse, other: Operation, verb: Verb) -> None:
        self.note(op, use.verb, other, f"{use.value} while {located(other)} may still be {_STILL[verb]} it")


def _may_come_back(outer: Operation) -> bool:
    """Whether the buffers from outside it are kept throughout, for the next iteration or for other partitions."""
    return is_loop(outer) or outer.name == "ttg.warp_specialize"


def _passes_on(op: Operation, at: int) -> bool:
    """Whether it leaves the registers of this operand alone. Each wgmma may add to the one before it."""
    if op.name.startswith(("scf.", "affine.")) or op.name in (*CALLS, *SELECTS, *WGMMA_WAITS):
        return True
    return (op.name in WGMMAS and at == 2) or bool(op.results and not any(result.used_by for result in op.results))
