"""The matrix instructions that run while their warps go on: Hopper's wgmma, and Blackwell's tcgen05 with its memory.

Tensor memory holds arrays as shared memory does. One partition's `tc_gen5_mma`s and `tmem_copy`s finish in order, and
a commit arrives at its mbarrier when all before it have. The tokens that order them before Triton has pipelined a
loop carry no value.
"""

from typing import Any

import numpy as np

from layoutlab.errors import Unsupported
from layoutlab.ir.core import Operation
from layoutlab.ir.dialects.tt import ScaledOperand
from layoutlab.ir.enums import enum_word
from layoutlab.ir.types import TOKEN
from layoutlab.semantics.execution.buffers import is_off
from layoutlab.semantics.execution.control import given
from layoutlab.semantics.execution.dots import multiply_add
from layoutlab.semantics.execution.interpreter import Run
from layoutlab.semantics.execution.mbarriers import barrier_at
from layoutlab.semantics.execution.microscaling import scaled_product
from layoutlab.semantics.execution.numbers import Array, bits_of, converted, real
from layoutlab.semantics.execution.registry import semantics
from layoutlab.semantics.execution.shared import allocated, fill, window


@semantics("ttng.warp_group_dot ttng.dot_async")
def _wgmma(run: Run, op: Operation, a: Array, b: Array, c: Array, use_c: Array = True) -> Array:
    """The result of an asynchronous one is an array that is filled in when it finishes."""
    type_, queue = op.result.type, run.in_flight.wgmmas

    def product() -> Array:
        return multiply_add(run, op, a, b, c if use_c else np.zeros_like(c), type_.element)

    if not op.attrs.get("isAsync") and op.name != "ttng.dot_async":
        queue.wait(0)
        return product()
    result = np.array(run.undefined(type_.shape, type_.element, op))
    run.start(op, queue, lambda: np.copyto(result, product()), result)
    queue.commit()
    return result


@semantics("ttng.warp_group_dot_wait ttng.dot_wait")
def _wait_for_wgmmas(run: Run, op: Operation, *values: Any) -> Any:
    run.in_flight.wgmmas.wait(int(op.attrs.get("pendings", 0)))
    return given(op, values)


def _with_token(op: Operation, *values: Array) -> Any:
    rest = iter(values)
    return given(op, [None if result.type == TOKEN else next(rest) for result in op.results])


@semantics("ttng.tmem_alloc")
def _allocate(run: Run, op: Operation, source: Array = None) -> Any:
    return _with_token(op, allocated(run, op, source))


@semantics("ttng.tmem_load")
def _load(run: Run, op: Operation, source: Array, *_: Any) -> Any:
    """With `redOp` it also gives the least or the greatest of each row."""
    tile = source.copy()
    if (kind := op.attrs.get("redOp")) is None:
        return _with_token(op, tile)
    least, most = (np.minimum, np.maximum) if op.attrs.get("NaN") else (np.fmin, np.fmax)
    extreme = least if kind == 1 or "min" in str(kind) else most
    rows = extreme.reduce(np.abs(real(tile)) if op.attrs.get("abs") else real(tile), axis=-1)
    return _with_token(op, tile, converted(rows, op.results[0].type.element))


@semantics("ttng.tmem_store")
def _store(run: Run, op: Operation, destination: Array, *_: Any) -> Any:
    if not is_off(run, op):
        destination[...] = run.get(op, "src")
    return _with_token(op)


@semantics("ttng.tmem_subslice")
def _subslice(run: Run, op: Operation, source: Array) -> Array:
    starts = [0] * source.ndim
    starts[int(op.attrs.get("dim", -1))] = int(op.attrs["offset" if "offset" in op.attrs else "N"])
    return source[window(op, source.shape, starts, op.result.type.shape)]


@semantics("ttng.tmem_copy")
def _copy(run: Run, op: Operation, source: Array, destination: Array, barrier: Array = None) -> None:
    if source.shape != destination.shape:
        raise Unsupported(f"{op.title} changes the shape, so its result depends on layouts", op.place)
    run.start(op, run.in_flight.tensor_core, lambda: fill(destination, source.copy()))
    if barrier is not None:
        _commit(run, op, barrier)


@semantics("ttng.tc_gen5_commit")
def _commit_if_on(run: Run, op: Operation, barrier: Array, *_: Any) -> None:
    if not is_off(run, op):
        _commit(run, op, barrier)


def _commit(run: Run, op: Operation, barrier: Array) -> None:
    barrier_at(run, op, barrier).arrive_after(run, op, run.in_flight.tensor_core)


@semantics("ttng.tc_gen5_mma ttng.tc_gen5_mma_scaled")
def _mma(run: Run, op: Operation, a: Array, b: Array, c: Array, *values: Any) -> Any:
    if is_off(run, op):
        return _with_token(op)
    queue, use_c = run.in_flight.tensor_core, run.get(op, "use_c")
    held, element = dict(zip(op.operands, (a, b, c, *values), strict=True)), op.group("c")[0].type.element

    def accumulate() -> None:
        start = c.copy() if use_c else np.zeros(c.shape, c.dtype)
        if op.name.endswith("scaled"):
            c[...] = scaled_product(run, op, _scaled_operands(op), held, start, element)
        else:
            lhs, rhs = map(bits_of, (a, b)) if "is_unsigned" in op.attrs else (a, b)
            c[...] = multiply_add(run, op, lhs, rhs, start, element)

    run.start(op, queue, accumulate)
    for barrier, predicate in zip(run.all(op, "barriers"), run.all(op, "barrier_preds"), strict=True):
        if predicate:
            _commit(run, op, barrier)
    if _waits_for_itself(op):
        queue.finish()
        run.in_flight.clock = run.in_flight.tensor_core_clock()
    return _with_token(op)


def _waits_for_itself(op: Operation) -> bool:
    """With neither `is_async` nor an mbarrier, Triton will add the wait; but not to Gluon, whose author commits.

    Gluon's is told by a token that it gives but doesn't take, outside the pipeliner, in a function with mbarriers.
    """
    if "is_async" in op.attrs or op.group("barriers"):
        return False
    if not op.results or op.group("dep") or "loop.stage" in op.attrs:
        return True
    function = next(outer for outer in op.ancestors if outer.has("function"))
    return all(other.name != "ttng.init_barrier" for other in function.walk())


def _scaled_operands(op: Operation) -> tuple[ScaledOperand, ScaledOperand]:
    """4-bit numbers are packed along k, unless the operand's other dimension is half the accumulator's."""

    def side(name: str, k_dim: int) -> ScaledOperand:
        (value,), other = op.group(name), 1 - k_dim
        packed_dim = k_dim if value.type.shape[other] == op.group("c")[0].type.shape[other] else other
        return ScaledOperand(value, op.operand(f"{name}_scale"), enum_word(op, f"{name}_type"), k_dim, packed_dim)

    return side("a", 1), side("b", 0)
