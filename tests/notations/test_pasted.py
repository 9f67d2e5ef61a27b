import pytest

import layoutlab as ll

ROWS = "#ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [8, 4], warpsPerCTA = [1, 1], order = [1, 0]}>"


@pytest.mark.parametrize(
    "text",
    [
        f"`{ROWS}`",
        f'"{ROWS}",',
        f"// CHECK: #blocked = {ROWS}",
        f"+#blocked = {ROWS}",
        f"Print layout attribute: {ROWS}",
        f"#b = {ROWS}\n%arg0: tensor<8x16xf16, #b>",
    ],
)
def test_a_layout_in_quotes_or_after_a_label(text):
    assert ll.layout(text, shape=(8, 16))(register=1, lane=5) == (1, 5)


@pytest.mark.parametrize(
    "text",
    [
        f"ttg.slice<{{dim = 0, parent = {ROWS}",
        f"parent = {ROWS},\nkWidth = 2\n}}>",
        f"from {ROWS} to {ROWS.replace('1, 4', '1, 2')}",
    ],
)
def test_a_part_never_passes_for_the_whole(text):
    with pytest.raises(ll.Error, match="found no layout"):
        ll.layout(text, shape=(8, 16))
