"""The recorded pools: for each seed, a table of confirmed faults and of harmless edits.

A row has a site, a checksum of the edited text, and how the GPU showed the fault. It holds none of the kernel's text.
"""

import csv
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import chain, zip_longest
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.checker_power import kernels
from benchmarks.checker_power.faults import HARMLESS, KINDS, Site, plant

POOLS = Path(__file__).parent / "pools"
IN_A_POOL = dict.fromkeys(KINDS, 36) | {"simple": 24, HARMLESS: 24}
REJECTED, SAME, UNDECIDED = "rejected by Triton", "no difference", "undecided"


class Row(NamedTuple):
    site: Site
    checksum: str
    outcome: str

    @property
    def serves(self) -> bool:
        """A fault must have shown on the GPU, and a harmless edit must not."""
        if self.site.kind == HARMLESS:
            return self.outcome == SAME
        return not self.outcome.startswith((REJECTED, SAME, UNDECIDED))

    def text(self) -> str:
        """The very text that the GPU ran."""
        text = plant(kernels.module(self.site.file), self.site)
        if checksum(text) != self.checksum:
            raise ValueError(f"{self.site} no longer gives the text that was confirmed; record the pool again")
        return text


def checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"


def read(path: Path) -> list[Row]:
    with path.open(newline="") as table:
        return [
            Row(Site(kind, fault, file, int(line), int(variant)), *rest)
            for kind, fault, file, line, variant, *rest in csv.reader(table, delimiter="\t")
        ]


def write(path: Path, rows: Iterable[Row]) -> None:
    with path.open("w", newline="") as table:
        csv.writer(table, delimiter="\t", lineterminator="\n").writerows((*site, *rest) for site, *rest in rows)


def in_turns(rows: Iterable[Row], key: Callable[[Row], Hashable]) -> list[Row]:
    """One of each group, then another of each, and so on: any first part is as balanced as it can be."""
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return [row for row in chain.from_iterable(zip_longest(*groups.values())) if row]


def deal(rows: list[Row], seeds: list[int]) -> dict[int, list[Row]]:
    """`rows` are in the order in which they were drawn."""
    dealt: dict[int, list[Row]] = {seed: [] for seed in seeds}
    for kind, count in IN_A_POOL.items():
        chosen = in_turns((row for row in rows if row.site.kind == kind and row.serves), lambda row: row.site.fault)
        chosen = sorted(chosen[: count * len(seeds)], key=lambda row: row.site.fault)
        for at, seed in enumerate(seeds):
            dealt[seed] += in_turns(chosen[at :: len(seeds)], lambda row: row.site.fault)
    return {seed: in_turns(pool, lambda row: row.site.kind) for seed, pool in dealt.items()}


def pool(seed: int) -> list[Row]:
    """The pool of this seed. Any other seed draws one from all of them, and so brings no new faults."""
    if (path := POOLS / f"{seed}.tsv").exists():
        return read(path)
    rows = [row for path in sorted(POOLS.glob("*.tsv")) for row in read(path)]
    return deal(Random(seed).sample(rows, len(rows)), [seed])[seed]
