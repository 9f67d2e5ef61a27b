"""Compares two modules function by function, with the strongest method that applies to each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import repeat, takewhile
from typing import Any

from layoutlab.errors import Error, Unsupported
from layoutlab.ir.core import Operation
from layoutlab.ir.types import Type
from layoutlab.semantics.checking.assumptions import Assumption
from layoutlab.semantics.checking.checked_module import CheckedModule
from layoutlab.semantics.checking.claims.approximations import coarser_approximation
from layoutlab.semantics.checking.claims.unobserved import unobserved_change
from layoutlab.semantics.checking.contractions import prove
from layoutlab.semantics.checking.erasure import erased, is_self_contained
from layoutlab.semantics.checking.judge import Options, Side
from layoutlab.semantics.checking.nested_loops import shortened, turns
from layoutlab.semantics.checking.symbolic.questions import Questions
from layoutlab.semantics.checking.testing import Trial
from layoutlab.semantics.checking.verdict import Verdict, sentence, tally, weakest, with_scope_of
from layoutlab.semantics.execution.arguments import find_function, name_of
from layoutlab.semantics.execution.assembly import assembly_in

Progress = Callable[[int, int], None]
LLVM = Verdict("unknown", "the IR is LLVM's by now, which has no semantics here")
_SAME = "the same once layouts are erased"


def needs_runs(before: CheckedModule, after: CheckedModule) -> bool:
    """Whether both can be tested, and there is no proof for the modules as wholes."""
    if any(checked.is_llvm or checked.flaw for checked in (before, after)) or _unchecked_change(before, after):
        return False
    return before.numbers[before.module.op] != after.numbers[after.module.op] and not prove(before.module, after.module)


def compare_modules(
    before: CheckedModule, after: CheckedModule, assumes: Sequence[Any], options: Options, progress: Progress
) -> Verdict:
    if before.is_llvm or after.is_llvm:
        return LLVM
    for checked, which in ((before, "first"), (after, "second")):
        if checked.flaw:
            return Verdict("unknown", f"the {which} module does not verify: {checked.flaw}")
    if options.outside and not assumes:
        raise Error("outside=True looks for inputs that break a condition, so it needs assumes=")
    verdict = _ignoring_layouts(before, after, assumes, options, progress)
    doubt = _unchecked_change(before, after)
    if verdict.agrees and not doubt and before.numbers[before.module.op] != after.numbers[after.module.op]:
        pairs, is_solved = _pairs(before, after, options.function), verdict.status == "proved" and bool(verdict.proved)
        change = unobserved_change(before, after, pairs, options.function is None, is_solved)
        doubt = change and f"{change}, and no run can show what that does"
    return Verdict("unknown", doubt) if doubt and verdict.agrees else verdict


def _unchecked_change(before: CheckedModule, after: CheckedModule) -> str | None:
    """Proofs and runs both ignore layouts. What the verifier could not check must be the same in both modules."""
    for one, other in ((after, before), (before, after)):
        for key, (op, reason) in reversed(one.unchecked.items()):
            if key not in other.unchecked:
                return f"the layouts of {op.title} are not the same in both modules, and can't be checked: {reason}"
    return None


def _ignoring_layouts(
    before: CheckedModule, after: CheckedModule, assumes: Sequence[Any], options: Options, progress: Progress
) -> Verdict:
    pairs = _pairs(before, after, options.function)
    if before.numbers[before.module.op] == after.numbers[after.module.op]:
        return Verdict("proved", f"the modules are {_SAME}")
    if not options.overlap and (reason := prove(before.module, after.module)):
        return Verdict("proved", reason)
    if not pairs:
        return Verdict("unknown", "the modules are not the same, and the first has no function to run")
    if options.args is not None and len(pairs) > 1:
        raise Error(f"say which function the arguments are for: {', '.join(f'@{name_of(f)}' for f, _ in pairs)}")
    verdicts = []
    for at, (old, new) in enumerate(pairs):

        def report(done: int, total: int, at: int = at) -> None:
            progress(at * total + done, len(pairs) * total)

        missing = Verdict("unknown", f"the second module has no function @{name_of(old)}")
        verdicts.append(_functions(Side(before, old), Side(after, new), assumes, options, report) if new else missing)
    worst = verdicts[at := weakest(verdicts)]
    if len(verdicts) == 1:
        return worst
    reason = (
        f"{len(pairs)} functions: {tally(verdicts)}" if worst.agrees else f"in @{name_of(pairs[at][0])}, {worst.reason}"
    )
    named = {f"@{name_of(old)}: ": verdict for (old, _), verdict in zip(pairs, verdicts, strict=True)}
    return with_scope_of(replace(worst, reason=reason), named if worst.agrees else {"": worst})


def _pairs(before: CheckedModule, after: CheckedModule, name: str | None) -> list[tuple[Operation, Operation | None]]:
    """Each function to compare, with its counterpart. A private one counts only if it stays and nothing calls it."""
    if len(before.functions) == len(after.functions) == 1 and name is None:
        return list(zip(before.functions.values(), after.functions.values(), strict=True))
    pairs = [(function, after.functions.get(key)) for key, function in before.functions.items()]
    if name is not None:
        return [(old, new) for old, new in pairs if name_of(old) == name_of(find_function(before.module, name))]
    called = {op.attrs.get("callee") for op in before.module.walk()}
    return [
        (old, new)
        for old, new in pairs
        if old.attrs.get("sym_visibility") != "private" or (new and name_of(old) not in called)
    ]


def _spelled(types: Sequence[Type]) -> str:
    return f"({', '.join(map(str, types))})"


def _changed_signature(before: Operation, after: Operation) -> str | None:
    old, new = (erased(function.attrs["function_type"]) for function in (before, after))
    for what, verb in (("inputs", "takes"), ("results", "returns")):
        ours, theirs = getattr(old, what), getattr(new, what)
        if ours != theirs and (what == "inputs" or [t.element for t in ours] != [t.element for t in theirs]):
            return f"@{name_of(before)} {verb} {_spelled(ours)} before and {_spelled(theirs)} after"
    return None


def _changed_assembly(before: Operation, after: Operation) -> str | None:
    old, new = assembly_in(before), assembly_in(after)
    for key in sorted(old.keys() ^ new.keys()):
        return f"{(old | new)[key].title} is not the same in both modules, and what assembly computes is not known"
    return None


def _tested(before: Side, after: Side, assumes: Sequence[Assumption], options: Options, progress: Progress) -> Verdict:
    questions = Questions(before, after)
    if proof := questions.proof():
        return proof

    def tried(old: Side, new: Side, turn: int = 0, share: int = 1) -> Verdict:
        trial = Trial(old, new, assumes, replace(options, seed=options.seed + turn))
        trial.sources += [questions.separating] if old is before else []
        verdict = trial.verdict(progress, share)
        after.checked.spent += trial.steps
        return questions.added_to(verdict)

    def each_turn(side: Side) -> Iterator[Side]:
        for module, function in shortened(side.checked.module, side.function, count):
            yield Side(CheckedModule(module, side.checked.numbering), function)

    count = 0 if options.outside else turns(before.function, after.function)
    verdicts = map(tried, each_turn(before), each_turn(after), range(count), repeat(count))
    brief = list(takewhile(lambda verdict: verdict.agrees, verdicts))
    if not count or len(brief) < count:
        return tried(before, after)
    how = f"the loops nest too deep to repeat all at once, so they took {count} turns"
    return Verdict("tested", f"{how}; in the last, {brief[-1].reason}")


def _functions(before: Side, after: Side, assumes: Sequence[Any], options: Options, progress: Progress) -> Verdict:
    old, new = before.function, after.function
    if before.checked.numbers[old] == after.checked.numbers[new] and is_self_contained(old):
        return Verdict("proved", f"@{name_of(old)} is {_SAME}")
    if changed := _changed_signature(old, new) or _changed_assembly(old, new):
        return Verdict("unknown", changed)
    try:
        verdict = _tested(before, after, [one for one in assumes if isinstance(one, Assumption)], options, progress)
    except Unsupported as error:
        return Verdict("unknown", sentence(error))
    was_run = verdict.status in ("tested", "differs")
    if was_run and any(op.attrs.get("pure") is True for op in assembly_in(old).values()):
        verdict = replace(verdict, reason=f"{verdict.reason}, with a made-up function in place of the inline assembly")
    if verdict.agrees and (coarser := coarser_approximation(old, new)):
        return Verdict("unknown", f"{verdict.reason}, but {coarser}")
    in_words = [str(one) for one in assumes if not isinstance(one, Assumption)]
    if verdict.status == "differs" and in_words:
        reason = f"{verdict.reason}, but the inputs may break a condition that cannot be asked: {in_words[0]}"
        return replace(verdict, status="unknown", reason=reason)
    return verdict
