"""One spelling for each polynomial in index notation, so that equal ones can be told by looking.

    sum(B[j, n] * (A[m, j] + C[m, j]), j)   ->   sum(A[m, k]*B[k, n], k) + sum(B[k, n]*C[m, k], k)

Three laws are all that it uses: products distribute over sums, entries commute, and a summed index may be renamed.
"""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any, NamedTuple

import sympy

from layoutlab.errors import Unsupported

LIMIT = 5000
"""The most terms in an expansion, and the most ways of naming one term's indices that are compared."""


class Delta(sympy.KroneckerDelta):
    """An entry of an identity matrix. Unlike sympy's, its two indices are known to have one range."""


class Factor(NamedTuple):
    """An entry of a tensor; with `tensor` None, of an identity matrix."""

    tensor: Any
    indices: tuple[Any, ...]


class Term(NamedTuple):
    """A product, summed over the indices in `ranges`."""

    coefficient: Any
    factors: tuple[Factor, ...]
    ranges: Mapping[Any, tuple[Any, Any]]


class Summed(NamedTuple):
    """In a normal form, the index that is summed `number`th."""

    number: int
    range: tuple[Any, Any]


NormalForm = dict[tuple[Factor, ...], Any]


def normal_form(expr: Any) -> NormalForm:
    """The coefficient of each product. Raises `Unsupported` for anything but a polynomial in entries."""
    form: NormalForm = {}
    for term in map(_without_idle_sums, _terms(expr, {})):
        product = _renamed(term)
        form[product] = form.get(product, 0) + term.coefficient
    return {product: total for product in form if (total := sympy.expand(form[product])) != 0}


def _terms(expr: Any, bound: Mapping[Any, Any]) -> list[Term]:
    """`bound` gives each enclosing sum's index a name of its own."""
    if isinstance(expr, sympy.Indexed | Delta):
        indices = expr.args if isinstance(expr, Delta) else expr.indices
        if not all(index.is_Symbol for index in indices):
            raise Unsupported(f"an index of {expr} is not a plain symbol")
        factor = Factor(None if isinstance(expr, Delta) else expr.base, tuple(bound.get(i, i) for i in indices))
        return [Term(sympy.S.One, (factor,), {})]
    if isinstance(expr, sympy.Sum):
        return _summed(expr, bound)
    if not expr.has(sympy.Indexed, sympy.KroneckerDelta, sympy.Sum, *bound) and expr.is_commutative:
        return [Term(expr, (), {})]
    if expr.is_Add:
        return [term for arg in expr.args for term in _terms(arg, bound)]
    if expr.is_Mul:
        return _product(expr.args, bound)
    if expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= 64:
        return _product([expr.base] * int(expr.exp), bound)
    raise Unsupported(f"{expr} is not a sum of products of entries")


def _summed(expr: Any, bound: Mapping[Any, Any]) -> list[Term]:
    inner, ranges = dict(bound), {}
    for index, first, last in reversed(expr.limits):
        if first.has(*inner) or last.has(*inner):
            raise Unsupported(f"the range of {index} depends on another summed index")
        inner[index] = sympy.Dummy()
        ranges[inner[index]] = (first, last)
    return [term._replace(ranges={**term.ranges, **ranges}) for term in _terms(expr.function, inner)]


def _product(args: Any, bound: Mapping[Any, Any]) -> list[Term]:
    terms = [Term(sympy.S.One, (), {})]
    for arg in args:
        others = _terms(arg, bound)
        if len(terms) * len(others) > LIMIT:
            raise Unsupported(f"the expansion has more than {LIMIT} terms")
        terms = [
            Term(a.coefficient * b.coefficient, a.factors + b.factors, {**a.ranges, **b.ranges})
            for a in terms
            for b in others
        ]
    return terms


def _without_idle_sums(term: Term) -> Term:
    """A sum against an identity matrix picks one entry, and a sum over an index that nothing uses counts."""
    factors, ranges = list(term.factors), dict(term.ranges)
    while delta := next((f for f in factors if f.tensor is None and ranges.keys() & f.indices), None):
        factors.remove(delta)
        gone, kept = delta.indices if delta.indices[0] in ranges else delta.indices[::-1]
        if gone != kept:
            del ranges[gone]
            factors = [Factor(f.tensor, tuple(kept if i == gone else i for i in f.indices)) for f in factors]
    factors = [f if f.tensor is not None else Factor(None, tuple(sorted(f.indices, key=_order))) for f in factors]
    used = {index for factor in factors for index in factor.indices}
    counts = [last - first + 1 for index, (first, last) in ranges.items() if index not in used]
    kept_factors = tuple(f for f in factors if f.tensor is not None or f.indices[0] != f.indices[1])
    return Term(term.coefficient * sympy.Mul(*counts), kept_factors, ranges)


def _renamed(term: Term) -> tuple[Factor, ...]:
    """The factors in the order that sorts first, with summed indices numbered as they appear."""
    product: list[Factor] = []
    ways: list[tuple[tuple[Factor, ...], dict[Any, Summed]]] = [(term.factors, {})]
    for _ in term.factors:
        choices = [choice for rest, names in ways for choice in _next_factors(rest, names, term.ranges)]
        product.append(min((factor for factor, _, _ in choices), key=_factor_order))
        ways = [(rest, names) for factor, rest, names in choices if factor == product[-1]]
        if len(ways) > LIMIT:
            raise Unsupported(f"a product can be written in more than {LIMIT} ways")
    return tuple(product)


def _next_factors(
    factors: tuple[Factor, ...], names: dict[Any, Summed], ranges: Mapping[Any, tuple[Any, Any]]
) -> Iterator[tuple[Factor, tuple[Factor, ...], dict[Any, Summed]]]:
    for factor in dict.fromkeys(factors):
        at, more = factors.index(factor), dict(names)
        for index in factor.indices:
            if index in ranges:
                more.setdefault(index, Summed(len(more), ranges[index]))
        named = Factor(factor.tensor, tuple(more.get(index, index) for index in factor.indices))
        yield named, factors[:at] + factors[at + 1 :], more


def _factor_order(factor: Factor) -> tuple[Any, ...]:
    return (factor.tensor.name if factor.tensor is not None else "", *map(_order, factor.indices))


def _order(index: Any) -> tuple[int, str]:
    return (index.number, str(index.range)) if isinstance(index, Summed) else (-1, index.name)


def written(form: NormalForm, taken: set[str]) -> Any:
    """A normal form as a sympy expression, whose summed indices avoid the names in `taken`."""
    terms = []
    for product, coefficient in form.items():
        summed = sorted({index for factor in product for index in factor.indices if isinstance(index, Summed)})
        names = dict(zip(summed, fresh_indices(taken), strict=False))
        entries = [(f.tensor, tuple(names.get(index, index) for index in f.indices)) for f in product]
        body = sympy.Mul(*(Delta(*indices) if tensor is None else tensor[indices] for tensor, indices in entries))
        terms.append(coefficient * (sympy.Sum(body, *((names[s], *s.range) for s in summed)) if summed else body))
    return sympy.Add(*terms)


def fresh_indices(taken: set[str]) -> Iterator[Any]:
    names = (letter + (str(turn) if turn else "") for turn in count() for letter in "klpqrs")
    return (index_named(name) for name in names if name not in taken)


def index_named(name: str) -> Any:
    return sympy.Symbol(name, integer=True)


def size_named(name: str) -> Any:
    """How many values the index `name` takes."""
    return sympy.Symbol(f"N_{name}", integer=True, positive=True)
