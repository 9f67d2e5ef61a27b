"""The recorded kernels' launches, and what numpy says that they compute."""

import ml_dtypes
import numpy as np

import layoutlab as ll
from tests.oracles import rows

KERNELS = {row["name"]: row for row in rows("triton/kernels.jsonl")}
DTYPES = {"fp32": np.float32, "fp16": np.float16, "i8": np.int8, "i32": np.int32, "fp8e5": ml_dtypes.float8_e5m2}


def arguments(kernel, seed=0):
    rng, args = np.random.default_rng(seed), {}
    for arg in kernel["launch"]["args"]:
        dtype = DTYPES[arg["type"].lstrip("*")]
        if "value" in arg:
            args[arg["name"]] = arg["value"]
        elif arg["role"] == "out":
            args[arg["name"]] = np.zeros(arg["shape"], dtype)
        elif np.issubdtype(dtype, np.integer):
            low, high = (0, arg["values_below"]) if "values_below" in arg else (-9, 10)
            args[arg["name"]] = rng.integers(low, high, arg["shape"]).astype(dtype)
        else:
            args[arg["name"]] = rng.normal(size=arg["shape"]).astype(dtype)
    return args


def agrees_with_numpy(kernel, module, seed=0):
    """Whether `module`, on the recorded launch, gives what the kernel's line of numpy does. It may raise `ll.Error`."""
    args = arguments(kernel, seed)
    names = {
        name: value.astype(float) if "float" in str(getattr(value, "dtype", "")) else value
        for name, value in args.items()
    }
    exec(kernel["numpy"], {"np": np}, names)  # noqa: S102 - the oracle's own line
    ll.execute(module, list(args.values()), grid=kernel["launch"]["grid"], max_steps=50_000)
    tolerance = 1e-2 if any(arg["type"] == "*fp16" for arg in kernel["launch"]["args"]) else 1e-4
    return all(
        np.allclose(args[arg["name"]].astype(float), names[arg["name"]], rtol=tolerance, atol=tolerance)
        for arg in kernel["launch"]["args"]
        if arg.get("role") == "out"
    )
