"""The syntax of Triton's operations, from 2.1 to 3.9."""

from layoutlab.ir.signatures import EXTERNS, TRITON_CASTS
from layoutlab.ir.syntax.forms import Draft, form
from layoutlab.ir.types import Opaque, Pointer, Type

TOKEN = Opaque("!ttg.async.token")
_CACHE = "(? cacheModifier = @cache:enum ?) (? evictionPolicy = @evict:enum ?)"
_RESHAPERS = "tt.splat tt.broadcast tt.expand_dims tt.trans tt.view ttg.convert_layout "


def loaded_type(pointer: Type) -> Type:
    """What a load through a pointer, a tensor of pointers or a block pointer gives."""
    element = pointer.element
    return pointer.with_element(element.pointee) if isinstance(element, Pointer) else pointer


def _tokens(draft: Draft) -> list[Type]:
    return [TOKEN] * min(draft.result_count, 1)


def _unsplat(draft: Draft) -> list[Type]:
    return [draft.type("src").element]


form("tt.make_range", "attrs : T:result")
form("tt.get_program_id tt.get_num_programs", "@axis:enum attrs : T:result")
form("tt.get_program_id tt.get_num_programs", "attrs : T:result")
form(_RESHAPERS + TRITON_CASTS, "$src attrs : T:src -> T:result")
form(_RESHAPERS + "tt.reshape", "$src attrs : F", era="triton2")
form("tt.fp_to_fp", "$src attrs , rounding = @rounding:enum : T:src -> T:result")
form("tt.unsplat", "$src attrs : T:src", _unsplat)
form(
    "tt.reshape",
    "$src (? allow_reorder @allow_reorder:unit ?) (? efficient_layout @efficient_layout:unit ?) attrs "
    ": T:src -> T:result",
)
form("tt.addptr", "$ptr , $offset attrs : T:ptr+result , T:offset")
form("tt.cat tt.join", "$lhs , $rhs attrs : T:lhs+rhs -> T:result")
form("tt.cat", "$lhs , $rhs attrs : F", era="triton2")
form("tt.split", "$src attrs : T:src -> T:result", lambda draft: draft.types["result"] * 2)
form("tt.gather", "$src [ $indices ] attrs : F")
form("tt.histogram", "$src (? , $mask ?) attrs : T:src -> T:result")
form("tt.clampf", "$a , $b , $c , propagateNan = @propagateNan:word attrs : T:a+b+c+result")
form("tt.dot", "$a , $b , $c (? , inputPrecision = @inputPrecision:enum ?) attrs : T:a * T:b -> T:c+result")
form("tt.reduce.return tt.scan.return", "$values attrs : L:values")
form("tt.load", f"$ptr (? , $mask ?) (? , $other ?) {_CACHE} attrs : T:ptr", lambda d: [loaded_type(d.type("ptr"))])
form("tt.load", "$ptr (? , $mask ?) (? , $other ?) attrs : T:result", era="triton2")
form("tt.load", "$ptr (? , $mask ?) (? , $other ?) attrs : T:ptr -> T:result")
form("tt.store", f"$ptr , $value (? , $mask ?) {_CACHE} attrs : T:ptr")
form("tt.store", "$ptr , $value (? , $mask ?) attrs : T:value", era="triton2")
form("tt.store", "$ptr , $value (? , $mask ?) attrs : T:ptr , T:value")
form("tt.atomic_rmw", "@atomic_rmw_op:enum , @sem:enum , @scope:enum , $ptr , $value (? , $mask ?) attrs : F")
form("tt.atomic_cas", "@sem:enum , @scope:enum , $ptr , $compare , $value attrs : F")
form("tt.make_tensor_ptr", "$base , _[ $shape ] , _[ $strides ] , _[ $offsets ] attrs : P:result")
form("tt.advance", "$ptr , _[ $offsets ] attrs : P:ptr+result")
form("tt.descriptor_load", f"$desc [ $indices ] {_CACHE} attrs : T:desc -> T:result")
form("tt.descriptor_store", "$desc [ $indices ] , $value attrs : T:desc , T:value")
form("tt.descriptor_reduce", "@kind:enum , $desc [ $indices ] , $value attrs : T:desc , T:value")
form("tt.descriptor_gather", "$desc [ $rows , $column ] attrs : F")
form("tt.descriptor_scatter", "$desc [ $rows , $column ] , $value attrs : T:desc , T:rows , T:column , T:value")
form(EXTERNS, "$srcs attrs : F")
form("tt.elementwise_inline_asm", "@asm_string attrs (? $srcs : L:srcs ?) -> L:result")
form("tt.assert", "$condition , @message attrs : T:condition")
form("tt.assert", "$condition , @message , @file , @func , @line:int attrs : T:condition")
form("tt.print", "@prefix attrs (? : $values : L:values ?)")

form("ttg.memdesc_trans ttg.memdesc_reshape", "$src attrs : T:src -> T:result")
form("ttg.memdesc_index", "$src [ $index ] attrs : T:src -> T:result")
form("ttg.memdesc_subview", "$src [ $offsets ] attrs : T:src -> T:result")
form("ttg.memdesc_subslice", "$src @offsets:ints attrs : T:src -> T:result")
form(
    "ttg.extract_slice",
    "$src @static_offsets:mixed:offsets @static_sizes:mixed:sizes @static_strides:mixed:strides attrs "
    ": T:src to T:result",
)
form("ttg.alloc_tensor", "attrs : T:result")
form("ttg.local_alloc", "$src attrs : F")
form("ttg.local_load", "$src (? token $token ?) attrs : T:src -> T:result")
form("ttg.local_store", "$src , $dest attrs : T:src -> T:dest")
form("ttg.local_dealloc", "$src attrs : T:src")
form("ttg.insert_slice_async", "$src , $dest , $index (? , $mask ?) (? , $other ?) attrs : T:src -> T:dest+result")
form(
    "ttg.async_copy_global_to_local",
    f"$src , $dest (? mask $mask ?) (? other $other ?) {_CACHE} attrs : T:src -> M:dest",
    lambda draft: [TOKEN],
)
form("ttg.async_commit_group", "(? tokens $tokens ?) attrs", _tokens)
form("ttg.async_commit_group ttg.async_wait", "$tokens attrs", _tokens)
form("ttg.barrier", "@addrSpace:word attrs")
form("ttng.fence_async_shared", "attrs")
form("ttng.warp_group_dot", "$a , $b , $c (? , $use_c ?) attrs : T:a * T:b -> T:c+result")
form("ttng.warp_group_dot_wait", "$inputs attrs : L:inputs+result")

_BUFFER = "(? cacheModifier = @cache:enum ?) (? stride = $stride ?) attrs"
for _pointer in ("T:ptr ->", ""):
    form(
        "amdg.buffer_load amdgpu.buffer_load",
        f"$ptr [ $offsets ] (? , $mask ?) (? , $other ?) {_BUFFER} : {_pointer} T:result",
    )
    form(
        "amdg.buffer_store amdgpu.buffer_store",
        f"$value , $ptr [ $offsets ] (? , $mask ?) {_BUFFER} : {_pointer} T:value",
    )
    form(
        "amdg.buffer_atomic_rmw amdgpu.buffer_atomic_rmw",
        "@atomic_rmw_op:enum , @sem:enum , @scope:enum , $value , $ptr [ $offsets ] (? , $mask ?) "
        f"{_BUFFER} : {_pointer} T:value+result",
    )
