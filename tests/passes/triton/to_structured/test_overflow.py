"""A tile's offsets have 64 bits. Where the kernel's have fewer, the pass is exact or says what it assumes."""

import pytest

import layoutlab as ll
from tests.passes.triton.to_structured.kernels import PASS

KERNEL = """tt.func @k(%x: !tt.ptr<f32>, %wide: i64, %a: i32, %b: i32) -> tensor<8xf32> {{
  %r = tt.make_range {{end = 8 : i32, start = 0 : i32}} : tensor<8xi32>
  %as = tt.splat %a : i32 -> tensor<8xi32>
  %bs = tt.splat %b : i32 -> tensor<8xi32>
  {}
  %xs = tt.splat %x : !tt.ptr<f32> -> tensor<8x!tt.ptr<f32>>
  %p = tt.addptr %xs, %i : tensor<8x!tt.ptr<f32>>, tensor<8x{}>
  %v = tt.load %p : tensor<8x!tt.ptr<f32>>
  tt.return %v : tensor<8xf32>
}}"""
NARROWED = """%t = tt.splat %wide : i64 -> tensor<8xi64>
  %s = arith.trunci %t : tensor<8xi64> to tensor<8xi32>
  %i = arith.addi %s, %r : tensor<8xi32>"""
WITHOUT_THE_CAST = """tt.func @k(%x: !tt.ptr<f32>, %wide: i64, %a: i32, %b: i32) -> tensor<8xf32> {
  %0 = arith.index_cast %wide : i64 to index
  %1 = tts.make_tptr %x to sizes: [8], strides: [1], offsets: [%0], shape: [0], order: [] : <f32> to tensor<8x!tt.ptr<f32>>
  %v = "tts.load"(%1) <{operandSegmentSizes = array<i32: 1, 0, 0>, static_mask_dims = array<i64>}> : (tensor<8x!tt.ptr<f32>>) -> tensor<8xf32>
  tt.return %v : tensor<8xf32>
}"""  # noqa: E501
TILED = """%c = arith.constant {} : i32
  %first = arith.muli %a, %c : i32
  %s = tt.splat %first : i32 -> tensor<8xi32>
  %i = arith.addi %s, %r : tensor<8xi32>"""
UNSIGNED = """%pid = tt.get_program_id x : i32
  %c = arith.constant 1073741824 : i32
  %first = arith.muli %pid, %c : i32
  %s = tt.splat %first : i32 -> tensor<8xi32>
  %j = arith.addi %s, %r : tensor<8xi32>
  %i = arith.extui %j : tensor<8xi32> to tensor<8xi64>"""
WRAPPED = "%j = arith.remsi %r, %as : tensor<8xi32>\n%i = arith.muli %j, %bs : tensor<8xi32>"


def kernel(body):
    return ll.parse(KERNEL.format(body, "i64" if "extui" in body else "i32"))


def test_the_checker_catches_a_dropped_trunci():
    verdict = ll.check(kernel(NARROWED), ll.parse(WITHOUT_THE_CAST))
    assert verdict.status == "differs" and abs(verdict.counterexample.args["wide"]) >= 2**31 - 8


@pytest.mark.parametrize(
    ("body", "outside"),
    [
        ("%i = arith.addi %as, %r : tensor<8xi32>", {"a": 2**31 - 3}),
        ("%i = arith.muli %as, %r : tensor<8xi32>", {"a": 2**30}),
        (TILED.format(6), {"a": 357913941}),
        (WRAPPED, {"a": 5, "b": 2**30}),
    ],
)
def test_sums_and_products_that_may_overflow_are_named_by_the_trace_and_the_verdict(body, outside):
    trace = ll.run(kernel(body), PASS)
    assert "must not overflow" in trace.notes[0] and not any(step.assumes for step in trace.steps)
    verdict = ll.check(trace.input, trace.result)
    assert verdict.status == "tested" and "32-bit indices that overflow" in verdict.unreached[-1]
    assert ll.check(trace.input, trace.result, {"wide": 0, "a": 0, "b": 0} | outside).status == "differs"


@pytest.mark.parametrize(("body", "outside"), [(NARROWED, {"wide": 2**32 + 5}), (UNSIGNED, {})])
def test_a_cast_that_may_change_an_index_is_a_condition_of_the_step(body, outside):
    trace = ll.run(kernel(body), PASS)
    assert trace.check().agrees
    assert trace.check(args={"wide": 0, "a": 0, "b": 0} | outside, grid=3, outside=True).status == "differs"


@pytest.mark.parametrize("body", [TILED.format(8), TILED.format(-24), "%i = arith.subi %r, %r : tensor<8xi32>"])
def test_indices_that_cannot_overflow_need_none(body):
    trace = ll.run(kernel(body), PASS)
    assert trace.result.find("tts.load") and not trace.notes and not any(step.assumes for step in trace.steps)
    assert ll.check(trace.input, trace.result, {"a": 2**28 - 1}).agrees
    assert ll.check(trace.input, trace.result).agrees


def test_a_pointer_state_names_the_cast():
    assert "fit in 32 bits" in ll.pointer_state(kernel(NARROWED), "%p").assumes[0]
