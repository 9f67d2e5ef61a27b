"""The least and the greatest number that a term can be, whatever the kernel's arguments are.

    %first = arith.muli %pid, %c128 : i32           may wrap, but is then still a multiple of 128
    %first + 127                                    so this is below 2**31, and needs no condition

Only short terms are looked into, so that a long chain costs no more than a short one.
"""

from itertools import product

from layoutlab.ir.core import Value
from layoutlab.semantics.addresses.scalars import width
from layoutlab.semantics.addresses.terms import READABLE, SEMANTICS, Term

Bounds = tuple[int, int]
_ANY = -(1 << 63), (1 << 63) - 1


def bounds(term: Term) -> Bounds:
    if term.number is not None:
        return term.number, term.number
    if term.kind == "leaf":
        return _of_leaf(term)
    if term.weight > READABLE:
        return _ANY
    sides = list(map(bounds, term.args))
    if term.kind in ("add", "sub", "mul", "min", "max"):
        corners = [SEMANTICS[term.kind](*corner) for corner in product(*sides)]
        return min(corners), max(corners)
    if term.kind in ("div", "rem"):
        most = max(map(abs, sides[0])) if term.kind == "div" else max(map(abs, sides[1])) - 1
        return 0 if term.natural else -most, most
    return (min(sides[1][0], sides[2][0]), max(sides[1][1], sides[2][1])) if term.kind == "select" else (0, 1)


def _of_leaf(leaf: Term) -> Bounds:
    half = 1 << (width(leaf.holds.type) if isinstance(leaf.holds, Value) else 64) - 1
    if leaf.is_spelt_out and -half <= (exact := bounds(leaf.args[0]))[0] and exact[1] < half:
        return exact
    factor = leaf.args[0].args[1].number if leaf.args and leaf.args[0].kind == "mul" else None
    return 0 if leaf.natural else -half, half - min(factor & -factor if factor else 1, half)
