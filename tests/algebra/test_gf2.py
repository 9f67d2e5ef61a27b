from functools import reduce
from operator import xor

from hypothesis import given, strategies as st

from layoutlab.algebra import gf2

matrices = st.lists(st.integers(0, 31), max_size=6)


def images(columns):
    return [reduce(xor, (c for i, c in enumerate(columns) if x >> i & 1), 0) for x in range(1 << len(columns))]


@given(matrices)
def test_one_matrix_against_all_its_sums(columns):
    sums = images(columns)
    assert [gf2.apply(columns, x) for x in range(len(sums))] == sums
    assert sorted(gf2.span(columns)) == sorted(set(sums))
    assert 1 << gf2.rank(columns) == len(set(sums))
    assert sorted(images(gf2.kernel(columns))) == [x for x, image in enumerate(sums) if not image]
    for y in range(32):
        x, rest = gf2.divide(gf2.eliminate(columns)[0], y)
        assert (None if rest else x) == (sums.index(y) if y in sums else None)
    assert sorted(images(gf2.independent(columns) + gf2.complement(columns, 5))) == list(range(32))


@given(matrices, matrices)
def test_intersection(first, second):
    assert sorted(images(gf2.intersection(first, second))) == sorted(set(images(first)) & set(images(second)))
