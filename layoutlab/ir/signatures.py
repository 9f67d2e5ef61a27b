"""What each known operation takes and gives, and whether it touches memory.

A signature names the operand groups in order (`?`: optional, `*`: any number), then the count of results
(`*`: any number), then that of regions. "ptr mask? other? -> 1" lets a rule ask for `op.operand("mask")`.
"""

from typing import NamedTuple


class Signature(NamedTuple):
    groups: tuple[tuple[str, str], ...]
    results: int | None
    regions: int
    effect: str

    def plain_sizes(self, count: int) -> tuple[int, ...]:
        """How `count` operands fall into the groups when nothing says otherwise: earlier groups fill first."""
        spare, sizes = max(0, count - sum(not quantity for _, quantity in self.groups)), []
        for _, quantity in self.groups:
            extra = spare if quantity == "*" else min(spare, 1) if quantity else 0
            spare -= extra
            sizes.append(extra if quantity else 1)
        return tuple(sizes)


SIGNATURES: dict[str, Signature] = {}


def declare(names: str, signature: str, effect: str = "pure") -> None:
    """`effect` is "pure", "reads" (removable when unused), "writes", "ends" (a terminator) or "regions" (theirs)."""
    operands, _, outputs = signature.partition("->")
    groups = tuple((word.rstrip("?*"), word[-1] if word[-1] in "?*" else "") for word in operands.split())
    results, regions = [*outputs.split(), "0"][:2]
    for name in names.split():
        SIGNATURES[name] = Signature(groups, None if results == "*" else int(results), int(regions), effect)


def _in(dialect: str, names: str) -> str:
    return " ".join(f"{dialect}.{name}" for name in names.split()) + " "


INTEGER_BINARY = (
    _in(
        "arith",
        "addi subi muli divsi divui ceildivsi ceildivui floordivsi remsi remui andi ori xori shli shrsi shrui "
        "maxsi maxui minsi minui",
    )
    + _in("math", "ipowi")
    + _in("tt", "mulhiui")
)
FLOAT_BINARY = (
    _in("arith", "addf subf mulf divf remf maxf minf maximumf minimumf maxnumf minnumf")
    + _in("math", "atan2 copysign powf")
    + _in("tt", "precise_divf")
)
INTEGER_UNARY = _in("math", "absi ctlz cttz ctpop")
FLOAT_UNARY = (
    _in(
        "math",
        "absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor log log10 log1p log2 "
        "round roundeven rsqrt sin sinh sqrt tan tanh trunc",
    )
    + "arith.negf tt.precise_sqrt "
)
ARITH_CASTS = _in("arith", "extf truncf extsi extui trunci sitofp uitofp fptosi fptoui index_cast index_castui bitcast")
TRITON_CASTS = _in("tt", "bitcast int_to_ptr ptr_to_int fp_to_fp")
COMPARISONS = "arith.cmpi arith.cmpf ttg.cmpi ttg.cmpf "
SELECTS = "arith.select ttg.select "
EXTERNS = _in("tt", "pure_extern_elementwise impure_extern_elementwise extern_elementwise")
FUNCTIONS = "func.func tt.func util.func gpu.func "
RETURNS = "func.return tt.return util.return gpu.return "
CALLS = "func.call tt.call util.call "
CAST = "builtin.unrealized_conversion_cast"

ELEMENTWISE = frozenset(
    (
        INTEGER_BINARY + FLOAT_BINARY + INTEGER_UNARY + FLOAT_UNARY + ARITH_CASTS + TRITON_CASTS + COMPARISONS
        + SELECTS + EXTERNS + "math.fma tt.clampf tt.addptr arith.mului_extended arith.mulsi_extended"
    ).split()
)  # fmt: skip
"""Each element of the result depends only on the same element of the operands."""

declare(INTEGER_BINARY + FLOAT_BINARY + COMPARISONS, "lhs rhs -> 1")
declare(INTEGER_UNARY + FLOAT_UNARY + ARITH_CASTS + TRITON_CASTS, "src -> 1")
declare(SELECTS, "condition true false -> 1")
declare("math.fma tt.clampf", "a b c -> 1")
declare("arith.mului_extended arith.mulsi_extended", "lhs rhs -> 2")
declare("arith.constant ub.poison gpu.lane_id", "-> 1")
declare(CAST, "inputs* -> *")

