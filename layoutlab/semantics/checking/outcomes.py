"""What one run of a function left behind: its results, and the memory behind its arguments."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from layoutlab.ir.core import Operation
from layoutlab.ir.flow import reachable
from layoutlab.ir.types import Descriptor, Pointer, Type
from layoutlab.semantics.checking.launches import Launch
from layoutlab.semantics.execution.arguments import Binder, exported
from layoutlab.semantics.execution.descriptors import TensorMap
from layoutlab.semantics.execution.interpreter import WARP, Lanes, Notes, Observer, Run
from layoutlab.semantics.execution.journal import MAX_ADDRESSES, AssertionFails, Journal, is_ordered
from layoutlab.semantics.execution.memory import GeneratedRegion, Memory, Region, region_number
from layoutlab.semantics.execution.memrefs import MemRef
from layoutlab.semantics.execution.numbers import Array, dtype_of, is_number
from layoutlab.semantics.execution.pointers import BlockPointer
from layoutlab.semantics.execution.unspecified import Choices

MAX_SHOWN_ELEMENTS = 1 << 22


@dataclass(frozen=True)
class Stored:
    """The memory behind an argument. Its elements are known by their distance from its start."""

    name: str
    element: Type
    region: Region
    memref: MemRef | None = None

    def written(self) -> Array:
        return self.region.written()

    def at(self, indices: Array) -> Array:
        return self.region.at(indices) if len(indices) else np.zeros(0, dtype_of(self.element))

    def coordinates(self, index: int) -> tuple[int, ...]:
        if self.memref is None:
            return (index,)
        rest, found = index - self.memref.offset, [0] * len(self.memref.shape)
        for stride, dim in sorted(zip(self.memref.strides, range(len(found)), strict=True), reverse=True):
            if stride and self.memref.shape[dim] > 1:
                found[dim], rest = divmod(rest, stride)
        return tuple(found)


@dataclass(frozen=True)
class Returned:
    """A result, with a leading axis for programs where there are several, and then one for lanes where they differ."""

    name: str
    element: Type
    values: Array

    def written(self) -> Array:
        return np.arange(self.values.size)

    def at(self, indices: Array) -> Array:
        return self.values.ravel()[indices]

    def coordinates(self, index: int) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(index, self.values.shape)))


@dataclass(frozen=True)
class Outcome:
    outputs: Sequence[Stored | Returned]
    notes: Notes
    arguments: Sequence[Any]
    memory: Memory

    @property
    def size(self) -> int:
        """About how many bytes it holds."""
        returned = sum(output.values.nbytes for output in self.outputs if isinstance(output, Returned))
        return (
            returned
            + 8 * min(self.notes.journal.kept, MAX_ADDRESSES)
            + 2 * sum(len(region.data) for region in self.memory.regions.values())
        )


def outcome_of(
    function: Operation,
    launch: Launch,
    choices: Choices,
    max_steps: int,
    watchers: Mapping[Operation, Callable[[Run], None]],
    by_lane: bool,
    spend: Callable[[int], None],
    observer: Observer | None = None,
) -> Outcome:
    """With `by_lane`, results are given for each lane. `spend` is told the steps taken, even if the run fails."""
    binder = Binder(Memory(launch.stray_bytes))
    arguments = launch.bind(function, binder)
    stored = list(_behind_arguments(function, arguments, binder.memory))
    run = Run(binder.memory, launch.grid, max_steps, choices)
    run.watchers, run.invents_assembly, run.gives_out_poison = watchers, True, True
    run.observer = observer
    run.notes.journal = Journal(True, choices == Choices() and any(map(is_ordered, reachable(function))))
    try:
        results = run.launch(function, arguments, launch.programs)
    except AssertionFails as failure:
        failure.outcome = Outcome(stored, run.notes, arguments, run.memory)
        raise
    finally:
        spend(run.notes.steps)
    returned, types = [], function.attrs["function_type"].results
    for at, type_ in enumerate(types):
        if is_number(type_.element) or isinstance(type_.element, Pointer):
            values = [exported(_spread(one[at]) if by_lane else one[at], type_, run.memory) for one in results]
            name = "the result" if len(types) == 1 else f"result {at}"
            returned.append(Returned(name, type_.element, np.array(values if len(values) > 1 else values[0])))
    return Outcome([*returned, *stored], run.notes, arguments, run.memory)


def _spread(value: Any) -> Lanes:
    return value if isinstance(value, Lanes) else Lanes([value] * WARP)


def _region_of(value: Any, memory: Memory) -> Region:
    address = value.base if isinstance(value, MemRef | BlockPointer | TensorMap) else np.ravel(value)[0]
    return memory.regions[region_number(int(address))]


def _behind_arguments(function: Operation, values: Sequence[Any], memory: Memory) -> Iterator[Stored | Returned]:
    for arg, value in zip(function.body.args, values, strict=True):
        if isinstance(value, MemRef) or isinstance(arg.type.element, Pointer | Descriptor):
            region = _region_of(value, memory)
            yield Stored(str(arg), region.element, region, value if isinstance(value, MemRef) else None)
        elif getattr(arg.type, "mutable", False):
            yield Returned(str(arg), arg.type.element, value)
    yield Stored("memory", memory.regions[0].element, memory.regions[0])


def inputs_of(function: Operation, launch: Launch, outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The arguments of `launch` by name, with arrays that cover the generated memory that these runs touched."""
    inputs = {}
    for position, (arg, value) in enumerate(zip(function.body.args, launch.arguments(function), strict=True)):
        if value is None and not (arg.type.shape and isinstance(arg.type.element, Pointer)):
            stored = [one for outcome in outcomes for one in outcome.outputs if one.name == str(arg)]
            regions = [one.region for one in stored if isinstance(one, Stored)]
            generated = [region for region in regions if isinstance(region, GeneratedRegion)]
            value = _initial(outcomes[0].arguments[position], generated)
        inputs[str(arg).removeprefix("%")] = value
    return inputs


def overreach(before: Outcome, after: Outcome) -> str | None:
    """Where `after` goes beyond the ends of the shortest array that would do for one of `before`'s pointers."""
    for old, new in zip(before.outputs, after.outputs, strict=True):
        if not (isinstance(old, Stored) and isinstance(new, Stored)) or old.memref or not old.region.base:
            continue
        if isinstance(old.region, GeneratedRegion) and isinstance(new.region, GeneratedRegion):
            (start, end), (low, high), size = old.region.reach, new.region.reach, old.region.size
            if low < start or high > end:
                index = low // size if low < start else (high - 1) // size
                within = f"stays within {start // size} to {(end - 1) // size}" if end > start else "never touches it"
                return f"the second module accesses {old.name}[{index}], but the first {within}"
    return None


def _initial(held: Any, regions: Sequence[GeneratedRegion]) -> Array:
    if isinstance(held, BlockPointer):
        return None
    first = regions[0]
    if isinstance(held, TensorMap):
        held = MemRef(base=held.base, offset=0, shape=held.shape, strides=held.strides, element=first.element)
    if isinstance(held, MemRef):
        if np.prod(held.shape, dtype=float) > MAX_SHOWN_ELEMENTS:
            return None
        return first.contents(held.everything(Operation("memref.copy")), first.element)
    start, end = min(region.reach[0] for region in regions), max(region.reach[1] for region in regions)
    if start < 0 or end > MAX_SHOWN_ELEMENTS * first.size:
        return None
    return first.contents(first.base + np.arange(0, end, first.size), first.element)
