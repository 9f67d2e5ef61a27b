"""Changes that no run can show: a claim that the second module makes and the first doesn't, or another global.

    %r = tt.reshape %x                  becomes         %r = tt.reshape %x allow_reorder

Passes copy and move operations with their `claims`, so each operation is held to its *counterparts* in the first
module: those that compute the same value, claims aside; or else those of its kind from the same place in the source; or
else all of its kind. One of them must claim as much, and those that don't must not have turned into ones that do. A new
hint is accepted too if axis analysis derives it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from layoutlab.ir.core import Operation, Value
from layoutlab.ir.flow import live, reachable
from layoutlab.semantics.addresses.axes.analysis import HINTS, AxisAnalysis
from layoutlab.semantics.checking.checked_module import CheckedModule
from layoutlab.semantics.checking.claims.attributes import CHOSEN, READ, Claim, claims, wording
from layoutlab.semantics.checking.claims.vector_widths import is_contiguous
from layoutlab.semantics.checking.erasure import is_self_contained
from layoutlab.semantics.checking.inputs.stated_limits import Statements, unmatched_assertions
from layoutlab.semantics.checking.verdict import placed
from layoutlab.semantics.execution.arguments import name_of

Pairs = Sequence[tuple[Operation, Operation | None]]
_KINDS = {
    "load": r"(tt\.|amdg\w*\.buffer_)load(_to_local)?|ttg\.(async_copy_global_to_local|insert_slice_async)",
    "store": r"(tt\.|amdg\w*\.buffer_)store",
    "atomic": r"(tt\.|amdg\w*\.buffer_)atomic_\w+",
    "dot": r"tt\.dot|ttng\.(warp_group_dot|dot_async)",
    "scaled dot": r"tt\.dot_scaled|ttng\.tc_gen5_mma_scaled",
    "reshape": r"tt\.(reshape|view)",
    "function": r"\w+\.func",
}
"""Operations that passes turn into one another."""


@cache
def _kind(name: str) -> str:
    return next((kind for kind, names in _KINDS.items() if re.fullmatch(names, name)), name)


class _Raised(NamedTuple):
    """`op` makes `claim` at a higher `level` than its counterparts."""

    op: Operation
    claim: Claim
    level: float

    @property
    def value(self) -> Value | None:
        """What a hint is about."""
        if self.claim.argument is None:
            return next(iter(self.op.results), None)
        return self.op.body.args[self.claim.argument] if self.claim.argument >= 0 else None

    def __str__(self) -> str:
        op, claim = self.op, self.claim
        subject = f"@{name_of(op)}" if op.has("function") else placed(op)
        if claim.argument is not None:
            subject = f"the argument {self.value} of {subject}" if self.value else f"a result of {subject}"
        if self.level <= 0:
            return f"{subject} has lost {claim.words}, or has less of it"
        amount = f" = {self.level}" if self.level > 1 else ""
        is_unknown = isinstance(claim.detail, tuple) and claim.key != "assume"
        words = f"a new or changed attribute {claim.key}" if is_unknown else f"{claim.words}{amount}"
        return f"{subject} has {words}" + ("" if is_unknown else " only in the second module")


class _Side:
    """The claims of some functions, of all that they call and of the modules around them."""

    def __init__(self, checked: CheckedModule, functions: Sequence[Operation]) -> None:
        self.checked = checked
        self.ops = list(dict.fromkeys(op for one in functions for op in (*one.ancestors, *reachable(one))))
        self.levels = {op: levels for op in self.ops if (levels := claims(op))}

    @cached_property
    def _numbers(self) -> dict[Operation, Any]:
        """Erasure's, for a copy without claims."""
        module = self.checked.module
        bare = module.copy()
        for op in bare.walk():
            op.attrs = {key: value for key, value in op.attrs.items() if key in READ}
        numbers = self.checked.numbering.of(bare.op)
        twins = zip(module.walk(), bare.walk(), strict=True)
        return {op: numbers.get(twin.results[0] if twin.results else twin) for op, twin in twins}  # type: ignore[arg-type]

    def _identity(self, op: Operation) -> Hashable:
        return op.attrs.get("sym_name") if op.has("isolated") else self._numbers[op]

    def groups(self, kinds: set[str]) -> dict[Operation, list[tuple[Hashable, list[Operation]]]]:
        """For each live operation of these kinds, the three groups that it is in, narrowest first, with their keys."""
        ops = [op for op in self.ops if _kind(op.name) in kinds]
        alive = live(self.checked.module.op) if any(op.results for op in ops) else set(ops)
        members: dict[Hashable, list[Operation]] = defaultdict(list)
        found: dict[Operation, list[tuple[Hashable, list[Operation]]]] = {}
        for op in filter(alive.__contains__, ops):
            kind = _kind(op.name)
            keys = [
                (kind, "same", self._identity(op)),
                (kind, "place", tuple(op.loc.frames if op.loc else ()) or op),
                (kind,),
            ]
            found[op] = [(key, members[key]) for key in keys]
            for key in keys:
                members[key].append(op)
        return found

    def float_work(self, claim: Claim) -> Counter[tuple[str, bool]]:
        """The operations on floats that could make `claim`, by name and by whether they do."""
        ops = (op for op in self.ops if op.has("float_arithmetic") or op.name == "arith.cmpf" or "fastmath" in op.attrs)
        return Counter((op.name, claim in self.levels.get(op, ())) for op in ops)

    def reaching(self, ops: Sequence[Operation], claim: Claim, level: float) -> int:
        """A hint implies only those that divide it: a multiple of 16 need not be one of 12."""
        made = (self.levels.get(op, {}).get(claim, 0) for op in ops)
        return sum(own >= level and not (claim.key in HINTS and level > 1 and own % level) for own in made)


