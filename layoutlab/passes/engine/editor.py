"""The only code that changes a pass's module. Each edit is a few assignments, and they go through the journal."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from layoutlab.errors import Error
from layoutlab.ir.affine import AffineMap
from layoutlab.ir.attributes import Array
from layoutlab.ir.core import SEGMENTS, Block, Module, Operation, Style, Value
from layoutlab.ir.effects import is_dead
from layoutlab.ir.flow import Forwarding, Phi, values_of
from layoutlab.ir.text.printer import Printer
from layoutlab.ir.text.spelling import Speller
from layoutlab.ir.types import I32, Type
from layoutlab.passes.engine.journal import Journal
from layoutlab.passes.engine.validation import require_types, require_values, typed_attrs


class Editor:
    def __init__(self, module: Module) -> None:
        self.module = module.copy()
        self.journal = Journal(self.module)
        self.touched: dict[Operation, None] = {}
        """The operations that the current step made or changed, or whose operands or users it changed."""
        self.replaced: dict[Value, Value] = {}
        """For each value whose uses the current step redirected, where to."""
        self.placed: dict[Operation, bool] = {}
        """For each operation that the current step added or removed, whether it was in the module before."""
        self._live = dict.fromkeys(self.module.walk(), True)
        self._undo: list[Callable[[], object]] | None = None
        """While a change is being tried: how to take back what no snapshot shows, and so no entry holds."""
        self._own_uses: set[Value] = set()
        values = list(self.module.values())
        stems = (str(value).partition("#")[0][1:] for value in values)
        self._next_number = 1 + max((int(stem) for stem in stems if stem[:18].isdigit()), default=-1)
        self._name_inline_attributes(values)

    def holds(self, op: Operation) -> bool:
        return self._live.get(op, False)

    def set(self, target: object, field: str, value: Any) -> None:
        self.journal.set(target, field, value)
        if isinstance(target, Operation) and field in ("attrs", "operands"):
            self.touched[target] = None
            self._name_maps(target)

    # Trying and rolling back

    @contextmanager
    def trial(self) -> Iterator[Callable[[], None]]:
        """Gives the function that takes back every edit made since. Trials may nest."""
        outer, self._own_uses = self._undo, set()
        undo = self._undo = [] if outer is None else outer
        start, version, aliases = len(undo), self.journal.version(), len(self.module.aliases.names)

        def roll_back() -> None:
            with self.journal.lock:
                self.journal.roll_back(version)
                while len(undo) > start:
                    undo.pop()()
                self.module.aliases.keep_first(aliases)
                self._reset_speller()

        try:
            yield roll_back
        finally:
            self._undo, self._own_uses = outer, set()

    def _set_unseen(self, target: object, field: str, value: Any) -> None:
        """For a field that no snapshot reads, or of an operation or value that is in none yet."""
        if self._undo is not None:
            self._undo.append(partial(setattr, target, field, getattr(target, field)))
        setattr(target, field, value)

    def _set_live(self, op: Operation, live: bool) -> None:
        if self._undo is not None:
            self._undo.append(partial(self._live.update, {op: self.holds(op)}))
        self.placed.setdefault(op, self.holds(op))
        self._live[op] = live

    def _uses(self, value: Value) -> dict[Operation, None]:
        """The users of `value`, to be changed. A trial changes a copy, so that even their order comes back."""
        if self._undo is not None and value not in self._own_uses:
            self._own_uses.add(value)
            self._set_unseen(value, "used_by", dict(value.used_by))
        return value.used_by

    # Placing and removing

    def insert(self, ops: Iterable[Operation], before: Operation) -> None:
        """Place `ops`, each after any new operations that it depends on."""
        self._require(before)
        for op in ops:
            if self.holds(op):
                self._unlink(op)
                self._link(op, before)
                continue
            pending = [(op, False)]
            while pending:
                new, ready = pending.pop()
                if ready and not self.holds(new):
                    self._link(new, before)
                    self._adopt(new, before)
                elif not self.holds(new):
                    require_types(result.type for result in new.results)
                    used = [operand for inner in new.walk() for operand in inner.operands]
                    pending += [(new, True), *((p, False) for p in reversed(self._unplaced(used)))]

    def _unplaced(self, values: Iterable[Value]) -> list[Operation]:
        owners = [value.owner for value in require_values(values)]
        return [op for op in owners if isinstance(op, Operation) and op.block is None and not self.holds(op)]

    def _require(self, op: Operation) -> None:
        if not self.holds(op):
            raise Error(f"a rewrite refers to {op.title}, which is not in the module")

    def _link(self, op: Operation, before: Operation) -> None:
        for field, value in (("block", before.block), ("prev", before.prev), ("next", before)):
            self.set(op, field, value)
        self.set(before.prev or before.block, "next" if before.prev else "first", op)
        self.set(before, "prev", op)
        self.touched[op] = None

    def _unlink(self, op: Operation) -> None:
        self.set(op.prev or op.block, "next" if op.prev else "first", op.next)
        self.set(op.next or op.block, "prev" if op.next else "last", op.prev)

    def _adopt(self, op: Operation, neighbour: Operation) -> None:
        for inner in op.walk():
            self._set_live(inner, True)
            self.touched[inner] = None
            self._set_unseen(inner, "attrs", typed_attrs(inner, inner.attrs))
            self._set_unseen(inner, "loc", inner.loc or neighbour.loc)
            self._set_unseen(inner, "place", inner.place or neighbour.place)
            for operand in inner.operands:
                self._uses(operand)[inner] = None
            self._name(inner.results)
            self._name_maps(inner)
            for argument in inner.defined[len(inner.results) :]:
                self._name([argument])

    def erase(self, op: Operation) -> None:
        self._require(op)
        for result in op.results:
            if result.used_by:
                raise Error(
                    f"a rewrite removes {op.title}, but {result.users[0].title} still uses its result", op.place
                )
        self._unlink(op)
        for inner in op.walk():
            self._set_live(inner, False)
            self._release(inner)

    def _release(self, op: Operation) -> None:
        for operand in op.operands:
            self._uses(operand).pop(op, None)
            if operand.producer:
                self.touched[operand.producer] = None

    def prune(self, candidates: Iterable[Operation], among: Container[Operation] | None = None) -> None:
        """Remove those that are dead, and whatever that leaves dead; but only operations in `among`, if given."""
        pending = list(candidates)
        while pending:
            op = pending.pop()
            if self.holds(op) and op.results and (among is None or op in among) and is_dead(op):
                self.erase(op)
                pending += [value.producer for inner in op.walk() for value in inner.operands if value.producer]

    # Changing

    def replace(self, op: Operation, new: Operation | Value | Sequence[Value]) -> None:
        self._require(op)
        values = require_values(new.results if isinstance(new, Operation) else new)
        if len(values) != len(op.results):
            raise Error(f"a rewrite replaces the {len(op.results)} results of {op.title} by {len(values)}", op.place)
        for old, value in zip(op.results, values, strict=True):
            self._set_unseen(value, "name", value.name or old.name)
        self.insert([new] if isinstance(new, Operation) and not self.holds(new) else self._new(values), op)
        self.replace_uses(dict(zip(op.results, values, strict=True)), ())
        self.erase(op)

    def _new(self, values: Iterable[Value]) -> Iterable[Operation]:
        return (op for op in self._unplaced(values) if not self.holds(op))

    def replace_uses(self, new: Mapping[Value, Value], but: Container[Operation]) -> None:
        """All at once, so that an operation that uses many of the values is changed once."""
        self.replaced.update(new)
        for user in dict.fromkeys(user for old in new for user in old.used_by if user not in but):
            operands = tuple(new[old] if old in new and new[old].owner is not user else old for old in user.operands)
            if operands != user.operands:
                self.set_operands(user, operands)

    def set_operands(self, op: Operation, operands: Sequence[Value]) -> None:
        self.insert(self._new(operands), op)
        kept = set(operands)
        for old in op.operands:
            if old not in kept:
                self._uses(old).pop(op, None)
                self.touched.update({old.producer: None} if old.producer else {})
        self.set(op, "operands", tuple(operands))
        for operand in operands:
            self._uses(operand)[op] = None

    def set_type(self, value: Value, type_: Type) -> None:
        require_types([type_])
        self.set(value, "type", type_)
        self._name([value])

    def set_values(self, owner: Operation | Block, values: Sequence[Value]) -> None:
        self.set(owner, "results" if isinstance(owner, Operation) else "args", tuple(values))
        stem = str(values[0]).partition("#")[0] if values else ""
        for at, value in enumerate(values):
            self._set_unseen(value, "owner", owner)
            if isinstance(owner, Operation) and values[0].name and (len(values) == 1 or "#" in values[0].name):
                self.set(value, "name", stem if len(values) == 1 else f"{stem}#{at}")
            self._name([value])

    def set_style(self, style: Style) -> None:
        self.set(self.module, "style", style)
        self._reset_speller()

    # Values that pass through loops and branches

    def add_phi(self, forwarding: Forwarding, incoming: Sequence[Value], values: Sequence[Value]) -> None:
        for (owner, _), value in zip(forwarding.receivers, values, strict=True):
            self.set_values(owner, [*values_of(owner), value])
        for (op, _), value in zip(forwarding.senders, incoming, strict=True):
            *others, last = op.segment_sizes
            self._regroup(op, [*op.operands, value], (*others, last + 1))

    def remove_phis(self, phis: Sequence[Phi]) -> None:
        uses = {use for phi in phis for use in phi.uses}
        for op in dict.fromkeys(use.op for phi in phis for use in phi.uses):
            groups = [group for group, size in enumerate(op.segment_sizes) for _ in range(size)]
            kept = [at for at in range(len(op.operands)) if (op, at) not in uses]
            counts = Counter(groups[at] for at in kept)
            sizes = tuple(counts[group] for group in range(len(op.segment_sizes)))
            self._regroup(op, [op.operands[at] for at in kept], sizes)
        gone = dict.fromkeys(value for phi in phis for value in phi.values)
        for value in (value for value in gone if value.used_by):
            raise Error(f"a rewrite removes {value}, but {value.users[0].title} still uses it", value.users[0].place)
        for owner in dict.fromkeys(value.owner for value in gone if value.owner):
            self.set_values(owner, [value for value in values_of(owner) if value not in gone])

    def _regroup(self, op: Operation, operands: Sequence[Value], sizes: tuple[int, ...]) -> None:
        """Set the operands, and the sizes of their groups where those don't go without saying."""
        self.set_operands(op, operands)
        if op.segment_sizes != sizes:
            self.set(op, "attrs", {**op.attrs, SEGMENTS: Array(sizes, I32)})

    # Naming: once, so that a value, an encoding or a map reads the same at every later step

    def _name(self, values: Sequence[Value]) -> None:
        if unnamed := [value for value in values if value.name is None]:
            stem = f"%{self._next_number}"
            self._set_unseen(self, "_next_number", self._next_number + 1)
            for at, value in enumerate(unnamed):
                self._set_unseen(value, "name", stem if len(unnamed) == 1 else f"{stem}#{at}")
        for value in values:
            self.speller.spell(value.type)

    def _name_maps(self, op: Operation) -> None:
        for attribute in op.attrs.values():
            for each in attribute if isinstance(attribute, tuple) else (attribute,):
                if isinstance(each, AffineMap):
                    self.module.aliases.name(each)

    def _name_inline_attributes(self, values: Iterable[Value]) -> None:
        """Where the input's text gave an encoding or a map no name, it keeps the one that printing gives it."""
        module, known = self.module, len(self.module.aliases.names)
        self._reset_speller()
        self.speller.listed({id(value.type): value.type for value in values if value.type.encoding}.values())
        for op in self._live:
            self._name_maps(op)
        if len(module.aliases.names) > known:
            module.aliases.keep_first(known)
            Printer(module.aliases, module.style, locations=False).operation(module.op)

    def _reset_speller(self) -> None:
        self.speller = Speller(self.module.aliases, self.module.style.long_prefix)
