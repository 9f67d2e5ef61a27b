"""The production kernels that faults are planted in, each with a launch. Their text is read in place.

A launch has the form of those in the archive `launches`. The archive `production` has none, so they are written here,
for each kernel that Triton 3.6 can compile for an H100.
"""

import re
from collections import defaultdict
from functools import cache
from random import Random
from typing import Any

import layoutlab as ll
from layoutlab.ir.core import Module
from layoutlab.ir.types import Descriptor, Pointer
from tests.launches import launch_names, recorded_launch
from tests.oracles import archive

Launch = dict[str, Any]

MOST_OPERATIONS = 650
MOST_ELEMENTS = 140 << 20
MOST_OF_A_WORKLOAD = 18

_N = 2048
_PRODUCTION: dict[str, tuple[tuple[int, int, int], str, dict[str, Any]]] = {
    # The grid, the files, and the arguments. A scalar that isn't named is 2048, and a buffer has 2048² elements.
    "fla_chunk_o": ((2, 16, 16), "80 90 ttir", {"scale": 0.125, "T": 1024}),
    "fla_solve_tril": ((32, 16, 1), "90 ttir", {"T": 1024}),
    "gluon02_transpose": ((16, 16, 1), "90", {}),
    "liger_rms_bwd": ((32, 1, 1), "90 ttir", {"offset": 1.0, "n_cols": 128, "dW_row_stride": 128}),
    "sgl_awq_dequant": ((8, 64, 1), "90 ttir", {"group_size": 128, "num_cols": 256}),
    "sgl_fp8_block": ((512, 1, 1), "90 ttir", {"stride_As_m": 16, "stride_Bs_n": 16}),
    "sgl_moe": ((256, 1, 1), "80 90 ttir", {
        "N": 512, "stride_be": 512 * _N, "sorted_token_ids_ptr": {"values": list(range(_N))},
        "expert_ids_ptr": {"range": [0, 3]}, "num_tokens_post_padded_ptr": {"values": [_N]}, "num_valid_tokens": 2000,
    }),
    "tut02_softmax": ((264, 1, 1), "90 ttir", {"n_cols": 1008}),
    "tut03_matmul": ((256, 1, 1), "80 90 ttir", {}),
    "tut04_dropout": ((4096, 1, 1), "90 ttir", {"n_elements": _N * _N, "p": 0.5, "seed": 123}),
    "tut06_attn_fwd": ((16, 16, 1), "90", {"sm_scale": 0.125, "Z": 2, "H": 8}),
    "tut09_persistent": ((132, 1, 1), "80 90 ttir", {}),
    "tut09_tma_persistent": ((132, 1, 1), "90", {}),
    "gluon05_wgmma": ((16, 16, 1), "90", {}),
}  # fmt: skip
_SUFFIXES = {"80": "cuda80.ttgir", "90": "cuda90.ttgir", "ttir": "cuda90.ttir"}
_DTYPES = {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f8E4M3FN": "float8_e4m3fn", "i32": "int32"}


def _is_production(file: str) -> bool:
    return file.partition(".")[0] in _PRODUCTION


def workload(file: str) -> str:
    return file.partition(".")[0] if not _is_production(file) else "production"


def text(file: str) -> str:
    return archive("production" if _is_production(file) else "launches")[file]


@cache
def module(file: str) -> Module:
    return ll.parse(text(file), name=file)


def for_triton_3_6(source: str) -> str:
    """It can't lower `negf`, and has `tensor<>` in a descriptor's type."""
    negation = r"\1_by = arith.constant dense<-1.0> : \3\n\1 = arith.mulf \2, \1_by : \3"
    source = re.sub(r"(%[A-Za-z_]\w*) = arith\.negf (\S+) : (tensor<.*>)", negation, source)
    return re.sub(r"!tt\.tensordesc<(\d[^>]*)>", r"!tt.tensordesc<tensor<\1>>", source)


def files() -> list[str]:
    """Inductor's workloads have up to 121 kernels, much alike, so they are sampled."""
    names = defaultdict(list)
    for name in launch_names():
        record, lines = recorded_launch(name).record, text(f"{name}.ttgir").splitlines()
        elements = sum(buffer["size"] for buffer in record["buffers"])
        if elements <= MOST_ELEMENTS and sum(not line.startswith("#") for line in lines) <= MOST_OPERATIONS:
            names[workload(name)].append(name)
    chosen = [name for some in names.values() for name in Random(0).sample(some, min(len(some), MOST_OF_A_WORKLOAD))]
    return [f"{name}.{stage}" for name in chosen for stage in ("ttir", "ttgir")] + [
        f"{name}.{_SUFFIXES[stage]}" for name, (_, stages, _) in _PRODUCTION.items() for stage in stages.split()
    ]


def launch(file: str) -> Launch:
    """Each argument also has its `name`, and the `multiple` that it is promised to be of."""
    record = _written_launch(file) if _is_production(file) else recorded_launch(file.rpartition(".")[0]).record
    function = module(file).functions[0]
    promises = function.attrs.get("arg_attrs") or [{} for _ in function.body.args]
    args = [
        {**arg, "name": str(value)[1:], "multiple": int(promised.get("tt.divisibility", 1))}
        for arg, value, promised in zip(record["args"], function.body.args, promises, strict=True)
    ]
    return {"grid": record["grid"], "options": record["options"], "buffers": record["buffers"], "args": args}


def _written_launch(file: str) -> Launch:
    grid, _, given = _PRODUCTION[file.partition(".")[0]]
    buffers: list[dict[str, Any]] = []
    args: list[dict[str, Any]] = []
    for value in module(file).functions[0].body.args:
        name, type_ = str(value)[1:], value.type
        if isinstance(type_, Pointer | Descriptor):
            element = type_.pointee if isinstance(type_, Pointer) else type_.block.element
            tile = {"tile": type_.block.shape, "side": _N} if isinstance(type_, Descriptor) else {}
            args.append({"buffer": len(buffers), "byte_offset": 0, **tile})
            contents = given.get(name, {"range": [0, 2**31 - 1]} if str(element) == "i32" else {})
            buffers.append({"dtype": _DTYPES[str(element)], "size": _N * _N, **contents})
        else:
            number = given.get(name, 1 if name.endswith(".stride.1") else _N)
            args.append({"type": str(type_).replace("f", "fp"), "value": number})
    return {"grid": grid, "options": {}, "buffers": buffers, "args": args}
