"""mbarriers: counters in shared memory that are waited on by the parity of their phase.

    ttng.init_barrier %b, 1                          phase 0 lacks 1 arrival
    ttng.barrier_expect %b, 8192                     phase 0 lacks 8192 bytes
    ttng.async_tma_copy_global_to_local ..., %b      once they land, phase 1 begins, and lacks 1 arrival
    ttng.wait_barrier %b, 0                          passes while the phase is odd

So a wait for parity 1 passes on a fresh barrier, which is how a producer finds its first buffers free.
"""

from collections import deque
from functools import partial
from typing import Any

import numpy as np

from layoutlab.errors import Error, Unsupported
from layoutlab.ir.core import Operation
from layoutlab.ir.dialects.amd import amd_names
from layoutlab.semantics.execution.buffers import is_off
from layoutlab.semantics.execution.clocks import Clock, learn
from layoutlab.semantics.execution.interpreter import Run, Waiting
from layoutlab.semantics.execution.numbers import Array, wrapped
from layoutlab.semantics.execution.pending import Effect, Queue
from layoutlab.semantics.execution.registry import semantics


class Barrier:
    """`pending` has the effects that will signal it. It holds on to its `cell`, so that no other gets that address."""

    def __init__(self, cell: Array, count: int) -> None:
        self.cell, self.count = cell, count
        self.phase, self.arrivals, self.bytes = 0, count, 0
        self.pending: deque[Effect] = deque()
        self.told: Clock = {}
        self.tells: Clock = {}
        """What all signals so far knew, and what those of the phases that are over did."""

    def signal(self, op: Operation, known: Clock, arrivals: int = 0, size: int = 0) -> None:
        """Count arrivals, and bytes that have landed. Negative numbers add to what the phase lacks."""
        if arrivals > self.arrivals:
            raise Error(
                f"{op.title} makes {arrivals} arrivals at an mbarrier that lacks only {self.arrivals}", op.place
            )
        self.arrivals, self.bytes = self.arrivals - arrivals, self.bytes - size
        learn(self.told, known)
        if self.arrivals == self.bytes == 0:
            self.phase, self.arrivals = self.phase + 1, self.count
            self.tells = self.told | {self: self.phase}

    def after(self, run: Run, effect: Effect) -> None:
        """Start an effect that ends with a signal."""
        if run.choices.is_late:
            self.pending.append(effect)
        else:
            effect()

    def arrive_after(self, run: Run, op: Operation, queue: Queue, arrivals: int = 1) -> None:
        """Arrive once all that is now in `queue` has finished."""
        own = run.in_flight
        known = own.tensor_core_clock() if queue is own.tensor_core else None
        own.release()
        queue.add(op, lambda: self.signal(op, known or own.release(), arrivals), run.choices.is_late)
        self.after(run, partial(queue.finish, queue.started))

    def __str__(self) -> str:
        arrivals = f"{self.arrivals} of its {self.count} arrivals"
        size = f"lacks {self.bytes} bytes" if self.bytes > 0 else f"has {-self.bytes} bytes that nothing expects"
        lacks = [f"lacks {arrivals}"] * (self.arrivals > 0) + [size] * (self.bytes != 0)
        return f"phase {self.phase} {' and '.join(lacks)}"


def _address(cell: Array) -> int:
    return int(cell.ctypes.data)


def barrier_at(run: Run, op: Operation, cell: Array) -> Barrier:
    if (barrier := run.resources.barriers.get(_address(cell))) is None:
        raise Error(f"{op.title} uses an mbarrier that has not been initialized, or has been invalidated", op.place)
    return barrier


def _threads(run: Run, op: Operation) -> int:
    context = run.context(op)
    return context.warps * context.lanes


@semantics("ttng.init_barrier " + amd_names("init_barrier"))
def _initialize(run: Run, op: Operation, cell: Array) -> None:
    if run.context(op).ctas > 1:
        raise Unsupported(f"{op.title} is in a cluster, whose CTAs' mbarriers have no semantics here", op.place)
    if (count := int(op.attrs["count"])) < 1:
        raise Error(f"{op.title} needs a positive count, not {count}", op.place)
    run.resources.barriers[_address(cell)] = Barrier(cell, count)


@semantics("ttng.inval_barrier")
def _invalidate(run: Run, op: Operation, cell: Array) -> None:
    run.resources.barriers.pop(_address(cell), None)


@semantics("ttng.barrier_expect")
def _expect(run: Run, op: Operation, cell: Array, predicate: Array) -> None:
    if predicate:
        barrier_at(run, op, cell).signal(op, run.in_flight.release(), 1, -int(op.attrs["size"]))


@semantics("ttng.arrive_barrier")
def _arrive(run: Run, op: Operation, cell: Array, predicate: Array = True) -> None:
    """One thread arrives for all."""
    if predicate:
        barrier_at(run, op, cell).signal(op, run.in_flight.release(), int(op.attrs["count"]))


@semantics(amd_names("arrive_barrier"))
def _each_arrives(run: Run, op: Operation, cell: Array) -> Array:
    barrier = barrier_at(run, op, cell)
    parity = barrier.phase % 2
    barrier.signal(op, run.in_flight.release(), int(op.attrs["count"]) * _threads(run, op))
    return wrapped(np.array(parity), op.result.type)


@semantics("ttng.async_copy_mbarrier_arrive " + amd_names("async_copy_mbarrier_arrive"))
def _arrive_after_copies(run: Run, op: Operation, cell: Array) -> None:
    """Each thread arrives. On NVIDIA, without `noIncrement`, it first adds that arrival to what the phase lacks."""
    barrier, threads = barrier_at(run, op, cell), _threads(run, op)
    if op.name.startswith("ttng.") and "noIncrement" not in op.attrs:
        barrier.signal(op, {}, -threads)
    barrier.arrive_after(run, op, run.in_flight.copies, threads)


@semantics("ttng.wait_barrier " + amd_names("wait_barrier"))
def _wait(run: Run, op: Operation, cell: Array, parity: Array, *_: Any) -> None:
    if is_off(run, op):
        return
    barrier = barrier_at(run, op, cell)
    phase = barrier.phase
    while phase % 2 == int(parity) % 2 and barrier.phase == phase:
        if barrier.pending:
            barrier.pending.popleft()()
        else:
            run.pause(Waiting(op, barrier, lambda: barrier.phase != phase or bool(barrier.pending)))
    learn(run.in_flight.clock, barrier.tells)
