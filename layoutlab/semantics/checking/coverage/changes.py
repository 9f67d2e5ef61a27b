"""What a rewrite changed in a function, as erasure's numbers tell it.

    %g = arith.divsi %pid, %c8          feeds the edit
    %r = arith.subi %x, %g              edited: the other function has an addi here
    %m = arith.maxsi %r, %c0            affected: it is the same operation, on a changed operand

An operation is affected if the other function has nothing with its number. It is edited if the other function has
none like it even when all changed operands are taken to be alike. This only says where to look: it proves nothing.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

from layoutlab.ir.core import Operation, Value
from layoutlab.ir.dialects import FUNCTIONS, SELECTS
from layoutlab.ir.flow import COUNTED_LOOPS, all_phis, conditions, live, reachable
from layoutlab.ir.match import COPIES, behind, definer, literal_of
from layoutlab.ir.types import Descriptor, Pointer, Scalar, Type
from layoutlab.semantics.checking.erasure import erased

_COPIES = (*COPIES, "vector.splat", "vector.broadcast", "builtin.unrealized_conversion_cast")
_FEW_EDITS = 12


def constant_of(value: Value) -> int | float | None:
    """The number that is in every element of `value`."""
    return literal_of(behind(value, _COPIES))


def masks_of(op: Operation) -> list[Value]:
    return operands_called(op, "mask", "pred") if op.signature and op.signature.effect != "pure" else []


def operands_called(op: Operation, *names: str) -> list[Value]:
    groups = op.signature.groups if op.signature else ()
    return [value for name, _ in groups if name in names for value in op.group(name)]


def reads(op: Operation) -> bool:
    """Whether its results come from the memory behind an argument."""
    is_access = op.signature is not None and op.signature.effect in ("reads", "writes") and not op.regions
    return is_access and any(_is_reference(value.type) for value in op.operands) and not op.has("call")


def _is_reference(type_: Type) -> bool:
    return isinstance(type_.element, Pointer | Descriptor) or type_.kind == "memref"


def _deciding(op: Operation) -> list[Value]:
    """The values that say which of its arms or blocks count."""
    if not op.signature or op.name in FUNCTIONS:
        return []
    return list(conditions(op) if op.blocks or op.successors else op.operands[: op.name in SELECTS])


def _is_no_load(op: Operation) -> bool:
    return not reads(op)


class Change:
    """One side of a rewrite. `edited` is in the order of the text."""

    def __init__(self, function: Operation, numbers: Mapping[Any, int], is_first: bool) -> None:
        self.function, self.numbers, self.is_first = function, numbers, is_first
        self.everything = everything = reachable(function)
        functions = [op for op in everything if op.name in FUNCTIONS]
        self.live = set[Operation | Value]().union(*map(live, functions))
        self.ops = [op for op in everything if op in self.live and op in numbers and op.name not in FUNCTIONS]
        self._phis = all_phis(function if len(functions) == 1 else function.parent or function)
        self._incoming = {value: phi.incoming for phi in self._phis for value in phi.values}
        self._own = {numbers.get(part) for op in everything for part in (op, *op.defined)}
        self.other = self

    @cached_property
    def _renumbered(self) -> list[Operation]:
        new = (op for op in self.ops if self.numbers[op] not in self.other._own)
        return [op for op in new if not (len(op.results) == 1 and constant_of(op.result) is not None)]

    @cached_property
    def edited(self) -> list[Operation]:
        theirs = Counter(map(self.other._likeness, self.other._renumbered))
        ours = Counter(map(self._likeness, self._renumbered))
        return [op for op in self._renumbered if ours[key := self._likeness(op)] > theirs[key]]

    @cached_property
    def affected(self) -> set[Operation]:
        """A loop's value has the number of its first one, so what the loop passes on is followed too."""
        found = set(self._renumbered)
        changed = {value for op in found for value in op.results}
        carried = [phi.values for phi in self._phis if not changed.isdisjoint(phi.incoming)]
        pending = [user for values in carried for value in values for user in value.users]
        for op in pending:
            if op not in found:
                found.add(op)
                pending += [user for value in op.results for user in value.users]
        return found

    @cached_property
    def feeding(self) -> set[Value]:
        """The values that the edits depend on, or that decide whether they have an effect; back to the loads."""
        around = {outer for op in self.edited for outer in op.ancestors}
        deciding = [value for op in self.ops if op in around or op in self.affected for value in _deciding(op)]
        factors = [value for op in self.affected if op.name == "arith.muli" for value in op.operands]
        return self.behind([*(value for op in self.edited for value in op.operands), *deciding, *factors])

    @cached_property
    def is_small(self) -> bool:
        return max(len(self.edited), len(self.other.edited)) <= _FEW_EDITS

    @cached_property
    def narrow_widths(self) -> list[int]:
        """The widths of the edits' integers, on both sides, that sizes may outgrow. 32 bits count only beside 64."""
        values = (value for op in (*self.edited, *self.other.edited) for value in (*op.operands, *op.results))
        elements = {value.type.element for value in values if value.type.kind not in ("memref", "memdesc")}
        widths = {one.bits for one in elements if isinstance(one, Scalar) and one.is_integer and one.bits > 1}
        return sorted(bits for bits in widths if bits < 32 or bits < max(widths))

    def behind(self, values: Iterable[Value], passes: Callable[[Operation], bool] = _is_no_load) -> set[Value]:
        """`values` and those that they are computed from, by way of the operations that `passes` allows."""
        found, pending = set(), list(values)
        while pending:
            if (value := pending.pop()) in found:
                continue
            found.add(value)
            op = definer(value)
            if value in self._incoming:
                pending += self._incoming[value]
            elif op and passes(op):
                pending += conditions(op) if op.name in COUNTED_LOOPS else op.operands
            if value.type.kind == "memdesc":  # what is copied into a buffer, or into a view of it
                pending += [
                    one
                    for user in value.users
                    for one in (*user.operands, *user.results)
                    if passes(user) or one.type.kind == "memdesc"
                ]
        return found

    def positions(self, values: set[Value]) -> set[int]:
        """Of the function's arguments that are among `values`."""
        return {at for at, arg in enumerate(self.function.body.args) if arg in values}

    def known_as(self, value: Value) -> Hashable:
        """The same on both sides for a value that is the same, and for any two that have changed."""
        if (constant := constant_of(value)) is not None:
            return repr(constant)
        return number if (number := self.numbers.get(value)) in self.other._own else None

    def _likeness(self, op: Operation) -> Hashable:
        attrs = frozenset((key, repr(value)) for key, value in op.attrs.items() if not isinstance(value, Type))
        return op.name, attrs, tuple(map(self.known_as, op.operands)), tuple(erased(one.type) for one in op.results)

    def name(self, op: Operation) -> str:
        """As a verdict names it: "arith.select (line 20)"."""
        side = " of the first module" if self.is_first else ""
        return f"{op.spelt_name} (line {op.place.line}{side})" if op.place else op.title + side


def changes(
    before: Operation, old: Mapping[Any, int], after: Operation, new: Mapping[Any, int]
) -> tuple[Change, Change]:
    """Of two functions, each with the numbers of its module."""
    first, second = Change(before, old, is_first=True), Change(after, new, is_first=False)
    first.other, second.other = second, first
    return first, second
