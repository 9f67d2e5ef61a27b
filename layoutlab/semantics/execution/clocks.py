"""What each partition knows to have happened, whichever order the partitions ran in.

    producer:   local_store %a (time 1);  arrive %full      %full now knows {producer: 1}
    consumer:   wait %full                                  and so does the consumer
                local_load %a                               in order; without the wait, a hazard even if it ran later

These are vector clocks. Besides the partitions, two things keep a time of their own, since their work goes on after
it was started: each partition's tensor core, which counts operations, and each mbarrier, which counts the phases in
which TMA's loads land.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from layoutlab.ir.core import Operation
from layoutlab.semantics.execution.buffers import Shuffled, Verb, allocation_of, overlap
from layoutlab.semantics.execution.numbers import Array

Clock = dict[Hashable, int]


def learn(clock: Clock, other: Clock) -> None:
    clock.update({agent: time for agent, time in other.items() if time > clock.get(agent, 0)})


class Past(NamedTuple):
    """An access that those know of whose clock has reached `time` for `agent`."""

    op: Operation
    verb: Verb
    view: Array
    agent: Hashable
    time: int


class History:
    """For each allocation, each operation's latest access to each part."""

    def __init__(self) -> None:
        self._accesses: dict[int, dict[Hashable, Past]] = defaultdict(dict)

    def add(self, past: Past) -> None:
        start = (past.view.source if isinstance(past.view, Shuffled) else past.view).ctypes.data
        self._accesses[id(allocation_of(past.view))][past.op, past.verb, start] = past

    def unknown_to(self, clock: Clock, verb: Verb, view: Array) -> Iterator[Past]:
        """The accesses that clash with this one, and that nothing has put before it."""
        for past in self._accesses[id(allocation_of(view))].values():
            if clock.get(past.agent, 0) < past.time and not verb == past.verb == "reads" and overlap(view, past.view):
                yield past
