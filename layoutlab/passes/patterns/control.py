"""Folds of control flow: values that need not be carried, and branches and trip counts that are known."""

from collections.abc import Iterable, Mapping, Sequence

from layoutlab.ir.core import Block, Operation, Value
from layoutlab.ir.dialects import FUNCTIONS
from layoutlab.ir.flow import Phi, forwardings, phis, reachable_blocks
from layoutlab.ir.match import definer, integer_of
from layoutlab.passes.engine.rules import Rewrite, rule
from layoutlab.semantics.layouts.context import is_triton2

_LOOPS = "scf.for scf.while"


def _names(phis: Iterable[Phi]) -> str:
    names = [str(phi.values[0]) for phi in phis]
    return ", ".join(names) if len(names) <= 12 else f"{', '.join(names[:8])} and {len(names) - 8:,} more"


def _unused(op: Operation) -> list[Phi]:
    return [phi for phi in phis(op) if not any(value.used_by for value in phi.values)]


@rule(on=_LOOPS)
def dead_carried_value(loop: Operation) -> Rewrite | None:
    """As in MLIR, a value that the body reads is kept, even if only to compute its own next value."""
    if not (dead := _unused(loop)):
        return None
    reason = f"{loop.title} carries {_names(dead)}, which nothing uses in the loop or after it."
    return Rewrite(reason, prune=True).remove_phis(dead)


def _never_changes(loop: Operation, phi: Phi, passed_on: Mapping[Value, Value]) -> bool:
    start, *later = phi.incoming
    if any(passed_on.get(value, value) not in (start, phi.values[0]) for value in later):
        return False
    origin = definer(start)
    is_inside = origin is not None and loop in (origin, *origin.ancestors)
    return not is_inside and all(value.type == start.type for value in phi.values)


@rule(on=_LOOPS)
def unchanging_carried_value(loop: Operation) -> Rewrite | None:
    """The body of an `scf.while` gets the value under another name, from the condition."""
    carried = phis(loop)
    passed_on = {phi.values[0]: phi.incoming[0] for phi in carried if len(phi.uses) == 1}
    if not (fixed := [phi for phi in carried if _never_changes(loop, phi, passed_on)]):
        return None
    rewrite = Rewrite(f"{loop.title} never changes {_names(fixed)}, so the starting value is used.", prune=True)
    starts = {value: phi.incoming[0] for phi in fixed for value in phi.values}
    return rewrite.replace_all_uses(starts).remove_phis(fixed)


@rule(on=_LOOPS)
def twin_carried_values(loop: Operation) -> Rewrite | None:
    """The MLIR in Triton 2 is older than this fold."""
    firsts: dict[tuple[Value, ...], Phi] = {}
    twins: dict[Phi, Phi] = {}
    kept: dict[Value, Value] = {}
    for phi in () if is_triton2(loop) else forwardings(loop)[-1].phis:
        if (first := firsts.setdefault(tuple(kept.get(value, value) for value in phi.incoming), phi)) is not phi:
            twins[phi] = first
            kept.update(zip(phi.values, first.values, strict=True))
    if not twins:
        return None
    originals = dict.fromkeys(twins.values())
    each = "one of them" if len(originals) == 1 else "one of each"
    reason = (
        f"{loop.title} starts and updates {_names(twins)} just as it does {_names(originals)}, so it carries {each}."
    )
    return Rewrite(reason, prune=True).replace_all_uses(kept).remove_phis(list(twins))


def _inline(rewrite: Rewrite, op: Operation, block: Block, arguments: Sequence[Value] = ()) -> Rewrite:
    given = dict(zip(block.args, arguments, strict=True))
    results = [given.get(value, value) for value in block.terminator.operands]
    return rewrite.replace_all_uses(given).insert(*block.ops[:-1], before=op).replace(op, results)


def _trip_count(loop: Operation) -> int | None:
    if loop.operands[0] is loop.operands[1]:
        return 0
    lower, upper, step = map(integer_of, loop.operands[:3])
    if lower is None or upper is None or step is None or step <= 0 or "unsignedCmp" in loop.attrs:
        return None
    return max(0, -((lower - upper) // step))


@rule(on="scf.for")
def short_loop(loop: Operation) -> Rewrite | None:
    trips = _trip_count(loop)
    if trips == 0:
        return Rewrite(f"{loop.title} never runs, so it goes.", prune=True).replace(loop, loop.operands[3:])
    if trips != 1:
        return None
    rewrite = Rewrite(f"{loop.title} runs once, so its body takes its place.", prune=True)
    return _inline(rewrite, loop, loop.body, [loop.operands[0], *loop.operands[3:]])


@rule(on="scf.if")
def known_branch(op: Operation) -> Rewrite | None:
    condition = integer_of(op.operands[0])
    if condition is None:
        return None
    rewrite = Rewrite(f"The condition of {op.title} is always {str(bool(condition)).lower()}.", prune=True)
    taken = op.regions[0 if condition else 1]
    return _inline(rewrite, op, taken[0]) if taken else rewrite.erase(op)


@rule(on="scf.if")
def unused_branch_result(op: Operation) -> Rewrite | None:
    if not (dead := _unused(op)):
        return None
    return Rewrite(f"Nothing uses {_names(dead)}, so {op.title} need not give it.", prune=True).remove_phis(dead)


@rule(on="scf.if")
def branch_only_chooses(op: Operation) -> Rewrite | None:
    """A result for which neither side computes anything is an `arith.select`, or the one value that both give."""
    chosen = [phi for phi in phis(op) if not any(_is_made_in(op, value) for value in phi.incoming)]
    if not chosen:
        return None
    rewrite = Rewrite(f"{op.title} only chooses {_names(chosen)} from values that are there before it.", prune=True)
    results = {}
    for phi in chosen:
        value, other = phi.incoming
        if value is not other:
            select = Operation("arith.select", [op.operands[0], value, other], [value.type])
            value, rewrite = select.result, rewrite.insert(select, before=op)
        results[phi.values[0]] = value
    return rewrite.replace_all_uses(results).remove_phis(chosen)


def _is_made_in(op: Operation, value: Value) -> bool:
    return value.producer is not None and value.producer.parent is op


@rule(on="scf.if")
def empty_else(op: Operation) -> Rewrite | None:
    otherwise = op.regions[1] if len(op.regions) > 1 else ()
    if op.results or not otherwise or len(otherwise[0].ops) > 1:
        return None
    rewrite = Rewrite(f"The else of {op.title} does nothing, so it goes.").erase(otherwise[0].terminator)
    return rewrite.set_blocks(op, (), region=1)


@rule(on=FUNCTIONS)
def unreachable_blocks(function: Operation) -> Rewrite | None:
    reached = set(reachable_blocks(function.blocks))
    lost = [op for block in function.blocks if block not in reached for op in block.ops]
    if not lost or any(block.terminator.signature is None for block in reached):  # it may branch anywhere
        return None
    name = function.attrs["sym_name"]
    rewrite = Rewrite(f"No branch reaches {len(lost)} of the operations in @{name}, so their blocks go.", prune=True)
    for inner in (inner for op in lost for inner in op.walk()):
        rewrite.set_operands(inner, [])
    for op in lost:
        rewrite.erase(op)
    return rewrite.set_blocks(function, [block for block in function.blocks if block in reached])


RULES = (
    short_loop, dead_carried_value, unchanging_carried_value, twin_carried_values, known_branch, unused_branch_result,
    unreachable_blocks,
)  # fmt: skip
