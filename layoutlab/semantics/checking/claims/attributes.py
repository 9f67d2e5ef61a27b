"""What the attributes of an operation allow a compiler or a GPU to do, beyond what runs can show.

    tt.atomic_rmw fadd, relaxed, cta     claims that it needs no acquire, no release, and no scope beyond its CTA
    arith.muli {tt.divisibility = 16}    claims that 16 divides its result

Each claim has a level, which is 0 where nothing is said. A rewrite may lower a level, and may not raise it. So a
guarantee, such as the alignment of an allocation, has a negative level. An attribute that is not known here is both a
claim and a guarantee: it may be neither added, changed nor dropped. Only a note in words may be dropped.
"""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple

from layoutlab.ir import vectors
from layoutlab.ir.attributes import Dense
from layoutlab.ir.core import SEGMENTS, Operation, Value
from layoutlab.ir.dialects import FUNCTIONS
from layoutlab.ir.enums import enum_of, enum_word
from layoutlab.ir.flow import callee
from layoutlab.ir.match import COPIES, behind, definer, is_a, made_by, number_of
from layoutlab.semantics.addresses.axes.analysis import HINTS
from layoutlab.semantics.execution.arith import FLAG_ATTRIBUTES, promises
from layoutlab.semantics.execution.rounding import fast_math


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


READ = _names(
    f"""{SEGMENTS} operand_segment_sizes sym_name sym_visibility function_type callee name value predicate axis dim
    start end order permutation transp reverse pack symbol pure asm_string constraints packed_element
    rounding roundingmode propagateNan op_kind inputPrecision allowTF32 atomic_rmw_op kind boundaryCheck padding
    a_elem_type b_elem_type a_type b_type lhs_k_pack rhs_k_pack is_unsigned redOp abs NaN N
    unsignedCmp step lowerBoundMap upperBoundMap map condition stage maxStage
    offset offsets size sizes strides position static_offsets static_sizes static_strides static_position
    static_output_shape reassociation indexing_maps iterator_types permutation_map reduction_dims mask mask_dim_sizes
    mode mmaShape numTiles transpose message msg file func line prefix hex isSigned punctuation stringLiteral format
    isAsync is_async pendings num num_inst count noIncrement nbytes elem_type fill_mode interleave_layout
    load store ds static_shape static_mask_dims static_basis resultSegmentSizes result_segment_sizes
    bitfield relaxed"""
)
"""The semantics read these, so that runs show a change."""

HARMLESS = _names(
    """cache evict cachePolicy nontemporal noinline no_inline efficient_layout branch_weights loop_annotation
    requestedRegisters actualRegisters warpGroupStartIds variant amd.pipeliner_part amdg.bypass_lds_load
    amdg.cd_regclass amdg.decomposed_dot_scaled_source OpIdx loop.cluster loop.stage tt.desired_encoding
    tt.disallow_acc_multi_buffer tt.flatten tt.latency tt.self_latency tt.loop_schedule tt.loop_unroll_factor
    tt.num_stages tt.scheduled_max_stage tt.warp_specialize ttg.always-fuse ttg.partition ttg.partition.outputs
    ttg.partition.stages ttg.warp_specialize.tag triton.warp_pipeline.border triton.warp_pipeline.priority
    triton.warp_pipeline.stage triton.warp_pipeline.pipelined_for triton.warp_pipeline.empty_cluster
    ttg.amdg.syncedViaAsyncWait ttg.amdgpu.syncedViaAsyncWait ttg.num_commit_groups ttg.num_tdm_ops allocation.offset
    allocation.size ttg.shared ttg.tensor_memory_size tensor_memory_col_offset tensor_memory_row_offset
    ttg.global_scratch_memory_alignment ttg.global_scratch_memory_offset ttg.global_scratch_memory_size
    ttg.profile_scratch_memory_alignment ttg.profile_scratch_memory_offset ttg.profile_scratch_memory_size ttg.target
    ttg.compute-capability ttg.num-warps ttg.num-ctas ttg.threads-per-warp ttg.total-num-warps ttg.maxnreg
    ttng.two-ctas partitionNumWarps"""
)
"""Cache hints, notes for the scheduler, what the layouts are verified against, and the allocator's bookkeeping."""

