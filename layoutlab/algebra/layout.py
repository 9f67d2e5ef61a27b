"""`Layout`: which element of a tensor each slot of the hardware holds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from layoutlab.algebra import arguments, linear, maps, padding, tables
from layoutlab.algebra.linear import Linear
from layoutlab.algebra.maps import Map, Shape


class Layout:
    __slots__ = ("_map", "_padded")

    def __init__(self, source: Map, padded: Any = None) -> None:
        self._map = source
        self._padded = padded

    @staticmethod
    def from_bases(bases: Mapping[str, Sequence[Sequence[int]]], shape: Sequence[int]) -> "Layout":
        return Layout(linear.from_bases(bases, arguments.shape(shape)))

    @staticmethod
    def from_exprs(exprs: Any, shape: Sequence[int] | None = None, where: Any = None, **sizes: int) -> "Layout":
        from layoutlab.algebra.symbolic import from_exprs

        given = None if shape is None else arguments.shape(shape)
        return Layout(from_exprs(exprs, given, where, arguments.input_sizes(sizes)))

    @staticmethod
    def from_table(array: Any, inputs: Any = None, shape: Sequence[int] | None = None) -> "Layout":
        return Layout(tables.from_table(array, inputs, None if shape is None else arguments.shape(shape)))

    @property
    def inputs(self) -> dict[str, int]:
        return dict(self._map.inputs)

    @property
    def shape(self) -> Shape:
        return self._map.shape

    @property
    def bases(self) -> dict[str, tuple[Shape, ...]] | None:
        return self._map.bases() if isinstance(self._map, Linear) else None

    @property
    def exprs(self) -> tuple[Any, ...]:
        return self._map.formula().exprs

    @property
    def where(self) -> Any:
        return self._map.formula().where

    def padded(self, pairs: Sequence[Sequence[int]]) -> "Layout":
        checked = padding.checked(pairs)
        result = padding.Padded(self._map, checked)
        return Layout(self._map if result.inputs == self._map.inputs else result, (self, checked))

    @property
    def unpadded(self) -> "Layout":
        return self._padded[0] if self._padded else self

    @property
    def padding(self) -> tuple[tuple[int, int], ...]:
        return self._padded[1] if self._padded else ()

    def __call__(self, **values: Any) -> Any:
        slot = dict.fromkeys(self._map.inputs, 0)
        for name, value in values.items():
            slot[name] = arguments.input_value(value, name, self._map.inputs[arguments.known_input(name, slot)])
        coordinate, held = self._map.at(slot)
        if all(isinstance(value, int) for value in slot.values()):
            return tuple(map(int, coordinate)) if held else None
        sizes = np.broadcast_shapes(*map(np.shape, slot.values()))
        return tuple(np.moveaxis(maps.stack(coordinate, held, sizes), -1, 0))

    def table(self) -> np.ndarray:
        return self._map.table()

    def owners(self, element: Sequence[int]) -> list[dict[str, int]]:
        found = np.argwhere(self._map.flat() == maps.ravel(element, self.shape)).tolist()
        return [dict(zip(self._map.inputs, slot, strict=True)) for slot in found]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Layout):
            return NotImplemented
        a, b = self._map, other._map
        if a.shape != b.shape or maps.counted(a.inputs) != maps.counted(b.inputs):
            return False
        if isinstance(a, Linear) and isinstance(b, Linear):
            return a.key() == b.key()
        slot = dict.fromkeys(b.inputs, 0) | maps.grid(a.inputs)
        return np.array_equal(a.flat(), maps.flatten(*b.at(slot), a.inputs, b.shape))

    def __hash__(self) -> int:
        return hash((self.shape, tables.samples(self._map)))

    def __repr__(self) -> str:
        return f"Layout({maps.describe_slot(self.inputs)} -> {maps.describe_shape(self.shape)}: {self.exprs})"

    def to(self, notation: str, **options: Any) -> str:
        from layoutlab.notations.writing import write

        return write(self, notation, **options)

    def plot(self, view: str = "tensor", color: str = "lane", ax: Any = None, **options: Any) -> Any:
        from layoutlab.views.layout_figure import plot

        return plot(self, view=view, color=color, ax=ax, **options)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        from layoutlab.views.display import layout_bundle

        return layout_bundle(self)
