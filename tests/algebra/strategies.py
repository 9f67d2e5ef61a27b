"""Random layouts in every representation, each with a plain dict that says what it must hold."""

from dataclasses import dataclass
from functools import reduce
from itertools import product
from math import prod
from operator import xor

import numpy as np
from hypothesis import strategies as st

from layoutlab import Layout
from layoutlab.algebra.symbols import symbol


def points(sizes):
    return list(product(*map(range, sizes)))


@dataclass
class Case:
    layout: Layout
    inputs: dict
    shape: tuple
    held: dict  # slot -> coordinate or None, worked out without layoutlab

    def owners(self, element):
        return [slot for slot, found in self.held.items() if found == element]


def as_table(held, inputs, rank):
    rows = [(-1,) * rank if element is None else element for element in held.values()]
    return np.array(rows, dtype=np.int64).reshape(*inputs.values(), rank)


def assert_holds(layout, inputs, shape, held):
    """The layout is this function: in its table, in its formulas, and as equality and hashing see it."""
    assert (list(layout.inputs.items()), layout.shape) == (list(inputs.items()), tuple(shape))
    expected = as_table(held, inputs, len(shape))
    assert np.array_equal(layout.table(), expected)
    exprs, where = layout.exprs, layout.where
    for slot, element in list(held.items())[:: len(held) // 5 + 1]:
        assert layout(*slot) == element
        values = dict(zip(map(symbol, inputs), slot, strict=True))
        assert (where is None or bool(where.xreplace(values))) == (element is not None)
        assert element is None or tuple(expr.xreplace(values) for expr in exprs) == element
    assert (layout.bases is not None) == is_linear(held, inputs)
    if len(shape):
        measured = Layout.from_table(expected, list(inputs), shape)
        assert layout == measured
        assert hash(layout) == hash(measured)


def is_linear(held, inputs):
    if None in held.values() or any(size & (size - 1) for size in inputs.values()):
        return False
    rows = list(held.values())
    return all(rows[n] == tuple(map(xor, rows[n & -n], rows[n & (n - 1)])) for n in range(len(rows)))


def _sizes(draw, choices, inputs, shape, rank):
    if inputs is None:
        names = draw(st.lists(st.sampled_from(["register", "lane", "warp"]), min_size=1, max_size=2, unique=True))
        inputs = {name: draw(st.sampled_from(choices)) for name in names}
    if shape is None:
        shape = tuple(draw(st.sampled_from(choices)) for _ in range(rank or draw(st.integers(1, 3))))
    return inputs, shape


@st.composite
def linear(draw, inputs=None, shape=None, rank=None):
    inputs, shape = _sizes(draw, [4, 8, 2, 1], inputs, shape, rank)
    rng = draw(st.randoms(use_true_random=True))
    units = [
        tuple(1 << bit if d == dim else 0 for d in range(len(shape)))
        for dim in range(len(shape))
        for bit in range(shape[dim].bit_length() - 1)
    ]
    if rng.random() < 0.5:
        rng.shuffle(units)

    def basis():
        return (
            units.pop(0)
            if units and rng.random() < 0.7
            else tuple(rng.randrange(1 << n.bit_length() - 1) for n in shape)
        )

    bases = {name: [basis() for _ in range(size.bit_length() - 1)] for name, size in inputs.items()}

    def element(slot):
        picked = [row for rows, x in zip(bases.values(), slot, strict=True) for i, row in enumerate(rows) if x >> i & 1]
        return tuple(reduce(xor, (row[dim] for row in picked), 0) for dim in range(len(shape)))

    return Case(
        Layout.from_bases(bases, shape), inputs, shape, {slot: element(slot) for slot in points(inputs.values())}
    )


@st.composite
def symbolic(draw, inputs=None, shape=None, rank=None):
    inputs, shape = _sizes(draw, [6, 4, 3, 8, 1], inputs, shape, rank)
    rng = draw(st.randoms(use_true_random=True))
    terms = [[(rng.randrange(4), rng.randint(1, 3), rng.randint(2, 5)) for _ in inputs] for _ in shape]
    join = rng.choice([sum, lambda parts: reduce(xor, parts)])
    limit = rng.choice([None, None, 2, 3])

    def element(slot):
        parts = [[k * (x // d % m) for x, (k, d, m) in zip(slot, dim, strict=True)] for dim in terms]
        return tuple(join(dim) % size for dim, size in zip(parts, shape, strict=True))

    names = [symbol(name) for name in inputs]
    layout = Layout.from_exprs(element(names), shape, limit and names[-1] % 4 < limit, **inputs)
    held = {slot: element(slot) if not limit or slot[-1] % 4 < limit else None for slot in points(inputs.values())}
    return Case(layout, inputs, shape, held)


@st.composite
def measured(draw, inputs=None, shape=None, rank=None):
    inputs, shape = _sizes(draw, [5, 4, 3, 2, 1], inputs, shape, rank)
    rng = draw(st.randoms(use_true_random=True))
    choices = points(shape) + [None] * rng.choice([0, prod(shape) // 3 + 1])
    held = {slot: rng.choice(choices) for slot in points(inputs.values())}
    return Case(Layout.from_table(as_table(held, inputs, len(shape)), list(inputs), shape), inputs, shape, held)


@st.composite
def padded(draw, shape=None, rank=None):
    base = draw(st.one_of([kind({"offset": 16, "block": 2}, shape, rank) for kind in (linear, symbolic)]))
    pairs = draw(st.lists(st.tuples(st.sampled_from([4, 2, 8, 16, 1]), st.integers(1, 3)), min_size=1, max_size=2))
    offsets = []
    for plain in range(16):
        offsets += [None] * sum(pad for interval, pad in pairs if plain and plain % interval == 0) + [plain]
    held = {(offset, block): base.held.get((offsets[offset], block)) for offset, block in points([len(offsets), 2])}
    return Case(base.layout.padded(pairs), {"offset": len(offsets), "block": 2}, base.shape, held)


def cases(inputs=None, shape=None, rank=None):
    kinds = [symbolic(inputs, shape, rank), measured(inputs, shape, rank)]
    if inputs is None:
        kinds.append(padded(shape, rank))
    if inputs is None or not any(size & (size - 1) for size in inputs.values()):
        kinds.insert(0, linear(inputs, shape, rank))
    return st.one_of(kinds)
