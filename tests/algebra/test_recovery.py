import numpy as np
import pytest
import sympy

from layoutlab import Layout, index, lane, offset, register, warp


@pytest.mark.parametrize(
    ("exprs", "where", "sizes"),
    [
        ([lane // 4 + 8 * (register // 2), 2 * (lane % 4) + register % 2], None, {"register": 4, "lane": 32}),
        ([lane // 4 + 8 * warp, 3 * (lane % 4) + register], None, {"register": 3, "lane": 32, "warp": 5}),
        ([5 * (index % 3) + 100 * (index // 3 % 4) + index // 12 + 7], None, {"index": 60}),
        ([47 - index], None, {"index": 48}),
        ([(lane + 32 * register) // 48, (lane + 32 * register) % 48], None, {"register": 6, "lane": 32}),
        ([(lane + 2 * register) % 7], None, {"register": 5, "lane": 32}),
        ([offset // 64, (offset % 64) ^ (8 * (offset // 64 % 8))], None, {"offset": 64 * 48}),
        ([lane, register], lane < 16, {"register": 3, "lane": 32}),
        ([lane - 16, register], lane >= 16, {"register": 3, "lane": 32}),
        ([lane // 2, register], sympy.Eq(lane % 2, 0), {"register": 4, "lane": 32}),
        ([lane + 32 * register], lane + 32 * register < 80, {"register": 3, "lane": 32}),
        ([offset // 9, offset % 9], offset % 9 < 8, {"offset": 72}),
        ([3 * (index // 10) + index % 10 // 4], None, {"index": 200}),
    ],
)
def test_the_formula_comes_back_as_it_was_written(exprs, where, sizes):
    found = Layout.from_table(Layout.from_exprs(exprs, where=where, **sizes).table())
    assert (found.inputs, list(found.exprs), found.where) == (sizes, exprs, where)


def test_padding_is_recognised():
    plain = Layout.from_exprs([offset // 8, (offset % 8) ^ (offset // 8)], offset=64, block=1)
    found = Layout.from_table(plain.padded([(8, 2), (32, 4)]).table())
    assert (found.padding, found.unpadded) == (((8, 2), (32, 4)), plain)


def test_data_without_a_closed_form_stays_exact_and_says_so():
    data = np.random.default_rng(0).permutation(50) - 1
    found = Layout.from_table(data)
    assert "no closed form found" in str(found)
    assert [found.exprs[0].subs(index, n) if found.where.subs(index, n) else -1 for n in range(50)] == data.tolist()
    assert np.array_equal(sympy.lambdify(index, found.exprs[0])(np.arange(50))[data >= 0], data[data >= 0])


def test_one_wrong_measurement_is_not_smoothed_over():
    table = Layout.from_exprs([register, lane], register=64, lane=32).table()
    table[37, 21] = 0, 3
    found = Layout.from_table(table)
    table[37, 21] = 9, 9  # the layout has its own copy
    assert found.bases is None
    assert [expr.subs({register: 37, lane: 21}) for expr in found.exprs] == [0, 3]
