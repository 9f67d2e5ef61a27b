"""Every assignment that a pass has made to its module, so that it can be taken back, or looked behind.

    entry   target   field      old         new
    0       %sum     operands   (%a, %b)    (%b, %a)        step 1
    1       %sum     name       "addi"      "subi"          step 2

A step costs what it changed, and a whole module is copied only when somebody looks. To show the module after step 1,
entry 1 is undone on a stand-in for %sum, and the copy reads that in its place. The module itself is never rewound,
so a step may be looked at while the pass runs, and from any thread.
"""

from collections import deque
from dataclasses import dataclass
from itertools import islice
from threading import RLock
from typing import Any
from weakref import WeakValueDictionary

from layoutlab.errors import Error
from layoutlab.ir.core import Module, Operation, Style, Value
from layoutlab.ir.text.spelling import Aliases

_SNAPSHOTS_KEPT = 4
Entry = tuple[Any, str, Any, Any]
"""A target, one of its fields, and that field's old and new value."""


@dataclass(eq=False, slots=True)
class Version:
    """The module after `entries` assignments, when it had `aliases` aliases."""

    entries: int
    aliases: int
    style: Style
    rolled_back: bool = False


class Snapshot(Module):
    """A copy of one version. `twins` has its value for each of the pass's own, which are the same in all versions."""

    twins: dict[Value, Value]


class Journal:
    def __init__(self, module: Module) -> None:
        self.lock = RLock()
        """Held while the module is edited, and while it is copied."""
        self._module = module
        self._entries: list[Entry] = []
        self._versions = [Version(0, len(module.aliases.names), module.style)]
        self._stand_ins: dict[Any, Any] = {}
        self._shown: int | None = None
        """How many of the entries hold for the stand-ins. It is None when the module has changed since."""
        self._snapshots = WeakValueDictionary[Version, Snapshot]()
        self._recent = deque[Snapshot](maxlen=_SNAPSHOTS_KEPT)

    def set(self, target: object, field: str, value: Any) -> None:
        self._entries.append((target, field, getattr(target, field), value))
        self._shown = None
        setattr(target, field, value)

    def version(self) -> Version:
        """The module as it is now. Steps that only explain, and edit nothing, share one version."""
        if self._versions[-1].entries != len(self._entries):
            self._versions.append(Version(len(self._entries), len(self._module.aliases.names), self._module.style))
        return self._versions[-1]

    def roll_back(self, version: Version) -> None:
        while len(self._entries) > version.entries:
            target, field, old, _ = self._entries.pop()
            setattr(target, field, old)
        while self._versions[-1] is not version:
            self._versions.pop().rolled_back = True
        self._shown = None

    def snapshot(self, version: Version) -> Snapshot:
        """A version has one snapshot for as long as anybody holds it, or one of its values."""
        with self.lock:
            if version.rolled_back:
                raise Error("this step was only tried, and has been rolled back")
            if (snapshot := self._snapshots.get(version)) is None:
                snapshot = self._snapshots[version] = self._copy(version)
                self._recent.append(snapshot)
            return snapshot

    def _copy(self, version: Version) -> Snapshot:
        self._show(version.entries)
        module, twins = self._module, dict[Value, Value]()
        op = module.op.twin(twins, self._stand_ins)
        snapshot = Snapshot(op, self.aliases(version), version.style.copy(), module.source)
        snapshot.twins = twins
        return snapshot

    def aliases(self, version: Version) -> Aliases:
        with self.lock:
            return Aliases(dict(islice(self._module.aliases.names.items(), version.aliases)))

    def entries(self, old: Version, new: Version) -> list[Entry]:
        return self._entries[old.entries : new.entries]

    def copy(self, version: Version, twins: dict[Any, Any]) -> Module:
        """A snapshot that nobody else gets. `twins` gains its operation, block and value for each of the pass's own."""
        with self.lock:
            snapshot = self._copy(version)
            twins.update(snapshot.twins)
            pending = [(self._module.op, snapshot.op)]
            for original, twin in pending:
                twins[original] = twin
                for block, its_twin in zip(self._shown_as(original).blocks, twin.blocks, strict=True):
                    twins[block], op = its_twin, self._shown_as(block).first
                    for inner in its_twin.ops:
                        pending.append((op, inner))
                        op = self._shown_as(op).next
            return snapshot

    def copy_operation(self, op: Operation, version: Version, twins: dict[Any, Any]) -> Operation:
        """One without regions, as it was then or else when it was made. Its operands are still the pass's own."""
        with self.lock:
            self._show(version.entries)
            twin = op.twin(results := dict[Value, Value](), self._stand_ins)
            twins.update(results)
            return twin

    def _shown_as(self, target: Any) -> Any:
        return self._stand_ins.get(target, target)

    def _show(self, entries: int) -> None:
        """Make the stand-ins what their targets were after so many entries."""
        if self._shown is None:
            self._stand_ins, self._shown = {}, len(self._entries)
        stand_ins = self._stand_ins
        for target, field, old, _ in reversed(self._entries[entries : self._shown]):
            if target not in stand_ins:
                stand_ins[target] = _stand_in(target)
            setattr(stand_ins[target], field, old)
        for target, field, _, new in self._entries[self._shown : entries]:
            setattr(stand_ins[target], field, new)
        self._shown = entries


@dataclass(frozen=True, slots=True)
class Change:
    """One step in the journal. `replaced` pairs each value whose uses it redirected with the one that got them."""

    journal: Journal
    old: Version
    new: Version
    replaced: tuple[tuple[Value, Value], ...]
    added: tuple[Operation, ...]
    removed: tuple[Operation, ...]

    @property
    def entries(self) -> list[Entry]:
        return self.journal.entries(self.old, self.new)

    def before(self) -> Snapshot:
        return self.journal.snapshot(self.old)

    def after(self) -> Snapshot:
        return self.journal.snapshot(self.new)

    def successors(self) -> dict[Value, Value]:
        survivors, replaced, found = self.after().twins, dict(self.replaced), {}
        for value, twin in self.before().twins.items():
            for _ in replaced:  # a replacement may itself be replaced in the same step
                if value in survivors or value not in replaced:
                    break
                value = replaced[value]
            if value in survivors:
                found[twin] = survivors[value]
        return found


def _stand_in(target: Any) -> Any:
    """An object with the same fields, which refer to the same operations, blocks and values."""
    stand_in = object.__new__(type(target))
    for field in getattr(target, "__slots__", ()):
        setattr(stand_in, field, getattr(target, field))
    return stand_in
