"""The steps for one function: what was found about each operation, then its loops, then its loads and stores.

The loops come before the accesses, so that at every step an access reads offsets that are already right.
"""

from collections.abc import Iterator

from layoutlab.ir.core import Operation, Value
from layoutlab.ir.dialects import tts
from layoutlab.ir.dialects.tt_memory import loaded_type
from layoutlab.ir.flow import carried, forwardings, live
from layoutlab.ir.types import INDEX, Pointer
from layoutlab.passes.engine.driver import Driver
from layoutlab.passes.engine.rules import Refusal, Rewrite
from layoutlab.passes.triton.to_structured import explanations
from layoutlab.passes.triton.to_structured.emission import Emitter
from layoutlab.passes.triton.to_structured.masked_value import masked_value, uneven_masked_value
from layoutlab.semantics.addresses.accesses import Obstacle, Plan, is_tile_access, tile_of
from layoutlab.semantics.addresses.operand_states import Liberties
from layoutlab.semantics.addresses.pointer_analysis import Analysis, carries_state
from layoutlab.semantics.addresses.states import Cause, State


class Rewriter:
    def __init__(self, driver: Driver, function: Operation, liberties: Liberties) -> None:
        self._driver = driver
        self._ops = list(function.walk())
        self._analysis = Analysis(function, liberties, _arguments_with_room(function).__contains__)
        self._emitter = Emitter(function, self._analysis.order)
        self._tiles: dict[Value, Value] = {}

    def structure(self) -> None:
        record, analysis = self._driver.record, self._analysis
        plans = {}
        for op in (op for op in self._ops if op in analysis.order):
            if not is_tile_access(op):
                record("analyse", explanations.finding(analysis, op))
            elif isinstance(plan := _plan(analysis, op), Plan):
                plans[op] = plan
            else:
                record("structure-access", Refusal(plan.cause.op, plan.sentence(op)))
        for op in self._ops:
            if carries_state(op):
                record("carry-state", self._carry(op))
        for op, plan in plans.items():
            record("structure-access", self._access(op, plan))
        record("remove-placeholders", self._bypass_placeholders())

    def _carry(self, loop: Operation) -> Rewrite | None:
        """Feed the spare arguments of a loop with the offsets and strides that it changes."""
        (_, skip), (ending, _) = forwardings(loop)[0].senders
        inits, yielded, details = list(loop.operands[skip:]), list(ending.operands), {}
        for at, (argument, *ends) in enumerate(carried(loop)):
            for field, label, first, following in self._analysis.recurrences(argument, *ends):
                inits[at + 1 + field], yielded[at + 1 + field] = map(self._emitter.value, (first, following))
                details[f"{argument}.{label}"] = f"first {first}, then {following}"
        if not details:
            return None
        reason = f"{loop.title} carries {', '.join(details)} as scalars; no other offset or stride changes in it"
        rewrite = self._emitter.flush(Rewrite(reason, details=details))
        return rewrite.set_operands(loop, [*loop.operands[:skip], *inits]).set_operands(ending, yielded)

    def _access(self, op: Operation, plan: Plan) -> Rewrite:
        if any(need.is_routine for need in plan.requirements):
            self._driver.note("Tiles have 64-bit offsets, so the kernel's 32-bit sums and products must not overflow.")
        pointer = op.operands[0]
        if pointer not in self._tiles:
            self._tiles[pointer] = self._tile(pointer, plan.state)
        tile, lengths = self._tiles[pointer], self._emitter.entries(plan.lengths)
        rewrite = self._emitter.flush(explanations.structured(op, plan))
        if op.name == "tt.load":
            return rewrite.replace(op, tts.load(tile, lengths, masked_value(op), op.result.type))
        return rewrite.replace(op, tts.store(tile, op.operands[1], lengths))

    def _tile(self, pointer: Value, state: State) -> Value:
        """Made where the pointers were."""
        base, element = state.base, loaded_type(pointer.type).element
        assert base is not None and isinstance(base.type, Pointer)
        if base.type.pointee != element:
            base = self._emitter.place(Operation("tt.bitcast", [base], [Pointer(element, base.type.space)]))
        lists = [self._emitter.entries(terms) for terms in (state.strides, state.offsets, state.shape)]
        order = state.window.order if state.window else ()
        return self._emitter.place(tts.make_tptr(base, state.sizes, lists, order, pointer.type), after=[pointer])

    def _bypass_placeholders(self) -> Rewrite | None:
        placeholders = [op for op in self._ops if op.name == "tts.get_structured_state" and op.signature]
        if not placeholders:
            return None
        rewrite = Rewrite("each tts.get_structured_state has done its job, so its users get the value itself again")
        for op in reversed(placeholders):
            rewrite.replace_uses(op.results[0], op.operands[0])
        return rewrite


def _plan(analysis: Analysis, op: Operation) -> Plan | Obstacle:
    """What to make of a load, store or atomic."""
    found = tile_of(analysis, op)
    if isinstance(found, Obstacle):
        return found
    if op.name.startswith("tt.atomic") or op.attrs.get("isVolatile") is True:
        return Obstacle("effect", Cause(op, "is atomic or volatile, and no structured access is"))
    if op.name == "tt.load" and (cause := uneven_masked_value(op)):
        return Obstacle("value for masked elements", cause)
    return found


def _arguments_with_room(function: Operation) -> set[Value]:
    """The loop arguments that are followed by unused `index` arguments for all of their offsets and strides.

    Where the condition of an `scf.while` passes such an argument on, it must pass those on behind it.
    """
    needed = live(function)

    def with_room(loop: Operation) -> Iterator[Value]:
        arguments = [argument for argument, _, _ in carried(loop)]
        passed = list(loop.body.terminator.operands) if loop.name == "scf.while" else []
        for at, argument in enumerate(arguments):
            count = sum(tts.state_size(argument.type))
            spare = [value for value in arguments[at + 1 : at + 1 + count] if value.type == INDEX]
            behind = (passed[to + 1 : to + 1 + count] for to, value in enumerate(passed) if value is argument)
            if len(spare) == count and needed.isdisjoint(spare) and all(values == spare for values in behind):
                yield argument

    return {argument for loop in filter(carries_state, function.walk()) for argument in with_room(loop)}
