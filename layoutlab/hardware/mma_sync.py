"""The PTX instruction that an `nvgpu.mma.sync` of a given shape and MLIR element types stands for."""

from functools import cache

from layoutlab.errors import Unsupported
from layoutlab.hardware.instructions import Instruction, instructions

_INPUTS = {"f16": "f16", "bf16": "bf16", "f32": "tf32", "f64": "f64", "i8": "s8", "i4": "s4"}


@cache
def native(shape: tuple[int, ...], a: str, b: str, c: str) -> Instruction:
    """`shape` is (m, n, k). Raises `Unsupported`, naming the shapes that exist, where PTX has none."""
    types = [_INPUTS.get(a), _INPUTS.get(b), "s32" if c == "i32" else c]
    family = [
        each for each in instructions("mma.sync") if each.blocks == 1 and [each.types[name] for name in "abc"] == types
    ]
    if not family:
        raise Unsupported(f"no mma.sync multiplies {a} by {b} into {c}")
    for each in family:
        if each.shape == shape:
            return each
    wanted, *others = ("m{}n{}k{}".format(*each) for each in [shape, *(each.shape for each in family)])
    raise Unsupported(f"PTX has no {types[0]} mma.sync of shape {wanted}, only {', '.join(others)}; unroll it to one")
