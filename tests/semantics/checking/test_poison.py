"""Inputs that a flag or an assumption excludes say nothing, and an undefined value matters only if it is used."""

import itertools

import numpy as np
import pytest

import layoutlab as ll
from tests.oracles import sample
from tests.semantics.snippets import function, kernel

BYTES = [-128, -127, -65, -64, -3, -1, 0, 1, 2, 3, 6, 7, 8, 63, 64, 127]


def signed(number):
    return -128 <= number < 128


def unsigned(number):
    return 0 <= number < 256


HOLDS = {
    "addi %a, %b overflow<nsw>": lambda a, b: signed(a + b),
    "subi %a, %b overflow<nsw>": lambda a, b: signed(a - b),
    "muli %a, %b overflow<nsw>": lambda a, b: signed(a * b),
    "shli %a, %b overflow<nsw>": lambda a, b: 0 <= b < 8 and signed(a << b),
    "addi %a, %b overflow<nuw>": lambda a, b: unsigned(a % 256 + b % 256),
    "subi %a, %b overflow<nuw>": lambda a, b: unsigned(a % 256 - b % 256),
    "muli %a, %b overflow<nsw, nuw>": lambda a, b: signed(a * b) and unsigned(a % 256 * (b % 256)),
    "shli %a, %b overflow<nuw>": lambda a, b: 0 <= b < 8 and unsigned(a % 256 << b),
    "addi %a, %b overflow<none>": lambda a, b: True,
    "divsi %a, %b exact": lambda a, b: b != 0 and a % b == 0 and signed(a // b),
    "divui %a, %b exact": lambda a, b: b != 0 and a % 256 % (b % 256) == 0,
    "shrsi %a, %b exact": lambda a, b: 0 <= b < 8 and a % 2**b == 0,
    "shrui %a, %b": lambda a, b: 0 <= b < 8,
    "remsi %a, %b": lambda a, b: b != 0 and (a, b) != (-128, -1),
    "ceildivsi %a, %b": lambda a, b: b != 0 and (a, b) != (-128, -1),
}


@pytest.mark.parametrize("operation", HOLDS)
def test_just_the_elements_that_break_a_promise_may_change(operation):
    type_, pairs = "vector<256xi8>", list(itertools.product(BYTES, BYTES))
    arguments, computed = f"%a: {type_}, %b: {type_}, %change: {type_}", f"%v = arith.{operation} : {type_}\n"
    before = function(arguments, computed, type_, "%v")
    after = function(arguments, f"{computed}%r = arith.xori %v, %change : {type_}", type_)
    a, b = np.array(pairs, np.int8).T
    holds = np.array([HOLDS[operation](*pair) for pair in pairs])
    assert ll.check(before, after, [a, b, 85 * ~holds]).agrees
    verdict = ll.check(before, after, [a, b, np.full(256, 85)])
    assert f"({holds.sum()} of 256 elements differ)" in verdict.reason


@pytest.mark.parametrize(
    ("cast", "result", "kept", "broken"),
    [
        ("trunci %a overflow<nsw>", "i8", -128, 128),
        ("trunci %a overflow<nuw>", "i8", 255, -1),
        ("extui %a nneg", "i64", 5, -5),
        ("uitofp %a nneg", "f32", 5, -5),
    ],
)
def test_a_flag_that_only_the_second_module_has_is_a_fault_where_it_is_broken(cast, result, kept, broken):
    plain, flagged = (
        function("%a: i32", f"%r = arith.{text} : i32 to {result}", result)
        for text in (cast[: cast.index("%a") + 2], cast)
    )
    assert ll.check(plain, flagged, [broken]).status == "differs"
    assert ll.check(plain, flagged, [kept]).status != "differs"
    assert ll.check(flagged, plain, [kept]).agrees
    assert ll.execute(flagged, [broken]) == ll.execute(plain, [broken])


NEXT = "%one = arith.constant 1 : i32\n%next = arith.addi %a, %one overflow<nsw> : i32\n"
GROWS = f"{NEXT}%r = arith.cmpi sgt, %next, %a : i32\n"
BRANCH = "%z = scf.if %r -> i32 { scf.yield %a : i32 } else { scf.yield %b : i32 }"


@pytest.mark.parametrize("use", [BRANCH, "%z = arith.select %r, %a, %b : i32"])
def test_poison_is_not_just_some_number(use, no_solver):
    """No number is greater than the greatest, and yet the comparison may be folded to true."""
    folded = function("%a: i32, %b: i32", "", "i32", "%a")
    before = function("%a: i32, %b: i32", GROWS + use, "i32", "%z")
    assert ll.check(before, folded, [2**31 - 1, 7]).status == "unknown"
    assert ll.check(before, folded).agrees
    assert ll.check(folded, before, [2**31 - 1, 2**31 - 1]).status == "differs"
    wrapping = function("%a: i32, %b: i32", GROWS.replace("overflow<nsw>", "") + use, "i32", "%z")
    assert ll.check(wrapping, folded, [2**31 - 1, 7]).status == "differs"


def test_a_false_assumption_excludes_the_inputs_or_is_a_fault():
    natural = "%zero = arith.constant 0 : i32\n%p = arith.cmpi sge, %a, %zero : i32\nllvm.intr.assume %p : i1\n"
    divide = "%two = arith.constant 2 : i32\n%r = arith.divsi %a, %two : i32"
    shift = "%one = arith.constant 1 : i32\n%r = arith.shrui %a, %one : i32"
    assert ll.check(function("%a: i32", natural + divide, "i32"), function("%a: i32", shift, "i32")).agrees
    invented = ll.check(function("%a: i32", divide, "i32"), function("%a: i32", natural + divide, "i32"))
    assert invented.status == "differs"


def test_a_loop_whose_counter_would_overflow_is_excluded():
    loop = "%r = scf.for %i = %a to %b step %s iter_args(%n = %s) -> i32 : i32 { scf.yield %i : i32 }"
    before, after = (
        function("%a: i32, %b: i32, %s: i32", body, "i32", last) for body, last in ((loop, "%r"), ("", "%b"))
    )
    assert "counts past the largest i32" in ll.check(before, after, [2**31 - 9, 2**31 - 1, 16]).reason
    assert "needs a positive step" in ll.check(before, after, [0, 4, 0]).reason
    assert ll.check(before, after, [2**31 - 19, 2**31 - 4, 16]).status == "differs"


UNDEFINED_IN_LANE_0 = {
    "quotient": "%u = arith.divsi %ns, %range : $I",
    "remainder": "%u = arith.remui %ns, %range : $I",
    "shift": "%c = arith.constant dense<1> : $I\n%by = arith.subi %range, %c : $I\n%u = arith.shrsi %ns, %by : $I",
    "overflow": "%c = arith.constant dense<1> : $I\n%u = arith.subi %range, %c overflow<nuw> : $I",
}
LATER = "%c0 = arith.constant dense<0> : $I\n%later = arith.cmpi sgt, %range, %c0 : $I\n"
GATHER = "%p = tt.addptr %px, %w : $P, $I\n%v = tt.load %p, %on, %zeros : $P\ntt.store %po, %v : $P"
WAYS = {
    "mask": "%w = arith.addi %u, %c0 : $I\n%on = arith.andi %mask, %later : $B",
    "select": "%w = arith.select %later, %u, %c0 : $B, $I\n%on = arith.andi %mask, %mask : $B",
    "and": """%w = arith.addi %u, %c0 : $I\n%near = arith.cmpi sle, %u, %ns : $I
        %on = arith.andi %near, %later : $B""",
    "views": """%s = tt.reshape %u : $I -> tensor<4x4xi32>
        %t = tt.trans %s {order = array<i32: 1, 0>} : tensor<4x4xi32> -> tensor<4x4xi32>
        %w = tt.reshape %t : tensor<4x4xi32> -> $I\n%on = arith.andi %mask, %later : $B""",
    "loop": """%w = scf.for %k = %start to %n step %size iter_args(%a = %c0) -> $I : i32 { scf.yield %u : $I }
        %on = arith.andi %mask, %later : $B""",
}


@pytest.mark.parametrize(("source", "way"), sample(itertools.product(UNDEFINED_IN_LANE_0, WAYS), 8))
def test_an_undefined_element_matters_only_if_it_is_used(source, way):
    body = f"{LATER}{UNDEFINED_IN_LANE_0[source]}\n{WAYS[way]}\n{GATHER}"
    defined = body.replace("%u =", "%raw =").split("\n")
    at = next(at for at, line in enumerate(defined) if line.startswith("%raw"))
    defined.insert(at + 1, "%u = arith.select %later, %raw, %c0 : $B, $I")
    before, given = "\n".join(defined), {"args": {"n": 21}, "grid": 1}
    assert ll.check(kernel(before), kernel(body), **given).agrees
    used = [kernel(text.replace("%later :", "%mask :").replace("%later, %u", "%mask, %u")) for text in (before, body)]
    assert ll.check(*used, **given).status == "differs"


def test_a_division_may_move_from_a_tensor_to_its_scalar():
    store = "%f = arith.sitofp %q : $I to $F\n%v = arith.select %mask, %zeros, %f : $B, $F\n"
    store += "tt.store %po, %v : $P\ntt.store %px, %zeros : $P"
    before = kernel(f"%q = arith.divsi %starts, %ns : $I\n{store}")
    after = kernel(f"%one = arith.divsi %start, %n : i32\n%q = tt.splat %one : i32 -> $I\n{store}")
    assert ll.check(before, after, {"n": 0}).agrees
