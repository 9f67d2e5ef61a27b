"""Launches on which two accesses to one argument meet, where a rewrite has changed their order.

    tt.store %x + 5000, %v                  %w = tt.load %x + %n
    %w = tt.load %x + %n        becomes     tt.store %x + 5000, %v

No address has changed, and random offsets never meet. So the solver is asked for inputs on which they do. The same goes
for an access that has left a loop, for one that is gone because another seemed to make it needless, and for two that
have lost the barrier between them; those should meet with different elements, which other threads may hold.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import combinations, islice
from typing import TYPE_CHECKING, Any

from layoutlab.errors import Unsupported
from layoutlab.ir.core import Operation, Value
from layoutlab.ir.effects import effect
from layoutlab.ir.flow import is_loop
from layoutlab.ir.match import is_a
from layoutlab.semantics.checking.coverage.changes import Change
from layoutlab.semantics.checking.inputs.launches import Launch
from layoutlab.semantics.checking.symbolic.accesses import (
    ADDRESSED,
    MEMREF_LOADS,
    MEMREF_STORES,
    arguments_behind,
    data_of,
)
from layoutlab.semantics.checking.symbolic.vocabulary import LIMIT
from layoutlab.semantics.checking.synchronization.orderings import THREADS, promises

if TYPE_CHECKING:
    from layoutlab.semantics.checking.symbolic.program import Program
    from layoutlab.semantics.checking.testing import Trial

_MAX_QUESTIONS, _MAX_ACCESSES = 6, 64


def _place(access: Operation) -> list[Value]:
    """Its pointer or memref, and then its offsets or indices."""
    if is_a(access, *ADDRESSED):
        return [*access.group("ptr"), *(access.group("offsets") if "buffer" in access.name else ())]
    return list(access.operands[not access.results :])


class _Accesses:
    """Those of one function, by argument. The `key` of one is the same in the other, if it goes to the same place."""

    def __init__(self, change: Change) -> None:
        self._numbers = change.numbers
        self.to: dict[int, list[Operation]] = defaultdict(list)
        self._barriers: dict[Operation, int] = {}
        """How many stand before each access."""
        barriers = 0
        for op in change.function.walk():
            barriers += THREADS in promises(op)
            if is_a(op, *ADDRESSED, *MEMREF_LOADS, *MEMREF_STORES):
                self._barriers[op] = barriers
                for arg in arguments_behind(_place(op)[0], change.function):
                    self.to[arg.index].append(op)

    def key(self, access: Operation) -> Hashable:
        return access.name, *map(self._numbers.get, _place(access))

    def orders(self, position: int) -> dict[Hashable, tuple[Operation, Operation]]:
        """Each two with a write, by their keys in order, their shared loops, and whether a barrier parts them."""
        found: dict[Hashable, tuple[Operation, Operation]] = {}
        for first, second in combinations(self.to[position], 2):
            if "writes" in (effect(first), effect(second)) and _place(first) != _place(second):
                loops = sum(map(is_loop, set(first.ancestors) & set(second.ancestors)))
                for is_parted in {False, self._barriers[first] < self._barriers[second]}:
                    found[self.key(first), self.key(second), loops, is_parted] = first, second
        return found


def _reordered(before: Change, after: Change) -> Iterator[tuple[Operation, Operation]]:
    """Pairs of the first function's accesses. An argument with a new address is left to `symbolic/separation.py`."""
    old, new = _Accesses(before), _Accesses(after)
    for position, ops in old.to.items():
        if len(ops) <= _MAX_ACCESSES and set(map(new.key, new.to[position])) <= set(map(old.key, ops)):
            kept = new.orders(position)
            yield from (pair for order, pair in old.orders(position).items() if order not in kept)


def _touching(program: Program, access: Operation) -> tuple[Any, Any]:
    """The address of some element, and whether it is accessed."""
    index = program.symbols.index(data_of(access).type.shape, access)
    if is_a(access, *ADDRESSED):
        address = program.address(access, index)
        found = address and (address.bits, program.is_on(access, index) & program.inputs.is_in_an_array(address.bits))
    else:
        found = program.within_memref(access, index)
    if not found:
        raise Unsupported("the solver doesn't follow this address")
    return found[0], found[1] & program.reached(access.block)


def colliding(trial: Trial) -> Iterator[Launch]:
    """A source of launches, for a small rewrite."""
    pairs = _reordered(*trial.changes) if trial.useful and trial.changes[0].is_small else iter(())
    for pair in islice(pairs, _MAX_QUESTIONS):
        from layoutlab.semantics.checking.symbolic.inputs import Inputs
        from layoutlab.semantics.checking.symbolic.program import Program

        like, function = replace(trial.useful[0], is_guess=True), trial.before.function
        program = Program(function, Inputs(function, like, trial.options.grid is not None, LIMIT // _MAX_QUESTIONS))
        try:
            (one, is_made), (other, is_also_made) = (_touching(program, access) for access in pair)
            indices = (program.symbols.index(data_of(access).type.shape, access) for access in pair)
            apart = [(ours ^ theirs) >= least for ours, theirs in zip(*indices, strict=False) for least in (1, 16)]
            repeating = [program.trips(loop) > 1 for loop in filter(is_loop, pair[0].ancestors)]
            found = program.inputs.solve(program, [one == other, is_made, is_also_made], extras=repeating + apart)
        except Unsupported:
            continue
        if isinstance(found, Launch):
            yield from trial.while_cheap(replace(found, number=found.number + shift) for shift in range(3))
