"""One operation as a rule of the analysis sees it, and the conditions that the rule may set on the inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from layoutlab.ir.core import Operation, Value
from layoutlab.ir.types import Type
from layoutlab.semantics.addresses.bounds import bounds
from layoutlab.semantics.addresses.scalars import width
from layoutlab.semantics.addresses.states import State, Unstructured
from layoutlab.semantics.addresses.terms import ONE, READABLE, ZERO, Term, apply


class Liberties(NamedTuple):
    """Which of upstream's forms to use although some inputs break them."""

    unsafe_mask: bool
    unsafe_wrap: bool


CAREFUL = Liberties(unsafe_mask=False, unsafe_wrap=False)


@dataclass(frozen=True)
class Requirement:
    """`tests` are comparisons that must be true whenever `op` runs; `reason` says why in words.

    That 32-bit arithmetic doesn't overflow `is_routine`: nearly every kernel needs it.
    """

    op: Operation
    reason: str
    tests: tuple[Term, ...]
    is_routine: bool = False

    def __str__(self) -> str:
        return f"{' and '.join(map(str, self.tests))}: {self.reason}"


@dataclass
class Visit:
    """`facts` are those of the operands, and none of them is a `Cause`."""

    op: Operation
    facts: Sequence[Any]
    liberties: Liberties = CAREFUL
    requirements: list[Requirement] = field(default_factory=list)

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.op.result.type.shape

    def require(self, reason: str, *tests: Term, is_routine: bool = False) -> None:
        """Go on only if `tests` are true. Those that can't be decided here become a condition on the inputs."""
        if ZERO in tests:
            raise Unstructured(f"would need that {reason}, which is never so")
        if open_tests := tuple(test for test in dict.fromkeys(tests) if test is not ONE):
            self.requirements.append(Requirement(self.op, reason, open_tests, is_routine))

    def require_natural(self, reason: str, *starts: Term, also: Sequence[Term] = ()) -> None:
        """A halo such as `16*pid - padding` is meant to be negative, so such `starts` are refused, not assumed away."""
        for start in starts:
            if start.falls:
                raise Unstructured(f"would need that {reason}, but {start} may go below 0")
        self.require(reason, *(apply("sle", 0, term) for term in (*starts, *also)))

    def exact(self, state: State, type_: Type) -> State:
        """`state` where its value matters and not only its low bits: it must not have overflowed `type_`.

        States are worked out in 64 bits, so with that many they wrap as the kernel does.
        """
        if (bits := width(type_)) == 64:
            return state
        if state.wrap and bits < 32:
            raise Unstructured(f"uses a remainder of {bits} bits, which may overflow")
        low, high, half = *_extremes(state), 1 << bits - 1
        tests = [apply("sle", -half, low)] if bounds(low)[0] < -half else []
        tests += [apply("slt", high, half)] if bounds(high)[1] >= half else []
        is_routine = bits >= 32 and not any(map(_is_wide, state.fields))
        self.require(f"the indices fit in {bits} bits", *tests, is_routine=is_routine)
        return state

    def exact_operand(self, position: int) -> State:
        return self.exact(self.facts[position], self.op.operands[position].type)


def _extremes(state: State) -> tuple[Term, Term]:
    """No element is below the first or above the second. A remainder is nearer to 0 than its modulus."""
    if not (wrap := state.wrap):
        return state.extreme("min"), state.extreme("max")
    dims = len(state.sizes)
    rest = state.with_fields([ZERO if at % dims == wrap.dim else term for at, term in enumerate(state.fields)])
    size = wrap.modulus if wrap.modulus.natural else apply("max", wrap.modulus, ZERO - wrap.modulus)
    return rest.extreme("min") - (size - 1), rest.extreme("max") + (size - 1)


def _is_wide(term: Term) -> bool:
    """Whether it has a scalar of more than 32 bits in it, which a cast has narrowed."""
    if term.kind == "leaf":
        return isinstance(term.holds, Value) and width(term.holds.type) > 32
    return term.weight <= READABLE and any(map(_is_wide, term.args))
