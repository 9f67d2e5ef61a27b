"""Show the race in flash-linear-attention's `chunk_bwd_kernel_dqkwg`, as Triton 3.9 pipelines it for Hopper.

    python -m benchmarks.hunt.race build FILE    with Triton 3.9 and ../shared; needs no GPU
    python -m benchmarks.hunt.race run FILE      with torch, Triton and the GPU

Alone, its wgmmas finish before the copies that overwrite their operands arrive. A kernel on another stream that keeps
the tensor cores busy delays them. The control is the same IR with `pendings = 0`, and results are compared bit by bit.
"""

import ctypes
import pickle
import re
import time
from contextlib import closing
from pathlib import Path

import triton
import triton.language as tl

from benchmarks.hunt.compilations import Compilation, Compiler
from benchmarks.hunt.confirm import build_or_run
from layoutlab.tuning.kernels import Launch, Pointer, Scalar

_CHUNKS, _HEADS, _LAUNCHES = 256, 4, 40
_PREFERRED_SHARED_MEMORY_CARVEOUT = 9  # a CUfunction_attribute


@triton.jit
def _neighbour(data, steps):
    a = tl.load(data + tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64))
    b = tl.load(data + tl.arange(0, 64)[:, None] * 256 + tl.arange(0, 256))
    total = tl.zeros((64, 256), tl.float32)
    for _ in range(steps):
        total = tl.dot(a, b, total)
    tl.store(data + tl.arange(0, 64), tl.sum(total, 1).to(tl.float16))


def build(path: Path) -> None:
    from tests.oracles import archive

    text = archive("production")["fla_bwd_dqkwg.cuda90.ttgir"]
    variants = {"as compiled": text, "pendings = 0": re.sub(r"pendings = \d+", "pendings = 0", text)}
    with closing(Compiler()) as compiler:
        path.write_bytes(pickle.dumps({name: compiler.binary(Compilation("k", ir)) for name, ir in variants.items()}))


def run(path: Path) -> None:
    import torch

    from layoutlab.tuning.gpu import Gpu

    gpu, tokens = Gpu(), 64 * _CHUNKS
    rows, states, gates = (tokens, _HEADS, 128), (_CHUNKS, _HEADS, 128, 128), (2, tokens, _HEADS)
    shapes = rows, rows, rows, gates, states, rows, states, rows, rows, rows, rows, gates
    memory = [torch.randn(shape, device="cuda") for shape in shapes]
    memory = [data if data.shape == gates else data.bfloat16() for data in memory]
    args = (*(Pointer(at, 0) for at in range(len(memory))), Scalar("fp32", 0.1), Scalar("i32", tokens))
    launch, outputs = Launch("", {}, (2, _CHUNKS, _HEADS), args, ()), memory[7:10]
    kernels = {name: gpu.load(binary, launch, memory) for name, binary in pickle.loads(path.read_bytes()).items()}
    kernels["pendings = 0"]()
    expected = [output.clone() for output in outputs]

    zeros, stream = torch.zeros(64 * 256, dtype=torch.half, device="cuda"), torch.cuda.Stream()
    function = ctypes.c_void_p(_neighbour[1,](zeros, 16).function)
    gpu.driver.cuFuncSetAttribute(function, _PREFERRED_SHARED_MEMORY_CARVEOUT, 100)  # so that both fit on one SM
    print(gpu.describe())
    for company, steps in (("alone", 0), ("with a neighbour", 1_600_000)):
        for name, kernel in kernels.items():
            torch.cuda.synchronize()
            with torch.cuda.stream(stream):
                _neighbour[torch.cuda.get_device_properties(0).multi_processor_count,](zeros, steps)
            time.sleep(0.005)
            wrong = []
            for _ in range(_LAUNCHES):
                kernel()
                wrong.append(sum(int((got != want).sum()) for got, want in zip(outputs, expected, strict=True)))
            share = max(wrong) / sum(output.numel() for output in outputs)
            print(f"{name}, {company}: {sum(map(bool, wrong))} of {_LAUNCHES} launches wrong, in up to {share:.0%}")


if __name__ == "__main__":
    build_or_run(build, run, __doc__)
