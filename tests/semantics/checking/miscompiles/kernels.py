"""Kernels that a release of Triton miscompiles. Each follows a launch on which it shows, and what numpy expects."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import triton
import triton.language as tl

TRITON = "https://github.com/triton-lang/triton"


class Far(NamedTuple):
    """A pointer `distance` elements from an array, where there is no memory."""

    array: np.ndarray
    distance: int


class Launch(NamedTuple):
    """The last of `args` is the output, and should come to hold `expected`."""

    args: list
    expected: np.ndarray
    programs: int = 1


@dataclass
class Case:
    kernel: triton.JITFunction
    launch: Callable[[], Launch]
    fault: str
    report: str
    guilty: str
    release: str
    fixed: str | None = None
    target: str = "cuda:90"
    options: dict = field(default_factory=dict)


CASES: dict[str, Case] = {}


def case(launch, fault, report, guilty, release, fixed=None, target="cuda:90", **options):
    def register(function):
        kernel = triton.jit(function)
        CASES[function.__name__] = Case(kernel, launch, fault, report, guilty, release, fixed, target, options)
        return kernel

    return register


def data(*shape, dtype=np.float32, most=4):
    """Small whole numbers, so that sums are exact in any order."""
    return np.random.default_rng(shape).integers(-most, most + 1, shape).astype(dtype)


def giving(expected, *args, programs=1):
    return Launch([*args, np.zeros_like(expected)], expected, programs)


@triton.jit
def tile(ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    return tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]


def _pooled():
    gates, weights = data(2, 16, 16)
    return giving(np.einsum("ik,kj->kj", gates, weights), gates, weights)


@case(_pooled, "a sum over another axis becomes a dot", f"{TRITON}/pull/10574", "triton-combine", "3.7", "3.9")
def pooled_gates(gates, weights, out):
    at = tile(16, 16)
    tl.store(out + at, tl.sum(tl.load(gates + at)[:, :, None] * tl.load(weights + at)[None, :, :], 0))


def _scores():
    points, centres = np.full((32, 16), 1 + 2**-12, np.float32), np.ones((16, 32), np.float32)
    return giving(points @ centres, points, centres)


@case(_scores, "an f32 sum of products becomes a tf32 dot", f"{TRITON}/pull/9831", "triton-combine", "3.6", "3.9")
def centre_scores(points, centres, out):
    products = tl.load(points + tile(32, 16))[:, :, None] * tl.load(centres + tile(16, 32))[None, :, :]
    tl.store(out + tile(32, 32), tl.sum(products, 1))


LOCALITY = "tritongpu-optimize-thread-locality"


def _peaks():
    x = data(3, 8, 128, most=500)
    seen = np.maximum.accumulate(np.concatenate([np.zeros((1, 8), np.float32), x.max(2)]))
    return giving(seen[1:].max(0) + seen[:-1].sum(0), x, 3)


@case(_peaks, "a running maximum that the loop reads stands still", f"{TRITON}/issues/11836", LOCALITY, "3.8", "3.9")
def area_under_peaks(x, steps, out):
    peak, area = tl.zeros((8,), tl.float32), tl.zeros((8,), tl.float32)
    for step in range(steps):
        area += peak
        peak = tl.maximum(peak, tl.max(tl.load(x + step * 1024 + tile(8, 128)), 1))
    tl.store(out + tl.arange(0, 8), area + peak)


def _channels():
    x = data(3, 8, 1024)
    return giving(x.sum((0, 1)), x, 3)


@case(_channels, "`allow_reorder` mixes the rows of a sum", f"{TRITON}/pull/11186", LOCALITY, "3.7", "3.9")
def channel_sums(x, steps, out):
    channels, total = tl.arange(0, 1024), tl.zeros((1024,), tl.float32)
    for step in range(steps):
        total += tl.sum(tl.load(x + step * 8192 + channels[:, None] + 1024 * tl.arange(0, 8)[None, :]), 1)
    tl.store(out + channels, total)


FUSE = "tritongpu-fuse-nested-loops"


def _window():
    return giving(np.zeros((2, 64), np.float32), data(8, 64), 2, 5, 3)


@case(_window, "an inner loop with reversed bounds runs once", f"{TRITON}/issues/11656", FUSE, "3.8", "3.9")
def window_sums(x, heads, first, last, out):
    lanes = tl.arange(0, 64)
    for head in tl.range(heads, flatten=True):
        total = tl.zeros((64,), tl.float32)
        for row in range(first, last):
            total += tl.load(x + (head + row) * 64 + lanes)
        tl.store(out + head * 64 + lanes, total)


def _history():
    return giving(np.ones((2, 64), np.float32), data(8, 64), 0, 2, 0)


@case(_history, "an assumption in another branch drops a guard", f"{TRITON}/issues/11519", FUSE, "3.8", "3.9")
def decayed_history(x, latest_only, heads, length, out):
    lanes = tl.arange(0, 64)
    if latest_only != 0:
        tl.assume(length > 0)
        tl.store(out + lanes, tl.load(x + (length - 1) * 64 + lanes))
    else:
        for head in tl.range(heads, flatten=True):
            state = tl.full((64,), 1, tl.float32)
            for row in range(length):
                state = state * 0.5 + tl.load(x + (head + row) * 64 + lanes)
            tl.store(out + head * 64 + lanes, state)


def _no_batches():
    return giving(np.zeros(64, np.float32), data(8, 64), Far(np.zeros(1, np.int32), 2**40), 0)


@case(_no_batches, "a bound is loaded for a loop that never runs", f"{TRITON}/issues/11601", FUSE, "3.9")
def ragged_sums(x, length, batches, out):
    lanes = tl.arange(0, 64)
    for batch in tl.range(batches, flatten=True):
        total = tl.zeros((64,), tl.float32)
        for row in range(tl.load(length)):
            total += tl.load(x + (batch + row) * 64 + lanes)
        tl.store(out + batch * 64 + lanes, total)


PIPELINE = "tritongpu-pipeline"


def _consumed():
    a, b = data(2, 64, 64, dtype=np.float16)
    return giving(a.astype(np.float32) @ b + 4096, a, b, 1)


@case(_consumed, "a short loop counts too far", f"{TRITON}/pull/4567", PIPELINE, "3.1", "3.3", num_stages=4)
def product_and_cursor(a, b, steps, out):
    total, cursor = tl.zeros((64, 64), tl.float32), 0
    for _ in range(steps):
        total += tl.dot(tl.load(a + cursor + tile(64, 64)), tl.load(b + cursor + tile(64, 64)))
        cursor += 4096
    tl.store(out + tile(64, 64), total + cursor)


def _kept():
    x = data(40, 512, most=500)
    return giving(x * 2, x, 40, 1)


@case(_kept, "a buffer is refilled before a branch reads it", f"{TRITON}/pull/8139", PIPELINE, "3.4", "3.6")
def doubled_if_wanted(x, rows, wanted, out):
    lanes = tl.arange(0, 512)
    for row in tl.range(rows, num_stages=2):
        values = tl.load(x + row * 512 + lanes)
        if wanted != 0:
            tl.store(out + row * 512 + lanes, values * 2)


def _prefix():
    x = data(6, 128)
    return Launch([6, x], x.cumsum(0))


@case(_prefix, "a load overtakes the store that it reads", f"{TRITON}/issues/8259", PIPELINE, "3.9")
def prefix_in_place(rows, x):
    lanes = tl.arange(0, 128)
    for row in tl.range(1, rows, num_stages=3):
        here = x + row * 128 + lanes
        tl.store(here, tl.load(here - 128) + tl.load(here))


def _centred():
    x, w = data(24, 128, 64, dtype=np.float16, most=1), data(24, 64, 256, dtype=np.float16, most=1)
    rows = np.hstack(x).astype(np.float32)
    product = rows @ np.vstack(w) - rows.sum(1, keepdims=True)
    return giving(np.stack([product] * 264), x, w, 24, programs=264)


@case(_centred, "a buffer is refilled under a wgmma", f"{TRITON}/issues/6691", PIPELINE, "3.9", num_warps=8)
def zero_point_product(x, w, steps, out):
    product, sums = tl.zeros((128, 256), tl.float32), tl.zeros((128,), tl.float32)
    for step in range(steps):
        rows = tl.load(x + step * 8192 + tile(128, 64))
        sums += tl.sum(rows.to(tl.float32), 1)
        product = tl.dot(rows, tl.load(w + step * 16384 + tile(64, 256)), product)
    tl.store(out + tl.program_id(0) * 32768 + tile(128, 256), product - sums[:, None])


def _adapted():
    x, w, low, high = data(4, 3, 64, 64, dtype=np.float16)
    return giving((x.astype(np.float32) @ w + low.astype(np.float32) @ high).sum(0), x, w, low, high, 3)


@case(_adapted, "two tcgen05 MMAs into one accumulator", f"{TRITON}/issues/10821", PIPELINE, "3.7", "3.9", "cuda:100")
def adapted_product(x, w, low, high, steps, out):
    total = tl.zeros((64, 64), tl.float32)
    for step in range(steps):
        at = step * 4096 + tile(64, 64)
        total = tl.dot(tl.load(x + at), tl.load(w + at), total)
        total = tl.dot(tl.load(low + at), tl.load(high + at), total)
    tl.store(out + tile(64, 64), total)


AMD = "hip:gfx942"
FOLD = "tritonamdgpu-fold-true-cmpi"


def _taps():
    x = data(12, 64)
    return giving(x.sum(0) / 16, x)


@case(_taps, "a counter in nested loops gets too small a range", f"{TRITON}/pull/11313", FOLD, "3.7", "3.9", AMD)
def damped_taps(x, out):
    lanes, total, taps = tl.arange(0, 64), tl.zeros((64,), tl.float32), 0
    for _ in range(3):
        for _ in range(4):
            total += tl.load(x + taps * 64 + lanes)
            taps += 1
    tl.store(out + lanes, total * tl.where(taps < 10, 1.0, 0.0625))
