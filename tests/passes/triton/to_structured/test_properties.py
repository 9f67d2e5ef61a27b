"""Random pointer expressions: the addresses that are recovered are those that the interpreter reads."""

import random

import numpy as np
import pytest

import layoutlab as ll
from layoutlab.errors import Unsupported
from layoutlab.semantics.addresses import pointers
from tests.mutations import miswired
from tests.passes.triton.to_structured.kernels import PASS, counts, executed, random_kernel


def _scalars(rng):
    return {"a": rng.randint(-3, 4), "b": rng.randint(-3, 4), "n": rng.randint(-1, 5), "m": rng.choice([-3, 1, 2, 5])}


def compare(seed):
    """Gives what was exercised. Scalars of either sign are tried; only a stated assumption excuses a difference."""
    rng = random.Random(seed)
    module, _ = random_kernel(rng)
    trace, seen = ll.run(module, PASS), set()
    ll.verify(trace.result)
    assert len(trace.refusals) >= counts(trace.result).get("tt.load", 0)
    if any(step.assumes for step in trace.steps):
        assert trace.check(args=_scalars(rng)).status != "differs"
        return {"assumed"}
    try:
        state = ll.pointer_state(module, module.find("tt.load")[-1])
    except Unsupported:
        state, seen = None, {"refused"}
    for scalars in (_scalars(rng) for _ in range(3)):
        expected = executed(module, **scalars)
        assert executed(trace.result, **scalars) == expected, f"seed {seed}, {scalars}"
        if state and set(map(str, state.symbols)) <= scalars.keys():
            tile = state.at(scalars)
            assert np.where(tile.live, tile.addresses, -1).tolist() == expected[0], f"seed {seed}, {scalars}"
            marks = {"wrapped": tile.wrapped.any(), "masked": not tile.live.all(), "looped": module.find("scf.for")}
            seen |= {"recovered", *(name for name, shown in marks.items() if shown)}
    return seen


def test_recovered_addresses_are_the_executed_ones():
    seen = [what for seed in range(100) for what in compare(seed)]
    assert seen.count("recovered") > 50
    assert min(map(seen.count, ("wrapped", "masked", "looped", "refused"))) >= 3


def test_the_comparison_catches_a_wrong_rule(monkeypatch):
    monkeypatch.setitem(pointers.TRANSFERS, "arith.subi", pointers.TRANSFERS["arith.addi"])
    with pytest.raises(AssertionError, match="seed"):
        for seed in range(100):
            compare(seed)


def test_miswired_kernels_give_a_module_that_verifies():
    rng, tried, structured = random.Random(0), set(), 0
    modules = [ll.example(name) for name in ("wrapped_walk", "masked_tile", "gather_rows")]
    modules.append(ll.run(modules[0], PASS, run_prepass_only=True).result)
    for _ in range(40):
        tried.add(text := miswired(rng.choice(modules), rng))
        trace = ll.run(ll.parse(text), PASS, skip_prepass=rng.random() < 0.3)
        ll.verify(trace.result)
        structured += any(step.rule == "structure-access" for step in trace.steps)
    assert len(tried) > 35 and structured > 20
