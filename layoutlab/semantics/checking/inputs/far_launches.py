"""Launches that go where small random ones don't: to boundaries of the data, late programs, and empty or long loops.

They guess from `argument_roles.py` which scalars to move. That is cheap and mostly right; the solver does the rest.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations, product
from random import Random
from typing import TYPE_CHECKING

from layoutlab.ir.dialects import COMPARISONS
from layoutlab.ir.flow import is_loop
from layoutlab.ir.match import is_a
from layoutlab.ir.types import DYNAMIC, Descriptor, Scalar, Type
from layoutlab.semantics.checking.inputs import boundary_values
from layoutlab.semantics.checking.inputs.launches import Launch, Launches
from layoutlab.semantics.execution.arguments import LARGEST_GRID
from layoutlab.semantics.execution.numbers import Array, converted, is_float, width
from layoutlab.semantics.execution.tensors import grid_axis

if TYPE_CHECKING:
    from layoutlab.semantics.checking.testing import Trial

_PROGRAMS = (37, 150, 1100)
_LONG, _VERY_LONG, _LONGEST = (19, 70), 400, 1 << 12
"""Trips: more than any ring has buffers, enough for the counters' sum to pass 2**16, and the most for a boundary."""


def at_boundaries(trial: Trial) -> Iterator[Launch]:
    numbers = boundary_values.of_data(trial.changes) if trial.useful and trial.launches.data_varies else ()
    runs = range(0 if not numbers else 24 if trial.elements < 64 * len(trial.useful) else 4)
    return trial.while_cheap(trial.launches.at_boundaries(number, trial.like(number % 4), numbers) for number in runs)


def oblong(trial: Trial) -> Iterator[Launch]:
    """Other launches give all the `?` dimensions of an argument one size, so that one may pass for another."""
    launches = trial.launches
    if any(type_.shape.count(DYNAMIC) > 1 for at, type_ in enumerate(launches.types) if at not in launches.given):
        yield from (replace(like, skew=skew) for like in trial.useful[:1] for skew in (3, -3))


# Programs


def late_programs(trial: Trial) -> Iterator[Launch]:
    feeding = (value.producer for change in trial.changes for value in change.feeding)
    axes = {grid_axis(op) for op in feeding if op and is_a(op, "tt.get_program_id")}
    for axis in sorted(axes) if trial.useful and trial.launches.grid_varies else ():
        yield from trial.while_cheap(_along(trial, axis))


