"""Pairs of accesses to one cell that a barrier or a fence orders in one run, and nothing orders in another.

    before:  store %x[3] by lane 3;  barrier;  load %x[3] by lane 0         ordered
    after:   store %x[3] by lane 3;            load %x[3] by lane 0         unordered, and across threads: a race

Operations have no counterparts in another module, but cells do. So each cell's pairs are counted, and a race is the
rewrite's only if its cell has more unordered pairs than it had. A race that both modules have is the program's own,
even if only a change of layout has brought it about: Triton doesn't promise which thread makes an access.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from layoutlab.semantics.checking.synchronization.log import Access, Barrier, Buffer, Strand
from layoutlab.semantics.checking.synchronization.orderings import PROXY, promise_for
from layoutlab.semantics.checking.synchronization.threads import UNKNOWN, Threads, is_asynchronous_proxy
from layoutlab.semantics.execution.numbers import Array

ORDERED, ONE_THREAD, ANY_THREADS, RACING = range(4)


class Kind(NamedTuple):
    buffer: Buffer
    first_writes: bool
    second_writes: bool
    needs_fence: bool
    """Whether it takes a proxy fence to order them, and not a barrier."""


class Pairs(NamedTuple):
    """For each of some `cells`, an access among `history` and a later one, `second`; their threads; how they stand."""

    history: Sequence[Access]
    second: Access
    cells: Array
    firsts: Array
    threads: tuple[Array, Array]
    states: Array


class Race(NamedTuple):
    first: Access
    second: Access
    cell: int
    threads: tuple[int, int]
    state: int
    needs_fence: bool


class _Latest:
    """For each cell, its latest write, or its reads since the latest barrier: two threads, and their accesses."""

    def __init__(self, size: int) -> None:
        self.at = np.full(size, -1)
        self.threads, self.accesses = np.zeros((2, size), int), np.zeros((2, size), int)

    def enter(self, at: int, cells: Array, threads: Threads, stays: Array = False) -> None:
        """Where the earlier ones stay, the lowest and the highest of all threads are kept."""
        for end, beats in enumerate((np.less, np.greater)):
            taken = np.logical_not(stays) | beats(threads[end], self.threads[end, cells])
            self.threads[end, cells[taken]], self.accesses[end, cells[taken]] = threads[end][taken], at
        self.at[cells] = at


class _Allocation:
    """One group's accesses to one allocation, each with how often each promise had been made before it."""

    def __init__(self) -> None:
        self.history: list[Access] = []
        self.made: list[Counter[str]] = []

    def pairs(self) -> Iterator[tuple[Kind, Pairs]]:
        self._cells = np.unique(np.concatenate([access.cells for access in self.history]))
        self._space = self.history[0].buffer.space
        needed = (promise_for(self._space, False), promise_for(self._space, True), PROXY)
        self._epochs = {promise: np.array([made[promise] for made in self.made]) for promise in needed}
        self._is_atomic = np.array([access.verb == "updates" for access in self.history])
        self._needs_fence = np.array([one.is_of_memdesc and not is_asynchronous_proxy(one.op) for one in self.history])
        reads, writes = _Latest(len(self._cells)), _Latest(len(self._cells))
        for at, access in enumerate(self.history):
            cells, threads = self._distinct(access)
            yield from self._with(writes, True, at, cells, threads, writes.at[cells] >= 0)
            is_read = reads.at[cells] > writes.at[cells]
            if access.writes:
                yield from self._with(reads, False, at, cells, threads, is_read)
                writes.enter(at, cells, threads)
            else:
                epochs = self._epochs[needed[0]]
                reads.enter(at, cells, threads, is_read & (epochs[reads.at[cells]] == epochs[at]))

    def _distinct(self, access: Access) -> tuple[Array, Threads]:
        """Several elements of a tile may be one cell."""
        assert access.threads
        order = np.argsort(access.cells, kind="stable")
        cells, starts = np.unique(access.cells[order], return_index=True)
        lowest, highest = (np.broadcast_to(numbers, order.shape)[order] for numbers in access.threads)
        threads = Threads(np.minimum.reduceat(lowest, starts), np.maximum.reduceat(highest, starts))
        return np.searchsorted(self._cells, cells), threads

    def _with(
        self, latest: _Latest, writes: bool, at: int, cells: Array, threads: Threads, meets: Array
    ) -> Iterator[tuple[Kind, Pairs]]:
        second = self.history[at]
        meets = meets & ~(self._is_atomic[at] & self._is_atomic[latest.at[cells]])
        cells, (lowest, highest) = cells[meets], threads.at(meets)
        if not len(cells):
            return
        end = (latest.threads[0, cells] == highest).astype(int)  # of the ends of both, two that differ if any do
        named = latest.threads[end, cells], np.where(latest.threads[end, cells] == highest, lowest, highest)
        states = np.select([np.minimum(*named) == UNKNOWN, named[0] == named[1]], [ANY_THREADS, ONE_THREAD], RACING)
        kind, firsts = Kind(second.buffer, writes, second.writes, False), latest.at[cells]
        epochs = self._epochs[promise_for(self._space, writes)]
        states = np.where(epochs[firsts] < epochs[at], ORDERED, states)
        yield kind, Pairs(self.history, second, self._cells[cells], latest.accesses[end, cells], named, states)
        if is_asynchronous_proxy(second.op) and self._space == "local" and (own := self._needs_fence[firsts]).any():
            states = np.where(self._epochs[PROXY][firsts[own]] < self._epochs[PROXY][at], ORDERED, RACING)
            pairs = Pairs(self.history, second, self._cells[cells[own]], firsts[own], named, states)
            yield kind._replace(needs_fence=True), pairs


