"""Checks that would take minutes: steps are tested together, and deep nests of loops take turns."""

from itertools import pairwise
from types import SimpleNamespace

import pytest

import layoutlab as ll
from layoutlab.semantics.checking import check_steps, long_traces
from tests.oracles import sample

pytestmark = pytest.mark.usefixtures("no_solver")


def summed(*terms):
    """`a`, plus each of the terms in turn."""
    lines = [
        f"%c{at} = arith.constant {term} : i32\n%v{at + 1} = arith.addi %v{at}, %c{at} : i32"
        for at, term in enumerate(terms)
    ]
    return ll.parse("\n".join(["func.func @f(%v0: i32) -> i32 {", *lines, f"return %v{len(terms)} : i32", "}"]))


def checked(*pairs):
    return check_steps([SimpleNamespace(rule="r", before=before, after=after, assumes=()) for before, after in pairs])


def chain(*sums):
    modules = [summed(*terms) for terms in sums]
    return pairwise(modules)


@pytest.fixture
def no_budget(monkeypatch):
    monkeypatch.setattr(long_traces, "BUDGET", 0)


def test_steps_past_the_budget_are_tested_together_and_say_so(no_budget):
    verdict = checked(*chain([6], [5, 1], [4, 2], [4, 2], [3, 3]))
    assert [one.status for one in verdict.steps] == ["tested", "tested", "proved", "tested"]
    assert ["steps 2 to 4 were tested together" in one.reason for one in verdict.steps] == [False, True, False, True]
    assert "2 of them together" in verdict.reason


def test_the_step_at_fault_is_found_among_them(no_budget):
    verdict = checked(*chain([6], [5, 1], [4, 2], [3, 3], [2, 5], [1, 6]))
    assert [one.status for one in verdict.steps] == ["tested", "tested", "tested", "differs", "tested"]
    assert verdict.reason.startswith("step 4 ")


def test_a_step_is_not_excused_by_one_that_starts_elsewhere(no_budget):
    verdict = checked(*chain([6], [5, 1], [4, 3]), *chain([4, 2], [3, 3]))
    assert [one.status for one in verdict.steps] == ["tested", "differs", "tested"]


def test_faults_that_cancel_are_found_within_the_budget():
    assert [one.status for one in checked(*chain([6], [5, 1], [7], [3, 3])).steps] == ["tested", "differs", "differs"]


def nest(innermost, depth=9):
    """It adds `innermost` to its argument 2**depth times."""
    lines = ["func.func @f(%v0: i32) -> i32 {", *(f"%c{n} = arith.constant {n} : i32" for n in range(3))]
    for at in range(depth):
        lines.append(f"%r{at} = scf.for %i{at} = %c0 to %c2 step %c1 iter_args(%v{at + 1} = %v{at}) -> (i32) : i32 {{")
    lines += [innermost, f"%r{depth} = arith.addi %v{depth}, %gain : i32"]
    lines += [f"scf.yield %r{at} : i32\n}}" for at in range(depth, 0, -1)]
    return ll.parse("\n".join([*lines, "return %r0 : i32\n}"]))


def test_deep_loops_take_turns_and_say_so():
    verdict = ll.check(nest("%gain = arith.addi %c1, %c1 : i32"), nest("%gain = arith.muli %c1, %c2 : i32"), [5])
    assert verdict.status == "tested" and "took 3 turns" in verdict.reason


@pytest.mark.parametrize("loop", sample([0, 4, 8], 1))
def test_a_fault_in_the_second_iteration_of_any_loop_has_a_real_counterexample(loop):
    verdict = ll.check(nest("%gain = arith.muli %c1, %c1 : i32"), nest(f"%gain = arith.addi %c1, %i{loop} : i32"), [5])
    assert (verdict.counterexample.before, verdict.counterexample.after) == (5 + 512, 5 + 768)
