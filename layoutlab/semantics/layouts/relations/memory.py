"""Global and shared memory, and the views of a memdesc: the same bytes, under another shape."""

from layoutlab.errors import Unsupported
from layoutlab.ir.core import Operation
from layoutlab.ir.dialects.common import permutation
from layoutlab.ir.dialects.tt_memory import by_descriptor
from layoutlab.ir.type_checks import need
from layoutlab.ir.types import Pointer, element_bits, is_tensor
from layoutlab.notations.triton import Blocked, Encoding, Nvmma, Space, Swizzled, layout_of, space_of, typed
from layoutlab.notations.triton.params import own_rank
from layoutlab.notations.triton.tile import doublings, replaced
from layoutlab.semantics.layouts.demands import allocation, differ, differ_since, encoding_of, one_layout, unchecked
from layoutlab.semantics.layouts.inference import transposed
from layoutlab.semantics.layouts.relation import Relation, Tie, all_tied, relate, shaped, tensors_tied, unrelated
from layoutlab.semantics.layouts.relations.shapes import reshape, reshape_back

# Global memory


def _check_access(op: Operation) -> None:
    """Through a block pointer, the layout of the data is in the pointer's type as well."""
    pointer, tensors = op.operands[0].type, shaped((*op.operands, *op.results))
    one_layout(op, *tensors)
    if isinstance(pointer, Pointer) and tensors and pointer.pointee.encoding != tensors[0].type.encoding:
        raise Unsupported("its block pointer's layout is not that of its data, which only some releases allow")


relate("tt.load tt.store", Relation("access", all_tied, check=_check_access))
relate("tt.atomic_rmw tt.atomic_cas tt.atomic_load tt.atomic_store tt.atomic_poll", Relation("access", all_tied))
relate("tts.load tts.store", Relation("access", all_tied))
relate("tts.get_structured_state", Relation("follows", all_tied))
relate("tt.make_tensor_ptr tt.advance tt.make_tensor_descriptor tts.make_tptr", Relation("any"))
relate(by_descriptor("load store gather scatter") + " tt.descriptor_reduce", Relation("access"))


# Shared memory


def in_shared(op: Operation) -> None:
    """Each of its memdescs is in shared memory."""
    for value in shaped((*op.operands, *op.results)):
        if not is_tensor(value.type) and space_of(value) is not Space.SHARED:
            differ(op, f"a shared-memory layout for {value}", value)


def check_copy(op: Operation) -> None:
    in_shared(op)
    one_layout(op, *(value for value in (*op.operands, *op.results) if is_tensor(value.type)))


def _check_asynchronous_copy(op: Operation) -> None:
    check_copy(op)
    source, buffer = (value.type for value in op.operands[:2])
    if (element_bits(buffer) or 32) >= 32 or not isinstance(held := typed(source), Blocked):
        return
    stored = typed(buffer)
    along = (
        stored.contiguous if isinstance(stored, Nvmma) else stored.order[0] if isinstance(stored, Swizzled) else None
    )
    if along is not None and held.size_per_thread[along] == 1 < held.size_per_thread[held.order[0]]:
        raise Unsupported("a thread's elements are no neighbours in the buffer, and such a copy moves 4 bytes or more")


def _check_allocation(op: Operation) -> None:
    in_shared(op)
    if "allocation.offset" in op.attrs:
        raise Unsupported("the buffer has its address already, and may share bytes with another")


relate("ttg.local_alloc", Relation("any", check=_check_allocation))
relate("ttg.local_load ttg.local_store ttg.local_dealloc", Relation("any", check=in_shared))
relate("ttg.async_copy_global_to_local", Relation("access", tensors_tied, check=_check_asynchronous_copy))
relate(
    "ttg.local_gather ttg.local_scatter ttg.local_atomic_scatter_rmw",
    Relation("follows", tensors_tied, check=check_copy),
)


# Views


