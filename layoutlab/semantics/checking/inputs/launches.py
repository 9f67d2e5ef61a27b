"""Seeded inputs for a function: scalars, a grid, and what its arrays and pointers hold."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from random import Random
from typing import Any, NamedTuple, Protocol

import numpy as np

from layoutlab.errors import Unsupported
from layoutlab.ir.core import Operation
from layoutlab.ir.types import DYNAMIC, Descriptor, Pointer, Scalar, Type
from layoutlab.semantics.checking.inputs.argument_copies import copies
from layoutlab.semantics.checking.inputs.argument_roles import Role, Roles
from layoutlab.semantics.checking.inputs.boundary_values import has_only_scalars
from layoutlab.semantics.checking.inputs.data_roles import data_roles
from layoutlab.semantics.execution.arguments import Binder, kind_of, sizes_after
from layoutlab.semantics.execution.descriptors import TensorMap
from layoutlab.semantics.execution.interpreter import MAX_ELEMENTS
from layoutlab.semantics.execution.memory import REGION_BITS, GeneratedRegion, region_number
from layoutlab.semantics.execution.memrefs import MemRef, laid_out, row_major
from layoutlab.semantics.execution.numbers import (
    Array,
    bits_of,
    converted,
    dtype_of,
    is_float,
    is_number,
    scrambled,
    width,
)
from layoutlab.semantics.execution.pointers import BlockPointer, advanced, pointee

TYPICAL_RUNS = 4
"""After these, some scalars are 0, 1, negative or next to one of the function's constants."""

_DATA = ((0, 7, 1), (-4, 4, 1), (1, 13, 4), (-5, 5, 8), (-1, 2, 1), (-40, 40, 8))
"""For one run after another: the least and the greatest integer, and what they are divided by to make floats.

A softmax of large values hides all but its greatest term, so one of the first runs has values below 1.
"""

SMALLEST_DATA = 3
"""The number of that run, whose floats are the least likely to overflow."""

_MANY_TILES = 20
"""Its square is more tiles than a GPU has SMs, so that each program of a persistent kernel gets several."""

_FLOATS = (0.5, 2.0, 0.125, 3.0, 0.25, 1.5)


class Overlay(Protocol):
    """Other data in place of some of the usual small numbers. It is hashable, and has no state."""

    def __call__(self, position: int, indices: Array, element: Type, usual: Array) -> Array:
        """What the elements at `indices`, counted from the start of the argument at `position`, hold."""


@dataclass(frozen=True)
class Planted:
    """An overlay of single elements: (position, index, bits) for each. The bits may be a float's."""

    cells: tuple[tuple[int, int, int], ...]

    def __call__(self, position: int, indices: Array, element: Type, usual: Array) -> Array:
        for index, bits in (cell[1:] for cell in self.cells if cell[0] == position):
            raw = np.array(bits % 2**64, np.uint64)
            value = raw.astype(bits_of(usual).dtype).view(usual.dtype) if is_float(element) else converted(raw, element)
            usual = np.where(indices == index, value, usual)
        return usual


class Overlap(NamedTuple):
    """The argument at `position` starts `offset` bytes into the memory of that at `host`."""

    position: int
    host: int
    offset: int


