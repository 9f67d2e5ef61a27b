"""What execution ignores can't agree: claims, globals, the order of atomics, prints, assertions and a buffer's end."""

import numpy as np
import pytest

import layoutlab as ll
from tests.semantics.snippets import edited, function, kernel

COPY = "%v = tt.load %px, %mask, %zeros : $P\n%w = arith.addf %v, %v : $F\ntt.store %po, %w, %mask : $P\n"
UPSTREAM = "%i = arith.addi %starts, %range", "%i = arith.addi %range, %starts"
"""A right rewrite that makes all later values look new."""


def hint(key, number):
    return f"{{tt.{key} = dense<{number}> : tensor<1xi32>}}"


def status(before, after):
    return ll.check(before, after).status


@pytest.mark.parametrize(
    ("old", "new", "named", "may_be_dropped"),
    [
        ("%n: i32", "%n: i32 {tt.divisibility = 16 : i32}", "%n of @k has tt.divisibility = 16", True),
        ("%x: !tt.ptr<f32>", "%x: !tt.ptr<f32> {tt.pointer_range = 32 : i32}", "tt.pointer_range", True),
        ("%x: !tt.ptr<f32>", "%x: !tt.ptr<f32> {llvm.noalias}", "llvm.noalias", True),
        ("%pid, %size :", f"%pid, %size {hint('divisibility', 32)} :", "tt.divisibility = 32", True),
        ("tt.splat %n :", f"tt.splat %n {hint('contiguity', 4)} :", "tt.contiguity = 4", True),
        ("%i, %ns :", f"%i, %ns {hint('constancy', 4)} :", "tt.constancy = 4", True),
        ("%v, %v :", "%v, %v fastmath<nsz> :", "fast-math flag nsz", True),
        ("%mask, %zeros :", "%mask, %zeros {fork.wraps = 3 : i32} :", "fork.wraps", False),
        ("%n: i32", "%n: i32 {fork.small}", "fork.small", False),
    ],
)
def test_an_invented_claim_is_named(old, new, named, may_be_dropped):
    plain = kernel(COPY)
    claiming = edited(edited(plain, *UPSTREAM), old, new)
    verdict = ll.check(plain, claiming)
    assert verdict.status == "unknown" and named in verdict.reason
    assert ll.check(claiming, plain).agrees == may_be_dropped


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("%pid, %size :", f"%pid, %size {hint('divisibility', 16)} :"),
        ("%starts, %range :", f"%starts, %range {hint('contiguity', 16)} :"),
        ("%mask, %zeros :", "%mask, %zeros evictionPolicy = evict_last {loop.stage = 1 : i32} :"),
    ],
)
def test_a_hint_that_is_true_or_harmless_agrees(old, new):
    assert ll.check(kernel(COPY), edited(kernel(COPY), old, new)).agrees


def test_a_hint_may_not_move_to_another_value_nor_win_a_merge():
    body = "%a = arith.addi %n, %n A : i32\n%b = arith.addi %n, SECOND B : i32\n%r = arith.xori %a, LAST : i32\n"

    def made(a="", b="", second="%m", last="%b"):
        text = body.replace("SECOND", second).replace("LAST", last).replace(" A ", f" {a} ").replace(" B ", f" {b} ")
        return function("%n: i32, %m: i32", text, "i32")

    claim = hint("divisibility", 8)
    assert status(made(a=claim), made(b=claim)) == "unknown"
    assert status(made(a=claim, second="%n"), made(a=claim, last="%a")) == "unknown"
    assert ll.check(made(b=claim, second="%n"), made(last="%a")).agrees


