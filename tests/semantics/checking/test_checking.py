import numpy as np
import pytest

import layoutlab as ll
from layoutlab.semantics.checking import Condition
from tests.semantics.snippets import edited, function, kernel

LOAD = "%v = tt.load %px, %mask, %zeros : $P\n"
STORE = "\ntt.store %po, %r, %mask : $P"
V = "vector<64xf32>"


def status(before, after, **options):
    return ll.check(before, after, **options).status


def mapping(body):
    return kernel(LOAD + body + STORE)


def scalar(body, type_="i32"):
    return function(f"%a: {type_}, %b: {type_}", body.replace("$", type_), type_)


def laid_out(body, lanes):
    layout = f"#ttg.blocked<{{sizePerThread = [{lanes}], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}}>"
    types = {"$T": f"tensor<256xf32, {layout}>", "$W": f"tensor<512xf32, {layout}>"}
    text = "tt.func @f(%a: $T) {\n" + body + "\ntt.return\n}"
    for short, type_ in types.items():
        text = text.replace(short, type_)
    return ll.parse(text)


# Proofs


def test_a_change_of_layouts_is_proved_step_by_step():
    trace, calls = ll.run(ll.example("softmax"), "convert-triton-to-tritongpu"), []
    verdict = trace.check(progress=lambda done, total: calls.append((done, total)))
    assert verdict.status == "proved"
    assert len(verdict.steps) == len(trace.steps) == calls[-1][0] == calls[-1][1]


@pytest.mark.parametrize(
    "body",
    [
        "%r = tt.cat %a, %a : $T -> $W",
        "%r = tt.reshape %a allow_reorder : $T -> $T",
        '%r = tt.elementwise_inline_asm "" {constraints = "", packed_element = 2 : i32, pure = true} %a : $T -> $T',
    ],
)
def test_an_order_that_is_left_open_may_follow_other_layouts_and_is_named(body):
    body += '\ntt.print "r" : %r : ' + body[-2:]
    assert status(laid_out(body, 1), laid_out(body, 1)) == "proved"
    verdict = ll.check(laid_out(body, 1), laid_out(body, 2))
    assert (verdict.status, verdict.unreached) == ("tested", (f"the order of elements in {body.split()[2]} (line 2)",))


def test_an_unknown_operation_must_keep_its_layouts():
    body = '%r = fork.magic %a : $T\ntt.print "r" : %r : $T'
    assert status(laid_out(body, 1), laid_out(body, 1)) == "proved"
    assert status(laid_out(body, 1), laid_out(body, 2)) == "unknown"


def test_a_module_that_does_not_verify_is_not_proved():
    good = laid_out("%r = math.exp %a : $T", 1)
    bad = ll.parse(str(good).replace("[32]", "[5]"), strict=False)
    assert "does not verify" in ll.check(good, bad).reason
    assert status(bad, bad) == "unknown"


def test_what_erasure_must_not_confuse():
    load, store = "%v = tt.load %px : $P\n", "tt.store %px, %zeros : $P\n"
    keep = "tt.store %po, %v : $P"
    assert status(kernel(load + store + keep), kernel(store + load + keep)) == "differs"
    zero = scalar("%z = arith.constant 0.0 : $\n%r = math.copysign %a, %z : $", "f32")
    assert status(zero, edited(zero, "0.0", "-0.0")) == "differs"
    read = "%c = arith.constant 1 : index\n%r = memref.load %a[%c] : $"
    plain, strided = (
        function(f"%a: {t}", read.replace("$", t), "f32") for t in ("memref<4xf32>", "memref<4xf32, strided<[2]>>")
    )
    assert status(plain, strided) == "unknown"
    two = function(
        "%x: f32, %y: f32",
        "%a = memref.alloc() : memref<f32>\n%b = memref.alloc() : memref<f32>\nmemref.store %x, %a[] : memref<f32>\n"
        "memref.store %y, %b[] : memref<f32>\n%r = memref.load %a[] : memref<f32>",
        "f32",
    )
    assert status(two, edited(two, "load %a", "load %b")) == "differs"
    add = "%r = arith.addi %a, %b : $"
    assert status(scalar(add), scalar("%dead = arith.divsi %a, %b : $\n" + add)) == "differs"


