"""Seeded layouts for the tests of the cost models."""

import numpy as np

import layoutlab as ll
from layoutlab.algebra import gf2

INPUTS = ("register", "lane", "warp", "block")


def line(size, **bases):
    """A layout of a 1-D tensor, from plain numbers."""
    return ll.Layout.from_bases({name: [[basis] for basis in bits] for name, bits in bases.items()}, (size,))


def units(count):
    return [1 << bit for bit in range(count)]


def slots(layout):
    """`{(block, warp, lane, register): element}`, by brute force."""
    table = layout.table()
    places = (dict(zip(layout.inputs, place, strict=True)) for place in np.ndindex(table.shape[:-1]))
    elements = map(tuple, table.reshape(-1, len(layout.shape)).tolist())
    pairs = zip(places, elements, strict=True)
    return {
        tuple(place.get(name, 0) for name in INPUTS[::-1]): element for place, element in pairs if -1 not in element
    }


def spread(rng, element_bits, thread_bits, copies=(0, 0, 1, 2)):
    """Every element bit once: the first `thread_bits` are for threads, and some of those are zero."""
    bits = units(element_bits)
    rng.shuffle(bits)
    held = max(min(thread_bits, element_bits) - rng.choice(copies), 0)
    threads = bits[:held] + [0] * (thread_bits - held)
    rng.shuffle(threads)
    return threads + bits[held:]


def disturb(rng, bits, lane_bits, thread_bits):
    """A few exchanges, mostly within a warp; now and then a thread bit moves into the registers."""
    bits = list(bits)
    reach = rng.choice([0, lane_bits, lane_bits, thread_bits])
    for _ in range(rng.choice([0, 1, 1, 2, 3, 6])):
        places = [*range(reach), *range(thread_bits, len(bits))]
        if reach and rng.random() < 0.2:
            place = rng.randrange(reach)
            bits.append(bits[place])
            bits[place] = 0
        elif places:
            a, b = rng.choice(places), rng.choice(places)
            bits[a], bits[b] = bits[b], bits[a]
    return bits


def mix(rng, bits):
    """Add one bit into another, so that the layout is no longer a permutation of bits."""
    bits = list(bits)
    a, b = rng.sample(range(len(bits)), 2)
    bits[a] ^= bits[b]
    return bits


def as_layout(bits, lane_bits, warp_bits, block_bits=0):
    """On a 2-D tensor that is as square as can be."""
    count = gf2.rank(bits)
    columns = 1 << count // 2
    ends = [*np.cumsum([0, lane_bits, warp_bits, block_bits]).tolist(), len(bits)]
    parts = {name: bits[a:b] for name, a, b in zip(("lane", "warp", "block", "register"), ends, ends[1:], strict=False)}
    bases = {name: [divmod(bit, columns) for bit in parts[name]] for name in INPUTS}
    return ll.Layout.from_bases(bases, ((1 << count) // columns, columns))


def pair(rng, element_bits, lane_bits=5, warp_bits=1, block_bits=0, mixed=False):
    thread_bits = lane_bits + warp_bits + block_bits
    first = spread(rng, element_bits, thread_bits)
    near = disturb(rng, first, lane_bits, thread_bits)
    both = [first, near if rng.random() < 0.8 else spread(rng, element_bits, thread_bits)]
    if mixed:
        both[1] = mix(rng, both[1])
    rng.shuffle(both)
    return [as_layout(bits, lane_bits, warp_bits, block_bits) for bits in both]
