"""The layout relations against Triton 3.9: the types that it infers, and the edits that its verifier refuses."""

import gzip
import json
from functools import cache

import pytest

import layoutlab as ll
from layoutlab.ir.core import Operation, Value
from layoutlab.ir.dialects import SIGNATURES
from layoutlab.notations.triton import Blocked, DotOperand, Mma, Slice, layout_of, typed
from layoutlab.semantics.checking.checked_module import CheckedModule
from layoutlab.semantics.checking.erasure import Numbering
from layoutlab.semantics.checking.modules import needs_runs
from layoutlab.semantics.layouts.relation import RELATIONS, shaped
from layoutlab.semantics.layouts.relations import relation_of
from layoutlab.semantics.layouts.verifier import verify_layouts
from tests.oracles import ORACLES, archive, needs_oracles, rows, sample
from tests.semantics.layouts import record
from tests.semantics.layouts.edits import changed

kernels = cache(record.kernels)


def recorded(name):
    with gzip.open(record.HERE / name, "rt") as file:
        return [json.loads(line) for line in file]


# Which operations have one

BEFORE_LAYOUTS = ("affine.", "gpu.", "memref.", "nvgpu.", "vector.")
"""The dialects whose shaped values never have one of Triton's layouts."""
ON_SCALARS = """
cf.assert tt.get_num_programs tt.get_program_id tt.map_elementwise.return tt.reduce.return tt.scan.return
ttg.async_commit_group ttg.async_wait ttg.global_scratch_alloc ttg.predicate_stage ttg.warp_id
ttng.tensormap_create ttng.tensormap_fenceproxy_acquire
amdg.async_tdm_intrinsic_wait amdg.async_tdm_wait amdg.async_wait amdg.cond_barrier
"""


def without_relation():
    return {
        name.replace("amdgpu.", "amdg.")
        for name, signature in SIGNATURES.items()
        if (signature.groups or signature.results != 0)
        and name not in RELATIONS
        and not name.startswith(BEFORE_LAYOUTS)
    }


def test_every_known_operation_on_tensors_or_memdescs_has_a_relation():
    assert without_relation() == set(ON_SCALARS.split())
    assert set(RELATIONS) <= set(SIGNATURES)


def test_an_operation_that_loses_its_relation_is_noticed_and_proves_nothing(monkeypatch):
    before = kernels()["shapes.ttgir"]
    after = before.replace("tensor<64xi32, #flat>", "tensor<64xi32, #ttg.slice<{dim = 0, parent = #rows}>>")
    assert ll.check(ll.parse(before), ll.parse(after)).status == "proved"
    monkeypatch.delitem(RELATIONS, "tt.histogram")
    assert without_relation() - set(ON_SCALARS.split()) == {"tt.histogram"}
    verdict = ll.check(ll.parse(before), ll.parse(after))
    assert verdict.status == "unknown"


def test_our_kernels_are_checked_whole():
    assert [verify_layouts(ll.parse(text)) for text in kernels().values()] == [{}] * 4


# Inference


def parsed_type(text):
    return next(ll.parse(f"%0 = ub.poison : {text}", strict=False).values()).type


def operation(row):
    method, *arguments = row["infer"]
    name, source = method.removeprefix("create_"), parsed_type(row["operand"])
    result = parsed_type(row["result"]) if row["result"] else source.with_shape(source.shape[:-1])
    attrs = (
        {"order": tuple(arguments[0])} if name.endswith("trans") else {"axis": arguments[1]} if "fp4" in name else {}
    )
    return Operation(f"{'ttg' if '_' in name else 'tt'}.{name}", [Value(source)], [result], attrs)


def held(type_, encoding):
    return layout_of(type_.with_encoding(encoding.attribute())).without_copies()


def test_forward_names_the_encoding_that_triton_does():
    """Triton's builder asks about `fp4_to_fp` on the result's shape and its passes on the operand's, so only the maps
    are compared. On a few tiny tensors it parts the two numbers of a byte, and we don't.
    """
    asked = [row for row in recorded("inferred.jsonl.gz") if row["result"] or row["infer"] == ["create_split"]]
    assert len(asked) > 800
    for row in asked:
        op = operation(row)
        ours, theirs = relation_of(op).forward(op, typed(op.operands[0])), typed(op.result)
        if op.name == "ttg.fp4_to_fp":
            pair = tuple(int(dim == op.attrs["axis"]) for dim in range(len(op.result.type.shape)))
            is_right = layout_of(op.result.type).bases["register"][:1] == (pair,)
            assert held(op.result.type, ours) == held(op.result.type, theirs) or not is_right, row
            assert held(op.result.type, ours).bases["register"][0] == pair, row
        else:
            assert ours == (theirs if row["result"] else None), row


