"""Launches whose floats are not the usual small numbers, on which nothing is ever rounded or out of range.

    full fractions       show a narrower type, tf32, or another rounding mode
    large numbers        overflow a softmax that has lost its maximum, and take the other arm of a softplus
    tens                 magnify an error in an exponent, and still give finite powers
    tiny ones            show a dropped epsilon, or a subnormal number that is flushed
    edges                lie at and beside the constants that floats are compared with, and halfway between integers;
                         and where a cast that has changed rounds the other way, or leaves its range

Most are made only where the rewrite may have changed what is done with floats. Large numbers go to all arguments in
one launch and to some in others, since a kernel may give nothing but inf when all are large.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from random import Random
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from layoutlab.ir.core import Operation, Value
from layoutlab.ir.dialects import SELECTS
from layoutlab.ir.flow import reachable
from layoutlab.ir.match import behind, is_a, literal_of
from layoutlab.ir.types import Type
from layoutlab.ir.vectors import combining_kind
from layoutlab.semantics.checking.comparison.allowance import live_operations
from layoutlab.semantics.checking.comparison.residuals import COPIES, TO_FLOATS, TO_INTEGERS
from layoutlab.semantics.checking.coverage.cases import tests_for_nan
from layoutlab.semantics.checking.coverage.changes import Change
from layoutlab.semantics.checking.inputs.boundary_values import has_only_scalars
from layoutlab.semantics.checking.inputs.launches import Launch
from layoutlab.semantics.execution.numbers import (
    Array,
    converted,
    epsilon,
    is_float,
    is_number,
    limits,
    scrambled,
    width,
)
from layoutlab.semantics.execution.pointers import pointee
from layoutlab.semantics.execution.rounding import dot_precision, rounded_type, rounding_kind

if TYPE_CHECKING:
    from layoutlab.semantics.checking.testing import Trial

Spread = Literal[
    "fine", "positive", "tens", "large", "offset", "tiny", "subnormal", "wide", "extreme", "edges", "special"
]
_EXPONENTS: dict[Spread, tuple[int, int]] = {"tens": (3, 6), "large": (3, 11), "tiny": (-22, -10), "wide": (-24, 26)}
"""The powers of two between which magnitudes lie. Most others are between 1/8 and 2."""
_MODERATE: Spread = "positive"
_NEEDED: Sequence[Spread] = ("fine", "large", "tens", "positive", "tiny")
_FURTHER: Sequence[Spread] = ("subnormal", "wide", "extreme", "offset")
_TO_SOME: Sequence[Spread] = ("large", "tiny", "subnormal")
Urgency = Literal["needed", "wanted", "again"]
_CHEAP, _AFFORDABLE = 1_200, 40_000
"""Steps: launches are made "again" until they have taken the first, and the "wanted" ones until the second."""
_MOST = 120
_ENOUGH_ELEMENTS = 1024
_CHOOSING = re.compile(r"\.(cmpf|clampf|(max|min)(imum|num)?f|is(nan|inf|finite))$")
_EDGES = (0.0, 0.5, 1.0, 1.5, 2.5)
_MOVES = (*COPIES, "tt.expand_dims", "tt.reshape", "tt.trans", "vector.shape_cast", "vector.transpose")


@dataclass(frozen=True)
class Floats:
    """An overlay: a `Spread` for the floats of each argument. Most "edges" and "special" ones are `numbers`."""

    seed: int
    spreads: tuple[Spread, ...]
    numbers: tuple[float, ...] = ()

    def __call__(self, position: int, indices: Array, element: Type, usual: Array) -> Array:
        if not is_float(element):
            return usual
        spread, (least, least_normal, largest) = self.spreads[position], limits(element)
        first, second = (scrambled(indices, (self.seed * 1024 + position) * 2 + half) for half in (0, 1))
        low, high = _exponents(spread, least, least_normal, largest)
        sizes = np.ldexp(1 + (first + second / 2**31) / 2**31, low + (second >> 8) % (high - low))
        values = sizes if spread == "positive" else np.where(second % 2, sizes, -sizes)
        if spread == "offset":  # a mean so far from zero that its square hides the variance
            values = values + min(epsilon(element) ** -0.5, largest / 4)
        if spread in ("edges", "special"):
            chosen = np.array(self.numbers)[first % len(self.numbers)] * np.where(second & 24, 1, -1)
            steps = np.array([0, 0, 0, 0, 1, -1, 64, -64])[second >> 5 & 7] * min(epsilon(element), 2**-7)
            values = np.where(second & 6, np.where(np.isinf(chosen), chosen, chosen * (1 + steps)), values)
        with np.errstate(all="ignore"):
            return converted(np.where(np.isfinite(values), np.clip(values, -largest, largest), values), element)


def _exponents(spread: Spread, least: float, least_normal: float, largest: float) -> tuple[int, int]:
    """The range of `spread`, moved into that of a type."""
    bottom, normal, top = (math.frexp(number)[1] - 1 for number in (least, least_normal, largest))
    if spread in ("subnormal", "extreme"):
        return (max(bottom, normal - 8), normal + 1) if spread == "subnormal" else (top - 2, top + 1)
    low, high = _EXPONENTS.get(spread, (-3, 1))
    return min(max(low, bottom), top - 1), max(min(high, top + 1), bottom + 4)


def with_other_floats(trial: Trial) -> Iterator[Launch]:
    """A source of launches."""
    function, useful, start, elements = trial.before.function, trial.useful[:4], trial.steps, trial.elements
    types = [pointee(arg.type) for arg in function.body.args]
    free = [at for at, element in enumerate(types) if is_float(element) and at not in trial.launches.given]
    if not free or not useful:
        return
    old, new = live_operations(function), live_operations(trial.after.function)
    plans = _Plans(old, new, len(types), free, trial.options.seed, any(map(_turns_on_nan, trial.changes)))
    for number, (urgency, floats) in zip(range(_MOST), plans, strict=False):
        if urgency == "again" and (trial.steps - start > _CHEAP or trial.elements - elements > _ENOUGH_ELEMENTS):
            return
        if urgency != "wanted" or trial.steps - start < plans.affordable:
            yield _laid_over(useful[number % len(useful)], floats, function, free)


class _Plans:
    """The data for one launch after another. `free` are the positions of the arguments that get floats."""

    def __init__(
        self,
        old: Sequence[Operation],
        new: Sequence[Operation],
        arguments: int,
        free: Sequence[int],
        seed: int,
        turns_on_nan: bool,
    ) -> None:
        ours, theirs = _float_work(old), _float_work(new)
        self._has_changed = _has_changed(ours, theirs)
        is_only_rewired = not (_has_changed(_operations(ours), _operations(theirs)) or _gains_only_casts(old, new))
        self._needed = _NEEDED[:2] if is_only_rewired else _NEEDED
        self.affordable = _AFFORDABLE // 10 if is_only_rewired else _AFFORDABLE
        self._in_any_case = _telling_spreads(old)
        self._thresholds = _thresholds([*old, *new])
        self._needs_nan = turns_on_nan or bool(_ways_with_nan(old) - _ways_with_nan(new))
        edges = _cast_edges(old), _cast_edges(new)
        self._cast_edges = sorted(edges[0] | edges[1]) if edges[0] != edges[1] else []
        self._reads_signs = any(op.name.endswith(("bitcast", "copysign")) for op in old)
        self._arguments, self._free = arguments, free
        self._seeds, self._random = count(seed * _MOST), Random(f"{seed} floats")

    def __iter__(self) -> Iterator[tuple[Urgency, Floats]]:
        yield from self._round()
        while self._has_changed or self._thresholds or self._needs_nan:
            yield from (("again", floats) for _, floats in self._round())

    def _round(self) -> Iterator[tuple[Urgency, Floats]]:
        if self._has_changed:
            yield from (("needed" if one in self._needed else "wanted", self._to_all(one)) for one in _NEEDED)
        if self._needs_nan:
            yield "needed", self._to_all("special", (math.nan, math.inf, 0.0))
            yield from (("wanted", self._to_all("special", (number,))) for number in (math.nan, math.inf))
        if self._thresholds:  # the same operations may be given other values, on an arm that small numbers don't take
            yield "needed", self._to_all("edges", self._thresholds)
        yield from (("wanted", self._to_all("edges", (number,))) for number in self._cast_edges)
        if self._has_changed:
            yield from (("wanted", self._to_all("edges", (0.0, -0.0))) for _ in range(3 * self._reads_signs))
            yield from (("wanted", floats) for spread in _TO_SOME for floats in self._to_halves(spread))
            yield from (("wanted", self._to_all(spread)) for spread in _FURTHER)
            yield "wanted", self._to_all("edges", _EDGES)
            yield from (("wanted", self._to_all("edges", (number,))) for number in self._thresholds[:4])
        else:
            yield from (("wanted", self._to_all(spread)) for spread in self._in_any_case)

    def _to_all(self, spread: Spread, numbers: tuple[float, ...] = ()) -> Floats:
        return Floats(next(self._seeds), (spread,) * self._arguments, numbers)

    def _to_halves(self, spread: Spread) -> Iterator[Floats]:
        """Half of the arguments get it and the others are moderate; then the other way round."""
        shuffled = self._random.sample(self._free, len(self._free))
        for half in (shuffled[::2], shuffled[1::2]) if len(shuffled) > 1 else ():
            spreads = tuple(spread if at in half else _MODERATE for at in range(self._arguments))
            yield Floats(next(self._seeds), spreads)


def _turns_on_nan(change: Change) -> bool:
    """Whether a small rewrite has edited a test for NaN or inf, or something that such a test decides."""
    edited = change.edited if change.is_small else ()
    values = (value for op in edited for user in (op, *_users(op)) for value in (*user.operands, *user.results))
    return any(str(value.type.element) == "i1" and tests_for_nan(value) for value in values)


def _users(op: Operation) -> list[Operation]:
    return [user for value in op.results for user in value.users]


def _cast_edges(ops: Sequence[Operation]) -> set[float]:
    """The midpoint above 1 of each type that floats are narrowed to, and the end of each range of integers."""
    edges = {1 + epsilon(op.result.type.element) / 2 for op in ops if is_a(op, "arith.truncf", "tt.fp_to_fp")}
    casts = (op for op in ops if is_a(op, *TO_INTEGERS))
    return edges | {2.0 ** (width(op.result.type.element) - op.name.endswith("si")) for op in casts}


def _telling_spreads(ops: Sequence[Operation]) -> list[Spread]:
    """Those that can show that unchanged operations are given other values, such as a stale maximum."""
    if _thresholds(op for op in ops if op.name.endswith("cmpf")):
        return ["large", "tiny", "wide"]
    return ["large"] if any(op.name.startswith("math.exp") for op in ops) else []


def _laid_over(like: Launch, floats: Floats, function: Operation, free: Sequence[int]) -> Launch:
    """Beside arrays, a float scalar is a scale or an epsilon, which stays moderate."""
    types = [arg.type for arg in function.body.args]
    for_scalars = floats if has_only_scalars(function) else Floats(floats.seed, (_MODERATE,) * len(types))
    scalars = {at: float(for_scalars(at, np.int64(0), types[at], None)) for at in free if is_float(types[at])}
    return like.with_scalars(scalars).with_overlay(floats)


@dataclass(frozen=True)
class LongIntegers:
    """An overlay: integers of `bits` bits, where their type holds that many. They are odd, or else `are_close`."""

    seed: int
    bits: int
    are_close: bool = False

    def __call__(self, position: int, indices: Array, element: Type, usual: Array) -> Array:
        if is_float(element) or width(element) <= self.bits:
            return usual
        random = scrambled(indices, self.seed + position)
        return converted(
            1 << self.bits - 1 | (random % 4 if self.are_close else random % (1 << self.bits) | 1), element
        )


def with_long_integers(trial: Trial) -> Iterator[Launch]:
    """A source of launches, for integers that pass through a float type on one side: they get one bit more than it has.

    Only neighbours, which become one float, show that in a comparison.
    """
    function, launches = trial.before.function, trial.launches
    old, new = (_fractions_for_integers(reachable(side.function)) for side in (trial.before, trial.after))
    for bits in sorted((new - old) + (old - new)) if trial.useful else ():
        overlay = LongIntegers(trial.options.seed, bits + 2)
        yield trial.useful[0].with_overlay(overlay)
        for at, arg in enumerate(function.body.args):
            bounds_a_loop = any(role.kind == "trips" for role in launches.roles.of.get(at, ()))
            is_free = is_number(arg.type) and not bounds_a_loop and at not in launches.given
            if is_free and (number := overlay(at, np.int64(0), arg.type, None)) is not None:
                yield trial.useful[0].with_scalars({at: launches.as_promised(at, int(number))})
        yield from trial.while_cheap(_with_neighbours(trial, bits + 2), least=1)


def _with_neighbours(trial: Trial, bits: int) -> Iterator[Launch]:
    launches, like = trial.launches, trial.useful[0]
    scalars = enumerate(launches.types if has_only_scalars(trial.before.function) else ())
    free = {at: type_ for at, type_ in scalars if at not in launches.given and not launches.sizes(at, "trips")}
    for number in range(1 if trial.elements > _ENOUGH_ELEMENTS else 24):
        overlay = LongIntegers(trial.options.seed + 64 * number, bits, are_close=True)
        numbers = {at: overlay(at, np.int64(0), type_, None) for at, type_ in free.items()}
        chosen = {at: launches.as_promised(at, int(one)) for at, one in numbers.items() if one is not None}
        yield like.with_scalars(chosen).with_overlay(overlay)


def _fractions_for_integers(ops: Sequence[Operation]) -> Counter[int]:
    """For each conversion of an integer to a float, the bits of that float's fraction."""
    casts = (op for op in ops if is_a(op, *TO_FLOATS))
    return Counter(round(-math.log2(epsilon(op.result.type.element))) for op in casts)


