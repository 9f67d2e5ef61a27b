"""Asking z3, so that the same question gets the same answer on every machine.

The limit is z3's `rlimit`, which counts steps of work and not time. Seeds are fixed. Each `Symbols` has a context of
its own, so neither an earlier check nor one in another thread can change an answer.
"""

from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, combinations
from typing import Any, Literal

import z3

from layoutlab.semantics.checking.symbolic.integers import Bits, Formula, resized
from layoutlab.semantics.checking.symbolic.vocabulary import LIMIT

Answer = Literal["unsat", "unknown"]


def _seeded(solver: Any, formulas: Iterable[Formula]) -> Any:
    solver.set(random_seed=0, ctrl_c=False)  # Python then raises KeyboardInterrupt as the question ends
    solver.add(*formulas)
    return solver


def _satisfies(model: Any, formula: Formula) -> bool:
    return z3.is_true(model.eval(formula, model_completion=True))


class Symbols:
    """The unknowns of some related questions, by name, and the work that is left for them."""

    def __init__(self, limit: int = LIMIT) -> None:
        self.context, self.limit = z3.Context(), limit
        z3.Z3_enable_concurrent_dec_ref(self.context.ref())  # Python may collect a term in any thread
        self.zero = self.number(0, 32)
        self.program = tuple(resized(z3.BitVec(f"program {axis}", 31, self.context), 32, False) for axis in "xyz")
        self.grid = tuple(resized(z3.BitVec(f"grid {axis}", 31, self.context), 32, False) for axis in "xyz")
        self.depth = self.terms = self.spent = 0
        self._models: list[Any] = []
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

    def decide(self, formulas: Sequence[Formula]) -> Answer | Literal["sat"]:
        """Whether `formulas` have a model. Unlike `solve`, it may simplify them as a whole first."""
        if any(_satisfies(model, self.all(formulas)) for model in self._models):
            return "sat"
        solver = _seeded(z3.SolverFor("QF_UFBV", ctx=self.context), formulas)
        if (result := self._check(solver, (), LIMIT // 3)) == z3.sat:
            self._models = [solver.model(), *self._models[:3]]
            return "sat"
        return "unsat" if result == z3.unsat else "unknown"

    def solve(
        self, formulas: Iterable[Formula], wishes: Sequence[Sequence[Formula]] = (), pins: Sequence[Formula] = ()
    ) -> Any | Answer:
        """A model of `formulas`, or why there is none. It grants such `wishes` as it can, the first ranks first.

        Mostly few wishes have to go, and with the rest the question is easy. But to see that a wish can't be granted
        may be far harder than to find a model without it; then it starts from any, and adds those that come cheap.
        `pins` each hold an unknown to one number, or a few. They make products easy, and help to find that model.
        """
        solver, wanted = _seeded(z3.SimpleSolver(ctx=self.context), formulas), list(chain.from_iterable(wishes))
        switches = [z3.Bool(f"wish {at}", self.context) for at in range(len(wanted))]
        solver.add(*map(z3.Implies, switches, wanted))
        places, granted = {switch.get_id(): at for at, switch in enumerate(switches)}, dict(enumerate(switches))
        while (result := self._check(solver, granted.values(), LIMIT // 12)) == z3.unsat:
            if not (clash := [places[switch.get_id()] for switch in solver.unsat_core()]):
                return "unsat"
            del granted[max(clash)]
        if result == z3.unknown:
            granted, result = {}, self._check_pinned(solver, pins)
        if result != z3.sat:
            return "unsat" if result == z3.unsat else "unknown"
        model = solver.model()
        for at, switch in enumerate(switches):
            if at not in granted and _satisfies(model, wanted[at]):
                granted[at] = switch
            elif at not in granted and self._check(solver, [*granted.values(), switch], LIMIT // 40) == z3.sat:
                granted[at], model = switch, solver.model()
        return model

    def _check_pinned(self, solver: Any, pins: Sequence[Formula]) -> Any:
        """With one unknown set free, then two, then all."""
        switches = [z3.Bool(f"pin {at}", self.context) for at in range(len(pins))]
        solver.add(*map(z3.Implies, switches, pins))
        needed: list[set[int]] = []
        for free in chain(combinations(range(len(pins)), 1), combinations(range(len(pins)), 2)):
            if self.spent < self.limit - LIMIT // 3 and all(core & set(free) for core in needed):
                result = self._check(solver, [one for at, one in enumerate(switches) if at not in free], LIMIT // 30)
                if result == z3.sat:
                    return result
                if result == z3.unsat:
                    core = {switch.get_id() for switch in solver.unsat_core()}
                    needed.append({at for at, switch in enumerate(switches) if switch.get_id() in core})
        return self._check(solver, (), LIMIT // 3)

    def _check(self, solver: Any, switches: Iterable[Formula], share: int) -> Any:
        """With at most that `share` of the work, so that one hard question leaves room for others."""
        if self.spent >= self.limit:
            return z3.unknown
        solver.set(rlimit=min(self.limit - self.spent, share))
        result = solver.check(*switches)
        self.spent = solver.statistics().get_key_value("rlimit count")
        return result
