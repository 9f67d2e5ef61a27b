"""Matrix products. Each is computed in doubles and rounded once, but tf32 first cuts its operands short.

    1 + 2**-12 times 1        is 1 + 2**-12 with `inputPrecision = ieee`, and 1 with `tf32`

A product that Triton splits into several (tf32x3, bf16x3, bf16x6) is the true one here.
"""

import math

import numpy as np

from layoutlab.ir.core import Operation
from layoutlab.ir.types import Type
from layoutlab.semantics.execution.interpreter import Run
from layoutlab.semantics.execution.numbers import Array, is_float, limits, real, signed, wrapped
from layoutlab.semantics.execution.registry import semantics
from layoutlab.semantics.execution.rounding import dot_precision, to_tf32

_SPLIT_ERRORS = {"tf32x3": 2, "bf16x3": 32, "bf16x6": 1}
"""About how many times the error of an f32 product each has."""
_LOWEST_PART = 2.0**16
"""How much smaller than an operand its last part is, which therefore underflows that much sooner."""


@semantics("tt.dot")
def _dot(run: Run, op: Operation, a: Array, b: Array, c: Array) -> Array:
    return multiply_add(run, op, a, b, c, op.result.type.element)


def multiply_add(run: Run, op: Operation, a: Array, b: Array, c: Array, element: Type) -> Array:
    """`a @ b + c`, rounded or wrapped once."""
    if not is_float(element):
        return wrapped(signed(a) @ signed(b) + signed(c), element)
    precision = dot_precision(op)
    a, b = (_as_tf32(run, op, side) if precision == "tf32" else real(side) for side in (a, b))
    is_split = precision in _SPLIT_ERRORS
    if is_split:
        run.notes.inexact.add(element)

    def terms() -> Array:
        floor = limits(element).least_normal * _LOWEST_PART if is_split else 0
        sizes = [np.abs(side) + floor * (side != 0) for side in (a, b)]
        return growth(a.shape[-1]) * (_SPLIT_ERRORS.get(precision, 1) * sizes[0] @ sizes[1] + np.abs(real(c)))

    return run.rounded(a @ b + real(c), element, op, terms)


def _as_tf32(run: Run, op: Operation, operand: Array) -> Array:
    """Where the cut is optional, noise may put back all that it took, and more."""
    cut, noise = real(to_tf32(operand)), run.choices.noise
    if not noise or op not in noise.uncut:
        return cut
    lost = np.nan_to_num(real(operand) - cut)
    return cut + 2 * noise.factor(noise.uncut.index(op), 1) * lost


def growth(count: int) -> float:
    """How much more error a sum of that many terms gathers, one after another, than a short one."""
    return max(1.0, math.sqrt(count) / 8)
