"""Work that finishes as late as its waits allow: on AMD, in Triton 2, across partitions, and whatever the data."""

import re

import pytest

import layoutlab as ll
from tests.semantics.execution.test_asynchronous import check, ir, planted

TYPES = {
    "$P": "tensor<64x16x!tt.ptr<f32>, #b>",
    "$F": "tensor<64x16xf32, #b>",
    "$M": "!ttg.memdesc<64x16xf32, #s, #ttg.shared_memory, mutable>",
}
STEPS = {
    "copy": "%copy_X = ttg.async_copy_global_to_local %p, %X {contiguity = 4 : i32} : $P -> $M\n"
    "%group_X = ttg.async_commit_group tokens %copy_X",
    "load": "%r = ttg.local_load %X : $M -> $F",
    "look": "%unused = ttg.local_load %X : $M -> $F\n%none = arith.constant false\n"
    "%r = arith.select %none, %unused, %v : $F",
    "store": "ttg.local_store %v, %X : $F -> $M",
    "free": "ttg.local_dealloc %X : $M",
}


def copies(steps, target="cuda:80"):
    """Each of 64 threads copies 16 floats, 4 at a time. "copy a" is a step on the buffer %a."""
    lanes = 64 if target.startswith("hip") else 32
    lines = [
        STEPS[word].replace("X", rest) if word in STEPS else step
        for step in steps
        for word, _, rest in [step.partition(" ")]
    ]
    text = f"""
    #b = #ttg.blocked<{{sizePerThread = [1, 4], threadsPerWarp = [{lanes // 4}, 4], warpsPerCTA = [{64 // lanes}, 1],
                       order = [1, 0]}}>
    #s = #ttg.swizzled_shared<{{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}}>
    module attributes {{"ttg.num-warps" = {64 // lanes} : i32, ttg.target = "{target}",
                        "ttg.threads-per-warp" = {lanes} : i32}} {{
    tt.func @k(%p: $P, %v: $F) -> $F {{
      %a = ttg.local_alloc : () -> $M
      %b = ttg.local_alloc : () -> $M
      {chr(10).join(lines)}
      tt.return %r : $F
    }} }}"""
    return ll.parse(re.sub(r"\$\w", lambda found: TYPES[found[0]], text))


ALL = "ttg.async_wait {num = 0 : i32}"


@pytest.mark.parametrize(
    ("target", "wait", "has_landed"),
    [
        ("cuda:80", "ttg.async_wait {num = 1 : i32}", True),
        ("cuda:80", "ttg.async_wait %group_a {num = 2 : i32}", False),
        ("hip:gfx950", "ttg.async_wait {num = 1 : i32}", True),
        ("hip:gfx950", "ttg.async_wait {num = 2 : i32}", False),
        ("hip:gfx950", "ttg.async_wait %group_a {num = 0 : i32}", True),
        ("hip:gfx950", "ttg.async_wait %group_a {num = 4 : i32}", True),
        ("hip:gfx950", "ttg.async_wait %group_a {num = 5 : i32}", False),
        ("hip:gfx950", "ttg.async_wait %early {num = 0 : i32}", False),
        ("hip:gfx950", "amdg.async_wait {num_inst = 4 : i32}", True),
        ("hip:gfx950", "amdg.async_wait {num_inst = 5 : i32}", False),
        ("hip:gfx950", "amdg.memory_counter_wait load(4)", True),
        ("hip:gfx950", "amdg.memory_counter_wait ds(0)", False),
        ("hip:gfx950", f"rocdl.s.waitcnt {0x0F74}", True),
        ("hip:gfx950", f"rocdl.s.waitcnt {0x4F70}", False),
        ("hip:gfx950", "amdg.async_tdm_wait {num = 0 : i32}", False),
    ],
)
def test_which_waits_land_the_first_of_two_copies(target, wait, has_landed):
    start = ["%early = ttg.async_commit_group", "copy a", "copy b"]
    verdict = ll.check(*(copies([*start, one, "load a", ALL], target) for one in (ALL, wait)))
    assert verdict.status == ("tested" if has_landed else "differs"), verdict.reason


@pytest.mark.parametrize(
    ("before", "after", "told"),
    [
        (["store a", "look a", "free a"], ["store a", "free a", "look a"], "reads %a after ttg.local_dealloc"),
        (["look a", "store b", "free b"], ["look a", "free b", "store b"], "writes %b after ttg.local_dealloc"),
        (["copy a", ALL, "look a"], ["copy a", "look a", ALL], "may still be writing it"),
        (["copy a", ALL, "free a", "look b"], ["copy a", "free a", ALL, "look b"], "frees %a while"),
        (["copy a", ALL, "look b"], ["copy a", "look b"], "no wait finishes"),
        (
            ["copy a", ALL, "%c = ttg.local_alloc %v : ($F) -> $M", "load c"],
            ["copy a", "%c = ttg.local_alloc %v : ($F) -> $M", ALL, "load c"],
            "past its last use",
        ),
    ],
)
def test_a_hazard_differs_though_no_value_does(before, after, told):
    verdict = ll.check(copies(before), copies(after))
    assert verdict.status == "differs"
    assert told in verdict.reason
    assert verdict.counterexample.where is None