def unobserved_change(
    before: CheckedModule, after: CheckedModule, pairs: Pairs, is_whole: bool, is_solved: bool
) -> str | None:
    """What changed that runs can't show, for these pairs of functions or, if `is_whole`, for their modules.

    Where the solver proved the rewrite (`is_solved`), it has shown that integer flags add no poison.
    """
    if is_whole or not all(is_self_contained(old) for old, _ in pairs):
        for change in _changed_declarations(before, after):
            return change
    for first, second in pairs if is_whole else ():
        if second and second.attrs.get("sym_visibility") == "private" != first.attrs.get("sym_visibility"):
            return f"@{name_of(first)} is private only in the second module"
    sides = _Side(before, [old for old, _ in pairs]), _Side(after, [new for _, new in pairs if new])
    raised = [one for one in _raised(*sides) if not _is_inherited(one, *sides)]
    raised = [one for one in raised if not (is_solved and one.claim.key == "flag")]
    distrusted = {one.value for one in raised if one.claim.key in HINTS and one.value}
    old = cache(lambda: AxisAnalysis(before.module))
    new = cache(lambda: AxisAnalysis(after.module, unhinted=distrusted))
    both = [(one, twin) for one, twin in pairs if twin]
    may_break = _solver_for(both)
    for one in raised:
        is_asked = one.claim.key == "flag" or one.op.name == "llvm.intr.assume"
        if may_break(one.op) if is_asked else not _is_derived(one, sides[0].ops, old, new):
            return str(one)
    for first, second in both:
        for which, ours, theirs in (("first", first, second), ("second", second, first)):
            for op in filter(may_break, unmatched_assertions(ours, theirs)):
                return f"{placed(op)} of the {which} module has no equal in the other"
    return None


def _is_inherited(raised: _Raised, before: _Side, after: _Side) -> bool:
    """Whether a fast-math flag comes from what was replaced, as when `divf arcp` becomes `mulf arcp`."""
    if raised.claim.key != "fastmath":
        return False
    earlier = before.float_work(raised.claim)
    replaced = earlier - after.float_work(raised.claim) or earlier
    return bool(replaced) and all(is_flagged for _, is_flagged in replaced)


