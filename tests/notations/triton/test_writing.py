import re
from contextlib import suppress

import pytest

import layoutlab as ll
from tests.notations.triton.samples import samples

LANES = [[0, 1 << bit] for bit in range(5)]
MMA = "#ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [2, 2], instrShape = [16, 8]}>"
MFMA = "#ttg.amd_mfma<{version = 3, warpsPerCTA = [2, 2], instrShape = [32, 32, 8], isTransposed = false}>"
BOXES = "sizePerThread = [2, 4], threadsPerWarp = [4, 8], warpsPerCTA = [2, 2], order = [1, 0]"


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        (f"#ttg.blocked<{{{BOXES}}}>", (64, 128)),
        (f"#ttg.blocked<{{{BOXES}, CGALayout = [[0, 1], [0, 0], [1, 0]]}}>", (64, 128)),
        (MMA, (64, 64)),
        (MMA.replace("[2, 2]", "[1, 1]"), (16, 8)),
        (
            "#ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 2], instrShape = [16, 64, 16]}>",
            (64, 128),
        ),
        (f"#ttg.dot_op<{{opIdx = 0, parent = {MMA}, kWidth = 2}}>", (64, 64)),
        (f"#ttg.dot_op<{{opIdx = 1, parent = {MMA}, kWidth = 4}}>", (64, 64)),
        (MFMA, (128, 128)),
        (f"#ttg.dot_op<{{opIdx = 0, parent = {MFMA}, kWidth = 8}}>", (128, 64)),
        ("#ttg.amd_wmma<{version = 1, isTranspose = false, ctaLayout = {warp = [[0, 1], [1, 0]]}}>", (64, 64)),
        (
            "#ttg.amd_wmma<{version = 2, isTranspose = true, ctaLayout = {register = [[2, 0]], warp = [[2, 1], [1, 0]]}}>",  # noqa: E501
            (64, 32),
        ),
        (f"#ttg.slice<{{dim = 1, parent = {MMA}}}>", (64,)),
        ("#ttg.swizzled_shared<{vec = 8, perPhase = 2, maxPhase = 4, order = [0, 1]}>", (32, 64)),
        ("#ttg.amd_rotating_shared<{vec = 4, perPhase = 1, maxPhase = 4, order = [1, 0]}>", (64, 64)),
        ("#ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>", (64, 128)),
        ("#ttg.padded_shared<[32:+4, 64:+8] {order = [0, 1], shape = [32, 16]}>", (32, 16)),
        ("#ttg.padded_shared<[2:+1] {offset = [[2], [1], [4]], block = []}>", (8,)),
        ("#ttg.shared_linear<{offset = [[1], [3], [4]]}, alignment = 16>", (8,)),
        ("#ttg.linear<{register = [], lane = [[4], [1], [16], [2], [8]], warp = [], block = []}>", (32,)),
        (f"#ttg.generic_linear<{{register = [[1, 0]], lane = {LANES}, warp = [[1, 1]], block = []}}>", (2, 32)),
    ],
)
def test_an_encoding_is_written_as_it_was_read(text, shape):
    assert ll.layout(text, shape).to("triton") == text


def test_random_layouts_read_back_equal():
    layouts = []
    for text, shape in samples(80, seed=2):
        with suppress(ll.Error):
            layouts.append(ll.layout(text, shape))
    assert len(layouts) > 65
    for layout in layouts:
        assert ll.layout(layout.to("triton"), shape=layout.shape) == layout


def test_inputs_that_are_left_out_count_as_size_one():
    text = "#ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [1, 1], order = [1, 0]}>"
    assert ll.Layout.from_bases({"lane": LANES}, (1, 32)).to("triton") == text


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: ll.Layout.from_bases({"index": [[1]]}, (2,)), "the input index"),
        (lambda: ll.Layout.from_bases({"offset": [[1]], "lane": [[2]]}, (4,)), "the input lane"),
        (lambda: ll.Layout.from_table([[0], [1], [2]], ["lane"]), "dimension 0 has size 3"),
        (lambda: ll.Layout.from_table([[1], [2], [3], [0]], ["lane"]), "not linear"),
        (lambda: ll.Layout.from_bases({"lane": [[1]]}, (4,)), "held by no slot"),
        (lambda: ll.Layout.from_bases({"lane": [[0, 1], [1, 1]]}, (2, 2)), "lane = 2 holds (1, 1)"),
        (lambda: ll.Layout.from_bases({"offset": [[1], [1]]}, (2,)), "stores an element twice"),
        (lambda: ll.Layout.from_bases({"offset": [[1], [2]]}, (4,)).padded([(2, 3)]), "pads are powers of two"),
        (lambda: ll.Layout.from_bases({"offset": [[1], [3]]}, (4,)).padded([(2, 1)]), "swizzles"),
    ],
)
def test_what_triton_cannot_express_says_why(make, reason):
    with pytest.raises(ll.Error, match=re.escape(reason)):
        make().to("triton")
