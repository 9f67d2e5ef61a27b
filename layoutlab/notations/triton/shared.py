"""Shared-memory encodings: which element lies at each offset.

Most are rows laid end to end, with the vectors of each row permuted by XOR with the row's *phase*.
With vec = 2, perPhase = 1 and maxPhase = 2, the columns of a 4x4 tile lie in memory as

    row 0: 0 1 2 3      row 1: 2 3 0 1      row 2: 0 1 2 3      row 3: 2 3 0 1
"""

import re
from collections.abc import Callable
from math import prod

from layoutlab.errors import Error, Unsupported
from layoutlab.ir.attributes import DialectAttr
from layoutlab.notations.triton.blocked import written_bases
from layoutlab.notations.triton.params import CLUSTER_KEYS, MAX_SIZE, Params, shape_text, spelt
from layoutlab.notations.triton.tile import (
    SHARED,
    Basis,
    Shape,
    Tile,
    doublings,
    is_power_of_two,
    replaced,
    row_major,
    shape_per_block,
)

_SWIZZLE_KEYS = ("vec", "perPhase", "maxPhase", "order", *CLUSTER_KEYS)
_NVMMA_KEYS = ("swizzlingByteWidth", "transposed", "elementBitWidth", "fp4Padded", "rank", *CLUSTER_KEYS)
_LARGEST_BOX = 256
"""The most elements that one TMA copy moves along a dimension."""


def _rows(tile: Tile, order: Shape, count: int, shift: Callable[[int], int]) -> Tile:
    """`count` rows like the one in `tile`, the columns of each XORed with `shift(row)`."""
    column, row = order[:2]
    origin = (0,) * len(order)
    bases = (replaced(replaced(origin, row, step), column, shift(step)) for step in doublings(count))
    return tile.extended("offset", bases, replaced(tile.shape, row, count))


