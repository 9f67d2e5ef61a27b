"""How many values each input of an affine map takes, which the map itself does not say.

`x floordiv 4` rises by 1 every 4 values, so on a dimension of 8 it leaves the shape at x = 32. `x mod 4` never rises,
and starts over at 4. Every affine formula repeats in this way, so one period of it settles the question.
"""

from collections.abc import Mapping, Sequence
from math import gcd, lcm
from typing import Any

import numpy as np
import sympy

from layoutlab.algebra.expressions import bounds, evaluate
from layoutlab.algebra.maps import Shape, grid
from layoutlab.algebra.symbols import FloorDiv, symbol
from layoutlab.errors import Error

MAX_PERIOD = 2**20
"""The most values of an input that are tried in working out its size."""


def _alone(expr: Any, name: str, known: Mapping[str, int]) -> Any:
    """The formula in one input. Terms that only add to it take their greatest value over the `known` inputs."""
    expr = expr.xreplace({free: sympy.S.Zero for free in expr.free_symbols if free.name not in (name, *known)})
    rest, own = expr.as_independent(symbol(name), as_Add=True)
    if own.free_symbols == {symbol(name)}:
        bounds(rest, known)
        return own + int(np.max(evaluate(rest, grid(known))))
    return expr.xreplace({symbol(other): sympy.S.Zero for other in known})


def _period(expr: Any) -> tuple[int, int]:
    """`(period, rise)` of a formula in one input: `f(x + period) == f(x) + rise` for every x."""
    if not expr.args:
        return 1, int(expr.is_Symbol)
    if expr.is_Add:
        terms = list(map(_period, expr.args))
        period = lcm(*(length for length, _ in terms))
        return period, sum(rise * (period // length) for length, rise in terms)
    if expr.is_Mul:
        period, rise = _period(expr.args[1])
        return period, rise * int(expr.args[0])
    (period, rise), divisor = _period(expr.args[0]), int(expr.args[1])
    turns = divisor // gcd(rise, divisor)
    return period * turns, rise * turns // divisor if expr.func is FloorDiv else 0


def extent(exprs: Sequence[Any], name: str, shape: Shape | None, known: Mapping[str, int], unit: int = 1) -> int:
    """How far an input counts until the coordinate leaves the shape, or starts over after a multiple of `unit`.

    It leaves room for the inputs whose sizes are `known`. The others stay at 0.
    """
    alone = [_alone(expr, name, known) for expr in exprs]
    periods = list(map(_period, alone))
    period = lcm(unit, *(length for length, _ in periods))
    rises = [rise * (period // length) for length, rise in periods]
    if period > MAX_PERIOD or (shape is None and any(rises)):
        advice = "pass shape=, or write" if shape is None else "write"
        raise Error(f"cannot tell how many values {name} takes; {advice} the size into the name, as in {name}.8")
    for expr in alone:
        bounds(expr, {name: period + 1})
    values = np.arange(period)
    rows = [np.broadcast_to(evaluate(expr, {name: values}), period) for expr in alone]
    if exits := [value for value in map(_exit, rows, rises, shape or ()) if value is not None]:
        return max(min(exits), 1)
    lengths = (length for length in sympy.divisors(period) if length % unit == 0)
    return next(length for length in lengths if all(np.array_equal(row[length:], row[:-length]) for row in rows))


def _exit(row: np.ndarray, rise: int, size: int) -> int | None:
    """The first value at which a coordinate leaves `range(size)`, given its first period."""
    outside = (row < 0) | (row >= size)
    if outside.any():
        return int(outside.argmax())
    if not rise:
        return None
    turns = (size - 1 - row if rise > 0 else row) // abs(rise) + 1
    return int(turns.min()) * len(row) + int(turns.argmin())
