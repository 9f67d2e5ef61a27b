"""What one run of a function left behind: its results, and the memory behind its arguments."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from layoutlab.ir.core import Operation, Value
from layoutlab.ir.flow import reachable
from layoutlab.ir.types import Descriptor, Pointer, Type
from layoutlab.semantics.checking.inputs.launches import Launch
from layoutlab.semantics.execution.arguments import Binder, exported
from layoutlab.semantics.execution.descriptors import TensorMap
from layoutlab.semantics.execution.interpreter import WARP, Lanes, Notes, Observer, Run
from layoutlab.semantics.execution.journal import MAX_ADDRESSES, AssertionFails, Journal, is_ordered
from layoutlab.semantics.execution.memory import GeneratedRegion, Memory, Region, region_number
from layoutlab.semantics.execution.memrefs import MemRef
from layoutlab.semantics.execution.numbers import Array, dtype_of, is_number
from layoutlab.semantics.execution.pointers import BlockPointer, pointee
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
        """Booleans are given as bytes once one of those is neither 0 nor 1."""
        values = self.region.at(indices) if len(indices) else np.zeros(0, dtype_of(self.element))
        return bytes_ if values.dtype == bool and ((bytes_ := values.view(np.uint8)) > 1).any() else values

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
            if region.name == str(arg):  # and not another's, which it overlaps
                yield Stored(str(arg), region.element, region, value if isinstance(value, MemRef) else None)
        elif getattr(arg.type, "mutable", False):
            yield Returned(str(arg), arg.type.element, value)
    yield Stored("memory", memory.regions[0].element, memory.regions[0])


def inputs_of(function: Operation, launch: Launch, outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The arguments of `launch` by name, with arrays that cover the generated memory that these runs touched."""
    inputs, args = launch.arguments(function), function.body.args
    sharing = launch.overlap[:2] if launch.overlap else ()
    for position, arg in enumerate(args):
        is_many = arg.type.shape and isinstance(arg.type.element, Pointer)
        if inputs[position] is None and not is_many and position not in sharing:
            inputs[position] = _initial(outcomes[0].arguments[position], _regions_behind(arg, outcomes))
    if launch.overlap:
        regions = _regions_behind(args[launch.overlap.host], outcomes)
        views = _views(regions, [(args[at].type, outcomes[0].arguments[at]) for at in sharing])
        inputs[launch.overlap.position], inputs[launch.overlap.host] = views
    return {str(arg).removeprefix("%"): value for arg, value in zip(args, inputs, strict=True)}


def _regions_behind(arg: Value, outcomes: Sequence[Outcome]) -> list[GeneratedRegion]:
    stored = [one for outcome in outcomes for one in outcome.outputs if one.name == str(arg)]
    return [one.region for one in stored if isinstance(one, Stored) and isinstance(one.region, GeneratedRegion)]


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
    return _start_of(regions)


def _start_of(regions: Sequence[GeneratedRegion], least: int = 0) -> Array:
    """An array for all that the runs touched of one argument, and of `least` bytes.

    If the second function went too far for that, it is the first one's, and the second fails on it.
    """
    first = regions[0]
    fitting = [one for one in regions if one.reach[0] >= 0 and one.reach[1] <= MAX_SHOWN_ELEMENTS * first.size]
    if first not in fitting:
        return None
    end = max(least, *(region.reach[1] for region in fitting))
    return first.contents(first.base + np.arange(0, end, first.size), first.element)


def _views(regions: Sequence[GeneratedRegion], sharing: Sequence[tuple[Type, Any]]) -> Iterator[Array]:
    """Of one array, for the arguments of these types and values."""
    starts = [int(held.base if isinstance(held, MemRef) else held) - regions[0].base for _, held in sharing]
    counts = [math.prod(held.shape) if isinstance(held, MemRef) else None for _, held in sharing]
    whole = _start_of(regions, max(starts) + 8 * max(count or 1 for count in counts))
    for (type_, held), start, count in zip(sharing, starts, counts, strict=True):
        dtype = dtype_of(pointee(type_))
        if whole is None:
            yield None
        else:
            rest = whole.view(np.uint8)[start:]
            view = rest[: len(rest) // dtype.itemsize * dtype.itemsize].view(dtype)
            yield view if count is None else view[:count].reshape(held.shape)
