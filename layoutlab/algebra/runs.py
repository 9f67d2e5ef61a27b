"""The formula of a bit matrix, as the PTX manual would write it.

A *run* is a stretch of an input's bits that lands, in order, on a stretch of the result's bits. The columns
`{"register": (1, 0, 8), "lane": (2, 4, 0, 0, 0)}` have three runs, which don't overlap, so they add:

    register % 2 + 2*(lane % 4) + 8*(register // 4)

Only runs that land on the same bits need XOR.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import sympy

from layoutlab.algebra.symbols import Xor, symbol


class _Run(NamedTuple):
    start: int  # the lowest bit of the result
    stop: int
    digit: sympy.Expr


def bit_formula(columns: Mapping[str, Sequence[int]]) -> sympy.Expr:
    runs = [run for name, bits in columns.items() for run in _runs(name, bits)]
    runs.sort(key=lambda run: (run.start, -run.stop))
    clusters: list[list[_Run]] = []
    for run in runs:
        if clusters and run.start < max(other.stop for other in clusters[-1]):
            clusters[-1].append(run)
        else:
            clusters.append([run])
    return sympy.Add(*map(_overlapping, clusters))


def vanishing(columns: Mapping[str, Sequence[int]]) -> sympy.Basic | None:
    """The condition for the columns of the set bits to cancel, or None where they always do."""
    support = reduce(or_, (column for bits in columns.values() for column in bits), 0)
    if not support:
        return None
    places = [place for place in range(support.bit_length()) if support >> place & 1]
    packed = {
        name: [sum((column >> place & 1) << bit for bit, place in enumerate(places)) for column in bits]
        for name, bits in columns.items()
    }
    return sympy.And(*(sympy.Eq(term.as_coeff_Mul()[1], 0) for term in sympy.Add.make_args(bit_formula(packed))))


def _runs(name: str, columns: Sequence[int]) -> Iterator[_Run]:
    ones = {(bit, out) for bit, column in enumerate(columns) for out in range(column.bit_length()) if column >> out & 1}
    for bit, out in sorted(ones):
        if (bit - 1, out - 1) not in ones:
            length = 1
            while (bit + length, out + length) in ones:
                length += 1
            digit = symbol(name) // (1 << bit)
            yield _Run(out, out + length, digit if bit + length == len(columns) else digit % (1 << length))


def _overlapping(runs: list[_Run]) -> sympy.Expr:
    """The XOR of as few sums as will hold these runs."""
    layers: list[list[_Run]] = []
    for run in runs:
        if layer := next((layer for layer in layers if layer[-1].stop <= run.start), None):
            layer.append(run)
        else:
            layers.append([run])
    low = runs[0].start
    return (1 << low) * Xor(*(sympy.Add(*((1 << run.start - low) * run.digit for run in layer)) for layer in layers))
