"""Which of the first function's roundings the second may make differently. Nothing else lets two floats differ.

    before   %p = arith.mulf %x, %y;  %s = arith.addf %p, %z;  %h = arith.truncf %s : f32 to f8E5M2
    after    %s = math.fma %x, %y, %z;                         %h = arith.truncf %s : f32 to f8E5M2

Here %p and %s may move by a few units in the last place of an f32. %h has no allowance of its own, since both make
that rounding: it may be one step off only where %s is next to a midpoint.

    arithmetic       may be reordered, fused or done in more bits, unless it is the only operation of its type
    a cast, or tf32  may be left out, where the second function has fewer of them and no coarser one in their place
    a residual       keeps every rounding that it comes from (residuals.py)

Where the second function makes the same roundings, and one number in them is another, nothing has an allowance.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Set
from functools import cached_property

from layoutlab.ir.attributes import Dense
from layoutlab.ir.core import Operation
from layoutlab.ir.flow import live, reachable
from layoutlab.ir.match import behind, is_a, literal_of, made_by
from layoutlab.ir.numbers import bits_of_float
from layoutlab.ir.types import Scalar, Type
from layoutlab.semantics.checking.comparison.residuals import COPIES, deliberate_roundings
from layoutlab.semantics.execution.assembly import ASSEMBLY, rounds_to_tf32
from layoutlab.semantics.execution.numbers import epsilon, is_float
from layoutlab.semantics.execution.rounding import (
    NEAREST,
    Excess,
    Kind,
    Noise,
    dot_precision,
    fast_math,
    rounded_type,
    rounding_kind,
    rounding_mode,
)

_TF32 = Scalar("tf32")
_SINGLE_STEPS = ("arith.addf", "arith.subf", "arith.mulf")


def live_operations(function: Operation) -> list[Operation]:
    """Of a function and those that it calls. A rewrite may leave what it replaced lying there."""
    ops = reachable(function)
    alive = set().union(*(live(op) for op in ops if op.has("function")))
    return [op for op in ops if op in alive]


class Roundings:
    """The operations of one function that round."""

    def __init__(self, function: Operation) -> None:
        self.function, self.ops = function, live_operations(function)
        self.kinds = {op: kind for op in self.ops if (kind := rounding_kind(op))}
        self.casts = Counter(rounded_type(op) for op, kind in self.kinds.items() if kind == "cast")
        self.arithmetic = Counter(rounded_type(op) for op, kind in self.kinds.items() if kind != "cast")
        self.precisions = {op: dot_precision(op) for op, kind in self.kinds.items() if kind == "dot"}
        self.directed = {(rounding_mode(op), rounded_type(op)) for op in self.kinds if rounding_mode(op) != NEAREST}

    @cached_property
    def chains(self) -> set[tuple[Kind, Type]]:
        """The sums and products that have more than one order. `reassoc` may turn one into the other, as in e^x e^y."""
        counts = Counter[tuple[Kind, Type]]()
        for op, kind in self.kinds.items():
            repeats = (
                kind == "dot" or op.parent is not self.function or op.name.endswith(("reduction", "_rmw", "reduce"))
            )
            is_free = "reassoc" in fast_math(op)
            for link in _links(op, "fma" if is_free else kind):
                counts[link, rounded_type(op)] += 1 + (repeats or is_free)
        return {key for key, count in counts.items() if count > 1}

    @cached_property
    def finer_than_tf32(self) -> int:
        """Its products of whole f32s, and its operands that are rounded to tf32 instead of being cut."""
        whole = [op for op, name in self.precisions.items() if name != "tf32" and multiplies_f32(op)]
        return len(whole) + sum(is_a(op, ASSEMBLY) and rounds_to_tf32(op) for op in self.ops)

    def constant_bits(self, element: Type, is_wanted: Callable[[float], bool]) -> list[int]:
        """Of its float constants of that type."""
        values = [
            op.attrs["value"] for op in self.ops if is_a(op, "arith.constant") and op.result.type.element == element
        ]
        numbers = [number for value in values for number in (value.values if isinstance(value, Dense) else [value])]
        assert isinstance(element, Scalar)
        return [bits_of_float(one, element) for one in numbers if isinstance(one, float) and is_wanted(one)]

    @cached_property
    def outline(self) -> list[Hashable]:
        """Its roundings in order: each one's name, type and flags, and then a float or a name for each operand."""
        found: list[Hashable] = []
        for op in self.kinds:
            found.append((op.name, rounded_type(op), fast_math(op)))
            for value in (behind(value, COPIES) for value in op.operands):
                number = literal_of(value)
                found.append(number if isinstance(number, float) else value.producer and value.producer.name)
        return found


def _links(op: Operation, kind: Kind) -> tuple[Kind, ...]:
    """Which chains an operation can be a link of."""
    if kind in ("fma", "dot"):
        return "sum", "product"
    return ("product",) if op.name == "arith.divf" else (kind,) if kind in ("sum", "product") else ()


