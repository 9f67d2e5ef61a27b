"""One private copy of a pass's module, which follows the journal from step to step.

A snapshot costs as much as the whole module. Whoever reads every step of a long trace can look at this copy instead:
each step then costs what it changed. It follows steps that edit operands, types and attributes, and that add or remove
operations without regions.
"""

from typing import Any

from layoutlab.ir.core import Block, Module, Operation, Value
from layoutlab.passes.engine.journal import Change, Version

_LINKS = ("block", "prev", "next", "first", "last")
_FOLLOWED = {*_LINKS, "operands", "type", "attrs", "name", "syntax"}


def change_of(step: Any) -> Change | None:
    """None for a step that is not the journal's, such as one of a compiler's log."""
    change = getattr(getattr(step, "load_after", None), "__self__", None)
    return change if isinstance(change, Change) and step.load_before == change.before else None


class Replay:
    _module: Module

    def __init__(self) -> None:
        self._version: Version | None = None
        self._twins: dict[Any, Any] = {}

    def placed(self, step: Any) -> list[str] | None:
        """The names of the operations that `step` adds or removes; None if it is not one that can be followed."""
        if not (change := change_of(step)):
            return None
        ops = {*change.added, *change.removed}
        moves = any(field == "block" and target not in ops for target, field, _, _ in change.entries)
        if moves or any(op.regions for op in ops) or any(entry[1] not in _FOLLOWED for entry in change.entries):
            return None
        return [op.name for op in ops]

    def is_before(self, step: Any) -> bool:
        """Whether the copy is what `step` starts from. If not, following that step makes a new copy."""
        return (change := change_of(step)) is not None and change.old is self._version

    def edited(self, step: Any) -> list[Operation | Value]:
        """What `step` is about to edit or remove in the copy, apart from the links between operations."""
        change = self._arrive_at(step)
        targets = [target for target, field, _, _ in change.entries if field not in _LINKS]
        return [self._twins[each] for each in dict.fromkeys([*targets, *change.removed]) if each in self._twins]

    def apply(self, step: Any) -> list[Operation]:
        """Make `step` in the copy, and give the operations that it added. One that it removed is in no block."""
        change, twins = self._arrive_at(step), self._twins
        for op in change.added:
            twins[op] = change.journal.copy_operation(op, change.old, twins)
        for op in change.added:
            self._set_operands(twins[op], twins[op].operands)
        for target, field, _, new in change.entries:
            if target in twins and field == "operands":
                self._set_operands(twins[target], new)
            elif target in twins:
                setattr(twins[target], field, twins[new] if isinstance(new, Operation | Block) else new)
        for op in change.removed:
            self._set_operands(twins[op], ())
            twins[op].block = None
        self._version, self._module.aliases = change.new, change.journal.aliases(change.new)
        return [twins[op] for op in change.added if twins[op].block]

    def _arrive_at(self, step: Any) -> Change:
        change = change_of(step)
        assert change is not None
        if not self.is_before(step):
            self._version, self._twins = change.old, {}
            self._module = change.journal.copy(change.old, self._twins)
        return change

    def _set_operands(self, op: Operation, originals: tuple[Value, ...]) -> None:
        """A faulty rule may use a value that is not in the module. It has no owner in the copy."""
        for value in op.operands:
            value.used_by.pop(op, None)
        op.operands = tuple(self._twins.get(value) or Value(value.type) for value in originals)
        for value in op.operands:
            value.used_by[op] = None
