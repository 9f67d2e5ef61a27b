"""Asking z3, so that the same question gets the same answer on every machine.

The limit is z3's `rlimit`, which counts steps of work and not time. Seeds are fixed. Each `Symbols` has a context of
its own, so neither an earlier check nor one in another thread can change an answer.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Literal

import z3

from layoutlab.semantics.checking.symbolic.integers import Bits, Formula, resized

LIMIT = 3_000_000
"""For all the questions to one `Symbols`. It is about a second."""

Answer = Literal["unsat", "unknown"]


class Symbols:
    """The unknowns of some related questions, by name, and the work that is left for them."""

    def __init__(self, limit: int = LIMIT) -> None:
        self.context, self.limit = z3.Context(), limit
        z3.Z3_enable_concurrent_dec_ref(self.context.ref())  # Python may collect a term in any thread
        self.zero = self.number(0, 32)
        self.program = tuple(resized(z3.BitVec(f"program {axis}", 31, self.context), 32, False) for axis in "xyz")
        self.grid = tuple(resized(z3.BitVec(f"grid {axis}", 31, self.context), 32, False) for axis in "xyz")
        self.depth = self.terms = self.spent = 0
        self._names: dict[Hashable, str] = {}
        self._coordinates: dict[Hashable, Bits] = {}

    def number(self, value: int, size: int) -> Bits:
        return z3.BitVecVal(int(value), size, self.context)

    def all(self, formulas: Iterable[Formula]) -> Formula:
        return z3.And(*formulas, self.context)

    def any(self, formulas: Iterable[Formula]) -> Formula:
        return z3.Or(*formulas, self.context)

    @property
    def in_grid(self) -> Formula:
        return self.all(at < size for at, size in zip(self.program, self.grid, strict=True))

    def unknown(self, key: Hashable, size: int, arguments: Sequence[Bits] = ()) -> Bits:
        """Bits that depend on nothing but `key` and the `arguments`."""
        sorts = [*(argument.sort() for argument in arguments), z3.BitVecSort(size, self.context)]
        name = self._names.setdefault(key, f"u{len(self._names)}")
        return z3.Function(name, *sorts)(*arguments)

    def index(self, shape: Sequence[int], key: Hashable = None) -> tuple[Bits, ...]:
        """Any element of that shape. It is the same for the same `key`."""
        return tuple(self._coordinate((key, tuple(shape), dim), size) for dim, size in enumerate(shape))

    def _coordinate(self, key: Hashable, size: int) -> Bits:
        if size <= 1:
            return self.zero
        if key not in self._coordinates:
            free = resized(self.unknown(key, (size - 1).bit_length()), 32, False)
            self._coordinates[key] = z3.If(free < size, free, self.zero) if size & size - 1 else free
        return self._coordinates[key]

    def solve(self, formulas: Iterable[Formula], wishes: Sequence[Sequence[Formula]] = ()) -> Any | Answer:
        """A model of `formulas`, or why there is none. It grants such `wishes` as it can, the first ranks first."""
        solver = z3.SimpleSolver(ctx=self.context)
        solver.set(random_seed=0, ctrl_c=False)  # Python then raises KeyboardInterrupt as the question ends
        solver.add(*formulas)
        switches = []
        for wish in (wish for rank in wishes for wish in rank):
            switches.append(z3.Bool(f"wish {len(switches)}", self.context))
            solver.add(z3.Implies(switches[-1], wish))
        places, granted = {switch.get_id(): at for at, switch in enumerate(switches)}, dict(enumerate(switches))
        while (result := self._check(solver, granted.values())) == z3.unsat:
            if not (clash := [places[switch.get_id()] for switch in solver.unsat_core()]):
                return "unsat"
            del granted[max(clash)]
        if result != z3.sat:
            return "unknown"
        model = solver.model()
        for at, switch in enumerate(switches):  # a wish may have given way to one that had to go as well
            if at not in granted and self._check(solver, [*granted.values(), switch]) == z3.sat:
                granted[at], model = switch, solver.model()
        return model

    def _check(self, solver: Any, switches: Iterable[Formula]) -> Any:
        if self.spent >= self.limit:
            return z3.unknown
        solver.set(rlimit=self.limit - self.spent)
        result = solver.check(*switches)
        self.spent = solver.statistics().get_key_value("rlimit count")
        return result