def _all_pairs(strands: Sequence[Strand]) -> dict[Kind, list[Pairs]]:
    found = defaultdict(list)
    for strand in strands:
        allocations: dict[int, _Allocation] = defaultdict(_Allocation)
        made = Counter[str]()
        for event in strand.events:
            if isinstance(event, Barrier):
                made = made + Counter(event.promises)
            elif event.cells is not None:
                allocation = allocations[id(event.allocation) if event.is_of_memdesc else event.allocation]
                allocation.history.append(event)
                allocation.made.append(made)
        for allocation in allocations.values():
            for kind, pairs in allocation.pairs() if len(allocation.history) > 1 else ():
                found[kind].append(pairs)
    return found


def _counts(all_pairs: Sequence[Pairs], cells: Array) -> Array:
    """For each state, how many pairs each of these sorted cells has in it."""
    counts = np.zeros((4, len(cells)), int)
    for pairs in all_pairs:
        found = np.searchsorted(cells, pairs.cells).clip(max=len(cells) - 1)
        is_among = cells[found] == pairs.cells
        counts[pairs.states[is_among], found[is_among]] += 1
    return counts


def no_longer_ordered(before: Sequence[Strand], after: Sequence[Strand]) -> Iterator[Race]:
    """An example for each buffer, kind of pair and state that has any."""
    ours = _all_pairs(before)
    for kind, theirs in _all_pairs(after).items():
        cells = np.unique(np.concatenate([pairs.cells for pairs in theirs]))
        old, new = _counts(ours.get(kind, ()), cells), _counts(theirs, cells)
        is_argument = isinstance(kind.buffer.key, int)  # other buffers may have been mistaken for each other
        had_order = old[ORDERED] > (0 if is_argument else new[ORDERED])
        lost = had_order & (new[ONE_THREAD:].sum(0) > old[ONE_THREAD:].sum(0))
        for state in (RACING, ANY_THREADS, ONE_THREAD):
            if len(affected := cells[lost & (new[state] > old[state])]):
                yield _example(theirs, int(affected[0]), state, kind.needs_fence)


def _example(all_pairs: Sequence[Pairs], cell: int, state: int, needs_fence: bool) -> Race:
    pairs, at = next(
        (pairs, at) for pairs in all_pairs for at in np.flatnonzero((pairs.cells == cell) & (pairs.states == state))
    )
    threads = int(pairs.threads[0][at]), int(pairs.threads[1][at])
    return Race(pairs.history[pairs.firsts[at]], pairs.second, cell, threads, state, needs_fence)
