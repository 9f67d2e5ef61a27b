"""Runs the functions in functions.mlir through `mlir-opt-N`, and both sides of the guilty pass on `mlir-runner-22`."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np

_LOWERING = [
    "--arith-expand", "--convert-vector-to-scf", "--expand-strided-metadata", "--lower-affine", "--convert-scf-to-cf",
    "--convert-vector-to-llvm", "--convert-to-llvm", "--reconcile-unrealized-casts",
]  # fmt: skip
_PRINTING = "/usr/lib/llvm-22/lib/libmlir_c_runner_utils.so.22.1"


def tool(name, release, *flags, text=""):
    command = [f"{name}-{release}", *flags]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout


def driver_of(function, args):
    """A `main` that calls the function, then prints its result and every element of its memrefs."""
    name, parameters, result = re.search(r"func.func @(\w+)\((.*?)\)(?: -> (\w+))?", function).groups()
    types = [parameter.split(": ")[1] for parameter in parameters.split(", ")]
    start, end = [], [f"vector.print %result : {result}"] if result else []
    for at, (kind, value) in enumerate(zip(types, args, strict=True)):
        if not kind.startswith("memref"):
            start.append(f"%a{at} = arith.constant {value} : {kind}")
            continue
        *shape, element = kind.removeprefix("memref<").removesuffix(">").split("x")
        start.append(f"%a{at} = memref.alloca() : {kind}")
        for n, index in enumerate(np.ndindex(*map(int, shape))):
            place = f"%a{at}{list(index)} : {kind}"
            start += [f"%in{at}_{n} = arith.constant {value[n]} : {element}", f"affine.store %in{at}_{n}, {place}"]
            end += [f"%out{at}_{n} = affine.load {place}", f"vector.print %out{at}_{n} : {element}"]
    operands = ", ".join(f"%a{at}" for at in range(len(args)))
    call = f"{'%result = ' * bool(result)}func.call @{name}({operands}) : ({', '.join(types)}) -> ({result or ''})"
    return "\n".join(["func.func @main() {", *start, call, *end, "return", "}"])


def printed(module, driver):
    whole = module.rstrip().removesuffix("}") + driver + "}"
    lowered = tool("mlir-opt", 22, *_LOWERING, text=whole)
    output = tool("mlir-runner", 22, "--entry-point-result=void", f"--shared-libs={_PRINTING}", text=lowered)
    return [json.loads(number) for number in output.split()]


def pair(function, flag, release):
    version = re.search(r"version (\S+)", tool("mlir-opt", release, "--version"))[1]
    before = tool("mlir-opt", release, text=function)
    after = tool("mlir-opt", release, f"--pass-pipeline=builtin.module(func.func({flag}))", text=function)
    return {"release": f"LLVM {version}", "before": before, "after": after}


def records():
    for section in Path(__file__).with_name("functions.mlir").read_text().split("// -----\n")[1:]:
        notes = dict(re.findall(r"^// (\w+): (.*)", section, re.M))
        name, args = re.search(r"@(\w+)", section)[1], json.loads(notes["args"])
        wrong = pair(section, notes["pass"], notes["release"])
        right = pair(section, notes["pass"], notes["fixed"]) if "fixed" in notes else None
        modules = {"before": wrong["before"], "after": wrong["after"]} | ({"fixed": right["after"]} if right else {})
        ran = {side: printed(module, driver_of(section, args)) for side, module in modules.items()}
        about = {
            "name": name,
            "fault": notes["fault"],
            "report": notes["report"],
            "guilty": notes["pass"].split("{")[0],
        }
        yield about | wrong | {"fixed": right, "confirmed": "mlir-runner", "args": args, "ran": ran}
