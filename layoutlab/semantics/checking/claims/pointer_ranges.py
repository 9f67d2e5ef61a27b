"""`tt.pointer_range = 32` promises that an argument's tensor starts at the pointer and fits in an AMD buffer."""

from collections.abc import Mapping

from layoutlab.ir.core import Operation
from layoutlab.ir.flow import pointer_roots
from layoutlab.semantics.addresses.axes.properties import unit_of
from layoutlab.semantics.addresses.pointer_analysis import is_scalar_pointer
from layoutlab.semantics.checking.claims.vector_widths import pointer_of
from layoutlab.semantics.checking.comparison.outcomes import Outcome, Stored
from layoutlab.semantics.execution.memory import GeneratedRegion
from layoutlab.semantics.execution.pointers import BUFFER_BYTES


def ranged_arguments(function: Operation) -> list[int]:
    """Their positions."""
    records = enumerate(function.attrs.get("arg_attrs") or ())
    return [at for at, record in records if isinstance(record, Mapping) and record.get("tt.pointer_range") == 32]


def beyond_range(function: Operation, outcome: Outcome) -> str | None:
    """An argument whose promise this run breaks. An offset may be so large that it leads into another argument."""
    starts = {function.body.args[at]: outcome.arguments[at] for at in ranged_arguments(function)}
    for op, (low, high) in outcome.notes.journal.spans.items() if starts else ():
        roots = pointer_roots(pointer) if (pointer := pointer_of(op)) else []
        if roots and all(root in starts and is_scalar_pointer(root.type) for root in roots):
            ends = [(int(starts[root]), int(starts[root]) + BUFFER_BYTES - unit_of(root.type)) for root in roots]
            if not all(any(first <= address <= last for first, last in ends) for address in (low, high)):
                return str(roots[0])
    names = set(map(str, starts))
    for output in outcome.outputs:
        if output.name in names and isinstance(output, Stored) and isinstance(output.region, GeneratedRegion):
            start, end = output.region.reach
            if start < 0 or end > BUFFER_BYTES:
                return output.name
    return None
