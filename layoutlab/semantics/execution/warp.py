"""Per-lane code: the operations in which the 32 lanes of a warp work together, by the hardware's own layouts.

For `mma.sync`, each lane's registers are put where the instruction's layout says, the whole matrices are multiplied,
and the result is dealt out again.
"""

from functools import partial
from typing import Any

import numpy as np

from layoutlab.algebra.layout import Layout
from layoutlab.errors import Unsupported
from layoutlab.hardware.mma_sync import is_fragment, ldmatrix_positions, native, positions, spread_over
from layoutlab.ir.core import Operation
from layoutlab.ir.dialects.builtin import CAST
from layoutlab.ir.types import Type
from layoutlab.semantics.execution.control import given
from layoutlab.semantics.execution.dots import multiply_add
from layoutlab.semantics.execution.interpreter import WARP, Lanes, Run
from layoutlab.semantics.execution.memrefs import MemRef
from layoutlab.semantics.execution.numbers import Array, width
from layoutlab.semantics.execution.pointers import advanced
from layoutlab.semantics.execution.registry import semantics

_ROW_BITS = 128


def _by_lane(run: Run, op: Operation, value: Any) -> Array:
    if run.lane is not None:
        raise Unsupported(f"{op.title} needs the whole warp, but lanes have diverged here", op.place)
    run.has_lanes = True
    return value.stack if isinstance(value, Lanes) else np.broadcast_to(value, (WARP, *np.shape(value)))


@semantics("gpu.lane_id")
def _lane_id(run: Run, op: Operation) -> Any:
    run.has_lanes = True
    return Lanes(np.arange(WARP)) if run.lane is None else np.int64(run.lane)


@semantics("gpu.shuffle", lanes="whole")
def _shuffle(run: Run, op: Operation, *operands: Any) -> tuple[Lanes, Lanes]:
    value, offset, count = (_by_lane(run, op, operand) for operand in operands)
    mode, lane = op.attrs["mode"], np.arange(WARP)
    source = {"xor": lane ^ offset, "up": lane - offset, "down": lane + offset, "idx": offset}[
        getattr(mode, "text", mode)
    ]
    valid, type_ = (source >= 0) & (source < np.minimum(count, WARP)), op.results[0].type
    result = value[np.where(valid, source, lane)]
    if not valid.all():
        result[~valid] = run.undefined(result[~valid].shape, type_.element, op)
    return Lanes(result), Lanes(valid)


@semantics("nvgpu.ldmatrix", lanes="whole")
def _ldmatrix(run: Run, op: Operation, memref: MemRef, *indices: Any) -> Lanes:
    tiles, transposes, bits = int(op.attrs["numTiles"]), bool(op.attrs.get("transpose")), width(memref.element)
    if tiles not in (1, 2, 4) or bits > 32 or (transposes and bits != 16):
        raise Unsupported(f"no ldmatrix loads {tiles}{' transposed' * transposes} tiles of {memref.element}", op.place)
    starts = memref.addresses(op, [_by_lane(run, op, index)[: 8 * tiles] for index in indices])
    rows = run.load(op, advanced(starts[:, None], np.arange(_ROW_BITS // bits), memref.element), memref.element)
    row, column = ldmatrix_positions(tiles, transposes)
    # The layout counts 16 bits at a time: half of a wide element, or several narrow ones.
    held = rows[row[:, ::2], column[:, ::2] // 2] if bits == 32 else rows.reshape(8 * tiles, 8, -1)[row, column]
    return Lanes(held.reshape(WARP, *op.result.type.shape))


def _gathered(run: Run, op: Operation, fragment: Any, layout: Layout) -> Array:
    """The whole matrix that the lanes hold in `layout`."""
    registers = _by_lane(run, op, fragment).reshape(WARP, -1)
    matrix = np.empty(layout.shape, registers.dtype)
    matrix[positions(layout)] = registers
    return matrix


@semantics("nvgpu.mma.sync", lanes="whole")
def _mma(run: Run, op: Operation, *fragments: Any) -> Lanes:
    mma = native(tuple(map(int, op.attrs["mmaShape"])), *(str(value.type.element) for value in op.operands))
    a, b, c = map(partial(_gathered, run, op), fragments, (mma.a, mma.b, mma.c))
    result = multiply_add(run, op, a, b, c, op.result.type.element)
    return Lanes(result[positions(mma.c)].reshape(WARP, *op.result.type.shape))


def _same_values(a: Type, b: Type) -> bool:
    return (a.kind, a.shape, a.element) == (b.kind, b.shape, b.element) and (a == b or a.kind != "memref")


def _is_fragment(part: Type, whole: Type) -> bool:
    return (
        part.kind == whole.kind == "vector" and part.element == whole.element and is_fragment(part.shape, whole.shape)
    )


@semantics(CAST, lanes="whole")
def _cast(run: Run, op: Operation, *inputs: Any) -> Any:
    """The bridge in the middle of a conversion: to another layout, or between a matrix and its lanes' fragments."""
    sources, targets = [value.type for value in op.operands], [value.type for value in op.results]
    if len(sources) == len(targets) and all(map(_same_values, sources, targets)):
        return given(op, inputs)
    if len(sources) == len(targets) == 1 and run.lane is None:
        (source,), (target,), (value,) = sources, targets, inputs
        if _is_fragment(target, source) and not isinstance(value, Lanes):
            run.has_lanes = True
            return Lanes(value[positions(spread_over(target.shape, source.shape))].reshape(WARP, *target.shape))
        if _is_fragment(source, target):
            return _gathered(run, op, value, spread_over(source.shape, target.shape))
    raise Unsupported(f"{op.title} changes more than a layout, so it has no semantics here", op.place)
