"""After no trips, an accumulator that the loop may restart is read from before its tensor memory."""

import triton
import triton.language as tl

SIGNATURE = "*fp16, *fp16, i32, *fp32"


@triton.jit
def kernel(a, b, steps, out):
    tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)
    total = tl.zeros((64, 64), tl.float32)
    for step in range(steps):
        total = tl.dot(tl.load(a + step * 4096 + tile), tl.load(b + step * 4096 + tile), total)
        if step == 2:
            tl.store(out + 4096 + tile, total)
            total = tl.zeros((64, 64), tl.float32)
    tl.store(out + tile, total)
