"""Commits and waits for the copies between global and shared memory that a program's threads make.

    %a = ttg.async_commit_group ...      a copy of 4 instructions
    %b = ttg.async_commit_group ...      a copy of 2
    ttg.async_wait {num = 1}             all but the latest group: a has landed
    ttg.async_wait %a {num = 0}          on NVIDIA both have; on AMD the token may be all that counts
    amdg.async_wait {num_inst = 2}       all but the latest 2 instructions: a has landed, and with 3 it has not

A token is the number of copies that had been started when it was made.
"""

from typing import Any

import numpy as np

from layoutlab.errors import Unsupported
from layoutlab.hardware.slots import bits
from layoutlab.hardware.vectors import longest_vector
from layoutlab.ir.core import Operation, Value
from layoutlab.ir.dialects.amd import amd_names
from layoutlab.ir.types import element_bits
from layoutlab.semantics.addresses.axes.analysis import AxisAnalysis
from layoutlab.semantics.addresses.axes.vectors import vector_limits
from layoutlab.semantics.execution.interpreter import Run
from layoutlab.semantics.execution.numbers import Array
from layoutlab.semantics.execution.registry import ANY_SYNTAX, semantics
from layoutlab.semantics.layouts.verifier import mapped

ANY_SYNTAX.add("rocdl.s.waitcnt")


def token(run: Run) -> Array:
    return np.int64(run.in_flight.copies.started)


@semantics("ttg.async_commit_group")
def _commit(run: Run, op: Operation, *tokens: Any) -> Array:
    run.in_flight.copies.commit()
    return token(run)


@semantics("ttg.async_wait")
def _wait(run: Run, op: Operation, *tokens: Any) -> Array:
    """On AMD, Triton has counted instructions from the tokens alone, and since then counts groups as on NVIDIA.

    Where the text may be from either time, only what both would wait for lands. Up to 3.5, `num` is then overwritten
    with the count of instructions.
    """
    copies, num, context = run.in_flight.copies, int(op.attrs.get("num", 0)), run.context(op)
    if not run.choices.is_late or not tokens or not context.says_amd or context.release.since(3, 8):
        copies.wait(num)
        return np.int64(copies.finished)
    named = max(int(one or 0) for one in tokens)
    counts_instructions = num > 0 and not context.release.since(3, 6) and _landed(run, num) >= named
    copies.finish(named if counts_instructions else min(named, copies.before_latest(num)))
    return np.int64(copies.finished)


@semantics(amd_names("async_wait"))
def _wait_for_instructions(run: Run, op: Operation, *tokens: Any) -> Array:
    run.in_flight.copies.finish(_landed(run, int(op.attrs.get("num_inst", op.attrs.get("num", 0)))))
    return np.int64(run.in_flight.copies.finished)


@semantics(amd_names("memory_counter_wait") + " rocdl.s.waitcnt")
def _wait_for_counter(run: Run, op: Operation) -> None:
    """Loads straight to LDS count among the loads. Those to registers are left out, as Triton leaves them out."""
    loads = op.attrs.get("load") if op.signature else _vmcnt(op)
    if loads is not None:
        run.in_flight.copies.finish(_landed(run, int(loads)))


def _vmcnt(op: Operation) -> int:
    """On gfx9 the counter of loads is in bits 0 to 3, and 14 and 15."""
    words = [word for word in op.syntax or () if isinstance(word, str) and word.isdigit()]
    field = op.attrs.get("bitfield", words[0] if words else None)
    if field is None:
        raise Unsupported(f"{op.title} does not say what it waits for", op.place)
    return int(field) & 15 | (int(field) >> 14 & 3) << 4


@semantics(amd_names("async_tdm_wait async_tdm_intrinsic_wait"))
def _wait_for_tdm(run: Run, op: Operation, *tokens: Any) -> Array:
    """TDM has a counter of its own, so no other copy lands."""
    return np.int64(0)


def _landed(run: Run, outstanding: int) -> int:
    """How many of the copies ever started have landed once only that many instructions are outstanding."""
    copies = run.in_flight.copies
    count = copies.started
    for copy in reversed(copies.unfinished()):
        if outstanding <= 0:
            break
        if copy not in run.instructions:
            run.instructions[copy] = _instructions(copy) if "local" in copy.name else 0
        count, outstanding = count - 1, outstanding - run.instructions[copy]
    return count


def _instructions(copy: Operation) -> int:
    """A thread's elements, a vector at a time. If some warps only repeat others they issue none, so none count."""
    held = next(value for value in copy.operands if value.type.kind == "tensor")
    buffer = next(value for value in copy.operands if value.type.kind == "memdesc")
    if not (layout := mapped(held.type)) or not (steps := bits(layout)):
        raise Unsupported(f"{copy.title} has no layout to count its instructions by", copy.place)
    if not all(steps.warp):
        return 0
    run, dim = max((layout.without_copies().vector_length(dim), dim) for dim in range(len(layout.shape)))
    size = element_bits(buffer.type) or 8
    vector = min(run, longest_vector(size), max(_contiguous(copy, held, dim, size), copy.attrs.get("contiguity", 1)))
    return int(max((1 << sum(map(bool, steps.register))) // vector, 1))


def _contiguous(copy: Operation, held: Value, dim: int, size: int) -> int:
    """The longest vector that Triton knows the addresses and the mask to allow."""
    assert copy.module
    pointer, offsets = (copy.group("ptr")[0], held) if "buffer" in copy.name else (held, None)
    limits = vector_limits(AxisAnalysis(copy.module), pointer, offsets, copy.operand("mask"), dim, max(size // 8, 1))
    return min(limits.values())
