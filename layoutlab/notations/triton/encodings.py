"""From an encoding's name to its rule, and the two encodings that are defined by a parent: slice and dot operand."""

from layoutlab.errors import Error, Unsupported, suggestion
from layoutlab.ir.attributes import DialectAttr
from layoutlab.notations.triton import amd, blocked, nvidia, shared
from layoutlab.notations.triton.params import Params, spelt
from layoutlab.notations.triton.tile import Shape, Tile

_REGISTER_RULES = {
    "ttg.blocked": blocked.blocked,
    "ttg.linear": blocked.linear,
    "ttg.generic_linear": blocked.linear,
    "ttg.nvidia_mma": nvidia.mma,
    "ttg.amd_mfma": amd.mfma,
    "ttg.amd_wmma": amd.wmma,
}
_SHARED_RULES = {
    "ttg.swizzled_shared": shared.swizzled,
    "ttg.shared": shared.older_shared,
    "ttg.amd_rotating_shared": shared.rotating,
    "ttg.nvmma_shared": shared.nvmma,
    "ttg.shared_linear": shared.shared_linear,
    "ttg.padded_shared": shared.padded,
}
_RULES = _REGISTER_RULES | _SHARED_RULES
_RENAMED = {"ttg.mma": "ttg.nvidia_mma", "ttg.mfma": "ttg.amd_mfma", "ttg.wmma": "ttg.amd_wmma"}
_WITHOUT_MAP = {
    "tensor_memory": "it lays out tensor memory",
    "partitioned_shared": "it spreads a tensor over several allocations",
    "auto_encoding": "the compiler has yet to choose the layout",
    "coalesced_encoding": "the compiler has yet to choose the layout",
}
_WORDS = {
    "ttg.amd_mfma": "MFMA",
    "ttg.amd_wmma": "WMMA",
    "ttg.nvmma_shared": "NVMMA shared",
    "ttg.amd_rotating_shared": "rotating shared",
}


def _name(encoding: DialectAttr) -> str:
    return _RENAMED.get(encoding.name, encoding.name)


def is_shared(encoding: object) -> bool:
    """Whether an encoding lays out shared memory, be it one that has a map or not."""
    return isinstance(encoding, DialectAttr) and (encoding.name in _SHARED_RULES or encoding.name.endswith("_shared"))


def describe(encoding: object) -> str:
    """A few words for a sentence: "blocked", "mma v2", "dot operand A of mma v2", "slice of blocked"."""
    if not isinstance(encoding, DialectAttr):
        return "no layout" if encoding is None else "an unknown layout"
    name, params = _name(encoding), encoding.params
    if name == "ttg.slice":
        return f"slice of {describe(params.get('parent'))}"
    if name == "ttg.dot_op":
        return f"dot operand {'B' if params.get('opIdx') else 'A'} of {describe(params.get('parent'))}"
    if name == "ttg.nvidia_mma":
        return f"mma v{params.get('versionMajor', params.get('version', '?'))}"
    if name in _RULES:
        return _WORDS.get(name, name.removeprefix("ttg.").replace("_", " "))
    return "tensor memory" if "tensor_memory" in name else spelt(encoding)


def require_known(encoding: DialectAttr) -> None:
    """Raise `Unsupported`, naming the encoding, unless there is a rule for it."""
    known = (*_RULES, "ttg.slice", "ttg.dot_op")
    if _name(encoding) in known:
        return
    reasons = [f": {reason}" for part, reason in _WITHOUT_MAP.items() if part in encoding.name]
    near = encoding.name.startswith("ttg.") and suggestion(encoding.name[4:], [name[4:] for name in known])
    raise Unsupported(f"layoutlab has no map for {spelt(encoding)}{''.join(reasons) or near or ''}", encoding.place)


def tile_of(encoding: DialectAttr, shape: Shape, element_bits: int | None = None) -> Tile:
    """The bases of `encoding` on a tensor whose sizes are powers of two."""
    require_known(encoding)
    if encoding.name == "ttg.slice":
        return _slice(encoding, shape, element_bits)
    if not shape:
        raise Error(f"{spelt(encoding)} needs a shape with at least one dimension", encoding.place)
    if encoding.name == "ttg.dot_op":
        return _dot_operand(encoding, shape, element_bits)
    return _RULES[_name(encoding)](encoding, shape)


def _slice(encoding: DialectAttr, shape: Shape, element_bits: int | None) -> Tile:
    """The parent on a tensor with one more dimension, of size 1. Lanes and warps keep their copies; registers don't."""
    params = Params(encoding, len(shape), ("dim", "parent"))
    dim, parent = params.number("dim"), params.parent()
    if dim > len(shape):
        raise params.error("dim", f"is out of range: on a shape of rank {len(shape)}, the parent has one more")
    if is_shared(parent):
        raise params.error("parent", "lays out shared memory, and only registers can be sliced")
    try:
        whole = tile_of(parent, (*shape[:dim], 1, *shape[dim:]), element_bits)
    except Error as error:
        if error.cause.endswith(f"needs rank {len(shape) + 1}"):
            raise Error(f"{error.cause} in the parent of a slice", error.place) from None
        raise
    bases = {name: tuple(basis[:dim] + basis[dim + 1 :] for basis in some) for name, some in whole.bases.items()}
    return Tile(bases, shape).without_copied_registers()


def _dot_operand(encoding: DialectAttr, shape: Shape, element_bits: int | None) -> Tile:
    params = Params(encoding, len(shape), ("opIdx", "parent", "kWidth", "isMMAv1Row"))
    operand, parent = params.number("opIdx", among=(0, 1)), params.parent()
    require_known(parent)
    if len(shape) < 2:
        raise params.error("", f"lays out a matrix, but the shape needs rank {len(shape)}")
    match _name(parent):
        case "ttg.blocked":
            return blocked.blocked_operand(parent, shape, operand)
        case "ttg.nvidia_mma":
            return nvidia.mma_operand(parent, shape, operand, params, element_bits)
        case "ttg.amd_mfma":
            return amd.mfma_operand(parent, shape, operand, params)
        case "ttg.amd_wmma":
            return amd.wmma_operand(parent, shape, operand, params)
    raise params.error("parent", "is not the result of a dot: that is blocked, mma, MFMA or WMMA")
