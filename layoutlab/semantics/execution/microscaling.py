"""Block-scaled products, whose numbers are 4 or 8 bits wide and share a scale with their neighbours along k.

The byte 0xA7 holds two e2m1 numbers, the low half first: 6.0 and -1.0. A scale of 129 stands for 2 ** (129 - 127), so
under it they are 24.0 and -4.0. A scale of 255 makes its whole block NaN.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from layoutlab.errors import Unsupported
from layoutlab.ir.core import Operation, Value
from layoutlab.ir.dialects.amd import amd_names
from layoutlab.ir.dialects.tt import ScaledOperand, scaled_operands
from layoutlab.ir.types import Scalar, Type
from layoutlab.semantics.execution.dots import multiply_add
from layoutlab.semantics.execution.interpreter import Run
from layoutlab.semantics.execution.numbers import Array, bits_of, converted, dtype_of, is_float, real
from layoutlab.semantics.execution.registry import semantics

_BYTES = {"e4m3": "f8E4M3FN", "e5m2": "f8E5M2"}
_E2M1 = np.array([sign * size for sign in (1.0, -1.0) for size in (0, 0.5, 1, 1.5, 2, 3, 4, 6)])


def _nibbles(packed: Array, axis: int) -> Array:
    pairs = np.stack([bits_of(packed) & 15, bits_of(packed) >> 4], axis + 1)
    return pairs.reshape([size * 2 if dim == axis else size for dim, size in enumerate(packed.shape)])


def _unpacked(packed: Array, axis: int) -> Array:
    return _E2M1[_nibbles(packed, axis)]


@semantics(amd_names("local_load_packed_transposed local_load_packed_tranposed"))
def _repacked(run: Run, op: Operation, source: Array, token: Array = None) -> Array:
    """The same 4-bit numbers, paired along the dimension that halves instead of the one that doubles."""
    growth = np.array(op.result.type.shape) / source.shape
    nibbles, axis = _nibbles(source, int(growth.argmax())), int(growth.argmin())
    rows = np.moveaxis(nibbles, axis, 0)
    return converted(np.moveaxis(rows[::2] | rows[1::2] << 4, 0, axis), op.result.type.element)


@semantics(amd_names("scaled_upcast_fp4 scaled_upcast_fp8"))
def _scaled_upcast(run: Run, op: Operation, source: Array, scales: Array) -> Array:
    """A scale is an exponent's byte, or a float of which only the exponent counts. Neighbours may share one."""
    numbers = _unpacked(source, int(op.attrs["axis"])) if op.name.endswith("fp4") else real(source)
    exponents = bits_of(scales) if scales.dtype.kind == "i" else bits_of(scales.astype(np.float32)) >> 23 & 255
    factors = 2.0 ** (real(exponents) - 127)
    for dim, size in enumerate(numbers.shape):
        factors = np.repeat(factors, size // factors.shape[dim], dim)
    return run.rounded(numbers * factors, op.result.type.element)


@semantics("ttg.fp4_to_fp")
def _fp4_to_fp(run: Run, op: Operation, packed: Array) -> Array:
    return converted(_unpacked(packed, int(op.attrs["axis"])), op.result.type.element)


@semantics("tt.dot_scaled")
def _dot_scaled(run: Run, op: Operation, *arrays: Array) -> Array:
    given = dict(zip(op.operands, arrays, strict=True))
    return scaled_product(run, op, scaled_operands(op), given, arrays[2], op.result.type.element)


def scaled_product(
    run: Run, op: Operation, sides: Sequence[ScaledOperand], given: Mapping[Value, Array], c: Array, result: Type
) -> Array:
    """Scales and scaled numbers are held in 16 bits, as on every GPU without an instruction for this."""
    element = Scalar("f16" if any(side.format == "fp16" for side in sides) else "bf16")
    a, b = (_numbers(side, given[side.value]) for side in sides)
    scaled = [
        run.rounded(
            numbers * _factors(op, side, given[side.scale], numbers, element) if side.scale else numbers, element
        )
        for side, numbers in zip(sides, (a, b), strict=True)
    ]
    return multiply_add(run, op, scaled[0], scaled[1], c, result)


def _numbers(side: ScaledOperand, stored: Array) -> Array:
    if side.format == "e2m1":
        return _unpacked(stored, side.packed_dim)
    if is_float(side.value.type.element):
        return real(stored)
    if side.format not in _BYTES or stored.dtype.itemsize != 1:
        raise Unsupported(f"there is no model of {side.format} numbers that are held in {side.value.type.element}")
    return real(bits_of(stored).view(dtype_of(Scalar(_BYTES[side.format]))))


def _factors(op: Operation, side: ScaledOperand, scales: Array, numbers: Array, element: Type) -> Array:
    """One for each of `numbers`. With `fastMath`, a scale of 255 is not looked for, and overflows."""
    if scales.dtype.kind == "i":
        is_nan = (bits_of(scales) == 255) & (not op.attrs.get("fastMath"))
        scales = np.where(is_nan, np.nan, 2.0 ** (real(bits_of(scales)) - 127))
    factors = real(converted(real(scales), element))
    factors = factors if side.k_dim == numbers.ndim - 1 else np.swapaxes(factors, -1, -2)
    return np.repeat(factors, numbers.shape[side.k_dim] // factors.shape[side.k_dim], side.k_dim)
