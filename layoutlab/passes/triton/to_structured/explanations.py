"""What the steps say."""

from layoutlab.ir.core import Operation
from layoutlab.passes.engine.rules import Rewrite
from layoutlab.passes.triton.to_structured.assumptions import Assumed
from layoutlab.semantics.addresses.accesses import Plan
from layoutlab.semantics.addresses.pointer_analysis import Analysis, carries_state, transfer_of
from layoutlab.semantics.addresses.states import Mask, State


def finding(analysis: Analysis, op: Operation) -> Rewrite | None:
    """A step that changes nothing: how the state of `op`'s result follows from its operands'."""
    facts = analysis.facts
    if carries_state(op):
        carried = {
            str(value): str(facts[value]) for value in op.body.args if isinstance(facts.get(value), State | Mask)
        }
        reason = f"{op.title}: what it carries keeps the state it starts with, but for the parts that the body changes"
        return Rewrite(reason, details=carried) if carried else None
    if op not in analysis.requirements or op.name == "tts.get_structured_state":
        return None
    transfer, result = transfer_of(op), op.results[0]
    assert transfer is not None
    details = {str(value): str(facts[value]) for value in (*op.operands, result)}
    details = {name: fact for name, fact in details.items() if fact != name}
    return Rewrite(f"{op.title}: {transfer.__doc__}", details=details)


def structured(op: Operation, plan: Plan) -> Rewrite:
    """The step for an access, without its edits."""
    state, details = plan.state, {"tile": str(plan.state)}
    clauses = []
    if state.wrap:
        how = {0: "stacked", 1: "side by side"}[state.wrap.dim] if len(state.sizes) == 2 else None
        clauses.append(f"wraps around in dimension {state.wrap.dim}" + (f" ({how})" if how else ""))
    if plan.lengths:
        clauses.append("is cut to a length in each dimension")
        details["mask"] = str(Mask(state.sizes, plan.lengths))
    verb = "reads" if op.name == "tt.load" else "writes"
    reason = f"{op.title} {verb} one strided tile of {state.base}" + (", which " if clauses else "")
    assumes = (Assumed(need) for need in plan.requirements if not need.is_routine)
    return Rewrite(reason + " and ".join(clauses), details=details, assumes=assumes)
