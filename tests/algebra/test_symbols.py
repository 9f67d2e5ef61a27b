import pickle

import numpy as np
import pytest
import sympy

import layoutlab as ll
from layoutlab import lane, register

FORMULAS = [
    lambda lane, register: (2 * (lane % 4)) % 8,
    lambda lane, register: (lane // 4) ^ (register + 1),
    lambda lane, register: 3 ^ lane,
    lambda lane, register: 40 - 2 * (lane // 4) - (lane ^ register) - lane % 3,
    lambda lane, register: (-lane) // 4 + (register - lane) % 5,
    lambda lane, register: 100 // (lane + 1) + 100 % (register + 3) + (lane % 4) ** 2,
    lambda lane, register: (lane * register) % 7 * (lane // 2) + (lane ^ 5 ^ register ^ lane),
    lambda lane, register: np.int64(6) ^ lane % np.int64(4),
    lambda lane, register: sum(divmod(lane + register, 3)),
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_formulas_compute_as_python_does(formula):
    expr = pickle.loads(pickle.dumps(formula(lane, register)))
    lanes = np.arange(11)
    expected = [formula(int(each), 2) for each in lanes]
    assert [expr.subs({lane: each, register: 2}) for each in range(11)] == expected
    assert [expr.subs("register", 2).expand().xreplace({lane: sympy.Integer(each)}) for each in range(11)] == expected
    assert sympy.lambdify([lane, register], expr)(lanes, 2).tolist() == expected
    assert sympy.lambdify([lane, register], expr, "math")(7, 2) == expected[7]
    assert eval(str(expr), {"lane": lanes, "register": 2}).tolist() == expected  # noqa: S307


def test_printing():
    assert str(lane // 4 + 8 * (register // 2)) == "lane // 4 + 8*(register // 2)"
    assert sympy.latex(lane % 4) == r"\mathrm{lane} \;\mathrm{mod}\; 4"
    assert sympy.latex(2 * (lane ^ 1)) == r"2 \left(\mathrm{lane} \oplus 1\right)"
    assert sympy.latex((lane ^ 1) + 2) == r"\left(\mathrm{lane} \oplus 1\right) + 2"
    assert sympy.latex(2 * (lane // 4)) == r"2 \left\lfloor \frac{\mathrm{lane}}{4} \right\rfloor"


def test_other_symbols_keep_the_operators_of_sympy():
    x, y = sympy.symbols("x y")
    assert (x % 4, x // 4, x ^ y) == (sympy.Mod(x, 4), sympy.floor(x / 4), sympy.Xor(x, y))
    with pytest.raises(TypeError):
        (x + 1) ^ 2


def test_xor():
    assert ll.xor(5, 3, 1) == 7
    assert ll.xor(lane, register, lane) == register
    with pytest.raises(ll.Error, match="not str"):
        ll.xor(lane, "lane")


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: (x >> 2) ^ (x & 3),
        lambda x: (x & 3) << 1 | x >> 4,
        lambda x: 22 & (3 * x),
        lambda x: x & ~3,
        lambda x: 5 | x,
        lambda x: x & x >> 1,
        lambda x: (1 << (x & 3)) + (64 >> x % 4),
    ],
)
def test_shifts_and_masks_mean_what_they_do_on_integers(formula):
    expected = [formula(n) for n in range(32)]
    assert [formula(lane).subs(lane, n) for n in range(32)] == expected
    assert ll.Layout.from_exprs([formula(lane)], lane=32).table()[:, 0].tolist() == expected


def test_other_symbols_keep_their_boolean_operators():
    p, q = sympy.symbols("p q")
    assert (p >> q, p & q, p | q) == (sympy.Implies(p, q), sympy.And(p, q), sympy.Or(p, q))
