"""Contractions as sympy objects, and proofs of identities between matrix products."""

from typing import Any

import sympy

from layoutlab.algebra.identities.contraction import forms
from layoutlab.algebra.identities.proofs import Proof, prove_equal
from layoutlab.errors import Error
from layoutlab.notations.identities.maps import contraction
from layoutlab.notations.identities.statements import read_statement

__all__ = ["contraction", "forms", "prove"]


def prove(left: Any, right: Any = None) -> Proof:
    """Prove an identity or find a counterexample: `prove("(A @ B).T == B.T @ A.T")`.

    It is text, a sympy equation, or two sympy expressions, in matrix form or in index notation.
    """
    if isinstance(left, str) and (right is None or isinstance(right, str)):
        left, right = read_statement(left if right is None else f"{left} == {right}")
    elif isinstance(left, sympy.Equality) and right is None:
        left, right = left.args
    elif isinstance(left, bool | sympy.logic.boolalg.BooleanAtom):
        raise Error(f"the equation has already been evaluated to {left}; pass its two sides, or pass it as text")
    sides = [sympy.Integer(side) if type(side) is int else side for side in (left, right)]
    if not all(isinstance(side, sympy.Expr) for side in sides):
        raise Error('prove takes text such as "(A @ B).T == B.T @ A.T", a sympy equation, or two sympy expressions')
    return prove_equal(*sides)
