"""Tensor descriptors: a tensor in global memory that is read and written a block at a time.

    tensor, 3x5          the 2x4 block at [2, 2]
    a b c d e
    f g h i j            m n o 0      what lies outside reads as the padding, 0 or NaN,
    k l m n o            0 0 0 0      and is not written

TMA has two habits that the `tt.descriptor_*` operations may or may not show, since other targets use plain pointers:
it writes the last 16 bytes of a row whole, and it faults at certain indices. The `Choices` try both ways.

A descriptor's value is a `TensorMap`. Once Triton has lowered it, it is the address at which a map was created.
"""

from typing import Any, NamedTuple

import numpy as np

from layoutlab.errors import Error, Unsupported
from layoutlab.ir.core import Operation
from layoutlab.ir.dialects.tt_memory import by_descriptor
from layoutlab.ir.enums import enum_word
from layoutlab.ir.types import Descriptor, Scalar, Type
from layoutlab.notations.triton import Nvmma, typed
from layoutlab.semantics.execution.arith import integer_operation
from layoutlab.semantics.execution.hazards import located
from layoutlab.semantics.execution.interpreter import Run
from layoutlab.semantics.execution.memory import Region
from layoutlab.semantics.execution.numbers import Array, dtype_of, is_float, real, signed, unsigned, wrapped
from layoutlab.semantics.execution.pointers import PAD_WITH_NAN, advanced, atomically, combined_in_memory, pointee
from layoutlab.semantics.execution.registry import semantics
from layoutlab.semantics.execution.unspecified import VARIANTS
from layoutlab.semantics.layouts.context import context_of

_PADDED_NIBBLES = 14
"""The `elem_type` of a map that counts 4-bit numbers, where the IR's types count bytes."""
_TMA_BYTES = 16
_WRITES = ("store", "reduce", "scatter", "local_to_global")
_MOST_SCRATCH_BYTES = 1 << 24
_FLOAT_REDUCTIONS = {"add": np.add, "min": np.fmin, "max": np.fmax}


class TensorMap(NamedTuple):
    """`strides` count elements."""

    base: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    padding: float = 0.0


class Tile(NamedTuple):
    """The part of a tensor that one access moves, and which of its elements are `inside` the tensor."""

    addresses: Array
    inside: Array
    element: Type
    padding: float


def tile_of(run: Run, op: Operation, held: Type) -> Tile:
    """What `op` accesses through its descriptor, in the shape of the tensor or memdesc of type `held`."""
    tensor, indices = _tensor_map(run, op), _indices(run, op, held)
    if len(indices) != len(tensor.shape):
        raise Error(f"{op.title} has {len(indices)} indices for a tensor of rank {len(tensor.shape)}", op.place)
    size, writes = dtype_of(held.element).itemsize, op.name.endswith(_WRITES)
    if _goes_through_tma(op, if_left_open=run.choices.is_strict):
        _require_corner(op, [int(index.flat[0]) for index in indices], size, writes)
    is_rounded = writes and _goes_through_tma(op, if_left_open=run.choices.variant != VARIANTS[-1])
    shape = _whole_rows(tensor, size) if is_rounded else tensor.shape
    offsets, inside = np.int64(0), np.True_
    for index, extent, stride in zip(indices, shape, tensor.strides, strict=True):
        offsets, inside = offsets + index * stride, inside & (index >= 0) & (index < extent)
    addresses = advanced(tensor.base, offsets, held.element)
    return Tile(addresses.reshape(held.shape), inside.reshape(held.shape), held.element, tensor.padding)


def _goes_through_tma(op: Operation, if_left_open: bool) -> bool:
    return op.name.startswith("ttng.") or (if_left_open and not context_of(op).says_amd)


def _require_corner(op: Operation, corner: list[int], size: int, writes: bool) -> None:
    if corner[-1] * size % _TMA_BYTES:
        raise Error(f"{op.title} starts at byte {corner[-1] * size} of a row, but TMA needs a multiple of 16", op.place)
    if writes and min(corner) < 0 and not op.name.endswith("scatter"):
        raise Error(f"{op.title} writes at {corner}, but TMA takes negative indices only to read", op.place)


