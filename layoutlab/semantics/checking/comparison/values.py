"""Whether two functions agree on one launch.

Most outputs are equal. Where one is not, the first function is run again with other `Choices`. An element that it
leaves undefined may hold anything afterwards. One that its rounding errors move (allowance.py) may differ by twice as
much, as long as the differences go both ways (bias.py). No type has a tolerance of its own.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from layoutlab.ir.core import Operation
from layoutlab.ir.types import Type
from layoutlab.semantics.checking.comparison.allowance import Allowance
from layoutlab.semantics.checking.comparison.bias import Sample, bias
from layoutlab.semantics.checking.comparison.outcomes import Outcome, Returned
from layoutlab.semantics.execution.numbers import Array, bits_of, epsilon, is_float, limits, real, width
from layoutlab.semantics.execution.rounding import Noise
from layoutlab.semantics.execution.unspecified import VARIANTS, Choices

Runner = Callable[[Choices], Outcome]
_MARGIN = 2
_USUAL_NOISES, _MOST_NOISES, _SLIGHT_NOISES = 12, 40, 8
"""Runs under noise. Among many elements, chance leaves a few unmoved by the usual number."""
_FEW_ELEMENTS, _FEW_BYTES = 256, 1 << 18
"""Launches this small are looked at together for a bias."""
_PROBE = Choices(noise=Noise())


class Inconclusive(Exception):
    """The functions differ on this launch, and it can't be said whether they may."""


class Difference(NamedTuple):
    """The first wrong element, and how many of that output's are wrong. `bias` is why, if no one element shows it."""

    where: str
    coordinates: tuple[int, ...]
    before: Any
    after: Any
    wrong: int
    total: int
    bias: str | None = None


@dataclass(frozen=True)
class _Pair:
    """The elements of one output that either function wrote."""

    before: Runner
    at: int
    indices: Array
    element: Type
    old: Array
    new: Array
    inexact: frozenset[Type]

    def under(self, choices: Choices) -> Array:
        return self.before(choices).outputs[self.at].at(self.indices)


