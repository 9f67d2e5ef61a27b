"""Which threads access each element of a tile.

    %x = tt.load %p : tensor<32x!tt.ptr<f32>, #blocked>       with 4 warps, lane 5 of each reads element 5
    tt.store %p, %x                                           only that of warp 0 writes it

It is enough to know the lowest and the highest: two accesses are one thread's just if all four numbers are the same.
"""

from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from layoutlab.hardware.slots import table
from layoutlab.ir.core import Operation
from layoutlab.ir.types import Type
from layoutlab.notations.triton import Space, space_of
from layoutlab.semantics.execution.buffers import TCGEN05, WGMMAS
from layoutlab.semantics.execution.interpreter import WARP, Lanes, Run
from layoutlab.semantics.execution.numbers import Array
from layoutlab.semantics.layouts.verifier import mapped

UNKNOWN = -1
_LANE_BITS = 8
_UNLIKE_THEIR_TENSORS = ("descriptor", "gather", "scatter", "packed")


class Threads(NamedTuple):
    """Each has a number for every element, row by row, or one number for all."""

    lowest: Array
    highest: Array

    def at(self, elements: Array) -> "Threads":
        return Threads(*(numbers[elements] if np.ndim(numbers) else numbers for numbers in self))


_SEVERAL, _ANY = Threads(0, 1), Threads(UNKNOWN, UNKNOWN)


def thread_name(number: int) -> str:
    return f"lane {number % (1 << _LANE_BITS)} of warp {number >> _LANE_BITS}"


def is_asynchronous_proxy(op: Operation) -> bool:
    """Whether it is TMA or a tensor core that accesses its buffers, and not the threads themselves."""
    return op.name in ("tt.dot", *WGMMAS, *TCGEN05) or op.name.startswith("ttng.async_tma_")


def threads_of(run: Run, op: Operation, shape: tuple[int, ...], writes: bool) -> Threads:
    """All threads that hold copies of an element read it, and the first of them writes it."""
    if run.lane is not None:
        return Threads(run.lane, run.lane)
    if is_asynchronous_proxy(op) or op.name == "nvgpu.ldmatrix":  # on behalf of all threads
        return _SEVERAL
    if any(isinstance(run.value(value), Lanes) for value in op.operands):
        lanes = np.arange(WARP).repeat(prod(shape[1:]))
        return Threads(lanes, lanes)
    if not op.name.startswith(("tt", "amdg")):
        return _SEVERAL if run.has_lanes and not writes else _ANY
    threads = _by_layout(op, shape) if shape else _SEVERAL
    return Threads(threads.lowest, threads.lowest) if writes else threads


def _by_layout(op: Operation, shape: tuple[int, ...]) -> Threads:
    values = () if any(word in op.name for word in _UNLIKE_THEIR_TENSORS) else op.operands + op.results
    held = (value.type for value in values if space_of(value) is Space.REGISTERS and value.type.shape == shape)
    return next(map(_holders, held), _ANY)


@lru_cache(maxsize=64)
def _holders(type_: Type) -> Threads:
    if (layout := mapped(type_)) is None:
        return _ANY
    elements = table(layout)
    elements = elements.reshape(-1, *elements.shape[-2:])
    warps, lanes, _ = np.nonzero(elements >= 0)
    numbers, size = warps << _LANE_BITS | lanes, prod(type_.shape)
    lowest, highest = np.full(size, numbers.max()), np.zeros(size, int)
    np.minimum.at(lowest, elements[elements >= 0], numbers)
    np.maximum.at(highest, elements[elements >= 0], numbers)
    return Threads(lowest, highest)
