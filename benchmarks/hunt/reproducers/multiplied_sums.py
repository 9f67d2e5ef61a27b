"""A loop's product of row sums becomes a sum of each thread's products."""

import triton
import triton.language as tl

SIGNATURE = "*fp32, i32, *fp32"


@triton.jit
def kernel(x, steps, out):
    i, j = tl.arange(0, 32), tl.arange(0, 128)
    product = tl.full((32,), 1, tl.float32)
    for step in range(steps):
        product *= tl.sum(tl.load(x + step * 4096 + i[:, None] * 128 + j), 1)
    tl.store(out + i, product)
