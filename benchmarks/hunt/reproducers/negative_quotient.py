"""Four quotients of negative numbers are taken to be equal, and only the first is computed."""

import triton
import triton.language as tl

SIGNATURE = "i32:16, *i32"


@triton.jit
def kernel(shift, out):
    i = tl.arange(0, 1024)
    tl.store(out + i, (i - shift) // 4)
