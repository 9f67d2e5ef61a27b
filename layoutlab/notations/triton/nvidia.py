"""NVIDIA's tensor-core encodings: the accumulators of mma v2 and v3, and their dot operands.

All are made of one 8-row piece: a lane holds `width` neighbours, four lanes make a row, and eight rows make a warp.
"""

from typing import NamedTuple

from layoutlab.errors import Unsupported
from layoutlab.ir.attributes import DialectAttr
from layoutlab.notations.triton.params import CLUSTER_KEYS, Params, spelt
from layoutlab.notations.triton.tile import Bases, Shape, Tile, flattened, is_power_of_two, operand_order, row_major

_KEYS = ("versionMajor", "versionMinor", "version", "warpsPerCTA", "instrShape", *CLUSTER_KEYS)


class _Mma(NamedTuple):
    version: int
    m: int
    n: int
    warps: Shape
    warp_order: Shape
    blocks: Bases


def _read(encoding: DialectAttr, rank: int) -> _Mma:
    params = Params(encoding, rank, _KEYS)
    key = "version" if "version" in params else "versionMajor"
    version = params.number(key)
    if version not in (2, 3):
        whose = "Volta's mma (version 1)" if version == 1 else f"mma version {version}"
        raise Unsupported(f"layoutlab has no map for {whose}, which this {params.name} is", encoding.place_of(key))
    warps = params.sizes("warpsPerCTA")
    if rank < 2 or (version == 3 and rank != 2):
        raise params.error("warpsPerCTA", f"has rank {rank}, which mma v{version} does not take")
    if version == 2:
        instruction = params.numbers("instrShape", (*[1] * (rank - 2), 16, 8))
        wanted, tile = f"{rank} entries ending in m and n", instruction[-2:] if len(instruction) == rank else ()
    else:
        instruction = params.numbers("instrShape")
        wanted, tile = "the entries m, n and k", instruction[:2] if len(instruction) == 3 else ()
    if not tile or not all(size >= 8 and is_power_of_two(size) for size in tile):
        raise params.error("instrShape", f"must have {wanted}, where m and n are powers of two from 8 up")
    # The four warps of a wgmma are stacked along m, so version 3 numbers its warps down the columns.
    return _Mma(version, tile[0], tile[1], warps, row_major(rank) if version == 2 else (0, 1), params.blocks())


def _fragment(order: Shape, width: int, rows: int, columns: int) -> Tile:
    inner, outer = order[:2]
    piece = Tile.empty(len(order)).along("register", inner, width).along("lane", inner, 4).along("lane", outer, 8)
    return piece.along("register", outer, rows // 8).along("register", inner, columns // (4 * width))


def mma(encoding: DialectAttr, shape: Shape) -> Tile:
    read, order = _read(encoding, len(shape)), row_major(len(shape))
    tile = _fragment(order, 2, read.m, read.n).across("warp", read.warps, read.warp_order)
    return tile.fitted(shape, order, read.blocks)


def mma_operand(parent: DialectAttr, shape: Shape, operand: int, dot: Params, element_bits: int | None) -> Tile:
    """Warps that differ only along the other operand's dimension hold copies."""
    read, order = _read(parent, len(shape)), operand_order(operand, len(shape))
    if read.version == 3 and operand == 1:
        cause = f"has no map under {spelt(parent)} version 3: wgmma reads operand B from shared memory"
        raise dot.error("opIdx", cause, Unsupported)
    if dot.number("kWidth", 0):
        width = dot.size("kWidth")
    elif element_bits:
        width = 1 << max(32 // element_bits, 1).bit_length() - 1
    else:
        raise dot.error("kWidth", "needs a kWidth, or a tensor type whose element decides it (2 for f16)")
    depth = width * (4 if read.m == 8 else 8)
    tile = _fragment(order, width, 8 if operand else read.m, depth)
    tile = tile.across("warp", read.warps, read.warp_order, copying=order[0])
    return tile.fitted(shape, order, flattened(read.blocks, order[0]))
