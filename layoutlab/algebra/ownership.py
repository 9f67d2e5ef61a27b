"""Who holds what: owners, coverage, copies, and runs of neighbouring elements.

With four lanes that hold elements 0, 0, 2, 2 of four, the owners of 2 are lanes 2 and 3, two elements are covered,
and each is held twice. For a bit matrix these are a solution plus the kernel, 2**rank and 2**nullity.
"""

from math import gcd, prod

import numpy as np

from layoutlab.algebra import gf2, linear
from layoutlab.algebra.arguments import within_limit
from layoutlab.algebra.linear import Linear
from layoutlab.algebra.maps import Map, Shape, ravel, unravel
from layoutlab.algebra.padding import Padded, pad


def owners(source: Map, element: Shape) -> list[dict[str, int]]:
    if isinstance(source, Padded):
        return [slot | {"offset": pad(slot["offset"], source.padding)} for slot in owners(source.base, element)]
    if isinstance(source, Linear):
        pivots, kernel = gf2.eliminate(source.slot_columns())
        first, rest = gf2.divide(pivots, linear.pack(element, source.shape))
        if rest:
            return []
        within_limit(1 << len(kernel), "owners")
        numbers = sorted(first ^ other for other in gf2.span(kernel))
    else:
        numbers = np.flatnonzero(source.flat() == ravel(element, source.shape)).tolist()
    sizes = list(source.inputs.values())
    return [dict(zip(source.inputs, unravel(number, sizes), strict=True)) for number in numbers]


def owner_counts(source: Map) -> np.ndarray:
    within_limit(prod(source.shape), "elements")
    if isinstance(source, Padded):
        return owner_counts(source.base)
    copies = 1
    if isinstance(source, Linear):
        copies = coverage(source)[1]
        source = Linear({"index": tuple(gf2.independent(source.slot_columns()))}, source.shape)
    counts = np.bincount(source.flat().ravel() + 1, minlength=prod(source.shape) + 1)[1:]
    return (copies * counts).reshape(source.shape)


def coverage(source: Map) -> tuple[int, int]:
    """How many elements are held, and the most owners that one has."""
    if isinstance(source, Padded):
        return coverage(source.base)
    if isinstance(source, Linear):
        rank = gf2.rank(source.slot_columns())
        return 1 << rank, source.slots >> rank
    elements = source.flat()
    counts = np.unique(elements[elements >= 0], return_counts=True)[1]
    return len(counts), int(counts.max(initial=0))


def vector_length(source: Map, name: str, dim: int) -> int:
    """The largest n such that the values of an input, taken n at a time, hold neighbours along `dim`, in order."""
    if isinstance(source, Linear):
        return _linear_vector_length(source, name, dim)
    table = np.moveaxis(source.table(), list(source.inputs).index(name), 0)
    step = np.eye(len(source.shape), dtype=np.int64)[dim]
    empty = table[..., 0] < 0
    follows = np.where(empty[:-1], empty[1:], (table[1:] == table[:-1] + step).all(axis=-1))
    breaks = np.flatnonzero(~follows.all(axis=tuple(range(1, follows.ndim)))) + 1
    return gcd(len(table), int(np.gcd.reduce(breaks)))


def _linear_vector_length(source: Linear, name: str, dim: int) -> int:
    """The input's low bits must be the dimension's, and no other bit may disturb them."""
    shift, mask = linear.fields(source.shape)[dim]
    columns = source.slot_columns()
    length = 1
    for column in source.columns[name]:
        if length > mask or column != length << shift or sum(bool(other & column) for other in columns) > 1:
            break
        length *= 2
    return length
