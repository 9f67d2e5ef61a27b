"""Which operations round, and how far a correct compiler may move each result.

    %s = arith.addf %a, %b : f32        with 1000.25 and -1000.0

The result, 0.25, is exact. But had the sum been taken in another order it might have lost a unit in the last place of
1000, so its error is measured against its `terms`, 2000.25. `execute` adds no error. The checker repeats a run with
`Noise`, to learn how far the roundings of a function can move its results.
"""

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from layoutlab.hardware.targets import amd_arch
from layoutlab.ir.core import Operation
from layoutlab.ir.declaration import in_dialect
from layoutlab.ir.dialects import EXTERNS, having
from layoutlab.ir.enums import enum_word
from layoutlab.ir.types import Descriptor, Type
from layoutlab.ir.vectors import combining_kind
from layoutlab.semantics.execution.numbers import (
    Array,
    bits_of,
    dtype_of,
    epsilon,
    is_float,
    limits,
    real,
    scrambled,
    width,
)
from layoutlab.semantics.layouts.context import context_of
from layoutlab.semantics.layouts.tensor_cores import input_precision

Kind = Literal["sum", "product", "fma", "dot", "function", "cast"]
NEAREST = "to_nearest_even"

_EXACT = f"""{in_dialect("arith", "negf remf maxf minf maximumf minimumf maxnumf minnumf flush_denormals")} tt.clampf
    {in_dialect("math", "absf ceil floor round roundeven trunc copysign")}"""
