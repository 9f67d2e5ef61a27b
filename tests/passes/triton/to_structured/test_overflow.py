"""A tile's offsets have 64 bits. Where the kernel's have fewer, the pass is exact or says what it assumes."""

import layoutlab as ll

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


def kernel(body):
    return ll.parse(KERNEL.format(body, "i64" if "extui" in body else "i32"))


def test_the_checker_catches_a_dropped_trunci():
    verdict = ll.check(kernel(NARROWED), ll.parse(WITHOUT_THE_CAST))
    assert verdict.status == "differs" and abs(verdict.counterexample.args["wide"]) >= 2**31 - 8
