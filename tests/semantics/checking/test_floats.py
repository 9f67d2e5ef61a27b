"""What the checker allows floats: the first module's own roundings, and nothing more."""

from fractions import Fraction

import numpy as np
import pytest

import layoutlab as ll
from tests.oracles import sample
from tests.semantics.checking.float_pairs import ONLY_WITH_FLAGS, RIGHT, WRONG, compiled
from tests.semantics.snippets import edited, function, kernel

VECTOR, SCALAR = "vector<256x{}>", "{}"


def checked(element, before, after, shape=VECTOR, flags="", **options):
    return ll.check(*(compiled(source, element, shape, flags) for source in (before, after)), **options)


@pytest.mark.parametrize(("element", "before", "after"), WRONG)
def test_a_wrong_rewrite_differs_and_its_inputs_replay(element, before, after):
    found = checked(element, before, after).counterexample
    old, new = (ll.execute(compiled(source, element, VECTOR), found.args)[0] for source in (before, after))
    np.testing.assert_equal([old[found.index], new[found.index]], [found.before, found.after])
    assert found.before != found.after


@pytest.mark.parametrize(("element", "before", "after"), sample(WRONG, 6))
def test_so_it_does_on_scalars(element, before, after):
    assert checked(element, before, after, SCALAR).status == "differs"


@pytest.mark.parametrize(("element", "before", "after"), sample(RIGHT, 14))
def test_what_compilers_rightly_do_agrees(element, before, after):
    assert checked(element, before, after).agrees


@pytest.mark.parametrize(("flags", "before", "after"), ONLY_WITH_FLAGS)
def test_flags_leave_cases_out(flags, before, after):
    assert checked("f32", before, after, flags=flags).agrees
    assert checked("f32", before, after).status == "differs"


@pytest.mark.parametrize(
    ("element", "before", "after", "x"),
    [
        ("i32", "x", "to(to(x, bf16), i32)", 1001),
        ("f32", "to(mulf(x, 1.1), f8E4M3FN)", "to(mulf(x, 1.2), f8E4M3FN)", 7.0),
        ("f32", "mulf(x, 1.1)", "mulf(x, 1.1000002)", 7.0),
    ],
)
def test_one_step_on_one_given_input_differs(element, before, after, x):
    assert checked(element, before, after, SCALAR, args=[x, 0, 0, 0]).status == "differs"


def test_a_bias_is_named():
    verdict = checked("f32", "addf(mulf(x, y), z)", "mulf(addf(mulf(x, y), z), 0.9999997)")
    assert "are nearer to zero, which is no rounding" in verdict.reason


def test_an_overflow_that_depends_on_the_order_decides_nothing():
    verdict = checked("f16", "addf(addf(x, y), z)", "addf(x, addf(y, z))", SCALAR, args=[-2e4, 3.3e4, 3.3e4, 0])
    assert verdict.status != "differs"
    assert checked("f16", "addf(mulf(x, 0.5), mulf(y, 0.5))", "mulf(addf(x, y), 0.5)").status == "differs"


@pytest.mark.parametrize(
    ("element", "one", "other"),
    [("f32", "0x7FC00000", "0x7FC00001"), ("bf16", "0x7FC0", "0xFFC0"), ("f8E4M3FN", "0x7F", "0xFF")],
)
def test_a_nan_constant_that_is_returned_keeps_its_bits(element, one, other):
    type_ = f"tensor<2x{element}>"
    before = function("", f"%r = arith.constant dense<[1.0, {one}]> : {type_}", type_)
    after = function("", f"%r = arith.constant dense<[1.0, {other}]> : {type_}", type_)
    assert ll.check(before, after).counterexample.index == (1,)


def test_a_zero_that_no_arithmetic_made_keeps_its_sign():
    assert checked("f32", "select(ogt(x, y), z, -0.0)", "select(ogt(x, y), z, 0.0)").status == "differs"
    assert checked("f32", "addf(mulf(x, 0.0), 0.0)", "addf(mulf(x, 0.0), -0.0)").agrees


def test_a_fused_product_of_doubles_is_rounded_once():
    fused, random = compiled("fma(x, y, z)", "f64", VECTOR), np.random.default_rng(0)
    x, y, z = random.normal(size=(3, 256))
    z[::2] = -(x * y)[::2]
    exact = [float(Fraction(a) * Fraction(b) + Fraction(c)) for a, b, c in zip(x, y, z, strict=True)]
    assert ll.execute(fused, [x, y, z, z])[0].tolist() == exact


