"""Does a mutant behave differently from its kernel on the GPU? Nothing of layoutlab's interpreter is used here.

All buffers lie in one allocation, with margins that are compared too, so a stray store shows. A stray load shows only
if its value is used. Integers must be equal. Floats differ if, at an element where the kernel gives a finite `a`,

    |a - b| / (max(|a|, |b|) + the mean magnitude of what the kernel wrote to that buffer)

exceeds both `TOLERANCE` and four times the kernel's own variation: from run to run, and when it is compiled with the
other setting of `enable_fp_fusion`. They also differ by a steady bias, if a net tenth of the 16-bit or 8-bit results
moved the same way; reassociation moves about one in 10,000.
"""

import ctypes
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import torch
import triton
from triton.backends.compiler import GPUTarget

from benchmarks.checker_power.conditions import Condition

TOLERANCE = {"float32": 2**-14, "float16": 2**-9, "bfloat16": 2**-6, "float8_e4m3fn": 2**-2}
BIAS = 0.1
HANG_SECONDS = 4

_MARGIN = 4 << 20
_CHUNK = 16 << 20
_FAR_BYTE = 0x3C  # about 0.01, as bf16 or f32
_NOT_READY, _FAULTS = 600, (700, 710, 714, 715, 716, 717, 718, 719)
_SCALARS = {"i32": ctypes.c_int32, "i64": ctypes.c_int64, "fp32": ctypes.c_float}


class Binary(NamedTuple):
    cubin: bytes
    name: str
    shared: int
    warps: int
    scratch: int


class Distance(NamedTuple):
    error: float = 0.0
    bias: float = 0.0


class Stopped(Exception):
    """The kernel "faults" or "hangs". The process can't use the GPU again."""


class Compiler:
    def build(self, text: str, stage: str, options: dict[str, Any]) -> Binary:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"kernel.{stage}")
            path.write_text(text)
            kernel = triton.compile(str(path), target=GPUTarget("cuda", 90, 32), options=options)
        meta = kernel.metadata
        return Binary(kernel.asm["cubin"], meta.name, meta.shared, meta.num_warps, meta.global_scratch_size)


