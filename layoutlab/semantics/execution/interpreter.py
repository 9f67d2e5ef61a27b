"""The interpreter: one `Run` takes a function through every program of a grid.

A program runs as a whole, one operation after another, on whole tensors. Only per-lane code splits it: a value that
depends on `gpu.lane_id` is a `Lanes`, and operations on it run in step for a warp of 32.
"""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, Protocol

import numpy as np

from layoutlab.errors import Error, Unsupported
from layoutlab.ir.core import Block, Operation, Value
from layoutlab.ir.dialects.func import own_buffers
from layoutlab.ir.types import Type
from layoutlab.semantics.execution import poison
from layoutlab.semantics.execution.hazards import Hazards
from layoutlab.semantics.execution.journal import Journal
from layoutlab.semantics.execution.memory import Fault, Memory
from layoutlab.semantics.execution.numbers import Array, bits_of, dtype_of
from layoutlab.semantics.execution.pending import Effect, InFlight, Queue
from layoutlab.semantics.execution.registry import SEMANTICS, is_executable
from layoutlab.semantics.execution.rounding import Excess, excesses, is_inexact
from layoutlab.semantics.execution.unspecified import Choices
from layoutlab.semantics.layouts.context import Context, context_of

if TYPE_CHECKING:
    from layoutlab.semantics.execution.descriptors import TensorMap
    from layoutlab.semantics.execution.mbarriers import Barrier

WARP = 32
MAX_STEPS = 500_000
MAX_ELEMENTS = 1 << 24
MAX_DEPTH = 120
_ELEMENTS_PER_STEP = 1 << 12


class StepLimit(Error):
    """A program ran for too long."""


@dataclass(frozen=True)
class Lanes:
    """A value that differs from lane to lane. The first axis of `stack` is the lane."""

    stack: Array


@dataclass
class Notes:
    """What a run met. `trips` has the counts of each loop's iterations, and `watched` is for watchers to fill."""

    undefined: Operation | None = None
    inexact: set[Type] = field(default_factory=set)
    """The types to which some number had to be rounded."""
    excesses: set[Excess] = field(default_factory=set)
    """Only looked for under a `Noise` without operations."""
    has_poison: bool = False
    steps: int = 0
    blocks: set[Block] = field(default_factory=set)
    trips: dict[Operation, set[int]] = field(default_factory=dict)
    watched: set[Any] = field(default_factory=set)
    writers: set[tuple[int, ...]] = field(default_factory=set)
    journal: Journal = field(default_factory=Journal)
    hazards: dict[Hashable, str] = field(default_factory=dict)


@dataclass
class Resources:
    """What a program has set up, and all of its warps share. Descriptors and mbarriers are known by their address."""

    scratch: dict[Operation, int] = field(default_factory=dict)
    tensor_maps: dict[int, TensorMap] = field(default_factory=dict)
    barriers: dict[int, Barrier] = field(default_factory=dict)
    left_in_flight: list[InFlight] = field(default_factory=list)
    """Of the partitions that have ended."""


class Waiting(NamedTuple):
    """`op` can't go on until other warps have signalled `barrier`."""

    op: Operation
    barrier: Barrier
    is_over: Callable[[], bool]


class Observer(Protocol):
    """Is told what a run does to memory."""

    def accessed(self, run: Run, op: Operation, verb: str, flat: Array, shape: tuple[int, ...], mask: Array) -> None:
        """`op` accesses the addresses `flat`: those of a tile of `shape` where `mask`, if there is one, is on."""

    def ran(self, run: Run, op: Operation) -> None: ...


def deadlock(waits: Mapping[str, Waiting]) -> Error:
    def told(name: str, op: Operation, barrier: Barrier) -> str:
        line = f" on line {op.place.line}" if op.place else ""
        return f"{name} waits{line} for {op.operands[0]}, whose {barrier}"

    cause = "; ".join(told(name, wait.op, wait.barrier) for name, wait in waits.items())
    return Error(f"deadlock: {cause}", next(iter(waits.values())).op.place)


def _wait_alone(waiting: Waiting) -> NoReturn:
    raise deadlock({"the program": waiting})


def refuse_own_buffers(function: Operation) -> None:
    if own_buffers(function):
        raise Unsupported("a gpu.func with workgroup or private buffers can't be executed", function.place)


