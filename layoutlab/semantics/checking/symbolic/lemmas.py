"""Whether a changed operand is the same as before, whatever its leaves hold.

    %a = arith.divsi %pid, %c8              %a = arith.shrsi %pid, %c3
    %b = arith.muli %a, %stride             %b = arith.muli %a, %stride

Two multipliers are hard to compare, and there is no need to: once the two %a are equal, so are the two %b. So the
smallest parts that differ are tried first. In each question, what both sides have in common is first cut off and left
free; only if that fails does it matter how it was computed.

"The same" is refinement: wherever the first is defined, the second is defined and equal. A question may rely on what
holds where the first function uses the operand: assumptions, the branches taken, the ranges of counters, and its mask.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property

import z3

from layoutlab.errors import Unsupported
from layoutlab.ir.core import Block, Operation, Value
from layoutlab.ir.flow import COUNTED_LOOPS, Use
from layoutlab.ir.match import definer, is_a
from layoutlab.semantics.checking.symbolic.accesses import ADDRESSED, group_of, is_assumption
from layoutlab.semantics.checking.symbolic.alignment import Alignment, Change
from layoutlab.semantics.checking.symbolic.integers import Formula, resized
from layoutlab.semantics.checking.symbolic.solver import Symbols
from layoutlab.semantics.checking.symbolic.terms import Index, Term, Terms, departs
from layoutlab.semantics.checking.symbolic.vocabulary import ELEMENTWISE, MAX_DEPTH, has_bits, promised
from layoutlab.semantics.execution.arith import promises
from layoutlab.semantics.execution.numbers import width

Fact = Block | Operation
"""A block that is running, or an assumption that has been made."""
Mask = tuple[Value, bool]
"""A mask, and whether an operand counts where it is on or where it is off."""

_NEAR = 2
"""How far above a part that differs it is worth asking again, before the whole operand is tried."""


def facts_at(op: Operation, function: Operation) -> tuple[Fact, ...]:
    facts: list[Fact] = []
    while op is not function and (block := op.block) and block.owner:
        ops = block.ops
        facts += [one for one in ops[: ops.index(op)] if is_assumption(one)]
        op = block.owner
        facts += [block] if is_a(op, "scf.if", *COUNTED_LOOPS) else []
    return tuple(facts)


def mask_of(use: Use) -> Mask | None:
    op = use.op
    if not is_a(op, *ADDRESSED) or not op.signature or "mask" not in dict(op.signature.groups) or not op.group("mask"):
        return None
    mask = op.group("mask")[0]
    counts = group_of(use) in ("ptr", "offsets", "value", "other") and use.value.type.shape == mask.type.shape
    return (mask, group_of(use) != "other") if counts else None


def _is_defined(leaf: Value, functions: Sequence[Operation]) -> bool:
    """An argument, a counter and what memory holds are never poison."""
    op = definer(leaf)
    if leaf.producer:
        return is_a(op, "memref.load") or (is_a(op, "tt.load") and len(leaf.producer.operands) == 1)
    return any(leaf.owner is one.body for one in functions) or (is_a(op, *COUNTED_LOOPS) and leaf.index == 0)


class _Free(Terms):
    """A leaf may be anything, and so may a value in `names`. Those that have the same name are equal."""

    def __init__(self, symbols: Symbols, alignment: Alignment, names: Mapping[Value, Hashable], absorbs: bool) -> None:
        super().__init__(symbols, absorbs)
        self._alignment, self._names = alignment, names
        self.promises: list[Formula] = []

    def _make(self, value: Value, index: Index) -> Term:
        alignment = self._alignment
        if (source := alignment.resolved(value)) is not value:
            return self.term(source, index)
        if value not in self._names and alignment.sources(value) is not None:
            return self.arithmetic(value, index)
        functions = alignment.before, alignment.after
        is_argument = any(value.owner is function.body for function in functions)
        name = ("argument", value.index) if is_argument else self._names.get(value, value)
        bits = self.symbols.unknown(name, width(value.type.element), index)
        if is_argument and not index and 1 < (unit := promised(functions[0], value.index)) < 1 << bits.size() - 1:
            self.promises.append(z3.SRem(bits, unit) == 0)
        if _is_defined(value, functions):
            return Term(bits)
        return Term(bits, self.symbols.unknown((name, "undefined"), 1, index) == 1)

    def holds(self, fact: Fact) -> Formula:
        """What a branch on an undefined value tells is left open."""
        op = fact if isinstance(fact, Operation) else fact.owner
        assert op is not None
        if op.name not in COUNTED_LOOPS:
            condition = self.term(op.operands[0])
            return z3.Implies(condition.is_defined, condition.is_true == (fact is op or fact is op.body))
        start, end, step = self.bounds(op)
        counter = resized(self.term(op.body.args[0]).bits, start.size(), "unsignedCmp" not in op.attrs)
        on_step = [z3.URem(counter - start, step) == 0] if z3.is_bv_value(z3.simplify(step)) else []
        return z3.And(start <= counter, counter < end, *on_step)


class Lemmas:
    def __init__(self, alignment: Alignment) -> None:
        self._alignment, self._symbols = alignment, Symbols()
        self._settled: dict[tuple[Fact, ...], dict[tuple[Value, Value], int]] = {}

    def holds(self, change: Change) -> bool:
        alignment = self._alignment
        old, new = (alignment.resolved(use.value) for use in (change.before, change.after))
        facts, mask = facts_at(change.before.op, alignment.before), mask_of(change.before)
        distance = self._distance(old, new, facts, 0)
        return not distance or ((distance > _NEAR + 1 or mask is not None) and self._ask(old, new, facts, mask))

    def is_always_on(self, access: Operation) -> bool:
        mask = self._alignment.resolved(access.group("mask")[0])
        return self._ask(mask, None, facts_at(access, self._alignment.before), None)

    def _distance(self, old: Value, new: Value, facts: tuple[Fact, ...], depth: int) -> int:
        """0 if they are the same; otherwise, how many operations up from a part that could not be proved they are."""
        alignment, settled = self._alignment, self._settled.setdefault(facts, {})
        if alignment.form(old) == alignment.form(new):
            return 0
        if (old, new) not in settled:
            distance = 1
            if depth < MAX_DEPTH and (parts := alignment.parts(old, new)):
                failed = [part for pair in parts if (part := self._distance(*pair, facts, depth + 1))]
                distance = 0 if not failed else 1 + failed[0] if len(failed) == 1 else 1
            is_asked = 0 < distance <= _NEAR + 1 and any(alignment.sources(one) is not None for one in (old, new))
            settled[old, new] = 0 if is_asked and self._ask(old, new, facts, None) else distance
        return settled[old, new]

    @cached_property
    def _semantics(self) -> Sequence[bool]:
        """Flags are LLVM's, so with them a rewrite must also hold where nothing absorbs poison."""
        return (True, False) if any(op.attrs and promises(op) for op in self._alignment.after.walk()) else (True,)

    def _ask(self, old: Value, new: Value | None, facts: tuple[Fact, ...], mask: Mask | None) -> bool:
        """With no `new`, whether `old` is true."""
        for names in self._namings(old, new, facts, mask):
            try:
                answers = (self._answer(old, new, facts, mask, names, absorbs) for absorbs in self._semantics)
                answer = next((answer for answer in answers if answer != "unsat"), "unsat")
            except Unsupported:
                answer = "unknown"
            if answer == "unsat":
                return True
        return False

    def _namings(
        self, old: Value, new: Value | None, facts: tuple[Fact, ...], mask: Mask | None
    ) -> Iterator[dict[Value, Hashable]]:
        """Names for what the sides share: first for as much as possible, and then for the leaves alone."""
        alignment = self._alignment
        ours, theirs = alignment.cone(old, *(mask[:1] if mask else ())), alignment.cone(new) if new else []
        shared = set(map(alignment.form, ours)) & set(map(alignment.form, theirs))
        common = {value: alignment.form(value) for value in ours + theirs if alignment.form(value) in shared}
        leaves = {value: name for value, name in common.items() if alignment.sources(value) is None}
        cut = leaves | {value: name for value, name in common.items() if _is_worth_cutting(value)}
        known = set(ours + theirs)
        for (first, second), distance in self._settled.get(facts, {}).items():
            if not distance and first in known and second in known and _is_worth_cutting(first):
                cut[second] = cut.setdefault(first, first)
        yield from [cut, leaves] if cut != leaves else [leaves]

    def _answer(
        self,
        old: Value,
        new: Value | None,
        facts: tuple[Fact, ...],
        mask: Mask | None,
        names: Mapping[Value, Hashable],
        absorbs: bool,
    ) -> str:
        terms = _Free(self._symbols, self._alignment, names, absorbs)
        wanted = terms.term(new) if new else Term(self._symbols.number(1, 1))
        if z3.is_false(goal := z3.simplify(departs(terms.term(old), wanted))):
            return "unsat"
        given = [terms.term(mask[0]).is_true == mask[1]] if mask else []
        given += [terms.holds(fact) for fact in facts if _can_be_told(fact)]
        return self._symbols.decide([goal, *given, *terms.promises, self._symbols.in_grid])


def _is_worth_cutting(value: Value) -> bool:
    return value.producer is not None and value.producer.name in ELEMENTWISE


def _can_be_told(fact: Fact) -> bool:
    op = fact if isinstance(fact, Operation) else fact.owner
    return op is not None and all(has_bits(value.type) for value in op.operands[:1])