def test_a_flag_or_an_assumption_is_accepted_only_if_no_input_breaks_it():
    wide = "%w = arith.extui %a : i8 to i32\n%r = arith.addi %w, %w FLAG : i32\n"
    plain, flagged = (function("%a: i8", wide.replace("FLAG", flag), "i32") for flag in ("", "overflow<nsw>"))
    assert ll.check(plain, flagged).agrees
    assert not ll.check(kernel(COPY), edited(kernel(COPY), "%pid, %size :", "%pid, %size overflow<nsw> :")).agrees
    bound = "%c = arith.constant 7654321 : i32\n%p = arith.cmpi ne, %n, %c : i32\nllvm.intr.assume %p : i1\n"
    verdict = ll.check(kernel(COPY), kernel(bound + COPY))
    assert (verdict.status, verdict.counterexample.args["n"]) == ("differs", 7654321)
    assert ll.check(kernel(bound + COPY), edited(kernel(bound + COPY), *UPSTREAM)).agrees


def test_erasure_skips_no_attribute_that_it_does_not_know():
    before = ll.run(ll.example("matmul"), "convert-triton-to-tritongpu").result
    source = before.find("ttg.convert_layout")[0].operands[0]
    for old, new in [
        ("attributes {", 'attributes {"ttg.ftz" = true, '),
        (f"layout {source} :", f"layout {source} {{lossy}} :"),
    ]:
        assert status(before, edited(before, old, new)) == "unknown"


READ = "%c0 = arith.constant 0 : index\n%pad = arith.constant 0.0 : f32\n%r = vector.transfer_read %m[AT], %pad SAID : "


@pytest.mark.parametrize(("at", "agrees"), [("%c0", True), ("%i", False)])
def test_in_bounds_needs_constants_that_show_it(at, agrees):
    text = READ.replace("AT", at) + "memref<4096xf32>, vector<4xf32>"
    said = ("", "{in_bounds = [true]}")
    modules = (function("%m: memref<4096xf32>, %i: index", text.replace("SAID", one), "vector<4xf32>") for one in said)
    assert ll.check(*modules).agrees == agrees


@pytest.mark.parametrize(
    ("old", "new", "agrees"),
    [
        ("memref.global @g : memref<i32> = dense<1>", "memref.global @g : memref<i32> = dense<2>", False),
        ("func.func private @h(i32)", "func.func private @h(i32 {llvm.signext})", False),
        ("memref.global @g : memref<i32> = dense<1>", "", False),
        ("", "fork.configure {mode = 1}", False),
        ("func.func private @h(i32)", "", True),
    ],
)
def test_what_stands_beside_the_functions_counts(old, new, agrees):
    modules = (ll.parse(f"{text}\nfunc.func @f(%a: i32) -> i32 {{ return %a : i32 }}") for text in (old, new))
    assert ll.check(*modules).agrees == agrees


FLAG = "%one = arith.constant 1 : i32\n%true = arith.constant true\n"
PARTS = {
    "put": "tt.store %po, %zeros : $P",
    "signal": "%old = tt.atomic_rmw exch, ORDER, %flag, %one, %true : (!tt.ptr<i32>, i32, i1) -> i32",
    "get": "%v = tt.load %px : $P",
    "use": "tt.store %seen, %old : !tt.ptr<i32>\ntt.store %po, %v : $P",
    "plain": "%old = tt.load %flag : !tt.ptr<i32>\ntt.store %flag, %one : !tt.ptr<i32>",
    "poll": "%a = tt.load %flag {isVolatile = true} : !tt.ptr<i32>",
    "again": "%b = tt.load %flag {isVolatile = true} : !tt.ptr<i32>\ntt.store %seen, %b : !tt.ptr<i32>",
    "same": "tt.store %seen, %a : !tt.ptr<i32>",
    "sink": "tt.store %po, %v : $P",
    "peek": "%unused = tt.load %px : $P",
}


def program(parts, order="acq_rel, gpu"):
    body = FLAG + "\n".join(PARTS[part] for part in parts.split()).replace("ORDER", order)
    return kernel(body, "%flag: !tt.ptr<i32>, %seen: !tt.ptr<i32>")


