"""Finding a conflict-free layout for a whole tile, against tensor-layouts checking one warp ten times."""

from collections.abc import Iterator

import tensor_layouts
from tensor_layouts.analysis import bank_conflicts

import layoutlab as ll
from benchmarks.measure import Ratio, seconds

SHAPE = (128, 128)
ROWS = {  # blocked: 1x8 a lane, 2x16 lanes, 4x1 warps
    "register": [[0, 1], [0, 2], [0, 4], [8, 0], [16, 0], [32, 0], [64, 0]],
    "lane": [[0, 8], [0, 16], [0, 32], [0, 64], [1, 0]],
    "warp": [[2, 0], [4, 0]],
}
READS = {
    "transposed": {name: [basis[::-1] for basis in bases] for name, bases in ROWS.items()},
    "mma operand": {
        "register": [[0, 1], [8, 0], [0, 8], [0, 16], [0, 32], [0, 64], [64, 0]],
        "lane": [[0, 2], [0, 4], [1, 0], [2, 0], [4, 0]],
        "warp": [[16, 0], [32, 0]],
    },
}


def ten_checks() -> None:
    """The peer's lightest case: one element a lane, and no swizzle."""
    for _ in range(10):
        bank_conflicts(tensor_layouts.Layout(32, SHAPE[1]), element_bytes=2)


def ratios() -> Iterator[Ratio]:
    for name, read in READS.items():

        def find(read=read) -> None:
            ll.find_swizzle([ll.Layout.from_bases(bases, SHAPE) for bases in (ROWS, read)], "f16")

        ours, theirs = seconds(find, repeat=15, number=20), seconds(ten_checks, repeat=15, number=20)
        yield Ratio(f"find_swizzle, 128x128 {name} / ten of tensor-layouts' bank_conflicts", ours, theirs, at_most=1)
