"""Small integers on which two expressions in index notation differ. It computes them as written, exactly."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product
from math import prod
from typing import Any

import numpy as np
import sympy

from layoutlab.algebra.identities.normal_form import Delta
from layoutlab.errors import Unsupported

_SIZES = (2, 2, 2, 3, 3, None, None, None, 4, 5)
"""The size of every dimension in each trial; with None, each has its own."""
_WORK = 300_000
"""The most entries that one search reads or makes."""


@dataclass(frozen=True, eq=False, repr=False)
class Counterexample:
    """With these `inputs`, and the free indices `at` these values, the two sides are `left` and `right`."""

    inputs: Mapping[str, Any]
    at: Mapping[str, int]
    left: Any
    right: Any

    def __repr__(self) -> str:
        inputs = ", ".join(f"{name} = {np.asarray(value).tolist()}" for name, value in self.inputs.items())
        inputs = inputs if len(inputs) < 400 else f"the {', '.join(self.inputs)} in .inputs"
        at = ", ".join(f"{name} = {value}" for name, value in self.at.items())
        given = "".join([f"with {inputs}, " if inputs else "", f"at {at} " if at else ""])
        return f"{given}the left side is {self.left} and the right side is {self.right}"


def search(left: Any, right: Any, free: Mapping[Any, Any]) -> Counterexample | None:
    """`free` gives the sizes of those free indices that the tensors' shapes may not settle."""
    rng, work = np.random.default_rng(0), iter(range(_WORK))
    for size in _SIZES:
        trial = _Trial(sympy.Tuple(left, right), free, size, rng, work)
        for values in islice(product(*map(range, trial.free.values())), 64):
            at = dict(zip(trial.free, values, strict=True))
            sides = trial.value(left, at), trial.value(right, at)
            if sides[0] != sides[1]:
                return Counterexample(trial.inputs(), {index.name: at[index] for index in at}, *sides)
    return None


class _Trial:
    def __init__(
        self, sides: Any, free: Mapping[Any, Any], size: int | None, rng: np.random.Generator, work: Iterator[int]
    ) -> None:
        self.work = work
        entries = sorted(sides.atoms(sympy.Indexed), key=str)
        limits = [limit for total in sides.atoms(sympy.Sum) for limit in total.limits]
        shapes = [extent for entry in entries for extent in entry.base.shape or ()]
        extents = sympy.Tuple(*shapes, *free.values(), *(end for limit in limits for end in limit[1:]))
        self.sizes = {s: size or int(rng.integers(1, 5)) for s in sorted(extents.free_symbols, key=str)}
        self.free = self._free_ranges(sides, entries, free, size or 3)
        labels = {entry.base.label for entry in entries}
        scalars = {s for s in sides.free_symbols if type(s) in (sympy.Symbol, sympy.Dummy)} - labels
        scalars -= {*self.sizes, *self.free}
        self.scalars = {s: _allowed(s, int(rng.integers(2, 6))) for s in sorted(scalars, key=str)}
        reach = [*self.free.items(), *((index, self._extent(last) + 1) for index, _, last in limits)]
        self.tensors = {base: self._random(shape, rng) for base, shape in self._shapes(entries, reach).items()}

    def _extent(self, expr: Any) -> int:
        value = sympy.S(expr).subs(self.sizes)
        if not value.is_Integer or value < 0:
            raise Unsupported(f"{expr} is not a size")
        return int(value)

    def _free_ranges(self, sides: Any, entries: list[Any], free: Mapping[Any, Any], size: int) -> dict[Any, int]:
        known = {index: [self._extent(extent)] for index, extent in free.items()}
        for entry in entries:
            for axis, index in enumerate(entry.indices):
                if index in sides.free_symbols:
                    known.setdefault(index, []).extend(map(self._extent, (entry.base.shape or ())[axis : axis + 1]))
        return {index: min(known[index], default=size) for index in sorted(known, key=str)}

    def _shapes(self, entries: list[Any], reach: list[tuple[Any, int]]) -> dict[Any, tuple[int, ...]]:
        shapes: dict[Any, tuple[int, ...]] = {}
        for entry in entries:
            needed = [max(end for other, end in reach if other == index) for index in entry.indices]
            declared = entry.base.shape and tuple(map(self._extent, entry.base.shape))
            shapes[entry.base] = declared or tuple(map(max, needed, shapes.get(entry.base, needed)))
        return shapes

    def _random(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        if prod(shape) > _WORK:
            raise Unsupported("the tensors are too large to search for a counterexample; use symbols for their sizes")
        return rng.integers(0, 4, shape)

    def inputs(self) -> dict[str, Any]:
        named = {base.name: array for base, array in self.tensors.items()}
        return named | {s.name: value for s, value in (self.scalars | ({} if named else self.sizes)).items()}

    def value(self, expr: Any, at: Mapping[Any, int]) -> Any:
        if next(self.work, None) is None:
            raise Unsupported("the search for a counterexample would take too long")
        if isinstance(expr, sympy.Indexed):
            array, index = self.tensors[expr.base], tuple(at[index] for index in expr.indices)
            if any(i >= extent for i, extent in zip(index, array.shape, strict=True)):
                raise Unsupported(f"{expr} is summed past the end of {expr.base}")
            return int(array[index])
        if isinstance(expr, Delta):
            return int(at[expr.args[0]] == at[expr.args[1]])
        if isinstance(expr, sympy.Sum):
            indices = [index for index, _, _ in expr.limits]
            ranges = [range(self._extent(first), self._extent(last) + 1) for _, first, last in expr.limits]
            points = (dict(zip(indices, values, strict=True)) for values in product(*ranges))
            return sum(self.value(expr.function, {**at, **point}) for point in points)
        if expr.is_Add or expr.is_Mul:
            return (sum if expr.is_Add else prod)(self.value(arg, at) for arg in expr.args)
        if expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= 64:
            return self.value(expr.base, at) ** int(expr.exp)
        number = expr.subs({**self.sizes, **self.scalars, **at})
        if not number.is_Rational:
            raise Unsupported(f"{expr} cannot be computed exactly")
        return number


def _allowed(symbol: Any, value: int) -> int:
    """`value`, its successor or a negative of one, whichever fits what sympy was told about `symbol`."""
    for candidate in (value, -value, value + 1, -value - 1):
        if sympy.core.assumptions(symbol).items() <= sympy.core.assumptions(sympy.Integer(candidate)).items():
            return candidate
    raise Unsupported(f"no small integer fits the assumptions on {symbol}")
