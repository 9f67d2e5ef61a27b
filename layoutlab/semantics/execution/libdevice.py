"""Calls of NVIDIA's libdevice and of AMD's OCML and OCKL. A symbol is taken apart, and its types come from the IR:

    __nv_erfinvf          erfinv, through SciPy
    __nv_fadd_rz          add, rounded toward zero
    __nv_float2int_ru     a conversion that rounds up, and saturates
    __ocml_j0_f32         j0

Each result is the true value, rounded once. The libraries' own are a few units in the last place from that.
"""

import math
import operator
import re
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from layoutlab.errors import Unsupported
from layoutlab.ir.core import Operation
from layoutlab.ir.dialects import EXTERNS
from layoutlab.ir.types import I32, Type
from layoutlab.semantics.execution.arith import counted, high_product, integer_operation
from layoutlab.semantics.execution.float_math import FUNCTIONS, approximate_quotient, evaluated
from layoutlab.semantics.execution.interpreter import Run
from layoutlab.semantics.execution.numbers import (
    Array,
    bits_of,
    converted,
    dtype_of,
    is_float,
    real,
    signed,
    unsigned,
    width,
    wrapped,
)
from layoutlab.semantics.execution.registry import semantics

_SYMBOL = re.compile(r"__(?:nv|ocml|ockl|triton_hip)_(?:fast_|native_)?(\w+?)(?:_(r[nzdu]))?(?:_[fui](?:16|32|64))?")
_CONVERSION = re.compile(r"(float|double|u?int|u?ll)2(float|double|u?int|u?ll)")
_TO_WHOLE = {"rn": np.rint, "rz": np.trunc, "rd": np.floor, "ru": np.ceil}
_EXACT: dict[str, Callable[..., Fraction]] = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv,
    "rcp": lambda x: 1 / x, "fma": lambda a, b, c: a * b + c,
}  # fmt: skip
_ELEMENTS_PER_EXACT_STEP = 8


@semantics(" ".join(EXTERNS), lanes="stacked")
def _call(run: Run, op: Operation, *operands: Array) -> Array:
    symbol = str(op.attrs.get("symbol"))
    if operands and (match := _SYMBOL.fullmatch(symbol)):
        name, mode = match[1], match[2] or "rn"
        has_floats = any(is_float(value.type.element) for value in op.operands + op.results)
        result = _with_floats(run, op, name, mode, operands) if has_floats else _on_integers(op, name, operands)
        if result is not None:
            return result
    raise Unsupported(f"{op.title} calls {symbol}, which has no semantics here", op.place)


# Floats


def _with_floats(run: Run, op: Operation, name: str, mode: str, operands: tuple[Array, ...]) -> Array | None:
    element, x = op.result.type.element, operands[0]
    if "_as_" in name:
        return bits_of(x).view(dtype_of(element))
    if name in _WORDS:
        return _WORDS[name](*operands)
    if conversion := _CONVERSION.fullmatch(name):
        return _converted(run, op, x, conversion[1][0] == "u", conversion[2][0] == "u", mode)
    if name == "fdividef":
        return approximate_quotient(run, op, *operands)
    if name == "powf" and "fast_" in str(op.attrs["symbol"]):
        return run.rounded(np.exp2(real(operands[1]) * np.log2(real(x))), element, op)
    if name.startswith("nextafter"):
        return np.nextafter(*operands)
    if (stem := _stem(name)) is None:
        return None
    if mode == "rn" and is_float(element):
        return evaluated(run, op, stem, operands)
    exact = FUNCTIONS[stem](*map(real, operands))
    if not is_float(element):
        return _saturated(real(exact), element, False, -(1 << width(element) - 1))
    return _directed(run, op, stem, exact, mode, operands)


def _stem(name: str) -> str | None:
    """The function's name, less the letters that say its types: `sinf`, `isnand`, `fadd`, `llrintf`."""
    stems = (name, re.sub("[fd]$", "", name), re.sub("^[fd]", "", name), re.sub("^ll|f$", "", name))
    return next((stem for stem in stems if stem in FUNCTIONS), None)


def _converted(run: Run, op: Operation, x: Array, from_unsigned: bool, to_unsigned: bool, mode: str) -> Array:
    source, element = op.operands[0].type.element, op.result.type.element
    if not is_float(element):
        nan = 0 if width(source) == width(element) == 32 else -(1 << width(element) - 1)
        return _saturated(_TO_WHOLE[mode](real(x)), element, to_unsigned, nan)
    x = unsigned(x, source) if from_unsigned else x
    return converted(x, element) if mode == "rn" else _directed(run, op, "", real(x), mode, (x,))


def _saturated(whole: Array, element: Type, is_unsigned: bool, nan: int) -> Array:
    bits = width(element)
    low, high = (0, 1 << bits) if is_unsigned else (-(1 << bits - 1), 1 << bits - 1)
    inside = np.where((whole >= low) & (whole < float(high)), whole, low).astype(np.uint64 if is_unsigned else np.int64)
    result = wrapped(np.where(whole >= float(high), np.array(high - 1, inside.dtype), inside), element)
    return np.where(np.isnan(whole), wrapped(nan, element), result)


