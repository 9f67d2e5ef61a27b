"""The hunt's generator, shrinker and sweep, and the miscompiles that the manual lists."""

import ast
import gzip
import json
import re
from contextlib import closing
from functools import cache

import numpy as np
import pytest

import layoutlab as ll
from benchmarks.hunt import cut_ir, sweep
from benchmarks.hunt.__main__ import hunt, in_turns, write_reproducer
from benchmarks.hunt.compilations import Change, Compilation, Compiler
from benchmarks.hunt.confirm import RECORDED
from benchmarks.hunt.generate import generated
from benchmarks.hunt.grammar import GRAMMAR
from benchmarks.hunt.shrink import Case, shrunk
from benchmarks.hunt.standing import FAULTS
from benchmarks.hunt.sweep import Sweep
from benchmarks.hunt.tally import Tally
from layoutlab.tuning.workers import Failure
from tests.oracles import ROOT

IN_A_PASS = [fault for fault in FAULTS if fault.rule]
IN_THE_LOWERING = [fault for fault in FAULTS if not fault.rule]


def name(fault):
    return fault.name


@cache
def recorded(fault_name, variant):
    rule, before, after = json.loads(gzip.decompress(RECORDED.read_bytes()))[fault_name][variant]
    return rule, ll.parse(before), ll.parse(after)


def result(module, fault):
    args = fault.args()
    ll.execute(module, args)
    return args[-1]


@pytest.mark.parametrize("fault", IN_A_PASS, ids=name)
def test_a_standing_miscompile_differs(fault):
    rule, before, after = recorded(fault.name, "as written")
    assert rule == fault.rule
    assert np.array_equal(result(before, fault), fault.expected)
    assert ll.check(before, after, fault.args() if fault.needs_inputs else None).status == "differs"


@pytest.mark.parametrize("fault", IN_A_PASS, ids=name)
def test_its_workaround_is_right(fault):
    _, before, after = recorded(fault.name, "worked around")
    assert np.array_equal(result(after, fault), fault.expected)
    assert ll.check(before, after, fault.args(), 1).status != "differs"


@pytest.mark.parametrize("fault", IN_THE_LOWERING, ids=name)
def test_gpu_ir_is_still_right_where_the_lowering_is_at_fault(fault):
    assert np.array_equal(result(recorded(fault.name, "as written")[2], fault), fault.expected)


def test_the_manual_links_every_reproducer():
    linked = re.findall(r"reproducers/(\w+)\.py", (ROOT / "docs" / "miscompiles.md").read_text(encoding="utf-8"))
    assert set(linked) == {path.stem for path in RECORDED.parent.glob("*.py")} == set(map(name, FAULTS))


def test_generated_kernels_are_python_and_use_nearly_all_of_the_grammar():
    kernels = [generated(seed) for seed in range(300)]
    for kernel in kernels[:100]:
        ast.parse(kernel.source())
    used = {phrase.template for kernel in kernels for phrase in kernel.body.inner()}
    assert np.mean([way in used for ways in GRAMMAR.values() for way in ways]) > 0.95
    assert generated(7).source() == kernels[7].source() != kernels[8].source()


def case_of(kernel, **options):
    return Case(kernel, Compilation("kernel", kernel.source(), **options))


def test_a_generated_kernel_shrinks_to_what_the_fault_needs():
    def differs(compilation):
        return bool(re.search(r"^ {8}.*tl\.dot", compilation.source, re.M)) and compilation.num_stages > 1

    cases = (case_of(generated(seed), num_warps=8, num_stages=4) for seed in range(100))
    case = next(case for case in cases if differs(case.compilation) and case.compilation.source.count("\n") > 26)
    small = shrunk(case, differs, tries=1000)
    assert differs(small.compilation)
    assert len(small.kernel.body.text().removesuffix("\n    pass").split("\n")) == 2
    assert (set(small.kernel.sizes.values()), small.compilation.options) == ({16}, {"num_warps": 4, "num_stages": 2})


def test_shrinking_stops_at_its_budget():
    tried = []
    case = case_of(generated(0))
    assert shrunk(case, tried.append, tries=3) == case
    assert len(set(tried)) == len(tried) == 3


SUBTRACTS = """tt.func public @kernel(%x: !tt.ptr<i32>, %y: !tt.ptr<i32>, %n: i32) {
  %square = arith.muli %n, %n : i32
  tt.store %y, %square : !tt.ptr<i32>
  %loaded = tt.load %y : !tt.ptr<i32>
  %rest = arith.subi %loaded, %n : i32
  %masked = arith.xori %rest, %square : i32
  tt.store %x, %masked : !tt.ptr<i32>
  tt.return
}"""


class Careless:
    """A compiler with one good pass and one that adds where it should subtract. It refuses 2 warps."""

    calls = 0

    def changes(self, compilation):
        self.calls += 1
        if compilation.num_warps == 2:
            raise Failure("crashed")
        renamed = compilation.source.replace("%n", "%count")
        return [Change("good", compilation.source, renamed), Change("bad", renamed, renamed.replace("subi", "addi"))]


@pytest.fixture
def three_compilations(monkeypatch):
    def candidate(number):
        return case_of(cut_ir.Kernel(SUBTRACTS), num_warps=(4, 2, 8)[number])

    monkeypatch.setattr("benchmarks.hunt.__main__.SETS", {"own": candidate})
    return {"own": 3}


def test_a_planted_fault_is_found_tallied_and_shrunk(tmp_path, three_compilations):
    swept, tally = Sweep(Careless(), tmp_path), Tally()
    [(case, rule)] = hunt(swept, three_compilations, tally)
    assert rule == "bad"
    for line in ("own: 2 compiled, and Triton failed on 1", "| bad | 0 | 0 | 0 | 1 |", "| good | 1 | 0 | 0 | 0 |"):
        assert line in str(tally)
    small = ll.load(write_reproducer(swept, case, rule, tries=50) / "kernel.ttir")
    assert [op.name for op in small.functions[0].body.ops] == ["arith.constant", "arith.subi", "tt.store", "tt.return"]


def test_a_sweep_resumes_without_compiling_or_checking_again(tmp_path, three_compilations, monkeypatch):
    first, second, idle = Tally(), Tally(), Careless()
    list(hunt(Sweep(Careless(), tmp_path), three_compilations, first))
    monkeypatch.delattr(sweep, "check")
    list(hunt(Sweep(idle, tmp_path), three_compilations, second))
    assert (str(second), idle.calls) == (str(first), 0)


def test_sets_advance_together(monkeypatch):
    monkeypatch.setattr("benchmarks.hunt.__main__.SETS", {"a": int, "b": int})
    assert list(in_turns({"a": 4, "b": 2})) == [("a", 0), ("b", 0), ("a", 1), ("a", 2), ("b", 1), ("a", 3)]


def test_triton_still_makes_the_recorded_ir():
    if not pytest.importorskip("triton").__version__.startswith("3.9."):
        pytest.skip("the reproducers were recorded with Triton 3.9")
    with closing(Compiler()) as compiler:
        changes = compiler.changes(FAULTS[0].compilations()["as written"])
    rule, _, after = recorded(FAULTS[0].name, "as written")
    assert [str(ll.parse(change.after)) for change in changes if change.rule == rule] == [str(after)]