def test_a_hazard_that_both_have_is_not_the_rewrites():
    steps = ["copy a", "look a", ALL]
    assert ll.check(copies(steps), copies([*steps, ALL])).status == "tested"


TRITON2 = """
#b = #triton_gpu.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#s = #triton_gpu.shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
module attributes {"triton_gpu.num-warps" = 4 : i32} {
tt.func @k(%p: tensor<16x32x!tt.ptr<f32>, #b>) -> tensor<16x32xf32, #b> {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %none = triton_gpu.alloc_tensor : tensor<2x16x32xf32, #s>
  %one = triton_gpu.insert_slice_async %p, %none, %c0 {axis = 0 : i32} : tensor<16x32x!tt.ptr<f32>, #b> -> tensor<2x16x32xf32, #s>
  triton_gpu.async_commit_group
  %two = triton_gpu.insert_slice_async %p, %one, %c1 {axis = 0 : i32} : tensor<16x32x!tt.ptr<f32>, #b> -> tensor<2x16x32xf32, #s>
  triton_gpu.async_commit_group
  triton_gpu.async_wait {num = 1 : i32}
  %slice = triton_gpu.extract_slice %one[0, 0, 0] [1, 16, 32] [1, 1, 1] : tensor<2x16x32xf32, #s> to tensor<16x32xf32, #s>
  %r = triton_gpu.convert_layout %slice : (tensor<16x32xf32, #s>) -> tensor<16x32xf32, #b>
  triton_gpu.async_wait {num = 0 : i32}
  tt.return %r : tensor<16x32xf32, #b>
} }"""  # noqa: E501


@pytest.mark.parametrize(
    ("old", "new", "wanted"),
    [
        ("num = 1", "num = 0", "tested"),
        ("num = 1", "num = 2", "differs"),
        ("%one, %c1", "%one, %c0", "differs"),
        ("triton_gpu.async_commit_group", "", "differs"),
    ],
)
def test_the_slices_of_triton_2(old, new, wanted):
    assert check(TRITON2, planted(TRITON2, old, new)).status == wanted


def test_dot_async_finishes_at_dot_wait():
    text = re.sub(r"warp_group_dot (.*), isAsync = true", r"dot_async \1", ir("matmul-pipelined"))
    text = text.replace("warp_group_dot_wait", "dot_wait")
    assert "ttng.dot_async" in text
    assert check(ir("matmul-pipelined", "ttir"), text).status == "tested"
    assert check(text, planted(text, "(dot_wait .*pendings = )0", r"\g<1>1")).status == "differs"


@pytest.mark.parametrize(
    ("name", "old", "new", "told"),
    [
        ("matmul-pipelined", r".*fence_async_shared.*\n(?=.*local_to_global)", "", "without the ttng.fence_async"),
        ("matmul-pipelined", r"(.*fence_async_shared.*\n)(.*local_to_global.*\n)", r"\2\1", "without the ttng.fence"),
        ("matmul-pipelined", r".*store_wait.*\n", "", "no wait finishes ttng.async_tma_copy_local_to_global"),
        ("made-on-device-zero", r".*fenceproxy_acquire.*\n", "", "no ttng.tensormap_fenceproxy_acquire"),
        ("ring", r"(.*local_load.*\n)((?:.*\n)*?)(.*%17 = .*\n.*arrive_barrier.*\n)", r"\3\1\2", "ttg.local_load"),
    ],
)
def test_a_lost_fence_or_an_early_arrival_differs(name, old, new, told):
    verdict = check(ir(name), planted(ir(name), old, new))
    assert verdict.status == "differs"
    assert told in verdict.reason


def test_a_tma_store_needs_its_fence_even_if_the_source_has_none():
    wrong = planted(ir("store-ragged"), r".*fence_async_shared.*\n", "")
    assert "that TMA needs" in check(ir("store-ragged", "ttir"), wrong).reason


def test_a_lost_invalidation_is_unknown():
    text = ir("matmul-pipelined")
    verdict = check(text, planted(text, r".*inval_barrier.*\n", ""), args={"k": 64}, grid=1)
    assert verdict.status == "unknown"
    assert "ttng.inval_barrier is gone" in verdict.reason


def test_a_buffer_that_no_asynchronous_copy_can_fill_does_not_agree():
    before = ll.example("matmul.ttgir")
    after = planted(str(before), r"(swizzled_shared<.*order = )\[1, 0\]", r"\1[0, 1]")
    assert "4 bytes" in ll.check(before, ll.parse(after)).reason