def _solver_for(pairs: Sequence[tuple[Operation, Operation]]) -> Callable[[Operation], bool]:
    """Whether some input may break what an operation of one of these functions states."""
    questions = cache(Statements)

    def may_break(op: Operation) -> bool:
        own = [pair for pair in pairs if set(pair) & set(op.ancestors)]
        return not own or questions(*own[0]).breaking(op) != "unsat"

    return may_break


def _raised(before: _Side, after: _Side) -> Iterator[_Raised]:
    kinds = {_kind(op.name) for side in (before, after) for op in side.levels}
    counterparts = {key: ops for groups in before.groups(kinds).values() for key, ops in groups}

    @cache
    def claimed(key: Hashable) -> list[Claim]:
        return list(dict.fromkeys(claim for op in counterparts.get(key, ()) for claim in before.levels.get(op, ())))

    verdicts: dict[Hashable, bool] = {}
    for op, groups in after.groups(kinds).items():
        key, ours = next((group for group in groups if group[0] in counterparts), groups[-1])
        theirs, levels = counterparts.get(key, []), after.levels.get(op, {})
        for claim in dict.fromkeys([*levels, *claimed(key)]):
            if (case := (key, claim, level := levels.get(claim, 0))) not in verdicts:
                had, has = before.reaching(theirs, claim, level), after.reaching(ours, claim, level)
                lacked, lacks = len(theirs) - had, len(ours) - has
                is_new = not had and (level > 0 or bool(theirs)) and claim.key not in CHOSEN
                verdicts[case] = is_new or (lacks < lacked and (has > had or (key == groups[0][0] and not lacks)))
            if verdicts[case]:
                yield _Raised(op, claim, level)


def _is_derived(
    raised: _Raised, earlier: Sequence[Operation], old: Callable[[], AxisAnalysis], new: Callable[[], AxisAnalysis]
) -> bool:
    """Whether axis analysis of the first module (`old`) or the second (`new`) finds the claim to be true."""
    if raised.claim.key == "contiguity":
        return is_contiguous(raised.op, int(raised.level), new(), earlier, old())
    if raised.claim.key not in HINTS or not (value := raised.value) or not isinstance(dim := raised.claim.detail, int):
        return False
    derived = getattr(new()[value], raised.claim.key.removeprefix("tt."))
    return dim < len(derived) and derived[dim] % raised.level == 0


def _declarations(checked: CheckedModule) -> dict[Hashable, Operation]:
    """What stands beside the functions: globals, functions without a body, and operations that aren't known."""
    found: dict[Hashable, Operation] = {}
    pending = checked.module.op.body.ops
    for op in pending:
        if op.name.endswith(".module") or any(inner.has("function") for block in op.blocks for inner in block.ops):
            found |= {} if op.signature else {checked.numbering.description(op): op}
            pending += [inner for block in op.blocks for inner in block.ops]
        elif not (op.has("function") and op.blocks):
            operands = tuple(checked.numbers.get(value) for value in op.operands)
            found[(checked.numbering.description(op), operands) if operands else checked.numbering.of(op)[op]] = op
    return found


def _symbol(op: Operation) -> str | None:
    words = re.search(r"@([\w$.]+)", " ".join(wording(op)))
    return op.attrs.get("sym_name") or (words[1] if words else None)


def _changed_declarations(before: CheckedModule, after: CheckedModule) -> Iterator[str]:
    """A private symbol may come and go. If something uses it, that has changed too."""
    ours, theirs = _declarations(before), _declarations(after)
    for one, other, verb in ((ours, theirs, "is gone"), (theirs, ours, "is new")):
        for op in (op for key, op in one.items() if key not in other):
            name = _symbol(op)
            title = op.title + f" @{name}" * bool(name)
            if name and name in map(_symbol, other.values()):
                yield f"{title} is not the same in both modules"
            elif not name or not re.search("private|internal", f"{op.attrs.get('sym_visibility')} {wording(op)}"):
                yield f"{title}, outside the functions, {verb}"