_ON_TENSOR_CORES = in_dialect("ttng", "warp_group_dot dot_async tc_gen5_mma")
_FOLDS = ("vector.reduction", "vector.multi_reduction")
_NAMES: dict[Kind, str] = {
    "function": " ".join([*having("float_arithmetic") - set(_EXACT.split()), *EXTERNS, "math.fpowi", "math.sincos"]),
    "sum": f"""arith.addf arith.subf tt.atomic_rmw amdg.buffer_atomic_rmw amdgpu.buffer_atomic_rmw
        tt.descriptor_reduce ttng.async_tma_reduce {" ".join(_FOLDS)}""",
    "product": "arith.mulf",
    "fma": "math.fma vector.fma vector.outerproduct ttng.packed_arith",
    "dot": f"tt.dot tt.dot_scaled {_ON_TENSOR_CORES} ttng.tc_gen5_mma_scaled vector.contract nvgpu.mma.sync",
    "cast": f"{in_dialect('arith', 'truncf convertf scaling_truncf sitofp uitofp')} tt.fp_to_fp",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_ELEMENTARY = frozenset(name for name, kind in _KINDS.items() if kind == "function" and "div" not in name)
_ALL_FLAGS = frozenset({"reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"})
_DIRECTED_CALL = re.compile(r"_(r[zdu])$")
_TF32_BITS = 0xFFFFE000


def rounding_kind(op: Operation) -> Kind | None:
    """None if `op` rounds no floats."""
    kind = _KINDS.get(op.name) if op.signature else None
    if not kind or not is_float(rounded_type(op)):
        return None
    return "product" if op.name in _FOLDS and combining_kind(op) == "mul" else kind


def rounded_type(op: Operation) -> Type:
    """The element type of what `op` computes, be that a result or the contents of a buffer."""
    if op.name.startswith("ttng.tc_gen5"):
        return op.group("c")[0].type.element
    element = (op.results or op.operands)[0].type.element
    return element.block.element if isinstance(element, Descriptor) else element


def rounding_mode(op: Operation) -> str:
    """`NEAREST`, or the word that `op` has for another mode."""
    if directed := _DIRECTED_CALL.search(str(op.attrs.get("symbol", ""))):
        return directed[1]
    mode = next((enum_word(op, key) for key in ("rounding", "roundingmode") if key in op.attrs), NEAREST)
    return NEAREST if mode == "rtne" else mode


def fast_math(op: Operation) -> frozenset[str]:
    """Its flags, with `fast` spelt out."""
    return _flags(getattr(op.attrs.get("fastmath"), "text", ""))


@cache
def _flags(text: str) -> frozenset[str]:
    words = frozenset(text.replace(",", " ").split())
    return _ALL_FLAGS if "fast" in words else words & _ALL_FLAGS


def dot_precision(dot: Operation) -> str:
    """How a product treats its operands: "ieee", "tf32", or a split such as "bf16x3". Only f32 has a choice.

    wgmma and tcgen05 have no other way to multiply f32. A `tt.dot` that allows tf32 gets it where the target has it.
    """
    if str(dot.operands[0].type.element) != "f32":
        return "ieee"
    if dot.name in _ON_TENSOR_CORES.split() or "tf32Enabled" in dot.attrs:
        return "tf32"
    precision = input_precision(dot)
    return "ieee" if precision == "tf32" and not _has_tf32(dot) else precision


def _has_tf32(op: Operation) -> bool:
    """Of AMD's GPUs only CDNA 3 has it, as xf32."""
    context = context_of(op)
    if context.says_amd:
        return str(amd_arch(context.stated["target"])).startswith("gfx94")
    return (context.capability or 80) >= 80


def to_tf32(value: Array, carry: Array = 0) -> Array:
    """f32 with ten bits of fraction. The other thirteen are cut off once `carry` has been added to them."""
    cut = np.asarray(bits_of(value) + np.uint32(carry) & np.uint32(_TF32_BITS)).view(np.float32)
    return np.where(np.isnan(value), value, cut)


def is_inexact(op: Operation | None, exact: Array, result: Array) -> bool:
    """Doubles can't show that a double was rounded, so one counts as rounded if it needs more bits than an f32 has.

    Nor can they show that the exponential of 1e-40 is not 1.
    """
    if op and op.name in _ELEMENTARY:
        return True
    held = exact.astype(np.float32) if result.dtype == np.float64 else result
    return bool(((real(held) != exact) & (exact == exact)).any())


class Excess(NamedTuple):
    """Results that a type's range doesn't hold. Two of these are equal only if they are about the same numbers."""

    kind: Kind
    element: Type
    is_overflow: bool
    checksum: int


def excesses(op: Operation, exact: Array, result: Array, element: Type) -> list[Excess]:
    """Where `result` has overflowed, and where it has lost bits below the least normal number."""
    is_double, held = result.dtype == np.float64, real(result)
    above = ~np.isfinite(held) & (~np.isnan(exact) if is_double else np.isfinite(exact))
    below = (np.abs(exact) < limits(element).least_normal) & (exact != (0 if is_double else held))
    return [
        Excess(rounding_kind(op) or "cast", element, where is above, int(scrambled(bits_of(exact[where]), 0).sum()))
        for where in (above, below)
        if where.any()
    ]


@dataclass(frozen=True)
class Noise:
    """Errors in the results of `ops`. A `seed` and its negative give opposite ones.

    Each error is a few times what one rounding can cause, so that a few runs cover what any order of the operations
    gives. `is_slight` errors are of a rounding's own size, and those of the `steady` operations are then all one way.
    The `uncut` products may keep the bits that tf32 drops.
    """

    seed: int = 0
    ops: frozenset[Operation] = frozenset()
    is_slight: bool = False
    steady: tuple[Operation, ...] = ()
    uncut: tuple[Operation, ...] = ()

    def disturbed(self, op: Operation, exact: Array, element: Type, terms: Array, moment: int) -> Array:
        """`exact` with an error in proportion to `terms`. Subnormal numbers have the error of the least normal one."""
        unit = epsilon(element) * np.where(terms == 0, 0, np.maximum(terms, limits(element).least_normal))
        if rounding_kind(op) == "cast":
            unit = np.where(real(exact.astype(dtype_of(element))) == exact, 0, unit)
        elif not self.is_slight:
            unit = unit * (16 if width(element) >= 32 else 2)
        if op in self.steady:
            error = self.factor(self.steady.index(op), 0) / 2 * (np.sign(exact) if self.seed % 2 else 1)
        else:
            error = self.factor(np.arange(exact.size).reshape(exact.shape), moment)
        return np.where(np.isfinite(exact), exact + error * unit, exact)

    def factor(self, keys: Array, moment: int) -> Array:
        """For each key a number between 1/2 and 1, or its negative."""
        random = scrambled(keys, 64 * moment + abs(self.seed))
        return np.sign(self.seed) * (random % 2 * 2 - 1) * (0.5 + random / 2**32)
