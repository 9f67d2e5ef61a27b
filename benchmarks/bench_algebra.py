"""`table()`, `compose`, `inverse` and `==` at 1024x1024, against Triton, tensor-layouts and pycute.

Every timed call works on layouts that nothing has touched before, and the answers are compared first.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import pycute
import tensor_layouts as cute
from tensor_layouts.analysis import functionally_equal
from triton.experimental.gluon.language import NVMMADistributedLayout
from triton.tools import LinearLayout

import layoutlab as ll
from benchmarks.measure import Ratio, seconds
from layoutlab.notations.triton import layouts as triton_reader

SHAPE = (1024, 1024)
DIMS = ["dim0", "dim1"]
MMA = "#ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [2, 2], instrShape = [16, 8]}>"
# The same layout in CuTe: (thread, value) to the column-major index; and again, with its modes cut elsewhere.
THREAD_VALUE = (((4, 8, 2, 2), (2, 2, 64, 32)), ((2048, 1, 8192, 16), (1024, 8, 16384, 32)))
RECUT = (((4, 8, 2, 2), (2, 2, 8, 8, 32)), ((2048, 1, 8192, 16), (1024, 8, 16384, 131072, 32)))
ROW_MAJOR = ((1024, 1024), (1024, 1))


def afresh(build: Callable[[], tuple[Any, ...]], work: Callable[..., object], repeat: int, number: int = 1) -> float:
    """The time of `work` alone, on operands that are new in every call."""
    operands = [build() for _ in range(repeat * number)]
    unused = iter(operands)
    return seconds(lambda: work(*next(unused)), repeat, number)


def read_mma() -> ll.Layout:
    """The accumulator layout, from its text, past the reader's caches."""
    for function in vars(triton_reader).values():
        if hasattr(function, "cache_clear"):
            function.cache_clear()
    return ll.layout(MMA, shape=SHAPE)


def in_triton(layout: ll.Layout, outputs: list[str]) -> LinearLayout:
    return LinearLayout.from_bases(list(layout.bases.items()), outputs, list(layout.shape))


def agree(ours: ll.Layout, theirs: LinearLayout) -> None:
    if ours != ll.Layout.from_bases(dict(theirs.bases), [size for _, size in theirs.out_dims]):
        raise AssertionError(f"Triton's answer is not {ours}")


def ratios() -> Iterator[Ratio]:
    yield table()
    yield from compose_and_inverse()
    yield from equality()


def table() -> Ratio:
    peer = NVMMADistributedLayout(version=[2, 0], warps_per_cta=[2, 2], instr_shape=[16, 8])
    theirs = seconds(lambda: peer.format_tensor_view(list(SHAPE)), repeat=2)
    ours = seconds(lambda: read_mma().table(), repeat=9)
    return Ratio("Triton's format_tensor_view / reading and table()", theirs, ours, at_least=50)


def compose_and_inverse() -> Iterator[Ratio]:
    """Registers to row-major offsets, and the inverse of the register layout."""
    registers = read_mma().bases
    offsets = {"dim0": [[1024 << bit] for bit in range(10)], "dim1": [[1 << bit] for bit in range(10)]}

    def ours() -> tuple[ll.Layout, ll.Layout]:
        return ll.Layout.from_bases(offsets, [1 << 20]), ll.Layout.from_bases(registers, SHAPE)

    def triton() -> tuple[LinearLayout, LinearLayout]:
        outer, inner = ours()
        return in_triton(outer, ["offset"]), in_triton(inner, DIMS)

    def tensor_layouts() -> tuple[cute.Layout, cute.Layout]:
        return cute.Layout(*ROW_MAJOR), cute.Layout(*THREAD_VALUE)

    def in_pycute() -> tuple[pycute.Layout, pycute.Layout]:
        return pycute.Layout(*ROW_MAJOR), pycute.Layout(*THREAD_VALUE)

    (a, b), (x, y) = ours(), triton()
    agree(a.compose(b), y.compose(x))
    agree(b.inverse(), y.invert())
    operations = {
        "compose": (lambda a, b: a.compose(b), lambda a, b: b.compose(a), cute.compose, pycute.composition),
        "inverse": (
            lambda _, b: b.inverse(),
            lambda _, b: b.invert(),
            lambda _, b: cute.right_inverse(b),
            lambda _, b: pycute.right_inverse(b),
        ),
    }
    for name, works in operations.items():
        builds = (ours, triton, tensor_layouts, in_pycute)
        mine, cpp, python, nvidia = (afresh(build, work, 15, 100) for build, work in zip(builds, works, strict=True))
        yield Ratio(f"{name}: ours / Triton's LinearLayout", mine, cpp, at_most=5)
        yield Ratio(f"{name}: tensor-layouts / ours", python, mine, at_least=1)
        yield Ratio(f"{name}: pycute / ours", nvidia, mine, at_least=1)


def equality() -> Iterator[Ratio]:
    text = ":".join(str(part).replace(" ", "") for part in THREAD_VALUE)

    def read() -> tuple[ll.Layout, ll.Layout]:
        return read_mma(), ll.layout(text, shape=SHAPE, kind="thread_value")

    def must_be(equal: bool) -> None:
        if not equal:
            raise AssertionError("the two notations should give one layout")

    theirs = seconds(lambda: must_be(functionally_equal(cute.Layout(*THREAD_VALUE), cute.Layout(*RECUT))), repeat=1)
    ours = afresh(read, lambda a, b: must_be(a == b), 5, 20)
    yield Ratio("functionally_equal / == of a Triton and a CuTe layout", theirs, ours, at_least=10_000)
    with_reading = seconds(lambda: must_be(operator.eq(*read())), repeat=25)
    yield Ratio("functionally_equal / reading both texts and ==", theirs, with_reading, at_least=10_000)
