"""The CuTe layout, if there is one, behind a table of offsets.

In 0 8 16 24 1 9 17 25, the first step is 8 and holds for 4 entries; every fourth entry then steps by 1, for 2 entries.
So the table is `(4,2):(8,1)`, or no layout at all: the form with the fewest modes is unique.
"""

from collections.abc import Callable
from functools import lru_cache
from math import isqrt, prod

import numpy as np
from numpy.typing import NDArray

from layoutlab.notations.cute.values import Layout, Mode, Tree, evaluate, flat, joined, leaves


@lru_cache(maxsize=256)
def _divisors(number: int) -> list[int]:
    small = [divisor for divisor in range(2, isqrt(number) + 1) if number % divisor == 0]
    return sorted({*small, *(number // divisor for divisor in small)})


def only_candidate(at: Callable[[int], int], count: int) -> list[Mode]:
    """The only modes that can give `at(i)` for every `i < count`. It reads a few values, and checks no others."""
    modes, step = [], 1
    while count > 1:
        stride = at(step)
        size = next((size for size in _divisors(count) if at(size * step) != size * stride), count)
        modes.append((size, stride))
        count, step = count // size, step * size
    return modes


def fit(table: NDArray[np.int64]) -> list[Mode] | None:
    """The modes that give this table."""
    modes = only_candidate(lambda index: int(table[index]), len(table))
    return modes if np.array_equal(evaluate(modes, np.arange(len(table))), table) else None


def split(modes: list[Mode], sizes: list[int]) -> list[list[Mode]] | None:
    """Merged `modes`, cut into consecutive groups of these sizes; None where a cut would fall unevenly."""
    rest, groups = modes[::-1], []
    for wanted in sizes:
        group = []
        while wanted > 1:
            size, stride = rest.pop()
            if size % wanted and wanted % size:
                return None
            if size > wanted:
                rest.append((size // wanted, stride * wanted))
            group.append((min(size, wanted), stride))
            wanted //= group[-1][0]
        groups.append(group)
    return groups


def nested(modes: list[Mode], shape: Tree) -> Layout:
    """Merged `modes`, bracketed like `shape` as far down as their sizes allow."""
    if isinstance(shape, int) or (groups := split(modes, [prod(leaves(branch)) for branch in shape])) is None:
        return flat(modes)
    return joined(map(nested, groups, shape))
