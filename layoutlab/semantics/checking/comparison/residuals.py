"""Roundings that a function makes on purpose, because it goes on to use what they lost.

    %t = arith.addf %sum, %y
    %kept = arith.subf %t, %sum           %sum cancels, so only the rounding of %t tells %kept from %y

Kahan's sum works so, and so do two-sum, `x - extf(truncf(x))`, and `(x + 12582912.0) - 12582912.0`, which rounds to a
whole number. Each sum is expanded into its terms; where a term cancels, the roundings that it went through are
deliberate. So is that of an integer that becomes a float only to become an integer again. A rewrite must keep them,
unless their fast-math flags say otherwise.
"""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from layoutlab.ir.core import Operation, Value
from layoutlab.ir.match import behind, is_a, literal_of, made_by
from layoutlab.semantics.execution.numbers import epsilon
from layoutlab.semantics.execution.rounding import fast_math, rounding_kind

COPIES = ("tt.splat", "tt.broadcast", "vector.splat", "vector.broadcast", "ttg.convert_layout")
TO_FLOATS, TO_INTEGERS = ("arith.sitofp", "arith.uitofp"), ("arith.fptosi", "arith.fptoui")
_CASTS = ("arith.extf", "arith.truncf", "arith.convertf", "tt.fp_to_fp")
_SIGNS = {"arith.addf": (1, 1), "arith.subf": (1, -1), "arith.negf": (-1,), **dict.fromkeys(_CASTS, (1,))}
_FUSED = ("math.fma", "vector.fma")
_MOST_TERMS = 16
_CONSTANTS = "constants"


class Term(NamedTuple):
    """How many times a sum has some value, and the operations through which it got there."""

    times: float
    through: frozenset[Operation] = frozenset()


Sum: TypeAlias = dict[Hashable, Term]


def deliberate_roundings(ops: Iterable[Operation]) -> set[Operation]:
    """`ops` are in the order of the text."""
    sums: dict[Value, Sum] = {}
    found: set[Operation] = set()
    for op in ops:
        if is_a(op, *TO_INTEGERS) and (cast := made_by(behind(op.operands[0], (*COPIES, *_CASTS)), *TO_FLOATS)):
            found.add(cast)
        if not is_a(op, *_SIGNS, *_FUSED):
            continue
        total: Sum = {}
        for key, term in _terms(op, sums):
            old = total.pop(key, Term(0))
            new = Term(old.times + term.times, old.through | term.through | {op})
            if abs(new.times) < abs(term.times) / 256:
                found |= new.through | set(_fused_away(op, key))
            if new.times:
                total[key] = new
        if len(total) <= _MOST_TERMS and all(len(term.through) <= _MOST_TERMS for term in total.values()):
            sums[op.result] = total
        if _adds_magic_number(op):
            found.add(op)
    return {op for op in found if not _is_released(op)}


def _terms(op: Operation, sums: dict[Value, Sum]) -> Iterator[tuple[Hashable, Term]]:
    if op.name in _FUSED:
        yield _product(op)
    signs = {2: 1} if op.name in _FUSED else dict(enumerate(_SIGNS[op.name]))
    for at, sign in signs.items():
        value = behind(op.operands[at], COPIES)
        for key, term in (sums[value] if value in sums else dict([_single(value)])).items():
            yield key, term._replace(times=sign * term.times)


def _single(value: Value) -> tuple[Hashable, Term]:
    if (number := literal_of(value)) is not None:
        return _CONSTANTS, Term(float(number))
    return _product(value.producer) if value.producer and is_a(value.producer, "arith.mulf") else (value, Term(1))


def _product(op: Operation) -> tuple[Hashable, Term]:
    """A product is known by its factors, so that `fma(a, b, -(a * b))` is seen to cancel."""
    factors = [behind(value, COPIES) for value in op.operands[:2]]
    negated = sum(is_a(value.producer, "arith.negf") for value in factors)
    return frozenset(behind(value, ("arith.negf",)) for value in factors), Term((-1) ** negated)


def _fused_away(op: Operation, key: Hashable) -> Iterator[Operation]:
    """The multiplication whose error the fused `op` recovers."""
    if op.name in _FUSED and isinstance(key, frozenset):
        users = (user for factor in key for user in factor.users)
        yield from (user for user in users if is_a(user, "arith.mulf") and _product(user)[0] == key)


def _adds_magic_number(op: Operation) -> bool:
    """Whether `op` adds a constant whose last place is 1, so that the sum's low bits are a whole number."""
    if rounding_kind(op) not in ("sum", "fma"):
        return False
    constants = (literal_of(behind(value, COPIES)) for value in op.operands)
    return any(number and 1 <= abs(number) * epsilon(op.result.type.element) < 2 for number in constants)


def _is_released(op: Operation) -> bool:
    flags = fast_math(op)
    return "reassoc" in flags or ("contract" in flags and rounding_kind(op) != "sum")
