"""Kernels as Triton compiles them today: assembly, hoisted divisions, and a sample of the production pairs."""

import numpy as np
import pytest

import layoutlab as ll
from benchmarks.bench_production_checks import agrees, pair_names
from tests.oracles import archive, sample
from tests.semantics.snippets import edited, kernel

RACY = "fla_bwd_dqkwg.cuda90"


def pair(name):
    return ll.parse(archive("production")[f"{name}.ttir"]), archive("production")[f"{name}.ttgir"]


def test_production_pairs_agree():
    assert [name for name in sample(pair_names(), 2) if name != RACY and not agrees(name)] == []


def test_a_persistent_kernel_agrees_and_its_second_tile_is_tried():
    before, text = pair("tut09_tma_persistent.cuda100")
    assert ll.check(before, ll.parse(text)).status == "tested"
    wrong = text.replace("arith.constant 132 :", "arith.constant 131 :")
    assert ll.check(before, ll.parse(wrong)).status == "differs"


def test_a_buffer_that_is_refilled_under_a_wgmma_differs():
    """Triton 3.9 gives two of the operands two buffers each, and refills one while four wgmmas are in flight."""
    before, text = pair(RACY)
    launch = {"args": {"T": 64, "scale": 0.5}, "grid": 1}
    assert "depends on undefined values or a race" in ll.check(before, ll.parse(text), **launch).reason
    assert ll.check(before, ll.parse(text.replace("pendings = 4", "pendings = 0")), **launch).status == "tested"


ASSEMBLY = """%v = tt.load %px, %mask, %zeros : $P
    %w = arith.addf %v, %v : $F
    %r = tt.elementwise_inline_asm "ex2.approx.f32 $0, $1;"
      {constraints = "=f,f", packed_element = 1 : i32, pure = true} %w : $F -> $F
    tt.store %po, %r, %mask : $P"""


def test_the_same_pure_assembly_is_one_unknown_function():
    before = kernel(ASSEMBLY)
    doubled = kernel("%two = arith.constant dense<2.0> : $F\n" + ASSEMBLY.replace("addf %v, %v", "mulf %v, %two"))
    verdict = ll.check(before, doubled)
    assert (verdict.status, "made-up function" in verdict.reason) == ("tested", True)
    assert ll.check(before, edited(before, "addf", "mulf")).status == "differs"
    assert ll.check(before, edited(doubled, "ex2", "lg2")).status == "unknown"
    impure = [edited(module, "pure = true", "pure = false") for module in (before, doubled)]
    assert ll.check(*impure).status == "unknown"
    across = [
        edited(module, "ex2.approx.f32 $0, $1", "shfl.sync.bfly.b32 $0, $1, 1, 31, -1") for module in (before, doubled)
    ]
    assert "uses shfl" in ll.check(*across).reason


DIVISION = """%q = arith.divsi %size, %n : i32
    %qs = tt.splat %q : i32 -> $I
    %from = tt.addptr %px, %qs : $P, $I
    %near = arith.cmpi slt, %qs, %ns : $I
"""
GUARDED = """%c0 = arith.constant 0 : i32
    %runs = arith.cmpi sgt, %n, %c0 : i32
    tt.store %po, %zeros : $P
"""
INSIDE = f"{GUARDED} scf.if %runs {{\n{DIVISION} %v = tt.load %from, %near, %zeros : $P\ntt.store %po, %v : $P\n}}"
HOISTED = f"""{GUARDED}{DIVISION} %all = tt.splat %runs : i1 -> $B
    %both = arith.andi %all, %near : $B
    %v = tt.load %from, %both, %zeros : $P
    tt.store %po, %v : $P"""


def test_a_division_by_zero_matters_only_if_it_is_used():
    assert ll.check(kernel(INSIDE), kernel(HOISTED), args={"n": 0}).status == "tested"
    ll.execute(kernel(HOISTED), [np.ones(0, np.float32), out := np.ones(16, np.float32), 0])
    assert not out.any()
    verdict = ll.check(kernel(INSIDE), kernel(HOISTED.replace("%from, %both", "%from, %near")), args={"n": 0})
    assert verdict.status == "differs"
    assert "divides by zero, and tt.load (%v) depends on the result" in verdict.reason


@pytest.mark.parametrize(
    "use",
    [
        "scf.for %k = %size to %q step %size : i32 {}",
        "%c = arith.cmpi eq, %q, %n : i32\nscf.if %c {\ntt.store %po, %zeros : $P\n}",
    ],
)
def test_a_branch_on_such_a_quotient_is_an_error(use):
    module = kernel(DIVISION + use.replace("{}", "{\ntt.store %po, %zeros : $P\n}"))
    with pytest.raises(ll.Error, match="divides by zero, and scf"):
        ll.execute(module, [np.ones(16, np.float32), np.ones(16, np.float32), 0])


def test_a_branch_that_no_input_can_take_need_not_be_entered():
    store = "%v = tt.load %px : $P\ntt.store %po, %v : $P\n"
    guard = "%end = arith.addi %start, %size : i32\n%runs = arith.cmpi slt, %start, %end : i32\n"
    branches = f"scf.if %runs {{\n{store}}} else {{\ntt.store %po, %zeros : $P\n}}"
    assert ll.check(kernel(store), kernel(guard + branches)).status == "tested"
    rare = "%far = arith.constant 4000 : i32\n%runs = arith.cmpi slt, %start, %far : i32\n"
    assert ll.check(kernel(store), kernel(rare + branches)).status == "differs"


GROUPED = """%address = tt.load %table : !tt.ptr<i64>
    %from = tt.int_to_ptr %address : i64 -> !tt.ptr<f32>
    %length = tt.load %lengths : !tt.ptr<i32>
    %c64 = arith.constant 64 : i32
    scf.for %k = %c64 to %length step %c64 : i32 {
      %at = tt.addptr %from, %k : !tt.ptr<f32>, i32
      %v = tt.load %at : !tt.ptr<f32>
      %to = tt.addptr %out, %k : !tt.ptr<f32>, i32
      tt.store %to, %v : !tt.ptr<f32>
    }"""


def test_addresses_and_sizes_that_are_loaded_get_values_that_suit():
    before = kernel(GROUPED, "%table: !tt.ptr<i64>, %lengths: !tt.ptr<i32>")
    assert ll.check(before, edited(before, "%from, %k", "%from, %c64")).status == "differs"
