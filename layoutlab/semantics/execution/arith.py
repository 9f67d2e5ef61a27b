"""Constants, integer arithmetic, comparisons and casts."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from math import isnan
from typing import Any

import numpy as np

from layoutlab.errors import Error, Unsupported
from layoutlab.ir.attributes import Dense
from layoutlab.ir.core import Operation
from layoutlab.ir.dialects import SELECTS
from layoutlab.ir.enums import enum_word
from layoutlab.ir.numbers import bits_of_float
from layoutlab.ir.types import Scalar, Type
from layoutlab.semantics.execution.fast_math import as_flagged
from layoutlab.semantics.execution.interpreter import Run
from layoutlab.semantics.execution.numbers import (
    Array,
    bits_of,
    converted,
    dtype_of,
    is_float,
    limits,
    real,
    signed,
    unsigned,
    width,
    wrapped,
)
from layoutlab.semantics.execution.poison import Poison, exclude, followed, merged, poisoned
from layoutlab.semantics.execution.registry import semantics
from layoutlab.semantics.execution.rounding import NEAREST, rounding_mode

Binary = Callable[[Array, Array], Array]


def _quotient(a: Array, b: Array) -> Array:
    return (a - np.fmod(a, b)) // b


SIGNED: dict[str, Binary] = {
    "addi": np.add, "subi": np.subtract, "muli": np.multiply, "andi": np.bitwise_and, "ori": np.bitwise_or,
    "xori": np.bitwise_xor, "maxsi": np.maximum, "minsi": np.minimum, "shli": np.left_shift, "shrsi": np.right_shift,
    "divsi": _quotient, "remsi": np.fmod, "floordivsi": np.floor_divide,
    "ceildivsi": lambda a, b: a // b + (a % b != 0),
}  # fmt: skip
UNSIGNED: dict[str, Binary] = {
    "maxui": np.maximum, "minui": np.minimum, "shrui": np.right_shift, "divui": np.floor_divide, "remui": np.remainder,
    "ceildivui": lambda a, b: a // b + (a % b != 0),
}  # fmt: skip
DIVISIONS = frozenset(f"arith.{name}" for name in (*SIGNED, *UNSIGNED) if "div" in name or "rem" in name)
_SHIFTS = ("arith.shli", "arith.shrsi", "arith.shrui")
_FLAGS = {"isExact": "exact", "nonNeg": "nneg"}
FLAG_ATTRIBUTES = ("overflowFlags", *_FLAGS)


def integer_operation(name: str, a: Array, b: Array, element: Type) -> Array:
    """`name` is one of arith's, such as "addi"."""
    if name in SIGNED:
        return wrapped(SIGNED[name](signed(a), signed(b)), element)
    return wrapped(UNSIGNED[name](unsigned(a, element), unsigned(b, element)), element)


def unless(run: Run, op: Operation, bad: Array, result: Array, cause: str = "is out of range") -> Any:
    """`result`, but poison where `bad`; a plain run has 0 there."""
    return poisoned(run, op, bad, np.where(bad, np.zeros_like(result), result), cause) if bad.any() else result


def promises(op: Operation) -> list[str]:
    """The flags of an integer operation, such as ["nsw", "exact"]."""
    overflow = getattr(op.attrs.get("overflowFlags"), "text", "").replace(",", " ").split()
    return [word for word in overflow if word != "none"] + [word for key, word in _FLAGS.items() if key in op.attrs]


def _as_promised(run: Run, op: Operation, result: Array, *operands: Array) -> Any:
    """`result`, but poison where a flag of `op` doesn't hold; a plain run has the wrapped number there."""
    if not op.attrs or not (flags := promises(op)):
        return result
    broken = reduce(np.logical_or, (_breaks(op, flag, result, *operands) for flag in flags))
    return poisoned(run, op, broken, result, f"breaks its promise of {' and '.join(flags)}")


def _breaks(op: Operation, flag: str, result: Array, a: Array, b: Array = None) -> Array:
    """With `nsw`, `nuw` and `exact` the result is what unbounded integers would give."""
    name, element = op.name.removeprefix("arith."), op.operands[0].type.element
    if flag == "nneg":
        return signed(a) < 0
    is_signed = flag == "nsw" or (flag == "exact" and not name.endswith("ui"))

    def whole(value: Array, type_: Type = element) -> Array:
        return np.asarray(signed(value) if is_signed else unsigned(value, type_)).astype(object)

    if b is None:
        return np.asarray(whole(result, op.result.type.element) != whole(a))
    factor = 2 ** (unsigned(b, element) % width(element)).astype(object) if op.name in _SHIFTS else whole(b)
    if flag == "exact":
        return np.asarray(whole(result) * factor != whole(a))
    return np.asarray(whole(result) != {"addi": np.add, "subi": np.subtract}.get(name, np.multiply)(whole(a), factor))


