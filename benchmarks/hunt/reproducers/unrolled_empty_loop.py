"""An unrolled loop whose step is 2 runs once, though it stops before its start."""

import triton
import triton.language as tl

SIGNATURE = "i32, *i32"


@triton.jit
def kernel(stop, out):
    trips = 0
    for _ in tl.range(0, stop, 2, loop_unroll_factor=2):
        trips += 1
    tl.store(out, trips)
