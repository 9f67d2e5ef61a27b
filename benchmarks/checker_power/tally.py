"""The checker's answers for a pool, and their table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import layoutlab as ll
from benchmarks.checker_power import kernels
from benchmarks.checker_power.faults import HARMLESS, KINDS, Site
from benchmarks.checker_power.pools import Row

STATUSES = ("differs", "unknown", "tested", "proved")
TARGET = 0.97
UNEDITED = "no edit"


class Answer(NamedTuple):
    site: Site
    status: str
    reason: str

    @property
    def agrees(self) -> bool:
        return self.status in ("tested", "proved")

    @property
    def is_control(self) -> bool:
        return self.site.kind == HARMLESS

    @property
    def is_right(self) -> bool:
        return self.agrees if self.is_control else self.status == "differs"


def answer(site: Site, before: str, after: str) -> Answer:
    """A mutant that layoutlab refuses to load counts as unknown."""
    try:
        verdict = ll.check(ll.parse(before, name="before"), ll.parse(after, name="after"))
    except ll.Error as error:
        return Answer(site, "unknown", f"refused: {error}")
    return Answer(site, verdict.status, verdict.reason)


def answer_for(row: Row) -> Answer:
    before = kernels.text(row.site.file)
    return answer(row.site, before, before if row.site.fault == UNEDITED else row.text())


def unedited(rows: Sequence[Row]) -> list[Row]:
    """Each kernel against itself: were that unknown, its mutants' `unknown` would mean nothing."""
    return [Row(Site(HARMLESS, UNEDITED, file, 0, 0), "", "") for file in sorted({row.site.file for row in rows})]


def table(answers: Sequence[Answer]) -> Iterator[str]:
    yield "| fault | planted | `differs` | `unknown` | `tested` | `proved` |\n|---|---|---|---|---|---|"
    for kind in KINDS:
        if of_kind := [each for each in answers if each.site.kind == kind]:
            yield _line(f"**{kind}**", of_kind)
        for fault in (*KINDS[kind], UNEDITED):
            if of_fault := [each for each in of_kind if each.site.fault == fault]:
                yield _line(fault, of_fault)


def _line(title: str, answers: Sequence[Answer]) -> str:
    counts = Counter(each.status for each in answers)
    return f"| {title} | {len(answers)} | {' | '.join(str(counts[status]) for status in STATUSES)} |"


def summary(answers: Sequence[Answer]) -> str:
    faults = Counter(each.status for each in answers if not each.is_control)
    controls = [each.agrees for each in answers if each.is_control]
    return (
        f"Of {faults.total()} faults, {faults['differs'] + faults['unknown']} did not agree: {faults['differs']} "
        f"differ and {faults['unknown']} are unknown. Missed: {faults['tested']} tested and {faults['proved']} proved. "
        f"Of {len(controls)} controls, {sum(controls)} agree."
    )


def meets_target(answers: Sequence[Answer]) -> bool:
    """At least 97% of the faults don't agree and none is proved; as many controls agree and none differs."""
    faults, controls = ([each for each in answers if each.is_control == which] for which in (False, True))
    return (
        sum(not each.agrees for each in faults) >= TARGET * len(faults)
        and sum(each.agrees for each in controls) >= TARGET * len(controls)
        and all(each.status != "proved" for each in faults)
        and all(each.status != "differs" for each in controls)
    )
