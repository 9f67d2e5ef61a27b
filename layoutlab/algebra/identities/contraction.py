"""A matrix product in any of its forms, and the swaps and transposes that turn one form into another.

    Contraction(("k", "m"), ("k", "n"), ("n", "m"))      km,kn->nm
    .index_form                                          D[n, m] = sum(A[k, m]*B[k, n], k) + C[n, m]
    .matrix_form                                         D = Bᵀ A + C
    .to(mk,nk->mn)                                       swap the operands and transpose both

A route is worked out from where each index stands, and its proof is a separate matter of index notation.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple

import sympy

from layoutlab.algebra.identities.normal_form import index_named, size_named
from layoutlab.algebra.identities.proofs import Proof, prove_equal
from layoutlab.errors import Error, Unsupported

Indices = tuple[str, ...]
Permutation = tuple[int, ...]


class Operand(NamedTuple):
    """The tensor `name`, transposed: dimension d is its dimension `order[d]`. With no order, a scalar repeated."""

    name: str
    order: Permutation

    def __str__(self) -> str:
        if not self.is_transposed:
            return self.name
        return f"{self.name}ᵀ" if len(self.order) == 2 else f"transpose({self.name}, {list(self.order)})"

    @property
    def is_transposed(self) -> bool:
        return list(self.order) != sorted(self.order)

    def entry(self, at: Sequence[Any]) -> Any:
        own = tuple(at[self.order.index(axis)] for axis in range(len(self.order)))
        return sympy.IndexedBase(self.name)[own] if own else sympy.Symbol(self.name)


@dataclass(frozen=True, repr=False)
class Contraction:
    """`D[acc] = sum(A[lhs] * B[rhs]) + C[acc]`. `iterators` orders the indices; the last of a kind is innermost."""

    lhs: Indices
    rhs: Indices
    acc: Indices
    iterators: Indices = field(default=(), compare=False)

    def __post_init__(self) -> None:
        used = (*self.acc, *self.lhs, *self.rhs)
        object.__setattr__(self, "iterators", self.iterators or tuple(dict.fromkeys(used)))
        for name, indices in zip("ABC", self.maps, strict=True):
            if len(set(indices)) != len(indices):
                raise Error(f"a contraction takes no diagonals, but {name} has the indices {', '.join(indices)}")
        for index in self.iterators:
            if used.count(index) < 2:
                raise Error(f"each index of a contraction stands in two operands or all three, but {index} does not")

    @property
    def maps(self) -> tuple[Indices, Indices, Indices]:
        return self.lhs, self.rhs, self.acc

    def _found_in(self, *present: bool) -> Indices:
        return tuple(i for i in self.iterators if tuple(i in indices for indices in self.maps) == present)

    @property
    def batch(self) -> Indices:
        return self._found_in(True, True, True)

    @property
    def m(self) -> Indices:
        """The indices of the result that come from A."""
        return self._found_in(True, False, True)

    @property
    def n(self) -> Indices:
        return self._found_in(False, True, True)

    @property
    def k(self) -> Indices:
        """The indices that are summed."""
        return self._found_in(True, True, False)

    @property
    def form(self) -> str | None:
        """Which of the eight forms its innermost m, n and k have: "mk,nk->mn". None if it lacks one of them."""
        if not (self.m and self.n and self.k):
            return None
        roles = {self.m[-1]: "m", self.n[-1]: "n", self.k[-1]: "k"}
        return "{},{}->{}".format(*("".join(roles.get(index, "") for index in indices) for indices in self.maps))

    def swapped(self) -> Contraction:
        """The same sum with B first. Its m is this one's n."""
        return Contraction(self.rhs, self.lhs, self.acc, self.iterators)

    @property
    def swap_invariant(self) -> bool:
        """Whether the operands can trade places, untransposed, and still be in the same form."""
        before, after = self.form, self.swapped().form
        return before is not None and after is not None and before.partition("->")[0] == after.partition("->")[0]

    def entry(self, at: Sequence[Any], operands: Sequence[Operand], sizes: Mapping[str, int] | None = None) -> Any:
        """The result's entry at the sympy indices `at`, in terms of the tensors that the operands are made from."""
        taken = {index.name for index in at}
        summed = {k: sympy.Dummy(k, integer=True) if k in taken else index_named(k) for k in self.k}
        index = dict(zip(self.acc, at, strict=True)) | summed
        a, b, c = (each.entry([index[i] for i in indices]) for each, indices in zip(operands, self.maps, strict=True))
        limits = [(summed[k], 0, (sizes[k] if sizes else size_named(k)) - 1) for k in self.k]
        return (sympy.Sum(a * b, *limits) if limits else a * b) + c

    @property
    def index_form(self) -> Any:
        """A sympy equation for one entry of the result."""
        at = tuple(map(index_named, self.acc))
        operands = [Operand(name, tuple(range(len(indices)))) for name, indices in zip("ABC", self.maps, strict=True)]
        return sympy.Eq(
            sympy.IndexedBase("D")[at] if at else sympy.Symbol("D"), self.entry(at, operands), evaluate=False
        )

    @property
    def matrix_form(self) -> Any:
        """A sympy equation of matrices, one for each batch. Neighbouring indices of one kind count as one."""
        rows, columns = self._as_matrix(self.acc, self.m, self.n)
        a, b = self._matrix("A", self.lhs, self.m, self.k), self._matrix("B", self.rhs, self.k, self.n)
        factors = (a, b) if rows == self.m else (b.T, a.T)
        c, d = (self._matrix(name, self.acc, rows, columns) for name in "CD")
        return sympy.Eq(d, sympy.MatAdd(sympy.MatMul(*factors), c), evaluate=False)

    def _as_matrix(self, indices: Indices, first: Indices, second: Indices) -> tuple[Indices, Indices]:
        """The two groups as the rows and the columns of a tensor that has `indices`. A vector is a column."""
        own = tuple(index for index in indices if index not in self.batch)
        for rows, columns in ((first, second), (second, first)):
            if own == rows + columns and (rows or not columns):
                return rows, columns
        raise Unsupported(f"{self} has no matrix form: the indices {', '.join(own)} don't fall into rows and columns")

    def _matrix(self, name: str, indices: Indices, rows: Indices, columns: Indices) -> Any:
        stored = self._as_matrix(indices, rows, columns)
        shape = [sympy.Mul(*map(size_named, group)) for group in stored]
        matrix = sympy.MatrixSymbol("_".join([name, *self.batch]), *shape)
        return matrix if stored == (rows, columns) else matrix.T

    def routes(self, target: Contraction) -> list[Route]:
        """The ways to compute this with `target`: with a swap and without. One that leaves C alone comes first."""
        if not isinstance(target, Contraction):
            raise Error(f'the target is a contraction, such as contraction("mk,nk->mn"), not {type(target).__name__}')
        routes = [route for swap in (False, True) if (route := self._route(target, swap))]
        if not routes:
            raise Error(f"no swap or transpose turns {self} into {target}: they have other numbers of batch, m, n or k")
        return sorted(routes, key=lambda route: (route.operands[2].is_transposed, len(route.transposed)))

    def to(self, target: Contraction) -> Route:
        """The first of `routes`."""
        return self.routes(target)[0]

    def _route(self, target: Contraction, swap: bool) -> Route | None:
        source = self.swapped() if swap else self
        kinds = [(getattr(target, kind), getattr(source, kind)) for kind in ("batch", "m", "n", "k")]
        if any(len(theirs) != len(ours) for theirs, ours in kinds):
            return None
        own = {their: our for theirs, ours in kinds for their, our in zip(theirs, ours, strict=True)}
        a, b, c = (
            Operand(name, tuple(has.index(own[index]) for index in wants))
            for name, has, wants in zip("BAC" if swap else "ABC", source.maps, target.maps, strict=True)
        )
        return Route(self, target, (a, b, c))

    def __repr__(self) -> str:
        space = " " if any(len(index) > 1 for index in self.iterators) else ""
        return "{},{}->{}".format(*map(space.join, self.maps))

    def _repr_latex_(self) -> str:
        return f"$${sympy.latex(self.index_form)}$$"