class Bench:
    """Holds one kernel's inputs and results under one condition. `used` is where the kernel finds `memory`."""

    memory: Any
    used: Any
    far: Any
    initial: Any
    wanted: Any

    def __init__(self) -> None:
        self.cuda = ctypes.CDLL("libcuda.so.1")
        self.spoil = torch.zeros(2, 96 << 20, dtype=torch.uint8, device="cuda")
        self.side = torch.cuda.Stream()
        self.functions: dict[Binary, ctypes.c_void_p] = {}

    def prepare(self, condition: Condition, kernel: Binary, twin: Binary, repeats: int) -> None:
        self.kernel, self.launch = kernel, condition.launch
        self._allocate(condition)
        self._run(kernel)
        self.far_writes = self._far_writes() if len(self.far) else 0
        self.wanted = self.memory.clone()
        self.written = [self._written(span) for span in self.spans]
        self.noise = [Distance() for _ in self.spans]
        for turn, binary in enumerate([twin, *[kernel] * repeats]):
            self._run(binary, turn)
            self.noise = [Distance(*map(max, a, b)) for a, b in zip(self.noise, self._distances(), strict=True)]

    def release(self) -> None:
        self.memory = self.used = self.far = self.initial = self.wanted = None
        torch.cuda.empty_cache()

    def judge(self, mutant: Binary, repeats: int) -> str | None:
        """How the mutant differs, if it does in any of these runs."""
        for turn in range(repeats):
            self._run(mutant, turn)
            if how := self._difference():
                self._run(self.kernel, turn)
                if self._difference():
                    raise RuntimeError("the kernel differs from itself")  # or a stray store has hit the copies
                return how
        return None

    def _allocate(self, condition: Condition) -> None:
        if torch.cuda.memory_reserved() > 3 << 29:
            self.release()
        torch.manual_seed(0)
        self.spans: list[tuple[int, int, str]] = []
        starts: list[int] = []
        end = 0
        for buffer in self.launch["buffers"]:
            size = -(-buffer["size"] * getattr(torch, buffer["dtype"]).itemsize // 512) * 512
            starts.append(end + _MARGIN + 512 * (7 * len(starts) + 1) + size * condition.backwards)
            self.spans.append((end, end := starts[-1] + size + _MARGIN, buffer["dtype"]))
        whole = torch.zeros(end + condition.far_bytes, dtype=torch.uint8, device="cuda")
        self.memory, self.far = whole[:end], whole[end:]
        for buffer, span, start in zip(self.launch["buffers"], self.spans, starts, strict=True):
            _fill(_typed(self.memory, span), buffer, start - span[0], condition)
        self.initial = self.memory.clone()
        self.used = torch.empty(end, dtype=torch.uint8, pin_memory=True) if condition.on_host else self.memory
        addresses = [self.used.data_ptr() + start for start in starts]
        self.values = [self._argument(arg, addresses) for arg in self.launch["args"]]

    def _argument(self, arg: dict[str, Any], addresses: list[int]) -> Any:
        if "buffer" not in arg:
            return _SCALARS[arg["type"]](arg["value"])
        address = ctypes.c_uint64(addresses[arg["buffer"]] + arg["byte_offset"])
        return self._tensor_map(address, arg["side"], arg["tile"]) if "tile" in arg else address

    def _tensor_map(self, address: ctypes.c_uint64, side: int, tile: tuple[int, int]) -> Any:
        """For a square matrix of f16, swizzled by 128 bytes: all that these kernels take."""
        room = ctypes.create_string_buffer(256)
        made = (ctypes.c_char * 128).from_buffer(room, -ctypes.addressof(room) % 128)
        sizes, strides = (ctypes.c_uint64 * 2)(side, side), (ctypes.c_uint64 * 1)(2 * side)
        box, steps = (ctypes.c_uint32 * 2)(64, tile[0]), (ctypes.c_uint32 * 2)(1, 1)
        float16, swizzle_128 = 6, 3
        self._call(
            "cuTensorMapEncodeTiled", made, float16, 2, address, sizes, strides, box, steps, 0, swizzle_128, 0, 0
        )
        return made

    def _run(self, binary: Binary, turn: int = 0) -> None:
        """To widen races, odd turns start with a cold L2, and every other one of them shares the memory bus."""
        x, y, z = self.launch["grid"]
        scratch = torch.empty(x * y * z * binary.scratch + 1, dtype=torch.uint8, device="cuda")
        values = [*self.values, ctypes.c_uint64(scratch.data_ptr()), ctypes.c_uint64(0)]
        params = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        function = self._function(binary)
        self.used.copy_(self.initial)
        self.far.fill_(_FAR_BYTE)
        if turn % 2:
            self.spoil.zero_()
        if turn % 4 == 3:
            self.side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.side):
                for _ in range(8):
                    self.spoil[0].copy_(self.spoil[1])
        self._call("cuLaunchKernel", function, x, y, z, 32 * binary.warps, 1, 1, binary.shared, None, params, None)
        deadline = time.monotonic() + HANG_SECONDS
        while self._call("cuStreamQuery", None) == _NOT_READY:
            if time.monotonic() > deadline:
                raise Stopped("hangs")
            time.sleep(0.0002)
        if self.used is not self.memory:
            self.memory.copy_(self.used)

    def _far_writes(self) -> int:
        """What lies past the buffers is too large to keep a copy of, so its changed words are only counted."""
        untouched = _FAR_BYTE * 0x0101010101010101
        return int(sum((words != untouched).count_nonzero() for words in self.far.view(torch.int64).split(1 << 26)))

    def _function(self, binary: Binary) -> ctypes.c_void_p:
        if binary not in self.functions:
            module, function = ctypes.c_void_p(), ctypes.c_void_p()
            self._call("cuModuleLoadData", ctypes.byref(module), binary.cubin)
            self._call("cuModuleGetFunction", ctypes.byref(function), module, binary.name.encode())
            most_dynamic_shared = 8
            self._call("cuFuncSetAttribute", function, most_dynamic_shared, binary.shared)
            self.functions[binary] = function
        return self.functions[binary]

    def _call(self, name: str, *args: Any) -> int:
        status = getattr(self.cuda, name)(*args)
        if status in _FAULTS:
            raise Stopped("faults")
        if status not in (0, _NOT_READY):
            raise RuntimeError(f"{name} failed with {status}")
        return status

    def _written(self, span: tuple[int, int, str]) -> tuple[float, float]:
        """How many finite floats the kernel wrote to a buffer, and their mean magnitude."""
        totals = torch.zeros(2, dtype=torch.float64, device="cuda")
        for old, new in _chunks(self.initial, self.wanted, span):
            written = (old != new) & new.isfinite()
            totals += torch.stack([written.sum().double(), new.abs().where(written, 0).sum(dtype=torch.float64)])
        count, total = totals.tolist()
        return count, total / max(count, 1)

    def _distances(self) -> list[Distance]:
        if torch.equal(self.memory.view(torch.int64), self.wanted.view(torch.int64)):
            return [Distance() for _ in self.spans]
        return [self._distance(span, *written) for span, written in zip(self.spans, self.written, strict=True)]

    def _distance(self, span: tuple[int, int, str], count: float, mean: float) -> Distance:
        start, end, dtype = span
        if torch.equal(self.memory[start:end], self.wanted[start:end]):
            return Distance()
        if dtype not in TOLERANCE:
            return Distance(1.0)
        worst, grown = 0.0, 0.0
        for a, b in _chunks(self.wanted, self.memory, span):
            moved = a.isfinite() & (a != b)
            error = ((a - b).abs() / (torch.maximum(a.abs(), b.abs()) + mean)).nan_to_num(1.0, 1.0)
            worst = max(worst, float(error.where(moved, 0).max()))
            grown += float((b.abs() - a.abs()).sign().nan_to_num(0.0).where(moved, 0).sum())
        return Distance(worst, abs(grown) / count if count >= 1000 and dtype != "float32" else 0.0)

    def _difference(self) -> str | None:
        for (_, _, dtype), found, noise in zip(self.spans, self._distances(), self.noise, strict=True):
            if found.error > max(TOLERANCE.get(dtype, 0), 4 * noise.error):
                return f"{dtype} off by {found.error:.1g}" if dtype in TOLERANCE else f"{dtype} differs"
            if found.bias > max(BIAS, 4 * noise.bias):
                return f"{dtype} biased in {found.bias:.0%}"
        if len(self.far) and abs(self._far_writes() - self.far_writes) > self.far_writes / 20:
            return "stores elsewhere"
        return None


