"""Part of a shared-memory allocation. A type doesn't say where its view starts, so this is the part at the origin."""

from collections.abc import Mapping, Sequence

import numpy as np

from layoutlab.algebra import linear
from layoutlab.algebra.layout import Layout
from layoutlab.algebra.maps import Formula, Map, Shape, Value
from layoutlab.algebra.tables import as_linear
from layoutlab.notations.triton.tile import SHARED, Tile


def corner(allocation: Tile, shape: Shape) -> Layout:
    """The offsets up to the last one that is inside `shape`. Those outside it hold nothing."""
    part = _Corner(linear.from_bases({name: allocation[name] for name in SHARED}, allocation.shape), shape)
    return Layout(as_linear(part) or part)


class _Corner(Map):
    __slots__ = ("has_gaps", "whole")

    def __init__(self, whole: Map, shape: Shape) -> None:
        inside = np.asarray((whole.table() < shape).all(axis=-1))
        end = int(np.flatnonzero(inside.any(axis=1))[-1]) + 1
        self.whole, self.has_gaps = whole, not inside[:end].all()
        self.inputs, self.shape = whole.inputs | {"offset": end}, shape

    def _bounds(self, coordinate: Sequence[Value]) -> list[Value]:
        sizes = zip(coordinate, self.shape, self.whole.shape, strict=True)
        return [value < size for value, size, most in sizes if size < most and self.has_gaps]

    def at(self, slot: Mapping[str, Value]) -> tuple[Sequence[Value], Value]:
        coordinate, held = self.whole.at(slot)
        for bound in self._bounds(coordinate):
            held = held & bound
        return [value * held for value in coordinate], held

    def formula(self) -> Formula:
        from layoutlab.algebra.rewriting import substitute

        whole = self.whole.formula()
        return substitute(whole, {}, self.inputs, self._bounds(whole.exprs))