@semantics("arith.constant")
def _constant(run: Run, op: Operation) -> Array:
    value, type_ = op.attrs["value"], op.result.type
    numbers = value.values if isinstance(value, Dense) else (value,)
    if not all(isinstance(number, int | float) for number in numbers):
        raise Unsupported(f"the values of {op.title} are not in the text", op.place)
    if is_float(type_.element):
        assert isinstance(type_.element, Scalar)
        with np.errstate(invalid="ignore"):
            flat = converted([float(number) for number in numbers], type_.element)
        for at in (at for at, number in enumerate(numbers) if isnan(number)):
            bits_of(flat)[at] = bits_of_float(numbers[at], type_.element)
    else:
        flat = wrapped(np.array([int(number) % 2**64 for number in numbers], np.uint64), type_.element)
    return np.broadcast_to(flat[0], type_.shape) if len(flat) == 1 else flat.reshape(type_.shape)


@semantics(" ".join(f"arith.{name}" for name in (*SIGNED, *UNSIGNED)), lanes="stacked")
def _integer(run: Run, op: Operation, a: Array, b: Array) -> Array:
    element = op.result.type.element
    result = integer_operation(op.name.removeprefix("arith."), a, b, element)
    if op.name in DIVISIONS:
        return _divided(run, op, a, b, result)
    if op.name in _SHIFTS and (is_too_far := unsigned(b, element) >= width(element)).any():
        return merged(unless(run, op, is_too_far, result, "shifts too far"), _as_promised(run, op, result, a, b))
    return _as_promised(run, op, result, a, b)


def _divided(run: Run, op: Operation, a: Array, b: Array, result: Array) -> Any:
    """A CPU traps where a scalar is divided by zero, or the least integer by -1. A GPU goes on."""
    overflows = (signed(b) == -1) & (signed(a) == -(1 << width(op.result.type.element) - 1)) & op.name.endswith("si")
    if result.ndim == 0 and (b == 0 or overflows):
        is_on_gpu = any(outer.name in ("tt.func", "gpu.func") for outer in op.ancestors)
        if b == 0 and is_on_gpu:
            return followed(run, Poison(op, "divides by zero", np.zeros_like(result), np.True_))
        if b == 0:
            raise Error(f"{op.title} divides by zero", op.place)
        if not is_on_gpu:
            exclude(run, op, "overflows")
    by_zero = unless(run, op, b == 0, result, "divides by zero")
    return merged(by_zero, poisoned(run, op, overflows, result, "overflows"), _as_promised(run, op, result, a, b))


def _exactly(function: Callable[..., int], element: Type, *operands: Array) -> Array:
    """Apply a function of Python's unbounded integers to each element."""
    exact = np.frompyfunc(lambda *values: function(*map(int, values)) % 2**64, len(operands), 1)
    return wrapped(np.array(exact(*operands), np.uint64), element)


def high_product(a: Array, b: Array, element: Type, is_signed: bool = False) -> Array:
    bits = width(element)
    a, b = (signed(a), signed(b)) if is_signed else (unsigned(a, element), unsigned(b, element))
    return wrapped(a * b >> bits, element) if bits <= 32 else _exactly(lambda x, y: x * y >> bits, element, a, b)


@semantics("tt.mulhiui arith.mului_extended arith.mulsi_extended", lanes="stacked")
def _wide_product(run: Run, op: Operation, a: Array, b: Array) -> Any:
    element = op.operands[0].type.element
    high = high_product(a, b, element, "mulsi" in op.name)
    return high if op.name == "tt.mulhiui" else (integer_operation("muli", a, b, element), high)


@semantics("arith.addui_extended arith.subui_extended", lanes="stacked")
def _with_carry(run: Run, op: Operation, a: Array, b: Array) -> tuple[Array, Array]:
    element, adds = op.operands[0].type.element, op.name == "arith.addui_extended"
    result = integer_operation("addi" if adds else "subi", a, b, element)
    return result, unsigned(result if adds else a, element) < unsigned(b, element)


@semantics("math.ipowi", lanes="stacked")
def _power(run: Run, op: Operation, a: Array, b: Array) -> Array:
    def power(x: int, n: int) -> int:
        return pow(x, abs(n), 2**64) if n >= 0 or abs(x) == 1 else 0

    return unless(run, op, (a == 0) & (b < 0), _exactly(power, op.result.type.element, signed(a), signed(b)))


def counted(name: str, value: Array, element: Type) -> Array:
    """math's "absi", "ctpop", "ctlz" or "cttz"."""
    if name == "absi":
        return wrapped(np.abs(signed(value)), element)
    bits = unsigned(value, element)
    if name == "cttz":
        bits = unsigned(~bits & (bits - np.uint64(1)), element)
    elif name == "ctlz":
        for shift in (1, 2, 4, 8, 16, 32):
            bits = bits | bits >> shift
        bits = unsigned(~bits, element)
    return wrapped(np.bitwise_count(bits), element)


@semantics("math.absi math.ctpop math.ctlz math.cttz", lanes="stacked")
def _count(run: Run, op: Operation, value: Array) -> Array:
    return counted(op.name.removeprefix("math."), value, op.result.type.element)