def test_backward_undoes_forward():
    for row in sample([row for row in recorded("inferred.jsonl.gz") if row["result"]], 400):
        op = operation(row)
        relation, source = relation_of(op), op.operands[0]
        result = relation.forward(op, typed(source))
        back = relation.backward(op, result)
        if op.name == "tt.split":  # the pair may have been in any two registers
            assert held(op.result.type, relation.forward(op, back)) == held(op.result.type, result), row
        elif back or op.name != "ttg.fp4_to_fp":
            assert held(source.type, back) == held(source.type, typed(source)) if op.name[:3] == "tt." else back, row


def test_what_operands_need():
    shapes, dots = (ll.parse(kernels()[name]) for name in ("shapes.ttgir", "dots.ttgir"))
    mma, blocked = Mma(2, (4, 1), (16, 8)), Blocked((1, 1), (4, 8), (4, 1), (1, 0))

    def needs(op, encoding):
        return relation_of(op).needs(op, encoding)

    [reduce], [expand], [gather] = map(shapes.find, ("tt.reduce", "tt.expand_dims", "tt.gather"))
    assert (needs(reduce, Slice(1, mma)), needs(reduce, Slice(0, mma))) == ({0: mma}, None)
    assert needs(expand, mma) == {0: Slice(1, mma)}
    assert needs(gather, mma) == {1: mma}
    assert needs(dots.find("tt.dot")[0], mma) == {0: DotOperand(0, mma, 2), 1: DotOperand(1, mma, 2), 2: mma}
    assert needs(dots.find("tt.dot")[1], blocked) == {0: DotOperand(0, blocked), 1: DotOperand(1, blocked), 2: blocked}
    assert needs(dots.find("ttg.convert_layout")[0], mma) == {}


def test_a_loop_ties_what_it_carries():
    loop = ll.example("matmul.ttgir").find("scf.for")[0]
    ties = relation_of(loop).ties(loop)
    assert [tie.results[-1] for tie in ties] == shaped(loop.results)
    assert all(tie.sources[0] in loop.operands and tie.sources[1] in loop.body.terminator.operands for tie in ties)


# Edits


@cache
def original(text):
    return CheckedModule(ll.parse(text), Numbering())


def outcome(before, after):
    """What becomes of an edit. It is "vouched for" if a proof or a test could then agree with it."""
    try:
        old, new = original(before), CheckedModule(ll.parse(after, strict=False), original(before).numbering)
    except ll.Error:
        return "refused"
    if old.flaw or new.flaw:
        return "refused"
    return "vouched for" if old.unchecked.keys() == new.unchecked.keys() else "unchecked"


def faults(edits):
    """Triton also reads a few things that mean nothing, or that it then miscompiles. We refuse those."""
    wrong = []
    for row in edits:
        before = kernels()[row["kernel"]]
        found = outcome(before, after := changed(before, row["changes"]))
        if found == ("refused" if row["triton_accepts"] else "vouched for"):
            why = CheckedModule(ll.parse(after, strict=False), Numbering()).flaw or ""
            wrong += (
                []
                if any(word in why for word in ("math.fpowi", "powers of two", "power of two", "must be one of"))
                else [row]
            )
    return wrong


def test_edits_of_our_kernels():
    edits = recorded("edits.jsonl.gz")
    assert min(sum(row["triton_accepts"] is answer for row in edits) for answer in (True, False)) > 100
    assert faults(sample(edits, 300)) == []


def test_fresh_edits_against_the_installed_triton():
    if not pytest.importorskip("triton").__version__.startswith("3.9"):
        pytest.skip("our kernels are in Triton 3.9's spelling")
    assert faults(record.edit_rows(8, seed=3)) == []


