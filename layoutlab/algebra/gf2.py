"""Linear algebra over GF(2) on Python ints.

A vector is an int, a bit a component; addition is XOR. A matrix is a sequence of columns. With
`columns = [0b01, 0b11, 0b10]`:

    apply(columns, 0b011) == 0b10       the first two columns, added
    kernel(columns) == [0b111]          all three add up to nothing
    rank(columns) == 2
"""

from collections.abc import Iterable, Sequence

Pivots = dict[int, tuple[int, int]]
"""A basis in echelon form: bit length of a vector -> (the vector, which columns add up to it)."""


def apply(columns: Sequence[int], vector: int) -> int:
    """The XOR of the columns that the bits of `vector` pick."""
    result = 0
    while vector:
        top = vector.bit_length() - 1
        result ^= columns[top]
        vector ^= 1 << top
    return result


def eliminate(columns: Iterable[int]) -> tuple[Pivots, list[int]]:
    """Gaussian elimination, earliest columns first: the pivots, and a basis of the kernel."""
    pivots: Pivots = {}
    null = []
    bit = 1
    for column in columns:
        picked = bit
        bit <<= 1
        while (top := column.bit_length()) in pivots:
            vector, sources = pivots[top]
            column ^= vector
            picked ^= sources
        if column:
            pivots[top] = (column, picked)
        else:
            null.append(picked)
    return pivots, null


def divide(pivots: Pivots, vector: int) -> tuple[int, int]:
    """`(x, rest)` with `apply(columns, x) ^ rest == vector`. Both are linear in `vector`; `rest` is 0 in the span."""
    picked = rest = 0
    while vector:
        top = vector.bit_length()
        if top in pivots:
            pivot, sources = pivots[top]
            vector ^= pivot
            picked ^= sources
        else:
            vector ^= 1 << (top - 1)
            rest |= 1 << (top - 1)
    return picked, rest


def right_inverse(pivots: Pivots) -> list[int]:
    """For each bit, the least `x` that gives it alone. The pivots must span every bit below the highest."""
    solutions: list[int] = []
    for bit in range(len(pivots)):
        vector, sources = pivots[bit + 1]
        lower = vector ^ 1 << bit
        solutions.append(sources ^ apply(solutions, lower) if lower else sources)
    return solutions


def rank(vectors: Iterable[int]) -> int:
    return len(eliminate(vectors)[0])


def kernel(columns: Iterable[int]) -> list[int]:
    """A basis of the `x` with `apply(columns, x) == 0`, in rising order of top bit."""
    return eliminate(columns)[1]


def span(vectors: Iterable[int]) -> list[int]:
    """Every vector that these add up to, once each, 0 first."""
    found = [0]
    for vector in independent(vectors):
        found += [vector ^ other for other in found]
    return found


def independent(vectors: Iterable[int]) -> list[int]:
    """Those of `vectors` that earlier ones don't add up to: a basis of their span."""
    columns = list(vectors)
    return [columns[sources.bit_length() - 1] for _, sources in eliminate(columns)[0].values()]


def complement(vectors: Iterable[int], within: int | Iterable[int]) -> list[int]:
    """Candidates, earliest first, that extend the span of `vectors` until it holds every candidate.

    `within` is the candidates, or a number of bits, which stands for 1, 2, 4, ...
    """
    basis = independent(vectors)
    candidates = [1 << bit for bit in range(within)] if isinstance(within, int) else within
    return independent([*basis, *candidates])[len(basis) :]


def intersection(first: Iterable[int], second: Iterable[int]) -> list[int]:
    """A basis of the vectors that lie in both spans."""
    basis = independent(first)
    low = (1 << len(basis)) - 1
    return [apply(basis, picked & low) for picked in kernel([*basis, *independent(second)])]