def _directed(run: Run, op: Operation, name: str, close: Array, mode: str, operands: tuple[Array, ...]) -> Array:
    """Round up, down or toward zero. Doubles lose the side on which the true value lies, so fractions find it."""
    run.spend(op, close.size // _ELEMENTS_PER_EXACT_STEP)
    if name == "fma":  # in doubles it has been rounded twice, and may be further off than one step
        close = np.array(np.frompyfunc(_fused, 4, 1)(close, *operands), float)
    nearest = converted(close, op.result.type.element)

    def side(found: float, *arguments: float) -> int:
        if (
            math.isnan(found)
            or not all(map(math.isfinite, arguments))
            or (name in ("div", "rcp") and not arguments[-1])
        ):
            return 0
        exact = list(map(Fraction, arguments))
        true = _EXACT[name](*exact) if name in _EXACT else exact[0]
        held = Fraction(found) ** 2 if name == "sqrt" else found
        return int(true > held) - int(true < held)

    sides = np.array(np.frompyfunc(side, 1 + len(operands), 1)(nearest, *operands), int)
    toward = {"ru": 1, "rd": -1, "rz": np.where(np.signbit(nearest), 1, -1)}[mode]
    result = np.where(
        sides == toward, np.nextafter(nearest, (toward * np.array(np.inf)).astype(nearest.dtype)), nearest
    )
    if mode == "rd" and name in ("add", "sub", "fma"):  # x - x is -0 only in this mode
        a, *rest = map(real, operands)
        negated = FUNCTIONS[name](-a, *rest[:-1], -rest[-1])
        return np.where((nearest == 0) & (sides == 0), -negated.astype(nearest.dtype), result)
    return result


def _fused(close: float, *operands: float) -> float:
    return (float(_EXACT["fma"](*map(Fraction, operands))) or close) if abs(close) < 2.0**1023 else close


def _joined(high: Array, low: Array) -> Array:
    return np.asarray(unsigned(high, I32) << np.uint64(32) | unsigned(low, I32)).view(np.float64)


def _high_word(x: Array) -> Array:
    return wrapped(bits_of(x) >> np.uint64(32), I32)


_WORDS: dict[str, Callable[..., Array]] = {
    "hiloint2double": _joined,
    "double2hiint": _high_word,
    "double2loint": lambda x: wrapped(bits_of(x), I32),
    "rcp64h": lambda x: _joined(_high_word(1 / _joined(_high_word(x), np.int32(0))), np.int32(0)),
}

# Integers


def _on_integers(op: Operation, name: str, operands: tuple[Array, ...]) -> Array | None:
    element, result = op.operands[0].type.element, op.result.type.element
    name = name.replace("ll", "").replace("64", "")
    is_unsigned, stem = name[0] == "u", name.removeprefix("u")
    if name in _COUNTS:
        return wrapped(counted(_COUNTS[name], operands[0], element), result)
    if name == "ffs":
        return wrapped(np.where(operands[0] == 0, 0, counted("cttz", operands[0], element) + 1), result)
    if name == "brev":
        bits, last = unsigned(operands[0], element), width(element) - 1
        return wrapped(sum((bits >> at & 1) << (last - at) for at in range(last + 1)), result)
    if stem in ("min", "max"):
        return integer_operation(stem + ("ui" if is_unsigned else "si"), operands[0], operands[1], element)
    if stem == "mulhi":
        return high_product(operands[0], operands[1], element, is_signed=not is_unsigned)
    if stem == "mul24":
        a, b = (signed(x) & 0xFFFFFF if is_unsigned else signed(x) << 40 >> 40 for x in operands)
        return wrapped(a * b, result)
    if stem in _WITHOUT_OVERFLOW:
        wide = [signed(unsigned(x, element)) if is_unsigned else signed(x) for x in operands]
        return wrapped(_WITHOUT_OVERFLOW[stem](*wide), result)
    return None


def _permuted_bytes(low: Array, high: Array, selectors: Array) -> Array:
    both = high << 32 | low & 0xFFFFFFFF
    return sum((both >> 8 * (selectors >> 4 * at & 7) & 255) << 8 * at for at in range(4))


_COUNTS = {"abs": "absi", "iabs": "absi", "popc": "ctpop", "popcount": "ctpop", "clz": "ctlz", "ctz": "cttz"}
_WITHOUT_OVERFLOW: dict[str, Callable[..., Array]] = {
    "hadd": lambda a, b: (a + b) >> 1,
    "rhadd": lambda a, b: (a + b + 1) >> 1,
    "sad": lambda a, b, c: np.abs(a - b) + c,
    "byte_perm": _permuted_bytes,
}
