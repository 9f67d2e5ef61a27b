import random

import pytest

import layoutlab as ll
from tests.hardware.cost_cases import line, pair, slots, units

WARP = line(32, lane=units(5))
FOUR_A_LANE = line(128, register=[1, 2], lane=units(7)[2:])


@pytest.mark.parametrize(
    ("layout", "stride", "element", "offset", "expected"),
    [
        (WARP, 1, "f32", 0, (4, 4, 4, 4, 1)),
        (WARP, 1, "f32", 1, (5, 4, 5, 4, 1)),
        (WARP, 2, "f32", 0, (8, 4, 8, 4, 1)),
        (WARP, 1000, "f16", 0, (32, 2, 32, 2, 1)),
        (WARP, 0, "f32", 0, (1, 1, 1, 4, 1)),
        (WARP, -1, "f32", 31, (4, 4, 4, 4, 1)),
        (WARP, -1, "f32", 0, (5, 4, 5, 4, 1)),
        (FOUR_A_LANE, 1, "f32", 0, (16, 16, 16, 16, 1)),
        (FOUR_A_LANE, 1, "f32", 2, (33, 16, 17, 8, 2)),
        (FOUR_A_LANE, 1, "f64", 0, (64, 32, 32, 16, 2)),
        (FOUR_A_LANE, 1, "i4", 0, (2, 2, 2, 2, 1)),
        (line(128, register=[2, 0, 1], lane=units(7)[2:]), 1, "i1", 0, (4, 4, 4, 4, 1)),
    ],
)
def test_by_hand(layout, stride, element, offset, expected):
    r = ll.coalescing(layout, [stride], element, offset=offset)
    assert (r.sectors, r.ideal, r.distinct_sectors, r.vector_bytes, r.instructions) == expected


@pytest.mark.parametrize("seed", range(25))
def test_scalar_accesses_by_brute_force(seed):
    rng = random.Random(seed)
    layout = pair(rng, rng.randint(4, 8))[0]
    strides = (rng.choice([1000, 1001, -1003]), rng.choice([2, 3, 5]))  # no two elements are neighbours
    touched = {}
    for (_, warp, _, register), (i, j) in slots(layout).items():
        first_copy = layout(register=register)
        touched.setdefault(warp, set()).add((first_copy, 4 * (i * strides[0] + j * strides[1]) // 32))
    result = ll.coalescing(layout, strides, "f32")
    assert (result.sectors, result.vector_bytes) == (max(map(len, touched.values())), 4)


def test_a_pitch_that_spoils_the_vector():
    layout = ll.Layout.from_exprs([ll.lane // 8, 4 * (ll.lane % 8) + ll.register], register=4, lane=32)
    assert [ll.coalescing(layout, (pitch, 1), "f32").vector_bytes for pitch in (32, 34, 33)] == [16, 8, 4]
    assert repr(ll.coalescing(layout, (32, 1), "f32")) == "16 sectors a warp, ideally 16 (100%): 1 x 16 bytes a lane"


def test_idle_lanes_touch_nothing():
    layout = ll.Layout.from_exprs([ll.lane], shape=(20,), where=ll.lane < 20, lane=32)
    assert (ll.coalescing(layout, [1], "f32").sectors, ll.coalescing(layout, [8], "f32").sectors) == (3, 20)


@pytest.mark.parametrize(
    ("layout", "strides", "message"),
    [
        (WARP, (1, 1), "1 dimensions"),
        (WARP, 1, "list or a tuple"),
        (WARP, [1.5], "must be an integer"),
        (WARP, [1 << 70], "further than"),
        (line(32, offset=units(5)), [1], "over register"),
        (line(1 << 40, register=units(40)), [1], "limit"),
    ],
)
def test_bad_input(layout, strides, message):
    with pytest.raises(ll.Error, match=message):
        ll.coalescing(layout, strides, "f32")
