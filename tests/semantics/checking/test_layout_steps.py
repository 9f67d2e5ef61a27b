"""Steps that change only layouts are proved by what they changed. Comparing whole modules must say the same."""

from dataclasses import replace

import pytest

import layoutlab as ll
from layoutlab.ir.core import Operation, Value
from layoutlab.passes.engine.driver import Driver
from layoutlab.passes.engine.journal import Journal
from layoutlab.passes.engine.replay import Replay
from layoutlab.passes.engine.rules import Rewrite
from layoutlab.semantics.checking import check_steps

TEXT = """
#a = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#b = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%x: tensor<256xi32, #a>, %y: tensor<256xi32, #a>, %other: tensor<256xi32, #b>, %n: i32)
      -> tensor<256xi32, #a> {
    %c1 = arith.constant 1 : i32
    %d = arith.subi %x, %y : tensor<256xi32, #a>
    %r = scf.for %i = %c1 to %n step %c1 iter_args(%s = %d) -> (tensor<256xi32, #a>) : i32 {
      %t = arith.addi %s, %x : tensor<256xi32, #a>
      scf.yield %t : tensor<256xi32, #a>
    }
    %e = arith.xori %r, %d : tensor<256xi32, #a>
    tt.return %e : tensor<256xi32, #a>
  }
}"""


def statuses(verdict):
    return [step.status for step in verdict.steps]


def conversion(value, type_=None):
    return Operation("ttg.convert_layout", [value], [type_ or value.type])


def harmless(driver):
    """A conversion that changes nothing, before the result."""
    end = driver.module.find("tt.return")[0]
    driver.record("harmless", Rewrite("").set_operands(end, [conversion(end.operands[0]).result]))


def swapped(m):
    op = m.value("%d").producer
    return Rewrite("").set_operands(op, op.operands[::-1]), Rewrite("").set_operands(op, op.operands)


def renamed(m):
    op = m.value("%d").producer
    return Rewrite("").set_name(op, "arith.addi"), Rewrite("").set_name(op, "arith.subi")


def other_constant(m):
    op = m.value("%c1").producer
    return Rewrite("").set_attrs(op, {"value": 2}), Rewrite("").set_attrs(op, op.attrs)


def retyped(name):
    def edit(m):
        value = m.value(name)
        return Rewrite("").set_type(value, m.value("%other").type), Rewrite("").set_type(value, value.type)

    return edit


def through(make):
    def edit(m):
        op = m.value("%d").producer
        rewrite = Rewrite("")
        new = make(m, rewrite)
        return rewrite.set_operands(op, [new, op.operands[1]]), Rewrite("", prune=True).set_operands(op, op.operands)

    return edit


def placed_before(name):
    def make(m, rewrite):
        rewrite.insert(op := conversion(m.value("%x")), before=m.value(name).producer)
        return op.result

    return make


FAULTS = {
    "operands swapped": (swapped, "differs"),
    "another operation": (renamed, "differs"),
    "another constant": (other_constant, "differs"),
    "a conversion of another value": (through(lambda m, _: conversion(m.value("%y")).result), "differs"),
    "layouts that don't fit": (
        through(lambda m, _: conversion(m.value("%x"), m.value("%other").type).result),
        "unknown",
    ),
    "a conversion after its use": (through(placed_before("%e")), "unknown"),
    "a conversion inside a loop, used outside": (through(placed_before("%t")), "unknown"),
    "a value from nowhere": (through(lambda m, _: Value(m.value("%x").type)), "unknown"),
    "a result retyped alone": (retyped("%d"), "unknown"),
    "a carried value retyped alone": (retyped("%s"), "unknown"),
    "an argument retyped alone": (retyped("%y"), "unknown"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_caught_though_the_next_step_undoes_it(name):
    edit, status = FAULTS[name]
    driver = Driver(ll.parse(TEXT))
    for _ in range(3):
        harmless(driver)
    for rewrite in edit(driver.module):
        driver.record("fault", rewrite)
    for _ in range(3):
        harmless(driver)
    assert statuses(driver.finish("test").check()) == ["proved"] * 3 + [status] * 2 + ["proved"] * 3


def test_a_step_whose_result_was_replaced_is_checked_as_it_stands():
    trace = ll.run(ll.example("vector_add"), "convert-triton-to-tritongpu")
    wrong = ll.parse(str(trace.steps[6].after).replace("arith.addf", "arith.subf"))
    trace.steps[6] = replace(trace.steps[6], load_after=lambda: wrong)
    verdict = trace.check()
    assert (verdict.status, verdict.step) == ("differs", trace.steps[6])


@pytest.mark.parametrize("example", ["vector_add", "matmul"])
def test_the_replay_is_the_module_after_each_step(example):
    trace, replay = ll.run(ll.example(example), "convert-triton-to-tritongpu"), Replay()
    for step in trace.steps[1:]:
        assert replay.placed(step) is not None
        replay.apply(step)
        assert str(replay._module) == str(step.after)
    assert [len(value.users) for value in replay._module.values()] == [len(v.users) for v in trace.result.values()]


def test_whole_modules_give_the_same_verdicts():
    trace = ll.run(ll.example("matmul"), "triton-layout-pipeline", target="cuda:80")
    assert statuses(trace.check()) == statuses(check_steps(trace.steps))


def test_a_conversion_is_checked_without_a_copy_for_each_step(monkeypatch):
    trace, copies, copy = ll.run(ll.example("attention"), "convert-triton-to-tritongpu"), [], Journal._copy
    monkeypatch.setattr(Journal, "_copy", lambda *args: copies.append(1) or copy(*args))
    assert trace.check().status == "proved"
    assert len(copies) < 6 and len(trace.steps) > 50
