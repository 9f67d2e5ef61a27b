"""A kernel with the options to compile it with, and the passes that then change it."""

from typing import Any, NamedTuple

from layoutlab.tuning.kernels import Binary
from layoutlab.tuning.workers import Worker

_SECONDS = 120


class Compilation(NamedTuple):
    name: str
    source: str
    """IR, or Python that defines `kernel` and its `SIGNATURE`."""
    target: str = "cuda:90"
    num_warps: int = 4
    num_stages: int = 3

    @property
    def is_python(self) -> bool:
        return "@triton.jit" in self.source

    @property
    def is_gpu_ir(self) -> bool:
        return '"ttg.num-warps"' in self.source

    @property
    def options(self) -> dict[str, Any]:
        return {"num_warps": self.num_warps, "num_stages": self.num_stages}

    @property
    def title(self) -> str:
        return f"{self.name}.{self.target.replace(':', '')}.w{self.num_warps}.s{self.num_stages}"


class Change(NamedTuple):
    """The IR on both sides of a pass, without locations."""

    rule: str
    before: str
    after: str


def _triton() -> Any:
    from benchmarks.hunt.triton_child import Triton

    return Triton()


class Compiler(Worker):
    """Its methods raise `Failure` where Triton refuses a kernel or crashes."""

    def __init__(self) -> None:
        super().__init__(_triton)

    def release(self) -> str:
        return self.call("release", timeout=_SECONDS)

    def changes(self, compilation: Compilation) -> list[Change]:
        return self.call("changes", compilation, timeout=_SECONDS)

    def binary(self, compilation: Compilation) -> Binary:
        return self.call("binary", compilation, timeout=_SECONDS)