@pytest.mark.parametrize(
    ("strong", "weak"),
    [("acq_rel, sys", "acq_rel, gpu"), ("acq_rel, gpu", "release, gpu"), ("acquire, cta", "relaxed, cta")],
)
def test_an_atomic_may_only_get_stronger(strong, weak):
    verdict = ll.check(program("put signal", strong), program("put signal", weak))
    assert verdict.status == "unknown" and "has a weaker" in verdict.reason
    assert ll.check(program("put signal", weak), program("put signal", strong)).agrees


@pytest.mark.parametrize(
    ("before", "after", "order", "named"),
    [
        ("put signal", "signal put", "release, gpu", "has moved across"),
        ("put signal", "signal put", "relaxed, gpu", None),
        ("signal put", "put signal", "release, gpu", None),
        ("signal get use", "get signal use", "acquire, gpu", "has moved across"),
        ("signal get sink", "get signal sink", "acq_rel, gpu", None),
        ("get signal use peek", "get signal use", "acquire, gpu", None),
        ("put signal", "put plain", "relaxed, gpu", "was made plain"),
        ("poll again", "poll same", "", "merged"),
        ("poll same", "poll again", "", "repeats"),
    ],
)
def test_accesses_keep_their_order_around_atomics(before, after, order, named):
    verdict = ll.check(program(before, order), program(after, order))
    assert verdict.agrees if named is None else verdict.status == "unknown" and named in verdict.reason


A, B = (f'tt.print "{name}" {{hex = false, isSigned = array<i32: 1>}} : %{name} : $I\n' for name in ("i", "ns"))


@pytest.mark.parametrize(
    "after",
    [A, A + B + B, B + A, A + B.replace('"ns"', '"n"'), A + B.replace("%ns", "%i"), A + B.replace("false", "true")],
)
def test_prints_are_behaviour(after):
    assert status(kernel(A + B), kernel(after)) == "differs"


def test_the_same_prints_agree():
    assert ll.check(kernel(A + B), edited(kernel(A + B), *UPSTREAM)).agrees
    bodies = (f"%s = arith.{name} %a, %a : i32\nvector.print %s : i32" for name in ("addi", "muli"))
    assert "what vector.print" in ll.check(*(function("%a: i32", body) for body in bodies)).reason


GUARD = '%c = arith.constant 900000 : i32\n%p = arith.cmpi slt, %n, %c : i32\ncf.assert %p, "too long"\n'


@pytest.mark.parametrize(
    ("after", "wanted"),
    [
        ("", "differs"),
        (GUARD.replace("slt", "sle"), "differs"),
        (GUARD.replace("900000", "899999"), "differs"),
        (GUARD.replace("long", "short"), "differs"),
        (GUARD.replace("slt", "sle").replace("900000", "899999"), "agrees"),
        (GUARD.replace("slt, %n, %c", "sgt, %c, %n"), "agrees"),
    ],
)
def test_assertions_are_behaviour(after, wanted):
    before, after = (function("%n: i32", guard, "i32", "%n") for guard in (GUARD, after))
    verdict = ll.check(before, after)
    assert ("agrees" if verdict.agrees else verdict.status) == wanted


def test_an_assertion_stays_above_the_store_that_it_guards():
    assert "writes to %out before" in ll.check(kernel(GUARD + COPY), kernel(COPY + GUARD)).reason
    doubled = COPY.replace("%w = arith.addf %v, %v", "%two = arith.constant dense<2.0> : $F\n%w = arith.mulf %v, %two")
    assert ll.check(kernel(GUARD + COPY), kernel(GUARD.replace("slt, %n, %c", "sgt, %c, %n") + doubled)).agrees


def test_an_assertion_on_loaded_data_may_not_be_dropped():
    guard = '%c = arith.constant dense<1.0e9> : $F\n%p = arith.cmpf olt, %v, %c : $F\ntt.assert %p, "huge" : $B'
    assert not ll.check(kernel(COPY + guard), kernel(COPY)).agrees