CHOSEN = _names(
    """swizzle_mode read_only warpGroupLocal omitUniformHint two_ctas multicast addrSpace bCluster libname libpath
    third_party_allocation tf32Enabled tt.nv_tma_desc"""
)
"""A pass chooses these for an operation that it makes, but may not change them on one that is there."""

_PROMISES = (
    "disjoint",
    "fastMath",
    "allow_reorder",
    "llvm.noalias",
    "llvm.nonnull",
    "llvm.noundef",
    "llvm.readonly",
    "invariant",
)
_AMOUNTS = ("contiguity", "maxNumImpreciseAcc", "alignment", "llvm.align", "llvm.dereferenceable")
_BOUNDS = ("upper_bound", "tt.pointer_range")
_SCOPES = ("sys", "gpu", "cta")


class Claim(NamedTuple):
    """`words` name it in a sentence. `argument` is a position, where an argument of a function has the attribute."""

    key: str
    words: str
    detail: Hashable = None
    argument: int | None = None


Levels = dict[Claim, float]


def claims(op: Operation) -> Levels:
    levels = dict(_of_operation(op))
    for key, value in op.attrs.items():
        if key in ("arg_attrs", "res_attrs") and op.name in FUNCTIONS:
            levels.update(_of_records(op, key, value))
        elif key not in READ and key not in HARMLESS:
            levels.update(_of_attribute(op, key, value))
    return levels


def _of_operation(op: Operation) -> Iterator[tuple[Claim, float]]:
    if op.name in ("tt.view", "tt.cat"):
        yield Claim("allow_reorder", "allow_reorder"), 1
    elif op.name == "memref.assume_alignment":
        yield Claim("assume", "an assumption", (wording(op), _operand(op.operands[0]))), 1
    elif op.name == "llvm.intr.assume":
        yield from ((Claim("assume", "an assumption", part), 1) for part in conjuncts(op.operands[0]))


def _of_records(function: Operation, key: str, records: Any) -> Iterator[tuple[Claim, float]]:
    for at, record in enumerate(records if isinstance(records, tuple) else ()):
        for name in record.keys() - HARMLESS if isinstance(record, Mapping) else ():
            for claim, level in _of_attribute(function, name, record[name]):
                yield claim._replace(argument=at if key == "arg_attrs" else -1 - at), level


def _of_attribute(op: Operation, key: str, value: Any) -> Iterator[tuple[Claim, float]]:
    numbers = value.values if isinstance(value, Dense) else (value,)
    is_amount = all(isinstance(number, int) and number >= 0 for number in numbers)
    if key in ("sem", "scope") and enum_of(op.name, key).word(value):
        yield from ((claim, 1) for claim in waived(op) if claim.key == key)
    elif key in FLAG_ATTRIBUTES:
        yield from ((Claim("flag", f"the flag {flag}"), 1) for flag in promises(op))
    elif key == "fastmath" and hasattr(value, "text"):
        yield from ((Claim(key, f"the fast-math flag {flag}"), 1) for flag in sorted(fast_math(op)))
    elif key in _PROMISES:
        yield Claim(key, key), value is not False
    elif key == "isVolatile":
        yield Claim(key, key), -(value is True)
    elif key == "in_bounds" and is_a(op, "vector.transfer_read", "vector.transfer_write") and isinstance(value, tuple):
        yield from ((Claim(key, key, axis), 1) for axis in _only_said_to_be_in_bounds(op))
    elif key in HINTS and is_amount:
        dims = range(max(len(op.results[0].type.shape), 1) if len(numbers) == 1 and op.results else len(numbers))
        yield from ((Claim(key, key, dim), level) for dim in dims if (level := numbers[dim % len(numbers)]) > 1)
    elif key in _AMOUNTS and is_amount:
        yield Claim(key, key), -numbers[0] if "alloc" in op.name else numbers[0]
    elif key in _BOUNDS and is_amount:
        yield Claim(key, key), 1 / (1 + numbers[0])
    else:
        yield Claim(key, key, (True, value)), 1
        if not _is_a_note(op, key, value):
            yield Claim(key, key, (False, value)), -1