def test_programs_that_write_the_same_number_may_round_it_differently():
    body = """%v = tt.load %px : $P
    %three = arith.constant dense<3.0> : $F
    %third = arith.constant dense<0.333333343> : $F
    %q = arith.divf %v, %three : $F
    %back = arith.mulf %q, %three : $F
    %r = arith.divf %back, %v : $F
    %first = tt.addptr %outs, %range : $P, $I
    tt.store %first, %r : $P"""
    x = np.repeat(np.float32([3, 7]), 16)
    after = kernel(body.replace("divf %v, %three", "mulf %v, %third"))
    assert ll.check(kernel(body), after, args={"x": x, "n": 32}, grid=2).status == "tested"


# Products and sums

T, H, B = (f"tensor<32x32x{element}>" for element in ("f32", "f16", "bf16"))


def dot(name, a, b, c, precision="ieee", type_=T, result=T):
    return f"%{name} = tt.dot %{a}, %{b}, %{c}, inputPrecision = {precision} : {type_} * {type_} -> {result}\n"


def products(body, target="cuda:90", type_=T):
    head = f"tt.func @f(%a: {type_}, %b: {type_}, %c: {T}) -> {T} {{\n%zero = arith.constant dense<0.0> : {T}\n"
    return ll.parse(f'module attributes {{ttg.target = "{target}"}} {{\n{head}{body}tt.return %r : {T}\n}}\n}}')


def plain(precision, target="cuda:90"):
    return products(dot("r", "a", "b", "c", precision), target)


def split_in_tf32(terms):
    rounding = '"cvt.rna.tf32.f32 $0, $1;" {constraints = "=r,r", packed_element = 1 : i32, pure = true}'
    body = "".join(
        f"%{x}0 = tt.elementwise_inline_asm {rounding} %{x} : {T} -> {T}\n%{x}1 = arith.subf %{x}, %{x}0 : {T}\n"
        for x in "ab"
    )
    return summed(body, terms, "tf32", T)


def split_in_bf16(terms):
    body = ""
    for x in "ab":
        for part, rest in enumerate([x, f"{x}_rest0", f"{x}_rest1"]):
            body += f"%{x}{part} = arith.truncf %{rest} : {T} to {B}\n"
            body += f"%{x}_wide{part} = arith.extf %{x}{part} : {B} to {T}\n"
            body += f"%{x}_rest{part} = arith.subf %{rest}, %{x}_wide{part} : {T}\n"
    return summed(body, terms, "ieee", B)


def summed(body, terms, precision, type_):
    total = "zero"
    for i, j in terms.split():
        body += dot(f"s{i}{j}", f"a{i}", f"b{j}", total, precision, type_)
        total = f"s{i}{j}"
    return products(f"{body}%r = arith.addf %{total}, %c : {T}\n")


@pytest.mark.parametrize(
    ("target", "kept"), [("cuda:90", 0), ("hip:gfx942", 0), ("cuda:75", 2**-12), ("hip:gfx950", 2**-12)]
)
def test_tf32_truncates_where_the_target_has_it(target, kept):
    a, b = np.full((32, 32), 1 + 2**-10 + 2**-12), np.eye(32)
    assert (ll.execute(plain("tf32", target), [a, b, 0 * b])[0] == 1 + 2**-10 + kept).all()
    assert (ll.execute(plain("tf32", target), [b, -a - 2**-11, 0 * b])[0] < -1 - 2**-10).all() == bool(kept)


@pytest.mark.parametrize(
    ("before", "after", "agrees"),
    [
        (lambda: plain("ieee"), lambda: plain("tf32"), False),
        (lambda: plain("tf32x3"), lambda: plain("tf32"), False),
        (lambda: plain("tf32"), lambda: plain("ieee"), True),
        (lambda: plain("tf32"), lambda: plain("tf32", "hip:gfx950"), True),
        (lambda: plain("tf32"), lambda: split_in_bf16("00"), False),
        (lambda: plain("tf32x3"), lambda: split_in_tf32("10 01 00"), True),
        (lambda: plain("tf32x3"), lambda: split_in_tf32("10 00"), False),
        (lambda: split_in_tf32("10 01 00"), lambda: split_in_tf32("01 00"), False),
        (lambda: plain("bf16x3"), lambda: split_in_bf16("10 01 00"), True),
        (lambda: plain("bf16x6"), lambda: split_in_bf16("11 20 02 10 01 00"), True),
        (lambda: plain("bf16x6"), lambda: split_in_bf16("10 01 00"), False),
        (lambda: products(dot("d", "a", "b", "zero") + f"%r = arith.addf %d, %c : {T}\n"), lambda: plain("ieee"), True),
    ],
)
def test_the_precision_of_a_product(before, after, agrees):
    verdict = ll.check(before(), after())
    assert verdict.agrees == agrees and (agrees or verdict.counterexample), verdict.reason