BUFFER = "%v = amdg.buffer_load %x[%i] : !tt.ptr<f32> -> $F\ntt.store %po, %v : $P"
POINTERS = "%v = tt.load %px : $P\ntt.store %po, %v : $P"


def test_a_buffer_ends_at_2_gib():
    assert status(kernel(POINTERS), kernel(BUFFER)) == "differs"
    small = "%x: !tt.ptr<f32>", "%x: !tt.ptr<f32> {tt.pointer_range = 32 : i32}"
    assert ll.check(edited(kernel(POINTERS), *small), edited(kernel(BUFFER), *small)).agrees


def test_what_lies_before_a_buffer_reads_as_zero_and_is_not_written():
    body = """%mid = tt.addptr %x, %size : !tt.ptr<f32>, i32
        %back = arith.subi %range, %ns : $I
        %ones = arith.constant dense<1.0> : $F
        %v = amdg.buffer_load %mid[%back] : !tt.ptr<f32> -> $F
        tt.store %po, %v : $P
        amdg.buffer_store %ones, %mid[%back] : !tt.ptr<f32> -> $F"""
    x, out = np.full(32, 7, np.float32), np.zeros(16, np.float32)
    ll.execute(kernel(body), [x, out, 3])
    assert out.tolist() == [0] * 3 + [7] * 13
    assert x.tolist() == [7] * 16 + [1] * 13 + [7] * 3


def test_a_copy_may_claim_only_the_contiguity_that_the_pointers_have():
    small = "%x: !tt.ptr<f32>", "%x: !tt.ptr<f32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}"
    before = edited(kernel(POINTERS), *small)
    for run, agrees in ((4, True), (8, False)):
        after = edited(kernel(BUFFER.replace("[%i]", f"[%i] {{contiguity = {run} : i32}}")), *small)
        assert ll.check(before, after).agrees == agrees


def test_an_offset_that_leads_into_another_argument_breaks_a_pointer_range():
    text = "CAST\n%p = tt.addptr %y, OFFSET\n%v = tt.load %p : !tt.ptr<f32>\ntt.store %out, %v : !tt.ptr<f32>"
    wide = text.replace("CAST", "").replace("OFFSET", "%far : !tt.ptr<f32>, i64")
    narrow = text.replace("CAST", "%cut = arith.trunci %far : i64 to i32").replace("OFFSET", "%cut : !tt.ptr<f32>, i32")
    modules = [kernel(body, "%y: !tt.ptr<f32> {tt.pointer_range = 32 : i32}, %far: i64") for body in (wide, narrow)]
    assert "outside the tt.pointer_range of %y" in ll.check(*modules, {"far": -(2**43)}).reason
    assert ll.check(*modules).agrees


@pytest.mark.parametrize(("old", "new", "agrees"), [(16, 12, False), (16, 8, True), (24, 12, True), (12, 8, False)])
def test_a_smaller_hint_is_new_unless_it_divides_the_old_one(old, new, agrees):
    before, after = (kernel(COPY, f"%m: i32 {{tt.divisibility = {number} : i32}}") for number in (old, new))
    assert ll.check(before, after).agrees == agrees


def test_a_public_function_may_not_become_private():
    public = kernel(COPY)
    private = edited(public, "tt.func @k", "tt.func private @k")
    assert "@k is private only in the second module" in ll.check(public, private).reason
    assert ll.check(private, public).agrees


def test_a_memref_is_freed_once():
    free = "memref.dealloc %m : memref<4xi32>\n"
    once, twice = (function("%r: i32", "%m = memref.alloc() : memref<4xi32>\n" + free * n, "i32") for n in (1, 2))
    verdict = ll.check(once, twice)
    assert verdict.status == "differs" and "has been freed already" in verdict.reason
