"""Integer expressions over a kernel's scalars: what offsets, strides and lengths are made of.

    >>> row = leaf("pid") * 16
    >>> str((row + 3) * 2 - row * 0), row is leaf("pid") * 16
    ('(16*pid + 3)*2', True)

Equal terms are one object, and nothing is multiplied out, so an operation costs the same however long the chain
behind it. That is why these are not sympy expressions; `analysis.pointers` makes those on request.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Container, Iterator
from typing import Any
from weakref import WeakValueDictionary

from layoutlab.ir.match import signed

READABLE = 40
"""A term with more nodes than this, written out, is abbreviated."""


def toward_zero(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _unsigned(compare: Callable[[int, int], bool]) -> Callable[[int, int], bool]:
    return lambda a, b: compare(a % 2**64, b % 2**64)


ORDERINGS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
PREDICATES = {"eq": "==", "ne": "!="} | {
    sign + word: text + sign.strip("s") for word, text in ORDERINGS.items() for sign in "su"
}
SEMANTICS: dict[str, Callable[..., int]] = {
    **{kind: getattr(operator, kind) for kind in ("add", "sub", "mul", "eq", "ne")},
    **{"s" + word: getattr(operator, word) for word in ORDERINGS},
    **{"u" + word: _unsigned(getattr(operator, word)) for word in ORDERINGS},
    "min": min,
    "max": max,
    "div": toward_zero,
    "rem": lambda a, b: a - b * toward_zero(a, b),
    "select": lambda flag, a, b: a if flag else b,
}


class Term:
    """`kind` is a key of `SEMANTICS`, "constant" or "leaf". `holds` is the number, or what the leaf stands for.

    A leaf's `args` are empty, or the one term that says how the kernel computes it: for people to read, since the
    rewritten kernel uses the scalar itself. `natural` means that the term is known not to be negative, and `falls` that
    something is subtracted in it, so that it may be negative although no argument of the kernel is.
    """

    __slots__ = ("__weakref__", "args", "falls", "holds", "kind", "natural", "weight")

    def __init__(self, kind: str, args: tuple[Term, ...], holds: Any, natural: bool, falls: bool) -> None:
        self.kind, self.args, self.holds, self.natural, self.falls = kind, args, holds, natural, falls
        inner = sum(arg.weight for arg in args)
        self.weight: int = (inner if self.is_spelt_out else 1) if kind == "leaf" else min(1 + inner, READABLE + 1)

    @property
    def is_spelt_out(self) -> bool:
        """A leaf is written as its definition where that is short, and by its name otherwise."""
        return bool(self.args) and self.args[0].weight <= READABLE // 4

    @property
    def number(self) -> int | None:
        return self.holds if self.kind == "constant" else None

    def _split(self, kind: str, neutral: int) -> tuple[Term, int]:
        """`x + 3` as (x, 3) for "add", `x * 3` for "mul"."""
        if self.kind == kind and (number := self.args[1].number) is not None:
            return self.args[0], number
        return self, neutral

    def __add__(self, other: Term | int) -> Term:
        a, b = _constant_last(self, other)
        if b.number is not None:
            rest, number = a._split("add", 0)
            return apply("add", rest, constant(number + b.number)) if number + b.number else rest
        (x, m), (y, n) = a._split("mul", 1), b._split("mul", 1)
        return x * (m + n) if x is y else apply("sub", a, y * -n) if n < 0 else apply("add", a, b)

    def __sub__(self, other: Term | int) -> Term:
        other = _term(other)
        if other.number is not None:
            return self + -other.number
        (x, m), (y, n) = self._split("add", 0), other._split("add", 0)
        return constant(m - n) if x is y else apply("sub", self, other)

    def __mul__(self, other: Term | int) -> Term:
        a, b = _constant_last(self, other)
        if b.number is None:
            return apply("mul", a, b)
        rest, number = a._split("mul", 1)
        factor = constant(number * b.number)
        return ZERO if factor is ZERO else rest if factor is ONE else apply("mul", rest, factor)

    def wrapped(self, bits: int) -> Term:
        """The same modulo 2**bits, with its own constant or factor as small as that allows."""
        if self.number is not None:
            return constant(self.number, bits)
        rest, factor = self._split("mul", 1)
        return rest * constant(factor, bits)

    def __str__(self) -> str:
        return _text(self, READABLE if self.weight <= READABLE else 3)


_TERMS: WeakValueDictionary[tuple[Any, ...], Term] = WeakValueDictionary()


def _interned(kind: str, args: tuple[Term, ...], holds: Any, natural: bool, falls: bool) -> Term:
    key = (kind, *map(id, args), holds, natural, falls)
    return _TERMS.get(key) or _TERMS.setdefault(key, Term(kind, args, holds, natural, falls))


def constant(number: int, bits: int = 64) -> Term:
    number = signed(int(number), bits)
    return _interned("constant", (), number, number >= 0, number < 0)


ZERO, ONE = constant(0), constant(1)


def leaf(holds: Any, natural: bool = False, falls: bool = False) -> Term:
    return _interned("leaf", (), holds, natural, falls)


def defined(holds: Any, definition: Term, may_wrap: bool = False) -> Term:
    """A leaf that knows how it is computed. One that `may_wrap` is that only in its low bits, and so has any sign."""
    natural = definition.natural and not may_wrap
    if definition.kind == "leaf" and definition.args:
        definition = definition.args[0]
    return _interned("leaf", (definition,), holds, natural, definition.falls)


def _term(value: Term | int) -> Term:
    return value if isinstance(value, Term) else constant(value)


def _constant_last(a: Term, b: Term | int) -> tuple[Term, Term]:
    return (_term(b), a) if a.number is not None else (a, _term(b))


def apply(kind: str, *operands: Term | int) -> Term:
    """`kind` of the operands, worked out where that is already possible."""
    args = tuple(map(_term, operands))
    numbers, naturals = [arg.number for arg in args], [arg.natural for arg in args]
    if None not in numbers and not (kind in ("div", "rem") and args[1] is ZERO):
        return constant(SEMANTICS[kind](*numbers))
    if kind == "select" and numbers[0] is not None:
        return args[1] if numbers[0] else args[2]
    if kind in ("min", "max") and args[0] is args[1]:
        return args[0]
    if kind == "sle" and naturals[1] and numbers[0] is not None and numbers[0] <= 0:
        return ONE
    natural = {"sub": False, "max": any(naturals), "rem": naturals[0]}.get(kind, kind in PREDICATES or all(naturals))
    falling = [arg.falls for arg in args]
    falls = {"sub": True, "max": all(falling), "div": falling[0], "rem": falling[0]}.get(kind, any(falling))
    return _interned(kind, args, None, natural, falls and not natural)


def total(terms: tuple[Term, ...]) -> Term:
    return sum(terms, ZERO)


def bottom_up(root: Term, done: Container[Term], definitions: bool = False) -> Iterator[Term]:
    """The terms in `root` that are not in `done`, operands first. The caller adds each to `done`."""
    pending = [root]
    while pending:
        term = pending[-1]
        if term in done:
            pending.pop()
        elif missing := [arg for arg in term.args if arg not in done and (definitions or term.kind != "leaf")]:
            pending += reversed(missing)
        else:
            yield pending.pop()


def evaluate(root: Term, value_of: Callable[[Any], int]) -> int:
    """`value_of` gives the number for what a leaf holds."""
    known: dict[Term, int] = {}
    for term in bottom_up(root, known):
        if term.kind in SEMANTICS:
            known[term] = int(SEMANTICS[term.kind](*(known[arg] for arg in term.args)))
        else:
            known[term] = value_of(term.holds) if term.kind == "leaf" else term.holds
    return known[root]


def _text(term: Term, depth: int, around: int = 0) -> str:
    """`around` is how tightly the surroundings bind: 1 for a sum, 2 for a product."""
    if not term.args:
        return str(term.holds)
    if term.kind == "leaf":
        return _text(term.args[0], depth, around) if depth > 3 and term.is_spelt_out else str(term.holds)
    if not depth:
        return "…"
    if term.kind not in ("add", "sub", "mul", *PREDICATES):
        return f"{term.kind}({', '.join(_text(arg, depth - 1) for arg in term.args)})"
    binding = {"mul": 2, "add": 1, "sub": 1}.get(term.kind, 0)
    left, right = (
        _text(term.args[0], depth - 1, binding),
        _text(term.args[1], depth - 1, binding + (term.kind == "sub")),
    )
    number = term.args[1].number
    if term.kind == "mul":
        return f"{right}*{left}" if number is not None and left[0] not in "(-0123456789" else f"{left}*{right}"
    if term.kind == "add" and number is not None and number < 0:
        text = f"{left} - {-number}"
    else:
        text = f"{left} {({'add': '+', 'sub': '-'} | PREDICATES)[term.kind]} {right}"
    return f"({text})" if binding < around else text
