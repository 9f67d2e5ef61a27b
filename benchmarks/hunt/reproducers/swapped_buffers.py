"""A flattened nest swaps two values after each trip of its inner loop, and not after the last alone."""

import triton
import triton.language as tl

SIGNATURE = "*i32, i32, *i32"


@triton.jit
def kernel(x, steps, out):
    i = tl.arange(0, 32)
    front, back = i, -i
    for _ in tl.range(steps, flatten=True):
        for step in range(steps):
            front += tl.load(x + step * 32 + i)
        front, back = back, front
    tl.store(out + i, back)