def _typed(memory: Any, span: tuple[int, int, str]) -> Any:
    start, end, dtype = span
    return memory[start:end].view(getattr(torch, dtype))


def _chunks(first: Any, second: Any, span: tuple[int, int, str]) -> Any:
    pairs = zip(_typed(first, span).split(_CHUNK), _typed(second, span).split(_CHUNK), strict=True)
    return ((a.float(), b.float()) for a, b in pairs)


def _fill(data: Any, buffer: dict[str, Any], margin_bytes: int, condition: Condition) -> None:
    """The margins get the same kind of data as the buffer."""
    if data.dtype.is_floating_point:
        largest = torch.finfo(data.dtype).max
        for chunk in data.split(_CHUNK):
            floats = torch.empty(len(chunk), device="cuda")
            floats.normal_(0, condition.spread) if condition.spread else floats.uniform_(0.05, 0.9)
            chunk.copy_(floats.clamp_(-largest, largest))
    elif data.dtype.itemsize == 1:
        data.view(torch.uint8).random_(0, 2 if data.dtype == torch.bool else 128)
    elif condition.integers == "wide":
        data.view(torch.uint8).random_(0, 256)
    elif condition.integers == "negative":
        high = min(max(1, *(buffer.get("values") or buffer["range"])), 2**62)
        data.random_(-high, high)
    elif "values" in buffer:
        first = margin_bytes // data.dtype.itemsize
        data[first : first + len(buffer["values"])] = torch.tensor(buffer["values"], dtype=data.dtype)
    else:
        low, high = buffer["range"]
        data.random_(max(low, 0) if high > 0 else low, min(high + 1, 2**63 - 1))  # a negative label means "ignore"
