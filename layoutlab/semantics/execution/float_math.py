"""Float arithmetic, the math dialect, and the functions of real numbers that `libdevice.py` calls."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from layoutlab.errors import Unsupported
from layoutlab.ir.core import Operation
from layoutlab.ir.dialects import having
from layoutlab.semantics.execution.fast_math import as_flagged
from layoutlab.semantics.execution.interpreter import Run
from layoutlab.semantics.execution.numbers import Array, converted, epsilon, is_float, limits, real
from layoutlab.semantics.execution.registry import semantics
from layoutlab.semantics.execution.rounding import fast_math
from layoutlab.semantics.layouts.context import context_of


def _special(name: str) -> Callable[..., Array]:
    """One of SciPy's special functions. They take long to import, and few kernels call them."""

    def function(*arguments: Array) -> Array:
        import scipy.special

        return getattr(scipy.special, name)(*arguments)

    return function


def _bessel(name: str) -> Callable[[Array, Array], Array]:
    """Of a whole order, which may not be negative. It dies away at infinity, where SciPy gives NaN."""
    return lambda n, x: np.where(n < 0, np.nan, np.where(_vanishes(name, x), 0.0, _special(name)(n, x)))


def _vanishes(name: str, x: Array) -> Array:
    return np.isinf(x) if name == "jv" else np.isposinf(x)


def _sinpi(x: Array) -> Array:
    return np.where(x == np.trunc(x), np.copysign(x - x, x), np.sin(np.pi * np.fmod(x, 2)))


def _cospi(x: Array) -> Array:
    return np.where(np.abs(np.fmod(x, 1)) == 0.5, 0.0, np.cos(np.pi * np.fmod(x, 2)))


def _remainder(a: Array, b: Array) -> Array:
    """IEEE's, from the nearest multiple of `b`, or the even one of two."""
    size, rest = np.abs(b), np.fmod(np.abs(a), 2 * np.abs(b))
    return np.copysign(1, a) * np.where(
        rest <= size / 2, rest, np.where(rest < 1.5 * size, rest - size, rest - 2 * size)
    )


def _logb(x: Array) -> Array:
    return np.where(np.isfinite(x) & (x != 0), np.frexp(x)[1] - 1, np.log2(np.abs(x)))


def _norm(*sides: Array) -> Array:
    return reduce(np.hypot, sides)


def _maximum(a: Array, b: Array) -> Array:
    """NaN wins, and -0 is less than +0."""
    return np.where((a == 0) & (b == 0), a + b, np.maximum(a, b))


def _round(x: Array) -> Array:
    return np.trunc(x) + np.copysign(np.abs(x - np.trunc(x)) >= 0.5, x)


def _halves(x: Array) -> tuple[Array, Array]:
    """Two doubles of 26 bits, whose products are exact, that add up to `x`."""
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high


def _fma(a: Array, b: Array, c: Array) -> Array:
    """What a product of doubles loses (Dekker) and what the sum loses (Knuth) are added last."""
    product, (a1, a2), (b1, b2) = a * b, _halves(a), _halves(b)
    total = product + c
    kept = total - product
    lost = (a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2) + ((product - (total - kept)) + (c - kept))
    return np.where(np.isfinite(lost) & (lost != 0), total + lost, total)


_AS_IN_NUMPY = (
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh exp exp2 expm1 fabs floor fmax fmin fmod hypot "
    "isfinite isinf isnan log log10 log1p log2 pow rint signbit sin sinh sqrt tan tanh trunc"
)
FUNCTIONS: dict[str, Callable[..., Array]] = {
    **{name: getattr(np, name) for name in _AS_IN_NUMPY.split()},
    **{name: _special(name) for name in ("erf", "erfc", "erfcx", "erfinv", "erfcinv")},
    **{f"{kind}{order}": partial(_bessel(f"{kind}v"), np.float64(order)) for kind in "jy" for order in (0, 1)},
    **{f"i{n}": lambda x, n=n: np.where(np.isinf(x), np.inf * x**n, _special(f"i{n}")(x)) for n in (0, 1)},
    "jn": _bessel("jv"), "yn": _bessel("yv"), "normcdf": _special("ndtr"), "normcdfinv": _special("ndtri"),
    "lgamma": lambda x: _special("gammaln")(np.where(np.isinf(x), np.inf, x)),
    "tgamma": lambda x: np.where((x < 0) & (x == np.floor(x)), np.nan, np.where(x == 0, 1 / x, _special("gamma")(x))),
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "neg": np.negative,
    "maximum": _maximum, "minimum": lambda a, b: -_maximum(-a, -b), "fma": _fma,
    "rsqrt": lambda x: 1 / np.sqrt(x), "rcbrt": lambda x: 1 / np.cbrt(x), "rcp": lambda x: 1 / x, "round": _round,
    "exp10": lambda x: 10.0**x, "ldexp": lambda x, n: x * 2.0**n, "saturate": lambda x: np.fmin(np.fmax(x, 0), 1),
    "sinpi": _sinpi, "cospi": _cospi, "fdim": lambda a, b: np.where(a <= b, 0, a - b), "remainder": _remainder,
    "logb": _logb, "norm": _norm, "rnorm": lambda *sides: 1 / _norm(*sides),
}  # fmt: skip
_SYNONYMS = {
    "addf": "add", "subf": "sub", "mulf": "mul", "divf": "div", "remf": "fmod", "negf": "neg", "absf": "fabs",
    "maxf": "maximum", "minf": "minimum", "maximumf": "maximum", "minimumf": "minimum", "maxnumf": "fmax",
    "minnumf": "fmin", "powf": "pow", "powi": "pow", "pown": "pow", "fpowi": "pow", "roundeven": "rint",
    "nearbyint": "rint", "precise_divf": "div", "precise_sqrt": "sqrt", "finite": "isfinite", "scalbn": "ldexp",
    "ilogb": "logb", "cyl_bessel_i0": "i0", "cyl_bessel_i1": "i1", "norm3d": "norm", "norm4d": "norm", "len3": "norm",
    "len4": "norm", "rhypot": "rnorm", "rnorm3d": "rnorm", "rnorm4d": "rnorm", "rlen3": "rnorm", "rlen4": "rnorm",
    "ncdf": "normcdf", "ncdfinv": "normcdfinv",
}  # fmt: skip
FUNCTIONS |= {synonym: FUNCTIONS[name] for synonym, name in _SYNONYMS.items()}


