"""AMD's matrix-core encodings: MFMA (64 lanes) and WMMA (32 lanes), and their dot operands."""

from typing import NamedTuple

from layoutlab.errors import Unsupported
from layoutlab.ir.attributes import DialectAttr
from layoutlab.ir.types import Scalar
from layoutlab.notations.triton.params import CLUSTER_KEYS, Params
from layoutlab.notations.triton.tile import Bases, Shape, Tile, flattened, is_surjective, operand_order, row_major

MFMA_SHAPES = ((32, 32), (16, 16), (4, 64), (64, 4))

_COMMON_KEYS = ("version", "warpsPerCTA", "tilesPerWarp", "instrShape", "isTransposed", *CLUSTER_KEYS)
_MFMA_KEYS = ("versionMajor", "versionMinor", "nonKDim", "elementBitWidth", "elementType", *_COMMON_KEYS)
_WMMA_KEYS = ("isTranspose", "ctaLayout", "rank", *_COMMON_KEYS)


def _matrix_params(encoding: DialectAttr, rank: int, keys: tuple[str, ...]) -> Params:
    params = Params(encoding, rank, keys)
    if rank not in (2, 3):
        raise params.error("", f"lays out rank 2, or rank 3 with a batch, but the shape needs rank {rank}")
    return params


class _Mfma(NamedTuple):
    m: int
    n: int
    transposed: bool
    height: int
    """How many neighbouring rows of the result one lane holds."""
    tiles: Shape
    warps: Shape
    blocks: Bases


def _read_mfma(encoding: DialectAttr, rank: int) -> _Mfma:
    params = _matrix_params(encoding, rank, _MFMA_KEYS)
    for key in ("version", "versionMajor"):
        if params.number(key, 0) > 4:
            raise params.error(key, "is a newer MFMA than layoutlab has a map for", Unsupported)
    instruction = params.numbers("instrShape", (params.size("nonKDim"),) * 2 if "nonKDim" in params else None)
    if len(instruction) not in (2, 3):
        raise params.error("instrShape", "must be [m, n] or [m, n, k]")
    if instruction[:2] not in MFMA_SHAPES:
        raise params.error("instrShape", "has no map; those that do are 32x32, 16x16, 4x64 and 64x4", Unsupported)
    wide = params.number("elementBitWidth", 32, among=(32, 64)) == 64 or params.value("elementType", 0) == Scalar("f64")
    warps, tiles = params.sizes("warpsPerCTA"), params.sizes("tilesPerWarp", (1,) * rank)
    transposed = params.flag("isTransposed", False)
    return _Mfma(instruction[0], instruction[1], transposed, 1 if wide else 4, tiles, warps, params.blocks())