def _along(trial: Trial, axis: int) -> Iterator[Launch]:
    """For each id, the masks' bounds are moved out past it: all of them, and then some."""
    near = [number + step for number in boundary_values.of_programs(trial.changes, axis)[:4] for step in (0, 1)]
    past = [(1 << bits - 1) // size + 1 for bits in trial.changes[1].narrow_widths for size in (1, 16, 128)]
    launches, like = trial.launches, trial.like(0)
    for program in sorted({one for one in (*near, *past, *_PROGRAMS) if 3 < one < LARGEST_GRID[axis]}):
        random, bounds = Random(f"{trial.options.seed} {axis} {program}"), _past_masks(launches, program + 1)
        x, y, z = (
            program if at == axis else index
            for at, index in enumerate(like.programs[-1] if like.programs else (0, 0, 0))
        )
        grid = tuple(program + 1 if at == axis else size for at, size in enumerate(like.grid))
        late = replace(like, grid=grid, programs=((x, y, z),))
        yield late.with_scalars(bounds)
        if len(bounds) > 1:
            yield late.with_scalars({at: bounds[at] for at in random.sample(sorted(bounds), len(bounds) // 2)})


def _past_masks(launches: Launches, tiles: int) -> dict[int, float]:
    """Scalars under which that many tiles are in bounds, unless a loop then gets long."""
    scalars: dict[int, float] = {}
    for at, type_ in enumerate(launches.types):
        limits, steps = launches.sizes(at, "limit", "tiles"), launches.sizes(at, "trips")
        if isinstance(type_, Descriptor) and at not in launches.given:
            scalars[at] = tiles + 1
        elif limits and isinstance(type_, Scalar) and type_.is_integer:
            size = tiles * max(limits) - max(limits) // 4
            if size >> width(type_) - 1 == 0 and size <= _LONG[-1] * min(steps, default=size):
                scalars[at] = launches.as_promised(at, size)
    return scalars


# Loops


@dataclass(frozen=True)
class Rising:
    """An overlay of 1, 2, 3, ... times `step` on one argument: so as lengths, and as where sequences start."""

    position: int
    step: int

    def __call__(self, position: int, indices: Array, element: Type, usual: Array) -> Array:
        return converted((indices + 1) * self.step, element) if position == self.position else usual


def trip_counts(trial: Trial) -> Iterator[Launch]:
    """Each bound in turn, so that an inner loop is empty while the one around it is not.

    A pipelined loop has a prologue and an epilogue, which can be wrong for no trips alone.
    """
    launches = trial.launches
    bounds = {at: max(steps) for at in range(len(launches.types)) if (steps := launches.sizes(at, "trips"))}
    bounds = {at: step for at, step in bounds.items() if not is_float(launches.types[at].element)}
    if not trial.useful:
        return
    yield from (_with_bound(trial, at, 0, step) for at, step in bounds.items())
    if any(is_loop(op) or op.successors or op.name in COMPARISONS for op in trial.changes[1].affected):
        near = [number + 2 for number in boundary_values.of_trips(trial.changes) if number < _LONGEST]
        counts = dict.fromkeys([1, *sorted(near[:3]), *_LONG, -1])
        unbounded = [(-1, 1)] * (not bounds and any(DYNAMIC in type_.shape for type_ in launches.types))
        tries = (_with_bound(trial, at, count, step) for count in counts for at, step in [*bounds.items(), *unbounded])
        yield from trial.while_cheap(tries, least=2 * len(bounds))
        yield from trial.while_cheap(_last_counts(trial, bounds), least=1) if trial.changes[1].is_small else ()
        yield from trial.while_cheap(_before_the_start(trial, bounds), least=0)


def _before_the_start(trial: Trial, bounds: Mapping[int, int]) -> Iterator[Launch]:
    """Unrolling and peeling round a loop's trips, and may round a negative number of them the wrong way."""
    launches = trial.launches
    if any(map(is_loop, trial.changes[1].edited)):
        for trips, (at, step) in product((-2, -3, -4, -5), bounds.items()):
            if isinstance(launches.types[at], Scalar):
                yield trial.like(0).with_scalars({at: launches.as_promised(at, trips * step + step // 2)})


def _last_counts(trial: Trial, bounds: Mapping[int, int]) -> Iterator[Launch]:
    """Two negative bounds have a positive product. And a sum may need many trips to outgrow what an edit holds."""
    launches, edited = trial.launches, trial.changes[1].edited
    scalars = {at: step for at, step in bounds.items() if isinstance(launches.types[at], Scalar)}
    if any(map(is_loop, edited)):
        for pair in combinations(scalars, 2):
            yield trial.like(0).with_scalars({at: launches.as_promised(at, -2 * scalars[at]) for at in pair})
    if boundary_values.has_only_scalars(trial.before.function) and any(
        is_loop(outer) for op in edited for outer in op.ancestors
    ):
        yield from (_with_bound(trial, at, _VERY_LONG, step) for at, step in scalars.items())


def _with_bound(trial: Trial, position: int, trips: int, step: int) -> Launch:
    """Memrefs, descriptors and the bounds of masks grow with the loop."""
    launches, like = trial.launches, trial.like(0)
    others = {at: size for at, size in _past_masks(launches, trips).items() if not launches.sizes(at, "trips")}
    for at, type_ in enumerate(launches.types):
        if DYNAMIC in type_.shape and at not in launches.given:
            others[at] = trips * step + like.scalars[at]
    like = like.with_scalars(others if trips > 5 else {})
    if position < 0:
        return like
    if isinstance(launches.types[position], Scalar):
        return like.with_scalars({position: launches.as_promised(position, trips * step)})
    return like.with_overlay(Rising(position, trips * step))
