"""Barriers and fences that a rewrite removes, moves or weakens. Which thread holds what is worked out by hand."""

import re

import pytest

import layoutlab as ll
from layoutlab.semantics.checking.synchronization.log import Log
from tests.semantics.snippets import function

HEADER = """
#one = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#two = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#s = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
"""
BODY = """
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %i = tt.make_range {start = 0 : i32, end = SIZE : i32} : tensor<SIZExi32$1>
  %j = tt.make_range {start = 0 : i32, end = SIZE : i32} : tensor<SIZExi32$2>
""" + "".join(
    f"""  %{name}s = tt.splat %{base} : !tt.ptr<f32> -> $P{layout}
  %{name} = tt.addptr %{name}s, %{index} : $P{layout}, tensor<SIZExi32${layout}>
"""
    for name, base, index, layout in [
        ("px", "x", "i", 1),
        ("p", "t", "i", 1),
        ("q", "t", "j", 2),
        ("po", "out", "j", 2),
    ]
)
MEMDESC = "!ttg.memdesc<SIZExf32, #s, #ttg.shared_memory, mutable>"
STEPS = {
    "fetch": "%v = tt.load %px : $P1",
    "write": "tt.store %p, %v : $P1",
    "read": "%w = tt.load %q : $P2",
    "overwrite": "tt.store %q, %z : $P2",
    "zeros": "%z = arith.constant dense<0.0> : $F2",
    "keep": "tt.store %po, %w : $P2",
    "first": "%f = tt.load %t : !tt.ptr<f32>\n%w = tt.splat %f : f32 -> $F2",
    "unlock": "%old = tt.atomic_rmw exch, acq_rel, gpu, %lock, %c0 : (!tt.ptr<i32>, i32) -> i32",
    "stage": f"%m = ttg.local_alloc : () -> {MEMDESC}\nttg.local_store %v, %m : $F1 -> {MEMDESC}",
    "unstage": f"%w = ttg.local_load %m : {MEMDESC} -> $F2",
    "copy": f"%m = ttg.local_alloc %v : ($F1) -> {MEMDESC.replace(', mutable', '')}",
    "uncopy": f"%w = ttg.local_load %m : {MEMDESC.replace(', mutable', '')} -> $F2",
    "shifted": """%far = arith.constant 9999 : i32
      %d = arith.divui %n, %far : i32
      %ds = tt.splat %d : i32 -> tensor<SIZExi32$2>
      %moved = tt.addptr %q, %ds : $P2, tensor<SIZExi32$2>
      %w = tt.load %moved : $P2""",
    "|": "gpu.barrier",
    "|?": "%is = arith.cmpi sgt, %n, %c3 : i32\nscf.if %is { gpu.barrier }",
    "(": "scf.for %k = %c0 to %c3 step %c1 : i32 {",
    ")": "}",
}


def program(steps, first="#one", second="#two", size=256):
    """%p and %q point at the same elements of %t. With the defaults, element 1 is lane 1's in %p and lane 0's in %q."""
    lines = [STEPS.get(step) or step.replace("~", " ") for step in steps.split()]
    text = "tt.func @k(%x: !tt.ptr<f32>, %t: !tt.ptr<f32>, %out: !tt.ptr<f32>, %lock: !tt.ptr<i32>, %n: i32) {"
    text += BODY + "\n".join(lines) + "\ntt.return\n}"
    text = re.sub(r"\$P(\d)", r"tensor<SIZEx!tt.ptr<f32>$\1>", re.sub(r"\$F(\d)", r"tensor<SIZExf32$\1>", text))
    for mark, layout in (("$1", first), ("$2", second)):
        text = text.replace(mark, f", {layout}" if layout else "")
    return ll.parse(HEADER + text.replace("SIZE", str(size)))


def check(before, after, **layouts):
    return ll.check(program(before, **layouts), program(after, **layouts), {"n": 0}, grid=1)


PASSED = "fetch write | read keep"


