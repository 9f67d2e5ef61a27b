"""Affine maps: `affine_map<(d0)[s0] -> (d0 floordiv 4 + s0)>`.

An expression is an int, a `Variable`, or an `Apply` of "+", "-", "*", "floordiv", "ceildiv" or "mod" to two more.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from layoutlab.errors import Error
from layoutlab.ir.types import Printable


@dataclass(frozen=True)
class Variable:
    """Dimension `d<position>` or symbol `s<position>`."""

    kind: str
    position: int


@dataclass(frozen=True)
class Apply:
    operator: str
    left: Expr
    right: Expr


Expr: TypeAlias = int | Variable | Apply

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "floordiv": operator.floordiv,
    "ceildiv": lambda left, right: (left + right - 1) // right,
    "mod": operator.mod,
}


def evaluate(expr: Expr, dims: Sequence[Any], symbols: Sequence[Any] = ()) -> Any:
    """The value of `expr` on anything that has Python's integer operators: ints, arrays, layout symbols."""
    if isinstance(expr, Variable):
        return (dims if expr.kind == "d" else symbols)[expr.position]
    if isinstance(expr, int):
        return expr
    left, right = evaluate(expr.left, dims, symbols), evaluate(expr.right, dims, symbols)
    if expr.operator in ("floordiv", "ceildiv", "mod") and isinstance(right, int) and right <= 0:
        raise Error(f"an affine {expr.operator} needs a positive divisor, not {right}")
    return _OPERATORS[expr.operator](left, right)


@dataclass(frozen=True)
class AffineMap(Printable):
    """`names` are the dimensions and then the symbols as they were written, where the map was read from text."""

    dims: int
    symbols: int
    results: tuple[Expr, ...]
    names: tuple[str, ...] = field(default=(), compare=False)

    @classmethod
    def picking(cls, dims: int, positions: Sequence[int]) -> AffineMap:
        """`picking(3, [2, 0])` is `(d0, d1, d2) -> (d2, d0)`."""
        return cls(dims, 0, tuple(Variable("d", position) for position in positions))

    @property
    def positions(self) -> tuple[int, ...] | None:
        """Which dimension each result is, or None where some result is not a plain dimension."""
        picked = tuple(r.position for r in self.results if isinstance(r, Variable) and r.kind == "d")
        return picked if len(picked) == len(self.results) else None

    def __call__(self, dims: Sequence[Any], symbols: Sequence[Any] = ()) -> tuple[Any, ...]:
        return tuple(evaluate(result, dims, symbols) for result in self.results)
