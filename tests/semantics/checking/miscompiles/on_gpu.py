"""Runs the builds that `record` made on an H100, and counts the elements that are not what numpy expects.

    python -m tests.semantics.checking.miscompiles.on_gpu BUILDS tests/semantics/checking/miscompiles/h100.json

`before` is the release without the guilty pass, `after` the release as it is, and `fixed` the release that is right.
Each runs in a process of its own, since some fault, and several times, since some race; the worst run counts.
"""

import ctypes
import json
import sys
from base64 import b64decode
from ctypes import byref, c_int32, c_size_t, c_uint64, c_void_p
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from .kernels import CASES, Far

_RUNS = 20
_ILLEGAL_ADDRESS = 700
_MOST_SHARED = 8  # CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES


def wrong_elements(name, build):
    driver, launch = ctypes.CDLL("libcuda.so.1"), CASES[name].launch()
    context, module, function = c_void_p(), c_void_p(), c_void_p()

    def cuda(call, *args):
        status = getattr(driver, call)(*args)
        assert status == 0, f"{call} failed with {status}"

    def uploaded(arg):
        if isinstance(arg, Far):
            return c_uint64(uploaded(arg.array).value + arg.distance * arg.array.itemsize)
        if not isinstance(arg, np.ndarray):
            return c_int32(arg)
        pointer, array = c_uint64(), np.ascontiguousarray(arg)
        cuda("cuMemAlloc_v2", byref(pointer), c_size_t(array.nbytes))
        cuda("cuMemcpyHtoD_v2", pointer, c_void_p(array.ctypes.data), c_size_t(array.nbytes))
        return pointer

    cuda("cuInit", 0)
    cuda("cuDevicePrimaryCtxRetain", byref(context), 0)
    cuda("cuCtxSetCurrent", context)
    cuda("cuModuleLoadData", byref(module), b64decode(build["cubin"]))
    cuda("cuModuleGetFunction", byref(function), module, build["entry"].encode())
    cuda("cuFuncSetAttribute", function, _MOST_SHARED, build["shared"])
    worst, got = 0, np.empty(launch.expected.shape, launch.args[-1].dtype)
    for _ in range(_RUNS):
        values = [*map(uploaded, launch.args), c_uint64(), c_uint64()]  # and Triton's two scratch pointers
        parameters = (c_void_p * len(values))(*map(ctypes.addressof, values))
        shape = (launch.programs, 1, 1, 32 * build["warps"], 1, 1)
        cuda("cuLaunchKernel", function, *shape, build["shared"], None, parameters, None)
        if driver.cuCtxSynchronize() == _ILLEGAL_ADDRESS:
            return "illegal address"
        cuda("cuMemcpyDtoH_v2", c_void_p(got.ctypes.data), values[-3], c_size_t(got.nbytes))
        worst = max(worst, int((got != launch.expected).sum()))
    return worst


if __name__ == "__main__":
    builds = json.loads(Path(sys.argv[1]).read_text())
    jobs = [(name, side, build) for name, sides in builds.items() for side, build in sides.items() if build]
    seen = {name: {"elements": CASES[name].launch().expected.size} for name, _, _ in jobs}
    with get_context("fork").Pool(6, maxtasksperchild=1) as pool:
        runs = [(name, side, pool.apply_async(wrong_elements, (name, build))) for name, side, build in jobs]
        for name, side, run in runs:
            seen[name][side] = run.get(timeout=20)
            print(name, side, seen[name][side], flush=True)
    Path(sys.argv[2]).write_text(json.dumps(seen, indent=1) + "\n")
