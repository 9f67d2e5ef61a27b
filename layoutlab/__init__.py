"""Which lane holds this element, and why did the compiler do that?

Every public name loads on first use, so importing the package costs almost nothing.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "errors": "Error",
    "algebra.layout": "Layout",
    "algebra.symbols": "block index lane offset register warp xor",
    "notations.reading": "layout",
    "hardware.instructions": "instruction instructions",
    "hardware.banks": "bank_conflicts wavefronts",
    "hardware.conversion": "conversion",
    "hardware.swizzle": "find_swizzle",
    "semantics.loading": "example load parse verify",
    "semantics.execution": "execute",
    "semantics.checking": "check",
    "passes.registry": "run",
    "passes.rules": "Refusal Rewrite rule",
    "ir.core": "Operation",
    "hardware.coalescing": "coalescing",
    "views.figures": "plot",
    "views.report": "conversions",
    "analysis.from_python": "trace_kernel",
    "analysis.pointers": "pointer_state",
    "semantics.sections": "load_sections",
    "analysis.logs": "example_log load_log",
    "magics": "load_ipython_extension",
    "views.stepper": "stepper",
    "views.explorer": "explore",
}
_MODULES = {"cute": "notations.cute", "identities": "notations.identities", "nvgpu": "hardware.nvgpu"}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{_MODULES[name]}")
    if name in _HOME_OF:
        return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