def test_a_race_names_both_accesses_the_element_and_the_threads():
    verdict = check(PASSED, "fetch write read keep")
    assert verdict.status == "differs"
    told = r"tt.load \(%w\) on line \d+ reads element 1 of %t in lane 0 of warp 0 after tt.store .* in lane 1 of warp 0"
    assert re.search(told, verdict.reason), verdict.reason
    assert verdict.counterexample.where is None


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (PASSED, "fetch | write read keep"),
        (PASSED, "fetch write read | keep"),
        (PASSED, "fetch write |? read keep"),
        (PASSED, "fetch write ttg.barrier~local read keep"),
        (PASSED, "fetch write ttg.barrier~local|global_read read keep"),
        (PASSED, "fetch write ttg.local_barrier read keep"),
        (PASSED, "fetch write gpu.barrier~memfence~[#gpu.address_space<workgroup>] read keep"),
        ("fetch read | write keep", "fetch read write | keep"),
        ("fetch read | write keep", "fetch read ttg.barrier~global_write write keep"),
        ("fetch zeros write | overwrite", "fetch zeros write overwrite"),
        ("fetch ( write | read keep | )", "fetch ( write | read keep ) |"),
        ("fetch write | first keep", "fetch write first keep"),
    ],
)
def test_an_order_that_is_lost_across_threads_differs(before, after):
    verdict = check(before, after)
    assert verdict.status == "differs"
    assert "has a race" in verdict.reason


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("fetch write read keep", PASSED),
        ("fetch write | | read keep", PASSED),
        (PASSED, "fetch write ttg.barrier~global_read|global_write read keep"),
        ("fetch write ttg.barrier~all read keep", PASSED),
        ("read | fetch write keep", "read fetch | write keep"),
        ("fetch ( write | )", "fetch write | write | write |"),
    ],
)
def test_barriers_may_change_where_every_order_stays(before, after):
    assert check(before, after).status == "tested"


def test_a_barrier_between_a_threads_own_accesses_may_go_unless_others_hold_copies():
    assert check(PASSED, "fetch write read keep", second="#one").status == "tested"
    copied = check(PASSED, "fetch write read keep", second="#one", size=64)
    assert copied.status == "differs"
    assert "element 0 of %t in lane 0 of warp 2" in copied.reason


def test_without_layouts_any_thread_may_be_the_one():
    verdict = check(PASSED, "fetch write read | keep", first=None, second=None)
    assert verdict.status == "unknown"
    assert "tt.load (%w)" in verdict.reason
    assert ll.check(program(PASSED, None, None), program("fetch write read keep")).status == "differs"


def test_a_race_that_the_program_has_anyway_is_not_the_rewrites():
    racy = "| fetch write read keep"
    assert ll.check(program(racy, second="#one"), program("| " + racy), grid=1).status == "tested"


def test_shared_memory_is_left_to_membar_but_does_not_agree():
    verdict = check("fetch stage | unstage keep", "fetch stage unstage | keep")
    assert verdict.status == "unknown"
    assert re.search("ttg.local_load .* element 1 .* ttg.local_store .* membar", verdict.reason)


@pytest.mark.parametrize(
    ("before", "after", "told"),
    [
        ("fetch write | unlock", "fetch | write unlock", "gpu.barrier has moved"),
        ("fetch write | unlock", "fetch write ttg.barrier~local unlock", "no longer orders global"),
        ("tt.grid_dependency_wait fetch write", "fetch tt.grid_dependency_wait write", "dependency_wait has moved"),
        ("fetch write ttng.cluster_barrier", "fetch write |", "ttng.cluster_barrier is gone"),
        ("fetch write ttng.cluster_arrive", "fetch write ttng.cluster_arrive~{relaxed~=~true}", "ttng.cluster_arrive"),
        ("fetch write ttng.cluster_wait", "fetch ttng.cluster_wait write", "ttng.cluster_wait has moved"),
        ("amdg.memory_counter_wait~ds(0) fetch write", "amdg.memory_counter_wait~ds(1) fetch write", "counter_wait"),
        ("fetch nvvm.barrier0 write", "fetch write", "nvvm.barrier0"),
    ],
)
def test_what_no_run_can_show_is_unknown_and_named(before, after, told):
    verdict = check(before, after)
    assert verdict.status == "unknown"
    assert told in verdict.reason


def test_nothing_is_tracked_where_barriers_and_accesses_stay(monkeypatch):
    monkeypatch.delattr(Log, "ran")
    negated = "%u~=~arith.negf~%w~:~$F2 %y~=~arith.negf~%u~:~$F2 tt.store~%po,~%y~:~$P2"
    assert check(PASSED, PASSED.replace("keep", negated)).status == "tested"


