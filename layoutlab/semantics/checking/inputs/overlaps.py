"""Launches whose pointers or memrefs overlap. They are made only on request, since compilers assume that none do.

For each argument that is written and each other that is used, the two start at the same address, one element apart,
and so that the last elements that are accessed coincide. One program runs, since several would race.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from layoutlab.ir.types import Pointer, Type
from layoutlab.semantics.checking.comparison.outcomes import Stored
from layoutlab.semantics.checking.inputs.launches import Launch, Overlap
from layoutlab.semantics.execution.memory import GeneratedRegion

if TYPE_CHECKING:
    from layoutlab.semantics.checking.testing import Trial


def overlapping(trial: Trial) -> Iterator[Launch]:
    for launch in trial.useful[:2] if trial.options.overlap else ():
        like = replace(launch, grid=(1, 1, 1)) if trial.launches.grid_varies else launch
        regions = _regions(trial, launch)
        pairs = [(a, b) for a in regions for b in regions if a != b and len(regions[a].written())]
        pairs = [(a, b) for a, b in pairs if a < b or (b, a) not in pairs]
        yield from (_apart(like, a, b, 0) for a, b in pairs)
        for a, b in pairs:
            size = max(regions[a].size, regions[b].size)
            ends = (regions[a].reach[1] - regions[b].reach[1]) // size * size
            yield from (_apart(like, a, b, distance) for distance in sorted({size, -size, ends} - {0}))


def _regions(trial: Trial, launch: Launch) -> dict[int, GeneratedRegion]:
    """By position, the generated memory that the first function uses."""
    found = {one.name: one.region for one in trial.outcome(trial.before, launch).outputs if isinstance(one, Stored)}
    regions = {at: found.get(str(arg)) for at, arg in enumerate(trial.before.function.body.args) if _is_plain(arg.type)}
    return {at: one for at, one in regions.items() if isinstance(one, GeneratedRegion) and one.reach != (0, 0)}


def _is_plain(type_: Type) -> bool:
    if isinstance(type_, Pointer):
        return not type_.pointee.shape
    return type_.kind == "memref" and type_.encoding is None and getattr(type_, "ranked", True)


def _apart(like: Launch, first: int, second: int, distance: int) -> Launch:
    """`second` starts that many bytes after `first`."""
    overlap = Overlap(second, first, distance) if distance >= 0 else Overlap(first, second, -distance)
    return replace(like, overlap=overlap)
