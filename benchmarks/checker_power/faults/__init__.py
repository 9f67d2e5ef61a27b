"""The planters, a module for each kind of fault, and the sites at which they apply.

site = Site("width", "offset in i16", "tut03_matmul.cuda90.ttgir", line=57, variant=0)
plant(module, site)     # the module's text, with that line's offset passed through an i16
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from benchmarks.checker_power.faults import bounds, harmless, layout, precision, sign, simple, synchronization, width
from benchmarks.checker_power.faults.edits import Planter
from layoutlab.ir.core import Module, Operation
from layoutlab.passes.engine.driver import Driver

HARMLESS = "harmless"
KINDS: dict[str, dict[str, Planter]] = {
    kind.__name__.rpartition(".")[2]: {planter.__name__.replace("_", " "): planter for planter in kind.PLANTERS}
    for kind in (layout, width, sign, precision, bounds, synchronization, simple, harmless)
}


class Site(NamedTuple):
    kind: str
    fault: str
    file: str
    line: int
    variant: int


def _by_line(module: Module) -> dict[int, Operation]:
    return {op.place.line: op for op in module.walk() if op.place}


def sites(module: Module, file: str) -> Iterator[Site]:
    ops = _by_line(module)
    for kind, planters in KINDS.items():
        for fault, planter in planters.items():
            for line, op in ops.items():
                yield from (Site(kind, fault, file, line, variant) for variant, _ in enumerate(planter(op)))


def plant(module: Module, site: Site) -> str:
    """The edited text. It is not verified: whether it is valid is for Triton to say."""
    driver = Driver(module)
    edits = KINDS[site.kind][site.fault](_by_line(driver.module)[site.line])
    driver.record(site.fault, next(islice(edits, site.variant, None)))
    return str(driver.module)