_NEVER_ROUND = "ceil copysign fabs floor fmax fmin fmod logb maximum minimum neg remainder rint round saturate trunc"
_EXACT = {FUNCTIONS[name] for name in _NEVER_ROUND.split()}
_EXPONENTIALS = {FUNCTIONS[name] for name in ("exp", "exp2", "exp10", "expm1", "sinh", "cosh")}


def evaluated(run: Run, op: Operation, name: str, operands: Sequence[Array]) -> Array:
    """The function of that name, rounded once to the float type of `op`'s result."""
    function, numbers, element = FUNCTIONS[name], list(map(real, operands)), op.result.type.element
    exact = function(*numbers)
    return run.rounded(exact, element, None if function in _EXACT else op, lambda: _terms(op, function, exact, numbers))


def _terms(op: Operation, function: Callable[..., Array], exact: Array, numbers: Sequence[Array]) -> Array:
    """A sum's error is that of its terms. An exponential is taken to base 2, and a quotient through the reciprocal."""
    size, sides, element = np.abs(exact), list(map(np.abs, numbers)), op.result.type.element
    if function in (np.add, np.subtract):
        return sides[0] + sides[1]
    if function is FUNCTIONS["fma"]:
        return sides[0] * sides[1] + sides[2]
    if function is np.divide:
        size = np.where(np.isfinite(real(converted(1 / sides[1], element))), size, np.inf)
    elif function in _EXPONENTIALS or function is np.pow:
        size = size * (1 + np.abs(np.log(np.where(size > 0, size + (function is np.expm1), 1))))
    if "afn" in fast_math(op) and function not in (np.multiply, np.divide):  # an approximation has half the bits
        return (size + (function not in _EXPONENTIALS)) * max(1, epsilon(element) ** -0.5 / 16)
    return size


def _apply(run: Run, op: Operation, name: str, operands: Sequence[Array]) -> Any:
    if not is_float(element := op.result.type.element):
        return as_flagged(run, op, lambda *given: converted(FUNCTIONS[name](*map(real, given)), element), operands)
    return as_flagged(run, op, lambda *given: evaluated(run, op, name, given), operands)


_NAMED = [name for name in having("float_arithmetic") if name.partition(".")[2] in FUNCTIONS]


@semantics(" ".join(_NAMED) + " math.fpowi math.isnan math.isinf math.isfinite", lanes="stacked")
def _function(run: Run, op: Operation, *operands: Array) -> Array:
    return _apply(run, op, op.name.partition(".")[2], operands)


@semantics("tt.approx_divf", lanes="stacked")
def approximate_quotient(run: Run, op: Operation, a: Array, b: Array) -> Array:
    """NVIDIA multiplies by the reciprocal, which is 0 for a divisor beyond 2 ** 126."""
    is_flushed = (np.abs(real(b)) > 2.0**126) & (not context_of(op).says_amd)
    return np.where(is_flushed, a * np.copysign(np.zeros_like(b), b), evaluated(run, op, "div", (a, b)))


@semantics("ttng.packed_arith", lanes="stacked")
def _packed(run: Run, op: Operation, *operands: Array) -> Array:
    kind = str(op.attrs["op_kind"])
    name = {"min": "fmin", "max": "fmax"}.get(kind, kind)
    if name not in FUNCTIONS or not all(is_float(value.type.element) for value in op.operands):
        raise Unsupported(f"{op.title} has no semantics here for {kind} on these types", op.place)
    return _apply(run, op, name, operands)


@semantics("math.sincos", lanes="stacked")
def _sine_and_cosine(run: Run, op: Operation, x: Array) -> list[Array]:
    return [run.rounded(function(real(x)), op.results[0].type.element, op) for function in (np.sin, np.cos)]


@semantics("math.isnormal arith.flush_denormals", lanes="stacked")
def _normal(run: Run, op: Operation, x: Array) -> Array:
    is_small = np.abs(real(x)) < limits(op.operands[0].type.element).least_normal
    if op.name == "math.isnormal":
        return np.isfinite(real(x)) & ~is_small
    return converted(np.where(is_small, 0 * real(x), real(x)), op.result.type.element)


@semantics("tt.clampf math.clampf", lanes="stacked")
def _clamp(run: Run, op: Operation, x: Array, low: Array, high: Array) -> Array:
    ignores_nan = op.name == "tt.clampf" and op.attrs.get("propagateNan", "none") in ("none", 0)
    most, least = (np.fmax, np.fmin) if ignores_nan else (np.maximum, np.minimum)

    def clamped(x: Array, low: Array, high: Array) -> Array:
        return converted(least(most(real(x), real(low)), real(high)), op.result.type.element)

    return as_flagged(run, op, clamped, (x, low, high))