EXCHANGE = """%lane = gpu.lane_id
%flip = arith.constant FLIP : index
%other = arith.xori %lane, %flip : index
%m = memref.alloc() : memref<32xf32, 3>
%v = memref.load %x[%lane] : memref<32xf32>
memref.store %v, %m[%lane] : memref<32xf32, 3>
gpu.barrier
%r = memref.load %m[%other] : memref<32xf32, 3>"""


@pytest.mark.parametrize(("flip", "wanted"), [("1", "differs"), ("0", "tested")])
def test_lanes_that_exchange_through_a_memref(flip, wanted):
    body = EXCHANGE.replace("FLIP", flip)
    verdict = ll.check(*(function("%x: memref<32xf32>", one, "f32") for one in (body, body.replace("gpu.barrier", ""))))
    assert verdict.status == wanted
    assert wanted == "tested" or re.search("element 0 of %m in lane 1 of warp 0 .* in lane 0", verdict.reason)


def test_whole_vectors_have_no_known_threads():
    body = """%c0 = arith.constant 0 : index
    vector.store %v, %m[%c0] : memref<8xf32, 3>, vector<8xf32>
    gpu.barrier
    %r = vector.load %m[%c0] : memref<8xf32, 3>, vector<8xf32>"""
    arguments = "%v: vector<8xf32>, %m: memref<8xf32, 3>"
    pair = (function(arguments, one, "vector<8xf32>") for one in (body, body.replace("gpu.barrier", "")))
    assert ll.check(*pair).status == "unknown"


def test_a_fence_that_moves_above_a_wgmmas_copy_is_not_erased_with_it():
    text = str(ll.example("dot_hopper"))
    dot, alloc = (re.search(rf".*{name}.*\n", text)[0] for name in ("warp_group_dot", "local_alloc"))
    before, after = (ll.parse(text.replace(line, "ttng.fence_async_shared\n" + line)) for line in (dot, alloc))
    assert "without the ttng.fence_async_shared" in ll.check(before, after).reason


def test_a_copy_that_nothing_can_write_keeps_the_barrier_before_its_read():
    verdict = check("fetch copy | uncopy keep", "fetch copy uncopy | keep")
    assert verdict.status == "unknown" and "ttg.local_load" in verdict.reason
    assert check("fetch copy uncopy | keep", "fetch copy | uncopy keep").agrees


def test_threads_that_meet_only_at_a_large_size_need_their_barrier():
    before, after = (program(f"fetch write {barrier} shifted keep", second="#one") for barrier in ("|", ""))
    assert ll.check(before, after).counterexample.args["n"] not in range(9999)


PRODUCTS = """
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16]}>
#b = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#s = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func @f(%x: $H, %c: $C, %p: $P, %q: $P) {
    BODY
    tt.return
  }
}"""
PRODUCT_STEPS = {
    "copy": "%a = ttg.local_alloc %x : ($H) -> $M",
    "fence": "ttng.fence_async_shared {bCluster = false}",
    "negate": "%n = arith.negf %c : $C",
    "multiply": "%u = ttng.warp_group_dot %a, %a, %n : $M * $M -> $C",
    "first": "%d = ttng.warp_group_dot %a, %a, %c {isAsync = true} : $M * $M -> $C",
    "second": "%e = ttng.warp_group_dot %a, %a, %n {isAsync = true} : $M * $M -> $C",
    "wait": "%u = ttng.warp_group_dot_wait %d {pendings = 1 : i32} : $C",
    "drain": "%v = ttng.warp_group_dot_wait %e {pendings = 0 : i32} : $C",
    "use": "%u = arith.negf %d : $C",
    "keep": "tt.store %p, %u : $P",
    "loop": """%zero = arith.constant 0 : i32
        %one = arith.constant 1 : i32
        %d = scf.for %i = %zero to %one step %one iter_args(%sum = %c) -> ($C) : i32 {
          %next = ttng.warp_group_dot %a, %a, %sum {isAsync = true} : $M * $M -> $C
          scf.yield %next : $C
        }""",
    "pending": "%d = ttng.warp_group_dot_wait %e {pendings = 1 : i32} : $C",
    "stage": "%k = ttg.local_alloc %d : ($C) -> !ttg.memdesc<64x64xf32, #plain, #ttg.shared_memory>",
    "unstage": "%u = ttg.local_load %k : !ttg.memdesc<64x64xf32, #plain, #ttg.shared_memory> -> $C",
}


