"""A loop that subtracts row sums adds them instead."""

import triton
import triton.language as tl

SIGNATURE = "*fp32, i32, *fp32"


@triton.jit
def kernel(x, steps, out):
    i, j = tl.arange(0, 32), tl.arange(0, 128)
    rest = tl.zeros((32,), tl.float32)
    for step in range(steps):
        rest -= tl.sum(tl.load(x + step * 4096 + i[:, None] * 128 + j), 1)
    tl.store(out + i, rest)
