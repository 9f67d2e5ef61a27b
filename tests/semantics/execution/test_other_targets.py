"""What an H100 lacks, against numpy: tensor memory and tcgen05, TMA's gather and scatter, and AMD's operations."""

import re

import ml_dtypes
import numpy as np
import pytest

import layoutlab as ll
from layoutlab.semantics.checking.checked_module import CheckedModule
from layoutlab.semantics.checking.erasure import Numbering
from layoutlab.semantics.checking.judge import Options, Side
from layoutlab.semantics.checking.testing import Trial

RANDOM = np.random.default_rng(0)
E2M1 = np.arange(16, dtype=np.uint8).view(ml_dtypes.float4_e2m1fn).astype(float)
HEADER = """
#l = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0]], warp = [[32, 0], [64, 0]], block = []}>
#s = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#one = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#t = #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>
#scales = #ttng.tensor_memory_scales_encoding<>
"""  # noqa: E501
TYPES = {
    r"S\[(\w+)\]": r"!ttg.memdesc<\1, #s, #ttg.shared_memory, mutable>",
    r"T\[(\w+)\]": r"!ttg.memdesc<\1, #t, #ttng.tensor_memory, mutable>",
    r"E\[(\w+)\]": r"!ttg.memdesc<\1, #scales, #ttng.tensor_memory, mutable>",
    r"BARRIER": "!ttg.memdesc<1xi64, #one, #ttg.shared_memory, mutable>",
    r"<(\d[\w!.<>]*?)>\?": r"tensor<\1>",
}


def module(arguments, body, result):
    text = f"""tt.func @k({arguments}) -> {result} {{
      %true = arith.constant true
      %false = arith.constant false
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      {body}
      tt.return %r : {result}
    }}"""
    for short, long in TYPES.items():
        text = re.sub(short, long, text)
    return ll.parse(HEADER + text, strict=False)


def whole(*shape, dtype=np.float16):
    return RANDOM.integers(-3, 4, shape).astype(dtype)


def status(before, after):
    """By runs alone: these snippets leave out the layouts that the verifier wants."""
    numbering = Numbering()
    sides = [Side(CheckedModule(one, numbering), one.functions[0]) for one in (before, after)]
    return Trial(*sides, [], Options(None, None, None, False, 0, 100_000)).verdict(lambda *_: None).status


READY = "%bar = ttg.local_alloc : () -> BARRIER\nttng.init_barrier %bar, 1 : BARRIER\n"
MMA = "S[128x16xf16], S[16x64xf16], T[128x64xf32]"
TWICE = f"""{READY}
    %acc = ttng.tmem_alloc %c : (<128x64xf32>?) -> T[128x64xf32]
    ttng.tc_gen5_mma %a, %b, %acc, %true, %true {{is_async}} : {MMA}
    ttng.tc_gen5_mma %a, %b, %acc, %false, %false {{is_async}} : {MMA}
    ttng.tc_gen5_mma %a, %b, %acc, %true, %true, %bar[%true] {{is_async}} : {MMA}, BARRIER
    ttng.wait_barrier %bar, %c0 : BARRIER
    %half = ttng.tmem_subslice %acc {{offset = 32 : i32}} : T[128x64xf32] -> T[128x32xf32]
    %r = ttng.tmem_load %half : T[128x32xf32] -> <128x32xf32>?"""


def twice(body=TWICE):
    return module("%a: S[128x16xf16], %b: S[16x64xf16], %c: <128x64xf32>?", body, "<128x32xf32>?")


def test_mmas_accumulate_in_tensor_memory():
    a, b, c = whole(128, 16), whole(16, 64), whole(128, 64, dtype=np.float32)
    np.testing.assert_array_equal(ll.execute(twice(), [a, b, c])[0], (2 * a @ b + c)[:, 32:])


@pytest.mark.parametrize(
    ("old", "new", "wanted"),
    [
        (
            f", %bar[%true] {{is_async}} : {MMA}, BARRIER",
            f" {{is_async}} : {MMA}\nttng.tc_gen5_commit %bar : BARRIER",
            "tested",
        ),
        ("%acc, %true, %true {", "%acc, %false, %true {", "differs"),
        ("%false, %false", "%true, %true", "differs"),
        ("wait_barrier %bar, %c0", "wait_barrier %bar, %c1", "differs"),
        ("%bar[%true]", "%bar[%false]", "differs"),
        ("offset = 32", "offset = 0", "differs"),
    ],
)
def test_edits_of_the_mmas(old, new, wanted):
    assert old in TWICE
    assert status(twice(), twice(TWICE.replace(old, new))) == wanted


