"""Padded memory: after every `interval` elements come `pad` offsets that hold nothing.

With `[(4, 1)]`, twelve elements take fourteen offsets. Nothing is added after the last element:

    offset     0  1  2  3  4  5  6  7  8  9 10 11 12 13
    unpadded   0  1  2  3  .  4  5  6  7  .  8  9 10 11

Several pairs add up. The layout underneath stays as it was, so padding a bit matrix needs no table.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from layoutlab.algebra import arguments
from layoutlab.algebra.maps import Formula, Map, Value
from layoutlab.errors import Error

Padding = tuple[tuple[int, int], ...]


class Padded(Map):
    __slots__ = ("base", "padding")

    def __init__(self, base: Map, padding: Padding) -> None:
        self.base = base
        self.padding = padding
        size = arguments.size(pad(base.inputs["offset"] - 1, padding) + 1, "the padded size")
        self.inputs = base.inputs | {"offset": size}
        self.shape = base.shape

    def at(self, slot: Mapping[str, Value]) -> tuple[Sequence[Value], Value]:
        digits, conditions = self._unpad(slot["offset"])
        held = np.logical_and.reduce(conditions)
        unpadded = sum(digit * unit for digit, unit in zip(digits, self._units(), strict=True))
        coordinate, base_held = self.base.at({**slot, "offset": unpadded * held})
        return coordinate, held & base_held

    def formula(self) -> Formula:
        """By way of a symbol for each digit, whose range outside the padding lets the formula be tidied."""
        from layoutlab.algebra.rewriting import substitute
        from layoutlab.algebra.symbols import offset, symbol

        units = self._units()
        sizes = {f"_digit{unit}": -(-above // unit) for above, unit in pairwise([self.base.inputs["offset"], *units])}
        unpadded = sum(symbol(name) * unit for name, unit in zip(sizes, units, strict=True))
        in_digits = substitute(self.base.formula(), {"offset": unpadded}, self.inputs | sizes)
        digits, conditions = self._unpad(offset)
        return substitute(in_digits, dict(zip(sizes, digits, strict=True)), self.inputs, conditions)

    def _units(self) -> list[int]:
        """The intervals that take effect, largest first, and 1."""
        intervals = {interval for interval, _ in self.padding if interval < self.base.inputs["offset"]}
        return sorted(intervals | {1}, reverse=True)

    def _unpad(self, offset: Value) -> tuple[list[Value], list[Value]]:
        """How many of each unit lie below an offset, and the conditions for it not to be padding itself."""
        digits, conditions = [], []
        for unit in self._units():
            period, filled = pad(unit, self.padding), pad(unit - 1, self.padding) + 1
            digits.append(offset // period)
            offset = offset % period
            if filled < period:
                conditions.append(offset < filled)
        return digits, conditions


def pad(offset: Value, padding: Padding) -> Value:
    """Where an unpadded offset lands."""
    return offset + sum(offset // interval * amount for interval, amount in padding)


def checked(pairs: Any) -> Padding:
    listed = arguments.sequence(pairs, "padding, as (interval, pad) pairs,")
    arguments.at_most_rank(len(listed), "pairs of padding")
    padding = []
    for pair in listed:
        if len(arguments.sequence(pair, "each (interval, pad) pair")) != 2:
            raise Error(f"padding is a list of (interval, pad) pairs, and {pair} is no pair")
        padding.append((arguments.size(pair[0], "an interval"), arguments.size(pair[1], "a pad")))
    if not is_chain(intervals := sorted(interval for interval, _ in padding)):
        raise Error(f"each interval of padding must divide the next larger one, which {intervals} don't")
    return tuple(padding)


def is_chain(divisors: Sequence[int]) -> bool:
    return not any(large % small for small, large in pairwise(divisors))


def floor_terms(line: np.ndarray, held: Value = True, modulus: int = 0) -> tuple[list[tuple[int, int]], bool]:
    """Undo `pad`: (divisor, factor) pairs whose `factor * (x // divisor)` add up to `line[x]`, and whether they do.

    The line starts at 0. Each place where the sum so far goes wrong gives the next pair.
    """
    positions, rest = np.arange(len(line)), line.copy()
    terms: list[tuple[int, int]] = []
    while (wrong := ((rest % modulus if modulus else rest) != 0) & held).any():
        if len(terms) > len(line).bit_length() + 4:
            return terms, False
        divisor = int(wrong.argmax())
        terms.append((divisor, int(rest[divisor])))
        rest -= rest[divisor] * (positions // divisor)
    return terms, True