class Run:
    """`watchers` are called before the operations that they are keyed by."""

    def __init__(self, memory: Memory, grid: Sequence[int], max_steps: int, choices: Choices | None = None) -> None:
        self.memory, self.grid, self.max_steps = memory, tuple(grid), max_steps
        self.choices = choices or Choices()
        self.notes = Notes()
        self.watchers: Mapping[Operation, Callable[[Run], None]] = {}
        self.values: dict[Value, Any] = {}
        self.program = (0, 0, 0)
        self.lane: int | None = None
        self.has_lanes = False
        self.invents_assembly = False
        """Whether pure inline assembly runs, as a made-up function."""
        self.gives_out_poison = False
        """Whether poison may be stored or returned, as undefined values."""
        self.pause: Callable[[Waiting], Any] = _wait_alone
        self.hazards = Hazards(self.notes.hazards) if self.choices.is_late else None
        self.observer: Observer | None = None
        self.instructions: dict[Operation, int] = {}
        """How many each of AMD's copies is."""
        self.in_flight = InFlight()
        self.resources = Resources()
        self._contexts: dict[tuple[Any, ...], Context] = {}
        self._costs: dict[Operation, int] = {}
        self._groups: dict[tuple[Operation, str], tuple[Value, ...]] = {}
        self._mark, self._depth, self._limit = 1, 0, max_steps

    def launch(
        self, function: Operation, arguments: Sequence[Any], programs: Sequence[tuple[int, int, int]] = ()
    ) -> list[Sequence[Any]]:
        """The results of each of `programs`, or else of each program of the grid, x fastest."""
        programs = programs or [(x, y, z) for z, y, x in itertools.product(*map(range, self.grid[::-1]))]
        results: list[Sequence[Any]] = [()] * len(programs)
        with np.errstate(all="ignore"):
            for number in self.choices.ordered(range(len(programs))):
                self.program, self._mark = programs[number], number % 255 + 1
                self._limit = self.notes.steps + self.max_steps
                results[number] = self._program(function, arguments)
        return results

    def _program(self, function: Operation, arguments: Sequence[Any]) -> Sequence[Any]:
        self.resources, self.in_flight = Resources(), InFlight()
        results = self.call(function, arguments)
        if self.notes.has_poison:
            results = poison.left_behind(self, function, results, function.attrs["function_type"].results)
        if self.hazards:
            self.hazards.end_program()
        for in_flight in (*self.resources.left_in_flight, self.in_flight):
            in_flight.finish_writing()
        for address in self.resources.scratch.values():
            self.memory.free(address)
        return results

    def fork(self, in_flight: InFlight | None = None) -> Run:
        """For other warps of this program. They have their own calls and work in flight, and share the rest."""
        other = copy.copy(self)
        other.in_flight = in_flight or InFlight()
        return other

    def start(self, op: Operation, queue: Queue, effect: Effect, result: Array = None) -> None:
        """Start asynchronous work. When it finishes is left open, as an undefined value is."""
        self.notes.undefined = self.notes.undefined or op
        own, number = self.in_flight, queue.started + 1
        if self.hazards:
            effect = self.hazards.claiming(op, effect, lambda: own.time_of(queue, number), result)
        queue.add(op, effect, self.choices.is_late)

    # Control

    def call(self, function: Operation, arguments: Sequence[Any]) -> Sequence[Any]:
        refuse_own_buffers(function)
        outer, self.values = self.values, dict(zip(function.body.args, arguments, strict=True))
        if function in self.watchers:
            self.watchers[function](self)
        results = self.region(function.regions[0], arguments)
        self.values = outer
        return results

    def region(self, blocks: Sequence[Block], arguments: Sequence[Any] = ()) -> Sequence[Any]:
        """Run a region, and give the operands of the terminator that leaves it."""
        block = blocks[0]
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise StepLimit(f"calls and regions nest deeper than the limit of {MAX_DEPTH}", block.terminator.place)
        while True:
            self.notes.blocks.add(block)
            self.values.update(zip(block.args, arguments, strict=True))
            op = block.first
            while op is not None and op.next is not None:
                self._step(op)
                op = op.next
            end = block.terminator
            self._admit(end)
            if not end.successors:
                self._depth -= 1
                return [self.value(operand) for operand in end.operands]
            block, arguments = SEMANTICS[end.name].function(self, end)

    def require_steps(self, op: Operation, steps: int) -> None:
        """Stop at once if that many more steps would pass the limit."""
        if self.notes.steps + steps > self._limit:
            where = op if op.place else op.parent or op
            raise StepLimit(
                f"{where.title} runs past the step limit of {self.max_steps}; if the loop does end, raise max_steps",
                where.place,
            )

    def spend(self, op: Operation, steps: int) -> None:
        """Count work that the size of `op`'s results does not show."""
        self.require_steps(op, steps)
        self.notes.steps += steps

    def _admit(self, op: Operation) -> None:
        self.notes.steps += self._costs.get(op) or self._costs.setdefault(op, _cost(op))
        self.require_steps(op, 0)
        if op in self.watchers:
            self.watchers[op](self)

    def _step(self, op: Operation) -> None:
        self._admit(op)
        operands = [self.value(operand) for operand in op.operands]
        try:
            if self.hazards:
                self.hazards.inspect(self, op, operands)
            if self.notes.has_poison and (found := poison.poison_in(operands)):
                results = poison.spread(self, op, operands, found)
            else:
                results = self.apply(op, operands)
            if len(op.results) == 1:
                self.values[op.results[0]] = results
            elif op.results:
                self.values.update(zip(op.results, results, strict=True))
            if self.observer:
                self.observer.ran(self, op)
        except Error as error:
            error.place = error.place or op.place
            raise
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
            # The verifier doesn't know every operation's rules; numpy is the first to notice the rest.
            raise Unsupported(f"{op.title} cannot run as it is written: {error}", op.place) from error

    def apply(self, op: Operation, operands: Sequence[Any]) -> Any:
        function, mode = SEMANTICS[op.name]
        if not self.has_lanes or mode == "whole" or not any(isinstance(value, Lanes) for value in operands):
            return function(self, op, *operands)
        return self._stacked(op, operands) if mode == "stacked" else self.each_lane(op)

    def _stacked(self, op: Operation, operands: Sequence[Any]) -> Any:
        results = SEMANTICS[op.name].function(self, op, *(v.stack if isinstance(v, Lanes) else v for v in operands))
        return Lanes(results) if len(op.results) == 1 else [Lanes(result) for result in results or ()]

    def each_lane(self, op: Operation) -> Any:
        """Run `op`, with all that is inside it, once for each lane."""
        answers = []
        for self.lane in range(WARP):
            answer = SEMANTICS[op.name].function(self, op, *map(self.value, op.operands))
            answers.append([answer] if len(op.results) == 1 else answer or ())
        self.lane = None
        results = [Lanes(_stack(column)) for column in zip(*answers, strict=True)]
        return results[0] if len(op.results) == 1 else results

    # Values

    def value(self, value: Value) -> Any:
        held = self.values[value]
        return held.stack[self.lane] if self.lane is not None and isinstance(held, Lanes) else held

    def all(self, op: Operation, group: str) -> list[Any]:
        if (op, group) not in self._groups:
            self._groups[op, group] = op.group(group)
        return [self.value(value) for value in self._groups[op, group]]

    def get(self, op: Operation, group: str) -> Any:
        return next(iter(self.all(op, group)), None)

    def context(self, op: Operation) -> Context:
        """`context_of`, but what has to be inferred from the whole module is inferred once."""
        context = context_of(op)
        return self._contexts.setdefault((context.scope, *context.stated.items()), context)

    def undefined(self, shape: Sequence[int], element: Type, op: Operation | None = None) -> Array:
        """Values that the IR says nothing about."""
        self.notes.undefined = self.notes.undefined or op or Operation("ub.poison")
        return self.choices.filler(shape, element)

    def rounded(
        self, exact: Array, element: Type, op: Operation | None = None, terms: Callable[[], Array] | None = None
    ) -> Array:
        """Doubles as the float type `element` holds them. Without `op`, there is only one right way to do that.

        `terms` gives the size against which the error of `op` is measured, if that is not the result's own.
        """
        exact, noise = np.asarray(exact), self.choices.noise
        if noise and op and op in noise.ops:
            exact = noise.disturbed(op, exact, element, terms() if terms else np.abs(exact), self.notes.steps)
        result = exact.astype(dtype_of(element))
        if element not in self.notes.inexact and is_inexact(op, exact, result):
            self.notes.inexact.add(element)
        if noise and op and not noise.ops:
            self.notes.excesses.update(excesses(op, exact, result, element))
        return result

    # Memory

    def load(self, op: Operation, addresses: Array, element: Type, mask: Array = None, other: Array = None) -> Array:
        """Where `mask` is off the result is `other`, or else undefined."""
        addresses, mask = np.asarray(addresses), _partial(mask, np.shape(addresses))
        flat = addresses.ravel() if mask is None else addresses[mask]
        found = np.empty(len(flat), dtype_of(element))
        for part, data, _, cells in self.cells(op, "reads", flat, element, addresses.shape, mask):
            found[part] = data[cells]
        if mask is None:
            return found.reshape(addresses.shape)
        result = np.empty(addresses.shape, found.dtype)
        result[...] = self.undefined(addresses.shape, element, op) if other is None else other
        result[mask] = found
        return result

    def store(self, op: Operation, addresses: Array, values: Array, element: Type, mask: Array = None) -> None:
        """Where two elements or two programs write different values to one address, what it holds is undefined."""
        addresses, values = np.broadcast_arrays(addresses, np.asarray(values, dtype_of(element)))
        mask = _partial(mask, addresses.shape)
        flat, values = (addresses.ravel(), values.ravel()) if mask is None else (addresses[mask], values[mask])
        for part, data, marks, cells in self.cells(op, "writes", flat, element, addresses.shape, mask):
            new, mark = values[part], self.mark(data)
            raced = (marks[cells] != 0) & (marks[cells] != mark) & _are_other(data[cells], new)
            data[cells], marks[cells] = values[part], mark
            raced |= _are_other(data[cells], new)
            if raced.any():
                filler = self.undefined((int(raced.sum()),), element, op)
                if self.choices.variant:
                    data[cells[raced]] = filler

    def mark(self, data: Array) -> int:
        """This program's mark in each byte of one item of `data`, which it is about to write."""
        self.notes.writers.add(self.program)
        return int.from_bytes(bytes([self._mark]) * data.itemsize)

    def cells(
        self, op: Operation, verb: str, flat: Array, element: Type, shape: tuple[int, ...], mask: Array
    ) -> list[tuple[Any, Array, Array, Array]]:
        """`Memory.cells`, with an error that names `op` and its element."""
        if self.notes.journal.is_kept:
            self.notes.journal.add(self.program, op, verb != "reads", flat)
        if self.observer:
            self.observer.accessed(self, op, verb, flat, shape, mask)
        try:
            return list(self.memory.cells(flat, dtype_of(element)))
        except Fault as fault:
            position = fault.position if mask is None else np.flatnonzero(mask)[fault.position]
            which = [f"element {list(map(int, np.unravel_index(position, shape)))}"] if shape else []
            which += [f"program {self.program}"] if math.prod(self.grid) > 1 else []
            raise Error(f"{op.title} {verb} {fault.cause}" + f" ({', '.join(which)})" * bool(which), op.place) from None