SCALED = """
    %acc = ttng.tmem_alloc : () -> T[128x64xf32]
    %sa = ttng.tmem_alloc : () -> E[128x2xi8]
    %sb = ttng.tmem_alloc %b_scale : (<64x2xi8>?) -> E[64x2xi8]
    %turned = ttg.memdesc_trans %a_scale {order = array<i32: 1, 0>} : S[4x64xi8] -> S[64x4xi8]
    %rows = ttg.memdesc_reshape %turned : S[64x4xi8] -> S[128x2xi8]
    ttng.tmem_copy %rows, %sa : S[128x2xi8], E[128x2xi8]
    ttng.tc_gen5_mma_scaled %a, %b, %acc, %sa, %sb, %false, %true lhs = e4m3 rhs = e2m1
      : S[128x64xf8E4M3FN], S[32x64xi8], T[128x64xf32], E[128x2xi8], E[64x2xi8]
    %r = ttng.tmem_load %acc : T[128x64xf32] -> <128x64xf32>?"""


def test_a_scaled_mma_takes_its_scales_through_a_shuffled_view():
    arguments = "%a: S[128x64xf8E4M3FN], %b: S[32x64xi8], %a_scale: S[4x64xi8], %b_scale: <64x2xi8>?"
    right = module(arguments, SCALED, "<128x64xf32>?")
    a, b = whole(128, 64, dtype=ml_dtypes.float8_e4m3fn), RANDOM.integers(0, 256, (32, 64), np.uint8)
    a_scale, b_scale = (RANDOM.integers(125, 130, shape, np.uint8) for shape in ((4, 64), (64, 2)))
    lhs = a.astype(float) * np.repeat(2.0 ** (a_scale.T.reshape(128, 2) - 127.0), 32, 1)
    rhs = E2M1[np.stack([b & 15, b >> 4], 1).reshape(64, 64)] * np.repeat(2.0 ** (b_scale - 127.0), 32, 1).T
    np.testing.assert_array_equal(ll.execute(right, [a, b, a_scale, b_scale])[0], lhs @ rhs)
    unturned = SCALED.replace("reshape %turned : S[64x4xi8]", "reshape %a_scale : S[4x64xi8]")
    assert status(right, module(arguments, unturned, "<128x64xf32>?")) == "differs"


ROWS = "%from: !tt.tensordesc<1x8xf32>, %to: !tt.tensordesc<1x8xf32>, %i: <4xi32>?, %j: <4xi32>?"
GATHER = """%c4 = arith.constant 4 : i32
    %r = tt.descriptor_gather %from[%i, %c4] : (!tt.tensordesc<1x8xf32>, <4xi32>?, i32) -> <4x8xf32>?
    tt.descriptor_scatter %to[%j, %c0], %r : !tt.tensordesc<1x8xf32>, <4xi32>?, i32, <4x8xf32>?"""
TMA_GATHER = f"""{READY} %c4 = arith.constant 4 : i32
    %t = ttg.local_alloc : () -> S[4x8xf32]
    ttng.barrier_expect %bar, 128, %true : BARRIER
    ttng.async_tma_gather %from[%i, %c4] %t, %bar, %true : !tt.tensordesc<1x8xf32>, <4xi32>?, i32, BARRIER, S[4x8xf32], i1
    ttng.wait_barrier %bar, %c0 : BARRIER
    ttng.async_tma_scatter %to[%j, %c0] %t : !tt.tensordesc<1x8xf32>, <4xi32>?, i32, S[4x8xf32]
    %r = ttg.local_load %t : S[4x8xf32] -> <4x8xf32>?"""  # noqa: E501


@pytest.mark.parametrize("body", [GATHER, TMA_GATHER])
def test_gather_and_scatter_stay_in_bounds(body):
    source, target = whole(5, 8, dtype=np.float32), np.full((3, 8), 9, np.float32)
    (tile,) = ll.execute(module(ROWS, body, "<4x8xf32>?"), [source, target, [4, 7, 0, 2], [2, 0, 3, 8]])
    np.testing.assert_array_equal(tile, np.pad(source, ((0, 3), (0, 4)))[[4, 7, 0, 2], 4:])
    np.testing.assert_array_equal(target, [tile[1], [9] * 8, tile[0]])
    wrong = module(ROWS, body.replace("%to[%j", "%to[%i"), "<4x8xf32>?")
    assert status(module(ROWS, GATHER, "<4x8xf32>?"), wrong) == "differs"


TO_LDS = """%t = ttg.local_alloc : () -> S[2x4xf32]
    %copy = amdg.buffer_load_to_local %x[%i] mask = %m into %t : !tt.ptr<f32>[<2x4xi32>?] -> S[2x4xf32]
    %done = amdg.async_wait %copy {num_inst = 0 : i32}
    %r = ttg.local_load %t : S[2x4xf32] -> <2x4xf32>?"""


