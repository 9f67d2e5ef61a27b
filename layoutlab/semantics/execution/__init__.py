"""Runs IR with numpy. Importing a dialect's file enters its operations in the table of semantics."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from layoutlab.errors import Error
from layoutlab.ir.core import Module, require_module
from layoutlab.ir.verify import verify_structure
from layoutlab.semantics.execution import (
    arith,
    assembly,
    control,
    descriptors,
    dots,
    float_math,
    libdevice,
    mbarriers,
    memrefs,
    microscaling,
    partitions,
    pointers,
    shared,
    tensor_cores,
    tensors,
    tma,
    tts,
    vectors,
    waits,
    warp,
)
from layoutlab.semantics.execution.arguments import (
    LARGEST_GRID,
    Binder,
    by_position,
    exported,
    find_function,
    read_count,
    read_grid,
    read_programs,
)
from layoutlab.semantics.execution.interpreter import MAX_STEPS, Run, refuse_own_buffers
from layoutlab.semantics.execution.memory import Memory

__all__ = [
    "arith",
    "assembly",
    "control",
    "descriptors",
    "dots",
    "execute",
    "float_math",
    "libdevice",
    "mbarriers",
    "memrefs",
    "microscaling",
    "partitions",
    "pointers",
    "shared",
    "tensor_cores",
    "tensors",
    "tma",
    "tts",
    "vectors",
    "waits",
    "warp",
]


def execute(
    module: Module,
    args: Sequence[Any] | Mapping[str, Any] = (),
    grid: int | Sequence[int] = (1,),
    *,
    function: str | None = None,
    max_steps: int = MAX_STEPS,
    programs: Sequence[int | Sequence[int]] = (),
) -> list[Any]:
    """Run a function once for each program of `grid`, and give the list of its results (the last program's).

    `args` are in order or by name: numbers, and numpy arrays for the rest. Those for pointers and memrefs are written
    in place. A program that runs more than `max_steps` operations is stopped with an error. With `programs`,
    only those of the grid are run.
    """
    require_module(module)
    verify_structure(module)
    entry = find_function(module, function)
    refuse_own_buffers(entry)
    given, binder = by_position(entry, args), Binder(Memory())
    if missing := [str(arg) for position, arg in enumerate(entry.body.args) if position not in given]:
        raise Error(f"no value was given for {', '.join(missing)}")
    values = [binder.bind(arg, given[position]) for position, arg in enumerate(entry.body.args)]
    sizes = read_grid(grid, math.prod(LARGEST_GRID)) if isinstance(programs, Sequence) and programs else read_grid(grid)
    run = Run(binder.memory, sizes, read_count("max_steps", max_steps))
    results = run.launch(entry, values, read_programs(programs, sizes))[-1]
    binder.finish()
    types = entry.attrs["function_type"].results
    return [exported(value, type_, binder.memory) for value, type_ in zip(results, types, strict=True)]
