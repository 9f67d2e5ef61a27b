"""Warp specialization. The regions of a `ttg.warp_specialize` take turns: each runs until it must wait at an mbarrier.

    default:      wait full[0] ............................. load, arrive empty[0], wait full[1], load, ...
    partition0:                 fill 0, fill 1, wait empty[0] ......

Which goes first is among the `Choices`. When all that are left wait, that is a deadlock. The interpreter is recursive,
so each region runs on a stack of its own, a greenlet.
"""

from collections.abc import Sequence
from contextvars import copy_context
from typing import Any

from layoutlab.ir.core import Block, Operation
from layoutlab.ir.dialects.warp_specialization import partitions
from layoutlab.semantics.execution.clocks import History, learn
from layoutlab.semantics.execution.control import given
from layoutlab.semantics.execution.interpreter import Run, Waiting, deadlock
from layoutlab.semantics.execution.registry import semantics


class _Partition:
    def __init__(self, name: str, run: Run, region: Sequence[Block], arguments: Sequence[Any]) -> None:
        from greenlet import getcurrent, greenlet  # `optimize` and `tune` must run without it

        self.name, self.run = name, run
        self.waiting: Waiting | None = None
        self.results: Sequence[Any] = ()
        self.stack = greenlet(lambda: run.region(region, arguments))
        self.stack.gr_context = copy_context()  # numpy keeps its handling of errors there
        run.pause = getcurrent().switch

    def can_go_on(self) -> bool:
        return self.waiting is None or self.waiting.is_over()

    def take_turn(self) -> None:
        answer = self.stack.switch()
        self.waiting, self.results = (None, answer) if self.stack.dead else (answer, ())


@semantics("ttg.warp_specialize", lanes="whole")
def _specialize(run: Run, op: Operation, *captures: Any) -> Any:
    """The default region runs on the same warps as the code around it, so it has the same work in flight."""
    run.notes.blocks.update(op.regions[1])
    captures += tuple(map(run.value, op.regions[1][0].terminator.operands))
    default = _Partition("the default partition", run.fork(run.in_flight), op.regions[0], ())
    others = [
        _Partition(f"partition{at}", run.fork(), region, captures) for at, (region, _) in enumerate(partitions(op))
    ]
    known = run.in_flight.release()
    for partition in others:
        learn(partition.run.in_flight.clock, known)
    if run.hazards:
        run.hazards.history = run.hazards.history or History()
    live = list(run.choices.ordered([default, *others]))
    try:
        while live := [partition for partition in live if not partition.stack.dead]:
            run.spend(op, len(live) // 16)
            if not (ready := [partition for partition in live if partition.can_go_on()]):
                raise deadlock({one.name: one.waiting for one in (default, *others) if one.waiting})
            for partition in ready:
                partition.take_turn()
    finally:
        for partition in filter(lambda partition: partition.stack, live):
            partition.stack.throw()
    for partition in others:
        run.resources.left_in_flight.append(partition.run.in_flight)
        learn(run.in_flight.clock, partition.run.in_flight.clock)
    return given(op, default.results)
