"""Records mlir_opt_logs.json.gz: what mlir-opt 22 prints for functions.mlir under each way of dumping."""

import gzip
import json
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
PIPELINE = "--pass-pipeline=builtin.module(symbol-dce,func.func(canonicalize,cse),lower-affine,func.func(cse))"
BEFORE, AFTER, SERIAL = "--mlir-print-ir-before-all", "--mlir-print-ir-after-all", "--mlir-disable-threading"
WAYS = {
    "both": [BEFORE, AFTER, SERIAL],
    "before": [BEFORE, SERIAL],
    "after": [AFTER, SERIAL],
    "before, threaded": [BEFORE],
    "after, threaded": [AFTER],
    "both, whole module": [BEFORE, AFTER, SERIAL, "--mlir-print-ir-module-scope"],
    "before, with locations": [BEFORE, SERIAL, "--mlir-print-debuginfo"],
    "after, with locations": [AFTER, SERIAL, "--mlir-print-debuginfo"],
    "before, generic": [BEFORE, SERIAL, "--mlir-print-op-generic"],
}
FAILING = "--pass-pipeline=builtin.module(func.func(cse),transform-interpreter)"


def log(*flags):
    command = ["mlir-opt-22", "functions.mlir", *flags]
    return subprocess.run(command, cwd=HERE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout


if __name__ == "__main__":
    logs = {way: log(PIPELINE, *flags) for way, flags in WAYS.items()} | {"failing": log(FAILING, *WAYS["both"])}
    (HERE / "mlir_opt_logs.json.gz").write_bytes(gzip.compress(json.dumps(logs).encode(), mtime=0))
