"""Named encodings that might give certain bases, the likeliest first. These are guesses: the writer checks each."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice, permutations, product
from typing import Any, TypeAlias

from layoutlab.errors import Error
from layoutlab.ir.attributes import DialectAttr, Record
from layoutlab.notations.triton.amd import MFMA_SHAPES, wmma_tiles
from layoutlab.notations.triton.encodings import tile_of
from layoutlab.notations.triton.tile import Bases, Basis, Shape, Tile, doublings, replaced, row_major

_MOST_DIMENSIONS = 5
"""Up to this rank every order is tried."""
_MOST_WARP_BITS = 6
_MOST_TRIES = 400
"""Guesses from one family of instructions. Only a tensor so small that nearly every instruction fits it has more."""

_Role: TypeAlias = tuple[int, int] | None
"""An operand and its kWidth, or None for the accumulator."""


def encoding(name: str, **params: Any) -> DialectAttr:
    """An encoding without the parameters that are None."""
    return DialectAttr(f"ttg.{name}", Record({key: value for key, value in params.items() if value is not None}))


def orders(rank: int) -> Iterator[Shape]:
    return permutations(row_major(rank)) if rank <= _MOST_DIMENSIONS else iter([row_major(rank)])


def _share(tile: Tile) -> Shape:
    """One block's share of the tensor, if the blocks divide it as a `CGALayout` does."""
    return tuple(max(size >> sum(basis[dim] > 0 for basis in tile["block"]), 1) for dim, size in enumerate(tile.shape))


