"""The launches on which a kernel and its mutant are compared: the recorded one, and variations of its data or scalars.

A variation keeps each `tt.divisibility`. It is used only if the kernel itself runs on it without a fault.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from benchmarks.checker_power.kernels import Launch
from layoutlab.ir.core import Module
from layoutlab.ir.match import COPIES, behind, is_a, number_of

_PAST_I16, _PAST_I32 = 33 << 10, 7 << 29


@dataclass(frozen=True)
class Condition:
    """Floats are uniform in [0.05, 0.9], or normal with deviation `spread`. Integers are as recorded, or as named.

    With `backwards`, each buffer has as much room before it as in it. `far_bytes` more follow the last one.
    `on_host` puts them in the host's memory, from which a copy takes far longer to arrive.
    """

    name: str
    launch: Launch
    spread: float | None = 1.0
    integers: str = "recorded"
    backwards: bool = False
    far_bytes: int = 0
    on_host: bool = False


def conditions(module: Module, launch: Launch) -> Iterator[Condition]:
    """The most ordinary first, since a fault is recorded with the first that shows it."""
    yield Condition("as recorded", launch, spread=None)
    yield Condition("normal floats", launch)
    if ragged := _changed(launch, _is_size, lambda arg: arg["value"] - max(arg["multiple"], 3)):
        yield Condition("ragged sizes", ragged)
    for name, spread in (("large floats", 100.0), ("huge floats", 1e5), ("tiny floats", 1e-5)):
        yield Condition(name, launch, spread)
    if any(buffer["dtype"] in ("int32", "int64") for buffer in launch["buffers"]):
        yield Condition("negative integers", launch, integers="negative")
        if not module.find("tt.assert"):
            yield Condition("wide integers", launch, integers="wide")
    if module.find("ttg.async_wait") or module.find("ttng.wait_barrier"):
        yield Condition("slow memory", launch, on_host=True)
    if long := _changed(launch, _is_size, lambda arg: max(arg["value"], _PAST_I16)):
        yield Condition("sizes past 2^15", long, far_bytes=1 << 30)
    if _takes_any_scalars(module):
        yield from _odd_scalars(launch)
    yield from _far_apart(launch)


def _odd_scalars(launch: Launch) -> Iterator[Condition]:
    if short := _changed(launch, _is_size, lambda arg: max(arg["multiple"], 3)):
        yield Condition("small sizes", short)
    if empty := _changed(launch, _is_size, lambda arg: 0):
        yield Condition("sizes of zero", empty)
    if backwards := _changed(launch, _is_stride, lambda arg: -arg["value"]):
        yield Condition("negative strides", backwards, backwards=True)
    if negative := _changed(launch, _is_size, lambda arg: -5 * max(arg["multiple"], 17)):
        yield Condition("negative sizes", negative, backwards=True)


def _far_apart(launch: Launch) -> Iterator[Condition]:
    """Strides, or the length `T` of a sequence, so long that offsets pass 2^31."""
    factor = _PAST_I32 // max(buffer["size"] for buffer in launch["buffers"]) + 1

    def stretches(arg: dict[str, Any]) -> bool:
        return (_is_stride(arg) or arg["name"] == "T") and arg["value"] * factor < 2**31

    if far := _changed(launch, stretches, lambda arg: arg["value"] * factor):
        yield Condition("offsets past 2^31", far, far_bytes=4 * _PAST_I32 + (1 << 28))


def _takes_any_scalars(module: Module) -> bool:
    """A broken assumption or a division by zero would make the kernel's own results undefined."""
    divisors = (op.operands[1] for op in module.walk() if is_a(op, "arith.divsi", "arith.remsi"))
    constant = all(number_of(behind(divisor, COPIES)) for divisor in divisors)
    return constant and not module.find("llvm.intr.assume") and not module.find("tt.make_tensor_descriptor")


def _is_stride(arg: dict[str, Any]) -> bool:
    return "stride" in arg["name"] and "." not in arg["name"]


def _is_size(arg: dict[str, Any]) -> bool:
    """Names with a dot belong to a descriptor, and must agree with it."""
    return arg["value"] > 16 and not re.search(r"stride|\.", arg["name"])


def _changed(launch: Launch, chosen: Callable[[Any], bool], value: Callable[[Any], int]) -> Launch | None:
    args = [{**arg, "value": value(arg)} if arg.get("type") == "i32" and chosen(arg) else arg for arg in launch["args"]]
    return {**launch, "args": args} if args != launch["args"] else None
