"""The order of floats, read from their bits. Their arithmetic stays unknown to the solver.

    %m = arith.maximumf %x, %minus_inf          no bits of %x are less than those of -inf, so %x always decides

A float's rank is its magnitude's bits with its sign, so -0 and 0 have the same.
"""

import operator
from collections.abc import Sequence
from math import inf

import z3

from layoutlab.errors import Unsupported
from layoutlab.ir.core import Operation
from layoutlab.ir.declaration import in_dialect
from layoutlab.ir.enums import enum_word
from layoutlab.ir.numbers import bits_of_float
from layoutlab.ir.types import Scalar, Type
from layoutlab.semantics.checking.symbolic.integers import Bits, Formula, as_bit

_EXACT = frozenset(f"{in_dialect('arith', 'cmpf negf maximumf minimumf maxnumf minnumf')} math.absf".split())
_LIKE_IEEE = ("f64", "f32", "f16", "bf16", "f8E5M2")


def is_exact(op: Operation) -> bool:
    """Whether `computed` knows it: it only compares floats, chooses between them or changes a sign."""
    return op.name in _EXACT and op.signature is not None and str(op.operands[0].type.element) in _LIKE_IEEE


def _sign(bits: Bits) -> int:
    return 1 << bits.size() - 1


def _magnitude(bits: Bits) -> Bits:
    return bits & _sign(bits) - 1


def _rank(bits: Bits) -> Bits:
    return z3.If(bits < 0, -_magnitude(bits), bits)


def _infinity(element: Type) -> int:
    if not isinstance(element, Scalar) or element.name not in _LIKE_IEEE:
        raise Unsupported(f"the solver doesn't know the order of {element}")
    return bits_of_float(inf, element)


def _is_nan(bits: Bits, element: Type) -> Formula:
    return _magnitude(bits) > _infinity(element)


def compared(word: str, a: Bits, b: Bits, element: Type) -> Formula:
    """`word` is a predicate of `arith.cmpf`."""
    is_unordered = z3.Or(_is_nan(a, element), _is_nan(b, element))
    if word in ("true", "false"):
        return z3.BoolVal(word == "true", a.ctx)
    if word in ("ord", "uno"):
        return is_unordered == (word == "uno")
    return z3.If(is_unordered, word[0] == "u", getattr(operator, word[1:])(_rank(a), _rank(b)))


def computed(op: Operation, operands: Sequence[Bits], anything: Bits) -> Bits:
    """The result of an operation that `is_exact`. Which NaN or which zero is chosen depends on `anything`."""
    a, b, element = operands[0], operands[-1], op.operands[0].type.element
    if op.name == "arith.cmpf":
        return as_bit(compared(enum_word(op, "predicate"), a, b, element))
    if len(operands) == 1:
        return _magnitude(a) if op.name == "math.absf" else a ^ _sign(a)
    on_nan = _is_nan(b if op.name.endswith("numf") else a, element)
    chosen = z3.If(z3.Or(on_nan, compared("ogt" if "max" in op.name else "olt", a, b, element)), a, b)
    is_open = z3.If(_is_nan(chosen, element), _is_nan(anything, element), _magnitude(chosen | anything) == 0)
    return z3.If(is_open, anything, chosen)
