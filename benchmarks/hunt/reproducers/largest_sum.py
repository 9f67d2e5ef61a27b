"""A loop's largest row sum becomes a sum of each thread's largest."""

import triton
import triton.language as tl

SIGNATURE = "*fp32, i32, *fp32"


@triton.jit
def kernel(x, steps, out):
    i, j = tl.arange(0, 32), tl.arange(0, 128)
    largest = tl.zeros((32,), tl.float32)
    for step in range(steps):
        largest = tl.maximum(largest, tl.sum(tl.load(x + step * 4096 + i[:, None] * 128 + j), 1))
    tl.store(out + i, largest)
