"""TritonNvidiaGPU: warp-group dots, TMA, mbarriers and clusters. Tensor memory is in `ttng_tensor_memory.py`."""

from layoutlab.ir.declaration import declare, in_dialect
from layoutlab.ir.dialects.common import dot, on_memdescs, same_tensor
from layoutlab.ir.dialects.tt import ARROW
from layoutlab.ir.dialects.tt_memory import CACHE, ROWS, TILE, fills_block

_DOT = "$a , $b , $c (? , $use_c ?) attrs : T:a * T:b -> T:c+result"
declare("ttng.warp_group_dot ttng.dot_async", "a b c use_c? -> 1", _DOT, effect="reads", rule=dot)
_WAIT = "$inputs attrs : L:inputs+result"
declare("ttng.warp_group_dot_wait", "inputs* -> *", _WAIT, effect="writes")
declare("ttng.dot_wait", "inputs* -> *", _WAIT, "attrs", effect="writes")
declare("ttng.packed_arith", "srcs* -> 1", "@op_kind:word $srcs attrs : F")

_FENCES = "fence_async_shared fence_mbarrier_init_release_cluster cluster_arrive cluster_wait cluster_barrier"
declare(in_dialect("ttng", f"{_FENCES} async_tma_store_wait"), "-> 0", "attrs", effect="writes")


def on_barrier(names: str, signature: str, words: str, more_types: str = "") -> None:
    """Declare operations whose first operand is an mbarrier."""
    syntax = f"$barrier {words} : T:barrier {more_types}"
    declare(names, f"barrier {signature}", syntax, effect="writes", rule=on_memdescs("barrier"))


on_barrier("ttng.init_barrier", "-> 0", ", @count:int attrs")
on_barrier("ttng.inval_barrier ttng.async_copy_mbarrier_arrive", "-> 0", "attrs")
on_barrier("ttng.barrier_expect", "pred -> 0", ", @size:int attrs , $pred")
on_barrier("ttng.arrive_barrier", "pred? -> 0", ", @count:int (? , $pred ?) attrs")
on_barrier(
    "ttng.wait_barrier", "phase pred? deps* -> 0", ", $phase (? , $pred ?) (? deps $deps ?) attrs", "(? , L:deps ?)"
)
on_barrier("ttng.tc_gen5_commit", "pred? descs* -> 0", "(? , $pred ?) (? descs $descs ?) attrs", "(? , L:descs ?)")
_STORE = "$src , $dest , $barrier attrs : T:src -> T:dest , T:barrier"
declare("ttng.async_shared_store", "src dest barrier -> 0", _STORE, effect="writes", rule=same_tensor("src", "dest"))

_SIGNALLING, _OUT = "$dest , $barrier , $pred", f"{TILE} $src attrs : T:desc , T:src"
declare(
    "ttng.async_tma_copy_global_to_local",
    "desc indices* offsets* barrier dest pred -> 0",
    f"{TILE} (? offsets = _[ $offsets ] ?) {_SIGNALLING} {CACHE} attrs : T:desc , T:barrier -> T:dest",
    effect="writes",
    rule=fills_block("dest"),
)
declare("ttng.async_tma_copy_local_to_global", "desc indices* src -> 0", _OUT, effect="writes", rule=fills_block("src"))
declare(
    "ttng.async_tma_reduce", "desc indices* src -> 0", f"@kind:enum , {_OUT}", effect="writes", rule=fills_block("src")
)
declare(
    "ttng.async_tma_gather",
    "desc rows column barrier dest pred -> 0",
    f"{ROWS} {_SIGNALLING} attrs : T:desc , T:rows , T:column , T:barrier , T:dest , T:pred",
    effect="writes",
    rule=on_memdescs("barrier", "dest"),
)
_SCATTER = f"{ROWS} $src attrs : T:desc , T:rows , T:column , T:src"
declare("ttng.async_tma_scatter", "desc rows column src -> 0", _SCATTER, effect="writes", rule=on_memdescs("src"))

declare("ttng.reinterpret_tensor_descriptor", "src -> 1", "$src attrs : T:src to T:result")
declare("ttng.tensormap_fenceproxy_acquire", "desc -> 0", "$desc attrs : T:desc", effect="writes")
declare(
    "ttng.tensormap_create",
    "desc base box* shape* strides* element_strides* -> 0",
    "$desc , $base , _[ $box ] , _[ $shape ] , _[ $strides ] , _[ $element_strides ] attrs : F",
    effect="writes",
)

# Cluster launch control: a program takes over the work of one that has not started.
_CANCEL = "$dest , $barrier attrs : T:dest , T:barrier"
declare("ttng.clc_try_cancel", "dest barrier -> 0", _CANCEL, effect="writes", rule=on_memdescs("dest", "barrier"))
declare("ttng.clc_try_cancel_sync", "-> 1", "attrs : T:result", effect="writes")
declare("ttng.clc_load_result", "src -> 1", ARROW, effect="reads", rule=on_memdescs("src"))
declare("ttng.clc_is_canceled", "src -> 1", ARROW)
declare("ttng.clc_get_program_id", "src -> 1", "$src , @dim:enum attrs : T:src -> T:result")