def _has_changed(old: Counter[Any], new: Counter[Any]) -> bool:
    """A loop that is pipelined or peeled only gains copies of what it had."""
    return bool(old - new or new.keys() - old.keys())


def _gains_only_casts(old: Sequence[Operation], new: Sequence[Operation]) -> bool:
    """Then they are no copies: a stage that is peeled off a loop has its arithmetic too."""
    return set(Counter(map(rounding_kind, new)) - Counter(map(rounding_kind, old))) - {None} == {"cast"}


def _operations(work: Counter[tuple[Any, ...]]) -> Counter[Hashable]:
    """Without what feeds them, and without selects, which passes add to guard a stage."""
    return Counter(op for op, *_ in work.elements() if op[0] not in SELECTS)


def _float_work(ops: Sequence[Operation]) -> Counter[tuple[Any, ...]]:
    """Each operation on floats, with what feeds it. Layouts, loops and the way from memory make no difference."""
    return Counter((_described(op), *map(_origin, op.operands)) for op in ops if _computes(op))


def _computes(op: Operation) -> bool:
    has_floats = any(is_float(value.type.element) for value in op.operands + op.results)
    is_arithmetic = op.has("elementwise") and op.name not in _MOVES and op.signature and op.signature.effect == "pure"
    return bool(rounding_kind(op) or (has_floats and is_arithmetic))