declare("builtin.module " + FUNCTIONS, "-> 0 1", "writes")
declare(RETURNS + "scf.yield tt.reduce.return tt.scan.return", "values* -> 0", "ends")
declare(CALLS, "values* -> *", "writes")
declare("scf.for", "lower upper step inits* -> * 1", "regions")
declare("scf.if", "condition -> * 2", "regions")
declare("scf.while", "inits* -> * 2", "regions")
declare("scf.condition", "condition values* -> 0", "ends")
declare("cf.br", "values* -> 0", "ends")
declare("cf.cond_br", "condition true* false* -> 0", "ends")

declare("affine.apply affine.min affine.max", "values* -> 1")
declare("memref.alloc memref.alloca", "sizes* -> 1", "reads")
declare("memref.dealloc", "memref -> 0", "writes")
declare("memref.load vector.load", "memref indices* -> 1", "reads")
declare("memref.store vector.store", "value memref indices* -> 0", "writes")
declare("vector.broadcast vector.splat vector.shape_cast vector.transpose", "src -> 1")
declare("vector.extract", "src indices* -> 1")
declare("vector.insert", "value dest indices* -> 1")
declare("vector.contract", "lhs rhs acc -> 1")
declare("vector.multi_reduction", "src acc -> 1")
declare("vector.transfer_read", "source indices* padding mask? -> 1", "reads")
declare("vector.transfer_write", "value dest indices* mask? -> *", "writes")
declare("nvgpu.ldmatrix", "memref indices* -> 1", "reads")
declare("nvgpu.mma.sync", "a b c -> 1")
declare("gpu.barrier ttg.barrier ttng.fence_async_shared", "-> 0", "writes")

declare(_in("tt", "make_range get_program_id get_num_programs"), "-> 1")
declare(_in("tt", "splat unsplat broadcast expand_dims trans reshape view"), "src -> 1")
declare("tt.addptr", "ptr offset -> 1")
declare("tt.cat tt.join", "lhs rhs -> 1")
declare("tt.split", "src -> 2")
declare("tt.gather", "src indices -> 1")
declare("tt.histogram", "src mask? -> 1")
declare("tt.dot", "a b c -> 1")
declare("tt.reduce tt.scan", "srcs* -> * 1", "regions")
declare("tt.load", "ptr mask? other? -> 1", "reads")
declare("tt.store", "ptr value mask? -> 0", "writes")
declare("tt.atomic_rmw", "ptr value mask? -> 1", "writes")
declare("tt.atomic_cas", "ptr compare value -> 1", "writes")
declare("tt.make_tensor_ptr", "base shape* strides* offsets* -> 1")
declare("tt.descriptor_load", "desc indices* -> 1", "reads")
declare("tt.descriptor_store tt.descriptor_reduce", "desc value indices* -> 0", "writes")
declare("tt.descriptor_gather", "desc rows column -> 1", "reads")
declare("tt.descriptor_scatter", "desc rows column value -> 0", "writes")
declare("tt.advance", "ptr offsets* -> 1")
declare("tt.pure_extern_elementwise", "srcs* -> 1")
declare("tt.extern_elementwise tt.impure_extern_elementwise", "srcs* -> 1", "writes")
declare("tt.elementwise_inline_asm", "srcs* -> *", "writes")
declare("tt.assert", "condition -> 0", "writes")
declare("tt.print", "values* -> 0", "writes")

declare(_in("ttg", "convert_layout memdesc_trans memdesc_reshape memdesc_subslice"), "src -> 1")
declare("ttg.memdesc_index", "src index -> 1")
declare("ttg.memdesc_subview", "src offsets* -> 1")
declare("ttg.extract_slice", "src offsets* sizes* strides* -> 1")
declare("ttg.alloc_tensor", "-> 1", "reads")
declare("ttg.local_alloc", "src? -> 1", "reads")
declare("ttg.local_load", "src token? -> 1", "reads")
declare("ttg.local_store", "src dest -> 0", "writes")
declare("ttg.local_dealloc", "src -> 0", "writes")
declare("ttg.insert_slice_async", "src dest index mask? other? -> 1", "writes")
declare("ttg.async_copy_global_to_local", "src dest mask? other? -> 1", "writes")
declare("ttg.async_commit_group ttg.async_wait", "tokens* -> *", "writes")
declare("ttng.warp_group_dot", "a b c use_c? -> 1", "reads")
declare("ttng.warp_group_dot_wait", "inputs* -> *", "writes")
declare("amdg.buffer_load amdgpu.buffer_load", "ptr offsets stride? mask? other? -> 1", "reads")
declare("amdg.buffer_store amdgpu.buffer_store", "value ptr offsets stride? mask? -> 0", "writes")
declare("amdg.buffer_atomic_rmw amdgpu.buffer_atomic_rmw", "value ptr offsets stride? mask? -> 1", "writes")
