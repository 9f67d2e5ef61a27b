"""Asking z3, so that the same question gets the same answer on every machine.

The limit is z3's `rlimit`, which counts steps of work and not time. Seeds are fixed. Each `Symbols` has a context of
its own, so neither an earlier check nor one in another thread can change an answer.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, Literal, cast

import z3

from layoutlab.semantics.checking.symbolic.integers import Bits, Formula, resized
from layoutlab.semantics.checking.symbolic.vocabulary import LIMIT

Answer = Literal["unsat", "unknown"]
Guess = Sequence[tuple[Bits, int]]
"""Numbers for some of the unknowns."""


def _seeded(solver: Any, formulas: Iterable[Formula]) -> Any:
    solver.set(random_seed=0, ctrl_c=False)  # Python then raises KeyboardInterrupt as the question ends
    solver.add(*formulas)
    return solver


def _satisfies(model: Any, formula: Formula) -> bool:
    return z3.is_true(model.eval(formula, model_completion=True))


def _is_model(answer: Any) -> bool:
    return not isinstance(answer, str)


def _best_guess(goal: Formula, wishes: Sequence[Formula], guesses: Iterator[Guess]) -> Guess:
    """Of those that don't rule out `goal`, the one that leaves the first wishes open; with no needless large number."""
    usual, best, to_beat = next(guesses, ()), cast(Guess, ()), [True] * len(wishes)

    def consider(guess: Guess) -> None:
        nonlocal best, to_beat
        partial, refused = z3.Model(goal.ctx), []
        for unknown, number in guess:
            partial.update_value(unknown, z3.BitVecVal(number, unknown.sort()))
        if z3.is_false(partial.eval(goal)):
            return
        for wish in wishes:
            refused.append(z3.is_false(partial.eval(wish)))
            if refused > to_beat:
                return
        best, to_beat = guess, refused

    for guess in guesses:
        consider(guess)
    for at, ordinary in enumerate(usual if best else ()):
        consider([*best[:at], ordinary, *best[at + 1 :]])
    return best


class Symbols:
    """The unknowns of some related questions, by name, and the work that is left for them."""

    def __init__(self, limit: int = LIMIT) -> None:
        self.context, self.limit = z3.Context(), limit
        z3.Z3_enable_concurrent_dec_ref(self.context.ref())  # Python may collect a term in any thread
        self.zero = self.number(0, 32)
        self.axes = [
            (z3.BitVec(f"program {axis}", 31, self.context), z3.BitVec(f"grid {axis}", 31, self.context))
            for axis in "xyz"
        ]
        self.program, self.grid = (tuple(resized(axis[at], 32, False) for axis in self.axes) for at in (0, 1))
        self.places: list[Bits] = []
        """The unknowns that pick an element."""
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
            self.places.append(self.unknown(key, (size - 1).bit_length()))
            free = resized(self.places[-1], 32, False)
            self._coordinates[key] = z3.If(free < size, free, self.zero) if size & size - 1 else free
        return self._coordinates[key]

    def decide(self, formulas: Sequence[Formula]) -> Answer | Literal["sat"]:
        """Whether `formulas` have a model."""
        if any(_satisfies(model, self.all(formulas)) for model in self._models):
            return "sat"
        if isinstance(model := self._afresh(formulas, LIMIT // 3), str):
            return cast(Answer, model)
        self._models = [model, *self._models[:3]]
        return "sat"

    def solve(
        self, formulas: Sequence[Formula], wishes: Sequence[Formula] = (), guesses: Iterable[Guess] = ()
    ) -> Any | Answer:
        """A model of `formulas`, or why there is none. It grants such `wishes` as it can, the first ones first.

        Mostly few wishes have to go, and one solver finds out which. But that solver is lost among products and
        quotients of unknowns. An overflow of those is common once the numbers are large, so then `guesses` are tried.
        All name the same unknowns in the same order, and the first has their usual numbers.
        """
        solver = _seeded(z3.SimpleSolver(ctx=self.context), formulas)
        switches = [z3.Bool(f"wish {at}", self.context) for at in range(len(wishes))]
        solver.add(*map(z3.Implies, switches, wishes))
        places, granted = {switch.get_id(): at for at, switch in enumerate(switches)}, dict(enumerate(switches))
        while (model := self._check(solver, granted.values(), LIMIT // 24)) == "unsat":
            if not (clash := [places[switch.get_id()] for switch in solver.unsat_core()]):
                return "unsat"
            del granted[max(clash)]
        if model == "unknown":
            return self._from_guesses(formulas, wishes, guesses)
        for at, switch in enumerate(switches):  # a wish may have given way to one that had to go as well
            if at not in granted and _is_model(better := self._check(solver, [*granted.values(), switch], LIMIT // 60)):
                granted[at], model = switch, better
        return model

    def _from_guesses(self, formulas: Sequence[Formula], wishes: Sequence[Formula], guesses: Iterable[Guess]) -> Any:
        """The best guess, with the other unknowns solved for."""
        best = _best_guess(self.all(formulas), wishes, iter(guesses if self.spent < self.limit else ()))
        for guess in (best, ()) if best else ((),):
            held = [*formulas, *(unknown == number for unknown, number in guess)]
            if _is_model(model := self._afresh(held, LIMIT // (20 if guess else 6))):
                return self._improved(model, held, wishes)
        return model

    def _improved(self, model: Any, held: Sequence[Formula], wishes: Sequence[Formula]) -> Any:
        for wish in wishes:
            if _is_model(better := model if _satisfies(model, wish) else self._afresh([*held, wish], LIMIT // 30)):
                held, model = [*held, wish], better
        return model

    def _afresh(self, formulas: Sequence[Formula], share: int) -> Any | Answer:
        """A new solver simplifies the formulas as a whole first, which one that is asked again and again can't."""
        return self._check(_seeded(z3.SolverFor("QF_UFBV", ctx=self.context), formulas), (), share)

    def _check(self, solver: Any, switches: Iterable[Formula], share: int) -> Any | Answer:
        """With at most that `share` of the work, so that one hard question leaves room for others."""
        if self.spent >= self.limit:
            return "unknown"
        solver.set(rlimit=min(self.limit - self.spent, share))
        result = solver.check(*switches)
        self.spent = solver.statistics().get_key_value("rlimit count")
        return solver.model() if result == z3.sat else str(result)
