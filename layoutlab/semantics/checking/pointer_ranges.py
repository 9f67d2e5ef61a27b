"""`tt.pointer_range = 32` promises that an argument's tensor starts at the pointer and fits in an AMD buffer."""

from collections.abc import Mapping

from layoutlab.ir.core import Operation
from layoutlab.semantics.checking.outcomes import Outcome, Stored
from layoutlab.semantics.execution.memory import GeneratedRegion
from layoutlab.semantics.execution.pointers import BUFFER_BYTES


def ranged_arguments(function: Operation) -> list[int]:
    """Their positions."""
    records = enumerate(function.attrs.get("arg_attrs") or ())
    return [at for at, record in records if isinstance(record, Mapping) and record.get("tt.pointer_range") == 32]


def beyond_range(function: Operation, outcome: Outcome) -> str | None:
    """An argument whose promise this run breaks."""
    names = {str(function.body.args[at]) for at in ranged_arguments(function)}
    for output in outcome.outputs if names else ():
        if output.name in names and isinstance(output, Stored) and isinstance(output.region, GeneratedRegion):
            start, end = output.region.reach
            if start < 0 or end > BUFFER_BYTES:
                return output.name
    return None