def products(steps):
    text = PRODUCTS.replace("BODY", "\n".join(PRODUCT_STEPS[step] for step in steps.split()))
    types = {"$H": "tensor<64x64xf16, #b>", "$C": "tensor<64x64xf32, #mma>", "$P": "tensor<64x64x!tt.ptr<f32>, #mma>"}
    for mark, type_ in {**types, "$M": "!ttg.memdesc<64x64xf16, #s, #ttg.shared_memory>"}.items():
        text = text.replace(mark, type_)
    return ll.parse(text)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("copy fence negate first second wait keep drain", "copy fence negate second first wait keep drain"),
        ("copy fence negate first second drain use keep", "copy fence negate first second use drain keep"),
        ("copy fence negate loop second drain use keep", "copy fence negate loop second use drain keep"),
        ("copy fence negate second pending drain use keep", "copy fence negate second pending use drain keep"),
        ("copy negate first second drain stage unstage keep", "copy negate first second stage drain unstage keep"),
        ("copy fence negate multiply keep", "fence copy negate multiply keep"),
        ("copy fence negate multiply keep", "copy negate multiply fence keep"),
    ],
)
def test_products_keep_their_place_among_waits_and_fences(before, after):
    assert ll.check(products(before), products(after)).status == "differs"


OLD = """
#b = #triton_gpu.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#s = #triton_gpu.shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0], hasLeadingOffset = true}>
#t = #triton_gpu.shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [0, 1], hasLeadingOffset = true}>
#mma = #triton_gpu.mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16]}>
module attributes {"triton_gpu.num-warps" = 4 : i32} {
  tt.func @f(%x: $H, %p: $P, %c: $C) -> RESULT {
    BODY
    tt.return %r : RESULT
  }
}"""
OLD_STEPS = {
    "|": "gpu.barrier",
    "fence": "triton_nvidia_gpu.fence_async_shared {bCluster = false}",
    "copy": "%m = triton_gpu.convert_layout %x : ($H) -> $S",
    "fetch": """%zero = arith.constant 0 : i32
        %a = triton_gpu.alloc_tensor : $A
        %i = triton_gpu.insert_slice_async %p, %a, %zero {axis = 0 : i32} : $P -> $A
        triton_gpu.async_commit_group
        %m = triton_gpu.extract_slice %i[0, 0, 0] [1, 64, 64] [1, 1, 1] : $A to $S""",
    "wait": "triton_gpu.async_wait {num = 0 : i32}",
    "turn": "%t = tt.trans %m : ($S) -> tensor<64x64xf16, #t>",
    "read": "%r = triton_gpu.convert_layout %t : (tensor<64x64xf16, #t>) -> $H",
    "dot": "%r = tt.dot %m, %m, %c {allowTF32 = true} : $S * $S -> $C",
}


def in_triton_2(steps):
    text = OLD.replace("BODY", "\n".join(OLD_STEPS[step] for step in steps.split()))
    text = text.replace("RESULT", "$C" if "dot" in steps else "$H")
    tiles = {"H": "f16, #b", "S": "f16, #s", "C": "f32, #mma", "P": "!tt.ptr<f16>, #b"}
    for mark, rest in tiles.items():
        text = text.replace(f"${mark}", f"tensor<64x64x{rest}>")
    return ll.parse(text.replace("$A", "tensor<1x64x64xf16, #s>"))


@pytest.mark.parametrize(
    ("before", "after", "wanted"),
    [
        ("fetch turn wait read", "fetch turn read wait", "differs"),
        ("fetch turn wait read", "fetch wait turn read", "proved"),
        ("copy turn | read", "copy turn read |", "unknown"),
        ("copy turn | read", "| copy turn read", "unknown"),
        ("copy turn | read", "copy | turn read", "proved"),
        ("copy fence dot", "copy dot fence", "differs"),
        ("copy fence dot", "fence copy dot", "differs"),
    ],
)
def test_in_triton_2_conversions_and_dots_are_the_accesses_to_shared_memory(before, after, wanted):
    assert ll.check(in_triton_2(before), in_triton_2(after)).status == wanted