def _phased(params: Params, shape: Shape, rotating: bool) -> Tile:
    vec, per_phase, phases = map(params.size, _SWIZZLE_KEYS[:3])
    order, blocks = params.order(), params.blocks()
    share = shape_per_block(shape, blocks)

    def shift(row: int) -> int:
        turn, phase = divmod(row // per_phase, phases)
        return vec * (phase ^ turn % phases if rotating else phase) % share[order[0]]

    tile = Tile.empty(len(shape)).along("offset", order[0], share[order[0]])
    if len(shape) > 1:
        tile = _rows(tile, order, share[order[1]], shift)
    return tile.fitted(shape, order, blocks, by="offset")


def swizzled(encoding: DialectAttr, shape: Shape) -> Tile:
    return _phased(Params(encoding, len(shape), _SWIZZLE_KEYS), shape, rotating=False)


def rotating(encoding: DialectAttr, shape: Shape) -> Tile:
    """As swizzled, but each time that the phases come round they are XORed with the number of the round."""
    return _phased(Params(encoding, len(shape), _SWIZZLE_KEYS), shape, rotating=True)


def older_shared(encoding: DialectAttr, shape: Shape) -> Tile:
    """`#triton_gpu.shared`: swizzled, or with `hasLeadingOffset` the panels that wgmma reads, each of full height."""
    params = Params(encoding, len(shape), (*_SWIZZLE_KEYS, "hasLeadingOffset"))
    if not params.flag("hasLeadingOffset", False) or len(shape) == 1:
        return _phased(params, shape, rotating=False)
    vec, per_phase, phases = map(params.size, _SWIZZLE_KEYS[:3])
    order, blocks = params.order(), params.blocks()
    if len(shape) > 2:
        raise params.error("hasLeadingOffset", "has a map only up to rank 2", Unsupported)
    if (per_phase, phases) not in ((4, 2), (2, 4), (1, 8)):
        raise params.error("hasLeadingOffset", "needs (perPhase, maxPhase) to be (4, 2), (2, 4) or (1, 8)")
    share = shape_per_block(shape, blocks)
    _require_atom(params, "maxPhase", share[order[1]], share[order[0]], vec * phases)
    atom = _rows(Tile.empty(2).along("offset", order[0], vec * phases), order, 8, lambda row: vec * (row // per_phase))
    return atom.fitted(shape, order[::-1], blocks, by="offset")


def _require_atom(params: Params, key: str, rows: int, columns: int, width: int) -> None:
    if rows < 8 or columns < width:
        cause = (
            f"needs at least 8 rows of {width} contiguous elements in a block, but the shape has {rows} of {columns}"
        )
        raise params.error(key, cause)


def nvmma(encoding: DialectAttr, shape: Shape) -> Tile:
    """The boxes that TMA writes, one after another. A swizzled box is one swizzle wide and at most 256 rows high."""
    rank = len(shape)
    params = Params(encoding, rank, _NVMMA_KEYS)
    width = params.number("swizzlingByteWidth", among=(0, 32, 64, 128))
    bits, blocks = params.number("elementBitWidth", among=(4, 8, 16, 32, 64)), params.blocks()
    transposed, half_empty = params.flag("transposed", False), params.flag("fp4Padded", False)
    if (own := params.number("rank", rank if any(key in params for key in CLUSTER_KEYS) else 2)) != rank:
        raise params.error("rank", f"has rank {own}, but the shape needs rank {rank}")
    if half_empty and (width, bits) != (128, 8):
        raise params.error("fp4Padded", "needs swizzlingByteWidth = 128 and elementBitWidth = 8")
    share = shape_per_block(shape, blocks)
    box = tuple(min(size, _LARGEST_BOX) for size in share)
    if width == 0:
        return _plain_box(box, transposed).fitted(shape, row_major(rank), blocks, by="offset")
    atom, column = _atom(width, bits, half_empty), 0 if transposed else rank - 1
    box = replaced(box, column, atom.shape[1])
    # Triton swizzles a matrix made by merging all dimensions but the last, even where the first is the contiguous one.
    matrix = (prod(box[:-1]), box[-1])[:: -1 if transposed else 1]
    _require_atom(params, "swizzlingByteWidth", matrix[0] if rank > 1 else 1, share[column], atom.shape[1])
    steps = Tile.empty(rank).across("offset", box, dict.fromkeys((column, *row_major(rank))))["offset"]
    numbers = [row * matrix[1] + across for row, across in atom.repeated("offset", matrix, (0, 1))["offset"]]
    offsets = tuple(_sum([step for bit, step in enumerate(steps) if number >> bit & 1], rank) for number in numbers)
    return Tile({"offset": offsets}, box).fitted(shape, range(rank), blocks, by="offset")


def _sum(bases: list[Basis], rank: int) -> Basis:
    return tuple(sum(basis[dim] for basis in bases) for dim in range(rank))


def _atom(width: int, bits: int, half_empty: bool) -> Tile:
    """Eight rows of `width` bytes, swizzled in units of 16 bytes."""
    row, vec = Tile.empty(2), 128 // bits
    if half_empty:  # of every 16 bytes of padded fp4 the last 8 are unused; Triton maps them as copies of the first 8
        vec //= 2
    row = row.along("offset", 1, vec).copied("offset", 1 + half_empty).along("offset", 1, width // 16)
    return _rows(row, (1, 0), 8, lambda row: vec * (row * width // 128))


def _plain_box(box: Shape, transposed: bool) -> Tile:
    """Row-major, or column-major when transposed. From rank 3 up Triton turns sizes and dimensions opposite ways."""
    rank, tile = len(box), Tile.empty(len(box))
    for dim in row_major(rank):
        tile = tile.along("offset", (dim - transposed) % rank, box[(dim + transposed) % rank])
    return tile


def listed(encoding: DialectAttr, rank: int) -> Tile:
    """The bases of `shared_linear` or `padded_shared`, which fix their own shape."""
    if encoding.name == "ttg.shared_linear":
        params = Params(encoding, rank, (*SHARED, "alignment"))
        params.size("alignment", 16)
        return written_bases(params, SHARED)
    if "offset" in encoding.params:
        return written_bases(Params(encoding, rank, SHARED, prefixed=True), SHARED)
    params = Params(encoding, rank, ("order", "shape", *CLUSTER_KEYS), prefixed=True)
    return Tile.empty(rank).fitted(params.sizes("shape"), params.order(), params.blocks(), by="offset")


def shared_linear(encoding: DialectAttr, shape: Shape) -> Tile:
    tile = listed(encoding, len(shape))
    if tile.shape != shape:
        cause = f"{spelt(encoding)} lays out {shape_text(tile.shape)}, not {shape_text(shape)}"
        raise Error(cause, encoding.place_of("shape"))
    return tile


def padded(encoding: DialectAttr, shape: Shape) -> Tile:
    """The map before padding. Up to Triton 3.4 it has only an order, and takes the tensor's shape."""
    if "offset" in encoding.params or "shape" in encoding.params:
        return shared_linear(encoding, shape)
    params = Params(encoding, len(shape), ("order", *CLUSTER_KEYS), prefixed=True)
    return Tile.empty(len(shape)).fitted(shape, params.order(), params.blocks(), by="offset")


def padding(encoding: DialectAttr) -> list[tuple[int, int]]:
    """The (interval, pad) pairs of `[64:+4, 128:+1]`."""
    text = "".join(encoding.text.split()).removesuffix(",")
    pair = r"([0-9]{1,10}):\+([0-9]{1,10})"
    if not re.fullmatch(rf"\[{pair}(,{pair}){{0,30}}\]", text):
        raise Error(f"{spelt(encoding)} must begin with its padding, as in [64:+4, 128:+1]", encoding.place)
    pairs = [(int(interval), int(pad)) for interval, pad in re.findall(pair, text)]
    if not all(is_power_of_two(number) and number <= MAX_SIZE for numbers in pairs for number in numbers):
        raise Error(f"the intervals and pads in {text} must be powers of two, at most 2**30", encoding.place)
    if len(dict(pairs)) < len(pairs):
        raise Error(f"the intervals in {text} must all differ", encoding.place)
    return pairs