def _described(op: Operation) -> Hashable:
    types = tuple(str(value.type.element) for value in (op.operands[0], *op.results))
    if rounding_kind(op) == "dot":
        return "dot", dot_precision(op), types[0], str(rounded_type(op))
    return op.name, types, tuple(sorted((key, str(value)) for key, value in op.attrs.items() if "." not in key))


def _origin(value: Value) -> Hashable:
    value = behind(value, _MOVES)
    if (number := literal_of(value)) is not None:
        return repr(number)
    op = value.producer
    return _described(op) if op and _computes(op) else op.name if op and op.name in ("tt.reduce", "tt.scan") else None


def _chooses(op: Operation) -> bool:
    return bool(_CHOOSING.search(op.name))


def _thresholds(ops: Iterable[Operation]) -> tuple[float, ...]:
    """The sizes of the constants that floats are compared with, other than 0 and inf."""
    numbers = [literal_of(behind(value, COPIES)) for op in ops if _chooses(op) for value in op.operands]
    return tuple(sorted({abs(float(number)) for number in numbers if number and math.isfinite(number)}))


def _ways_with_nan(ops: Sequence[Operation]) -> Counter[Hashable]:
    """The operations that say what they do with NaN and inf. If one is lost, inputs hold those."""
    ways = [(op.name, str(op.attrs.get("predicate")), str(op.attrs.get("propagateNan"))) for op in ops if _chooses(op)]
    kinds = (f"arith.{combining_kind(op)}" for op in ops if op.name.startswith("vector.") and "kind" in op.attrs)
    return Counter([*ways, *((name, "None", "None") for name in kinds if _CHOOSING.search(name))])
