"""Lines two functions up, to find where their arithmetic differs.

    %p = tt.addptr %x, %i                   %p = tt.addptr %x, %i
    %v = tt.load %p                         %v = tt.load %p
    %w = arith.muli %v, %two                %w = arith.addi %v, %v
    tt.store %p, %w                         tt.store %p, %w

The writes are paired in order. What their operands are computed from, by arithmetic alone, are their *leaves*: here %v
and the arguments. Leaves are paired, then the operands of whatever gives them, and so on. Where two paired operands
are not the same arithmetic on paired leaves, there is a `Change`: here one, at the value that is stored.

All of this is guesswork. A proof checks the pairs that it relies on, and so does a run.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from layoutlab.ir.core import Operation, Value
from layoutlab.ir.effects import effect
from layoutlab.ir.flow import Use, conditions, is_loop, phi_of
from layoutlab.ir.match import is_a, owner_of
from layoutlab.semantics.checking.checked_module import CheckedModule
from layoutlab.semantics.checking.erasure import erased
from layoutlab.semantics.checking.symbolic.accesses import ADDRESSED, arguments_behind
from layoutlab.semantics.checking.symbolic.vocabulary import has_bits, is_arithmetic, is_plain_arithmetic

_MAX_LEAVES = 128
_STRUCTURED = ("scf.for", "scf.if")


class Change(NamedTuple):
    """`strays` are the leaves, on either side, that have no partner on the other."""

    before: Use
    after: Use
    strays: tuple[Value, ...] = ()


def _family(op: Operation) -> str:
    """The name of `op`, but the same for all ways to load or store through a pointer, and to multiply."""
    if is_a(op, *ADDRESSED):
        return op.name.partition(".")[2].removeprefix("buffer_")
    return "tt.dot" if op.name == "ttng.warp_group_dot" else op.name


def _grouped(items: Iterable[Any], key: Callable[[Any], Hashable]) -> dict[Hashable, list[Any]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _around(op: Operation, function: Operation) -> list[Operation]:
    outer = list(op.ancestors)
    return outer[: outer.index(function)]


class Alignment:
    def __init__(self, modules: Sequence[CheckedModule], before: Operation, after: Operation) -> None:
        self.before, self.after, self._numbering = before, after, modules[0].numbering
        self._numbers = modules[0].numbers, modules[1].numbers
        self.is_complete = True
        """Whether, as far as was seen, the functions differ in nothing but their changes and `unmasked`."""
        self.twins: dict[Hashable, Hashable] = {}
        """For the leaves and operations of `after`, those of `before`."""
        self.rewritten: list[tuple[Operation, Operation]] = []
        """The paired accesses that are of different kinds, or under different masks or branches."""
        self.unmasked: list[tuple[Operation, Operation]] = []
        """Those of them that differ only in that the second has no mask."""
        self._sources: dict[Value, Sequence[Value] | None] = {}
        self._leaves: dict[Value, tuple[Value, ...]] = {}
        self._classes: dict[Value, Value] = {}
        self._seen: set[tuple[Any, Any]] = set()
        self._pending: list[tuple[Use, Use]] = []
        self._related: dict[tuple[Use, Use], Change] = {}
        self._line_up()

    # Arithmetic

    def resolved(self, value: Value) -> Value:
        """`value`, from before any conversion of its layout."""
        while (op := value.producer) and self._numbering.only_moves(op):
            value = op.operands[0]
        return value

    def sources(self, value: Value) -> Sequence[Value] | None:
        """What a resolved value is computed from; None for a leaf."""
        if value not in self._sources:
            op, found = value.producer, None
            if op and is_plain_arithmetic(op):
                passed = [block.terminator.operands[value.index] for block in op.blocks]
                found = [self.resolved(source) for source in (*op.operands, *passed)]
            self._sources[value] = found
        return self._sources[value]

    def cone(self, *roots: Value) -> list[Value]:
        """The roots, and all that they are computed from, down to the leaves."""
        found = list(dict.fromkeys(map(self.resolved, roots)))
        seen = set(found)
        for value in found:
            new = [source for source in dict.fromkeys(self.sources(value) or ()) if source not in seen]
            found += new
            seen.update(new)
        return found

    def step(self, value: Value) -> Hashable:
        """What the operation that gives `value` does to its sources."""
        op = owner_of(value)
        return self._numbering.description(op), value.index

    @cached_property
    def _results(self) -> list[Value]:
        """The values that are no leaves, each after its sources."""
        ops = [op for function in (self.before, self.after) for op in _inside_out(function)]
        return [
            value
            for op in ops
            for value in op.results
            if self.resolved(value) is value and self.sources(value) is not None
        ]

    @cached_property
    def _forms(self) -> dict[Value, int]:
        table: dict[Hashable, int] = {}
        forms: dict[Value, int] = {}
        for value in self._results:
            sources = (forms[one] if one in forms else self._classes.get(one, one) for one in self.sources(value) or ())
            forms[value] = table.setdefault((self.step(value), *sources), len(table))
        return forms

    def form(self, value: Value) -> Hashable:
        """It is the same for resolved values that are the same arithmetic on paired leaves."""
        return self._forms[value] if value in self._forms else self._classes.get(value, value)

    @cached_property
    def changes(self) -> list[Change]:
        """Those that come first in the text of `before` come first."""
        places = {op: at for at, op in enumerate(self.before.walk())}
        found = [
            one for one in self._related.values() if len({self.form(self.resolved(use.value)) for use in one[:2]}) > 1
        ]
        self.is_complete &= all(has_bits(change.before.value.type) for change in found)
        found = [change for change in found if has_bits(change.before.value.type)]
        return sorted(found, key=lambda change: (places[change.before.op], change.before.at))

    def parts(self, old: Value, new: Value) -> list[tuple[Value, Value]] | None:
        """If the same operation gives both values, those of its pairs of sources that are not the same."""
        ours, theirs = self.sources(old), self.sources(new)
        if not ours or not theirs or self.step(old) != self.step(new):
            return None
        if [erased(source.type) for source in ours] != [erased(source.type) for source in theirs]:
            return None
        return [(a, b) for a, b in zip(ours, theirs, strict=True) if self.form(a) != self.form(b)]

    def core(self, change: Change) -> tuple[Value, Value]:
        """The smallest pair of values that holds all that differs in a change, other than two constants or leaves."""
        pair = self.resolved(change.before.value), self.resolved(change.after.value)
        while (parts := self.parts(*pair)) and len(parts) == 1 and any(map(self.sources, parts[0])):
            pair = parts[0]
        return pair

    # Pairing

    def _line_up(self) -> None:
        for value in self._results:
            leaves = (leaf for source in self.sources(value) or () for leaf in self._leaves.get(source, (source,)))
            self._leaves[value] = tuple(dict.fromkeys(leaves))[:_MAX_LEAVES]
        functions = self.before, self.after
        self._pair_operations(*functions)
        old, new = ([op for op in function.walk() if _is_write(op)] for function in functions)
        if list(map(_family, old)) == list(map(_family, new)):
            self._pair_all(old, new)
        else:
            self.is_complete = False
            self._pair_by_kind(old, new)
        if not self.is_complete:
            paired = {*self.twins, *self.twins.values()}
            self._pair_by_kind(
                *([op for op in f.walk() if is_a(op, *ADDRESSED) and op not in paired] for f in functions)
            )

    def _pair_by_kind(self, old: Sequence[Operation], new: Sequence[Operation]) -> None:
        def kind(function: Operation, op: Operation) -> Hashable:
            behind = arguments_behind(op.group("ptr")[0], function) if is_a(op, *ADDRESSED) else ()
            return _family(op), frozenset(arg.index for arg in behind), sum(map(is_loop, op.ancestors))

        theirs = _grouped(new, lambda op: kind(self.after, op))
        for key, ours in _grouped(old, lambda op: kind(self.before, op)).items():
            if len(ours) == len(theirs[key]):
                self._pair_all(ours, theirs[key])

    def _pair_all(self, old: Sequence[Operation], new: Sequence[Operation]) -> None:
        for pair in zip(old, new, strict=True):
            self._pair_operations(*pair)
        while self._pending:
            self._relate(*self._pending.pop())

    def _is_new(self, old: Any, new: Any) -> bool:
        if (old, new) in self._seen:
            return False
        self._seen.add((old, new))
        self.twins.setdefault(new, old)
        return True

    def _pair_operations(self, old: Operation, new: Operation) -> None:
        if not self._is_new(old, new):
            return
        is_in_place = old is self.before or self._pair_surroundings(old, new)
        if is_a(old, *_STRUCTURED):
            self._pair_operands(old, new, range(len(conditions(old))))
            for counters in zip(old.body.args[:1], new.body.args[:1], strict=True):
                self._pair_leaves(*counters)
        elif is_a(old, *ADDRESSED) and not (is_in_place and old.name == new.name and _have_same_groups(old, new)):
            self._pair_accesses(old, new, is_in_place)
        else:
            self.is_complete &= old.name != new.name or self._are_described_alike(old, new)
            if len(old.operands) == len(new.operands):
                self._pair_operands(old, new, range(len(old.operands)))
            self._pair_regions(old, new)

    def _are_described_alike(self, old: Operation, new: Operation) -> bool:
        describe = self._numbering.description
        return len(old.operands) == len(new.operands) and describe(old) == describe(new)

    def _pair_operands(self, old: Operation, new: Operation, places: Iterable[int]) -> None:
        self._pending += [(Use(old, at), Use(new, at)) for at in places]

    def _pair_surroundings(self, old: Operation, new: Operation) -> bool:
        """Whether they are inside the same kinds of operations. For a pure one that need not be so."""
        if effect(old) == "pure" and not old.regions:
            return True
        ours, theirs = _around(old, self.before), _around(new, self.after)
        is_in_place = [op.name for op in ours] == [op.name for op in theirs]
        if not is_in_place:
            self.is_complete &= effect(old) == "pure"
            ours, theirs = list(filter(is_loop, ours)), list(filter(is_loop, theirs))
        if ours and [op.name for op in ours] == [op.name for op in theirs]:
            self._pair_operations(ours[0], theirs[0])
        return is_in_place

    def _pair_accesses(self, old: Operation, new: Operation, is_in_place: bool) -> None:
        self.rewritten.append((old, new))
        is_plain = is_in_place and old.name == new.name and old.name in ("tt.load", "tt.store")
        if is_plain and old.group("mask") and not new.group("mask"):
            self.unmasked.append((old, new))
            self._pair_operands(old, new, range(len(new.operands)))
            return
        self.is_complete = False
        if _family(old) != "load":
            uses = (Use(op, op.operands.index(op.group("value")[0])) for op in (old, new))
            self._pending.append((next(uses), next(uses)))

    def _pair_regions(self, old: Operation, new: Operation) -> None:
        blocks = list(zip(old.blocks, new.blocks, strict=False)) if old.signature else []
        if [len(block.args) for block in old.blocks] != [len(block.args) for block in new.blocks]:
            self.is_complete, blocks = False, blocks[: old is self.before]
        for ours, theirs in blocks:
            for args in zip(ours.args, theirs.args, strict=True):
                self._pair_leaves(*args)
            if ours.last and theirs.last and len(ours.last.operands) == len(theirs.last.operands):
                self._pair_operands(ours.last, theirs.last, range(len(ours.last.operands)))

    def _kind(self, leaf: Value) -> Hashable:
        """Leaves of one kind may be paired."""
        op = owner_of(leaf)
        if is_a(op, *_STRUCTURED):
            return op.name, leaf.producer is None, leaf.producer is None and leaf.index == 0, erased(leaf.type)
        if leaf.producer is None:
            return op.name, leaf.index, erased(leaf.type), op in (self.before, self.after) or len(op.blocks)
        return self.step(leaf) if is_arithmetic(op) else (_family(op), leaf.index, erased(leaf.type))

    def _pair_leaves(self, old: Value, new: Value) -> None:
        if not self._is_new(old, new):
            return
        self._classes.setdefault(new, self._classes.setdefault(old, self._classes.get(new, old)))
        self._pair_operations(owner_of(old), owner_of(new))
        if is_a(owner_of(old), *_STRUCTURED) and (ours := phi_of(old)) and (theirs := phi_of(new)):
            self._pending += zip(ours.uses, theirs.uses, strict=False)
            for twin, value in zip(theirs.values, ours.values, strict=True):
                self.twins.setdefault(twin, value)

    def _relate(self, old: Use, new: Use) -> None:
        if (old, new) in self._related:
            return
        if erased(old.value.type) != erased(new.value.type):
            self.is_complete = False
            return
        roots = self.resolved(old.value), self.resolved(new.value)
        ours, theirs = (list(self._leaves.get(root, (root,))) for root in roots)
        numbers = self._numbers
        for key_of in (
            lambda leaf, side: self._classes.get(leaf, leaf),
            lambda leaf, side: (numbers[side].get(leaf, leaf), self._kind(leaf)),
            lambda leaf, side: self._kind(leaf),
        ):
            ours, theirs = self._matched(ours, theirs, key_of)
        strays = [leaf for leaf in (*ours, *theirs) if leaf.owner not in (self.before.body, self.after.body)]
        self.is_complete &= not set(strays) & set(theirs)
        self._related[old, new] = Change(old, new, tuple(strays))

    def _matched(
        self, ours: Sequence[Value], theirs: Sequence[Value], key_of: Callable[[Value, int], Hashable]
    ) -> tuple[list[Value], list[Value]]:
        """Pair the leaves that have the same key, in order, and give the rest."""
        old, new = _grouped(ours, lambda leaf: key_of(leaf, 0)), _grouped(theirs, lambda leaf: key_of(leaf, 1))
        shared = [key for key in old if key in new]
        for key in shared:
            for at in range(max(len(old[key]), len(new[key]))):  # one side may have merged two of them
                self._pair_leaves(*(leaves[min(at, len(leaves) - 1)] for leaves in (old[key], new[key])))
        done = {leaf for key in shared for leaf in old[key] + new[key]}
        return [leaf for leaf in ours if leaf not in done], [leaf for leaf in theirs if leaf not in done]


def _is_write(op: Operation) -> bool:
    return not op.regions and not op.is_terminator and effect(op) == "writes"


def _have_same_groups(old: Operation, new: Operation) -> bool:
    return tuple(old.segment_sizes) == tuple(new.segment_sizes)


def _inside_out(root: Operation) -> list[Operation]:
    """In the order of the text, except that an operation comes after those inside it."""
    found, pending = [], [root]
    while pending:
        found.append(op := pending.pop())
        pending += [inner for block in op.blocks for inner in block.ops] if op.regions else ()
    return found[::-1]