@semantics("arith.cmpi ttg.cmpi", lanes="stacked")
def _compare_integers(run: Run, op: Operation, a: Array, b: Array) -> Array:
    word, element = enum_word(op, "predicate"), op.operands[0].type.element
    a, b = (unsigned(a, element), unsigned(b, element)) if word[0] == "u" else (signed(a), signed(b))
    return getattr(operator, word[-2:])(a, b)


@semantics("arith.cmpf ttg.cmpf", lanes="stacked")
def _compare_floats(run: Run, op: Operation, a: Array, b: Array) -> Any:
    return as_flagged(run, op, lambda a, b: _compared(enum_word(op, "predicate"), real(a), real(b)), (a, b))


def _compared(word: str, a: Array, b: Array) -> Array:
    unordered = np.isnan(a) | np.isnan(b)
    if word in ("true", "false"):
        return np.full(unordered.shape, word == "true")
    if word in ("ord", "uno"):
        return unordered == (word == "uno")
    return np.where(unordered, word[0] == "u", getattr(operator, word[1:])(a, b))


@semantics(" ".join(SELECTS))
def _select(run: Run, op: Operation, condition: Array, true: Any, false: Any) -> Any:
    return (true if condition else false) if np.ndim(condition) == 0 else np.where(condition, true, false)


@semantics("arith.extsi arith.trunci arith.index_cast tt.int_to_ptr tt.ptr_to_int", lanes="stacked")
def _resize(run: Run, op: Operation, value: Array) -> Array:
    return _as_promised(run, op, wrapped(signed(value), op.result.type.element), value)


@semantics("arith.extui arith.index_castui", lanes="stacked")
def _resize_unsigned(run: Run, op: Operation, value: Array) -> Array:
    result = wrapped(unsigned(value, op.operands[0].type.element), op.result.type.element)
    return _as_promised(run, op, result, value)


@semantics("arith.sitofp arith.uitofp", lanes="stacked")
def _to_float(run: Run, op: Operation, value: Array) -> Array:
    whole = signed(value) if op.name == "arith.sitofp" else unsigned(value, op.operands[0].type.element)
    return _as_promised(run, op, run.rounded(real(whole), op.result.type.element, op), value)


@semantics("arith.fptosi arith.fptoui", lanes="stacked")
def _to_integer(run: Run, op: Operation, value: Array) -> Array:
    whole, bits = np.trunc(real(value)), width(op.result.type.element)
    low, kind = (-(2.0 ** (bits - 1)), np.int64) if op.name == "arith.fptosi" else (0.0, np.uint64)
    fits = (whole >= low) & (whole < low + 2.0**bits)
    return unless(run, op, ~fits, wrapped(np.where(fits, whole, 0).astype(kind), op.result.type.element))


@semantics("arith.extf arith.truncf arith.convertf tt.fp_to_fp", lanes="stacked")
@semantics("arith.scaling_extf arith.scaling_truncf", lanes="stacked")
def _resize_float(run: Run, op: Operation, *operands: Array) -> Any:
    return as_flagged(run, op, partial(_resized, run, op), operands)


def _resized(run: Run, op: Operation, value: Array, scale: Array = None) -> Array:
    exact, element = real(value), op.result.type.element
    if scale is not None:  # only its exponent counts
        factor = 2.0 ** np.floor(np.log2(np.abs(real(scale))))
        exact = exact * factor if op.name == "arith.scaling_extf" else exact / factor
    if op.name == "tt.fp_to_fp" and width(element) == 8:  # Triton converts with satfinite
        exact = np.clip(exact, -limits(element).largest, limits(element).largest)
    mode = rounding_mode(op)
    if mode == NEAREST:
        return run.rounded(exact, element, op)
    return _directed(exact, converted(exact, element), mode)


def _directed(exact: Array, nearest: Array, mode: str) -> Array:
    """Floats of one sign are in the order of their bits, so the other candidate is one away."""
    too_large, inexact = np.abs(real(nearest)) > np.abs(exact), (real(nearest) != exact) & ~np.isnan(exact)
    inner = bits_of(nearest) - too_large.astype(bits_of(nearest).dtype)
    inner, outer = (np.asarray(bits).view(nearest.dtype) for bits in (inner, inner + inexact.astype(inner.dtype)))
    outward = {
        "upward": exact > 0,
        "downward": exact < 0,
        "to_nearest_away": np.abs(real(outer) - exact) <= np.abs(exact - real(inner)),
    }
    return np.where(outward.get(mode, False), outer, inner)


@semantics("arith.bitcast tt.bitcast", lanes="stacked")
def _bitcast(run: Run, op: Operation, value: Array) -> Array:
    source, target = op.operands[0].type.element, op.result.type.element
    if width(source) != width(target):
        raise Error(f"{op.title} needs types of one width, not {source} and {target}", op.place)
    if is_float(target):
        return np.asarray(unsigned(bits_of(value), source)).astype(bits_of(value).dtype).view(dtype_of(target))
    return wrapped(bits_of(value), target)
