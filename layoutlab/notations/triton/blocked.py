"""The register encodings that belong to no matrix instruction: blocked, its dot operands, and linear."""

from layoutlab.errors import Error
from layoutlab.ir.attributes import DialectAttr
from layoutlab.notations.triton.params import CLUSTER_KEYS, Params, shape_text
from layoutlab.notations.triton.tile import (
    DISTRIBUTED,
    Shape,
    Tile,
    flattened,
    is_surjective,
    operand_order,
    replaced,
    row_major,
)

_KEYS = ("sizePerThread", "threadsPerWarp", "warpsPerCTA", "order", *CLUSTER_KEYS)


def _boxes(encoding: DialectAttr, shape: Shape, k: int | None) -> Tile:
    """Registers, lanes and warps each fill a box, in one order. `k` is a dimension that every lane holds whole."""
    params = Params(encoding, len(shape), _KEYS)
    per_lane, lanes, warps = map(params.sizes, _KEYS[:3])
    order, blocks = params.order(), params.blocks()
    if k is not None:
        per_lane, blocks = replaced(per_lane, k, shape[k]), flattened(blocks, k)
    tile = Tile.empty(len(shape)).across("register", per_lane, order)
    return tile.across("lane", lanes, order, k).across("warp", warps, order, k).fitted(shape, order, blocks)


def blocked(encoding: DialectAttr, shape: Shape) -> Tile:
    return _boxes(encoding, shape, k=None).without_copied_registers()


def blocked_operand(parent: DialectAttr, shape: Shape, operand: int) -> Tile:
    """Without tensor cores a lane does its own sums, so it needs all of k."""
    return _boxes(parent, shape, k=operand_order(operand, len(shape))[0])


def written_bases(params: Params, names: tuple[str, ...]) -> Tile:
    """The bases that an encoding lists, which must reach every element of the shape that they span."""
    tile = Tile.of({name: params.bases(name, () if name == "block" else None) for name in names}, params.rank)
    if not is_surjective(tile.all_bases, tile.shape):
        cause = f"the bases of {params.name} span {shape_text(tile.shape)} but miss some of its elements"
        raise Error(cause, params.encoding.place)
    return tile


def linear(encoding: DialectAttr, shape: Shape) -> Tile:
    """The bases as written. They repeat in the order that the registers run, and lose the registers that overhang."""
    tile = written_bases(Params(encoding, len(shape), DISTRIBUTED), DISTRIBUTED)
    moved = [dim for basis in tile["register"] for dim, value in enumerate(basis) if value]
    tile = tile.repeated("register", shape, dict.fromkeys([*moved, *row_major(len(shape))]))
    clipped = tile.clipped(shape)
    pairs = zip(tile["register"], clipped["register"], strict=True)
    return Tile({**clipped.bases, "register": tuple(new for old, new in pairs if any(new) or not any(old))}, shape)