class Comparison:
    """Of two functions, on one launch after another."""

    def __init__(self, before: Operation, after: Operation) -> None:
        self._allowance = Allowance(before, after)
        self._samples: dict[tuple[int, Type], list[Sample]] = defaultdict(list)

    def first_difference(self, before: Runner, after: Runner, choices: Choices) -> Difference | None:
        """Compare `before` with `after` under `choices`."""
        first, second = before(Choices()), after(choices)
        inexact = frozenset(first.notes.inexact | second.notes.inexact)
        for at, (old, new) in enumerate(zip(first.outputs, second.outputs, strict=True)):
            if isinstance(old, Returned) and isinstance(new, Returned) and old.values.shape != new.values.shape:
                return Difference(f"the shape of {old.name}", (), old.values.shape, new.values.shape, 1, 1)
            ours, theirs = old.written(), new.written()
            indices = ours if np.array_equal(ours, theirs) else np.union1d(ours, theirs)
            pair = _Pair(before, at, indices, old.element, old.at(indices), new.at(indices), inexact)
            (wrong, defined), way = self._beyond_allowance(pair), None
            if wrong.any() and choices.variant:
                wrong &= ~self._races_on_roundings(pair, choices.variant)
            if wrong.any():
                wrong = self._unless_out_of_range(pair, wrong, after)
            if not wrong.any() and choices == Choices() and (way := self._bias(pair, defined)):
                wrong = defined & _unequal(pair.old, pair.new)
            if not wrong.any():
                wrong, way = self._other_constants(pair), None
            if wrong.any():
                one = int(np.argmax(wrong))
                index = old.coordinates(int(indices[one]))
                return Difference(old.name, index, pair.old[one], pair.new[one], int(wrong.sum()), len(wrong), way)
        return None

    def _beyond_allowance(self, pair: _Pair) -> tuple[Array, Array]:
        """The elements that differ by more than other choices move them, and those that are not known to be free."""
        wrong, slack = _unequal(pair.old, pair.new), np.zeros(len(pair.old))
        differing = int(wrong.sum())

        def choices() -> Iterator[Choices]:
            yield from (
                Choices(variant) for variant in VARIANTS if _is_other(pair.old, pair.new, pair.element)[wrong].any()
            )
            for count, noise in enumerate(self._allowance.noises(pair.inexact, _MOST_NOISES)):
                if count < _USUAL_NOISES or wrong.sum() <= (differing + 1) // 2:
                    yield Choices(noise=noise)
            yield from map(Choices, VARIANTS)

        for one in choices() if differing else ():
            slack = np.maximum(slack, self._slack(pair, one))
            if not (wrong := wrong & ~(_distance(pair.old, pair.new) <= slack)).any():
                break
        return wrong, np.isfinite(slack)

    def _slack(self, pair: _Pair, choices: Choices) -> Array:
        """An integer that roundings move is an index or the like, which can jump; unless it holds a float's bits."""
        other = pair.under(choices)
        if choices.noise and (is_float(pair.element) or self._allowance.reads_bits):
            return _MARGIN * _distance(pair.old, other)
        return np.where(_is_other(pair.old, other, pair.element), np.inf, _MARGIN * _distance(pair.old, other))

    def _races_on_roundings(self, pair: _Pair, variant: int) -> Array:
        """Where two programs write one address, and only the way that they round makes their values equal."""
        raced = np.zeros(len(pair.old), bool)
        for noise in self._allowance.noises(pair.inexact, 2):
            raced |= _is_other(pair.under(Choices(noise=noise)), pair.under(Choices(variant, noise)), pair.element)
        return raced

    def _unless_out_of_range(self, pair: _Pair, wrong: Array, after: Runner) -> Array:
        """An inf or NaN that the first function's own overflow or underflow gave need not be kept."""
        if not self._allowance.before.kinds:
            return wrong
        old = pair.before(_PROBE).notes.excesses
        wrong = wrong & np.isfinite(real(pair.old)) if old else wrong
        if wrong.any() and self._allowance.excuses(old, after(_PROBE).notes.excesses):
            raise Inconclusive(
                "the results differ, but floats overflow or underflow in a way that depends on their order"
            )
        return wrong

    def _bias(self, pair: _Pair, defined: Array) -> str | None:
        is_small = len(pair.old) < _FEW_ELEMENTS and pair.before(Choices()).size < _FEW_BYTES
        differs = is_float(pair.element) and len(pair.old) and _unequal(pair.old, pair.new).any()
        if not differs and not (is_small and self._samples[pair.at, pair.element]):
            return None
        old, new = real(pair.old), real(pair.new)
        kept = defined & np.isfinite(old) & np.isfinite(new) & (np.abs(old) >= limits(pair.element).least_normal)

        def disturbed() -> Iterator[Array]:
            noises = self._allowance.noises(pair.inexact, _SLIGHT_NOISES, is_slight=True)
            for choices in [Choices(noise=noise) for noise in noises] or [Choices()] * _SLIGHT_NOISES:
                yield real(pair.under(choices))[kept]

        samples = self._samples[pair.at, pair.element] if is_small else []
        samples.append(Sample(old[kept], new[kept], disturbed))
        return bias(samples, epsilon(pair.element) / 5) if differs else None

    def _other_constants(self, pair: _Pair) -> Array:
        """Where each function gives one of its NaN constants, and not the same. Other NaNs may have any bits.

        So too for 0 and -0, in functions that have no arithmetic to give a zero its sign.
        """
        ours, theirs = bits_of(pair.old), bits_of(pair.new)
        if not is_float(pair.element) or not (changed := (ours != theirs) & ~_unequal(pair.old, pair.new)).any():
            return np.zeros(len(ours), bool)
        sides = self._allowance.before, self._allowance.after
        has_arithmetic = any(op.has("float_arithmetic") or op in side.kinds for side in sides for op in side.ops)

        def keeps_its_bits(number: float) -> bool:
            return math.isnan(number) or not (number or has_arithmetic)

        constants = (np.array(side.constant_bits(pair.element, keeps_its_bits), ours.dtype) for side in sides)
        changed &= np.isin(ours, next(constants)) & np.isin(theirs, next(constants))
        for variant in VARIANTS if changed.any() else ():
            changed &= bits_of(pair.under(Choices(variant))) == ours
        return changed


def _unequal(a: Array, b: Array) -> Array:
    return (a != b) & ((a == a) | (b == b))


def _distance(a: Array, b: Array) -> Array:
    """Infinite between a number and what is none, and at least 1 between two integers."""
    apart = np.abs(real(a) - real(b))
    return np.where(_unequal(a, b), np.where(np.isnan(apart), np.inf, np.maximum(apart, a.dtype.kind == "i")), 0.0)


def _is_other(a: Array, b: Array, element: Type) -> Array:
    """Whether two values are too far apart to come from adding the same numbers in another order."""
    if not is_float(element):
        return a != b
    steps = 128 if width(element) >= 32 else 2
    return _distance(a, b) > steps * epsilon(element) * np.nan_to_num(np.abs(real(a)), posinf=0)


def informative(before: Runner) -> int:
    """How many elements the function writes or returns that are defined and finite."""
    plain, count = before(Choices()), 0
    other = before(Choices(VARIANTS[0])) if plain.notes.undefined else plain
    for output, twin in zip(plain.outputs, other.outputs, strict=True):
        values = output.at(indices := output.written())
        defined = other is plain or ~_is_other(values, twin.at(indices), output.element)
        count += int((defined & np.isfinite(real(values))).sum())
    return count