@dataclass(frozen=True)
class Launch:
    """`scalars` has a number for each scalar argument, and for each other the size of its `?` dimensions.

    For a descriptor it is about how many blocks its tensor has along each dimension.
    `given` are the caller's own arguments, by position. `boundaries` stand for half of the small numbers in its data.
    `roles` are those of `data_roles`, or "sizes": a few times the number in `scalars`.
    `overlays` are laid over the generated data, in order. With `programs`, only those of the grid are run.
    One that `is_guess` is given up if it runs for long, or if the first function's addresses overflow.
    With a `skew`, each `?` dimension is that much longer than the one before it; if negative, than the one after it.
    """

    number: int
    seed: int
    scalars: tuple[float, ...]
    grid: tuple[int, ...]
    given: Mapping[int, Any] = field(default_factory=dict, compare=False)
    boundaries: tuple[float, ...] = ()
    roles: tuple[tuple[int, str], ...] = ()
    overlays: tuple[Overlay, ...] = ()
    programs: tuple[tuple[int, int, int], ...] = ()
    overlap: Overlap | None = None
    is_guess: bool = False
    skew: int = 0

    @property
    def count(self) -> int:
        """How many programs run."""
        return len(self.programs) or math.prod(self.grid)

    def with_scalars(self, scalars: Mapping[int, float]) -> "Launch":
        """By position. An integer may be given signed or unsigned."""
        return replace(self, scalars=tuple(scalars.get(at, old) for at, old in enumerate(self.scalars)))

    def with_overlay(self, overlay: Overlay) -> "Launch":
        return replace(self, overlays=(*self.overlays, overlay))

    def contents(self, keys: Array, element: Type) -> Array:
        """Small numbers that depend on nothing but this launch and `keys`."""
        low, high, divisor = _DATA[self.number % len(_DATA)]
        if not is_number(element):
            return np.zeros(np.shape(keys), np.int64)
        numbers = low + scrambled(keys, 1000 * self.seed + self.number) % (high - low + 1)
        small = converted(numbers / divisor if is_float(element) else numbers, element)
        if not (boundaries := _fitting(self.boundaries, element)):
            return small
        picks = scrambled(keys, -1 - self.number) % (2 * len(boundaries))
        return np.where(picks < len(boundaries), converted(boundaries, element)[picks % len(boundaries)], small)

    def contents_at(self, position: int, keys: Array, indices: Array, element: Type) -> Array:
        """The data of one argument. `keys` seed the elements at `indices`, and are like no other argument's."""
        data = self._usual(position, keys, element)
        for overlay in self.overlays if is_number(element) else ():
            data = overlay(position, indices, element, data)
        return data

    def _in_memory(self, position: int, addresses: Array, element: Type) -> Array:
        offsets = addresses - (region_number(addresses) << REGION_BITS)
        return self.contents_at(position, addresses, offsets // dtype_of(element).itemsize, element)

    def _usual(self, position: int, keys: Array, element: Type) -> Array:
        role = dict(self.roles).get(position)
        if role is None or is_float(element):
            return self.contents(keys, element)
        random = scrambled(keys, 1000 * self.seed + self.number)
        if role == "sizes":
            return converted(int(self.scalars[position]) * (1 + random % 5), element)
        if role == "addresses" and width(element) == 64:
            return (1 + random % 4096) << 28
        if role == "addresses" or width(element) != 8:
            return self.contents(keys, element)
        return converted(125 + random % 4 if role == "exponents" else random, element)

    def stray_bytes(self, addresses: Array, element: Type) -> Array:
        """Bytes that are finite as any float."""
        return converted(48 + scrambled(addresses, self.number) % 16, element)

    def shape(self, position: int, type_: Type) -> tuple[int, ...]:
        first = int(self.scalars[position]) - min(self.skew, 0) * (type_.shape.count(DYNAMIC) - 1)
        sizes = count(first, self.skew)
        return tuple(next(sizes) if size == DYNAMIC else size for size in type_.shape)

    def arguments(self, function: Operation) -> list[Any]:
        """A fresh copy of each argument's value; None for generated memory."""
        given = copies(self.given)
        for at, arg in enumerate(function.body.args):
            if isinstance(arg.type, Descriptor) and at not in given:
                given = sizes_after(function, at, self._tensor(at, arg.type)) | given
        return [given[at] if at in given else self._argument(at, arg.type) for at, arg in enumerate(function.body.args)]

    def _tensor(self, position: int, type_: Descriptor) -> TensorMap:
        """Its last block is cut short in each dimension, though rows stay multiples of 16 bytes, as TMA needs."""
        random, (*outer, inner) = Random(f"{self.seed} {self.number} {position} shape"), type_.block.shape
        blocks, unit = int(self.scalars[position]), max(1, 128 // width(type_.block.element))
        shape = [blocks * size - random.randrange((size + 1) // 2) for size in (*outer, inner)]
        shape[-1] = -(-shape[-1] // unit) * unit
        return TensorMap(0, tuple(shape), row_major(shape))

    def _argument(self, position: int, type_: Type) -> Any:
        if isinstance(type_.element, Pointer | Descriptor) or kind_of(type_) == "memref":
            return None
        if isinstance(type_, Scalar):
            return self.scalars[position]
        shape = self.shape(position, type_)
        if math.prod(shape) > MAX_ELEMENTS:
            raise Unsupported(f"an argument of type {type_} has more elements than the limit of {MAX_ELEMENTS}")
        indices = np.arange(math.prod(shape)).reshape(shape)
        return self.contents_at(position, indices + (position << 32), indices, type_.element)

    def bind(self, function: Operation, binder: Binder) -> list[Any]:
        values = []
        for position, (arg, value) in enumerate(zip(function.body.args, self.arguments(function), strict=True)):
            if value is not None:
                values.append(binder.bind(arg, value))
            else:
                base = binder.memory.add(
                    GeneratedRegion(str(arg), pointee(arg.type), partial(self._in_memory, position))
                )
                values.append(self._pointing_at(base, position, arg.type))
        if self.overlap:
            position, host, offset = self.overlap
            base = int(values[host].base if isinstance(values[host], MemRef) else values[host]) + offset
            values[position] = self._pointing_at(base, position, function.body.args[position].type)
        return values

    def _pointing_at(self, base: int, position: int, type_: Type) -> Any:
        if isinstance(type_, Descriptor):
            return self._tensor(position, type_)._replace(base=base)
        if not isinstance(type_.element, Pointer):
            shape = self.shape(position, type_) if getattr(type_, "ranked", True) else (1 << 20,)
            return laid_out(type_, shape)._replace(base=base)
        if type_.kind == "memref" or DYNAMIC in type_.shape:
            raise Unsupported(f"no pointers can be generated for an argument of type {type_}")
        if block := type_.element.pointee.shape:
            shape = tuple(2 * size + 1 for size in block)
            return BlockPointer(base, shape, row_major(shape), (1,) * len(block), block, pointee(type_))
        return advanced(base, np.arange(math.prod(type_.shape)).reshape(type_.shape), pointee(type_))


def _fitting(boundaries: Sequence[float], element: Type) -> list[float]:
    """Those that are finite numbers of this type."""
    if not is_float(element):
        return [number for number in boundaries if isinstance(number, int) and abs(number) < 1 << width(element)]
    with np.errstate(all="ignore"):
        return [
            number for number in boundaries if isinstance(number, float) and np.isfinite(converted(number, element))
        ]


def _importance(role: Role) -> float:
    """Of an argument's several roles, the bound of a loop counts most, and then that of a mask."""
    if role.kind == "trips":
        return 24 + math.log2(role.size)
    return 8 if role.kind in ("small", "tiles") or (role.kind == "limit" and role.size > 1) else 1


class Launches:
    """Launches for two functions with the same arguments, chosen so that loops repeat and masks are partly on."""

    def __init__(self, functions: Sequence[Operation], given: Mapping[int, Any], grid: Any, seed: int) -> None:
        self._function, self.roles = functions[0], Roles(functions)
        self.given, self._grid, self._seed = given, grid, seed
        self._data_roles = tuple(data_roles(functions).items())
        self.types = [arg.type for arg in self._function.body.args]
        free = [type_ for position, type_ in enumerate(self.types) if position not in given]
        self.grid_varies = grid is None and bool(self.roles.axes)
        self.scalars_vary = any(isinstance(type_, Scalar | Descriptor) or DYNAMIC in type_.shape for type_ in free)
        self.data_varies = bool(free)

    def make(self, number: int, like: Launch | None = None) -> Launch:
        """With `like`, most scalars are that launch's: a way to stay near inputs that were hard to find."""
        random = Random(f"{self._seed} {number}")
        sizes = [random.choice((2, 3)) if axis in self.roles.axes else 1 for axis in range(3)]
        if len(self.roles.axes) > 1 and number % 2:  # keeps programs apart, whichever argument is the stride
            sizes[random.choice(sorted(self.roles.axes))] = 1
        if number > TYPICAL_RUNS and random.random() < 0.3:
            sizes = [random.choice((1, 1, 5)) if len(self.roles.axes) == 1 and size > 1 else 1 for size in sizes]
        extent = random.choice((self.roles.widest + 3, 2 * self.roles.widest + 5, 7, 48))
        scalars = tuple(self._scalar(position, number, extent) for position in range(len(self.types)))
        if number % 4 == 3 and not self.roles.asks_grid:
            scalars = self._with_many_tiles(scalars, random)
        launch = Launch(number, self._seed, scalars, self._grid or tuple(sizes), self.given, roles=self._data_roles)
        if number >= 3 * TYPICAL_RUNS and number % 2 == 0:
            launch = self._with_sizes_in_memory(launch)
        if like is None:
            return launch
        kept = [random.random() > 1.5 / max(sum(isinstance(t, Scalar) for t in self.types), 3) for _ in scalars]
        mixed = tuple(old if keep else new for old, new, keep in zip(like.scalars, scalars, kept, strict=True))
        return replace(launch, scalars=mixed, grid=random.choice((like.grid, launch.grid)))

    def _with_many_tiles(self, scalars: tuple[float, ...], random: Random) -> tuple[float, ...]:
        sizes = {at: role.size for at, roles in self.roles.of.items() for role in sorted(roles) if role.kind == "tiles"}
        if not sizes:
            return scalars
        wide = list(scalars)
        for at, type_ in enumerate(self.types):
            kinds = {role.kind for role in self.roles.of.get(at, ())}
            if isinstance(type_, Descriptor):
                wide[at] = _MANY_TILES
            elif at in sizes and isinstance(type_, Scalar) and type_.is_integer:
                wide[at] = self.as_promised(at, _MANY_TILES * sizes[at] - random.randrange(2 * sizes[at]))
            elif kinds == {"stride"} and isinstance(type_, Scalar) and type_.is_integer:
                wide[at] = self.as_promised(at, int(scalars[at]) + _MANY_TILES * max(sizes.values()))
        return tuple(wide)

    def _with_sizes_in_memory(self, launch: Launch) -> Launch:
        """A grouped matmul loads its sizes and strides. Small data would never make its loops repeat."""
        scalars, roles = list(launch.scalars), dict(launch.roles)
        for at, uses in self.roles.of.items():
            steps = [role.size for role in uses if role.kind == "trips" and role.size > 1]
            if isinstance(self.types[at], Pointer) and steps and at not in roles:
                scalars[at], roles[at] = max(steps), "sizes"
        return replace(launch, scalars=tuple(scalars), roles=tuple(roles.items()))

    def at_boundaries(self, number: int, like: Launch, boundaries: tuple[float, ...]) -> Launch:
        """`like`, with `boundaries` among its data."""
        random, scalars = Random(f"{self._seed} {number} edges"), list(like.scalars)
        for position, type_ in enumerate(self.types):
            is_data = is_float(type_) or has_only_scalars(self._function)
            if is_data and (fitting := _fitting(boundaries, type_)) and random.random() < 0.7:
                value = random.choice(fitting)
                scalars[position] = self.as_promised(position, value) if isinstance(value, int) else value
        return replace(like, number=number, scalars=tuple(scalars), boundaries=boundaries)

    def sizes(self, position: int, *kinds: str) -> list[int]:
        """Those of an argument's roles of these kinds; none if the caller gave it."""
        roles = () if position in self.given else self.roles.of.get(position, ())
        return sorted(role.size for role in roles if role.kind in kinds)

    def _scalar(self, position: int, number: int, extent: int) -> float:
        type_, random = self.types[position], Random(f"{self._seed} {number} {position}")
        is_unusual = number >= TYPICAL_RUNS and random.random() < 0.35
        if isinstance(type_, Descriptor):  # at times so large that every trip of a loop finds data
            return random.choice((1, 2, 3)) if is_unusual or number % 4 == 2 else 8 if number % 2 else 3
        if not isinstance(type_, Scalar):
            return extent + is_unusual
        if type_.is_float:
            return random.choice((0.0, 1.0, -1.0, -2.5, 7.0, -0.5) if is_unusual else _FLOATS)
        if width(type_) == 1:
            return (number + position) % 2 if number < 2 else random.randrange(2)
        roles = sorted(self.roles.of.get(position, ())) or [Role("any")]
        if is_unusual:
            near = [number + step for number in sorted(self.roles.constants) for step in (-1, 0, 1)]
            size = random.choice(roles).size
            boundaries = [0, 1, 1, 2], [-1, -3, -size - 2], [size, size + 1], near or [1], range(4 * self.roles.widest)
            value = random.choice(random.choice(boundaries))
        else:
            weights = list(map(_importance, roles))
            role = max(roles, key=_importance) if number in (1, 3) else random.choices(roles, weights)[0]
            value = self._typical(role, number, random)
        return self.as_promised(position, value)

    def _typical(self, role: Role, number: int, random: Random) -> int:
        size = role.size
        if role.kind == "trips":
            return random.choice((2, 3, 4, 5)) * size - (0 if number % 2 else random.randrange(size))
        if role.kind in ("limit", "tiles") and size > 1:
            tiles = (1, 0, 2)[number] if number < 3 else random.randrange(3)
            return tiles * size + random.randrange(max(1, size // 4), size)
        if role.kind == "stride":
            return 3 * self.roles.widest + random.randrange(1, 70) if random.random() < 0.8 else 1
        if role.kind == "aligned":  # as TMA needs the start of a row
            return 16 * random.randrange(3)
        if role.kind == "near":
            return size + random.randrange(-2, 4)
        return random.randrange(1, 4) if role.kind == "small" else random.randrange(2, 12)

    def as_promised(self, position: int, value: int) -> int:
        """`value` as the argument's type holds it, and a multiple of any `tt.divisibility` that it promises."""
        records = self._function.attrs.get("arg_attrs")
        record = records[position] if isinstance(records, tuple) and position < len(records) else None
        unit = record.get("tt.divisibility") if isinstance(record, Mapping) else None
        if isinstance(unit, int) and unit > 1 and value % unit:
            value = value // unit * unit or int(unit)
        return int(converted(np.uint64(value % 2**64), self.types[position]))
