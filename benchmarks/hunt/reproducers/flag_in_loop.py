"""A pipelined loop of one trip loses an assignment of a value from outside it."""

import triton
import triton.language as tl

SIGNATURE = "*fp16, *fp16, i32, *fp32"


@triton.jit
def kernel(a, b, steps, out):
    tile = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)
    total, bias = tl.zeros((32, 32), tl.float32), 0.0
    for step in range(steps):
        total = tl.dot(tl.load(a + step * 1024 + tile), tl.load(b + step * 1024 + tile), total)
        bias = 1.0
    tl.store(out + tile, total + bias)
