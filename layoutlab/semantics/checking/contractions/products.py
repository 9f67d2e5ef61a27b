"""Tells whether a contraction is one seen before, or a transpose of it, by an identity in index notation."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, permutations
from typing import NamedTuple

from layoutlab.algebra.identities.contraction import Contraction, Operand, Permutation
from layoutlab.algebra.identities.normal_form import index_named
from layoutlab.algebra.identities.proofs import plain, prove_equal


class View(NamedTuple):
    """Term number `term`, transposed: dimension d is the term's dimension `order[d]`.

    A `splat` has the scalar `term` in every element. Its order says nothing of its value.
    """

    term: int
    order: Permutation
    shape: tuple[int, ...]
    splat: bool = False

    def transposed(self, order: Permutation) -> "View":
        return self._replace(order=tuple(self.order[d] for d in order), shape=tuple(self.shape[d] for d in order))

    @property
    def key(self) -> "View":
        """Equal for two views that hold the same elements."""
        return self._replace(order=()) if self.splat else self


class Product(NamedTuple):
    contraction: Contraction
    operands: tuple[View, ...]

    @property
    def acc(self) -> View:
        return self.operands[2]


@lru_cache(maxsize=1024)
def transposition(old: Product, new: Product) -> tuple[Permutation, str] | None:
    """The transposition of `old`'s result that is `new`'s, and the identity that says so."""
    names: dict[tuple[int, bool], str] = {}
    for view in old.operands + new.operands:
        names.setdefault((view.term, view.splat), "ABCDEF"[len(names)])
    at = [index_named(index) for index in old.contraction.acc]

    def operands(product: Product) -> list[Operand]:
        return [Operand(names[view.term, view.splat], view.key.order) for view in product.operands]

    def entry(product: Product, order: Permutation) -> object:
        maps = zip(product.contraction.maps, product.operands, strict=True)
        sizes = {index: size for indices, view in maps for index, size in zip(indices, view.shape, strict=True)}
        return product.contraction.entry([at[d] for d in order], operands(product), sizes)

    def words(product: Product) -> str:
        return f"{product.contraction} of ({', '.join(map(str, operands(product)))})"

    left = entry(old, tuple(range(len(at))))
    for order in _orders(old.acc, new.acc):
        if old.acc.transposed(order).shape == new.acc.shape and prove_equal(left, entry(new, order)):
            back = ", transposed back," if list(order) != sorted(order) else ""
            return order, f"{words(old)} and {words(new)}{back} are both {plain(left)}"
    return None


def _orders(old: View, new: View) -> Iterator[Permutation]:
    """The accumulators say how the results lie, unless they are splats: then that is only the first guess."""
    if len(old.order) == len(new.order):
        yield tuple(map(old.order.index, new.order))
        yield from islice(permutations(range(len(old.order))), 24 if old.splat else 0)
