"""The miscompiles in `reproducers/`: how to compile each, a launch that shows it, and a way around it.

What a launch should give is computed by numpy. Data are small whole numbers, so that sums are exact in any order.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.hunt.compilations import Compilation

_REPRODUCERS = Path(__file__).with_name("reproducers")
_LOCALITY = "tritongpu-optimize-thread-locality"
_FUSE = "tritongpu-fuse-nested-loops"


class Fault(NamedTuple):
    name: str
    rule: str | None
    """The pass at fault. None where the GPU IR is still right, and its lowering to LLVM is not."""
    inputs: tuple[Any, ...]
    expected: NDArray[Any]
    """Of the last argument, which follows `inputs`."""
    workaround: tuple[str, str]
    """A piece of the source, and what to write in its place."""
    options: dict[str, Any] = {}  # noqa: RUF012
    needs_inputs: bool = False
    """Whether `ll.check` misses it unless it is given `inputs`."""

    def compilations(self) -> dict[str, Compilation]:
        source = (_REPRODUCERS / f"{self.name}.py").read_text(encoding="utf-8")
        sources = {"as written": source, "worked around": source.replace(*self.workaround)}
        return {variant: Compilation(self.name, text, **self.options) for variant, text in sources.items()}

    def args(self) -> list[Any]:
        return [*self.inputs, np.full_like(self.expected, 99)]


def _whole(*shape: int, dtype: type) -> NDArray[Any]:
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(dtype)


def _truncated_quotient(numbers: NDArray[Any], divisor: int) -> NDArray[Any]:
    """Triton rounds toward zero, as C does."""
    return (numbers - np.fmod(numbers, divisor)) // divisor


_rows = _whole(3, 32, 128, dtype=np.float32)
_a, _b = _whole(2, 32, 32, dtype=np.float16)
_large = _whole(64, 64, dtype=np.float16)
_wide = _whole(64, 192, dtype=np.float16)
_i = np.arange(1024, dtype=np.int32)

FAULTS = (
    Fault("subtracted_sums", _LOCALITY, (_rows, 3), -_rows.sum((0, 2)), ("-= tl.sum(", "+= tl.sum(-")),
    Fault("multiplied_sums", _LOCALITY, (_rows, 3), _rows.sum(2).prod(0), ("*= tl.sum(", "*= 0.5 * tl.sum(2 * ")),
    Fault("largest_sum", _LOCALITY, (_rows, 3), _rows.sum(2).max(0, initial=0), ("tl.sum(", "0.5 * tl.sum(2 * ")),
    Fault(
        "flag_in_loop",
        "tritonamdgpu-pipeline",
        (_a, _b, 1),
        _a.astype(np.float32) @ _b + 1,
        ("bias = 1.0", "bias = tl.where(step < steps, 1.0, bias)"),
        {"target": "hip:gfx942", "num_stages": 2},
    ),
    Fault(
        "restarted_product",
        "tritongpu-pipeline",
        (_large, _large, 0),
        np.zeros((64, 64), np.float32),
        ("range(steps)", "tl.range(steps, disallow_acc_multi_buffer=True)"),
        {"target": "cuda:100"},
    ),
    Fault(
        "flattened_trips",
        _FUSE,
        (4 - 2**31, 2),
        np.full(4, 99, np.int32),
        ("flatten=True", "flatten=False"),
        needs_inputs=True,
    ),
    Fault("swapped_buffers", _FUSE, (_i, 2), _i[32:64], ("flatten=True", "flatten=False")),
    Fault("unrolled_empty_loop", "triton-loop-unroll", (-3,), np.zeros(1, np.int32), ("0, stop,", "0, max(stop, 0),")),
    Fault(
        "padded_operand",
        "tritongpu-pipeline",
        (_wide, _wide.T.copy(), 192),
        _wide.astype(np.float32) @ _wide.T,
        ("other=1", "other=0"),
        {"target": "cuda:100"},
    ),
    Fault("negative_remainder", None, (_i, 512), 16 + np.fmod(_i - 512, 16), ('i32:16, *i32"', 'i32, *i32"')),
    Fault("negative_quotient", None, (512,), _truncated_quotient(_i - 512, 4), ('"i32:16, ', '"i32, ')),
    Fault(
        "wrapped_bytes",
        None,
        (),
        np.where(_i.astype(np.int8) < 0, 1, 2).astype(np.int32),
        ("i.to(tl.int8) < 0", "(i & 128) != 0"),
        {"num_warps": 1},
    ),
    Fault("reordered_offsets", None, (_i,), _i, ("can_reorder=True", "can_reorder=False")),
)
