"""Source locations: `loc("kernel.py":12:4)`, `loc("acc"(#loc3))`, `loc(callsite(#loc1 at #loc2))`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from layoutlab.errors import Place
from layoutlab.ir.types import Printable


@dataclass(eq=False, repr=False)
class Location(Printable):
    """`parts` is the text inside `loc(...)`, with inner locations and attributes as objects.

    An alias may be used before the line that defines it, so its `parts` are filled in late.
    """

    parts: tuple[Any, ...] = ()
    file: Place | None = None
    alias: str | None = None

    @property
    def inner(self) -> list[Location]:
        return [part for part in self.parts if isinstance(part, Location)]

    @property
    def frames(self) -> list[Place]:
        """The source positions named here: the innermost call first, the kernel's own line last."""
        found, seen, pending = [], set(), [self]
        while pending:
            location = pending.pop()
            if location not in seen:
                seen.add(location)
                found += [location.file] if location.file else []
                pending += reversed(location.inner)
        return found


def in_definition_order(roots: list[Location]) -> list[Location]:
    """The locations that `roots` reach, each after those that it names (a cycle breaks that order somewhere)."""
    ordered, seen, pending = [], set(), [(root, False) for root in reversed(roots)]
    while pending:
        location, inner_done = pending.pop()
        if inner_done:
            ordered.append(location)
        elif location not in seen:
            seen.add(location)
            pending += [(location, True), *((inner, False) for inner in reversed(location.inner))]
    return ordered
