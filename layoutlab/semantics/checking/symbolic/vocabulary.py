"""The operations that the solver sees through. What any other gives is a value that it knows nothing about."""

from collections.abc import Mapping

from layoutlab.ir.attributes import Dense
from layoutlab.ir.core import SEGMENTS, Operation, Value
from layoutlab.ir.declaration import in_dialect
from layoutlab.ir.dialects import SELECTS
from layoutlab.ir.types import Pointer, Scalar, Type
from layoutlab.notations.triton import Space, space_of
from layoutlab.semantics.execution.arith import SIGNED, UNSIGNED
from layoutlab.semantics.execution.numbers import is_number

LIMIT = 6_000_000
"""The solver's steps of work for all the proofs of a function, and as many for its separating inputs."""
MAX_DEPTH = 120
"""The longest chain of operations that is followed. Python's stack has room for it in any thread."""
MAX_TABLE = 256
"""The most elements of a constant that are not all the same."""

BROADCASTS = ("tt.splat", "tt.broadcast", "vector.splat", "vector.broadcast")
RESHAPES = ("tt.expand_dims", "tt.reshape", "tt.unsplat", "vector.shape_cast", "ttg.convert_layout")
TRANSPOSES = ("tt.trans", "vector.transpose")
MOVES = frozenset((*BROADCASTS, *RESHAPES, *TRANSPOSES, "tt.split", "vector.extract", "vector.extract_strided_slice"))
"""Each element of the result is an element of the first operand, at a place that depends on nothing else."""

ELEMENTWISE = frozenset(
    in_dialect("arith", " ".join((*SIGNED, *UNSIGNED))).split()
    + in_dialect("arith", "cmpi extsi extui trunci index_cast index_castui bitcast").split()
    + in_dialect("arith", "mului_extended mulsi_extended addui_extended").split()
    + in_dialect("math", "absi ctpop ctlz cttz").split()
    + in_dialect("tt", "addptr bitcast int_to_ptr ptr_to_int mulhiui").split()
    + in_dialect("affine", "apply min max").split()
    + ["ttg.cmpi", *SELECTS]
)
_OTHERS = frozenset(
    in_dialect("tt", "make_range join get_program_id get_num_programs").split()
    + in_dialect("vector", "step create_mask constant_mask interleave").split()
    + ["arith.constant", "tts.make_tptr"]
)
_UNDERSTOOD = frozenset(
    "value predicate overflowFlags isExact nonNeg axis start end order permutation transp map mask_dim_sizes offsets "
    f"sizes strides static_position static_strides static_offsets static_shape {SEGMENTS}".split()
)


def has_bits(type_: Type) -> bool:
    """Whether a value of this type is a number or an address, or a known count of them in registers."""
    element = type_.element
    if isinstance(element, Scalar):
        is_plain = is_number(element) and 0 < element.bits <= 64 and element.name != "tf32"
    else:
        is_plain = isinstance(element, Pointer) and not element.pointee.shape
    is_fixed = getattr(type_, "ranked", True) and not getattr(type_, "scalable", ()) and min(type_.shape, default=1) > 0
    return is_plain and is_fixed and type_.kind in ("", "tensor", "vector")


def _is_small_constant(op: Operation) -> bool:
    value = op.attrs["value"]
    numbers = value.values if isinstance(value, Dense) else (value,)
    return len(numbers) <= MAX_TABLE and all(isinstance(number, int | float) for number in numbers)


def _is_arithmetic_branch(op: Operation) -> bool:
    return bool(op.results) and all(is_plain_arithmetic(inner) for block in op.blocks for inner in block.ops[:-1])


def is_arithmetic(op: Operation) -> bool:
    """Whether `Terms` knows each bit of its results. An `scf.if` that holds nothing else counts, as a select."""
    if not (op.name in ELEMENTWISE or op.name in MOVES or op.name in _OTHERS or op.name == "scf.if"):
        return False
    if op.signature is None or not all(has_bits(value.type) for value in op.operands + op.results):
        return False
    match op.name:
        case "arith.constant":
            return _is_small_constant(op)
        case "scf.if":
            return _is_arithmetic_branch(op)
        case "tt.reshape":
            return op.attrs.get("allow_reorder", False) is False
        case "vector.extract":
            places = zip(op.attrs.get("static_position", (-1,)), op.operands[0].type.shape, strict=False)
            return len(op.operands) == 1 and all(0 <= at < size for at, size in places)
    return True


def _is_in_shared_memory(value: Value) -> bool:
    """Triton 2.x keeps tensors there, and they can change."""
    return value.type.encoding is not None and space_of(value) is Space.SHARED


def is_plain_arithmetic(op: Operation) -> bool:
    """Whether its results' bits are all there is to it: it has no hint, such as `tt.divisibility`, for the compiler."""
    hints = op.attrs.keys() - _UNDERSTOOD - {"allow_reorder"}
    return not hints and is_arithmetic(op) and not any(map(_is_in_shared_memory, op.operands + op.results))


def promised(function: Operation, position: int, key: str = "tt.divisibility") -> int:
    """The number in an attribute of an argument, or 1."""
    records = function.attrs.get("arg_attrs")
    record = records[position] if isinstance(records, tuple) and position < len(records) else None
    unit = record.get(key) if isinstance(record, Mapping) else None
    return int(unit) if isinstance(unit, int) and unit > 1 else 1