def test_edits_of_production_kernels():
    for row in sample(rows("kernels/mutants.jsonl"), 30):
        before = archive("production")[row["file"]]
        after = changed(before, [[row["line"] - 1, row["line"], [row["text"]]]])
        assert outcome(before, after) != ("refused" if row["triton_accepts"] else "vouched for"), row


@needs_oracles
@pytest.mark.parametrize("name", ["index_read_unswizzled", "real_wgmma_view_swizzle", "kwidth_mismatch"])
def test_invalid_pairs_are_refused(name):
    ll.load(ORACLES.parent / "cases" / "pairs" / f"{name}.before.mlir")
    with pytest.raises(ll.Error, match=r"in which it is stored|one kWidth"):
        ll.load(ORACLES.parent / "cases" / "pairs" / f"{name}.after.mlir")


# What goes unchecked

COPY = """
#a = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#b = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @copy(%p: !tt.ptr<i32>) {
    %i = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32, #a>
    %j = ttg.convert_layout %i : tensor<256xi32, #a> -> tensor<256xi32, MIDDLE>
    %k = SECOND %j, %j : tensor<256xi32, MIDDLE>
    %v = ttg.convert_layout %k : tensor<256xi32, MIDDLE> -> tensor<256xi32, #a>
    %s = tt.splat %p : !tt.ptr<i32> -> tensor<256x!tt.ptr<i32>, #a>
    %q = tt.addptr %s, %i : tensor<256x!tt.ptr<i32>, #a>, tensor<256xi32, #a>
    tt.store %q, %v : tensor<256x!tt.ptr<i32>, #a>
    tt.return
  }
}"""
FORKED = "#ttg.forked<{ways = 2}>"


def copy(middle, second="arith.andi"):
    return ll.parse(COPY.replace("MIDDLE", middle).replace("SECOND", second))


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        (("#a",), ("#b",), "proved"),
        (("#a",), ("#b", "arith.ori"), "proved"),
        ((FORKED,), (FORKED,), "proved"),
        (("#a",), (FORKED,), "unknown"),
        ((FORKED,), ("#a",), "unknown"),
        ((FORKED,), (FORKED.replace("2", "4"),), "unknown"),
        (("#a",), (FORKED, "arith.ori"), "unknown"),
        (("#a",), (FORKED, "arith.xori"), "differs"),
    ],
)
def test_neither_a_proof_nor_a_run_vouches_for_a_layout_without_a_map(before, after, status):
    verdict = ll.check(copy(*before), copy(*after))
    assert verdict.status == status
    assert ("no map for #ttg.forked" in verdict.reason) == (status == "unknown")


def test_a_step_with_unchecked_layouts_is_never_tested_together_with_others():
    numbering = Numbering()
    first = CheckedModule(copy("#a"), numbering)
    assert [needs_runs(first, CheckedModule(copy(middle, "arith.ori"), numbering)) for middle in ("#b", FORKED)] == [
        True,
        False,
    ]


BROADCAST = """
#a = #PREFIX.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#b = #PREFIX.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#mma = #PREFIX.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 8]}>
module attributes {"PREFIX.num-warps" = 4 : i32, PREFIX.target = "cuda:80"} {
  tt.func @f(%x: tensor<32x1xf16, #a>) {
    BODY
    tt.return
  }
}"""


@pytest.mark.parametrize(
    ("body", "refused_under", "words"),
    [
        ("%0 = tt.broadcast %x : tensor<32x1xf16, #a> -> tensor<32x32xf16, #b>", "triton_gpu", "before Triton 3.9"),
        ("%0 = ub.poison : tensor<32x32xf16, #PREFIX.dot_op<{opIdx = 0, parent = #mma}>>", "ttg", "needs a kWidth"),
    ],
)
def test_a_module_is_held_to_its_own_release(body, refused_under, words):
    for prefix in ("ttg", "triton_gpu"):
        text = BROADCAST.replace("BODY", body).replace("PREFIX", prefix)
        if prefix == refused_under:
            with pytest.raises(ll.Error, match=words):
                ll.parse(text)
        else:
            assert verify_layouts(ll.parse(text)) == {}


def test_encodings_of_two_releases_in_one_module_are_unchecked():
    module = copy("#ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>")
    assert verify_layouts(module) == {}
    module = copy("#triton_gpu.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>")
    assert {"is spelt as in Triton" in reason for reason in verify_layouts(module).values()} == {True}
