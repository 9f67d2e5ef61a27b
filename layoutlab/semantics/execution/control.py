"""func, scf, cf and affine's loops; and the operations that only steer the hardware."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from layoutlab.errors import Error, Unsupported
from layoutlab.ir.core import Block, Operation
from layoutlab.ir.dialects import CALLS, RETURNS
from layoutlab.ir.dialects.affine import constraints
from layoutlab.ir.dialects.amd import amd_names
from layoutlab.ir.effects import effect
from layoutlab.ir.flow import callee
from layoutlab.ir.types import Opaque, Type
from layoutlab.semantics.execution.interpreter import Lanes, Run
from layoutlab.semantics.execution.journal import AssertionFails, Print, message_of
from layoutlab.semantics.execution.numbers import is_number, unsigned, width, wrapped
from layoutlab.semantics.execution.poison import exclude, left_behind, require_defined
from layoutlab.semantics.execution.registry import ANY_SYNTAX, semantics

BARRIERS = (
    "gpu.barrier ttg.barrier ttg.local_barrier tt.debug_barrier ttng.fence_async_shared rocdl.s.barrier "
    "rocdl.barrier amdgpu.lds_barrier amdg.cond_barrier amdgpu.cond_barrier "
    "ttng.tmem_wait ttng.fence_mbarrier_init_release_cluster ttng.cluster_arrive "
    "ttng.cluster_wait ttng.cluster_barrier tt.grid_dependency_wait tt.grid_dependency_launch_dependents "
    f"{amd_names('cluster_barrier_arrive cluster_barrier_wait')} "
)
"""They order the threads of a program, which here runs as one; or launches, of which one runs at a time."""

HINTS = (
    "rocdl.s.setprio rocdl.sched.barrier rocdl.sched.group.barrier rocdl.iglp.opt amdg.instruction_sched_hint "
    "amdgpu.instruction_sched_hint amdgpu.sched_barrier memref.assume_alignment "
)
PRINTS = "tt.print vector.print gpu.printf "
_TERMINATORS = " ".join(RETURNS) + " scf.yield scf.condition affine.yield tt.reduce.return tt.scan.return "
_TERMINATORS += "tt.map_elementwise.return ttg.warp_yield ttg.warp_return ttg.mask.return "
ANY_SYNTAX.update((BARRIERS + HINTS + PRINTS + "llvm.intr.assume").split())


def given(op: Operation, values: Sequence[Any]) -> Any:
    """`values` as an operation's semantics return them."""
    return values[0] if len(op.results) == 1 else values


@semantics(BARRIERS + _TERMINATORS + HINTS, lanes="whole")
@semantics("amdg.in_thread_transpose amdgpu.in_thread_transpose gluon.set_auto_layout")
@semantics("memref.cast memref.memory_space_cast")
def _pass_on(run: Run, op: Operation, *operands: Any) -> Any:
    return given(op, operands[: len(op.results)])


@semantics(PRINTS, lanes="whole")
def _print(run: Run, op: Operation, *values: Any) -> None:
    if run.notes.journal.is_kept:
        run.notes.journal.prints.append(Print(run.program, op, values))


@semantics("tt.assert cf.assert llvm.intr.assume")
def _assert(run: Run, op: Operation, condition: Any, *_: Any) -> None:
    if not np.all(condition):
        cause = f"{op.title} fails" + (f": {message}" if (message := message_of(op)) else "")
        if op.name == "llvm.intr.assume":
            raise Error(cause, op.place)
        failure = AssertionFails(cause, op.place)
        failure.op, failure.program = op, run.program
        raise failure


@semantics(" ".join(CALLS), lanes="whole")
def _call(run: Run, op: Operation, *arguments: Any) -> Any:
    if (function := callee(op)) is None:
        raise Unsupported(f"{op.title} calls @{op.attrs.get('callee')}, whose body is not in the module", op.place)
    return given(op, run.call(function, arguments))


@semantics("ub.poison")
def _poison(run: Run, op: Operation) -> Any:
    return _anything(run, op, op.result.type)


def _anything(run: Run, op: Operation, type_: Type) -> Any:
    if isinstance(type_, Opaque):
        return None
    return run.undefined(type_.shape, type_.element, op) if is_number(type_.element) else np.zeros(type_.shape, int)


