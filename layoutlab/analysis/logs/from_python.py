"""From a `@triton.jit` function to the trace of Triton's own passes, with no GPU.

Triton's front end runs here, since it needs the function's globals. Its passes run in a child process, since they
print to standard error and abort on some inputs.
"""

import inspect
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

from layoutlab.analysis.logs.dumps import find_dumps
from layoutlab.analysis.logs.files import STAGES, read_log, stages
from layoutlab.analysis.logs.log import Log, log_of
from layoutlab.analysis.logs.signature import Arguments, Signature
from layoutlab.errors import Error, suggestion
from layoutlab.hardware.targets import lanes_of, target_for

_INSTALL = "this needs Triton, which is an optional extra: pip install 'layoutlab[triton]'"
_SECONDS = 600
_LAUNCH_KNOBS = ("instrumentation_mode", "fpsan_homomorphic_casts")
_OLDEST = (3, 4)
_NAMES = re.compile(r"^#loc.*|%[\w$.-]+|loc\((?:[^()]|\([^()]*\))*\)", re.M)  # printing IR loses some of them


def trace_kernel(
    kernel: Any,
    signature: Signature | None = None,
    target: str | None = None,
    *,
    constexprs: Mapping[str, Any] | None = None,
    **options: Any,
) -> Log:
    """Compile `kernel` as far as GPU IR, and return the passes as `load_log` would.

    `signature` gives a type such as "*fp16" or "i32" for each argument; "i32:16" promises a multiple of 16, as is
    assumed of pointers. `target` is "cuda:80" unless given, and `options` are Triton's, such as `num_warps`.
    A kernel that Triton has already compiled needs nothing else.
    """
    if hasattr(kernel, "asm"):
        if signature is not None or target is not None or constexprs or options:
            raise Error("a compiled kernel brings its own signature, target and options")
        return _of_compiled(kernel)
    jit = _triton("runtime.jit")
    while not isinstance(kernel, jit.JITFunction) and hasattr(kernel, "fn"):  # inside autotune or heuristics
        kernel = kernel.fn
    if not isinstance(kernel, jit.JITFunction):
        hint = "; unset TRITON_INTERPRET" if os.environ.get("TRITON_INTERPRET") else ""
        raise Error(f"expected a @triton.jit function or a compiled kernel, not {type(kernel).__name__}{hint}")
    job = job_for(target, _as_launched(kernel, options))
    text = front_end(kernel, Arguments(kernel, signature, constexprs or {}), job)
    return _run_passes(kernel.__name__, text, job | {"gluon": kernel.is_gluon()})[0]


