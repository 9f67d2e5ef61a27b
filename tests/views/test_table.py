import layoutlab as ll
from layoutlab.views.table import text_table
from tests.views.drawn import accumulator, blocked, swizzled


def words(layout, **options):
    return [line.split() for line in text_table(layout, **options).splitlines()]


def test_a_small_table_is_whole():
    rows = words(accumulator((16, 8)))
    assert rows[0] == list("01234567")
    assert rows[10] == ["9", *(f"L{4 + column // 2}:r{2 + column % 2}" for column in range(8))]
    assert len(rows) == 18 and rows[-1][-1] == "lane:register"


def test_copies_holes_offsets_and_values():
    text = text_table(ll.Layout.from_table([[0], [0], [2]], inputs=["lane"], shape=(4,)))
    assert text.splitlines()[1].split() == ["0", "L0*", "-", "L2", "-"] and "first of 2 holders" in text
    assert words(swizzled((4, 4), 1, 4))[2] == ["1", "5", "4", "7", "6"]
    assert words(ll.layout("(2,3):(3,1)"))[1] == ["0", "0", "3", "1", "4", "2", "5"]
    assert words(blocked([1, 1, 1], [2, 4, 4], [1, 1, 1], (2, 4, 4)))[6] == ["1,1", "L20", "L21", "L22", "L23"]


def test_large_tables_are_cut_and_say_so():
    lines = text_table(accumulator((256, 256), (2, 2)), width=80).splitlines()
    shown = len(lines[1].split()) - 2
    assert max(map(len, lines)) <= 80 and lines[-1] == f"showing 32 of 256 rows and {shown} of 256 columns"
    lines = text_table(blocked([1], [32], [1], (4096,))).splitlines()
    assert max(map(len, lines)) <= 120 and lines[-1] == f"showing {32 * len(lines[0].split())} of 4096"
    assert text_table(accumulator((8192, 8192))).startswith("no table: this layout has 67,108,864")


def test_a_result_that_is_named_like_its_input_gets_a_prime():
    layout = ll.layout("4:2")
    assert "index' = 2*index" in str(layout)
    assert text_table(layout).endswith("cells: index'")
