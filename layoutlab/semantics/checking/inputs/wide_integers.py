"""Launches with high bits and negative numbers in the integers that an edit depends on.

Data get any bits at all, so that sums overflow and every nibble of a packed word counts. Sizes, strides and indices
get one unusual number at a time: just past what a narrow type of the edit holds, next to a boundary, or negative.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING

import numpy as np

from layoutlab.ir.core import Operation
from layoutlab.ir.types import Scalar, Type
from layoutlab.semantics.checking.coverage.addressing import addressing, bounding
from layoutlab.semantics.checking.coverage.changes import Change, reads
from layoutlab.semantics.checking.inputs import boundary_values
from layoutlab.semantics.checking.inputs.data_roles import origins
from layoutlab.semantics.checking.inputs.launches import Launch
from layoutlab.semantics.execution.numbers import Array, converted, scrambled, signed, width
from layoutlab.semantics.execution.pointers import pointee

if TYPE_CHECKING:
    from layoutlab.ir.core import Value
    from layoutlab.semantics.checking.testing import Trial

_RUNS_OF_ARRAYS, _RUNS_OF_SCALARS, _MOST_SIZES = 3, 16, 24


def any_bits(keys: Array, seed: int, element: Type, usual: Array) -> Array:
    """For each key one of: random bits, those shifted down, a number next to a power of two, and the usual one."""
    random, bits = [scrambled(keys, 4 * seed + part) for part in range(4)], width(element)
    full = signed(converted(random[0] << 33 ^ random[1] << 16 ^ random[2], element))
    shift, pick = random[3] % bits, random[3] >> 8
    power = np.subtract(
        np.multiply(np.left_shift(1, np.where(pick & 8, bits - 1, shift)), (pick >> 3 & 2) - 1), pick >> 5 & 1
    )
    kinds = [full, full, full, full >> shift, full >> shift, power, power, signed(usual)]
    return converted(np.choose(pick & 7, kinds), element)


@dataclass(frozen=True)
class Wide:
    """An overlay of `any_bits` on the arguments at `positions`."""

    positions: frozenset[int]
    seed: int

    def __call__(self, position: int, indices: Array, element: Type, usual: Array) -> Array:
        return any_bits(indices + (position << 48), self.seed, element, usual) if position in self.positions else usual


@dataclass(frozen=True)
class Moved:
    """An overlay that adds `amount` to the integers of one argument."""

    position: int
    amount: int

    def __call__(self, position: int, indices: Array, element: Type, usual: Array) -> Array:
        return converted(signed(usual) + self.amount, element) if position == self.position else usual


def _is_integer(type_: Type) -> bool:
    return isinstance(element := pointee(type_), Scalar) and element.is_integer and element.bits > 1


def _arguments(change: Change, values: set[Value]) -> set[int]:
    """Those that `values` are, or are loaded from."""
    loaded = [value for value in values if value.producer and reads(value.producer)]
    direct = {value for value in values if isinstance(value.type, Scalar) or value.type.kind in ("tensor", "vector")}
    arrays = {value for value in origins(change.function, loaded) if not isinstance(value.type, Scalar)}
    return change.positions(direct | arrays)


def _integer_arguments(trial: Trial) -> tuple[list[int], list[int]]:
    """Of those that the edits depend on and that bound no loop: the data, and the sizes, strides and indices."""
    types, special = trial.launches.types, dict(trial.useful[0].roles)
    free = {at for at, type_ in enumerate(types) if _is_integer(type_) and at not in trial.launches.given}
    free -= {at for at, role in special.items() if role != "nibbles"}
    if free:
        free &= {at for change in trial.changes for at in _arguments(change, change.feeding)}
    for change in trial.changes if free else ():
        free -= _arguments(change, bounding(change))
    sizes = {at for change in trial.changes if free for at in _arguments(change, addressing(change))}
    return sorted(free - sizes), sorted(free & sizes)


def steering_arguments(trial: Trial) -> set[int]:
    """Those whose integers are more than data: they make addresses, masks or bounds, or have a role."""
    steering = (at for change in trial.changes for at in _arguments(change, addressing(change) | bounding(change)))
    return {*steering, *dict(trial.useful[0].roles)}


def wide_integers(trial: Trial) -> Iterator[Launch]:
    data, sizes = _integer_arguments(trial) if trial.useful else ([], [])
    yield from trial.while_cheap(_wide_data(trial, data))
    yield from trial.while_cheap(_extremes(trial, data), least=0)
    yield from trial.while_cheap(_far_sizes(trial, sizes))


def _extremes(trial: Trial, positions: Sequence[int]) -> Iterator[Launch]:
    """A scalar gets too few numbers to be left to chance: the greatest and the least, alone and all together."""
    launches = trial.launches
    ends = {at: 1 << width(launches.types[at]) - 1 for at in positions if isinstance(launches.types[at], Scalar)}
    for chosen in dict.fromkeys([*((at,) for at in ends), tuple(ends)]) if ends else ():
        for less in (1, 0):
            yield trial.like(0).with_scalars({at: launches.as_promised(at, ends[at] - less) for at in chosen})


def _wide_data(trial: Trial, positions: Sequence[int]) -> Iterator[Launch]:
    launches = trial.launches
    scalars = [at for at in positions if isinstance(launches.types[at], Scalar)]
    has_few = scalars or trial.elements < 64 * len(trial.useful)
    for number in range(0 if not positions else _RUNS_OF_SCALARS if has_few else _RUNS_OF_ARRAYS):
        like, random = trial.like(number % 4), Random(f"{trial.options.seed} {number} wide")
        seed, chosen = random.getrandbits(32), [at for at in positions if not number or random.random() < 0.75]
        values = {
            at: launches.as_promised(at, int(any_bits(at, seed, launches.types[at], np.int64(like.scalars[at]))))
            for at in scalars
            if at in chosen
        }
        yield like.with_scalars(values).with_overlay(Wide(frozenset(chosen), seed))


def _minds_signs(op: Operation) -> bool:
    return op.name.endswith(("si", "ui")) or op.name in ("arith.cmpi", "arith.sitofp", "arith.uitofp", "arith.andi")


def _far_sizes(trial: Trial, positions: Sequence[int]) -> Iterator[Launch]:
    """The smallest numbers first, since their counterexamples have the smallest arrays."""
    past = [(1 << bits + more) + 19 for bits in trial.changes[1].narrow_widths for more in (-2, -1, 0)]
    negative = [-37] * any(_minds_signs(op) for change in trial.changes for op in change.edited)
    tries = []
    for at in positions:
        most = 1 << width(pointee(trial.launches.types[at])) - 1
        near = [number + step for number in boundary_values.of_argument(trial.changes, at)[:3] for step in (0, 1)]
        tries += [(abs(number), at, number) for number in {*near, *past, *negative} if abs(number) < most]
    for _, at, number in sorted(tries)[:_MOST_SIZES]:
        if isinstance(trial.launches.types[at], Scalar):
            yield trial.like(0).with_scalars({at: trial.launches.as_promised(at, number)})
        else:
            yield trial.like(0).with_overlay(Moved(at, number))