class Allowance:
    """Nothing is worked out until two floats differ."""

    def __init__(self, before: Operation, after: Operation) -> None:
        self._functions = before, after

    @cached_property
    def before(self) -> Roundings:
        return Roundings(self._functions[0])

    @cached_property
    def after(self) -> Roundings:
        return Roundings(self._functions[1])

    def noises(self, inexact: Set[Type], count: int, is_slight: bool = False) -> list[Noise]:
        """Errors for that many runs. A type to which neither function had to round anything gets none."""
        ops = frozenset(op for op in self._free if rounded_type(op) in inexact or fast_math(op) & {"reassoc", "afn"})
        if not ops and not self._uncut:
            return []
        if is_slight:
            return [Noise(seed, ops, True, self._steady, self._uncut) for seed in range(1, count + 1)]
        return [Noise(sign * seed, ops, uncut=self._uncut) for seed in range(1, count // 2 + 1) for sign in (1, -1)]

    @cached_property
    def reads_bits(self) -> bool:
        casts = (op for op in self.before.ops if op.name.endswith("bitcast") and op.operands)
        return any(is_float(op.operands[0].type.element) for op in casts)

    def excuses(self, old: Set[Excess], new: Set[Excess]) -> bool:
        """Whether leaving a type's range in these two ways is no fault of the second function's.

        It may avoid an overflow, or meet one in a sum or a product that it was free to reorder.
        """
        ours, theirs = ({one[:3] for one in side if one.is_overflow} for side in (old, new))
        fresh = {(kind, element) for kind, element, _ in theirs - ours}
        if not all(self._may_reorder(kind, element) for kind, element in fresh):
            return False
        moved = (one for one in old ^ new if one.is_overflow or (one in new and one.kind == "product"))
        return bool(ours - theirs) or any(self._may_reorder(one.kind, one.element) for one in moved)

    def _may_reorder(self, kind: Kind, element: Type) -> bool:
        link = "sum" if kind in ("fma", "dot") else kind
        return (link, element) in self.before.chains

    @cached_property
    def _free(self) -> list[Operation]:
        if self._changes_one_number():
            return []
        deliberate = deliberate_roundings(self.before.ops)
        return [op for op in self.before.kinds if op not in deliberate and self._may_change(op)]

    def _changes_one_number(self) -> bool:
        """Two may have changed places, as when (x * 2) * 3 becomes (x * 3) * 2."""
        old, new = self.before.outline, self.after.outline
        changed = {pair for pair in zip(old, new, strict=False) if repr(pair[0]) != repr(pair[1])}
        return len(old) == len(new) and len(changed) == 1 and all(isinstance(one, float) for one in changed.pop())

    def _may_change(self, op: Operation) -> bool:
        element = rounded_type(op)
        if self.before.kinds[op] == "cast":
            return self.after.casts[element] < self.before.casts[element] and not self._is_coarser_than(element)
        if element in self._newly_directed:
            return False
        is_alone = op.name in _SINGLE_STEPS and op.parent is self.before.function and not fast_math(op)
        return not (is_alone and self.before.arithmetic[element] == 1 <= self.after.arithmetic[element])

    @cached_property
    def _newly_directed(self) -> set[Type]:
        """The types to which the second function rounds up, down or toward zero, where the first does not."""
        return {element for _, element in self.after.directed - self.before.directed}

    def _is_coarser_than(self, element: Type) -> bool:
        """Whether the second function has gained a cast that is directed, or that loses more than one to `element`."""
        gained = self.after.casts - self.before.casts
        return bool(self._newly_directed) or any(epsilon(other) > epsilon(element) for other in gained)

    @cached_property
    def _uncut(self) -> tuple[Operation, ...]:
        is_finer = (
            "tf32" not in self.after.precisions.values() or self.after.finer_than_tf32 > self.before.finer_than_tf32
        )
        cut = (op for op, precision in self.before.precisions.items() if precision == "tf32")
        return tuple(cut) if is_finer and not self._is_coarser_than(_TF32) else ()

    @cached_property
    def _steady(self) -> tuple[Operation, ...]:
        return tuple(self._erring_one_way(self._free))

    def _erring_one_way(self, ops: Iterable[Operation]) -> Iterator[Operation]:
        """A right rewrite can give all their elements the same error: `x / 3` becomes `x * 0.33333334`, two factors
        become one, or a long sum swallows its small terms."""
        scalings = [op for op in ops if self.before.kinds[op] in ("product", "fma") and _has_common_factor(op)]
        for op in ops:
            kind = self.before.kinds[op]
            is_chained = kind in ("sum", "fma") and ("sum", rounded_type(op)) in self.before.chains
            is_folded = op in scalings and (len(scalings) > 1 or _scales_a_sum(op))
            if kind in ("function", "dot") or is_chained or is_folded:
                yield op


def multiplies_f32(dot: Operation) -> bool:
    return str(dot.operands[0].type.element) == "f32"


def _has_common_factor(op: Operation) -> bool:
    return any(made_by(value, *COPIES) or literal_of(value) is not None for value in op.operands)


def _scales_a_sum(op: Operation) -> bool:
    return any(made_by(behind(value, COPIES), "arith.addf", "arith.subf") for value in op.operands)
