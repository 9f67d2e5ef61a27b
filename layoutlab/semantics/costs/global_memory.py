"""What an access to global memory costs: the width that Triton gives it, and the sectors that it then touches.

    %x = tt.load %p : tensor<16x128x!tt.ptr<bf16>, #blocked>  // sizePerThread = [1, 1], threadsPerWarp = [16, 2]

A thread has no two neighbours, so each instruction moves 2 bytes a lane. If the rows lie far apart, its 32 lanes touch
16 sectors in 16 lines, where 2 sectors would hold the data. The width follows from what the compiler can prove, and the
sectors from the addresses that a profile saw.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from layoutlab.algebra import gf2
from layoutlab.hardware.coalescing import SECTOR_BYTES, Requests, requests
from layoutlab.hardware.phases import WIDEST_BYTES
from layoutlab.hardware.slots import Bits
from layoutlab.ir.core import Value
from layoutlab.ir.enums import enum_word
from layoutlab.ir.types import Type
from layoutlab.notations.triton import Blocked, Nvmma, Swizzled, typed
from layoutlab.semantics.addresses.axes.analysis import AxisAnalysis
from layoutlab.semantics.addresses.axes.vectors import vector_limits
from layoutlab.semantics.costs.usage import Usage, bits_for, dim_mask, distinct
from layoutlab.semantics.layouts.context import Context
from layoutlab.semantics.profile import GlobalAccess, Tile
from layoutlab.semantics.profile.accesses import group

_MOST_KINDS = 3
_MOST_REQUESTS = 256


class Width(NamedTuple):
    """The elements that one instruction moves along `dim`, and the bounds of which that is the least."""

    elements: int
    dim: int
    bounds: Mapping[str, int]
    """Some of "layout", "contiguity", "alignment", "mask", "shared layout" and "instruction"."""


class Traffic(NamedTuple):
    """Of one run, for an average warp of an average program. Without sampled addresses the sums are 0."""

    width: Width
    vector_bytes: int
    instructions: int
    requests: float
    """The instructions in which some lane is active."""
    sectors: float
    ideal_sectors: float
    partial_sectors: float
    lines: float
    wavefronts: float


def fastest_run(bits: Bits, shape: tuple[int, ...]) -> tuple[int, int]:
    """The dimension along which a thread's first registers step, and how many neighbours they hold there."""
    first = next(filter(None, bits.register), 0)
    dim = next((dim for dim in range(len(shape)) if first & dim_mask(shape, dim)), len(shape) - 1)
    step, run = prod(shape[dim + 1 :]), 1
    for vector in bits.register:
        if vector != step * run or run == shape[dim]:
            break
        run *= 2
    return dim, run