def _check_part(op: Operation) -> None:
    source, result = op.operands[0], op.result
    if source.type.encoding != result.type.encoding:
        differ(op, "to read its operand in the layout in which it is stored", source, result)
    whole = allocation(result)
    keeps = allocation(source)[-len(whole) :] == whole or len(source.type.shape) == 1
    need(op, keeps, "to keep the shape of the allocation", source, result)


def _check_subslice(op: Operation) -> None:
    """A part's addresses are found by adding to those of the first part, which a swizzle across the cut would undo."""
    _check_part(op)
    source, result, encoding = op.operands[0], op.result, encoding_of(op.result)
    rank = own_rank(encoding.attribute()) or 0
    steps = encoding.tile(allocation(source)[-rank:]).all_bases
    for dim, (size, whole) in enumerate(zip(result.type.shape[-rank:], source.type.shape[-rank:], strict=True)):
        if any(replaced((0,) * rank, dim, step) not in steps for step in doublings(whole) if step >= size):
            differ(op, "to cut where the layout is not swizzled", source)


def _check_subview(op: Operation) -> None:
    """Up to Triton 3.4 a view may drop leading dimensions from its encoding too, and may not say its allocation."""
    source, result = op.operands[0], op.result
    if source.type.encoding != result.type.encoding and len(source.type.shape) != len(result.type.shape):
        raise Unsupported("it changes the encoding along with the rank")
    if source.type.encoding != result.type.encoding or allocation(result) != result.type.shape:
        _check_part(op)


def _transpose(op: Operation, encoding: Encoding) -> Encoding:
    return transposed(encoding, allocation(op.operands[0]), permutation(op))


def _transpose_back(op: Operation, encoding: Encoding) -> Encoding:
    order = permutation(op)
    return transposed(encoding, allocation(op.result), tuple(map(order.index, range(len(order)))))


def _check_transpose(op: Operation) -> None:
    source, result = op.operands[0], op.result
    if allocation(result) != tuple(allocation(source)[dim] for dim in permutation(op)):
        differ_since(op, (3, 6), "to transpose the shape of the allocation too", source, result)
    if layout_of(source.type).transpose(permutation(op)) == layout_of(result.type):
        return
    if allocation(source) != source.type.shape:  # Triton compares only the part that is in view, so it may read this
        raise Unsupported("its result's layout is not the transpose of that of the whole buffer")
    differ(op, "the transpose of its operand's layout", source, result)


def _check_reshape(op: Operation) -> None:
    source, result = op.operands[0], op.result
    need(op, allocation(source) == source.type.shape, "a whole buffer, not a part of one", source)
    if layout_of(source.type).reshape(result.type.shape) != layout_of(result.type):
        differ(op, "each element to stay at its offset", source, result)


relate("ttg.memdesc_index", Relation("follows", all_tied, check=_check_part))
relate("ttg.memdesc_subslice", Relation("follows", all_tied, check=_check_subslice))
relate("ttg.memdesc_subview ttg.extract_slice", Relation("follows", all_tied, check=_check_subview))
relate("ttg.memdesc_trans", Relation("follows", all_tied, _transpose, _transpose_back, _check_transpose))
relate("ttg.memdesc_reshape", Relation("follows", all_tied, reshape, reshape_back, _check_reshape))
relate(
    "ttg.memdesc_reinterpret",
    Relation(
        "fixed",
        all_tied,
        unrelated,
        unrelated,
        unchecked("it gives the same bytes another meaning"),
        reorders=lambda op: True,
    ),
)


# Triton 2 keeps shared memory in tensors.


def _into_slice(op: Operation) -> list[Tie]:
    return [Tie(op.group("src") + op.group("mask") + op.group("other"), ()), Tie(op.group("dest"), op.results)]


relate("ttg.alloc_tensor", Relation("any"))
relate("ttg.insert_slice_async", Relation("access", _into_slice))
