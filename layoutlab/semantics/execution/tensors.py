"""Triton's operations on tensors in registers. Layouts say where elements live, so they change no value."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from layoutlab.errors import Error
from layoutlab.ir.core import Operation
from layoutlab.ir.dialects import CALLS
from layoutlab.ir.dialects.amd import amd_names
from layoutlab.ir.dialects.common import permutation
from layoutlab.ir.enums import enum_word
from layoutlab.semantics.execution.control import given
from layoutlab.semantics.execution.interpreter import Run
from layoutlab.semantics.execution.numbers import Array, bits_of, signed, wrapped
from layoutlab.semantics.execution.poison import left_behind, poison_in
from layoutlab.semantics.execution.registry import semantics


def grid_axis(op: Operation) -> int:
    return "xyz".index(enum_word(op, "axis"))


@semantics("tt.get_program_id tt.get_num_programs")
def _program(run: Run, op: Operation) -> Array:
    return wrapped((run.program if op.name == "tt.get_program_id" else run.grid)[grid_axis(op)], op.result.type)


@semantics("tt.make_range")
def _range(run: Run, op: Operation) -> Array:
    return wrapped(np.arange(op.attrs["start"], op.attrs["end"]), op.result.type.element)


@semantics("tt.splat tt.broadcast vector.splat vector.broadcast")
def _broadcast(run: Run, op: Operation, source: Array) -> Array:
    return np.broadcast_to(source, op.result.type.shape)


@semantics("tt.expand_dims tt.reshape tt.view tt.unsplat vector.shape_cast")
def _reshape(run: Run, op: Operation, source: Array) -> Array:
    return np.reshape(source, op.result.type.shape)


@semantics("tt.trans ttg.memdesc_trans vector.transpose")
def _transpose(run: Run, op: Operation, source: Array) -> Array:
    return np.transpose(source, permutation(op))


@semantics("tt.cat")
def _cat(run: Run, op: Operation, a: Array, b: Array) -> Array:
    return np.concatenate([a, b]).reshape(op.result.type.shape)


@semantics(amd_names("concat"))
def _concatenate(run: Run, op: Operation, *tiles: Array) -> Array:
    """The operands are the tiles of the result, row by row."""
    shape, rank = op.result.type.shape, tiles[0].ndim
    counts = [whole // size for whole, size in zip(shape, tiles[0].shape, strict=True)]
    interleaved = [dim + half for dim in range(rank) for half in (0, rank)]
    return np.reshape(tiles, (*counts, *tiles[0].shape)).transpose(interleaved).reshape(shape)


@semantics("tt.join")
def _join(run: Run, op: Operation, a: Array, b: Array) -> Array:
    return np.stack([a, b], axis=-1)


@semantics("tt.split")
def _split(run: Run, op: Operation, source: Array) -> tuple[Array, Array]:
    return source[..., 0], source[..., 1]


@semantics("tt.gather")
def _gather(run: Run, op: Operation, source: Array, indices: Array) -> Array:
    return source[along_axis(op, source.shape, indices)]


def along_axis(op: Operation, shape: Sequence[int], indices: Array, mask: Array = True) -> tuple[Array, ...]:
    """For each of `indices` its own coordinates, but with itself as the one along `op`'s axis."""
    axis = int(op.attrs["axis"])
    if (outside := ((indices < 0) | (indices >= shape[axis])) & mask).any():
        verb = "writes" if "scatter" in op.name else "reads"
        raise Error(f"{op.title} {verb} index {indices[outside][0]}, out of bounds of {shape[axis]} elements", op.place)
    coordinates = list(np.indices(indices.shape, sparse=True))
    coordinates[axis] = np.where(mask, signed(indices), 0)
    return tuple(coordinates)


@semantics("tt.histogram")
def _histogram(run: Run, op: Operation, source: Array, mask: Array = True) -> Array:
    (bins,) = op.result.type.shape
    return wrapped(np.bincount(source[mask & (source >= 0) & (source < bins)], minlength=bins), op.result.type.element)


def _combined(run: Run, op: Operation, left: Sequence[Array], right: Sequence[Array]) -> list[Array]:
    """The region works on scalars, so it works on all pairs at once."""
    return _on_all(run, op, [*left, *right])


def _on_all(run: Run, op: Operation, arguments: Sequence[Array]) -> list[Array]:
    types = [value.type for value in op.blocks[-1].terminator.operands]
    results = run.region(op.regions[0], arguments)
    results = left_behind(run, op, results, types) if poison_in(results) else results
    return [np.broadcast_to(value, arguments[0].shape) for value in results]


@semantics("tt.map_elementwise")
def _map(run: Run, op: Operation, *sources: Array) -> Any:
    """Its region takes `pack` neighbours of each operand. One that branches runs once for each distinct case."""
    pack = int(op.attrs["pack"])
    columns = [column for source in sources for column in np.reshape(source, (-1, pack)).T]
    if len(op.blocks) == 1 and not any(inner.regions or inner.name in CALLS for inner in op.body.ops):
        run.spend(op, len(op.body.ops) * (columns[0].size >> 12))
        results = _on_all(run, op, columns)
    else:
        keys = np.stack([bits_of(column).astype(np.uint64) for column in columns], axis=1)
        _, firsts, case = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        answers = [_on_all(run, op, [column[at] for column in columns]) for at in firsts]
        results = [np.array(column)[case.ravel()] for column in zip(*answers, strict=True)]
    packs = (np.stack(results[at : at + pack], axis=1) for at in range(0, len(results), pack))
    return given(op, [values.reshape(sources[0].shape) for values in packs])


@semantics("tt.reduce")
def _reduce(run: Run, op: Operation, *sources: Array) -> Any:
    rows = [np.moveaxis(source, op.attrs["axis"], 0) for source in sources]
    if run.choices.variant and len(sources) > 1:  # which of two equal elements an argmax finds may be left open
        rows = [row[::-1] for row in rows]
    while (count := len(rows[0])) > 1:
        pairs = _combined(run, op, [row[: count - 1 : 2] for row in rows], [row[1::2] for row in rows])
        rows = [np.concatenate([pair, row[count // 2 * 2 :]]) for pair, row in zip(pairs, rows, strict=True)]
    return given(op, [row[0] for row in rows])


@semantics("tt.scan")
def _scan(run: Run, op: Operation, *sources: Array) -> Any:
    axis, direction = op.attrs["axis"], -1 if op.attrs.get("reverse") else 1
    rows, distance = [np.moveaxis(source, axis, 0)[::direction] for source in sources], 1
    while distance < len(rows[0]):
        sums = _combined(run, op, [row[:-distance] for row in rows], [row[distance:] for row in rows])
        rows = [np.concatenate([row[:distance], sum_]) for row, sum_ in zip(rows, sums, strict=True)]
        distance *= 2
    return given(op, [np.moveaxis(row[::direction], 0, axis) for row in rows])