def _partial(mask: Array, shape: tuple[int, ...]) -> Array:
    """None for a mask that is all on."""
    return None if mask is None or np.all(mask) else np.broadcast_to(mask, shape)


def _are_other(old: Array, new: Array) -> Array:
    """Two writes of the same bits don't race, and nor do -0 and 0."""
    other = bits_of(old) != bits_of(new)
    return other & (old != new) if other.any() else other


def _cost(op: Operation) -> int:
    """How many steps `op` counts for: one, or more where it is large."""
    if not is_executable(op):
        raise Unsupported(f"{op.title} has no semantics here", op.place)
    size = max((abs(math.prod(value.type.shape)) for value in _moved(op) if value.type.kind != "memref"), default=1)
    if size > MAX_ELEMENTS:
        raise Unsupported(f"{op.title} has {size} elements, more than the limit of {MAX_ELEMENTS}", op.place)
    if any(getattr(value.type, "scalable", ()) for value in op.results):
        raise Unsupported(f"{op.title} has a scalable vector, whose length only the hardware knows", op.place)
    return 1 + size // _ELEMENTS_PER_STEP


def _moved(op: Operation) -> tuple[Value, ...]:
    """The values whose size says how much work `op` is. An operation on buffers may have no result to tell by."""
    on_buffers = op.name.startswith(("ttng.", "amdg")) and op.signature and op.signature.effect != "pure"
    return op.results + op.operands if on_buffers and "barrier" not in op.name else op.results


def _stack(values: Sequence[Any]) -> Any:
    return np.stack(values) if isinstance(values[0], np.ndarray | np.generic) else list(values)
