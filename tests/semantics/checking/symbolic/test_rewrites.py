"""Right rewrites of arithmetic are proved, and wrong ones that small data can't show are separated."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import layoutlab as ll
from tests.semantics.snippets import edited, function, kernel

CONSTANTS = (-1, 0, 1, 2, 3, 7, 8, 15, 16, 32, 255, 1000, 4096, 70000)


def constants(type_, splat="{}"):
    names = (f"%{'k' if type_ == '$I' else 'c'}{number}".replace("-", "m") for number in CONSTANTS)
    lines = zip(names, map(splat.format, CONSTANTS), strict=True)
    return "".join(f"{name} = arith.constant {value} : {type_}\n" for name, value in lines)


def spelt(body):
    """`r = addi a, b` is short for `%r = arith.addi %a, %b`, of i32 unless it has a type. `;` ends a line."""
    lines = []
    for line in map(str.strip, body.split(";")):
        if "%" in line or " = " not in line:
            lines.append(line)
            continue
        head, _, type_ = line.partition(" : ")
        result, _, name, *words = head.replace(",", " ").split()
        word = f"{words.pop(0)}, " if name == "cmpi" else ""
        flags = words.pop() if "<" in words[-1] else ""
        operands = ", ".join(f"%{operand}" for operand in words)
        lines.append(f"%{result} = arith.{name} {word}{operands} {flags} : {type_ or 'i32'}")
    return "\n".join(lines)


def scalar(body):
    return function("%a: i32, %b: i32", constants("i32") + spelt(body), "i32")


def tiled(body, arguments=""):
    return kernel(constants("i32") + constants("$I", "dense<{}>") + spelt(body), arguments)


def replays(verdict, before, after):
    found, outputs = verdict.counterexample, []
    for module in (before, after):
        args = {name: np.copy(value) if np.ndim(value) else value for name, value in found.args.items()}
        results = ll.execute(module, args, found.grid, programs=found.programs)
        outputs.append(np.asarray(args[found.where[1:]] if found.where[0] == "%" else results[0])[found.index])
    return outputs == [found.before, found.after] and found.before != found.after


ASSUMED = "p = cmpi sge a, c0; llvm.intr.assume %p : i1; "
IN_LOOP = (
    "%r = scf.for %i = %c0 to %a step %c1 iter_args(%s = %b) -> i32 : i32 {{; {}; t = addi s, j; scf.yield %t : i32; }}"
)
WIDE = "x = extsi a : i32 to i64; y = extsi b : i32 to i64; "
HALF = "w = extsi c1 : i32 to i64; v = shrsi z, w : i64; r = trunci v : i64 to i32"
BOTH = "q = addi a, b overflow<nsw>; p = cmpi sgt q, c0; o = cmpi eq a, c7; {}; r = extui s : i1 to i32"
IF = "p = cmpi {} a, c0; scf.if %p {{; {}; vector.print %q : i32; }}; r = addi a, b"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("r = muli a, c8", "r = shli a, c3"),
        ("q = muli a, c8; s = muli q, b; r = divsi s, c7", "q = shli a, c3; s = muli q, b; r = divsi s, c7"),
        ("q = addi a, b; r = subi q, b", "r = ori a, c0"),
        (ASSUMED + "r = divsi a, c8", ASSUMED + "r = shrui a, c3"),
        ("q = addi a, c1 overflow<nsw>; r = maxsi q, a", "r = addi a, c1"),
        ("r = addi a, b overflow<nsw>", "r = addi b, a"),
        ("p = cmpi slt a, b; r = select p, a, b", "r = minsi b, a"),
        (
            "p = cmpi ult a, b; %r = scf.if %p -> i32 { scf.yield %a : i32 } else { scf.yield %b : i32 }",
            "r = minui a, b",
        ),
        (WIDE + "z = muli x, y : i64; r = trunci z : i64 to i32", "r = muli a, b"),
        ("q = divsi a, b; r = subi q, q", "r = ori c0, c0"),
        (IN_LOOP.format("j = remsi i, c16"), IN_LOOP.format("j = andi i, c15")),
        (IF.format("sgt", "q = remsi a, c8"), IF.format("sgt", "q = andi a, c7")),
    ],
)
def test_a_right_rewrite_is_proved(before, after):
    verdict = ll.check(scalar(before), scalar(after))
    assert verdict.status == "proved"
    assert verdict.proved


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("q = addi a, c1; r = maxsi q, a", "r = addi a, c1"),
        ("q = muli a, c4096; r = divsi q, c4096", "r = ori a, c0"),
        ("q = addi a, b; r = shrsi q, c1", WIDE + "z = addi x, y : i64; " + HALF),
        ("q = muli a, c7; p = cmpi eq q, c70000; r = select p, a, b", "r = ori b, c0"),
        (IN_LOOP.format("j = ori i, c0"), IN_LOOP.format("j = andi i, c255")),
        (IN_LOOP.format("j = ori i, c1"), "m = minsi a, c255; " + IN_LOOP.format("j = ori i, c1").replace("%a", "%m")),
    ],
)
def test_a_wrong_rewrite_differs_on_inputs_that_replay(before, after):
    modules = scalar(before), scalar(after)
    assert replays(ll.check(*modules), *modules)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("r = addi a, b", "r = addi a, b overflow<nsw>"),
        ("r = ori a, c0", "q = divsi a, b; r = ori a, c0; z = addi q, q"),
        ("r = ori a, c0", "q = divsi a, b; z = muli q, c0; r = addi a, z"),
        ("r = divsi a, c8; p = cmpi sge a, c0", "r = shrui a, c3; p = cmpi sge a, c0; llvm.intr.assume %p : i1"),
        (IF.format("ne", "q = remsi a, c8"), IF.format("ne", "q = andi a, c7")),
        ("r = muli a, c8", "%r = arith.shli %a, %c3 {tt.divisibility = 16 : i32} : i32"),
        ("r = muli a, c8; gpu.barrier", "r = shli a, c3"),
        (IN_LOOP.format("j = remsi s, c16"), IN_LOOP.format("j = andi s, c15")),
        (BOTH.format("f = cmpi ne a, a; s = select o, p, f : i1"), BOTH.format("s = andi o, p : i1")),
    ],
)
def test_what_is_more_undefined_or_differs_elsewhere_is_not_proved(before, after):
    assert ll.check(scalar(before), scalar(after)).status != "proved"


COPY = "%p = tt.addptr %xs, %j : $P, $I; %v = tt.load %p, %mask, %zeros : $P; tt.store %po, %v, %mask : $P"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("j = remsi range, k8 : $I", "j = andi range, k7 : $I"),
        ("j = select mask, i, k0 : $B, $I", "j = ori i, k0 : $I"),
        ("j = addi starts, range : $I", "j = ori starts, range : $I"),
    ],
)
def test_an_address_need_only_be_the_same_where_its_mask_is_on(before, after):
    assert ll.check(tiled(f"{before}; {COPY}"), tiled(f"{after}; {COPY}")).status == "proved"


@pytest.mark.parametrize(("limit", "status"), [("k16", "proved"), ("k15", "differs")])
def test_a_mask_that_is_always_on_may_go(limit, status):
    store = f"m = cmpi slt range, {limit} : $I; tt.store %po, %zeros, %m : $P"
    assert ll.check(tiled(store), tiled("tt.store %po, %zeros : $P")).status == status


def test_loads_are_not_taken_for_each_other():
    loads = "%u = tt.load %px : $P; tt.store %po, %zeros : $P; %v = tt.load %px : $P; "
    pick = loads + "m = cmpi {} i, ns : $I; r = select m, u, v : $B, $F; tt.store %px, %r : $P"
    assert ll.check(tiled(pick.format("slt")), tiled(pick.format("sge").replace("u, v", "v, u"))).status == "proved"
    assert ll.check(tiled(pick.format("slt")), tiled(pick.format("sge"))).status != "proved"


def test_a_late_program_is_found():
    before = tiled(f"j = ori i, k0 : $I; {COPY}")
    after = tiled(f"h = trunci i : $I to tensor<16xi11>; j = extui h : tensor<16xi11> to $I; {COPY}")
    verdict = ll.check(before, after, args={"n": 2100})
    assert verdict.counterexample.grid[0] > 2**11 // 16
    assert replays(verdict, before, after)


def test_an_offset_that_needs_more_than_32_bits_is_found():
    wide = "tensor<16xi64>"
    body = f"%ss = tt.splat %stride : i32 -> $I; w = extsi i : $I to {wide}; y = extsi ss : $I to {wide}; "
    before = tiled(f"{body}j = muli w, y : {wide}; {COPY.replace('$P, $I', f'$P, {wide}')}", "%stride: i32")
    assert ll.check(before, tiled(f"{body}j = muli i, ss : $I; {COPY}", "%stride: i32")).status == "differs"


def test_loaded_data_are_solved_for():
    body = """%ts = tt.splat %table : !tt.ptr<i32> -> tensor<16x!tt.ptr<i32>>;
        %pt = tt.addptr %ts, %i : tensor<16x!tt.ptr<i32>>, $I; %t = tt.load %pt : tensor<16x!tt.ptr<i32>>;
        q = muli t, k7 : $I; m = cmpi {} q, k70000 : $I; r = uitofp m : $B to $F; tt.store %po, %r, %mask : $P"""
    before, after = (tiled(body.format(word), "%table: !tt.ptr<i32>") for word in ("slt", "sle"))
    verdict = ll.check(before, after)
    assert 10_000 in verdict.counterexample.args["table"]
    assert replays(verdict, before, after)


def test_a_memref_is_made_long_enough():
    body = """%c0 = arith.constant 0 : index; %c1 = arith.constant 1 : index; %size = arith.constant 64 : index;
        %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %start) -> i32 {;
        j = remui i, size : index; %v = memref.load %m[%j] : memref<?xi32>; t = addi s, v; scf.yield %t : i32; }"""
    before = function("%m: memref<?xi32>, %n: index, %start: i32", spelt(body), "i32")
    assert ll.check(before, edited(before, "constant 64", "constant 128")).status == "differs"


OVERFLOWS = "q = muli a, c4096; r = divsi q, c4096", "r = ori a, c0"


def test_an_input_that_breaks_a_condition_or_was_not_given_is_no_counterexample():
    before, after = map(scalar, OVERFLOWS)
    small = ll.Condition("a is small", lambda value: abs(value("%a")) < 2**19)
    assert ll.check(before, after, assumes=[small]).status == "tested"
    assert abs(ll.check(before, after, assumes=[small], outside=True).counterexample.args["a"]) >= 2**19
    assert ll.check(before, after, args={"a": 5}).status == "tested"


def test_a_difference_that_takes_too_long_to_run_is_unknown():
    narrow = "h = trunci i : i32 to i24; j = extui h : i24 to i32"
    verdict = ll.check(scalar(IN_LOOP.format("j = ori i, c0")), scalar(IN_LOOP.format(narrow)))
    assert verdict.status == "unknown"
    assert "can't be run" in verdict.reason


def test_giving_up_is_said(monkeypatch):
    monkeypatch.setattr("layoutlab.semantics.checking.symbolic.solver.LIMIT", 30_000)
    odd = "d = ori b, c1; "
    verdict = ll.check(scalar(odd + "q = divui a, d; s = muli q, d; r = subi a, s"), scalar(odd + "r = remui a, d"))
    assert verdict.status == "tested"
    assert "the solver gave up" in verdict.reason


def test_answers_do_not_depend_on_other_checks_or_threads():
    modules = list(map(scalar, OVERFLOWS))
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(lambda _: repr(ll.check(*modules)), range(3))) == {repr(ll.check(*modules))}


def test_a_check_that_erasure_proves_does_not_import_z3():
    script = "ll.run(ll.example('vector_add'), 'convert-triton-to-tritongpu').check(); assert 'z3' not in sys.modules"
    subprocess.run([sys.executable, "-c", f"import sys, layoutlab as ll; {script}"], check=True)