def job_for(target: str | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """What `triton_child.prepare` takes."""
    gpu = target_for(target, 1)
    return {"target": [gpu.backend, gpu.arch if gpu.amd else int(gpu.arch), lanes_of(str(gpu))], "options": options}


def _triton(name: str) -> Any:
    try:
        version = import_module("triton").__version__
    except ImportError:
        raise Error(_INSTALL) from None
    if tuple(map(int, re.findall(r"[0-9]+", version)[:2])) < _OLDEST:
        way = "record a log with MLIR_ENABLE_DUMP=1, and open it with load_log"
        raise Error(f"this needs Triton {_OLDEST[0]}.{_OLDEST[1]} or later, not {version}; with that one, {way}")
    return import_module(f"triton.{name}")


def _as_launched(kernel: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """A launch takes some options from `@triton.jit(debug=True)` and from the environment, such as TRITON_DEBUG."""
    knobs = _triton("knobs")
    settings = {name: value for name in _LAUNCH_KNOBS if (value := getattr(knobs.compilation, name, None))}
    return {**settings, **options, "debug": bool(options.get("debug", kernel.debug) or knobs.runtime.debug)}


def front_end(kernel: Any, arguments: Arguments, job: Mapping[str, Any]) -> str:
    child = import_module("layoutlab.analysis.logs.triton_child")
    make = _triton("experimental.gluon._runtime").GluonASTSource if kernel.is_gluon() else _triton("compiler").ASTSource
    try:
        target, backend, options, context = child.prepare(job)
        known = [field.name for field in fields(options)]
        if unknown := [name for name in job["options"] if name not in known]:
            raise Error(f"Triton has no option {unknown[0]}{suggestion(unknown[0], known)}")
        source = make(kernel, arguments.types, arguments.constants, arguments.promises)
        tools = [options, backend.get_codegen_implementation(options), backend.get_module_map(), context]
        takes_target = "target" in inspect.signature(source.make_ir).parameters  # since 3.5
        with _running_on(target):
            return str(source.make_ir(*[target] * takes_target, *tools))
    except Error:
        raise
    except Exception as error:  # Triton raises all kinds, for mistakes in the kernel and in its signature
        raise Error(f"Triton can't compile {kernel.__name__}: {type(error).__name__}: {error}") from error


@contextmanager
def _running_on(target: Any) -> Iterator[None]:
    """`tl.target_info`, and Gluon in 3.4, ask the driver for the GPU. This machine may have none, or another."""
    drivers = _triton("runtime").driver

    class Driver(SimpleNamespace):
        def __getattr__(self, name: str) -> Any:
            return getattr(drivers.default, name)

    with mock.patch.dict(vars(drivers)):
        drivers.set_active(Driver(get_current_target=lambda: target))
        yield


def _run_passes(name: str, text: str, job: Mapping[str, Any]) -> tuple[Log, str]:
    """The log, and the GPU IR."""
    with tempfile.TemporaryDirectory() as folder:
        source, log, result = (Path(folder, f"kernel.{suffix}") for suffix in ("mlir", "log", "ttgir"))
        source.write_text(text, encoding="utf-8")
        command = [sys.executable, "-P", str(Path(__file__).with_name("triton_child.py")), str(source), str(result)]
        environment = {key: value for key, value in os.environ.items() if key != "MLIR_DUMP_PATH"}
        with log.open("wb") as errors:
            streams: dict[str, Any] = {"input": json.dumps(job, default=str).encode(), "stderr": errors}
            try:
                subprocess.run(command, env=environment | {"MLIR_ENABLE_DUMP": "1"}, timeout=_SECONDS, **streams)
            except subprocess.TimeoutExpired:
                raise Error(f"Triton's passes did not finish on {name} within {_SECONDS} seconds") from None
        data, final = read_log(log), result.read_text(encoding="utf-8") if result.exists() else None
    if final is None:
        said = [line for line in data.decode(errors="replace").splitlines() if "rror" in line or "Assert" in line]
        where = f" in {dumps[-1].flag}" if (dumps := find_dumps(data, name)) else ""
        raise Error(f"Triton failed{where} on {name}: {said[0][:500] if said else 'it stopped without a message'}")
    return log_of(completed(data, final), f"{name}.log"), final


def completed(log: bytes, final: str) -> bytes:
    """Triton dumps before each pass. This adds what the last one made."""
    start = log.rfind(b"// -----// IR Dump Before")
    header = log[start : log.find(b"\n", start) + 1]
    return log + header.replace(b"Before", b"After", 1) + final.encode()


def _of_compiled(kernel: Any) -> Log:
    """Run the passes again. Unless they give the same GPU IR, only the stages that Triton kept are true."""
    asm, name = kernel.asm, str(kernel.name)
    if "source" in asm and "ttgir" in asm:
        _triton("compiler")
        target = kernel.metadata.target
        options = {key: value for key, value in kernel.metadata._asdict().items() if key != "target"}
        job = {
            "target": [target.backend, target.arch, target.warp_size],
            "options": options,
            "gluon": "ttir" not in asm,
        }
        log, final = _run_passes(name, asm["source"], job)
        if _NAMES.sub("", final).split() == _NAMES.sub("", asm["ttgir"]).split():
            return log
    texts = {suffix: (f"{name}.{suffix}", partial(str, asm[suffix])) for suffix in STAGES if suffix in asm}
    if not texts:
        raise Error(f"Triton kept no IR of {name}; unset TRITON_STORE_BINARY_ONLY")
    return Log(name, [(name, stages(name, texts))])