def test_a_change_in_a_called_function_is_seen():
    module = ll.parse(
        "func.func private @g(%a: i32) -> i32 {\n%r = arith.muli %a, %a : i32\nreturn %r : i32\n}\n"
        "func.func @f(%a: i32) -> i32 {\n%r = func.call @g(%a) : (i32) -> i32\nreturn %r : i32\n}\n"
        "func.func @h(%a: i32) -> i32 {\nreturn %a : i32\n}"
    )
    wrong = edited(module, "muli", "addi")
    assert ll.check(module, wrong).reason.startswith("in @f, ")
    assert status(module, wrong, function="h") == "proved"


# Correct rewrites are never called wrong


@pytest.mark.parametrize("type_", ["vector<256xf64>", "vector<256xf32>", "vector<256xf16>", "vector<256xbf16>"])
def test_reassociation_that_cancels(type_):
    three = "%c = arith.constant dense<3.0> : $\n"
    before = three + "%s = arith.addf %a, %b : $\n%t = arith.subf %s, %c : $\n%r = arith.divf %t, %c : $"
    after = (
        three + "%one = arith.constant dense<1.0> : $\n%x = arith.divf %a, %c : $\n%y = arith.divf %b, %c : $\n"
        "%t = arith.subf %x, %one : $\n%r = arith.addf %t, %y : $"
    )
    assert status(scalar(before, type_), scalar(after, type_)) == "tested"
    assert status(scalar(before, type_), scalar(after.replace("1.0", "1.125"), type_)) == "differs"


def test_a_small_error_is_still_an_error():
    scale = scalar("%c = arith.constant dense<1.0> : $\n%r = arith.mulf %a, %c : $", V)
    assert status(scale, edited(scale, "1.0", "1.0001")) == "differs"
    narrowed = scalar(
        "%e = math.exp %a : $\n%h = arith.truncf %e : $ to vector<64xf16>\n%r = arith.extf %h : vector<64xf16> to $", V
    )
    assert status(scalar("%r = math.exp %a : $", V), narrowed) == "differs"


def test_undefined_values_may_be_defined_but_not_the_reverse():
    store = "\ntt.store %po, %v : $P"
    loose = kernel("%v = tt.load %px, %mask : $P" + store)
    for other in ("0.0", "1.0"):
        tight = kernel(f"%o = arith.constant dense<{other}> : $F\n%v = tt.load %px, %mask, %o : $P" + store)
        assert status(loose, tight) == "tested"
        assert status(tight, loose) == "differs"
    assert "undefined" in ll.check(kernel(LOAD + store), loose).reason


def test_uninitialised_memory_and_division_by_zero_say_nothing():
    junk = scalar("%m = memref.alloc() : memref<$>\n%r = memref.load %m[] : memref<$>")
    assert status(junk, scalar("%r = arith.addi %a, %b : $")) == "unknown"
    for type_, one in (("i32", "1"), ("vector<8xi32>", "dense<1>")):
        assert (
            status(scalar("%r = arith.divsi %a, %a : $", type_), scalar(f"%r = arith.constant {one} : $", type_))
            == "proved"
        )


def test_the_winner_of_a_race_does_not_count():
    race = "%v = tt.load %px : $P\ntt.store %po, %v : $P\ntt.store %xs, %v : $P"
    assert status(kernel(race), kernel(race.replace("%xs, %v", "%xs, %zeros")), grid=1) == "tested"
    pids = "%r = arith.sitofp %starts : $I to $F\n%p = tt.addptr %outs, %range : $P, $I\ntt.store %p, %r : $P"
    assert status(kernel(pids), kernel(pids.replace("%p, %r", "%p, %zeros")), args={"n": 0}, grid=3) == "unknown"


def test_a_promised_divisibility_is_kept():
    body = "%c = arith.constant -16 : i32\n%r = arith.andi %a, %c : i32"
    for attribute, expected in ((" {tt.divisibility = 16 : i32}", "proved"), ("", "differs")):
        before, after = (function(f"%a: i32{attribute}", body, "i32", name) for name in ("%a", "%r"))
        assert status(before, after) == expected


