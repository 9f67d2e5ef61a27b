"""Element by element, what changes between two layouts of one tensor.

If lane 1 holds (0, 2) before and lane 2 holds it after, it *differs*, and it *crosses* lanes. If lanes 1 and 2 both
held it before, it still differs, but it crosses nothing: lane 2 has it already.
"""

from math import prod

import numpy as np
from numpy.typing import NDArray

from layoutlab.algebra import maps
from layoutlab.algebra.layout import Layout
from layoutlab.hardware import slots
from layoutlab.hardware.movement import least_movement

CROSSINGS = ("nothing", *slots.THREAD_INPUTS)


def differing(first: Layout, second: Layout) -> NDArray[np.bool_]:
    """For each element, whether some slot holds it in one layout and not in the other."""
    names = list(maps.counted(first.inputs) | maps.counted(second.inputs))
    tables = [slots.table(layout, names) for layout in (first, second)]
    return (_lacking(*tables, first.shape) | _lacking(*tables[::-1], first.shape)).reshape(first.shape)


def crossings(src: Layout, dst: Layout) -> NDArray[np.int8]:
    """For each element, the outermost input that a copy of it must cross, as an index into `CROSSINGS`."""
    have, want = slots.table(src), slots.table(dst)
    crossed = np.zeros(prod(src.shape), np.int8)
    if least_movement(src, dst).kind != "none":  # duplicate registers alone make no move
        crossed[_lacking(have, want, src.shape)] = CROSSINGS.index("register")
    for free in (1, 2, 3):  # the groups are threads, then warps, then blocks
        groups = have.shape[: 4 - free]
        starts = (len(crossed) + 1) * np.arange(prod(groups)).reshape(groups + (1,) * free)
        crossed[want[(want >= 0) & ~np.isin(want + starts, have + starts)]] = free + 1
    return crossed.reshape(src.shape)


def _lacking(have: np.ndarray, want: np.ndarray, shape: maps.Shape) -> NDArray[np.bool_]:
    """The elements that `want` has in a slot where `have` does not."""
    common = tuple(map(slice, np.minimum(have.shape, want.shape)))
    before = np.full_like(want, -1)
    before[common] = have[common]
    lacking = np.zeros(prod(shape), bool)
    lacking[want[(want >= 0) & (before != want)]] = True
    return lacking
