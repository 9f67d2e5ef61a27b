"""Approximations that runs take for the true function, so that none can show what a coarser one loses.

tt.dot, inputPrecision = ieee       becomes     inputPrecision = bf16x3
__nv_sinf                           becomes     __nv_fast_sinf
tt.precise_divf                     becomes     arith.divf, which Triton computes to two units in the last place

`tt.approx_divf` may stand for `arith.divf`: it is as exact, but for huge divisors, and runs show what it does to those.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from layoutlab.ir.core import Operation
from layoutlab.ir.flow import reachable
from layoutlab.ir.match import is_a
from layoutlab.semantics.checking.comparison.allowance import live_operations, multiplies_f32
from layoutlab.semantics.checking.verdict import placed
from layoutlab.semantics.execution.rounding import dot_precision, fast_math

_SPLITS = ("ieee", "bf16x6", "tf32x3", "bf16x3")
"""From the most precise down."""
_FAST = re.compile(r"_(fast|native)_")
_PRECISE = {"arith.divf": "tt.precise_divf", "tt.approx_divf": "tt.precise_divf", "math.sqrt": "tt.precise_sqrt"}


def coarser_approximation(before: Operation, after: Operation) -> str | None:
    old, new = (Counter(_ranks(function)) for function in (before, after))
    for rank in sorted(new - old):
        if any(finer < rank for finer in old - new):
            return f"a product now has the input precision {_SPLITS[rank]}, whose error runs cannot show"
    for op in _new_approximations(live_operations(before), live_operations(after)):
        return f"{placed(op)} is an approximation where the first module has none, and runs cannot show its error"
    return None


def _ranks(function: Operation) -> Iterator[int]:
    dots = (op for op in reachable(function) if is_a(op, "tt.dot") and multiplies_f32(op))
    return (_SPLITS.index(precision) for op in dots if (precision := dot_precision(op)) in _SPLITS)


def _function(op: Operation) -> str:
    return str(op.attrs.get("symbol", op.name))


def _new_approximations(before: Sequence[Operation], after: Sequence[Operation]) -> Iterator[Operation]:
    """A copy of one that was there is not new, unless something is gone in its place. `afn` and `arcp` allow one."""
    old, new = Counter(map(_function, before)), Counter(map(_function, after))
    gained, lost = new - old, old - new
    is_allowed = any(_function(op) in lost and fast_math(op) & {"afn", "arcp"} for op in before)
    for op in (op for op in after if _function(op) in gained and not is_allowed):
        name = _function(op)
        is_fast = _FAST.search(name) and (name not in old or _FAST.sub("_", name) in lost)
        if is_fast or (_PRECISE.get(name) in lost and str(op.result.type.element) == "f32"):
            yield op
