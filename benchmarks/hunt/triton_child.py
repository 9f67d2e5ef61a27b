"""The installed Triton, for a `Worker` to hold, since it aborts on some kernels.

Each pass runs as soon as the backend adds it to a pipeline, and the module is printed if it changed. That takes a
fifth of the time that `MLIR_ENABLE_DUMP` does, which prints the module before every pass.
"""

import re
import runpy
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import triton
from triton._C import libtriton
from triton.backends.compiler import Language

from benchmarks.hunt.compilations import Change, Compilation
from layoutlab.analysis.logs.dump_text import without_locations
from layoutlab.analysis.logs.from_python import front_end, job_for
from layoutlab.analysis.logs.signature import Arguments
from layoutlab.analysis.logs.triton_child import prepare
from layoutlab.tuning.kernels import Binary

_FLAG = re.compile(r"([\w-]+)(?:\{.*\})?\)*$")


class Triton:
    def release(self) -> str:
        return triton.__version__

    def changes(self, compilation: Compilation) -> list[Change]:
        """As far as GPU IR."""
        module, run_stages = _start(compilation)
        recorder = _Recorder(module)
        with ExitStack() as patches:
            for group, name in _pass_adders(libtriton.passes, libtriton.nvidia.passes, libtriton.amd.passes):
                patches.enter_context(mock.patch.object(group, name, partial(recorder.run, getattr(group, name))))
            run_stages("ttgir")
        return recorder.changes

    def binary(self, compilation: Compilation) -> Binary:
        return Binary.of(*_start(compilation)[1]("cubin"))


def _pass_adders(*groups: ModuleType) -> Iterator[tuple[ModuleType, str]]:
    for group in groups:
        yield from ((group, name) for name in vars(group) if name.startswith("add_"))
        yield from _pass_adders(*(inner for inner in vars(group).values() if isinstance(inner, ModuleType)))


class _Recorder:
    def __init__(self, module: Any) -> None:
        self.changes: list[Change] = []
        self._module, self._text = module, without_locations(str(module))

    def run(self, add_pass: Callable[..., None], _pipeline: Any, *args: Any, **options: Any) -> None:
        alone, unnamed = libtriton.ir.pass_manager(self._module.context), self._module.str_nodebug()
        add_pass(alone, *args, **options)
        flag = _FLAG.search(alone.get_pipeline_str())[1]
        alone.run(self._module, flag)
        if self._module.str_nodebug() != unnamed:
            before, self._text = self._text, without_locations(str(self._module))
            self.changes.append(Change(flag, before, self._text))


def _start(compilation: Compilation) -> tuple[Any, Callable[[str], tuple[Any, dict[str, Any]]]]:
    """The module, and a function that takes it through the stages up to a given one."""
    job = job_for(compilation.target, compilation.options)
    target, backend, options, context = prepare(job)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.mlir")
        path.write_text(_triton_ir(compilation, job, Path(folder)), encoding="utf-8")
        module = libtriton.ir.parse_mlir_module(str(path), context)
    module.context = context

    def run_stages(last: str) -> tuple[Any, dict[str, Any]]:
        stages: dict[str, Any] = {}
        backend.add_stages(stages, options, Language.TRITON)
        result, metadata = module, {"target": target, **vars(options)}
        names = list(stages)
        for name in names[names.index("llir") if compilation.is_gpu_ir else 0 : names.index(last) + 1]:
            result = stages[name](result, metadata)
        return result, metadata

    return module, run_stages


def _triton_ir(compilation: Compilation, job: dict[str, Any], folder: Path) -> str:
    """Triton's front end reads a function's source from its file."""
    if not compilation.is_python:
        return compilation.source
    path = folder / "kernel.py"
    path.write_text(compilation.source, encoding="utf-8")
    names = runpy.run_path(str(path))
    arguments = Arguments(names["kernel"], names["SIGNATURE"], {})
    for at, type_ in enumerate(arguments.types.values()):
        if compilation.target.startswith("hip") and type_.startswith("*"):  # as a launch says of a tensor under 2 GiB
            arguments.promises.setdefault((at,), []).append(["tt.pointer_range", 32])
    return front_end(names["kernel"], arguments, job)
