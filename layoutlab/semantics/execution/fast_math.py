"""What fast-math flags leave open. `execute` computes as if they weren't there; runs with other `Choices` don't.

    arith.maxnumf %x, %y fastmath<nnan>       poison where %x, %y or the result is NaN; likewise `ninf`
    arith.addf %x, %y fastmath<nsz>           a zero among the operands or results may have either sign

The flags that allow other roundings (`reassoc`, `contract`, `afn`) only widen what the checker accepts.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from layoutlab.ir.core import Operation
from layoutlab.semantics.execution.interpreter import Run
from layoutlab.semantics.execution.numbers import Array, real
from layoutlab.semantics.execution.poison import poisoned
from layoutlab.semantics.execution.rounding import fast_math

_EXCLUDED = {"nnan": np.isnan, "ninf": np.isinf}


def as_flagged(run: Run, op: Operation, compute: Callable[..., Array], operands: Sequence[Array]) -> Any:
    """`compute(*operands)`, under the flags of `op`."""
    if not op.attrs or not (flags := fast_math(op)):
        return compute(*operands)
    if "nsz" in flags:
        operands = [
            _either_zero(run, op, operand, run.choices.variant == 2 + at) for at, operand in enumerate(operands)
        ]
    result = compute(*operands)
    if "nsz" in flags:
        result = _either_zero(run, op, result, run.choices.variant == 1)
    promised = [flag for flag in _EXCLUDED if flag in flags]
    broken = (_EXCLUDED[flag](real(value)) for flag in promised for value in (*operands, result))
    cause = f"breaks its promise of {' and '.join(promised)}"
    return poisoned(run, op, reduce(np.logical_or, broken, np.False_), result, cause)


def _either_zero(run: Run, op: Operation, value: Array, is_flipped: bool) -> Array:
    if value.dtype.kind in "bi" or not (is_zero := real(value) == 0).any():
        return value
    run.notes.undefined = run.notes.undefined or op
    return np.where(is_zero, -value, value) if is_flipped else value
