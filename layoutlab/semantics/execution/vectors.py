"""The vector dialect's operations on values: contractions, reductions, and taking vectors apart."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from layoutlab.errors import Unsupported
from layoutlab.ir.core import Operation
from layoutlab.ir.types import Type
from layoutlab.ir.vectors import combining_kind
from layoutlab.semantics.execution.arith import integer_operation, unless
from layoutlab.semantics.execution.dots import growth
from layoutlab.semantics.execution.float_math import FUNCTIONS, evaluated
from layoutlab.semantics.execution.interpreter import MAX_ELEMENTS, Run
from layoutlab.semantics.execution.numbers import Array, converted, dtype_of, is_float, real, signed, wrapped
from layoutlab.semantics.execution.registry import semantics
from layoutlab.semantics.execution.shared import mixed, window

_INTEGER_KINDS = {"add": "addi", "mul": "muli", "and": "andi", "or": "ori", "xor": "xori"}


def _widened(value: Array, element: Type) -> Array:
    return real(value) if is_float(element) else signed(value)


def _folded(run: Run, op: Operation, terms: Array, axes: Sequence[int], start: Array) -> Array:
    """Combine `start`, if there is one, and all `terms` along `axes` by the operation's kind."""
    kind, element = combining_kind(op), op.result.type.element
    terms = np.moveaxis(terms, axes, range(len(axes)))
    rows = terms.reshape(-1, *terms.shape[len(axes) :])
    rows = rows if start is None else np.concatenate([_widened(start, element)[None], rows])
    all_rows = rows
    while (half := len(rows) // 2) > 0:
        a, b = rows[:half], rows[half : 2 * half]
        if is_float(element):
            pairs = FUNCTIONS[kind](a, b)
        else:
            pairs = signed(integer_operation(_INTEGER_KINDS.get(kind, kind), a, b, element))
        rows = np.concatenate([pairs, rows[2 * half :]])
    if not is_float(element):
        return wrapped(rows[0], element)

    def size() -> Array:
        return growth(len(all_rows)) * (np.abs(all_rows).sum(axis=0) if kind == "add" else 4 * np.abs(rows[0]))

    return run.rounded(rows[0], element, op if kind in ("add", "mul") else None, size)


@semantics("vector.contract")
def _contract(run: Run, op: Operation, lhs: Array, rhs: Array, acc: Array) -> Array:
    element = op.result.type.element
    left, right, kept = (list(map_.positions) for map_ in op.attrs["indexing_maps"])
    lhs, rhs = _widened(lhs, element), _widened(rhs, element)
    sizes = dict(zip(left + right, lhs.shape + rhs.shape, strict=True))
    if combining_kind(op) == "add":
        exact = np.einsum(lhs, left, rhs, right, kept) + _widened(acc, element)

        def terms() -> Array:
            depth = math.prod(size for dim, size in sizes.items() if dim not in kept)
            return growth(depth) * (np.einsum(np.abs(lhs), left, np.abs(rhs), right, kept) + np.abs(real(acc)))

        return run.rounded(exact, element, op, terms) if is_float(element) else wrapped(exact, element)
    if math.prod(sizes.values()) > MAX_ELEMENTS:
        raise Unsupported(f"{op.title} has more products than the limit of {MAX_ELEMENTS}", op.place)
    reduced = [dim for dim in sizes if dim not in kept]
    products = np.einsum(lhs, left, rhs, right, reduced + kept)
    products = products if is_float(element) else signed(wrapped(products, element))
    return _folded(run, op, products, range(len(reduced)), acc)


@semantics("vector.multi_reduction vector.reduction")
def _reduce(run: Run, op: Operation, source: Array, acc: Array = None) -> Array:
    return _folded(run, op, _widened(source, op.result.type.element), op.attrs.get("reduction_dims", (0,)), acc)


@semantics("vector.outerproduct")
def _outer_product(run: Run, op: Operation, a: Array, b: Array, acc: Array = None) -> Array:
    element = op.result.type.element
    products = np.multiply.outer(_widened(a, element), _widened(b, element))
    return _folded(run, op, products if is_float(element) else signed(wrapped(products, element)), (), acc)


@semantics("vector.fma", lanes="stacked")
def _fma(run: Run, op: Operation, a: Array, b: Array, c: Array) -> Array:
    return evaluated(run, op, "fma", (a, b, c))


def _position(run: Run, op: Operation, shape: Sequence[int]) -> tuple[tuple[int, ...], Array]:
    """Where an extraction or insertion is, and whether that is outside the vector, which leaves it undefined."""
    if "static_position" in op.attrs:
        position = mixed(run, op, "static_position", "indices")
    else:
        position = list(map(int, op.attrs.get("position") or run.all(op, "indices")))
    outside = any(not 0 <= at < size for at, size in zip(position, shape, strict=False))
    return tuple(0 if outside else at for at in position), np.bool_(outside)


@semantics("vector.extract vector.extractelement tensor.extract")
def _extract(run: Run, op: Operation, source: Array, *_: Array) -> Array:
    position, outside = _position(run, op, source.shape)
    return unless(run, op, outside, source[position].reshape(op.result.type.shape))


@semantics("vector.insert vector.insertelement")
def _insert(run: Run, op: Operation, value: Array, destination: Array, *_: Array) -> Array:
    position, outside = _position(run, op, destination.shape)
    result = np.array(destination)
    result[position] = value
    return unless(run, op, outside, result)


@semantics("vector.extract_strided_slice")
def _extract_slice(run: Run, op: Operation, source: Array) -> Array:
    offsets = op.attrs["offsets"]
    return source[window(op, source.shape, [*offsets, *[0] * (source.ndim - len(offsets))], op.result.type.shape)]


@semantics("vector.insert_strided_slice")
def _insert_slice(run: Run, op: Operation, value: Array, destination: Array) -> Array:
    result = np.array(destination)
    result[window(op, result.shape, op.attrs["offsets"], (1,) * (result.ndim - value.ndim) + value.shape)] = value
    return result


@semantics("vector.shuffle")
def _shuffle(run: Run, op: Operation, a: Array, b: Array) -> Array:
    picks = np.array(op.attrs["mask"], int)
    result = np.concatenate([np.atleast_1d(a), np.atleast_1d(b)])[picks]
    return unless(run, op, (picks < 0).reshape(-1, *[1] * (result.ndim - 1)), result)


@semantics("vector.interleave")
def _interleave(run: Run, op: Operation, a: Array, b: Array) -> Array:
    return np.stack([a, b], axis=-1).reshape(op.result.type.shape)


@semantics("vector.from_elements")
def _from_elements(run: Run, op: Operation, *elements: Array) -> Array:
    return np.stack(elements).reshape(op.result.type.shape)


@semantics("vector.step")
def _step(run: Run, op: Operation) -> Array:
    return converted(np.arange(op.result.type.shape[0]), op.result.type.element)


@semantics("vector.create_mask vector.constant_mask")
def _mask(run: Run, op: Operation, *lengths: Any) -> Array:
    mask = np.zeros(op.result.type.shape or (1,), bool)
    mask[tuple(slice(max(int(length), 0)) for length in op.attrs.get("mask_dim_sizes", lengths))] = True
    return mask.reshape(op.result.type.shape)


@semantics("vector.bitcast")
def _bitcast(run: Run, op: Operation, source: Array) -> Array:
    types: Any = op.operands[0].type.element, op.result.type.element
    if any(type_.bits != 8 * dtype_of(type_).itemsize for type_ in types):
        raise Unsupported(f"{op.title} regroups elements that are not whole bytes", op.place)
    return np.ascontiguousarray(source).view(dtype_of(types[1])).reshape(op.result.type.shape)
