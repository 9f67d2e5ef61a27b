"""Makes pairs.jsonl.gz again, with the releases that have the faults.

    python -m tests.semantics.checking.miscompiles.record TRITONS BUILDS

TRITONS is a folder with one for each release that kernels.py names, as `pip install --no-deps --target TRITONS/3.7
triton==3.7.0` makes them. Some Triton must be installed as well, and setuptools, and Debian's mlir-N-tools for the
releases that functions.mlir names. BUILDS is the file to write for `on_gpu`, which confirms Triton's faults.
"""

import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from layoutlab.analysis.logs.dumps import find_dumps

from . import llvm
from .kernels import CASES

_LOCATIONS = re.compile(r"^#loc.*\n| loc\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)", re.M)
_LAYOUTS = re.compile(r"^#.*\n|, #\w+(?=>)|(?<=module) attributes \{.*\}", re.M)
_HOW = {"cuda:90": "H100", "hip:gfx942": "H100, without layouts", "cuda:100": "not run"}


def compiled(folder, name, *flags):
    """Triton's dumps, and the build for an H100 if there is one."""
    with tempfile.TemporaryDirectory() as scratch:
        build = Path(scratch, "build.json")
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([str(folder), *sys.path]),
            "TRITON_CACHE_DIR": scratch,
            "MLIR_ENABLE_DUMP": "1",
            "AMDGCN_USE_BUFFER_OPS": "0",  # which only AMD has
        }
        command = [sys.executable, "-m", f"{__package__}.compile", name, build, *flags]
        done = subprocess.run(command, env=environment, capture_output=True, timeout=300)
        assert done.returncode == 0, done.stderr[-2000:].decode()
        return find_dumps(done.stderr, name), json.loads(build.read_text()) if build.exists() else None


def for_hopper(folder, name, module):
    """These kernels for AMD have only Triton's common operations, so without their layouts an H100 runs them."""
    with tempfile.NamedTemporaryFile("w", suffix=".ttir") as file:
        file.write(_LAYOUTS.sub("", module))
        file.flush()
        return compiled(folder, name, "--ttir", file.name)[1]


def pair(folder, name):
    """The IR on each side of the guilty pass, and the build."""
    dumps, build = compiled(folder, name)
    dumps = [dump for dump in dumps if dump.when.lower() == "before"]
    at = [dump.flag for dump in dumps].index(CASES[name].guilty)
    before, after = (_LOCATIONS.sub("", dump.ir.read()).strip() + "\n" for dump in dumps[at : at + 2])
    version = next(folder.glob("triton-*.dist-info")).stem.removeprefix("triton-")
    return {"release": f"Triton {version}", "before": before, "after": after}, build


def record(tritons, name):
    case = CASES[name]
    wrong, build = pair(tritons / case.release, name)
    right, fixed_build = pair(tritons / case.fixed, name) if case.fixed else (None, None)
    builds = {}
    if case.target == "cuda:90":
        builds = {
            "before": compiled(tritons / case.release, name, "--without")[1],
            "after": build,
            "fixed": fixed_build,
        }
    elif case.target.startswith("hip"):
        modules = {"before": wrong["before"], "after": wrong["after"], "fixed": right and right["after"]}
        builds = {side: module and for_hopper(tritons / "3.6", name, module) for side, module in modules.items()}
    about = {"name": name, "fault": case.fault, "report": case.report, "guilty": case.guilty}
    return about | wrong | {"fixed": right, "confirmed": _HOW[case.target]}, builds


if __name__ == "__main__":
    records, builds = [], {}
    for name in CASES:
        one, builds[name] = record(Path(sys.argv[1]), name)
        records.append(one)
    Path(sys.argv[2]).write_text(json.dumps(builds))
    lines = "".join(json.dumps(one) + "\n" for one in [*records, *llvm.records()])
    Path(__file__).with_name("pairs.jsonl.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))
