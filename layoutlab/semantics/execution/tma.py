"""TMA, which copies between a descriptor's tensor and shared memory, and the other copies that signal an mbarrier."""

from functools import partial
from typing import Any

import numpy as np

from layoutlab.ir.core import Operation
from layoutlab.semantics.execution.buffers import is_off
from layoutlab.semantics.execution.descriptors import read, tile_of, write
from layoutlab.semantics.execution.interpreter import Run
from layoutlab.semantics.execution.mbarriers import barrier_at
from layoutlab.semantics.execution.numbers import Array
from layoutlab.semantics.execution.registry import semantics
from layoutlab.semantics.execution.shared import start_writing


def _deliver(run: Run, op: Operation, values: Array) -> None:
    """The mbarrier counts every byte, even those of padding."""
    destination, barrier = start_writing(run, op, "dest"), barrier_at(run, op, run.get(op, "barrier"))

    def land() -> None:
        destination[...] = values
        barrier.signal(op, {}, size=values.nbytes)

    barrier.after(run, run.hazards.claiming(op, land, lambda: (barrier, barrier.phase + 1)) if run.hazards else land)


@semantics("ttng.async_tma_copy_global_to_local ttng.async_tma_gather")
def _load(run: Run, op: Operation, *_: Any) -> None:
    if not is_off(run, op):
        _deliver(run, op, read(run, op, tile_of(run, op, op.group("dest")[0].type)))


@semantics("ttng.async_shared_store")
def _store_to_shared(run: Run, op: Operation, source: Array, *_: Array) -> None:
    _deliver(run, op, source)


@semantics("ttng.async_tma_copy_local_to_global ttng.async_tma_reduce ttng.async_tma_scatter")
def _store(run: Run, op: Operation, *_: Any) -> None:
    """Each is a group of its own."""
    tile, source = tile_of(run, op, op.group("src")[0].type), run.get(op, "src")

    def read_buffer() -> None:
        run.in_flight.writes.add(op, partial(write, run, op, tile, np.array(source)), run.choices.is_late)

    run.start(op, run.in_flight.stores, read_buffer)
    run.in_flight.stores.commit()


@semantics("ttng.async_tma_store_wait")
def _wait_for_stores(run: Run, op: Operation) -> None:
    """With `read_only` their buffers are free again, but global memory may not have been written yet."""
    stores, pending = run.in_flight.stores, int(op.attrs.get("pendings", 0))
    stores.wait(pending)
    if "read_only" not in op.attrs:
        run.in_flight.writes.finish(stores.before_latest(pending))


# Cluster launch control. A request may always fail, and here it does: every program does its own work.


@semantics("ttng.clc_try_cancel")
def _try_to_cancel(run: Run, op: Operation, destination: Array, barrier: Array) -> None:
    _deliver(run, op, np.zeros(destination.shape, destination.dtype))


@semantics("ttng.clc_try_cancel_sync ttng.clc_load_result ttng.clc_is_canceled")
def _is_canceled(run: Run, op: Operation, *_: Any) -> Array:
    return np.zeros(op.result.type.shape, bool)


@semantics("ttng.clc_get_program_id")
def _canceled_program(run: Run, op: Operation, *_: Any) -> Array:
    return run.undefined((), op.result.type, op)
