"""Executing costs the same for each tile however large the matrices, and checking a trace costs a few executions."""

from collections.abc import Iterator

import numpy as np

import layoutlab as ll
from benchmarks.measure import Ratio, seconds

TILE = (64, 64, 32)


def _matmul_seconds(size: int, number: int) -> float:
    module, rng = ll.example("matmul"), np.random.default_rng(0)
    a, b = (rng.integers(-2, 3, (size, size)).astype(np.float16) for _ in range(2))
    out, grid = np.zeros((size, size), np.float16), (size // TILE[0], size // TILE[1])
    time = seconds(lambda: ll.execute(module, [a, b, out, size, size], grid=grid), repeat=3, number=number)
    assert np.array_equal(out, a.astype(np.float32) @ b.astype(np.float32))
    return time


def _tiles(size: int) -> int:
    return size**3 // int(np.prod(TILE))


def ratios() -> Iterator[Ratio]:
    small, large = _matmul_seconds(128, 16), _matmul_seconds(512, 1)
    yield Ratio("matmul, time per tile: 512 cubed / 128 cubed", large / _tiles(512), small / _tiles(128), at_most=2)

    traces = [ll.run(ll.example("matmul"), "convert-triton-to-tritongpu") for _ in range(3)]

    def check() -> None:
        assert traces.pop().check().status == "proved"

    what = "checking matmul's convert-triton-to-tritongpu trace / executing it at 512 cubed"
    yield Ratio(what, seconds(check, repeat=3), large, at_most=5)
