"""Each operation against its definition, by brute force: on bit matrices alone, then on any mix of representations."""

from math import prod

import numpy as np
import pytest
from hypothesis import given, strategies as st

from layoutlab import Layout
from tests.algebra.strategies import assert_holds, cases, linear, points

both = pytest.mark.parametrize("kind", [linear, cases], ids=["linear", "any"])


def moved(case, move):
    return {slot: None if element is None else tuple(move(element)) for slot, element in case.held.items()}


@both
@given(data=st.data())
def test_a_layout_holds_what_it_was_built_from(kind, data):
    a = data.draw(kind())
    assert_holds(a.layout, a.inputs, a.shape, a.held)
    for source in (a.layout, Layout.from_table(a.layout.table(), a.inputs, a.shape)):
        assert_holds(Layout.from_exprs(source.exprs, a.shape, source.where, **a.inputs), a.inputs, a.shape, a.held)
    arrays = a.layout(*np.indices(tuple(a.inputs.values()), sparse=True))
    assert np.array_equal(np.stack(arrays, -1), a.layout.table())


@both
@given(data=st.data())
def test_compose(kind, data):
    b = data.draw(kind())
    a = data.draw(kind(inputs={f"x{dim}": size for dim, size in enumerate(b.shape)}))
    held = {slot: a.held.get(middle) for slot, middle in b.held.items()}
    assert_holds(a.layout.compose(b.layout), b.inputs, a.shape, held)


@both
@given(data=st.data())
def test_inverse_gives_the_first_owner(kind, data):
    a = data.draw(kind())
    dims = {f"dim{dim}": size for dim, size in enumerate(a.shape)}
    first = {element: next(iter(a.owners(element)), None) for element in points(a.shape)}
    inverse = a.layout.inverse()
    assert_holds(inverse, dims, tuple(a.inputs.values()), first)
    assert_holds(a.layout.compose(inverse), dims, a.shape, {e: slot and e for e, slot in first.items()})
    assert (inverse.inverse() == a.layout) == a.layout.is_injective


@both
@given(data=st.data())
def test_product(kind, data):
    a = data.draw(
        kind(inputs={"register": 2, "lane": data.draw(st.sampled_from([4, 1] if kind is linear else [3, 4]))})
    )
    b = data.draw(kind(rank=len(a.shape)))
    inputs = {name: a.inputs.get(name, 1) * b.inputs.get(name, 1) for name in a.inputs | b.inputs}
    held = dict.fromkeys(points(inputs.values()))
    for inner, x in a.held.items():
        for outer, y in b.held.items():
            low, high = dict(zip(a.inputs, inner, strict=True)), dict(zip(b.inputs, outer, strict=True))
            slot = tuple(low.get(name, 0) + a.inputs.get(name, 1) * high.get(name, 0) for name in inputs)
            held[slot] = x and y and tuple(i + n * j for i, n, j in zip(x, a.shape, y, strict=True))
    assert_holds(a.layout * b.layout, inputs, np.multiply(a.shape, b.shape), held)


@both
@given(data=st.data())
def test_transpose_and_reshape(kind, data):
    a = data.draw(kind())
    order = data.draw(st.permutations(range(len(a.shape))))
    shape = [a.shape[dim] for dim in order]
    assert_holds(a.layout.transpose(order), a.inputs, shape, moved(a, lambda e: [e[dim] for dim in order]))
    total = prod(a.shape)
    rows = data.draw(st.sampled_from([n for n in range(1, total + 1) if total % n == 0]))
    place = dict(zip(points(a.shape), points([rows, total // rows]), strict=True))
    assert_holds(a.layout.reshape(rows, -1), a.inputs, (rows, total // rows), moved(a, place.get))
    assert a.layout.reshape(-1).padding == a.layout.transpose().padding == a.layout.padding


@both
@given(data=st.data())
def test_slice(kind, data):
    a = data.draw(kind(rank=2))
    dim = data.draw(st.integers(0, 1))
    assert_holds(a.layout.slice(dim), a.inputs, [a.shape[1 - dim]], moved(a, lambda e: [e[1 - dim]]))
    axis, name = data.draw(st.sampled_from(list(enumerate(a.inputs))))
    value = data.draw(st.integers(0, a.inputs[name] - 1))
    held = {slot[:axis] + slot[axis + 1 :]: element for slot, element in a.held.items() if slot[axis] == value}
    rest = {other: size for other, size in a.inputs.items() if other != name}
    assert_holds(a.layout.slice(**{name: value}), rest, a.shape, held)


@both
@given(data=st.data())
def test_without_copies(kind, data):
    a = data.draw(kind())
    rows = [row.tolist() for row in a.layout.table()]
    kept = [row for number, row in enumerate(rows) if row not in rows[:number]]
    assert a.layout.without_copies(next(iter(a.inputs))).table().tolist() == kept


@both
@given(data=st.data())
def test_owners_coverage_and_replication(kind, data):
    a = data.draw(kind())
    owners = {element: a.owners(element) for element in points(a.shape)}
    first = a.layout.first_owners()
    for element, slots in list(owners.items())[:: len(owners) // 10 + 1]:
        assert a.layout.owners(element) == [dict(zip(a.inputs, slot, strict=True)) for slot in slots]
        assert tuple(first[element]) == (slots[0] if slots else (-1,) * len(a.inputs))
    counts = np.reshape([len(slots) for slots in owners.values()], a.shape)
    assert np.array_equal(a.layout.owner_counts(), counts)
    assert (a.layout.replication, a.layout.coverage) == (counts.max(), np.mean(counts > 0))
    assert (a.layout.is_injective, a.layout.is_surjective) == (counts.max() <= 1, counts.min() > 0)


@both
@given(data=st.data())
def test_vector_length(kind, data):
    a = data.draw(kind())
    name, size = next(iter(a.inputs.items()))

    def is_vector(length, dim):
        for (x, *others), element in a.held.items():
            start = a.held[(x - x % length, *others)]
            if element != (start and (*start[:dim], start[dim] + x % length, *start[dim + 1 :])):
                return False
        return True

    for dim in range(len(a.shape)):
        longest = max(n for n in range(1, size + 1) if size % n == 0 and is_vector(n, dim))
        assert a.layout.vector_length(dim, name) == longest


@both
@given(data=st.data())
def test_diff_and_equality(kind, data):
    a = data.draw(kind())
    b = data.draw(st.one_of(kind(a.inputs, a.shape), kind(shape=a.shape), kind(), st.just(a)))

    def by_name(case):
        named = ((zip(case.inputs, slot, strict=True), element) for slot, element in case.held.items())
        return {frozenset(pair for pair in slot if pair[1]): element for slot, element in named}

    first, second = by_name(a), by_name(b)
    unequal = {slot for slot in first | second if first.get(slot) != second.get(slot)}
    difference = a.layout.diff(b.layout)
    assert (a.layout == b.layout) == (first == second and a.shape == b.shape) == (not difference)
    assert difference.count == len(unequal)
    assert bool(difference.examples) == bool(unequal)
    for slot, x, y in difference.examples:
        key = frozenset(pair for pair in slot.items() if pair[1])
        assert key in unequal
        assert (x, y) == (first.get(key), second.get(key))
    if a.shape == b.shape:
        elements = {side.get(slot) for slot in unequal for side in (first, second)} - {None}
        assert set(map(tuple, np.argwhere(difference.moved))) == elements
