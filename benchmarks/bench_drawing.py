"""Drawing and saving the m16n8 accumulator tiled to 64x64, every cell labelled, against tensor-layouts."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib
import tensor_layouts

import layoutlab as ll
from benchmarks.measure import Ratio, seconds
from layoutlab.views.display import save

SIDE = 64
SHAPE, STRIDE = ((4, 8), (2, 2, 8, 4)), ((2 * SIDE, 1), (SIDE, 8, 8 * SIDE, 16))  # (lane, register), column-major


def ratios() -> Iterator[Ratio]:
    matplotlib.use("Agg")  # tensor-layouts draws through pyplot
    from tensor_layouts.viz import draw_tv_layout

    ours = ll.layout(f"{SHAPE}:{STRIDE}", kind="thread_value", shape=(SIDE, SIDE))
    theirs = tensor_layouts.Layout(SHAPE, STRIDE)
    with TemporaryDirectory() as folder:
        path = Path(folder, "layout.png")
        fast = seconds(lambda: save(ours, path, labels=True), repeat=3)
        slow = seconds(lambda: draw_tv_layout(theirs, str(path), colorize=True, grid_shape=(SIDE, SIDE)), repeat=1)
    yield Ratio("draw and save 64x64, every cell labelled: tensor-layouts / layoutlab", slow, fast, at_least=20)
