"""Compiles one kernel with whichever Triton is on the path, 3.0 or later. `record` runs it, once for each build.

python -m tests.semantics.checking.miscompiles.compile NAME BUILD.json [--without | --ttir FILE]
"""

import argparse
import json
import sys
from base64 import b64encode
from pathlib import Path

import numpy as np
import triton
from triton._C.libtriton import passes
from triton.backends.compiler import GPUTarget
from triton.compiler.compiler import ASTSource, make_backend

from .kernels import CASES, Far

_TYPES = {"float16": "*fp16", "float32": "*fp32", "int8": "*i8", "int32": "*i32", "int64": "*i64"}
_RELEASE = tuple(map(int, triton.__version__.split(".")[:2]))


def source(case):
    """Pointers are aligned to 16 bytes, and nothing is promised of integers."""
    args = [arg.array if isinstance(arg, Far) else arg for arg in case.launch().args]
    types = [_TYPES[arg.dtype.name] if isinstance(arg, np.ndarray) else "i32" for arg in args]
    pointers = [at for at, name in enumerate(types) if name != "i32"]
    if _RELEASE < (3, 2):
        promises = triton.compiler.AttrsDescriptor(tuple(pointers), ())
        return ASTSource(case.kernel, dict(enumerate(types)), attrs=promises)
    promises = {(at,): [["tt.divisibility", 16]] for at in pointers}
    return ASTSource(case.kernel, dict(zip(case.kernel.arg_names, types, strict=True)), attrs=promises)


def leave_out(flag):
    dialect, name = flag.split("-", 1)
    stage, adder = passes.ttir if dialect == "triton" else passes.ttgpuir, f"add_{name.replace('-', '_')}"
    assert hasattr(stage, adder), adder
    setattr(stage, adder, lambda *args: None)


def gpu(target):
    backend, arch = target.split(":")
    if backend == "cuda":
        return GPUTarget(backend, int(arch), 32)
    amd = type(make_backend(GPUTarget(backend, arch, 64)))
    amd.make_amdgcn = lambda *args: sys.exit()  # nothing here could run the result
    return GPUTarget(backend, arch, 64)


def runnable(kernel):
    cubin, metadata = b64encode(kernel.asm["cubin"]).decode(), kernel.metadata
    return {"cubin": cubin, "entry": metadata.name, "shared": metadata.shared, "warps": metadata.num_warps}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("name")
    parser.add_argument("build", type=Path)
    parser.add_argument("--without", action="store_true", help="leave the guilty pass out")
    parser.add_argument("--ttir", help="compile this file for Hopper, in place of the kernel")
    given = parser.parse_args()
    case = CASES[given.name]
    if given.without:
        leave_out(case.guilty)
    kernel = triton.compile(given.ttir or source(case), gpu("cuda:90" if given.ttir else case.target), case.options)
    given.build.write_text(json.dumps(runnable(kernel)))
