"""Answers from the installed Triton. It aborts on some inputs, so `ask` runs this file in a child process."""

import json
import re
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import pytest

_VERSION = next((found.version for found in metadata.distributions(name="triton")), "")
needs_triton = pytest.mark.skipif(not _VERSION.startswith("3.9"), reason="Triton 3.9 is not installed")


def ask(question, cases):
    child = [sys.executable, __file__, question]
    return json.loads(
        subprocess.run(child, input=json.dumps(cases), text=True, stdout=subprocess.PIPE, check=True).stdout
    )


def _module(threads, target, body):
    from triton._C.libtriton import amd, ir, nvidia

    context = ir.context()
    for dialects in (ir, nvidia, amd):
        dialects.load_dialects(context)
    sizes = {"threads-per-warp": "lane", "num-warps": "warp", "num-ctas": "block"}
    counts = ", ".join(f'"ttg.{name}" = {1 << len(threads[key])} : i32' for name, key in sizes.items())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "case.mlir")
        path.write_text(f'module attributes {{{counts}, ttg.target = "{target}"}} {{ {body} }}')
        return context, ir.parse_mlir_module(str(path), context)


def conversion(src, dst, shape, element, target):
    """The bytes allocated; and on NVIDIA, which instructions come out."""
    from triton._C.libtriton import amd, ir, nvidia

    tensor = "x".join([*map(str, shape), element])
    fields = (", ".join(f"{name} = {bases}" for name, bases in layout.items()) for layout in (src, dst))
    before, after = (f"tensor<{tensor}, #ttg.linear<{{{text}}}>>" for text in fields)
    body = f"tt.func public @k(%x: {before}) {{ %y = ttg.convert_layout %x : {before} -> {after}\n tt.return }}"
    context, module = _module(src, target, body)
    passes = ir.pass_manager(context)
    backend, arch = target.split(":")
    if backend == "cuda":
        nvidia.passes.ttgpuir.add_allocate_shared_memory_nv(passes, int(arch), 87)
        nvidia.passes.ttgpuir.add_to_llvmir(passes, int(arch), 87)
    else:
        amd.passes.ttgpuir.add_allocate_shared_memory(passes, arch)
    passes.run(module, "lower")
    return [module.get_int_attr("ttg.shared"), sorted(set(re.findall(r"nvvm\.(shfl|ldmatrix|stmatrix)", str(module))))]


def bank_conflicts(registers, offsets, shape, bits):
    from triton._C.libtriton import gluon_ir

    context, module = _module(registers, "cuda:90", "")
    builder = gluon_ir.GluonOpBuilder(context, "sm90")
    kernel = builder.get_or_insert_function(module, "k", builder.get_function_ty([], []), "public", False)
    module.push_back(kernel)
    builder.set_insertion_point_to_start(kernel.add_entry_block())
    distributed = builder.get_distributed_linear_layout(*registers.values(), shape)
    return builder.get_shared_bank_conflicts(
        distributed, builder.get_shared_linear_layout(offsets, [], 16), shape, bits
    )


if __name__ == "__main__":
    answer = {"conversion": conversion, "bank_conflicts": bank_conflicts}[sys.argv[1]]
    print(json.dumps([answer(*case) for case in json.load(sys.stdin)]))
