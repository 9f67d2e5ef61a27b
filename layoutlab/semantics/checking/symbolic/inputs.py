"""The inputs of a function as unknowns, and the launch that a solution stands for.

A solver left alone picks a stride of 0 and two billion trips. So it is told what to prefer: short loops, then early
programs and small scalars, and best of all those of a launch that is known to work. It gives up one wish at a time.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from random import Random
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import z3

from layoutlab.ir.core import Operation
from layoutlab.ir.match import signed
from layoutlab.ir.types import Pointer, Scalar, Type
from layoutlab.semantics.checking.inputs.launches import Launch, Planted
from layoutlab.semantics.checking.symbolic.integers import Bits, Formula, advanced, resized
from layoutlab.semantics.checking.symbolic.solver import Answer, Guess, Symbols
from layoutlab.semantics.checking.symbolic.terms import Index, flat
from layoutlab.semantics.checking.symbolic.vocabulary import LIMIT, promised
from layoutlab.semantics.execution.memory import REGION_BITS, region_number
from layoutlab.semantics.execution.numbers import is_float, width
from layoutlab.semantics.execution.pointers import pointee

if TYPE_CHECKING:
    from layoutlab.semantics.checking.symbolic.program import Program

_MAX_GRID = (2**31 - 1, 65_535, 65_535)
_LONGEST_ARRAY, _BEFORE_THE_START = 1 << 40, 1 << 16
"""In bytes. A pointer may lead into the middle of an array."""
_GUESSES = 200
_TRIPS = (4_096, 64, 3)
_SIZES = (1 << 33, 1 << 20, 1 << 12, 1 << 7)
"""The bounds that are wished for, the most needed first."""


def _is_integer(type_: Type) -> bool:
    return isinstance(type_, Scalar) and type_.is_integer


class Inputs:
    """The arguments that the caller gave in `like` stay as they are, and so does its grid if it `keeps_grid`."""

    def __init__(self, function: Operation, like: Launch, keeps_grid: bool = False, limit: int = LIMIT) -> None:
        self.function, self.like, self.symbols = function, like, Symbols(limit)
        self.is_ordinary = self.symbols.unknown("ordinary", 1) == 1
        """Whether each load finds what memory held at first, and the `?` dimensions of each memref are alike."""
        self.has_guesses = False
        """Whether some term so far stands for a value that could not be followed."""
        self._keeps_grid = keeps_grid
        self._scalars: dict[int, Bits] = {}
        self._trips: dict[Hashable, Bits] = {}
        self._cells: list[tuple[Bits, Bits, Type]] = []

    def base(self, position: int) -> Bits:
        return self.symbols.number(position + 1 << REGION_BITS, 64)

    def holds(self, position: int, address: Bits) -> Formula:
        """Whether `address` is in the memory of that argument."""
        return z3.LShR(address + (1 << REGION_BITS - 1), REGION_BITS) == position + 1

    def is_in_an_array(self, address: Bits) -> Formula:
        """Whether a real launch may access `address`. With `tt.pointer_range = 32` an array is shorter than 2 GiB."""
        places = []
        for arg in self.function.body.args:
            if isinstance(arg.type.element, Pointer):
                is_short = promised(self.function, arg.index, "tt.pointer_range") == 32
                start, size = (0, 1 << 31) if is_short else (-_BEFORE_THE_START, _LONGEST_ARRAY)
                places.append(z3.ULT(address - self.base(arg.index) - start, size))
        return self.symbols.any(places)

    def argument(self, position: int, index: Index) -> Bits:
        type_ = self.function.body.args[position].type
        place = flat(index, type_.shape, self.symbols.zero)
        if isinstance(type_.element, Pointer):
            return advanced(self.base(position), place, pointee(type_)) if index else self.base(position)
        if type_.shape:
            return self.cell(advanced(self.base(position), place, type_.element), type_.element)
        if not _is_integer(type_):
            return self.symbols.unknown(position, width(type_))
        if position in self.like.given:
            return self.symbols.number(np.asarray(self.like.given[position]).item(), width(type_))
        return self._scalars.setdefault(position, self.symbols.unknown(position, width(type_)))

    def extent(self, position: int, dim: int) -> Bits:
        """The size of a `?` dimension of a memref. A launch gives all those of one memref the same."""
        if position in self.like.given:
            return self.symbols.number(np.shape(self.like.given[position])[dim], 64)
        size = self._scalars.setdefault(position, self.symbols.unknown(position, 40))
        return resized(z3.If(self.is_ordinary, size, self.symbols.unknown((position, dim), 40)), 64, False)

    def trip(self, loop: Hashable) -> Bits:
        return self._trips.setdefault(loop, self.symbols.unknown(("trip", loop), 64))

    def cell(self, address: Bits, element: Type) -> Bits:
        """What memory holds at first."""
        bits = self.symbols.unknown(("memory", width(element)), width(element), [address])
        self._cells.append((address, bits, element))
        return bits

    def _promises(self) -> Iterator[Formula]:
        yield self.symbols.in_grid
        for size, most, given in zip(self.symbols.grid, _MAX_GRID, self.like.grid, strict=True):
            yield size == given if self._keeps_grid else size <= most
        for position, bits in self._scalars.items():
            if 1 < (unit := promised(self.function, position)) < 1 << bits.size() - 1:
                yield z3.SRem(bits, unit) == 0

    def _wishes(self, program: Program, extras: Sequence[Formula]) -> list[list[Formula]]:
        symbols, loops = self.symbols, [list(program.short_loops(trips)) for trips in _TRIPS]
        data = [bits for _, bits, element in self._cells if _is_integer(element) and bits.size() > 1]
        numbers = [*symbols.grid, *self._scalars.values(), *data]
        small = [[z3.ULE(bits + size, 2 * size) for bits in numbers if size >> bits.size() - 1 == 0] for size in _SIZES]
        natural = [bits >= 0 for bits in numbers if bits.size() > 1]
        usual = [bits == int(self.like.scalars[position]) for position, bits in self._scalars.items()]
        axes = list(zip(symbols.grid, symbols.program, self.like.grid, strict=True))
        snug = [size == z3.If(at < given, given, at + 1) for size, at, given in axes]
        snug += [at < given for _, at, given in axes]
        usual += [bits != 0 for bits in data]
        needs = [[self.is_ordinary], loops[0], list(extras), natural, list(self._roomy())]
        return [*needs, loops[1], small[0], small[1], small[2], loops[2], small[3], snug, usual]

    def _roomy(self) -> Iterator[Formula]:
        """That memrefs are longer than any scalar, since the solver looks at one access and a run makes all."""
        args = self.function.body.args
        extents = [resized(bits, 64, False) for at, bits in self._scalars.items() if not _is_integer(args[at].type)]
        for at, bits in self._scalars.items():
            yield from (extent >= resized(bits, 64) for extent in extents if _is_integer(args[at].type))

    def _guesses(self) -> Iterator[Guess]:
        """`like`, with a few of its scalars and axes made ever larger, for any element and an early trip."""
        random, symbols = Random(0), self.symbols
        for number in range(_GUESSES):
            most, share = 8 + 28 * number // _GUESSES, random.choice((0.15, 0.3, 0.6)) if number else 0

            def grown(usual: int, size: int, most: int = most, share: float = share) -> int:
                bits = min(random.choice((most, most, most // 2 + 1)), size - 1)
                return random.getrandbits(bits) // 16 * 16 if random.random() < share else usual

            guess = [(bits, grown(int(self.like.scalars[at]), bits.size())) for at, bits in self._scalars.items()]
            for (program, grid), given, limit in zip(symbols.axes, self.like.grid, _MAX_GRID, strict=True):
                at = random.randrange(given)
                at = at if self._keeps_grid or given == 1 else grown(at, limit.bit_length()) // random.choice((1, 16))
                guess += [(program, at), (grid, max(given, at + 1))]
            guess += [(bits, random.choice((0, 0, 1, 2))) for bits in self._trips.values()]
            yield guess + [(bits, random.choice((0, 1, -1, random.getrandbits(16)))) for bits in symbols.places]

    def solve(
        self,
        program: Program,
        goal: Iterable[Formula],
        wishes: Sequence[Sequence[Formula]] = (),
        extras: Sequence[Formula] = (),
    ) -> Launch | Answer:
        """A launch on which `goal` holds in one program, and on which `program`'s promises are kept.

        `wishes` are ranks of further formulas, which count for more than the usual ones. `extras` count for less than
        that the loops end in reasonable time.
        """
        formulas, ranks = [self.symbols.all(goal), *program.promises()], [*wishes, *self._wishes(program, extras)]
        model = self.symbols.solve([*formulas, *self._promises()], list(chain.from_iterable(ranks)), self._guesses())
        return cast(Answer, model) if isinstance(model, str) else self._launch(model)

    def _launch(self, model: Any) -> Launch:
        def value(bits: Bits) -> int:
            return model.eval(bits, model_completion=True).as_long()

        cells = self._planted((value(address), value(bits), element) for address, bits, element in self._cells)
        scalars = {position: signed(value(bits), max(bits.size(), 2)) for position, bits in self._scalars.items()}
        grid, (x, y, z) = tuple(map(value, self.symbols.grid)), map(value, self.symbols.program)
        launch = replace(self.like.with_scalars(scalars), grid=grid, programs=((x, y, z),) if max(grid) > 1 else ())
        return launch.with_overlay(Planted(tuple((*key, bits) for key, bits in cells.items()))) if cells else launch

    def _planted(self, cells: Iterable[tuple[int, int, Type]]) -> Mapping[tuple[int, int], int]:
        """By argument and element. Only integers are planted, and only where they are read as what they are."""
        planted, args = {}, self.function.body.args
        for address, bits, element in cells:
            if 0 <= (position := region_number(address) - 1) < len(args) and not is_float(element):
                offset, size = address - (position + 1 << REGION_BITS), -(-width(element) // 8)
                if pointee(args[position].type) == element and _is_integer(element):
                    planted[position, offset // size] = bits
        return planted
