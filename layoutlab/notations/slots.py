"""From the slots that CuTe, MLIR and IREE count in to ours: a thread is a lane of a warp, and memory runs backwards."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from layoutlab.algebra import arguments
from layoutlab.algebra.layout import Layout
from layoutlab.errors import Error

WARP_SIZE = 32
"""Where neither the text nor the caller says."""


def from_threads(
    coordinate: Callable[[Any, Any], Sequence[Any]],
    threads: int,
    values: int,
    shape: Sequence[int] | None,
    warp_size: int,
) -> Layout:
    """The layout in which thread `lane + warp_size * warp` holds `coordinate(thread, register)`.

    Where the threads end partway through a later warp, the rest of that warp holds nothing.
    """
    from layoutlab.algebra.symbols import lane, register, warp

    inputs = {"register": values, "lane": min(threads, warp_size), "warp": -(-threads // warp_size), "block": 1}
    thread = lane + warp_size * warp
    return tidied(coordinate(thread, register), inputs, shape, thread < threads if threads % inputs["lane"] else None)


def tidied(exprs: Sequence[Any], inputs: dict[str, int], shape: Sequence[int] | None, where: Any = None) -> Layout:
    """The layout of these formulas, less the `//` and `%` that the inputs' sizes make needless."""
    from layoutlab.algebra.expressions import checked
    from layoutlab.algebra.rewriting import tidy

    return Layout.from_exprs([tidy(checked(expr, inputs), inputs) for expr in exprs], shape, where, **inputs)


def from_offsets(offsets: np.ndarray) -> Layout:
    """The shared-memory layout that stores each element at `offsets[element]`."""
    if offsets.min() < 0:
        raise Error(f"an offset in shared memory cannot be negative, but this layout gives {offsets.min()}")
    arguments.within_limit(int(offsets.max()) + 1, "offsets")
    counts = np.bincount(offsets.ravel())
    if counts.max() > 1:
        first, second = map(tuple, np.argwhere(offsets == counts.argmax())[:2].tolist())
        raise Error(f"{first} and {second} share offset {counts.argmax()}; in shared memory each element needs its own")
    table = np.full((len(counts), 1, offsets.ndim), -1)
    table[offsets, 0] = np.moveaxis(np.indices(offsets.shape), 0, -1)
    return Layout.from_table(table, ("offset", "block"), offsets.shape)
