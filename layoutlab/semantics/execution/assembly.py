"""Inline assembly. What it computes is not known, but if it is pure, each element depends only on the operands' own.

So the checker runs it as one made-up function, a hash of the text and of those elements. Two modules that have the
same assembly then agree just where they give it the same operands, and do the same with its results.
"""

import re
import zlib
from typing import Any

import numpy as np

from layoutlab.errors import Unsupported
from layoutlab.ir.core import Operation
from layoutlab.ir.flow import reachable
from layoutlab.ir.match import is_a
from layoutlab.ir.types import Type
from layoutlab.semantics.execution.control import given
from layoutlab.semantics.execution.interpreter import Run
from layoutlab.semantics.execution.numbers import Array, bits_of, converted, is_float, is_number, real, scrambled, width
from layoutlab.semantics.execution.registry import semantics
from layoutlab.semantics.execution.rounding import to_tf32

ASSEMBLY = "tt.elementwise_inline_asm"
_DEPENDENT_LAUNCH = re.compile(r"\s*griddepcontrol\.(\w+);\s*(//.*)?")
"""How Triton spelt `tt.grid_dependency_wait` and its twin, before they were operations."""
_TO_TF32 = re.compile(r"cvt\.rna\.tf32\.f32 \$0, \$1;")
"""Triton itself writes this, to split the operands of a tf32x3 product."""
_KNOWS_ITS_LANE = re.compile(
    r"%(tid|warp)|\b(shfl|vote|redux|match|elect|activemask|movmatrix|w?g?mma)\b|_dpp|lane|mbcnt|permute|swizzle"
)


def identity(op: Operation) -> str:
    """All that decides which function it is."""
    words = [op.attrs.get(key) for key in ("asm_string", "constraints", "packed_element", "pure")]
    types = [[str(value.type.element) for value in values] for values in (op.operands, op.results)]
    return f"{list(map(str, words))} {types}"


def assembly_in(function: Operation) -> dict[str, Operation]:
    """By `identity`, the assembly that does something that is not known."""
    ops = [op for op in reachable(function) if is_a(op, ASSEMBLY) and not rounds_to_tf32(op)]
    return {identity(op): op for op in ops if op.attrs.get("pure") is not True or any(v.users for v in op.results)}


def dependent_launch(op: Operation) -> str | None:
    """ "wait" or "launch_dependents", if it is the assembly for that."""
    found = is_a(op, ASSEMBLY) and _DEPENDENT_LAUNCH.fullmatch(str(op.attrs["asm_string"]))
    return found[1] if found else None


def rounds_to_tf32(op: Operation) -> bool:
    is_f32 = [str(value.type.element) for value in op.operands + op.results] == ["f32", "f32"]
    return is_f32 and bool(_TO_TF32.fullmatch(str(op.attrs["asm_string"])))


@semantics(ASSEMBLY)
def _assembly(run: Run, op: Operation, *operands: Array) -> Any:
    if dependent_launch(op):
        return given(op, [converted(np.zeros(result.type.shape), result.type.element) for result in op.results])
    if rounds_to_tf32(op):  # to ten bits, ties away from zero
        return to_tf32(operands[0], 0x1000)
    if not run.invents_assembly:
        raise Unsupported(f"{op.title} has no semantics here", op.place)
    if op.attrs.get("pure") is not True or not all(is_number(result.type.element) for result in op.results):
        raise Unsupported(f"{op.title} has side effects or gives pointers, so no function can stand for it", op.place)
    if found := _KNOWS_ITS_LANE.search(str(op.attrs["asm_string"])):
        raise Unsupported(f"{op.title} uses {found[0]}, so it is no function of each element alone", op.place)
    keys = np.full(op.results[0].type.shape, zlib.crc32(identity(op).encode()))
    for value, operand in zip(op.operands, operands, strict=True):
        is_nan = is_float(value.type.element) and np.isnan(real(operand))  # a NaN's bits are not modelled
        keys = scrambled(np.where(is_nan, 1, bits_of(operand)), 0) << 31 | scrambled(keys, 1)
    return given(op, [_result(scrambled(keys, 2 + at), result.type.element) for at, result in enumerate(op.results)])


def _result(random: Array, element: Type) -> Array:
    """Moderate numbers. An integer may be cast to floats, so each of its bytes is that of one near 1."""
    if is_float(element):
        return converted((1 + random % 63) / 32, element)
    return converted((random & 0x03030303) + 0x3C3C3C3C if width(element) > 8 else random % 64, element)
