"""The clean-ups between the phases, and the last one, which also removes what loops and branches pass on in vain."""

from dataclasses import replace

from layoutlab.ir.core import Operation, Value
from layoutlab.ir.effects import is_dead
from layoutlab.ir.flow import carried, is_loop, live
from layoutlab.passes.engine.driver import Driver
from layoutlab.passes.engine.rules import Rewrite
from layoutlab.passes.patterns import FOLDS, canonicalize, control, conversions
from layoutlab.passes.patterns.folding import remove_dead_operation
from layoutlab.semantics.phrases import count

_IDLE_REGIONS = replace(remove_dead_operation, on=frozenset(("scf.for", "scf.if", "scf.while")))
_RULES = (_IDLE_REGIONS, *FOLDS, *conversions.RULES)
_FOR_AND_IF = (
    _IDLE_REGIONS,
    *FOLDS,
    *(replace(rule, on=on) for rule in control.RULES if (on := rule.on & {"scf.for", "scf.if"})),
    control.branch_only_chooses,
    control.empty_else,
)


def clean_up(driver: Driver) -> None:
    driver.record("remove-unused", _remove_unused(driver))
    canonicalize(driver, _RULES, bottom_up=True)


def clean_up_last(driver: Driver) -> None:
    if loops := [op for op in driver.module.walk() if is_loop(op)]:
        used = live(driver.module.op)
        for loop in (loop for loop in loops if loop in used):  # the others go whole, and might not end without
            driver.record("stop-carrying", _stop_carrying(loop, used))
    clean_up(driver)
    if any(op.name.startswith("scf.") for op in driver.module.walk()):
        canonicalize(driver, _FOR_AND_IF, bottom_up=True)


def _remove_unused(driver: Driver) -> Rewrite | None:
    ops = dict.fromkeys(driver.module.walk())
    if not (unused := [op for op in ops if op.results and is_dead(op)]):
        return None
    first, others = unused[0].title, len(unused) - 1
    reason = (
        f"{first} and {count(others, 'other operation')} are no longer used, so they go, with whatever only they used."
        if others
        else f"{first} is no longer used, so it goes, with whatever only it used."
    )
    return Rewrite(reason).erase_dead(unused, ops)


def _stop_carrying(loop: Operation, used: set[Operation | Value]) -> Rewrite | None:
    """Where a loop only computes a value's next value from it, the body may as well use the first one."""
    idle = [(value, first) for value, first, _ in carried(loop) if value not in used and value.used_by]
    if not idle:
        return None
    names = ", ".join(str(value) for value, _ in idle)
    rewrite = Rewrite(f"No result depends on what {loop.title} carries as {names}, so its body stops reading that.")
    return rewrite.replace_all_uses(dict(idle))