@dataclass(frozen=True, repr=False)
class Route:
    """`source` of A, B and C is `target` of `operands`. If C is transposed, the result is transposed back."""

    source: Contraction
    target: Contraction
    operands: tuple[Operand, Operand, Operand]

    @property
    def swap(self) -> bool:
        return self.operands[0].name == "B"

    @property
    def transposed(self) -> tuple[str, ...]:
        """Which of "A", "B" and "C" are transposed."""
        return tuple(sorted(operand.name for operand in self.operands if operand.is_transposed))

    def prove(self) -> Proof:
        at = [index_named(self.source.acc[axis]) for axis in self.operands[2].order]
        left = self.source.index_form.rhs
        ends = zip(self.target.k, self._summed_by_target(), strict=True)
        sizes = {theirs: size_named(ours) for theirs, ours in ends}
        proof = prove_equal(left, self.target.entry(at, self.operands, sizes))
        return replace(proof, steps={**self._substitution(at, sizes), **proof.steps})

    def _substitution(self, at: Sequence[Any], sizes: Mapping[str, Any]) -> dict[str, Any]:
        """How the right side comes about: the target's sum of X, Y and Z, and what each of those is."""
        fresh = [Operand(name, tuple(sorted(old.order))) for name, old in zip("XYZ", self.operands, strict=True)]
        steps = {"the right, from X, Y and Z": self.target.entry(at, fresh, sizes)}
        for new, old, indices in zip(fresh, self.operands, self.target.maps, strict=True):
            own = list(map(index_named, indices))
            steps[f"{new.name} is {old.name}{' transposed' * old.is_transposed}"] = sympy.Eq(
                new.entry(own), old.entry(own), evaluate=False
            )
        return steps

    def _summed_by_target(self) -> list[str]:
        """The source's index on the dimension that each of the target's sums runs along."""
        first = self.source.rhs if self.swap else self.source.lhs
        return [first[self.operands[0].order[self.target.lhs.index(k)]] for k in self.target.k]

    def __repr__(self) -> str:
        back = ", transposed back" if self.operands[2].is_transposed else ""
        return f"{self.source} of (A, B, C) is {self.target} of ({', '.join(map(str, self.operands))}){back}"


def forms() -> list[Contraction]:
    """The eight forms of one matrix product: {mk, km} x {nk, kn} x {mn, nm}."""
    choices = product(("mk", "km"), ("nk", "kn"), ("mn", "nm"))
    return [Contraction(tuple(lhs), tuple(rhs), tuple(acc), ("m", "n", "k")) for lhs, rhs, acc in choices]
