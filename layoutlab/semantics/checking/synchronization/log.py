"""The accesses of one run, and the barriers and fences between them, for each group of warps in its own order."""

from collections import deque
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from layoutlab.ir.core import Operation, Value
from layoutlab.ir.vectors import is_shared
from layoutlab.notations.triton import Space, space_of
from layoutlab.semantics.checking.synchronization.orderings import promises
from layoutlab.semantics.checking.synchronization.threads import Threads, threads_of
from layoutlab.semantics.execution.buffers import BufferUse, allocation_of, buffer_uses, is_buffer, is_off, places_of
from layoutlab.semantics.execution.interpreter import Run
from layoutlab.semantics.execution.memory import region_number
from layoutlab.semantics.execution.numbers import Array
from layoutlab.semantics.execution.pending import InFlight

_COPIES = ("async_copy_global_to_local", "buffer_load_to_local")
_MEMREF_ALLOCATIONS = ("memref.alloc", "memref.alloca", "memref.get_global")


class Buffer(NamedTuple):
    """What is the same for a buffer in both modules: which argument it is, or else its type and size."""

    space: str
    """"global", "local" or "tensor"."""
    key: Hashable
    is_mutable: bool = True


@dataclass(frozen=True, eq=False)
class Access:
    """`op` touches `cells` of one `allocation`, called `name`. Those of an argument that is only read are left out."""

    op: Operation
    verb: str
    buffer: Buffer
    name: str = ""
    allocation: Array = None
    cells: Array = None
    threads: Threads | None = None

    @property
    def writes(self) -> bool:
        return self.verb in ("writes", "updates")

    @property
    def is_of_memdesc(self) -> bool:
        return isinstance(self.allocation, np.ndarray)


class Barrier(NamedTuple):
    """A barrier or a fence."""

    op: Operation
    promises: frozenset[str]


@dataclass
class Strand:
    """What one group of warps did in one program."""

    program: tuple[int, int, int]
    events: list[Access | Barrier] = field(default_factory=list)
    landing: deque[tuple[int, Access]] = field(default_factory=deque)
    """The writes of the copies in flight, each with its number in their queue. They become events as they land."""


WAITS = Buffer("local", "waits")
"""Stands for what asynchronous work touches, as it is waited for."""


class Log:
    """Observes a run whose work finishes late. `written` numbers the regions that either module writes."""

    def __init__(self, written: Collection[int]) -> None:
        self._written = written
        self._strands: dict[InFlight, Strand] = {}
        self._allocated: dict[int, Hashable] = {}
        self._known: dict[Operation, tuple[frozenset[str], list[BufferUse]]] = {}

    @property
    def strands(self) -> list[Strand]:
        return list(self._strands.values())

    def _add(self, run: Run, event: Access | Barrier) -> None:
        strand = self._strands.setdefault(run.in_flight, Strand(run.program))
        while strand.landing and strand.landing[0][0] <= run.in_flight.copies.finished:
            strand.events.append(strand.landing.popleft()[1])
        if isinstance(event, Access) and event.is_of_memdesc and event.op.name.endswith(_COPIES):
            strand.landing.append((run.in_flight.copies.started, event))
            event = Access(event.op, "starts", event.buffer)
        strand.events.append(event)

    def accessed(self, run: Run, op: Operation, verb: str, flat: Array, shape: tuple[int, ...], mask: Array) -> None:
        if op.name == "ttg.local_atomic_scatter_rmw":  # it only borrows global memory
            return
        numbers = region_number(flat)
        for number in filter(run.memory.regions.__contains__, np.unique(numbers).tolist()):
            buffer = Buffer(_space_of_memory(op, verb), self._allocated.get(number, number))
            if number not in self._written and number not in self._allocated:
                self._add(run, Access(op, verb, buffer))
                continue
            region, inside = run.memory.regions[number], numbers == number
            elements = (np.arange(len(flat)) if mask is None else np.flatnonzero(mask))[inside]
            threads = threads_of(run, op, shape, verb != "reads").at(elements)
            cells = (flat[inside] - region.base) // region.size
            self._add(run, Access(op, verb, buffer, region.name, number, cells, threads))

    def ran(self, run: Run, op: Operation) -> None:
        if op not in self._known:
            self._known[op] = promises(op), logged_uses(op)
        promised, uses = self._known[op]
        if promised:  # lanes that have diverged don't meet at a barrier
            self._add(run, Barrier(op, promised if run.lane is None else frozenset([f"{op.name} of some lanes"])))
        elif "wait" in op.name:
            self._add(run, Access(op, "signals", WAITS))
        elif op.name in _MEMREF_ALLOCATIONS and hasattr(memref := run.value(op.result), "span"):
            self._allocated[region_number(memref.base)] = memref.element, memref.span()
        for value, verb in uses if uses and not is_off(run, op) else ():
            self._add(run, _to_memdesc(run, op, value, verb))


def logged_uses(op: Operation) -> list[BufferUse]:
    """Of buffers, with the copy that fills a new one: in Triton 2, a conversion."""
    if op.name in ("ttg.local_alloc", "ttng.tmem_alloc") and op.operands:
        return [BufferUse(op.results[0], "writes")]
    filled = [BufferUse(op.result, "writes")] if op.name == "ttg.convert_layout" and is_buffer(op.result) else []
    return [use for use in buffer_uses(op) if use.verb != "frees"] + filled


def _space_of_memory(op: Operation, verb: str) -> str:
    memrefs = [value.type for value in op.operands if value.type.kind == "memref"]
    return "local" if memrefs and is_shared(memrefs[0 if verb == "reads" else -1]) else "global"


def _to_memdesc(run: Run, op: Operation, value: Value, verb: str) -> Access:
    view = run.value(value)
    whole, space = allocation_of(view), "tensor" if space_of(value) is Space.TENSOR else "local"
    buffer = Buffer(space, (whole.dtype, whole.size), getattr(value.type, "mutable", True))
    if verb == "signals":
        return Access(op, verb, buffer)
    threads = threads_of(run, op, view.shape, verb != "reads")
    return Access(op, verb, buffer, str(value), whole, places_of(view).ravel(), threads)
