"""What the hunt compiles: three endless sequences, in which a kernel's number decides its target and options."""

from collections.abc import Callable, Sequence
from random import Random

from benchmarks.faster_on_gpu import respelt
from benchmarks.hunt import cut_ir
from benchmarks.hunt.compilations import Compilation
from benchmarks.hunt.generate import generated
from benchmarks.hunt.shrink import Case, Cuttable
from tests.oracles import archive

TARGETS = ("cuda:80", "cuda:90", "cuda:90", "cuda:100", "cuda:120", "hip:gfx942", "hip:gfx950", "hip:gfx1200")
_WARPS = (1, 2, 4, 4, 4, 8, 8)
_STAGES = (1, 2, 2, 3, 3, 4)


def _configured(name: str, kernel: Cuttable, number: int, targets: Sequence[str] = TARGETS) -> Case:
    random = Random(f"{name} {number}")
    return Case(kernel, Compilation(name, kernel.source(), *map(random.choice, (targets, _WARPS, _STAGES))))


def _file(set_name: str, number: int) -> tuple[str, str]:
    """Each `.ttir` of an archive has its turn before any has a second."""
    names = sorted(name for name in archive(set_name) if name.endswith(".ttir"))
    Random(0).shuffle(names)
    name = names[number % len(names)]
    return name.removesuffix(".ttir"), archive(set_name)[name]


def _generated(number: int) -> Case:
    return _configured(f"generated{number}", generated(number), number)


def _production(number: int) -> Case:
    """These were written for one target, which ends their name: `tut03_matmul.hipgfx942`."""
    name, source = _file("production", number)
    kernel, _, target = name.rpartition(".")
    return _configured(kernel, cut_ir.Kernel(source), number, [target.replace("cuda", "cuda:").replace("hip", "hip:")])


def _launch(number: int) -> Case:
    """One that calls libdevice stays with NVIDIA."""
    name, source = _file("launches", number)
    targets = [target for target in TARGETS if target.startswith("cuda") or "__nv_" not in source]
    return _configured(name, cut_ir.Kernel(respelt(source)), number, targets)


SETS: dict[str, Callable[[int], Case]] = {"generated": _generated, "production": _production, "launches": _launch}
