"""Asynchronous work: effects that have been started, and that a wait or an mbarrier completes.

    ttg.async_copy_global_to_local %p, %a       queue: a
    ttg.async_commit_group                      queue: a |
    ttg.async_copy_global_to_local %q, %b       queue: a | b
    ttg.async_commit_group                      queue: a | b |
    ttg.async_wait {num = 1}                    queue: b |          a has landed

Under the plain `Choices` an effect happens as it is started. Under the others it happens as late as the waits allow:
only then does it read its buffers, and until then what it writes is undefined. So a result that is used too soon, or a
buffer that is refilled or freed too soon, changes what the run computes; `hazards.py` notes it even if not.
"""

from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from layoutlab.ir.core import Operation
from layoutlab.semantics.execution.clocks import Clock

Effect = Callable[[], None]


class Queue:
    """Effects that finish in the order in which they were started."""

    def __init__(self) -> None:
        self._effects: deque[tuple[Operation, Effect]] = deque()
        self._groups: list[int] = []
        self.started = self.finished = 0

    def add(self, op: Operation, effect: Effect, is_late: bool) -> None:
        self._effects.append((op, effect))
        self.started += 1
        if not is_late:
            self.finish()

    def unfinished(self) -> list[Operation]:
        return [op for op, _ in self._effects]

    def commit(self) -> None:
        """Make a group of the effects that are in none yet."""
        self._groups.append(self.started)

    def before_latest(self, groups: int) -> int:
        """How many effects are in groups that are not among the latest `groups`."""
        return self._groups[-1 - max(groups, 0)] if len(self._groups) > max(groups, 0) else 0

    def wait(self, pending: int) -> None:
        """Finish all but the latest `pending` groups."""
        self.finish(self.before_latest(pending))

    def finish(self, count: int | None = None) -> None:
        """Finish the first `count` effects that were ever started, or all of them."""
        while self.finished < (self.started if count is None else min(count, self.started)):
            self.finished += 1
            self._effects.popleft()[1]()


@dataclass(eq=False)
class InFlight:
    """What one group of warps has started. Each kind of work has its own waits. TMA's loads wait at their mbarrier.

    A TMA store first reads its buffer, in `stores`, and then writes global memory, in `writes`.
    """

    copies: Queue = field(default_factory=Queue)
    stores: Queue = field(default_factory=Queue)
    writes: Queue = field(default_factory=Queue)
    wgmmas: Queue = field(default_factory=Queue)
    tensor_core: Queue = field(default_factory=Queue)
    clock: Clock = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.clock[self] = 1

    def release(self) -> Clock:
        """What others learn from a signal that these warps give now. What they do next comes at a later time."""
        known = dict(self.clock)
        self.clock[self] += 1
        return known

    def time_of(self, queue: Queue, number: int) -> tuple[Hashable, int]:
        """By whose clock, and when, the effect with that number in `queue` is finishing."""
        return (queue, number) if queue is self.tensor_core else (self, self.clock[self])

    def tensor_core_clock(self) -> Clock:
        """What is known once all that the tensor core has been given so far has finished."""
        return self.clock | {self.tensor_core: self.tensor_core.started}

    def finish_writing(self) -> None:
        """What is on its way to global memory gets there, even if the program has ended."""
        for queue in (self.copies, self.stores, self.writes):
            queue.finish()
