"""Remainders of negative numbers are taken to count up, and are loaded as vectors."""

import triton
import triton.language as tl

SIGNATURE = "*i32, i32:16, *i32"


@triton.jit
def kernel(x, shift, out):
    i = tl.arange(0, 1024)
    tl.store(out + i, tl.load(x + 16 + (i - shift) % 16))