def _whole_rows(tensor: TensorMap, size: int) -> tuple[int, ...]:
    """The shape that TMA writes. Where it can't take the strides at all, that is the tensor's own."""
    unit = _TMA_BYTES // size
    if len(tensor.shape) < 2 or any(stride % unit for stride in tensor.strides[:-1]):
        return tensor.shape
    return *tensor.shape[:-1], -(-tensor.shape[-1] // unit) * unit


def _tensor_map(run: Run, op: Operation) -> TensorMap:
    held = run.get(op, "desc")
    found = held if isinstance(held, TensorMap) else run.resources.tensor_maps.get(int(held))
    if found is None:
        raise Unsupported(f"{op.title} reads a descriptor from memory in which this program created none", op.place)
    if run.hazards and not isinstance(held, TensorMap) and (creation := run.hazards.unfenced_maps.get(int(held))):
        lacking = f"the descriptor that {located(creation)} made, with no ttng.tensormap_fenceproxy_acquire between"
        run.hazards.note(op, "reads", creation, lacking)
    return found


def _indices(run: Run, op: Operation, held: Type) -> list[Array]:
    """For each dimension of the tensor, the indices along it. They broadcast to the block."""
    type_ = op.group("desc")[0].type
    block = type_.block if isinstance(type_, Descriptor) else held
    unit = 2 if _counts_nibbles(run, op, type_) else 1
    if op.name.endswith(("gather", "scatter")):
        columns = int(run.get(op, "column")) // unit + np.arange(held.shape[-1])
        return [signed(run.get(op, "rows"))[:, None], columns[None, :]]
    if "im2col" in str(type_):
        raise Unsupported(f"{op.title} is in im2col mode, which has no semantics here", op.place)
    *outer, inner = map(int, run.all(op, "indices"))
    if len(outer) + 1 != len(block.shape):
        raise Error(f"{op.title} has {len(outer) + 1} indices for a block of rank {len(block.shape)}", op.place)
    axes = np.indices(block.shape, sparse=True)
    return [axis + start for axis, start in zip(axes, [*outer, inner // unit], strict=True)]


def _counts_nibbles(run: Run, op: Operation, type_: Type) -> bool:
    """Up to Triton 3.6, a TMA operation's last index into padded 4-bit numbers is doubled in the IR itself."""
    if not (op.name.startswith("ttng.") and isinstance(type_, Descriptor) and type_.wrapped):
        return False
    if not (isinstance(encoding := typed(type_.block), Nvmma) and encoding.fp4_padded):
        return False
    release = run.context(op).release
    if not release.before(3, 7) and not release.since(3, 7):
        cause = f"{op.title} counts 4-bit numbers up to Triton 3.6 and bytes since, and this text may be from either"
        raise Unsupported(cause, op.place)
    return release.before(3, 7)


def read(run: Run, op: Operation, tile: Tile) -> Array:
    return run.load(op, tile.addresses, tile.element, tile.inside, tile.padding)


def write(run: Run, op: Operation, tile: Tile, values: Array) -> None:
    """A store or a scatter, or the reduction that `op` names."""
    if not op.name.endswith("reduce"):
        run.store(op, tile.addresses, values, tile.element, tile.inside)
    else:
        atomically(run, op, tile.addresses, tile.element, tile.inside, lambda *pair: _reduced(run, op, *pair), values)


def _reduced(run: Run, op: Operation, old: Array, new: Array) -> Array:
    """Only the descriptor's type says whether integers have a sign."""
    type_: Any = op.group("desc")[0].type
    kind, element = enum_word(op, "kind"), type_.block.element
    if is_float(element):
        return combined_in_memory(run, op, _FLOAT_REDUCTIONS[kind], real(old), real(new))
    if kind in ("inc", "dec"):
        count, most = unsigned(old, element), unsigned(new, element)
        up, down = np.where(count >= most, 0, count + 1), np.where((count == 0) | (count > most), most, count - 1)
        return wrapped(up if kind == "inc" else down, element)
    sign = "" if kind not in ("min", "max") else "u" if str(element).startswith("u") else "s"
    return integer_operation(f"{kind}{sign}i", old, new, element)


@semantics("tt.make_tensor_descriptor")
def _describe(run: Run, op: Operation, base: Array, *_: Array) -> TensorMap:
    shape, strides = (tuple(map(int, run.all(op, group))) for group in ("shape", "strides"))
    return TensorMap(int(base), shape, strides, np.nan if op.attrs.get("padding") == PAD_WITH_NAN else 0.0)


@semantics(by_descriptor("load gather"))
def _load(run: Run, op: Operation, *_: Any) -> Array:
    return read(run, op, tile_of(run, op, op.result.type))


@semantics(by_descriptor("store scatter") + " tt.descriptor_reduce")
def _store(run: Run, op: Operation, *_: Any) -> None:
    write(run, op, tile_of(run, op, op.group("value")[0].type), run.get(op, "value"))


@semantics("ttg.global_scratch_alloc")
def _scratch(run: Run, op: Operation) -> Array:
    """As in Triton, each of these operations has one place, however often it runs."""
    scratch, size = run.resources.scratch, int(op.attrs["nbytes"])
    if size > _MOST_SCRATCH_BYTES:
        raise Unsupported(f"{op.title} takes {size} bytes, more than the limit of {_MOST_SCRATCH_BYTES}", op.place)
    if op not in scratch:
        run.spend(op, size >> 12)
        scratch[op] = run.memory.add(Region(str(op.result), Scalar("i8"), np.zeros(size, np.uint8)))
        run.memory.allocated += size
    return np.int64(scratch[op])


@semantics("ttng.tensormap_create")
def _create_map(run: Run, op: Operation, address: Array, base: Array, *_: Array) -> None:
    """The hardware lists dimensions from the innermost, and has strides in bytes for all the others."""
    if op.attrs.get("interleave_layout") or any(step != 1 for step in run.all(op, "element_strides")):
        raise Unsupported(f"{op.title} interleaves or skips elements, which has no semantics here", op.place)
    size = dtype_of(pointee(op.group("base")[0].type)).itemsize
    inner, *outer = map(int, run.all(op, "shape"))
    inner //= 2 if op.attrs.get("elem_type") == _PADDED_NIBBLES else 1
    strides = (*(int(stride) // size for stride in reversed(run.all(op, "strides"))), 1)
    padding = np.nan if op.attrs.get("fill_mode") else 0.0
    run.resources.tensor_maps[int(address)] = TensorMap(int(base), (*reversed(outer), inner), strides, padding)
    if run.hazards:
        run.hazards.unfenced_maps[int(address)] = op


@semantics("ttng.tensormap_fenceproxy_acquire")
def _acquire_map(run: Run, op: Operation, address: Array) -> None:
    if run.hazards:
        run.hazards.unfenced_maps.pop(int(address), None)


@semantics("ttng.reinterpret_tensor_descriptor")
def _reinterpret(run: Run, op: Operation, address: Array) -> Array:
    return address
