"""On Blackwell, a dot's operand that is padded with ones is written while the trip before may still read it."""

import triton
import triton.language as tl

SIGNATURE = "*fp16, *fp16, i32:16, *fp32"


@triton.jit
def kernel(a, b, size, out):
    i, k = tl.arange(0, 64)[:, None], tl.arange(0, 64)
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, size, 64):
        left = tl.load(a + i * size + start + k, start + k[None, :] < size, other=1)
        total = tl.dot(left, tl.load(b + (start + i) * 64 + k), total)
    tl.store(out + i * 64 + k, total)