def _loop(run: Run, op: Operation, lower: int, upper: int, step: int, carried: Sequence[Any]) -> Any:
    if step <= 0:
        raise Error(f"{op.title} needs a positive step, not {step}", op.place)
    run.require_steps(op, (upper - lower) // step)
    counter, indices = op.body.args[0].type, range(lower, upper, step)
    if indices and indices[-1] + step >= 1 << width(counter) - ("unsignedCmp" not in op.attrs):
        exclude(run, op, f"counts past the largest {counter}")
    for index in indices:
        carried = run.region(op.regions[0], [wrapped(index, counter), *carried])
    run.notes.trips.setdefault(op, set()).add(len(indices))
    return given(op, carried)


@semantics("scf.for", lanes="whole")
def _for(run: Run, op: Operation, *operands: Any) -> Any:
    bounds = operands[:3]
    if any(isinstance(bound, Lanes) for bound in bounds):
        return run.each_lane(op)
    if "unsignedCmp" in op.attrs:
        bounds = tuple(unsigned(bound, op.operands[0].type) for bound in bounds)
    lower, upper, step = map(int, bounds)
    return _loop(run, op, lower, upper, step, operands[3:])


@semantics("affine.for", lanes="whole")
def _affine_for(run: Run, op: Operation, *_: Any) -> Any:
    if any(isinstance(value, Lanes) for value in run.all(op, "lower") + run.all(op, "upper")):
        return run.each_lane(op)
    lower = max(mapped(op.attrs["lowerBoundMap"], run.all(op, "lower")))
    upper = min(mapped(op.attrs["upperBoundMap"], run.all(op, "upper")))
    return _loop(run, op, int(lower), int(upper), int(op.attrs["step"]), run.all(op, "inits"))


def mapped(map_: Any, values: Sequence[Any]) -> list[Any]:
    """The results of an affine map, whose dimensions and then symbols are `values`."""
    values = [int(value) if np.ndim(value) == 0 else value for value in values]
    return [np.asarray(result, np.int64) for result in map_(values[: map_.dims], values[map_.dims :])]


@semantics("affine.apply affine.min affine.max", lanes="stacked")
def _affine(run: Run, op: Operation, *values: Any) -> Any:
    results = np.broadcast_arrays(*mapped(op.attrs["map"], values), *values)[: len(op.attrs["map"].results)]
    return np.max(results, axis=0) if op.name == "affine.max" else np.min(results, axis=0)


def _branch(run: Run, op: Operation, condition: Any) -> Any:
    region = op.regions[0 if condition else 1]
    return given(op, run.region(region) if region else ())


@semantics("scf.if")
def _if(run: Run, op: Operation, condition: Any) -> Any:
    if np.ndim(condition) == 0:
        return _branch(run, op, condition)
    # Inside a reduction, whose region runs on many elements at once.
    if effect(op) != "pure" or not op.results:
        raise Unsupported(f"{op.title} has side effects inside a reduction", op.place)
    types = [result.type for result in op.results]
    then, otherwise = (left_behind(run, op, run.region(region), types) for region in op.regions)
    return given(op, [np.where(condition, *sides) for sides in zip(then, otherwise, strict=True)])


@semantics("ttg.predicate_stage")
def _stage_runs(run: Run, op: Operation, counter: Any, upper: Any, step: Any) -> Any:
    """An early stage of a pipelined loop works on a later iteration, which may not exist."""
    return np.bool_(int(counter) < int(upper) - (op.attrs["maxStage"] - op.attrs["stage"]) * int(step))


@semantics("ttg.mask")
def _masked(run: Run, op: Operation, predicate: Any) -> Any:
    return given(op, run.region(op.regions[0]) if predicate else [_anything(run, op, one.type) for one in op.results])


@semantics("affine.if")
def _affine_if(run: Run, op: Operation, *values: Any) -> Any:
    map_, equalities = constraints(op)
    sides = zip(mapped(map_, values), equalities, strict=True)
    return _branch(run, op, all(side == 0 if is_equality else side >= 0 for side, is_equality in sides))


def _uniform(op: Operation, condition: Any) -> bool:
    require_defined(op, [condition])
    flags = condition.stack if isinstance(condition, Lanes) else condition
    if np.any(flags) != np.all(flags):
        raise Unsupported(f"lanes take different ways at {op.title}; only scf.if and scf.for may diverge", op.place)
    return bool(np.all(flags))


@semantics("scf.while", lanes="whole")
def _while(run: Run, op: Operation, *inits: Any) -> Any:
    carried: Sequence[Any] = inits
    trips = 0
    while True:
        condition, *passed = run.region(op.regions[0], carried)
        if not _uniform(op, condition):
            run.notes.trips.setdefault(op, set()).add(trips)
            return given(op, passed)
        carried, trips = run.region(op.regions[1], passed), trips + 1


@semantics("cf.br cf.cond_br")
def _jump(run: Run, op: Operation) -> tuple[Block, list[Any]]:
    """Unlike other operations, it gives the next block and its arguments."""
    if op.name == "cf.br":
        return op.successors[0], run.all(op, "values")
    taken = _uniform(op, run.get(op, "condition"))
    return op.successors[not taken], run.all(op, "true" if taken else "false")