def _is_a_note(op: Operation, key: str, value: Any) -> bool:
    """Text under a name that no dialect owns. MLIR's passes drop it from an operation that they replace."""
    return isinstance(value, str) and "." not in key and op.signature is not None


def waived(atomic: Operation) -> list[Claim]:
    """The orderings and scopes that an atomic does without. One that states none is acq_rel on its GPU."""
    order = enum_word(atomic, "sem") if "sem" in atomic.attrs else "acq_rel"
    scope = enum_word(atomic, "scope") if "scope" in atomic.attrs else "gpu"
    orders = [Claim("sem", "a weaker ordering", one) for one in ("acquire", "release") if order not in (one, "acq_rel")]
    return orders + [Claim("scope", "a weaker scope", wider) for wider in _SCOPES[: _SCOPES.index(scope)]]


def _only_said_to_be_in_bounds(transfer: Operation) -> list[int]:
    """The axes of its buffer for which constants don't show it."""
    if (axes := vectors.transfer_axes(transfer)) is None:
        return [at for at, promised in enumerate(transfer.attrs["in_bounds"]) if promised]
    silent = transfer.copy(attrs={key: value for key, value in transfer.attrs.items() if key != "in_bounds"})
    sides = zip(axes, vectors.in_bounds(transfer, axes), vectors.in_bounds(silent, axes), strict=True)
    return [axis for axis, said, shown in sides if said and not shown]


def wording(op: Operation) -> tuple[str, ...]:
    """The words and numbers of an operation whose syntax is unknown."""
    parts = op.syntax if isinstance(op.syntax, tuple) else ()
    return tuple(part.strip() for part in parts if isinstance(part, str) and part.strip())


def conjuncts(condition: Value) -> set[Hashable]:
    """The parts that must all be true, each in outline: `0 < %arg2`, or `? < 512` for a computed value.

    An outline stays as it is when a pass copies the condition, or rewrites what it compares.
    """
    found: set[Hashable] = set()
    pending = [behind(condition, COPIES)]
    for value in pending:
        if op := made_by(value, "arith.andi"):
            pending += {behind(operand, COPIES): None for operand in op.operands}.keys() - set(pending)
        elif op := made_by(value, "arith.cmpi", "arith.cmpf"):
            word, sides = enum_word(op, "predicate"), tuple(map(_operand, op.operands))
            word, sides = (word.replace("g", "l"), sides[::-1]) if "g" in word else (word, sides)
            if any(number_of(operand) is None for operand in op.operands):
                found.add((word, frozenset(sides) if word[-2:] in ("eq", "ne") else sides))
        elif not number_of(value):
            found.add(value.producer.name if value.producer else _operand(value))
    return found


def _operand(value: Value, within: tuple[Operation, ...] = ()) -> Hashable:
    """A constant, an argument of the kernel, or None. An argument of a helper is what all its calls pass."""
    value = behind(value, (*COPIES, "arith.extsi"))
    function = definer(value)
    if not function or function.name not in FUNCTIONS or value.owner is not function.body or function in within:
        return number_of(value)
    if function.attrs.get("sym_visibility") != "private" or not function.parent:
        return f"%arg{value.index}"
    calls = [op for op in function.parent.walk() if callee(op) is function]
    passed = {_operand(call.operands[value.index], (*within, function)) for call in calls}
    return passed.pop() if len(passed) == 1 else None