@pytest.mark.parametrize("name", ["matmul", "softmax"])
def test_tritons_whole_pipeline_agrees(name):
    assert ll.check(ll.example(name), ll.example(f"{name}.ttgir")).agrees


# Wrong rewrites


def test_a_counterexample_can_be_run_again():
    before = mapping("%r = arith.addf %v, %v : $F")
    after = edited(before, "cmpi slt", "cmpi sle")
    verdict = ll.check(before, after)
    example = verdict.counterexample
    assert (verdict.status, example.where, example.index) == ("differs", "%out", (example.args["n"],))
    for module, value in ((before, example.before), (after, example.after)):
        args = {name: np.copy(arg) for name, arg in example.args.items()}
        ll.execute(module, args, example.grid)
        assert args["out"][example.index] == value
    assert f"%out[{example.index[0]}] is {example.before:g} before and {example.after:g} after" in str(verdict)
    assert f"%n = {example.args['n']}" in str(verdict)


def test_a_read_past_the_end_differs_though_its_value_is_unused():
    before = mapping("%r = arith.negf %v : $F")
    after = edited(before, "%px, %mask, %zeros", "%px")
    example = ll.check(before, after).counterexample
    ll.execute(before, example.args, example.grid)
    with pytest.raises(ll.Error, match="out of bounds"):
        ll.execute(after, example.args, example.grid)


def test_faults_that_need_unusual_inputs():
    shift = scalar("%c = arith.constant 1 : $\n%r = arith.shrsi %a, %c : $")
    assert (
        ll.check(scalar("%c = arith.constant 2 : $\n%r = arith.divsi %a, %c : $"), shift).counterexample.args["a"] < 0
    )
    edge = scalar("%c = arith.constant 70001 : $\n%p = arith.cmpi slt, %a, %c : $\n%r = arith.select %p, %a, %b : $")
    assert ll.check(edge, edited(edge, "slt", "sle")).counterexample.args["a"] == 70001
    assert status(mapping("%r = math.floor %v : $F"), mapping("%r = math.ceil %v : $F")) == "differs"


def test_a_term_that_a_saturated_softmax_would_hide():
    before = ll.example("attention.ttgir")
    (loop,) = before.find("scf.for")
    head = str(before).partition(" = scf.for")[0].rpartition("\n")[2] + " = scf.for"
    longer = f"%one = arith.constant 1 : i32\n%more = arith.addi {loop.operands[1]}, %one : i32\n{head}"
    after = ll.parse(str(before).replace(head, longer).replace(f"to {loop.operands[1]} step", "to %more step"))
    assert status(before, after, grid=1) == "differs"


def test_a_wait_that_comes_too_early_differs_and_a_lost_barrier_is_unknown():
    pipelined = ll.example("matmul.ttgir")
    assert "undefined" in ll.check(pipelined, edited(pipelined, "num = 2", "num = 4"), {"K": 96}, grid=1).reason
    body = "%r = arith.negf %v : $F"
    assert status(mapping("gpu.barrier\n" + body), mapping(body)) == "unknown"
    assert status(mapping(body), mapping("gpu.barrier\n" + body)) == "tested"


# Unknown


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("%r = fork.magic %a : $", "%r = fork.magic %b : $", "fork.magic (%r) has no semantics"),
        (
            "%r = arith.constant 0x7F800000 : $",
            "%c = arith.constant 1.0e30 : $\n%r = arith.mulf %c, %c : $",
            "only inf",
        ),
    ],
)
def test_unknown_says_why(before, after, cause):
    verdict = ll.check(scalar(before, "f32"), scalar(after, "f32"))
    assert verdict.status == "unknown"
    assert cause in verdict.reason


def test_runs_that_write_nothing_test_nothing():
    assert "produced nothing" in ll.check(kernel(LOAD), kernel(""), {"n": 9}, grid=1).reason


