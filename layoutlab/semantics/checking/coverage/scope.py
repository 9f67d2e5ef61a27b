"""What runs that agree say of a rewrite: which edits they exercised, and which cases they left out."""

from collections.abc import Hashable, Iterable, Sequence

from layoutlab.ir.core import Operation
from layoutlab.semantics.checking.coverage.addressing import widens_by_design
from layoutlab.semantics.checking.coverage.cases import Entry
from layoutlab.semantics.checking.coverage.changes import Change
from layoutlab.semantics.checking.coverage.influence import Runner, probes, without_effect
from layoutlab.semantics.checking.coverage.met_cases import Coverage
from layoutlab.semantics.checking.erasure import depends_on_layouts
from layoutlab.semantics.checking.verdict import Status, Verdict
from layoutlab.semantics.layouts.relations import relation_of


class Scope:
    """For a small rewrite, making one takes a few more runs, to see whether the edits affect the outputs.

    Unless it `is_general`, the caller fixed some inputs. That no other input meets a case then proves nothing.
    """

    def __init__(self, changes: Sequence[Change], coverage: Coverage, run: Runner, is_general: bool) -> None:
        self._change, self._coverage, self._is_general = changes[bool(changes[1].edited)], coverage, is_general
        self._left_out = ["32-bit indices that overflow, which tts's tiles rule out"] * widens_by_design(*changes)
        self._left_out += (f"the order of elements in {changes[1].name(op)}" for op in _laid_out_anew(*changes))
        self._probes = probes(changes[1], coverage) if changes[1].is_small else []
        self._idle = list(without_effect(self._probes, coverage, run))

    def gap(self) -> str | None:
        """Why the runs don't test the rewrite."""
        if case := self._coverage.gap():
            return f"none {'entered' if isinstance(case, Entry) else 'reached'} {case}, which the rewrite affects"
        whole = [probe for probe in self._probes if not probe.arm]
        if whole and all(probe in self._idle for probe in whole):
            return f"in none did {self._change.name(whole[0].op)}, which the rewrite changed, affect the outputs"
        return None

    def verdict(self, status: Status, reason: str) -> Verdict:
        change, coverage = self._change, self._coverage
        idle = {probe.op for probe in self._idle if not probe.arm}
        written = (op for op in change.edited if op.operands or not op.is_terminator)
        ran = (op for op in written if op.block in coverage.entered and op not in idle)
        effects = (f"an effect of {probe.arm or change.name(probe.op)} on the outputs" for probe in self._idle)
        ruled_out = [case for case in coverage.impossible if case.is_needed]
        impossible, missed = (ruled_out, []) if self._is_general else ([], ruled_out)
        return Verdict(
            status,
            reason,
            proved=_once(f"no input reaches {case}" for case in impossible),
            ran=_once(map(change.name, ran)),
            unreached=_once([*map(str, missed + coverage.missed()), *effects, *self._left_out]),
        )


def _laid_out_anew(before: Change, after: Change) -> list[Operation]:
    """The operations that may take their elements in any order, and have other layouts, which decide it on a GPU."""

    def typed(op: Operation) -> Hashable:
        return op.name, *(value.type for value in op.operands + op.results)

    known = {typed(op) for op in before.ops if depends_on_layouts(op)}
    return [op for op in after.ops if relation_of(op) and depends_on_layouts(op) and typed(op) not in known]


def _once(phrases: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(phrases))
