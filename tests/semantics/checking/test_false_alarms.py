"""Right rewrites that lie close to wrong ones, and what a check tells its caller along the way."""

import pytest

import layoutlab as ll
from tests.oracles import recorded
from tests.semantics.checking.float_pairs import compiled
from tests.semantics.snippets import edited, function, kernel


@pytest.mark.parametrize(("shift", "agrees"), [(3, True), (31, False)])
def test_a_flag_may_pass_to_the_operation_that_replaces_its_own(shift, agrees):
    """1 * -2**31 fits, but 1 << 31 breaks nsw."""
    body = "%c = arith.constant {} : i32\n%r = arith.{} %x, %c overflow<nsw> : i32"
    factor = 1 << shift if agrees else -(1 << shift)
    before, after = (function("%x: i32", body.format(*one), "i32") for one in [(factor, "muli"), (shift, "shli")])
    assert ll.check(before, after).agrees == agrees


@pytest.mark.parametrize("flags", ["fastmath<arcp>", ""])
def test_a_quotient_hands_its_flag_to_the_reciprocal_and_the_product(flags):
    after = """%one = arith.constant 1.0 : f32
        %inverse = arith.divf %one, %y fastmath<arcp> : f32
        %r = arith.mulf %x, %inverse fastmath<arcp> : f32"""
    pair = (function("%x: f32, %y: f32", body, "f32") for body in (f"%r = arith.divf %x, %y {flags} : f32", after))
    assert ll.check(*pair).agrees == bool(flags)


def test_reassoc_lets_a_product_of_powers_become_a_sum_of_exponents():
    before = "%a = math.exp %x F\n%b = math.exp %y F\n%r = arith.mulf %a, %b F"
    after = "%a = arith.addf %x, %y F\n%r = math.exp %a F"
    pair = (function("%x: f32, %y: f32", body.replace("F", "fastmath<fast> : f32"), "f32") for body in (before, after))
    assert ll.check(*pair).agrees


def test_triton_2_only_renames_the_comparisons_of_an_argmax():
    before, after = (ll.load(recorded(f"triton/ir/tile_reductions.2.1.0.sm80.{end}")) for end in ("ttir", "ttgir"))
    assert ll.check(before, after).agrees


def doubling():
    before = kernel("%v = tt.load %px, %mask : $P\n%w = arith.addf %v, %v : $F\ntt.store %po, %w, %mask : $P")
    two = "%two = arith.constant dense<2.0> : tensor<16xf32>\n%w = arith.mulf %v, %two"
    return before, edited(before, "%w = arith.addf %v, %v", two)


def test_progress_neither_goes_back_nor_ends_early():
    shares = []
    ll.check(*doubling(), progress=lambda done, total: shares.append(done / total))
    assert len(shares) > 10 and shares == sorted(shares)
    assert shares.index(1) == len(shares) - 1


def test_what_the_given_arguments_rule_out_is_not_proved():
    body = """%zero = arith.constant 0 : i32
        %is_positive = arith.cmpi sgt, %n, %zero : i32
        %y = math.exp %x : f32
        %r = arith.select %is_positive, %x, %y : f32"""
    before = function("%n: i32, %x: f32", body, "f32")
    twice = "%z = arith.addf %x, %x : f32\n%w = arith.addf %y, %y : f32\n%half = arith.constant 0.5 : f32\n"
    twice += "%same = arith.mulf %w, %half : f32\n%r = arith.select %is_positive, %z, %same"
    verdict = ll.check(before, edited(before, "%r = arith.select %is_positive, %x, %y", twice), {"n": 0})
    assert verdict.proved == ()
    assert verdict.unreached[0].startswith("the true arm of arith.select")


@pytest.mark.parametrize("name", ["maxnumf", "minimumf"])
def test_a_choice_between_equals_has_no_arms_to_reach(name):
    body = f"%a = math.exp %x : f32\n%b = math.exp %x : f32\n%r = arith.{name} %a, %b : f32"
    before, after = (function("%x: f32", one, "f32") for one in (body, "%r = math.exp %x : f32"))
    assert ll.check(before, after).agrees


MINUS_INF, NIBBLES = "0xFF800000", "tensor<16xi4>"


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        (f"maximumf(x, '{MINUS_INF}')", "x", "tested"),
        (f"maxnumf(x, '{MINUS_INF}')", "x", "differs"),  # for NaN
        ("maxnumf(maxnumf(x, y), y)", "maxnumf(x, y)", "tested"),
        ("select(olt(absf(x), 0.0), y, z)", "z", "tested"),
        ("select(andi(olt(x, 1.0), olt(x, 2.0)), y, z)", "select(olt(x, 1.0), y, z)", "tested"),
        ("select(ogt(sin(x), 2.0), y, z)", "z", "unknown"),
    ],
)
def test_an_arm_that_the_order_of_floats_rules_out_may_be_removed(before, after, status):
    assert ll.check(*(compiled(source, "f32", "vector<64x{}>") for source in (before, after))).status == status


def test_an_exponential_is_rounded_even_where_a_double_takes_it_for_1():
    assert ll.check(*(compiled(source, "f32", "{}") for source in ("subf(exp(x), 1.0)", "expm1(x)"))).agrees


def test_a_remainder_may_be_spelt_either_way_though_its_divisor_may_be_0():
    spelt_out, remainder = (
        function(f"%x: {NIBBLES}, %y: {NIBBLES}", body.replace("$V", NIBBLES), NIBBLES)
        for body in (
            "%q = arith.divsi %x, %y : $V\n%p = arith.muli %q, %y : $V\n%r = arith.subi %x, %p : $V",
            "%r = arith.remsi %x, %y : $V",
        )
    )
    assert ll.check(spelt_out, remainder).agrees and ll.check(remainder, spelt_out).agrees
    assert ll.check(spelt_out, edited(remainder, "remsi", "remui")).status == "differs"


def test_a_note_may_be_dropped_but_not_invented():
    noted, plain = (function("%x: f32", f"%r = math.exp %x {note} : f32", "f32") for note in ('{note = "hot"}', ""))
    assert (ll.check(noted, plain).status, ll.check(plain, noted).status) == ("tested", "unknown")


@pytest.mark.parametrize(("cast", "flag", "agrees"), [("si", "nsw", True), ("ui", "nuw", True), ("ui", "nsw", False)])
def test_a_product_of_widened_numbers_may_gain_the_flag_that_it_keeps(cast, flag, agrees):
    body = f"%a = arith.ext{cast} %x : i32 to i64\n%b = arith.ext{cast} %y : i32 to i64\n%r = arith.muli %a, %b"
    pair = (function("%x: i32, %y: i32", f"{body} {flags} : i64", "i64") for flags in ("", f"overflow<{flag}>"))
    assert ll.check(*pair).agrees == agrees


@pytest.mark.parametrize(("division", "status"), [("arith.divf", "tested"), ("tt.precise_divf", "unknown")])
def test_triton_may_divide_by_way_of_an_approximate_reciprocal(division, status):
    """As 3.9 does, where all elements have one divisor."""
    start = "%v = tt.load %px, %mask : $P\n%c = arith.constant 768.0 : f32\n"
    store = "\ntt.store %po, %w, %mask : $P"
    before = f"%d = tt.splat %c : f32 -> $F\n%w = {division} %v, %d : $F"
    after = """%unit = arith.constant 1.0 : f32
        %inverse = tt.approx_divf %unit, %c : f32
        %d = tt.splat %inverse : f32 -> $F
        %w = arith.mulf %v, %d : $F"""
    assert ll.check(*(kernel(start + body + store) for body in (before, after))).status == status
