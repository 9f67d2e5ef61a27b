"""Find the formula of a table.

Each guess is read off the lines of the table that run along one input, and kept only if it gives every held slot.
The line 0, 4, 8, 1, 5, 9 first departs from 0 at position 1, by 4, and from `4*x` at position 3, by -11: it is
`4*x - 11*(x // 3)`, which in digits is `4*(x % 3) + x // 3`.

Tried for each dimension: a sum of such digits, the same modulo the dimension's size, and an XOR of input bits; then
the same for the element's number, row-major and column-major. What none of them gives stays a lookup in the data.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import sympy

from layoutlab.algebra.expressions import evaluate
from layoutlab.algebra.linear import bit_count
from layoutlab.algebra.maps import Formula, Map, Value, counted, grid, ravel, unravel
from layoutlab.algebra.padding import floor_terms, is_chain
from layoutlab.algebra.rewriting import tidy
from layoutlab.algebra.runs import bit_formula
from layoutlab.algebra.symbols import Lookup, Values, symbol, xor
from layoutlab.algebra.tables import held_along

_LOOSE_TERMS = 3
"""The most floors in a sum whose divisors don't divide each other. With enough of them any data fits."""


class _Domain(NamedTuple):
    inputs: dict[str, int]
    held: np.ndarray
    origin: tuple[int, ...]  # the first slot that holds something

    def line(self, values: np.ndarray, axis: int) -> np.ndarray:
        """The values from the origin on, along one input."""
        return np.moveaxis(values, axis, -1)[self.origin[:axis] + self.origin[axis + 1 :]][self.origin[axis] :]

    def number(self, order: int = 1) -> sympy.Expr:
        """The slot's number, with the last input fastest, or with `order=-1` the first."""
        return sympy.S.Zero + ravel([symbol(name) for name in self.inputs][::order], self.held.shape[::order])

    def look_up(self, label: str, values: np.ndarray) -> sympy.Expr:
        return Lookup(Values(label, values.astype(np.int64).tobytes()), self.number())


def recover(source: Map) -> Formula:
    inputs = counted(source.inputs)
    elements = source.flat().reshape(tuple(inputs.values()))
    held = elements >= 0
    if not held.any():
        return Formula((sympy.S.Zero,) * len(source.shape), sympy.false)
    domain = _Domain(inputs, held, tuple(unravel(int(held.argmax()), held.shape)))
    coordinate = [np.asarray(values) for values in unravel(np.maximum(elements, 0), source.shape)]
    exprs = [_fit(values, domain, size) for values, size in zip(coordinate, source.shape, strict=True)]
    for order in (1, -1):
        if None in exprs and len(exprs) > 1:
            sizes = source.shape[::order]
            if (number := _fit(ravel(coordinate[::order], sizes), domain, 0)) is not None:
                digits = unravel(number, sizes)[::order]
                exprs = [tidy(new, inputs) if old is None else old for old, new in zip(exprs, digits, strict=True)]
    found = (domain.look_up(f"table{d}", coordinate[d]) if expr is None else expr for d, expr in enumerate(exprs))
    return Formula(tuple(found), None if held.all() else _condition(domain))


def _fit(values: np.ndarray, domain: _Domain, modulus: int) -> sympy.Expr | None:
    """The shortest guess that gives every held value."""
    guesses = [_digit_sum(values, domain, 0), _bit_xor(values, domain)]
    if modulus > 1:
        guesses.append(_digit_sum(values, domain, modulus))
    slots = grid(domain.inputs)
    ranked = sorted((guess for guess in guesses if guess is not None), key=lambda guess: len(str(guess)))
    return next((guess for guess in ranked if np.all((evaluate(guess, slots) == values) | ~domain.held)), None)


def _digit_sum(values: np.ndarray, domain: _Domain, modulus: int) -> sympy.Expr | None:
    start = int(values[domain.origin])
    total = sympy.Integer(start)
    for axis, name in enumerate(domain.inputs):
        line, held = domain.line(values, axis) - start, domain.line(domain.held, axis)
        term = _line_formula(symbol(name) - domain.origin[axis], line, held, modulus)
        if term is None:
            return None
        total += term
    return total % modulus if modulus else total