def test_a_load_straight_to_lds():
    arguments = "%x: !tt.ptr<f32>, %i: <2x4xi32>?, %m: <2x4xi1>?"
    right, x, i = module(arguments, TO_LDS, "<2x4xf32>?"), np.arange(1, 9, dtype=np.float32), np.arange(8).reshape(2, 4)
    np.testing.assert_array_equal(ll.execute(right, [x, 2 * i, i < 4])[0], [[1, 3, 5, 7], [0] * 4])
    for wrong in (TO_LDS.replace(" mask = %m", ""), re.sub("%done.*", "", TO_LDS)):
        assert status(right, module(arguments, wrong, "<2x4xf32>?")) == "differs"


X = np.arange(8, dtype=np.int32).reshape(2, 4)
BYTES = np.array([[0x21, 0xA7], [0x43, 0x65]], np.uint8)


@pytest.mark.parametrize(
    ("arguments", "body", "result", "args", "wanted"),
    [
        (
            "%x: <2x4xi32>?", "%r = amdg.extract_slice %x [1, 2] : <2x4xi32>? to <1x2xi32>?",
            "<1x2xi32>?", [X], X[1:, 2:],
        ),
        (
            "%x: <2x4xi32>?, %y: <2x4xi32>?",
            "%r = amdg.concat %x, %y, %y, %y : <2x4xi32>?, <2x4xi32>?, <2x4xi32>?, <2x4xi32>? -> <4x8xi32>?",
            "<4x8xi32>?", [X, -X], np.block([[X, -X], [-X, -X]]),
        ),
        (
            "%x: <2x2xi8>?, %s: <2x1xi8>?",
            "%r = amdg.scaled_upcast_fp4 %x scale %s {axis = 1 : i32} : <2x2xi8>?, <2x1xi8>? -> <2x4xf16>?",
            "<2x4xf16>?", [BYTES, [[129], [126]]], [[2, 4, 24, -4], [0.75, 1, 1.5, 2]],
        ),
        (
            "%x: S[2x2xi8]", "%r = amdg.local_load_packed_transposed %x : S[2x2xi8] -> <4x1xi8>?",
            "<4x1xi8>?", [BYTES], np.array([[0x71], [0xA2], [0x53], [0x64]], np.uint8).view(np.int8),
        ),
        (
            "%x: S[2x4xi32], %i: <1x4xi32>?",
            "%r = ttg.local_gather %x[%i] {axis = 0 : i32} : S[2x4xi32], <1x4xi32>? -> <1x4xi32>?",
            "<1x4xi32>?", [X, [[1, 0, 0, 1]]], [[4, 1, 2, 7]],
        ),
        (
            "%x: S[2x4xi32], %i: <2x2xi32>?",
            "ttg.local_scatter %x[%i], %i {axis = 1 : i32} : S[2x4xi32], <2x2xi32>?, <2x2xi32>?\n"
            "%old = ttg.local_atomic_scatter_rmw add, %x[%i], %i {axis = 1 : i32}"
            " : (S[2x4xi32], <2x2xi32>?, <2x2xi32>?) -> <2x2xi32>?\n%r = ttg.local_load %x : S[2x4xi32] -> <2x4xi32>?",
            "<2x4xi32>?", [X.copy(), [[3, 3], [1, 2]]], [[0, 1, 2, 9], [4, 2, 4, 7]],
        ),
        (
            "%x: T[2x4xi32], %y: <2x4xi32>?",
            "ttng.tmem_store %y, %x, %false : <2x4xi32>? -> T[2x4xi32]\n"
            "%r = ttng.tmem_load %x : T[2x4xi32] -> <2x4xi32>?",
            "<2x4xi32>?", [X.copy(), -X], X,
        ),
        (
            "%x: T[2x4xf32]",
            "%t, %r = ttng.tmem_load %x {abs = true, redOp = 2 : i32} : T[2x4xf32] -> <2x4xf32>?, <2xf32>?",
            "<2xf32>?", [(X - 5).astype(np.float32)], [5, 2],
        ),
        (
            "%i: i32, %n: i32", "%r = ttg.predicate_stage %i, %n, %c1 maxStage 2 stage 0 : i32 -> i1",
            "i1", [3, 5], False,
        ),
        (
            "%p: !tt.ptr<i32>",
            "tt.atomic_store release, gpu, %p, %c1 : !tt.ptr<i32>\n"
            "%r = tt.atomic_load acquire, gpu, %p : (!tt.ptr<i32>) -> i32",
            "i32", [X.copy()], 1,
        ),
    ],
)  # fmt: skip
def test_siblings(arguments, body, result, args, wanted):
    np.testing.assert_array_equal(ll.execute(module(arguments, body, result), args)[0], wanted)


def test_a_buffer_past_the_limit_is_refused():
    huge = "%t = ttng.tmem_alloc : () -> T[65536x65536xf32]\n%r = arith.addi %c0, %c1 : i32"
    with pytest.raises(ll.Error, match="more than the limit"):
        ll.execute(module("", huge, "i32"))