def test_a_changed_branch_that_no_run_enters_is_unknown(no_solver):
    before = scalar(
        """%c = arith.constant 1522756 : $
        %float = arith.sitofp %a : $ to f64
        %product = arith.mulf %float, %float : f64
        %square = arith.fptosi %product : f64 to $
        %p = arith.cmpi eq, %square, %c : $
        %r = scf.if %p -> ($) {
          scf.yield %a : $
        } else {
          scf.yield %c : $
        }"""
    )
    after = edited(before, "yield %a", "yield %b")
    assert "none entered" in ll.check(before, after).reason
    assert status(before, after) == "unknown"
    assert status(before, after, args={"a": 1234}) == "differs"


def test_an_endless_loop_is_unknown():
    endless = "scf.while : () -> () {\n%t = arith.constant true\nscf.condition(%t)\n} do {\nscf.yield\n}\n"
    add = "%r = arith.addi %a, %b : $"
    assert status(scalar(add), scalar(endless + add), max_steps=200) == "unknown"
    assert status(scalar(endless + add), scalar(add), max_steps=200) == "unknown"


# The caller's arguments and conditions


def test_the_callers_arguments_are_used_and_left_alone():
    before, after = mapping("%r = math.absf %v : $F"), mapping("%r = arith.addf %v, %zeros : $F")
    x, out = np.arange(16, dtype=np.float32), np.zeros(16, np.float32)
    assert ll.check(before, after, args=[x, out, 16], grid=(1,)).reason == "1 run agrees on 16 values"
    assert ll.check(before, after, args=[-x, out, 16]).counterexample.index == (1,)
    assert not out.any()
    with pytest.raises(ll.Error, match="float32"):
        ll.check(before, after, args=[x.astype(int), out, 16])


def test_conditions_restrict_the_runs_and_can_be_broken():
    before, after = (
        scalar("%r = arith.remsi %a, %b : $"),
        scalar("%z = arith.constant 0 : $\n%r = arith.addi %a, %z : $"),
    )
    within = Condition("0 <= a < b", lambda value: 0 <= value("%a") < value("%b"), at="%r")
    assert "under the condition 0 <= a < b" in ll.check(before, after, assumes=[within]).reason
    outside = ll.check(before, after, assumes=[within], outside=True)
    assert not 0 <= outside.counterexample.args["a"] < outside.counterexample.args["b"]
    assert "break the condition" in outside.reason
    assert "no inputs were found" in ll.check(before, after, assumes=[Condition("never", lambda value: False)]).reason
    assert status(before, after, assumes=["a is small"]) == "unknown"


def test_a_trace_names_its_first_bad_step():
    @ll.rule(on="arith.addi arith.subi")
    def commute(op):
        return ll.Rewrite("it commutes").set_operands(op, op.operands[::-1]) if op.operands[0].name == "%a" else None

    trace = ll.run(
        scalar("%s = arith.addi %a, %b : $\n%t = arith.subi %a, %s : $\n%r = arith.subi %a, %t : $"), commute
    )
    verdict = trace.check()
    assert [one.status for one in verdict.steps] == ["proved", "differs", "differs"]
    assert verdict.step is trace.steps[1]
    assert verdict.reason.startswith("step 2 (commute): the result is ")


def test_names_stay_text_in_html():
    before = scalar('%r = "<script>.x"(%a) : ($) -> $')
    html = ll.check(before, scalar("%r = arith.addi %a, %b : $"))._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script>" not in html


def test_a_memref_of_pointers_cannot_be_generated():
    type_ = "memref<?x?x!tt.ptr<f32>>"
    before = function(f"%m: {type_}, %i: index", f"%r = memref.dim %m, %i : {type_}", "index")
    verdict = ll.check(before, edited(before, "return %r", "return %i"))
    assert verdict.status == "unknown" and type_ in verdict.reason


def test_a_block_pointer_is_generated():
    block = "tensor<4xf32>"
    before = function(f"%p: !tt.ptr<{block}>", f"%v = tt.load %p : !tt.ptr<{block}>\n%r = math.exp %v : {block}", block)
    assert status(before, edited(before, "math.exp", "math.exp2")) == "differs"
