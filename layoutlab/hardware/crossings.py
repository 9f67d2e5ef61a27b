"""How far each element moves in a conversion.

If lane 1 holds (0, 2) before and lane 2 must hold it after, it crosses lanes. If lanes 1 and 2 both held it before,
it crosses nothing: lane 2 has it already.
"""

from math import prod

import numpy as np
from numpy.typing import NDArray

from layoutlab.algebra.layout import Layout
from layoutlab.hardware import slots
from layoutlab.hardware.movement import least_movement

CROSSINGS = ("nothing", *slots.THREAD_INPUTS)


def crossings(src: Layout, dst: Layout) -> NDArray[np.int8]:
    """For each element, the outermost input that a copy of it must cross, as an index into `CROSSINGS`."""
    have, want = slots.table(src), slots.table(dst)
    crossed = np.zeros(prod(src.shape), np.int8)
    if least_movement(src, dst).kind != "none":  # duplicate registers alone make no move
        crossed[_misplaced(have, want)] = CROSSINGS.index("register")
    for free in (1, 2, 3):  # the groups are threads, then warps, then blocks
        groups = have.shape[: 4 - free]
        starts = (len(crossed) + 1) * np.arange(prod(groups)).reshape(groups + (1,) * free)
        crossed[want[(want >= 0) & ~np.isin(want + starts, have + starts)]] = free + 1
    return crossed.reshape(src.shape)


def _misplaced(have: np.ndarray, want: np.ndarray) -> np.ndarray:
    """The elements that `want` has in a register where `have` does not, unless an earlier register has them too."""
    before = np.full_like(want, -1)
    common = min(have.shape[3], want.shape[3])
    before[..., :common] = have[..., :common]
    threads = np.arange(prod(want.shape[:3])).reshape(*want.shape[:3], 1)
    first = np.zeros(want.shape, bool)
    first.flat[np.unique(want + (want.max() + 2) * threads, return_index=True)[1]] = True
    return want[first & (want >= 0) & (before != want)]
