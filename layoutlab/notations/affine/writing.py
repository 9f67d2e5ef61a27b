"""A layout as an affine map. There is no XOR there, but bit k of `a ^ b` is `(a // 2**k + b // 2**k) % 2`."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import sympy

from layoutlab.algebra.expressions import bounds
from layoutlab.algebra.layout import Layout
from layoutlab.algebra.rewriting import tidy
from layoutlab.algebra.symbols import FloorDiv, Lookup, Modulo, Xor
from layoutlab.errors import Error
from layoutlab.notations import slots
from layoutlab.notations.affine.reading import KEYWORDS, NUMBERED
from layoutlab.notations.affine.sizes import extent
from layoutlab.notations.code import Printer


class _AffinePrinter(Printer):
    quotient, remainder = "floordiv", "mod"


def write(layout: Layout) -> str:
    if layout.where is not None:
        advice = "; its .unpadded can be written" if layout.padding else ""
        raise Error(f"an affine map cannot express this layout: it has no way to say that a slot holds nothing{advice}")
    inputs = layout.inputs
    exprs = [tidy(_affine(expr, inputs), inputs) for expr in layout.exprs]
    names = {name: name if _is_implied(exprs, name, layout) else f"{name}.{size}" for name, size in inputs.items()}
    results = map(_AffinePrinter(names, inputs).print, exprs)
    return f"affine_map<({', '.join(names.values())}) -> ({', '.join(results)})>"


def _is_implied(exprs: Sequence[Any], name: str, layout: Layout) -> bool:
    """Whether the bare name reads back as this input, at this size."""
    inputs = layout.inputs
    if name == "lane":
        return inputs[name] == slots.WARP_SIZE
    with suppress(Error):
        plain = not NUMBERED.fullmatch(name) and name not in KEYWORDS
        known = {"lane": inputs["lane"]} if "lane" in inputs else {}
        return plain and extent(exprs, name, layout.shape, known) == inputs[name]
    return False


def _affine(expr: Any, inputs: dict[str, int]) -> Any:
    """The formula in +, and in *, // and % by constants. XOR becomes a sum mod 2 for each bit."""
    if expr.is_Symbol or expr.is_Integer:
        return expr
    if expr.func is Xor:
        return _sum_of_bits([(_affine(term, inputs), *bounds(term, inputs)) for term in expr.args], inputs)
    if expr.is_Add or (expr.is_Mul and len(expr.args) == 2 and expr.args[0].is_Integer):
        return expr.func(*(_affine(arg, inputs) for arg in expr.args))
    if expr.func in (FloorDiv, Modulo) and expr.args[1].is_Integer:
        sign = 1 if expr.args[1] > 0 else -1
        result = expr.func(sign * _affine(expr.args[0], inputs), abs(expr.args[1]))
        return result if expr.func is FloorDiv else sign * result
    cause = "its formula is a table of data" if expr.has(Lookup) else f"{expr} is not affine"
    raise Error(f'an affine map cannot express this layout: {cause}; to("python") and to("c") express any layout')


def _sum_of_bits(terms: list[tuple[Any, int, int]], inputs: dict[str, int]) -> Any:
    """The XOR of terms, each given with its least and greatest value. Bits that come from one term stay together."""
    width = max(max(high, ~low).bit_length() for _, low, high in terms)

    def parts(bit: int) -> list[Any]:
        shifted = (term // (1 << bit) for term, low, high in terms if low < 0 or high >> bit)
        return [part for term in shifted for part in _odd_parts(tidy(term, inputs))]

    total = -(1 << width) * Modulo(sympy.Add(*parts(width)), 2)  # the sign bit
    bit = 0
    while bit < width:
        first, length = parts(bit), 1
        while len(first) == 1 and bit + length < width and parts(bit + length) == _odd_parts(first[0] // (1 << length)):
            length += 1
        total += (1 << bit) * Modulo(sympy.Add(*first), 1 << length)
        bit += length
    return total


def _odd_parts(expr: Any) -> list[Any]:
    """Shorter terms whose sum is odd exactly where `expr` is: `(x % 8) // 2` is as odd as `x // 2`."""
    if expr.is_Add:
        return [part for term in expr.args for part in _odd_parts(term)]
    if expr.is_Mul:
        return _odd_parts(expr.args[1]) if expr.args[0] % 2 else []
    inner, divisor = expr.args if expr.func is FloorDiv else (expr, 1)
    if inner.func is Modulo and inner.args[1] % (2 * divisor) == 0:
        inner = inner.args[0]
    if inner.func is FloorDiv:
        inner, divisor = inner.args[0], divisor * inner.args[1]
    return [FloorDiv(inner, divisor)]
