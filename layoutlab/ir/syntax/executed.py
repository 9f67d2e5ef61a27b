"""The signatures and syntax of operations that no pass looks at, and that are known so that they can be run."""

from layoutlab.ir.signatures import declare
from layoutlab.ir.syntax.forms import Draft, Infer, form
from layoutlab.ir.types import I1, INDEX, Shaped, Type

_LISTS = "@static_offsets:mixed:offsets @static_sizes:mixed:sizes @static_strides:mixed:strides"
_FAST = "(? fastmath @fastmath:angled ?)"


def _known(names: str, signature: str, description: str, effect: str = "pure", infer: Infer | None = None) -> None:
    declare(names, signature, effect)
    form(names, description, infer)


def _element(draft: Draft) -> list[Type]:
    return [draft.type("src").element]


def _outer(draft: Draft) -> list[Type]:
    lhs = draft.type("lhs")
    return [lhs.with_shape(lhs.shape + draft.type("rhs").shape) if isinstance(lhs, Shaped) else lhs]


def _shuffled(draft: Draft) -> list[Type]:
    lhs, picks = draft.type("lhs"), draft.attrs["mask"]
    return [lhs.with_shape((len(picks), *lhs.shape[1:])) if isinstance(lhs, Shaped) else lhs]


_known("math.fpowi", "lhs rhs -> 1", f"$lhs , $rhs {_FAST} attrs : T:lhs+result , T:rhs")
_known(
    "math.isnan math.isinf math.isfinite",
    "src -> 1",
    f"$src {_FAST} attrs : T:src",
    infer=lambda draft: [draft.type("src").with_element(I1)],
)
_known("cf.assert", "condition -> 0", "$condition , @msg attrs", "writes")
_known(
    "gpu.shuffle",
    "value offset width -> 2",
    "@mode:word $value , $offset , $width attrs : T:value",
    "reads",
    lambda draft: [draft.type("value"), I1],
)

_known("memref.cast memref.memory_space_cast", "src -> 1", "$src attrs : T:src to T:result")
_known("memref.dim", "src index -> 1", "attrs $src , $index : T:src", infer=lambda draft: [INDEX])
_known("memref.get_global", "-> 1", "@name : T:result attrs")
_known("memref.copy", "src dest -> 0", "$src , $dest attrs : T:src to T:dest", "writes")
_known("memref.subview", "src offsets* sizes* strides* -> 1", f"$src {_LISTS} attrs : T:src to T:result")
_known(
    "memref.reinterpret_cast",
    "src offsets* sizes* strides* -> 1",
    "$src to offset : @static_offsets:mixed:offsets , sizes : @static_sizes:mixed:sizes , "
    "strides : @static_strides:mixed:strides attrs : T:src to T:result",
)
_known("memref.collapse_shape", "src -> 1", "$src @reassociation attrs : T:src into T:result")
_known(
    "memref.expand_shape",
    "src sizes* -> 1",
    "$src @reassociation (? output_shape @static_output_shape:mixed:sizes ?) attrs : T:src into T:result",
)

_known("tensor.empty", "sizes* -> 1", "( $sizes ) attrs : T:result")
_known("tensor.extract", "src indices* -> 1", "$src [ $indices ] attrs : T:src", infer=_element)

_known("vector.fma", "a b c -> 1", "$a , $b , $c attrs : T:a+b+c+result")
_known("vector.reduction", "src acc? -> 1", f"@kind:angled , $src (? , $acc ?) {_FAST} attrs : T:src into T:result")
_known("vector.outerproduct", "lhs rhs acc? -> 1", "$lhs , $rhs (? , $acc ?) attrs : T:lhs , T:rhs", infer=_outer)
_known("vector.extract_strided_slice vector.bitcast", "src -> 1", "$src attrs : T:src to T:result")
_known("vector.insert_strided_slice", "value dest -> 1", "$value , $dest attrs : T:value into T:dest+result")
_known(
    "vector.extractelement", "src indices? -> 1", "$src [ (? $indices : T:indices ?) ] attrs : T:src", infer=_element
)
_known(
    "vector.insertelement",
    "value dest indices? -> 1",
    "$value , $dest [ (? $indices : T:indices ?) ] attrs : T:dest+result",
)
_known("vector.shuffle", "lhs rhs -> 1", "$lhs , $rhs @mask:ints attrs : T:lhs , T:rhs", infer=_shuffled)
_known("vector.interleave", "lhs rhs -> 1", "$lhs , $rhs attrs : T:lhs+rhs -> T:result")
_known("vector.from_elements vector.create_mask", "values* -> 1", "$values attrs : T:result")
_known("vector.constant_mask", "-> 1", "@mask_dim_sizes:ints attrs : T:result")
_known("vector.step", "-> 1", "attrs : T:result")
_known(
    "vector.maskedload",
    "memref indices* mask value -> 1",
    "$memref [ $indices ] , $mask , $value attrs : T:memref , T:mask , T:value into T:result",
    "reads",
)
_known(
    "vector.maskedstore",
    "memref indices* mask value -> 0",
    "$memref [ $indices ] , $mask , $value attrs : T:memref , T:mask , T:value",
    "writes",
)

_known("amdg.in_thread_transpose amdgpu.in_thread_transpose", "src -> 1", "$src attrs : T:src -> T:result")