def mfma(encoding: DialectAttr, shape: Shape) -> Tile:
    """Lanes run along a row and registers down a column, or the other way round when transposed."""
    read, order = _read_mfma(encoding, len(shape)), row_major(len(shape))
    if read.m == 64 and not read.transposed:
        raise Params(encoding, len(shape), _MFMA_KEYS).error("instrShape", "needs isTransposed = true")
    n, m = order[:2]
    across, down, width = (m, n, read.m) if read.transposed else (n, m, read.n)
    tile = Tile.empty(len(shape)).along("register", down, read.height)
    tile = tile.along("lane", across, width).along("lane", down, 64 // width)
    tile = tile.along("register", down, read.m * read.n // (64 * read.height))
    # A lane's tiles are numbered along the whole of n before any along m, which the lowering of dot relies on.
    tile = tile.along("register", n, read.tiles[n]).along("warp", n, read.warps[n])
    tile = tile.along("register", n, shape[n] // (read.n * read.tiles[n] * read.warps[n]))
    tile = tile.along("register", m, read.tiles[m]).across("warp", read.warps, order[1:])
    return tile.fitted(shape, order, read.blocks)


def mfma_operand(parent: DialectAttr, shape: Shape, operand: int, dot: Params) -> Tile:
    read, order = _read_mfma(parent, len(shape)), operand_order(operand, len(shape))
    k, other = order[:2]
    size = (read.m, read.n)[operand]
    tile = Tile.empty(len(shape)).along("register", k, dot.size("kWidth"))
    tile = tile.along("lane", other, size).along("lane", k, 64 // size).along("register", k, 16 if size == 64 else 1)
    tile = tile.along("register", k, shape[k] // tile.shape[k]).along("register", other, read.tiles[other])
    return tile.across("warp", read.warps, row_major(len(shape))).fitted(shape, order, read.blocks)


class _Wmma(NamedTuple):
    version: int
    instruction: Shape
    transposed: bool
    tiles: Tile
    """Which registers and warp hold each instruction's tile."""
    blocks: Bases


def wmma_tiles(tiles_per_warp: Shape, warps: Shape) -> Tile:
    """The `ctaLayout` that the older `tilesPerWarp` and `warpsPerCTA` stand for."""
    tile = Tile.empty(len(warps))
    for dim in row_major(len(warps)):
        tile = tile.along("register", dim, tiles_per_warp[dim]).along("warp", dim, warps[dim])
    return tile


def _read_wmma(encoding: DialectAttr, rank: int) -> _Wmma:
    params = _matrix_params(encoding, rank, _WMMA_KEYS)
    version = params.number("version", 1)
    if version not in (1, 2, 3):
        raise params.error("version", "is not a WMMA that layoutlab has a map for (1 to 3)", Unsupported)
    if params.number("rank", rank) != rank:
        raise params.error("rank", f"does not fit: the shape needs rank {rank}")
    instruction = params.numbers("instrShape", (16, 16, 16))
    if len(instruction) != 3:
        raise params.error("instrShape", "must be [m, n, k]")
    results = ((16, 16), (32, 16)) if version == 3 else ((16, 16),)
    if instruction[:2] not in results or instruction[2] not in (4, 8, 16, 32, 64, 128):
        raise params.error("instrShape", f"is not a shape of WMMA v{version} that layoutlab knows", Unsupported)
    if "warpsPerCTA" in params and "ctaLayout" not in params:
        tiles = wmma_tiles(params.sizes("tilesPerWarp", (1,) * rank), params.sizes("warpsPerCTA"))
    elif "warpsPerCTA" in params or "tilesPerWarp" in params:
        raise params.error("ctaLayout", "needs either ctaLayout alone, or warpsPerCTA with any tilesPerWarp")
    else:
        inner = params.nested("ctaLayout", ("register", "warp"))
        tiles = Tile.of({name: inner.bases(name, ()) for name in ("register", "warp")}, rank)
        if not is_surjective(tiles.all_bases, tiles.shape):
            raise params.error("ctaLayout", "leaves some tiles to no warp")
    transposed = params.flag("isTransposed" if "isTransposed" in params else "isTranspose", False)
    return _Wmma(version, instruction, transposed, tiles, params.blocks())


def wmma(encoding: DialectAttr, shape: Shape) -> Tile:
    """Sixteen lanes make a row. The two half-warps take alternate rows in version 1, and eight rows each later."""
    read, order = _read_wmma(encoding, len(shape)), row_major(len(shape))
    across, down = order[1::-1] if read.transposed else order[:2]
    tile = Tile.empty(len(shape)).along("lane", across, 16)
    if read.version == 1:
        tile = tile.along("lane", down, 2).along("register", down, 8)
    else:
        tile = tile.along("register", down, 8).along("lane", down, 2)
    return tile.along("register", down, read.instruction[0] // 16).times(read.tiles).fitted(shape, order, read.blocks)


def wmma_operand(parent: DialectAttr, shape: Shape, operand: int, dot: Params) -> Tile:
    """The second half-warp holds copies in version 1, and the next `kWidth` elements of k later."""
    read, order = _read_wmma(parent, len(shape)), operand_order(operand, len(shape))
    k, other = order[:2]
    width = dot.size("kWidth", {1: 16, 2: 8}.get(read.version))
    tile = Tile.empty(len(shape)).along("register", k, width).along("lane", other, 16)
    tile = tile.copied("lane", 2) if read.version == 1 else tile.along("lane", k, 2)
    tile = tile.along("register", k, read.instruction[2] // (2 * width))
    tile = tile.along("register", other, read.instruction[operand ^ read.transposed] // 16)
    tiles = Tile.of({name: flattened(bases, k) for name, bases in read.tiles.bases.items()}, len(shape))
    return tile.times(tiles.without_copied_registers()).fitted(shape, order, flattened(read.blocks, k))
