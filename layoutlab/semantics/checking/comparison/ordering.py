"""Whether two runs keep the same promises to other programs, which run one at a time here and so can't tell.

    tt.store %data, %v                              a plain access may not sink below a release,
    tt.atomic_rmw exch, release, gpu, %flag, %one
    %seen = tt.atomic_cas acquire, gpu, %lock, ...
    %w = tt.load %data                              nor rise above an acquire whose result is used

The atomic and volatile accesses of the first run must also be in the second, in their order and no weaker.
"""

from collections.abc import Container, Sequence

import numpy as np

from layoutlab.ir.core import Operation, Value
from layoutlab.semantics.checking.claims.attributes import waived
from layoutlab.semantics.checking.verdict import placed
from layoutlab.semantics.execution.journal import Access, Journal, is_ordered
from layoutlab.semantics.execution.memory import REGION_BITS
from layoutlab.semantics.execution.numbers import Array


def changed_order(before: Journal, after: Journal, live: Container[Operation | Value]) -> str | None:
    """A plain load of the first function that is not `live` may go, wherever it stood."""
    for program, accesses in before.accesses.items():
        old = [access for access in accesses if access.writes or is_ordered(access.op) or access.op in live]
        new = after.accesses.get(program, [])
        if isinstance(marks := _matched(old, new), str):
            return marks
        if program not in before.cut_short | after.cut_short and (moved := _moved(old, new, marks)):
            return moved
    return None


def _identity(access: Access) -> tuple[bool, bytes]:
    """Shared memory is lent a new address for each atomic."""
    addresses = access.addresses % (1 << REGION_BITS) if "local" in access.op.name else access.addresses
    return access.writes, np.sort(addresses).tobytes()


def _is_as_strong(new: Operation, old: Operation) -> bool:
    if old.attrs.get("isVolatile") is True:
        return new.attrs.get("isVolatile") is True
    return new.attrs.get("isVolatile") is not True and set(waived(new)) <= set(waived(old))


def _matched(old: Sequence[Access], new: Sequence[Access]) -> list[tuple[int, int]] | str:
    """The positions in both runs of each ordered access of the first. The second may order others too."""
    ours = [(at, _identity(access)) for at, access in enumerate(old) if is_ordered(access.op)]
    known = {identity for _, identity in ours}
    theirs = [(at, _identity(access)) for at, access in enumerate(new) if is_ordered(access.op)]
    theirs = [(at, identity) for at, identity in theirs if identity in known]
    for (at, identity), (twin, other) in zip(ours, [*theirs, *[(0, None)] * len(ours)], strict=False):
        if identity != other:
            return f"{placed(old[at].op)} is atomic or volatile, and was made plain, merged, split or moved"
        if not _is_as_strong(new[twin].op, old[at].op):
            return f"{placed(new[twin].op)} has a weaker scope or ordering than the access that it replaces"
    if len(theirs) > len(ours):
        return f"{placed(new[theirs[len(ours)][0]].op)} repeats an atomic or volatile access"
    return [(at, twin) for (at, _), (twin, _) in zip(ours, theirs, strict=True)]


def _orders(op: Operation, ordering: str) -> bool:
    is_atomic = "atomic_" in op.name and "local" not in op.name
    is_heeded = ordering == "release" or any(result.used_by for result in op.results) or "poll" in op.name
    return is_atomic and is_heeded and all(claim.detail != ordering for claim in waived(op))


def _plain(accesses: Sequence[Access], marks: Sequence[int], writes: bool) -> tuple[Array, Array]:
    """For each element that is read, or else written: its address, and the position of its access."""
    skipped = set(marks)
    chosen = [at for at, access in enumerate(accesses) if access.writes == writes and at not in skipped]
    parts = [accesses[at].addresses for at in chosen]
    return np.concatenate([np.zeros(0, np.int64), *parts]), np.repeat(np.array(chosen, int), list(map(len, parts)))


def _moved(old: Sequence[Access], new: Sequence[Access], marks: Sequence[tuple[int, int]]) -> str | None:
    """Each plain access needs a twin between the acquire above it and the release below, unless it has none at all."""
    acquires, releases = ([mark for mark in marks if _orders(old[mark[0]].op, one)] for one in ("acquire", "release"))
    for writes in (False, True) if acquires or releases else ():
        addresses, places = _plain(old, [at for at, _ in marks], writes)
        theirs, twins = _plain(new, [twin for _, twin in marks], writes)
        known, ranks = np.unique(theirs, return_inverse=True)
        is_kept, span = np.isin(addresses, known), len(new) + 1
        starts, places = np.searchsorted(known, addresses[is_kept]) * span, places[is_kept]
        above = np.array([0, *(twin for _, twin in acquires)])[np.searchsorted([at for at, _ in acquires], places)]
        below = np.array([*(twin for _, twin in releases), len(new)])
        below = below[np.searchsorted([at for at, _ in releases], places)]
        keys = np.sort(ranks * span + twins)
        is_lost = np.searchsorted(keys, starts + above) == np.searchsorted(keys, starts + below, side="right")
        if is_lost.any():
            return f"{placed(old[places[is_lost][0]].op)} has moved across an atomic that acquires or releases"
    return None
