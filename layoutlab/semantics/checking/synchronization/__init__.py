"""Whether a rewrite has taken away an order that a wait, a barrier or a fence gave.

A program runs as one thread, so values alone don't show that. Three things do:

- a hazard of asynchronous work (`execution/hazards.py`) that only the second module has;
- two accesses to one cell that only the first module orders (`races.py`);
- a barrier or fence that is no longer where it was (`positions.py`). Unless the runs show that all it ordered was each
  thread's own accesses, that is a doubt, and the verdict is "unknown".

The last two take a run of their own, which is made only if barriers or the accesses around them have changed.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from layoutlab.ir.core import Operation
from layoutlab.ir.effects import effect
from layoutlab.ir.flow import conditions, reachable
from layoutlab.ir.types import is_tensor
from layoutlab.semantics.checking.checked_module import CheckedModule
from layoutlab.semantics.checking.comparison.outcomes import Stored
from layoutlab.semantics.checking.comparison.values import Runner
from layoutlab.semantics.checking.synchronization.log import Access, Log, Strand, logged_uses
from layoutlab.semantics.checking.synchronization.orderings import PROXY, SPACES, THREADS, promises
from layoutlab.semantics.checking.synchronization.positions import Missing, missing
from layoutlab.semantics.checking.synchronization.races import ANY_THREADS, ONE_THREAD, Race, no_longer_ordered
from layoutlab.semantics.checking.synchronization.threads import is_asynchronous_proxy, thread_name
from layoutlab.semantics.execution.hazards import located
from layoutlab.semantics.execution.memory import region_number
from layoutlab.semantics.execution.numbers import is_float
from layoutlab.semantics.execution.unspecified import VARIANTS, Choices

LATE = Choices(VARIANTS[0])
_NO_REPLAY = "`execute` runs a program as one thread and finishes its work at once, so it won't show this"


def new_hazard(before: Runner, after: Runner) -> str | None:
    """Only a run that leaves something open can have any."""
    hazards = after(LATE).notes.hazards if after(Choices()).notes.undefined else {}
    for key, sentence in hazards.items():
        if key not in before(LATE).notes.hazards:
            return f"{sentence}; {_NO_REPLAY}"
    return None


def _skeleton(checked: CheckedModule, function: Operation) -> list[Hashable]:
    """Its barriers and accesses in order, with what decides whether each runs and where it goes, but not its data."""
    found: list[Hashable] = []
    for op in reachable(function):
        if promises(op) or effect(op) != "pure" or logged_uses(op):
            operands = conditions(op) if op.regions or op.successors else () if op.is_terminator else op.operands
            steering = [value for value in operands if not (is_tensor(value.type) and is_float(value.type.element))]
            found.append((op.name, promises(op), *map(checked.numbers.get, steering)))
    return found


def _lacks_invalidation(before: Operation, after: Operation) -> bool:
    old, new = (Counter(op.name for op in reachable(function)) for function in (before, after))
    lacking = [counts["ttng.init_barrier"] - counts["ttng.inval_barrier"] for counts in (old, new)]
    return new["ttng.inval_barrier"] < old["ttng.inval_barrier"] and lacking[1] > lacking[0]


class Barriers:
    """Of two functions, over the launches of one trial."""

    def __init__(self, before: tuple[CheckedModule, Operation], after: tuple[CheckedModule, Operation]) -> None:
        self._has_changed = any(map(promises, reachable(before[1]))) and _skeleton(*before) != _skeleton(*after)
        self._possible_race: str | None = None
        self._missing: dict[tuple[Operation, str], Missing] = {}
        self._within_threads: set[str] = set()
        """The spaces in which an order was lost between accesses of one thread."""
        self._has_atomics = any("atomic" in op.name for op in reachable(before[1]))
        self._lacks_invalidation = _lacks_invalidation(before[1], after[1])

    def race(self, before: Runner, after: Runner, observe: Callable[[int, Log], object]) -> str | None:
        """One that the launch shows for certain. `observe` runs it again, on the first (0) or second (1) function."""
        if not self._has_changed:
            return None
        stored = [one for side in (before, after) for one in side(Choices()).outputs if isinstance(one, Stored)]
        written = {region_number(one.region.base) for one in stored if one.region.writers.any()}
        logs = Log(written), Log(written)
        for side, log in enumerate(logs):
            observe(side, log)
        return self._compare(logs[0].strands, logs[1].strands)

    def _compare(self, before: Sequence[Strand], after: Sequence[Strand]) -> str | None:
        gone = list(missing(before, after))
        for one in filter(_is_doubtful, gone):
            self._missing.setdefault((one.op, one.promise), one)
        has_copies = any(isinstance(one, Access) and not one.buffer.is_mutable for own in before for one in own.events)
        for race in no_longer_ordered(before, after) if gone or has_copies else ():
            if race.state == ONE_THREAD:
                self._within_threads.add(race.second.buffer.space)
            elif race.state == ANY_THREADS:
                self._possible_race = self._possible_race or f"{_told(race)}; no layout says that it is the same thread"
            elif race.second.is_of_memdesc and not race.needs_fence:
                self._possible_race = f"{_told(race)}; that is a race unless Triton's membar analysis puts one back"
            else:
                return f"{_told(race)}; {_NO_REPLAY}"
        return None

    def doubt(self) -> str | None:
        """Why the functions can't be said to agree, though no run has shown a race."""
        if self._possible_race:
            return f"in the second module {self._possible_race}"
        if self._lacks_invalidation:
            return "a ttng.inval_barrier is gone, and runs cannot show what its memory is then used for"
        for one in sorted(self._missing.values(), key=lambda one: one.promise in SPACES):
            if not self._is_harmless(one.promise):
                how = "is gone" if one.is_rarer else "has moved"
                how = f"no longer orders {one.promise} there" if one.promise in SPACES else how
                return f"a {one.op.spelt_name} {how}{_line(one.op)}, and runs cannot show what then races"
        return None

    def _is_harmless(self, promise: str) -> bool:
        """Whether the runs have shown what it ordered. Around an atomic, that may be other programs' accesses."""
        is_shown = any(promise == THREADS or promise.startswith(space) for space in self._within_threads)
        return is_shown and promise in (*SPACES, THREADS) and not self._has_atomics


def _is_doubtful(one: Missing) -> bool:
    """What a proxy fence orders is known in full, so one that has only moved is judged by that."""
    return one.is_rarer if one.promise == PROXY else one.is_certain


def _line(op: Operation) -> str:
    return f" (line {op.place.line} of the first module)" if op.place else ""


def _told(race: Race) -> str:
    def thread(access: Access, number: int) -> str:
        is_known = race.state != ANY_THREADS and not race.needs_fence and not is_asynchronous_proxy(access.op)
        return f" in {thread_name(number)}" * is_known

    first, second = map(thread, (race.first, race.second), race.threads)
    cell = f"element {race.cell} of {'the allocation of ' * race.second.is_of_memdesc}{race.second.name}"
    lacking = "ttng.fence_async_shared" if race.needs_fence else "barrier"
    return (
        f"{located(race.second.op)} {race.second.verb} {cell}{second} after {located(race.first.op)} "
        f"{race.first.verb} it{first}, without the {lacking} that the first module has between them"
    )
