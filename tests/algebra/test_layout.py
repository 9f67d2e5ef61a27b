import pickle

import numpy as np
import pytest
import sympy

from layoutlab import Error, Layout, index, lane, layout, offset, register

# The accumulator of mma.m16n8k16, from the PTX manual's formulas, and as bases.
PTX = (lane // 4 + 8 * (register // 2), 2 * (lane % 4) + register % 2)
BASES = {"register": [[0, 1], [8, 0]], "lane": [[0, 2], [0, 4], [1, 0], [2, 0], [4, 0]], "warp": [], "block": []}
MMA = Layout.from_bases(BASES, (16, 8))
SHARED = Layout.from_exprs([offset // 8, (offset % 8) ^ (offset // 16)], offset=128, block=1)


def test_formulas_read_as_the_manual_writes_them():
    assert MMA.exprs == PTX
    assert SHARED.exprs == (offset // 8, (offset % 8) ^ (offset // 16))
    assert str(MMA).splitlines() == [
        "register=4, lane=32, warp=1, block=1 -> 16x8",
        "  dim0 = lane // 4 + 8*(register // 2)",
        "  dim1 = 2*(lane % 4) + register % 2",
    ]


def test_how_a_layout_was_built_never_shows():
    x = sympy.Symbol("lane")
    foreign = [sympy.floor(x / 4) + 8 * (register // 2), 2 * (x - 4 * sympy.floor(x / 4)) + sympy.Mod(register, 2)]
    ways = [Layout.from_exprs(exprs, lane=32, register=4) for exprs in (PTX, foreign)]
    ways += [Layout.from_table(MMA.table()), pickle.loads(pickle.dumps(MMA))]
    assert set(ways) == {MMA}
    assert {way.exprs for way in ways} == {PTX}
    assert Layout.from_table(SHARED.table()) == SHARED
    assert Layout.from_bases(BASES, (32, 8)) != MMA


def test_a_linear_layout_of_any_size_needs_no_table():
    side = 1 << 40
    a = Layout.from_exprs([register, lane ^ (register % 8)], register=side, lane=side)
    assert a(register=side - 1, lane=1) == (side - 1, 6)
    assert a.owners((side - 1, 6)) == [{"register": side - 1, "lane": 1}]
    assert a.inverse().compose(a) == Layout.from_exprs([register, lane], register=side, lane=side)
    assert a.diff(a.inverse().compose(a)).count == side * side * 7 // 8
    assert (a.slice(0).replication, a.slice(lane=0).inverse()(9, 1), a.slice(lane=0).inverse()(9, 2)) == (
        side,
        (9,),
        None,
    )
    padded = Layout.from_exprs([offset], offset=side).padded([(32, 1)])
    assert (padded(offset=32), padded.inverse()(64), padded.owners(64)) == (None, (66,), [{"offset": 66}])


def test_registers_to_offsets():
    for shared in (SHARED, SHARED.padded([(16, 4)])):
        offsets = shared.inverse().compose(MMA)
        assert offsets.outputs == ("offset", "block")
        assert shared.compose(offsets) == shared.compose(offsets.slice(1)) == MMA
    assert offsets(register=2, lane=5) == (4 * 20 + 8 + (2 ^ 4), 0)  # (9, 2)


def test_an_inverse_feeds_inputs_by_name():
    reordered = Layout.from_exprs(PTX, lane=32, register=4)
    assert reordered.compose(MMA.inverse()) == MMA.compose(reordered.inverse()) == MMA.compose(MMA.inverse())
    assert MMA.inverse().inverse() == MMA


@pytest.mark.parametrize(("rows", "columns"), [(4, 8), (3, 5)])
def test_index_maps_stay_index_maps(rows, columns):
    a, b = (
        Layout.from_exprs([n * (index % m) + index // m], index=m * n) for m, n in [(rows, columns), (columns, rows)]
    )
    assert a.inverse() == b
    assert a.compose(b).exprs == (index,)


def test_long_chains_of_formulas_stay_short():
    step = Layout.from_exprs([(index * index + 3 * index + 1) % 11], shape=[11], index=11)
    chain, value = step, 5
    for _ in range(30):
        chain, value = step.compose(chain), (value * value + 3 * value + 1) % 11
    assert chain(5) == step(value)


def test_vector_length():
    assert (MMA.vector_length(), MMA.vector_length(0), SHARED.vector_length()) == (2, 1, 1)
    assert Layout.from_exprs([7 * lane + register], register=6, lane=4).vector_length() == 6
    assert Layout.from_exprs([offset], offset=64).padded([(16, 4)]).vector_length() == 4


def test_diff_reads_well():
    a = Layout.from_exprs([lane // 2, lane % 2], lane=4)
    assert str(a.diff(a)) == "no difference"
    assert str(a.diff(a.transpose())).splitlines() == [
        "2 of 4 slots differ",
        "  lane=1: (0, 1) against (1, 0)",
        "  lane=2: (1, 0) against (0, 1)",
    ]
    assert str(a.diff(Layout.from_exprs([lane // 2, lane % 2], (2, 3), lane=3))).splitlines() == [
        "the shape is 2x2 against 2x3",
        "lane has 4 values against 3",
        "1 of 4 slots differs",
        "  lane=3: (1, 1) against nothing",
    ]


HUGE = Layout.from_exprs([register, lane], register=1 << 20, lane=1 << 20)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Layout("(4,8):(8,1)"), "ll.layout"),
        (lambda: Layout.from_bases([[1]], [2]), "must be a dict"),
        (lambda: Layout.from_bases({"lane": [[1, 0]]}, [2]), "2 coordinates"),
        (lambda: Layout.from_bases({"lane": [[2]]}, [2]), "outside the shape"),
        (lambda: Layout.from_bases({"lane": [[1], [2]]}, [3]), "combine to 3"),
        (lambda: Layout.from_bases({"lane": [[0.5]]}, [2]), "must be an integer"),
        (lambda: Layout.from_bases({"a lane": []}, [2]), "identifier"),
        (lambda: Layout.from_exprs([lane], lanes=4), "did you mean lanes"),
        (lambda: Layout.from_exprs(["lane"], lane=4), "built from ll.lane"),
        (lambda: Layout.from_exprs([lane / 2], lane=4), "divide with //"),
        (lambda: Layout.from_exprs([4 // lane], lane=4), "divide by 0"),
        (lambda: Layout.from_exprs([lane % 0], lane=4), "can't divide by 0"),
        (lambda: Layout.from_exprs([lane - 1], lane=4), "is -1 at lane=0"),
        (lambda: Layout.from_exprs([lane], [4], lane=5), "is 4 at lane=4"),
        (lambda: Layout.from_exprs([lane], [4], lane=8), "reaches 7"),
        (lambda: Layout.from_exprs([lane**9], lane=1000), "may exceed"),
        (lambda: Layout.from_exprs([lane], lane=0), "from 1 to"),
        (lambda: Layout.from_exprs([lane], where=lane % 2 == 0, lane=4), "sympy.Eq"),
        (lambda: Layout.from_table([[0], [1, 2]]), "rectangular"),
        (lambda: Layout.from_table([0.5]), "integers"),
        (lambda: Layout.from_table([]), "empty"),
        (lambda: Layout.from_table([[0, -1]]), "-1 throughout"),
        (lambda: Layout.from_table([0, 5], shape=[4]), "doesn't fit"),
        (lambda: Layout.from_table(MMA.table(), ["lane"]), "has 4 inputs"),
        (lambda: MMA(lane=32), "from 0 to 31"),
        (lambda: MMA(lane=np.array([-1])), "out of range"),
        (lambda: MMA(lanes=1), "did you mean lane"),
        (lambda: MMA(1, register=1), "at most once"),
        (lambda: MMA(lane=[0, 1], register=[0, 1, 2]), "broadcast"),
        (lambda: MMA.owners((16, 0)), "not an element"),
        (lambda: MMA.compose(MMA), "can't compose"),
        (lambda: MMA * 2, "another Layout"),
        (lambda: MMA * MMA.slice(0), "one rank"),
        (lambda: MMA.transpose(0, 0), "once"),
        (lambda: MMA.reshape(3, -1), "can't reshape"),
        (lambda: MMA.slice(2), "no dimension 2"),
        (lambda: MMA.padded([(8, 1)]), "no input 'offset'"),
        (lambda: SHARED.padded((8, 1)), "pair"),
        (lambda: SHARED.padded([(8, 1), (12, 1)]), "must divide"),
        (HUGE.table, "the limit is 16,777,216"),
        (HUGE.owner_counts, "the limit is"),
        (lambda: HUGE.diff(HUGE).moved, "the limit is"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(Error, match=message):
        attempt()


def test_a_slice_without_its_copies_is_the_slice_of_triton():
    parent = "#ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [1, 1], instrShape = [16, 8]}>"
    assert MMA.slice(1).without_copies() == layout(f"#ttg.slice<{{dim = 1, parent = {parent}}}>", shape=(16,))


def test_padded_rows_read_as_longer_rows():
    padded = Layout.from_exprs([offset // 32, offset % 32], offset=32 * 5).padded([(32, 4)])
    assert (padded.exprs, padded.where) == ((offset // 36, offset % 36), offset % 36 < 32)


def test_a_layout_without_warps_takes_the_slots_of_an_equal_one_with_a_single_warp():
    a = Layout.from_exprs([lane // 4], lane=32)
    assert a(lane=9, warp=0, block=0) == (2,)
    with pytest.raises(Error, match="no input 'warp'"):
        a(lane=9, warp=1)
