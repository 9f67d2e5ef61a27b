"""Confirm the standing miscompiles without the checker, by running them on a Hopper GPU.

    python -m benchmarks.hunt.confirm build FILE    with the Triton in question; needs no GPU
    python -m benchmarks.hunt.confirm run FILE      with torch and the GPU; needs no Triton

`build` also records each reproducer's IR for the tests. A kernel for AMD runs as the pass at fault left it, with
NVIDIA's layouts in place of its own. One for Blackwell is not run.
"""

import argparse
import gzip
import json
import pickle
import re
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from benchmarks.hunt.compilations import Change, Compilation, Compiler
from benchmarks.hunt.standing import FAULTS, Fault
from layoutlab.tuning.kernels import Binary
from layoutlab.tuning.workers import Failure, Worker

RECORDED = Path(__file__).with_name("reproducers") / "recorded.json.gz"
_RUNS = 5
_AS_NVIDIA = {
    r"#ttg\.blocked<.*>": "#ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], "
    "order = [1, 0]}>",
    r"#ttg\.amd_mfma<.*>": "#ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [2, 2], "
    "instrShape = [16, 8]}>",
    "kWidth = 4": "kWidth = 2",
    r'"hip:\w+", "ttg.threads-per-warp" = 64': '"cuda:90", "ttg.threads-per-warp" = 32',
}


def _suspect(fault: Fault, changes: list[Change]) -> Change:
    """The pass at fault. Where there is none, or it changed nothing, all the passes as one."""
    whole = Change("all", changes[0].before, changes[-1].after)
    return next((change for change in changes if change.rule == fault.rule), whole)


def _for_hopper(compilation: Compilation, suspect: Change) -> Compilation | None:
    if not compilation.target.startswith("hip"):
        return compilation if compilation.target == "cuda:90" else None
    text = suspect.after
    for pattern, nvidia in _AS_NVIDIA.items():
        text = re.sub(pattern, nvidia, text)
    return compilation._replace(source=text, target="cuda:90")


def build(path: Path) -> None:
    binaries, pairs = {}, {}
    with closing(Compiler()) as compiler:
        for fault in FAULTS:
            for variant, compilation in fault.compilations().items():
                suspect = _suspect(fault, compiler.changes(compilation))
                pairs.setdefault(fault.name, {})[variant] = suspect
                if runnable := _for_hopper(compilation, suspect):
                    binaries[fault.name, variant] = compiler.binary(runnable)
    path.write_bytes(pickle.dumps(binaries))
    RECORDED.write_bytes(gzip.compress(json.dumps(pairs).encode(), mtime=0))


def _outcome(gpu: Worker, fault: Fault, binary: Binary) -> str:
    try:
        results = [gpu.call("run", binary, 1, fault.args(), timeout=20)[-1] for _ in range(_RUNS)]
    except Failure as failure:
        return failure.cause
    return f"{[int((result != fault.expected).sum()) for result in results]} of {fault.expected.size} wrong"


def run(path: Path) -> None:
    from benchmarks.hunt.launcher import Launcher  # which needs torch

    faults = {fault.name: fault for fault in FAULTS}
    with closing(Worker(Launcher)) as gpu:
        for (name, variant), binary in pickle.loads(path.read_bytes()).items():
            print(f"{name}, {variant}: {_outcome(gpu, faults[name], binary)}", flush=True)


def build_or_run(build: Callable[[Path], None], run: Callable[[Path], None], usage: str | None) -> None:
    parser = argparse.ArgumentParser(description=usage, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=("build", "run"))
    parser.add_argument("file", type=Path, help="for the binaries")
    options = parser.parse_args()
    (build if options.action == "build" else run)(options.file)


if __name__ == "__main__":
    build_or_run(build, run, __doc__)
