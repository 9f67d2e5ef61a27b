"""What a pass did: its steps, its near misses, and the module before and after each step."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from layoutlab.ir.core import Module, Value
from layoutlab.passes.engine.replay import Replay
from layoutlab.passes.engine.rules import Refusal

if TYPE_CHECKING:
    from layoutlab.semantics.checking import Verdict


@dataclass(frozen=True, eq=False)
class Step:
    """One rewrite. `details` are figures to show beside the reason; `assumes` are conditions on the inputs."""

    rule: str
    reason: str
    load_before: Callable[[], Module]
    load_after: Callable[[], Module]
    details: Mapping[str, str] = field(default_factory=dict)
    assumes: tuple[Any, ...] = ()
    pass_name: str = ""
    load_successors: Callable[[], dict[Value, Value]] | None = None

    @property
    def before(self) -> Module:
        return self.load_before()

    @property
    def after(self) -> Module:
        return self.load_after()

    @property
    def successors(self) -> dict[Value, Value] | None:
        """What each value of `before` is in `after`: itself, or what replaced it. One that is simply gone is left out.

        It is None for a step of a compiler's log, which doesn't say.
        """
        return self.load_successors() if self.load_successors else None

    def __repr__(self) -> str:
        return f"{self.rule}: {self.reason}"

    def _repr_html_(self) -> str:
        from layoutlab.views.stepper.fallback import step_html

        return step_html(self)


class Trace:
    """`input` is the module that the pass was given and `result` the module afterwards. `notes` hold for all steps."""

    def __init__(
        self,
        name: str,
        steps: Sequence[Step],
        refusals: Iterable[Refusal],
        load_input: Callable[[], Module],
        load_result: Callable[[], Module],
        notes: Iterable[str] = (),
    ) -> None:
        self.name = name
        self.steps = steps
        self.refusals = list(refusals)
        self.notes = list(notes)
        self._load_input = load_input
        self._load_result = load_result

    @property
    def input(self) -> Module:
        return self._load_input()

    @property
    def result(self) -> Module:
        return self._load_result()

    def check(self, **options: Any) -> Verdict:
        """One verdict over every step. It takes the options of `layoutlab.check`."""
        from layoutlab.semantics.checking import check_steps

        return check_steps(self.steps, Replay(), **options)

    def _counts(self) -> str:
        counts = {"step": len(self.steps), "refusal": len(self.refusals)}
        return ", ".join(f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items())

    def explain(self) -> str:
        """Every step and refusal, in words."""
        lines = [f"{self.name}: {self._counts()}", *(f"note: {note}" for note in self.notes)]
        for number, step in enumerate(self.steps, 1):
            lines.append(f"{number:>4}. {step}")
            lines += [f"        {label}: {figure}" for label, figure in step.details.items()]
            lines += [f"        assumes {condition}" for condition in step.assumes]
        return "\n".join(lines + [f"   -  refused {refusal}" for refusal in self.refusals])

    def __repr__(self) -> str:
        return f"<Trace of {self.name}: {self._counts()}>"

    def _repr_html_(self) -> str:
        from layoutlab.views.stepper.fallback import trace_html

        return trace_html(self)