def _in_units(basis: Basis, unit: Shape) -> Basis:
    return tuple(value // size for value, size in zip(basis, unit, strict=True))


def _cluster(tile: Tile) -> Bases | None:
    return tuple(_in_units(basis, _share(tile)) for basis in tile["block"]) or None


def for_registers(tile: Tile) -> Iterator[DialectAttr]:
    yield from _unsliced(tile)
    for depth in range(1, max(5 - len(tile.shape), 2)):
        yield from _slices(tile, depth, len(tile.shape))


def _slices(tile: Tile, depth: int, last: int) -> Iterator[DialectAttr]:
    """Slices `depth` deep. Their order makes no difference, so each takes a dimension no later than the `last`."""
    for dim in range(last, -1, -1):
        bases = {name: tuple((*at[:dim], 0, *at[dim:]) for at in some) for name, some in tile.bases.items()}
        whole = Tile(bases, (*tile.shape[:dim], 1, *tile.shape[dim:]))
        for parent in _slices(whole, depth - 1, dim) if depth > 1 else _unsliced(whole):
            yield encoding("slice", dim=dim, parent=parent)


def _unsliced(tile: Tile) -> Iterator[DialectAttr]:
    """Blocked comes first, except for the bases of a whole mma accumulator, which now and then it gives too."""
    rank = len(tile.shape)
    is_matrix = rank in (2, 3) and len(tile["warp"]) <= _MOST_WARP_BITS
    whole_mma = is_matrix and tile["register"][:2] == ((0, 0, 1)[-rank:], (0, 8, 0)[-rank:]) and tile.shape[-1] >= 8
    if whole_mma:
        yield from _matrices(tile, ("nvidia_mma",))
    yield from (found for order in orders(rank) if (found := _blocked(tile, order)))
    if is_matrix:
        yield from _matrices(tile, ("nvidia_mma", "amd_mfma", "amd_wmma"))
        for operand, order in product((0, 1), orders(rank)):
            if parent := _blocked(tile, order, k=rank - 1 - operand):
                yield encoding("dot_op", opIdx=operand, parent=parent)


def _blocked(tile: Tile, order: Shape, k: int | None = None) -> DialectAttr | None:
    """Take from each input, a dimension at a time, the bases that continue the box. Past its edge they are zero."""
    share, origin = _share(tile), (0,) * len(order)
    reach, counts = [1] * len(order), {}
    for name in ("register", "lane", "warp"):
        left, count = list(tile[name]), [1] * len(order)
        for dim in order:
            while left and left[0] == replaced(origin, dim, reach[dim] if reach[dim] < share[dim] else 0):
                left.pop(0)
                reach[dim], count[dim] = 2 * reach[dim], 2 * count[dim]
                if dim == k and name == "register" and reach[dim] >= tile.shape[dim]:
                    break
        if left and name != "register":
            return None
        counts[name] = tuple(count)
    per_lane = counts["register"] if k is None else replaced(counts["register"], k, 1)
    sizes = {"sizePerThread": per_lane, "threadsPerWarp": counts["lane"], "warpsPerCTA": counts["warp"]}
    return encoding("blocked", **sizes, order=order, CGALayout=_cluster(tile))


def _splits(bits: int, rank: int) -> list[Shape]:
    """Every way to share 2**bits among the dimensions, those with most on the first dimension first."""
    ways = product(range(bits, -1, -1), repeat=rank)
    return [tuple(1 << some for some in way) for way in ways if sum(way) == bits]


def _instructions(name: str, rank: int) -> Iterator[dict[str, Any]]:
    if name == "nvidia_mma":
        yield from ({"versionMajor": 2, "instrShape": (1, m, 8)[-rank:]} for m in (16, 8))
        yield from ({"versionMajor": 3, "instrShape": (16, n, 16)} for n in (256, 128, 64, 32, 16, 8))
    elif name == "amd_mfma":
        for bits, (m, n), transposed in product((None, 64), MFMA_SHAPES, (False, True)):
            instruction = (m, n, 4 if bits and m == n else {32: 8, 16: 16}.get(m, 64))
            yield {"version": 3, "instrShape": instruction, "isTransposed": transposed, "elementBitWidth": bits}
    else:
        shapes = [(1, None), (2, None), *((3, (16, 16, k)) for k in (32, 64, 128)), (3, (32, 16, 128))]
        for (version, shape), transposed in product(shapes, (False, True)):
            yield {"version": version, "isTranspose": transposed, "instrShape": shape}


def _result(name: str, keys: dict[str, Any], warps: Shape, tiles: Shape, blocks: Bases | None) -> DialectAttr:
    """The accumulator of an instruction, with its keys in the order that Triton prints them."""
    if name == "nvidia_mma":
        version = {"versionMajor": keys["versionMajor"], "versionMinor": 0}
        return encoding(name, **version, warpsPerCTA=warps, CGALayout=blocks, instrShape=keys["instrShape"])
    if name == "amd_mfma":
        first = {"version": 3, "warpsPerCTA": warps, "instrShape": None, "isTransposed": None, "CGALayout": blocks}
        return encoding(name, **first | {"tilesPerWarp": tiles if max(tiles) > 1 else None} | keys)
    return _wmma(keys, wmma_tiles(tiles, warps), blocks)


def _wmma(keys: dict[str, Any], tiles: Tile, blocks: Bases | None) -> DialectAttr:
    """Triton prints neither a rank of 3 nor an empty list of warps, but its parser needs both."""
    layout = Record(({"register": tiles["register"]} if tiles["register"] else {}) | {"warp": tiles["warp"]})
    rank = 3 if len(tiles.shape) == 3 else None
    first = {"version": None, "isTranspose": None, "rank": rank, "ctaLayout": layout, "CGALayout": blocks}
    return encoding("amd_wmma", **first | keys)


def _free_wmmas(tile: Tile, keys: dict[str, Any], role: _Role) -> Iterator[DialectAttr]:
    """A `ctaLayout` may be any bases: here the layout's own warps, and the first few registers that change tile."""
    rank = len(tile.shape)
    m, n, _ = keys["instrShape"] or (16, 16, 16)
    unit = ((1, n, m) if keys["isTranspose"] else (1, m, n))[-rank:]
    k = None if role is None else rank - 1 - role[0]
    steps = {name: tuple(_in_units(basis, unit) for basis in tile[name]) for name in ("register", "warp")}
    registers = [basis for basis in steps["register"] if any(basis) and not (k is not None and basis[k])]
    for count in range(min(len(registers), 4) + 1):
        tiles = Tile.of({"register": tuple(registers[:count]), "warp": steps["warp"]}, rank)
        yield _in_role(_wmma(keys, tiles, _cluster(tile)), role)


def _roles(name: str, keys: dict[str, Any]) -> list[_Role]:
    """The accumulator, then each operand with each kWidth that Triton takes."""
    widths = {1: (16, 8), 2: (8, 16, 4), 3: (8, 16, 4, 2)}[keys["version"]] if name == "amd_wmma" else doublings(64)
    return (
        [None] if keys.get("elementBitWidth") else [None, *((operand, width) for operand in (0, 1) for width in widths)]
    )


def _in_role(result: DialectAttr, role: _Role) -> DialectAttr:
    return result if role is None else encoding("dot_op", opIdx=role[0], parent=result, kWidth=role[1])


@cache
def _uses(name: str, rank: int) -> list[tuple[dict[str, Any], _Role, Tile]]:
    """Each instruction in each role, accumulators first, with its lanes: they don't depend on the warps."""
    ones, found = (1,) * rank, []
    for keys in _instructions(name, rank):
        for role in _roles(name, keys):
            with suppress(Error):
                alone = tile_of(_in_role(_result(name, keys, ones, ones, None), role), (1024,) * rank)
                found.append((keys, role, Tile({"lane": alone["lane"]}, alone.shape)))
    return sorted(found, key=lambda use: use[1] is not None)


def _matrices(tile: Tile, names: tuple[str, ...]) -> Iterator[DialectAttr]:
    rank, blocks, share = len(tile.shape), _cluster(tile), _share(tile)
    for name in names:
        if len(tile["lane"]) != (6 if name == "amd_mfma" else 5):
            continue
        groups = [(1, m, n)[-rank:] for m, n in product((1,) if name == "nvidia_mma" else (1, 2, 4), repeat=2)]
        fitting = [
            (keys, role) for keys, role, lanes in _uses(name, rank) if lanes.clipped(share)["lane"] == tile["lane"]
        ]
        tries = product(groups, fitting, _splits(len(tile["warp"]), rank))
        for tiles, (keys, role), warps in islice(tries, _MOST_TRIES):
            yield _in_role(_result(name, keys, warps, tiles, blocks), role)
        for keys, role in fitting if name == "amd_wmma" else ():
            yield from _free_wmmas(tile, keys, role)


def for_memory(tile: Tile) -> Iterator[DialectAttr]:
    rank, blocks = len(tile.shape), _cluster(tile)
    swizzles = [(order, _phases(tile, order)) for order in orders(rank)]
    for order, (vec, per_phase, phases) in swizzles:
        yield encoding("swizzled_shared", vec=vec, perPhase=per_phase, maxPhase=phases, order=order, CGALayout=blocks)
    formats = [*product((128, 64, 32, 0), (16, 8, 32, 64), [None]), (128, 8, True)]
    for (width, bits, fp4), transposed in product(formats, (False, True)):
        form = {"swizzlingByteWidth": width, "transposed": transposed, "elementBitWidth": bits, "fp4Padded": fp4}
        yield encoding("nvmma_shared", **form, rank=None if blocks or rank == 2 else rank, CGALayout=blocks)
    for (order, (vec, per_phase, _)), phases in product(swizzles, doublings(128)[1:]):
        keys = {"vec": vec, "perPhase": per_phase, "maxPhase": phases, "order": order, "CGALayout": blocks}
        yield encoding("amd_rotating_shared", **keys)


def _phases(tile: Tile, order: Shape) -> Shape:
    """vec, perPhase and maxPhase, as the steps that move both row and column show them."""
    mixed = [(basis[order[0]], basis[order[1]]) for basis in tile["offset"] if len(order) > 1 and basis[order[1]]]
    mixed = [step for step in mixed if step[0]]
    return (*mixed[0], 1 << len(mixed)) if mixed else (1, 1, 1)