CALL = 'tt.extern_elementwise %x {{libname = "", libpath = "", pure = true, symbol = "__nv_{}"}} : (f32) -> f32'


@pytest.mark.parametrize(
    ("precise", "rough"),
    [
        ("tt.precise_divf %x, %y : f32", "arith.divf %x, %y : f32"),
        ("tt.precise_sqrt %x : f32", "math.sqrt %x : f32"),
        (CALL.format("sinf"), CALL.format("fast_sinf")),
    ],
)
def test_a_new_approximation_is_named(precise, rough):
    precise, rough = (function("%x: f32, %y: f32", f"%r = {text}", "f32") for text in (precise, rough))
    verdict = ll.check(precise, rough)
    assert verdict.status == "unknown" and "is an approximation" in verdict.reason
    assert ll.check(rough, precise).agrees


def test_a_coarser_split_is_named():
    assert "now has the input precision bf16x3" in ll.check(plain("ieee"), plain("bf16x3")).reason
    assert ll.check(plain("bf16x3"), plain("tf32x3")).agrees


@pytest.mark.parametrize(("attribute", "product"), [("", 1 + 2**-12), (", tf32Enabled", 1)])
def test_mma_sync_truncates_once_tf32_is_enabled(attribute, product):
    a, b, c = "vector<2x1xf32>", "vector<1x1xf32>", "vector<2x2xf32>"
    body = f"%r = nvgpu.mma.sync (%a, %b, %c) {{mmaShape = [16, 8, 4]{attribute}}} : ({a}, {b}, {c}) -> {c}"
    module = function(f"%a: {a}, %b: {b}, %c: {c}", body, c)
    assert (ll.execute(module, [np.full((2, 1), 1 + 2**-12), [[0.25]], np.zeros((2, 2))])[0] == product).all()


def test_an_accumulator_that_becomes_f16():
    narrow = f"%h = arith.constant dense<0.0> : {H}\n{dot('d', 'a', 'b', 'h', 'ieee', H, H)}"
    after = products(f"{narrow}%r = arith.extf %d : {H} to {T}\n", type_=H)
    assert ll.check(products(dot("r", "a", "b", "zero", "ieee", H), type_=H), after).status == "differs"


def looped(step, element="f32"):
    row, rows = f"vector<16x{element}>", f"vector<128x16x{element}>"
    body = f"""%zero = arith.constant dense<0.0> : {row}
    %r, %rest = affine.for %i = 0 to 128 iter_args(%sum = %zero, %lost = %zero) -> ({row}, {row}) {{
      %x = vector.extract %xs[%i] : {row} from {rows}
      {step.replace("$", row)}
    }}"""
    return function(f"%xs: {rows}", body, row)


IN_TURN = "%t = arith.addf %sum, %x : $\naffine.yield %t, %lost : $, $"
KAHAN = """%y = arith.subf %x, %lost : $
    %t = arith.addf %sum, %y : $
    %kept = arith.subf %t, %sum : $
    %now = arith.subf %kept, %y : $
    affine.yield %t, %now : $, $"""


def test_a_sum_may_be_taken_in_turn_but_kahans_must_stay():
    reduction = "%r = vector.multi_reduction <add>, %xs, %zero [0] : vector<128x16xf32> to vector<16xf32>"
    at_once = function(
        "%xs: vector<128x16xf32>", f"%zero = arith.constant dense<0.0> : vector<16xf32>\n{reduction}", "vector<16xf32>"
    )
    assert ll.check(at_once, looped(IN_TURN)).status == "tested"
    assert ll.check(looped(KAHAN), looped(IN_TURN)).status == "differs"
    assert ll.check(looped(KAHAN), edited(looped(KAHAN), "%t, %now", "%t, %lost")).status == "differs"
