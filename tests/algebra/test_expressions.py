"""The walks over formulas, on random expression trees whose values plain numpy works out."""

import operator

import numpy as np
import pytest
import sympy
from hypothesis import given, settings, strategies as st

from layoutlab import Layout, lane, register
from layoutlab.algebra.expressions import bit_columns, bounds, evaluate
from layoutlab.algebra.rewriting import tidy

INPUTS = {"register": 4, "lane": 16}
SLOTS = dict(zip(INPUTS, np.indices((4, 16)), strict=True))


def grow(trees):
    by_number = st.sampled_from([operator.mod, operator.floordiv, operator.mul])
    numbers = st.sampled_from([2, 4, 8, 16, 3, 12, -2]).map(lambda n: (sympy.Integer(n), n))
    nodes = st.tuples(by_number, trees, numbers) | st.tuples(
        st.sampled_from([operator.add, operator.xor, operator.sub]), trees, trees
    )
    return nodes.map(lambda node: tuple(map(node[0], node[1], node[2])))


@settings(max_examples=150)
@given(st.recursive(st.sampled_from([(lane, SLOTS["lane"]), (register, SLOTS["register"])]), grow, max_leaves=8))
def test_every_walk_agrees_with_the_values(tree):
    expr, values = tree
    assert np.all(evaluate(expr, SLOTS) == values)
    assert np.all(evaluate(tidy(expr, INPUTS), SLOTS) == values)
    low, high = bounds(expr, INPUTS)
    assert low <= values.min() <= values.max() <= high
    if columns := bit_columns(expr, INPUTS):
        parts = [column * (SLOTS[name] >> bit & 1) for name in INPUTS for bit, column in enumerate(columns[name])]
        assert np.array_equal(np.bitwise_xor.reduce(parts), values)


@pytest.mark.parametrize(
    ("expr", "tidied"),
    [
        ((16 * register + lane) // 4, 4 * register + lane // 4),
        ((16 * register + lane) % 32, 16 * (register % 2) + lane),
        (lane % 2 + 2 * (lane // 2 % 3), lane % 6),
    ],
)
def test_tidy(expr, tidied):
    assert tidy(expr, INPUTS) == tidied


def test_the_functions_of_sympy_that_a_formula_may_use():
    exprs = [
        sympy.Min(lane, 2),
        sympy.Abs(lane - 2),
        sympy.Piecewise((7, lane < 1), (2**lane, True)),
        sympy.ceiling(lane / 2),
    ]
    assert Layout.from_exprs(exprs, lane=4).table().T.tolist() == [
        [0, 1, 2, 2],
        [2, 1, 0, 1],
        [7, 2, 4, 8],
        [0, 1, 1, 2],
    ]
