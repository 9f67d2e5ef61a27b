"""What each barrier and fence promises to keep in order.

ttg.barrier local|global_write      THREADS, "local" and "global_write": threads meet, and see those accesses
ttng.fence_async_shared             PROXY: TMA and the tensor cores see what threads did to shared memory
ttng.cluster_arrive {relaxed}       a promise of its own, which only the same operation keeps
"""

import re

from layoutlab.ir.core import Operation
from layoutlab.semantics.execution.assembly import dependent_launch
from layoutlab.semantics.execution.control import BARRIERS

THREADS, PROXY = "threads", "proxy"
SPACES = ("local", "global_read", "global_write", "tensor_read", "tensor_write")
"""As `ttg.barrier` names them."""

_WHOLE = ("gpu.barrier", "ttg.barrier", "tt.debug_barrier", "rocdl.barrier")
_LOCAL = ("ttg.local_barrier", "amdgpu.lds_barrier", "rocdl.s.barrier")
_OTHERS = frozenset([*BARRIERS.split(), "amdg.memory_counter_wait", "amdgpu.memory_counter_wait", "rocdl.s.waitcnt"])
_MEANS = {"all": SPACES, "workgroup": ("local",), "global": ("global_read", "global_write")}


def promises(op: Operation) -> frozenset[str]:
    """Empty for what is no barrier or fence."""
    if op.name in _WHOLE:
        return frozenset([THREADS, *_spaces(op)])
    if op.name in _LOCAL:
        return frozenset([THREADS, "local"])
    if op.name == "ttng.fence_async_shared":
        return frozenset([PROXY, *["proxy of the cluster"] * bool(op.attrs.get("bCluster"))])
    if op.name == "ttng.cluster_barrier":
        return frozenset([op.name, THREADS, *(() if op.attrs.get("relaxed") else (*SPACES, "memory of the cluster"))])
    if step := dependent_launch(op):
        return frozenset([f"tt.grid_dependency_{step}"])
    return frozenset([" ".join([op.name, *_words(op)])] if op.name in _OTHERS else [])


def _words(op: Operation) -> list[str]:
    """All that its text says, but for values."""
    unread = op.syntax if isinstance(op.syntax, tuple) else ()
    stated = [f"{key} = {value}" for key, value in sorted(op.attrs.items()) if "." not in key and value is not False]
    return stated + [word for part in unread if isinstance(word := getattr(part, "text", part), str) and word.strip()]


def _spaces(op: Operation) -> list[str]:
    """Without a list of address spaces, it orders them all."""
    mask = op.attrs.get("addrSpace")
    if isinstance(mask, int):
        return [space for bit, space in enumerate(SPACES) if mask >> bit & 1]
    words = re.findall(r"\w+", " ".join(_words(op)))
    if op.name != "ttg.barrier" and not {"memfence", "address_spaces"} & set(words):
        return list(SPACES)
    return [space for word in words for space in _MEANS.get(word, (word,)) if space in SPACES]


def promise_for(space: str, writes: bool) -> str:
    """The one that makes an access in "local", "global" or "tensor" memory come before later ones."""
    return space if space == "local" else f"{space}_{'write' if writes else 'read'}"