def _line_formula(x: sympy.Expr, line: np.ndarray, held: np.ndarray, modulus: int) -> sympy.Expr | None:
    """A formula in `x` for a line that starts at 0."""
    terms, complete = floor_terms(line, held, modulus)
    if complete and is_chain([divisor for divisor, _ in terms]):
        return _digits(x, terms, modulus)
    for period, _ in terms:
        if period > 1 and 2 * period <= len(line) and (step := _step(line, held, period)) is not None:
            inner = _line_formula(x % period, line[:period], held[:period], modulus)
            return None if inner is None else step * (x // period) + inner
    if complete and len(terms) <= _LOOSE_TERMS:
        return sympy.Add(*(factor * (x // divisor) for divisor, factor in terms))
    if held.all() and not modulus and line.min() >= 0 and x.is_Symbol:
        return bit_formula({x.name: [int(line[1 << bit]) for bit in range(bit_count(len(line)))]})
    return None


def _step(line: np.ndarray, held: np.ndarray, period: int) -> int | None:
    """By how much the line rises in every `period` places, if that is always the same."""
    steps = (line[period:] - line[:-period])[held[period:]]
    regular = np.array_equal(held[period:], held[:-period]) and steps.min() == steps.max()
    return int(steps[0]) if regular else None


def _digits(x: sympy.Expr, terms: list[tuple[int, int]], modulus: int) -> sympy.Expr:
    """A sum of floors, each divisor dividing the next, as a sum of digits times strides."""
    total, stride = sympy.S.Zero, 0
    for (divisor, factor), (following, _) in pairwise([*terms, (0, 0)]):
        stride = (stride + factor) % modulus if modulus else stride + factor
        radix = following // divisor
        total += stride * (x // divisor % radix if radix else x // divisor)
        stride *= radix
    return total


def _bit_xor(values: np.ndarray, domain: _Domain) -> sympy.Expr:
    start = int(values[domain.origin])
    columns, constant = {}, start
    for axis, (name, size) in enumerate(domain.inputs.items()):
        bits = []
        for bit in range(bit_count(size)):
            flipped = domain.origin[axis] ^ 1 << bit
            slot = (*domain.origin[:axis], flipped, *domain.origin[axis + 1 :])
            bits.append(int(values[slot]) ^ start if flipped < size and domain.held[slot] else 0)
            constant ^= bits[-1] * (domain.origin[axis] >> bit & 1)
        columns[name] = bits
    return xor(bit_formula(columns), constant)


def _condition(domain: _Domain) -> sympy.Basic:
    slots = grid(domain.inputs)
    fitting = (guess for guess in _conditions(domain) if np.all(evaluate(guess, slots) == domain.held))
    found = next(fitting, None)
    return sympy.Eq(domain.look_up("held", domain.held), 1) if found is None else found


def _conditions(domain: _Domain) -> Iterator[sympy.Basic]:
    """Guesses: a condition on each input alone, then one on the slot's number."""
    lines = [held_along(domain.held, axis) for axis in range(domain.held.ndim)]
    yield sympy.And(*map(_line_condition, map(symbol, domain.inputs), lines))
    yield _line_condition(domain.number(), domain.held.ravel())
    yield _line_condition(domain.number(-1), domain.held.ravel("F"))


def _line_condition(x: Value, held: np.ndarray) -> sympy.Basic:
    """A guess at a condition on `x`: a range, within which a pattern may repeat."""
    places = np.flatnonzero(held)
    low, high = int(places[0]), int(places[-1]) + 1
    starts = places[1:][np.diff(places) > 1] - low
    for period in map(int, starts[:256]):
        if np.array_equal(held[low + period : high], held[low : high - period]):
            pattern = np.roll(held[low : low + period], low)
            repeated = np.resize(pattern, len(held))
            ends = [x >= low] * bool(repeated[:low].any()) + [x < high] * bool(repeated[high:].any())
            return sympy.And(_line_condition(x % period, pattern), *ends)
    if high - low == 1 < len(held):
        return sympy.Eq(x, low)
    return sympy.And(*[x >= low] * (low > 0), *[x < high] * (high < len(held)))
