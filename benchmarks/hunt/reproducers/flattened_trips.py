"""A flattened nest counts its trips in 32 bits, so the product of the two loops' trips can wrap around."""

import triton
import triton.language as tl

SIGNATURE = "i32, i32, *i32"


@triton.jit
def kernel(heads, length, out):
    for head in tl.range(heads, flatten=True):
        total = 1
        for row in range(length):
            total += head + row
        tl.store(out + head, total)
