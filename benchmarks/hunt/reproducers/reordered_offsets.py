"""Offsets that a reshape has reordered are still loaded as aligned vectors."""

import triton
import triton.language as tl

SIGNATURE = "*i32, *i32"


@triton.jit
def kernel(x, out):
    offsets = tl.reshape(tl.arange(0, 1024), (32, 32), can_reorder=True)
    tl.store(out + offsets, tl.load(x + offsets))
