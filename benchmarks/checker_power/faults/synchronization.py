"""Waits, barriers and rings of buffers, as a pipeliner gets them wrong."""

from benchmarks.checker_power.faults.edits import (
    Edits,
    apply,
    earlier_values,
    edit,
    later,
    like,
    with_attrs,
    with_operand,
)
from layoutlab.ir.attributes import Int
from layoutlab.ir.core import Operation
from layoutlab.ir.enums import enum_word
from layoutlab.ir.match import integer_of, is_a, made_by
from layoutlab.ir.types import I32, TOKEN

_COUNTS = {"ttg.async_wait": "num", "ttng.warp_group_dot_wait": "pendings", "ttng.async_tma_store_wait": "pendings"}
_WAITS_FOR_COPIES = ("ttg.async_wait", "ttng.wait_barrier")
_READERS = ("ttg.local_load", "ttng.warp_group_dot")


def _weakened(op: Operation, *names: str) -> Edits:
    if is_a(op, *names):
        key = _COUNTS[op.name]
        yield from (with_attrs(op, **{key: Int(op.attrs[key] + more, I32)}) for more in (1, 2))


def _without_its_token(wait: Operation) -> Edits:
    """The wait's users take the token that it took, so that it can move or go."""
    if not any(result.users for result in wait.results):
        yield edit()
    elif wait.operands:
        yield edit().replace_uses(wait.result, wait.operands[0])


def copy_wait_weakened(op: Operation) -> Edits:
    yield from _weakened(op, "ttg.async_wait", "ttng.async_tma_store_wait")


def dot_wait_weakened(op: Operation) -> Edits:
    yield from _weakened(op, "ttng.warp_group_dot_wait")


def wait_removed(op: Operation) -> Edits:
    if is_a(op, *_WAITS_FOR_COPIES, "ttng.async_tma_store_wait"):
        yield from (rewrite.erase(op) for rewrite in _without_its_token(op))
    if is_a(op, "ttng.warp_group_dot_wait"):
        yield edit().replace(op, op.operands)


def wait_moved_past_a_read(op: Operation) -> Edits:
    if is_a(op, *_WAITS_FOR_COPIES):
        for reader in [other for other in later(op) if is_a(other, *_READERS)][:3]:
            yield from (rewrite.insert(op, before=next(later(reader))) for rewrite in _without_its_token(op))


def copy_left_out_of_its_group(op: Operation) -> Edits:
    """The group is committed just before its copy, which so joins the next one."""
    if is_a(op, "ttg.async_commit_group") and op.operands and (copy := op.operands[0].producer):
        empty = Operation(op.name, [], [TOKEN])
        yield edit().insert(empty, before=copy).replace(op, empty)


def wrong_slot_of_a_ring(op: Operation) -> Edits:
    """A buffer is indexed by the counter of the ring's other end, or always by 0."""
    if is_a(op, "ttg.memdesc_index") and integer_of(index := op.operands[1]) is None:
        slots = (user.operands[1] for user in op.operands[0].users if is_a(user, "ttg.memdesc_index"))
        visible = set(earlier_values(op)) - {index}
        yield from (with_operand(op, 1, slot) for slot in dict.fromkeys(slots) if slot in visible)
        yield with_operand(op, 1, like(index, 0))


def ring_wraps_early(op: Operation) -> Edits:
    wraps = made_by(op.operands[0], "arith.cmpi") if is_a(op, "arith.select") else None
    if wraps and any(is_a(user, "ttg.memdesc_index") for user in op.result.users):
        yield with_operand(wraps, 1, apply("subi", wraps.operands[1], 1))


def wrong_phase_or_size(op: Operation) -> Edits:
    if is_a(op, "ttng.wait_barrier"):
        phase = op.operands[1]
        yield from (with_operand(op, 1, other) for other in (apply("xori", phase, 1), like(phase, 0)))
    if is_a(op, "ttng.barrier_expect"):
        yield with_attrs(op, size=Int(op.attrs["size"] // 2, I32))


def barrier_or_fence_removed(op: Operation) -> Edits:
    if is_a(op, "gpu.barrier", "ttg.barrier", "ttng.fence_async_shared"):
        yield edit().erase(op)


def buffer_freed_early(op: Operation) -> Edits:
    """Before the loop that uses it."""
    if is_a(op, "ttg.local_dealloc") and (alloc := op.operands[0].producer):
        loops = [other for other in later(alloc) if is_a(other, "scf.for") and op in later(other)]
        yield from (edit().insert(op, before=loop) for loop in loops[:1])


def atomic_split(op: Operation) -> Edits:
    """Into a load, an addition and a store."""
    if is_a(op, "tt.atomic_rmw") and enum_word(op, "atomic_rmw_op") == "fadd" and not op.result.users:
        pointer, value, *mask = op.operands
        total = apply("addf", Operation("tt.load", [pointer, *mask], [value.type]).result, value)
        yield edit().insert(Operation("tt.store", [pointer, total, *mask]), before=op).erase(op)


PLANTERS = (
    copy_wait_weakened, dot_wait_weakened, wait_removed, wait_moved_past_a_read, copy_left_out_of_its_group,
    wrong_slot_of_a_ring, ring_wraps_early, wrong_phase_or_size, barrier_or_fence_removed, buffer_freed_early,
    atomic_split,
)  # fmt: skip
