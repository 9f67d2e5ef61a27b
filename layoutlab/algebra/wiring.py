"""In `outer.compose(inner)`, which input of `outer` each dimension of `inner` feeds.

inner gives                        outer takes                     so
dim0=16, dim1=8                    row=16, column=8                in order
register=4, lane=32 (an inverse)   lane=32, register=4             by name
dim0=256                           offset=256, block=1             in order, passing over sizes of 1
"""

from collections.abc import Mapping, Sequence

from layoutlab.algebra.maps import counted, describe_slot
from layoutlab.errors import Error


def wire(given: Mapping[str, int], taken: Mapping[str, int]) -> Sequence[str | None]:
    """For each of the `given` dimensions, the input that it feeds, or None for a dimension of size 1 left over."""
    if given == taken:
        return list(given)
    for feeds in _candidates(given, taken):
        sizes = [taken[name] if name else 1 for name in feeds]
        if all(size <= room for size, room in zip(given.values(), sizes, strict=True)):
            return feeds
    raise Error(
        f"can't compose: the inner layout gives ({describe_slot(given)}), but the outer one takes "
        f"({describe_slot(taken)}). Each dimension feeds one input that is at least as large; "
        "a.compose(b) is a after b, and b.reshape(...) regroups what b gives"
    )


def _candidates(given: Mapping[str, int], taken: Mapping[str, int]) -> list[list[str | None]]:
    gives, takes = counted(given), counted(taken)
    if gives.keys() & takes.keys():
        by_name = [name if name in taken else None for name in given]
        return [by_name] if takes.keys() <= given.keys() else []
    candidates: list[list[str | None]] = []
    if len(gives) == len(takes):
        partner = dict(zip(gives, takes, strict=True))
        candidates.append([partner.get(name) for name in given])
    if len(given) == len(taken):
        candidates.insert(0, list(taken))
    return candidates
