"""Which operations touch memory, and behind which of a function's arguments."""

from layoutlab.ir.core import Operation, Value
from layoutlab.ir.dialects.amd import amd_names
from layoutlab.ir.flow import Use, phi_of
from layoutlab.ir.match import definer
from layoutlab.ir.types import Descriptor, Pointer, Type

ADDRESSED = (
    "tt.load", "tt.store", "tt.atomic_rmw", "tt.atomic_cas", "tts.load", "tts.store",
    *amd_names("buffer_load buffer_store buffer_atomic_rmw").split(),
)  # fmt: skip
"""They have an operand "ptr"."""
MEMREF_LOADS = ("memref.load", "vector.load", "affine.load", "affine.vector_load")
MEMREF_STORES = ("memref.store", "vector.store", "affine.store", "affine.vector_store")


def is_assumption(op: Operation) -> bool:
    return op.name == "llvm.intr.assume" and len(op.operands) == 1 and str(op.operands[0].type) == "i1"


def group_of(use: Use) -> str | None:
    """What the signature of its operation calls an operand."""
    groups = zip(use.op.signature.groups, use.op.segment_sizes, strict=True) if use.op.signature else ()
    return dict(enumerate(name for (name, _), size in groups for _ in range(size))).get(use.at)


def data_of(access: Operation) -> Value:
    """What it loads, or else stores."""
    return (
        access.results[0]
        if access.results
        else access.operands[0]
        if access.name in MEMREF_STORES
        else access.group("value")[0]
    )


def _is_reference(type_: Type) -> bool:
    return isinstance(type_.element, Pointer | Descriptor) or type_.kind == "memref"


def arguments_behind(value: Value, function: Operation) -> list[Value]:
    """The arguments whose memory a pointer, descriptor or memref may lead to: all of them, if that can't be told."""
    found, pending, seen = [], [value], {value}
    for one in pending:
        if one.owner is function.body:
            found.append(one)
            continue
        op, phi = definer(one), phi_of(one)
        sources = phi.incoming if phi else op.operands if op and one.producer and "load" not in op.name else ()
        references = [source for source in sources if _is_reference(source.type)]
        if not references and not (op and op.name.startswith("memref.")):
            return [arg for arg in function.body.args if _is_reference(arg.type)]
        pending += [source for source in references if source not in seen]
        seen.update(references)
    return found


def written_arguments(function: Operation) -> set[Value]:
    """Those whose memory the function may change."""
    writes = (op for op in function.walk() if op.signature is None or op.signature.effect == "writes")
    targets = (operand for op in writes for operand in op.operands if _is_reference(operand.type))
    return {arg for target in targets for arg in arguments_behind(target, function)}