def width_of(access: GlobalAccess, axes: AxisAnalysis, context: Context, types: Mapping[Value, Type]) -> Width:
    """As Triton's code generator picks it."""
    if (held := access.held) is None:
        return Width(1, 0, {"layout": 1})
    type_, size = types.get(held, held.type), access.element_bytes
    dim, run = fastest_run(bits_for(type_), type_.shape)
    if _starts_with_copies(type_) and not context.release.since(3, 9):
        run = 1
    bounds = {"layout": run, "instruction": max(_widest_bytes(access, context) // size, 1)}
    if access.offsets or access.pointer is held:
        bounds |= vector_limits(axes, access.pointer, access.offsets, access.mask, dim, size)
    elif access.mask:
        bounds["mask"] = axes[access.mask].dims[dim].constancy
    for buffer in group(access.op, "dest") if access.kind == "cp.async" else ():
        if isinstance(shared := typed(types.get(buffer, buffer.type)), Swizzled) and shared.max_phase > 1:
            bounds["shared layout"] = shared.vec if shared.order[0] == dim else 1
        elif isinstance(shared, Nvmma) and dim != shared.contiguous:
            bounds["shared layout"] = 1
    return Width(min(bounds.values()), dim, bounds)


def _starts_with_copies(type_: Type) -> bool:
    """Until 3.8, Triton keeps the registers that only repeat others, and sees no run if those come first."""
    if not isinstance(encoding := typed(type_), Blocked):
        return False
    return any(type_.shape[dim] == 1 for dim in [d for d in encoding.order if encoding.size_per_thread[d] > 1][:1])


def _widest_bytes(access: GlobalAccess, context: Context) -> int:
    """Of atomics, only Hopper's and later additions of floats take whole vectors; before, two halves at most."""
    if access.kind != "atomic":
        return WIDEST_BYTES
    if "atomic_rmw_op" not in access.op.attrs or enum_word(access.op, "atomic_rmw_op") != "fadd":
        return 1
    takes_vectors = not context.target.amd and int(context.target.arch) >= 90 and access.element_bytes < 8
    return WIDEST_BYTES if takes_vectors else 4


def typical_tiles(tiles: Sequence[Tile]) -> list[tuple[Tile, float]]:
    """A few tiles that stand for all, each with its share of the runs. Most differ only in where they start."""
    kinds: dict[tuple[int, ...], list[Tile]] = {}
    for tile in tiles:
        start = int(tile.addresses.flat[0])
        kinds.setdefault((int(np.count_nonzero(tile.mask)), start % SECTOR_BYTES), []).append(tile)
    weighed = sorted(((alike[0], sum(t.weight for t in alike)) for alike in kinds.values()), key=lambda pair: -pair[1])
    whole = sum(weight for _, weight in weighed[:_MOST_KINDS])
    return [(tile, weight / whole) for tile, weight in weighed[:_MOST_KINDS] if weight > whole / 100]


def traffic(access: GlobalAccess, bits: Bits, width: Width, tiles: Sequence[tuple[Tile, float]], warps: int) -> Traffic:
    """`bits` are those of the held tensor. Every thread that has a copy loads it, but only one stores it."""
    vector_bytes = width.elements * access.element_bytes
    elements = _first_elements(bits, width.elements)
    instructions = distinct(bits.register) // width.elements
    working_warps = distinct(bits.warp) / warps if access.writes else 1
    sums = np.zeros(len(Requests._fields))
    for tile, share in tiles:
        sums += share * np.array(requests(_addresses(tile, elements), vector_bytes))
    return Traffic(width, vector_bytes, instructions, *(sums * instructions * working_warps / len(elements)).tolist())


def first_request(type_: Type, width: Width, tile: Tile) -> np.ndarray:
    """Where each lane's vector starts, or -1, in the first of the requests that have the most active lanes."""
    addresses = _addresses(tile, _first_elements(bits_for(type_), width.elements))
    return np.asarray(addresses[(addresses >= 0).sum(axis=1).argmax()])


def _addresses(tile: Tile, elements: np.ndarray) -> np.ndarray:
    return np.where(tile.mask.ravel()[elements], tile.addresses.ravel()[elements], -1)


@lru_cache(maxsize=1024)
def _first_elements(bits: Bits, length: int) -> np.ndarray:
    """`[request, lane]`: the element at which each lane's vector starts, for all requests or a fair sample."""
    registers = gf2.independent(bits.register)[length.bit_length() - 1 :]
    starts = np.array(gf2.span([*registers, *bits.warp, *bits.block]))
    if len(starts) > _MOST_REQUESTS:
        starts = np.random.default_rng(0).choice(starts, _MOST_REQUESTS, replace=False)
    return starts[:, None] ^ np.array(gf2.span(bits.lane))


def access_usage(access: GlobalAccess, found: Traffic, from_l2: float) -> Usage:
    """The part that depends on the layout. `from_l2` is a warp's share of the sectors that L1 lacks."""
    through_l1 = Usage(requests=found.instructions, lines=found.lines, l1_wavefronts=found.wavefronts)
    if access.kind == "atomic":
        return through_l1._replace(stored_lines=found.lines, atomics=found.sectors)
    if access.writes:
        partial = found.partial_sectors
        return through_l1._replace(stored_lines=found.lines, stored_sectors=found.sectors, partial_sectors=partial)
    l2_lines = found.lines * min(from_l2 / (found.sectors or 1), 1)
    is_unkept = "evict" in access.op.attrs and enum_word(access.op, "evict") == "evict_first"
    evicted = max(found.sectors - from_l2, 0) * is_unkept
    return through_l1._replace(loaded_sectors=found.sectors, l2_lines=l2_lines, evicted_sectors=evicted)
