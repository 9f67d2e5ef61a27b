"""How many neighbours an access to global memory may move as one, as far as its addresses and its mask go."""

from layoutlab.ir.core import Value
from layoutlab.semantics.addresses.axes.analysis import AxisAnalysis


def vector_limits(
    axes: AxisAnalysis, pointer: Value, offsets: Value | None, mask: Value | None, dim: int, element_bytes: int
) -> dict[str, int]:
    """In elements along `dim`, by what sets each. A buffer access has one `pointer` and a tensor of `offsets`."""
    along = axes[offsets or pointer].dims[dim]
    aligned = along.divisibility // element_bytes
    if offsets:
        aligned = min(along.divisibility, axes[pointer].dims[0].divisibility // element_bytes)
    limits = {"contiguity": along.contiguity, "alignment": max(aligned, 1)}
    return limits | ({"mask": axes[mask].dims[dim].constancy} if mask else {})
