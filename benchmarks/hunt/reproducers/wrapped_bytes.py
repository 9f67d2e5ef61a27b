"""A range that wraps around in 8 bits is taken to stay on one side of 0."""

import triton
import triton.language as tl

SIGNATURE = "*i32"


@triton.jit
def kernel(out):
    i = tl.arange(0, 1024)
    tl.store(out + i, tl.where(i.to(tl.int8) < 0, 1, 2))
