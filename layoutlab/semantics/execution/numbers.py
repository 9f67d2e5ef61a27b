"""How numbers are held while a module runs.

An integer is a signed numpy integer (i1 is bool, i4 an int8 from -8 to 7), a float has the numpy type with its bits,
and a pointer is an int64. Arithmetic is done in 64 bits and then wrapped or rounded: `wrapped(200, i8)` is -56.
"""

from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from layoutlab.errors import Unsupported
from layoutlab.ir.numbers import float_dtype
from layoutlab.ir.types import Pointer, Scalar, Type

Array: TypeAlias = Any
"""A numpy array or scalar."""


def is_number(element: Type) -> bool:
    return isinstance(element, Scalar) and (element.is_float or element.is_integer)


@cache
def is_float(element: Type) -> bool:
    return isinstance(element, Scalar) and element.is_float


@cache
def width(element: Type) -> int:
    return element.bits if isinstance(element, Scalar) else 64


@cache
def dtype_of(element: Type) -> np.dtype[Any]:
    if isinstance(element, Scalar) and element.is_float:
        return np.dtype("float32") if element.name == "tf32" else float_dtype(element)
    if not (is_number(element) or isinstance(element, Pointer)) or not 0 < width(element) <= 64:
        raise Unsupported(f"there is no model of {element} values")
    bits = width(element)
    return np.dtype(bool if bits == 1 else f"int{max(8, 1 << (bits - 1).bit_length())}")


class Limits(NamedTuple):
    """The positive numbers at the ends of a float type's range."""

    least: float
    least_normal: float
    largest: float


@cache
def limits(element: Type) -> Limits:
    facts = _facts(element)
    return Limits(float(facts.smallest_subnormal), float(facts.smallest_normal), float(facts.max))


@cache
def epsilon(element: Type) -> float:
    """The distance from 1 to the next float."""
    return 2.0**-10 if str(element) == "tf32" else float(_facts(element).eps)


def _facts(element: Type) -> Any:
    if (dtype := dtype_of(element)) in (np.float16, np.float32, np.float64):
        return np.finfo(dtype)
    import ml_dtypes

    return ml_dtypes.finfo(dtype)


def signed(value: Array) -> Array:
    return -value.astype(np.int64) if value.dtype.kind == "b" else value.astype(np.int64)


def unsigned(value: Array, element: Type) -> Array:
    return value.astype(np.uint64) & np.uint64((1 << width(element)) - 1)


def real(value: Array) -> Array:
    return value.astype(np.float64)


def wrapped(value: Array, element: Type) -> Array:
    """The low bits of integers, as `element` holds them."""
    value, bits, dtype = np.asarray(value), width(element), dtype_of(element)
    if bits == 8 * dtype.itemsize:
        return value.astype(dtype)
    return (value.astype(np.int64) << (64 - bits) >> (64 - bits)).astype(dtype)


def converted(value: Any, element: Type) -> Array:
    """Any numbers as `element` holds them."""
    return np.asarray(value).astype(dtype_of(element)) if is_float(element) else wrapped(value, element)


def bits_of(value: Array) -> Array:
    """The same bytes as unsigned integers, so that NaN equals itself."""
    return np.asarray(value).view(f"u{value.dtype.itemsize}")


def scrambled(keys: Array, seed: int) -> Array:
    """31 well-mixed bits for each integer key (the finaliser of splitmix64)."""
    mixed = (np.atleast_1d(keys).astype(np.uint64) + np.uint64(seed * 0x632BE59BD9B4E019 % 2**64)) * 0x9E3779B97F4A7C15
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB
    return (mixed >> 33).astype(np.int64).reshape(np.shape(keys))
