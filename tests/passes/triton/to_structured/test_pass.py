"""The pass on the examples and on small kernels: its steps, options, refusals and assumptions."""

import numpy as np
import pytest

import layoutlab as ll
from tests.passes.triton.to_structured.kernels import MIDDLE, PASS, Kernel, counts, executed


def structured(kernel, *results, **options):
    trace = ll.run(kernel.module(*results), PASS, **options)
    for step in trace.steps:
        ll.verify(step.after)
    return trace


def at(*offsets):
    return [MIDDLE + offset for offset in offsets]


@pytest.mark.parametrize("name", ["masked_tile", "wrapped_columns", "wrapped_walk", "gather_rows", "transpose.ttgir"])
def test_every_step_of_an_example_verifies_and_checks(name):
    module = ll.example(name)
    text, trace = str(module), ll.run(module, PASS)
    assert str(module) == text
    assert str(ll.parse(str(trace.result))) == str(trace.result)
    assert trace.result.find("tts.store")
    assert trace.check().status == "tested"


def test_a_matmul_loop_carries_two_scalars_in_place_of_its_pointers():
    trace = ll.run(ll.example("matmul"), PASS)
    (loop,) = trace.result.find("scf.for")
    assert [str(value.type) for value in loop.results] == ["index", "index", "tensor<64x64xf32>"]
    assert not trace.result.find("tt.addptr") and not trace.result.find("tts.get_structured_state")
    a, b = (np.random.default_rng(0).integers(-2, 3, shape).astype(np.float16) for shape in ((128, 96), (96, 64)))
    out = np.zeros((128, 64), np.float16)
    ll.execute(trace.result, [a, b, out, 64, 96], grid=(2, 1))
    assert (out == a @ b).all()


def test_each_operation_analysed_has_a_step_with_its_operands_states():
    k = Kernel()
    index = k.range(4, start=2)
    scaled = k.arith("muli", index, "%n")
    trace = structured(k, k.load(k.addptr("%x", scaled)))
    steps = [step for step in trace.steps if step.rule == "analyse"]
    names = "tt.addptr tt.make_range tt.splat arith.muli tt.splat tt.addptr"
    assert all(step.before is step.after for step in steps)
    assert [step.reason.split()[0] for step in steps] == names.split()
    assert steps[3].details[index] == "sizes [4], offsets [2], strides [1]"
    assert steps[3].details[scaled] == "sizes [4], offsets [2*%n], strides [%n]"


def test_the_prepass_widens_every_kind_of_region():
    text = """
    tt.func @kernel(%x: !tt.ptr<i32>, %a: i32, %b: i32, %n: i32, %m: i32) -> tensor<4xi32> {
      %r = tt.make_range {start = 0 : i32, end = 4 : i32} : tensor<4xi32>
      %flag = arith.cmpi slt, %a, %b : i32
      %p = scf.if %flag -> (!tt.ptr<i32>) {
        %q = tt.addptr %x, %n : !tt.ptr<i32>, i32
        scf.yield %q : !tt.ptr<i32>
      } else {
        scf.yield %x : !tt.ptr<i32>
      }
      %w:2 = scf.while (%i = %a, %t = %r) : (i32, tensor<4xi32>) -> (i32, tensor<4xi32>) {
        %more = arith.cmpi slt, %i, %b : i32
        scf.condition(%more) %i, %t : i32, tensor<4xi32>
      } do {
      ^bb0(%j: i32, %u: tensor<4xi32>):
        %next = arith.addi %j, %m : i32
        %v = arith.addi %u, %r : tensor<4xi32>
        scf.yield %next, %v : i32, tensor<4xi32>
      }
      %s = tt.splat %p : !tt.ptr<i32> -> tensor<4x!tt.ptr<i32>>
      %at = tt.addptr %s, %w#1 : tensor<4x!tt.ptr<i32>>, tensor<4xi32>
      %out = tt.load %at : tensor<4x!tt.ptr<i32>>
      tt.return %out : tensor<4xi32>
    }"""
    widened = ll.run(ll.parse(text), PASS, run_prepass_only=True).result
    assert [len(widened.find(name)[0].results) for name in ("scf.if", "scf.while")] == [2, 4]
    trace = ll.run(ll.parse(text), PASS)
    assert counts(trace.result) == {"tts.load": 1}
    assert executed(widened, 0, 2, 10, 1) == executed(trace.result, 0, 2, 10, 1) == [[10, 13, 16, 19]]


WHILE = """
tt.func @kernel(%x: !tt.ptr<i32>, %a: i32, %b: i32, %n: i32, %m: i32) -> tensor<2xi32> {
  %r = tt.make_range {start = 0 : i32, end = 2 : i32} : tensor<2xi32>
  %s = tt.splat %x : !tt.ptr<i32> -> tensor<2x!tt.ptr<i32>>
  %w:2 = scf.while (%t = %r, %i = %a) : (tensor<2xi32>, i32) -> (i32, tensor<2xi32>) {
    %more = arith.cmpi slt, %i, %b : i32
    %twice = arith.addi %t, %t : tensor<2xi32>
    scf.condition(%more) %i, PASSED : i32, tensor<2xi32>
  } do {
  ^bb0(%j: i32, %u: tensor<2xi32>):
    %next = arith.addi %j, %m : i32
    %js = tt.splat %j : i32 -> tensor<2xi32>
    %moved = arith.addi %u, %js : tensor<2xi32>
    scf.yield %moved, %next : tensor<2xi32>, i32
  }
  %at = tt.addptr %s, %w#1 : tensor<2x!tt.ptr<i32>>, tensor<2xi32>
  %out = tt.load %at : tensor<2x!tt.ptr<i32>>
  tt.return %out : tensor<2xi32>
}"""


@pytest.mark.parametrize(("passed", "load", "expected"), [("%t", "tts.load", [7, 8]), ("%twice", "tt.load", [20, 28])])
def test_a_while_loop_is_followed_where_its_condition_passes_its_arguments_on(passed, load, expected):
    trace = ll.run(ll.parse(WHILE.replace("PASSED", passed)), PASS)
    assert counts(trace.result) == {load: 1}
    assert ["other than one of its arguments" in refusal.reason for refusal in trace.refusals] == [True] * (
        load == "tt.load"
    )
    assert executed(trace.result, a=3, b=5, m=1) == [expected]
    assert trace.check(args={"a": 3, "b": 5, "n": 0, "m": 1}).agrees


def _guarded(k, index):
    return k.load(k.addptr(k.base, index), k.compare("sge", index, 0))


def _walking(k, start, move, guarded):
    """The last of two loads, each from what the loop carries."""
    body = lambda _, at, last: [k.arith(move, at, 1), guarded(at)]  # noqa: E731
    return k.loop((0, 2, 1), [start, k.number(0, (4,))], body)[1]


HALOS = {
    "padding": lambda k, r: _guarded(k, k.arith("subi", r, "%a")),
    "scalar padding": lambda k, r: _guarded(k, k.arith("addi", r, k.arith("subi", "%b", "%a"))),
    "unsigned": lambda k, r: k.load(k.addptr(k.base, i := k.arith("subi", r, "%a")), k.compare("ult", i, 9)),
    "tensor in a loop": lambda k, r: _walking(k, r, "subi", lambda at: _guarded(k, at)),
    "scalar in a loop": lambda k, r: _walking(k, "%b", "subi", lambda at: _guarded(k, k.arith("addi", r, at))),
}


@pytest.mark.parametrize("case", HALOS)
def test_the_guard_of_a_convolution_is_not_assumed_away(case):
    k = Kernel()
    trace = structured(k, HALOS[case](k, k.range(4)))
    assert executed(trace.result, a=1) == [[-1, *at(0, 1, 2)]]
    assert "may go below 0" in trace.refusals[0].reason


def test_a_guarded_index_that_only_rises_is_structured():
    k = Kernel()
    trace = structured(k, _walking(k, k.range(4), "addi", lambda at: _guarded(k, at)))
    assert counts(trace.result) == {"tts.load": 1} and executed(trace.result) == [at(1, 2, 3, 4)]


def test_skip_prepass_finishes_what_run_prepass_only_began():
    module = ll.example("wrapped_walk")
    widened = ll.parse(str(ll.run(module, PASS, run_prepass_only=True).result))
    assert counts(widened) == {"tt.load": 1, "tt.store": 1}
    finished = ll.run(widened, PASS, skip_prepass=True).result
    assert counts(finished) == {"tts.load": 1, "tts.store": 1}
    assert ll.check(module, finished).status == "tested"


def test_without_the_prepass_a_loops_pointers_are_refused():
    trace = ll.run(ll.example("wrapped_walk"), PASS, skip_prepass=True)
    assert counts(trace.result) == {"tt.load": 1, "tts.store": 1}
    assert "the prepass adds them" in trace.refusals[0].reason


def test_an_option_must_be_a_flag():
    with pytest.raises(ll.Error, match="skip_prepass is True or False, not 'no'"):
        ll.run(ll.example("matmul"), PASS, skip_prepass="no")


def test_a_pointer_chosen_by_a_branch_is_the_base_of_the_loop_after_it():
    k = Kernel()
    chosen = k.branch(k.compare("slt", "%a", "%b"), k.addptr(k.base, 100), k.base)
    (moved,) = k.loop((0, "%n", 1), [chosen], lambda _, pointer: [k.addptr(pointer, 8)])
    result = structured(k, k.load(k.addptr(moved, k.range(2)))).result
    assert counts(result) == {"tts.load": 1}
    assert executed(result, a=0, b=1, n=2) == [at(116, 117)]


def test_a_loop_may_change_strides_and_swap_what_it_carries():
    k = Kernel()
    first, second = k.loop((0, "%n", 1), [k.range(2), k.range(2, 5)], lambda _, u, v: [v, k.arith("muli", u, 3)])
    result = structured(k, k.load(k.addptr(k.base, first)), k.load(k.addptr(k.base, second))).result
    assert counts(result) == {"tts.load": 2}
    assert executed(result, n=3) == [at(15, 18), at(0, 9)]


def test_a_filling_is_followed_through_casts():
    k = Kernel()
    other = k.cast("fptosi", k.splat(k.cast("sitofp", "%a", "f32"), (4,)), "i32")
    result = structured(k, k.load(k.addptr(k.base, k.range(4)), k.compare("slt", k.range(4), "%n"), other)).result
    assert counts(result) == {"tts.load": 1}
    assert executed(result, a=7, n=2) == [[*at(0, 1), 7, 7]]


def _pointers(k, index):
    return k.addptr(k.base, index)


REFUSED = {
    "arith.muli: neither is a splat": lambda k, r: k.load(_pointers(k, k.arith("muli", r, r))),
    "arith.divsi: no offset and stride": lambda k, r: k.load(_pointers(k, k.arith("addi", k.arith("divsi", r, 2), r))),
    "arith.remsi: remainder of a remainder": lambda k, r: k.load(
        _pointers(k, k.arith("remsi", k.arith("remsi", r, 3), 2))
    ),
    "arith.addi: after a remainder": lambda k, r: k.load(k.addptr("%x", k.arith("addi", k.arith("remsi", r, 3), 1))),
    "arith.cmpi: cuts off the start": lambda k, r: k.load(_pointers(k, r), k.compare("sgt", r, "%n")),
    "arith.cmpi: stride 2": lambda k, r: k.load(_pointers(k, r), k.compare("slt", k.arith("muli", r, 2), "%n")),
    "arith.cmpi: may go below 0": lambda k, r: k.load(
        _pointers(k, r), k.compare("sge", k.arith("addi", k.arith("subi", r, 1), "%a"), 0)
    ),
    "arith.ori: no offset and stride": lambda k, r: k.load(
        _pointers(k, r), k.arith("ori", k.compare("slt", r, "%n"), k.compare("slt", r, "%a"))
    ),
    "arith.extsi: fit in 8 bits": lambda k, r: k.load(
        _pointers(k, k.cast("extsi", k.cast("trunci", k.range(4, 126), "i8"), "i32"))
    ),
    "tt.make_range: a different value": lambda k, r: k.load(_pointers(k, r), k.compare("slt", r, "%n"), r),
    "tt.load: volatile": lambda k, r: k.load(_pointers(k, r), attrs="{isVolatile = true}"),
    "scf.if: decides at run time": lambda k, r: k.load(
        _pointers(k, k.branch(k.compare("slt", "%a", "%n"), r, k.range(4, 1)))
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_one_refusal_names_the_first_cause_and_the_access_still_runs(case):
    k, (cause, words) = Kernel(), case.split(": ")
    trace = structured(k, REFUSED[case](k, k.range(4)))
    (refusal,) = trace.refusals
    assert refusal.op.name == cause and words in refusal.reason
    assert counts(trace.result) == {"tt.load": 1}
    assert executed(trace.result, n=2) == executed(trace.input, n=2)


def test_a_gather_is_refused_for_the_load_of_its_indices():
    trace = ll.run(ll.example("gather_rows"), PASS)
    assert [refusal.reason for refusal in trace.refusals] == [
        "tt.load (%tile_16) stays a gather: its pointer depends on tt.load (%picked_8), "
        "which reads its values from memory"
    ]
    assert counts(trace.result) == {"tts.load": 1, "tt.load": 1, "tts.store": 1}


def _stacked(k, index):
    rows = k.arith("muli", k.expand(k.arith("remsi", index, 4), 1), "%m")
    start = k.addptr("%x", k.arith("addi", rows, k.expand(k.range(2), 0)))
    body = lambda _, pointer, last: [k.addptr(pointer, 2), k.load(pointer)]  # noqa: E731
    return k.loop((0, "%n", 1), [start, k.number(0, (4, 2))], body)[1]


ASSUMED = {  # the kernel from `a + range(4)`, the options, the condition, and scalars inside it and outside it
    "at least 0": (
        lambda k, i: k.load(_pointers(k, i), k.compare("sge", i, 0)), {}, "0 <= %a", {"a": 1}, {"a": -1},
    ),
    "unsigned mask": (
        lambda k, i: k.load(_pointers(k, i), k.compare("ult", i, 3)), {}, "0 <= %a", {"a": 1}, {"a": -1},
    ),
    "unsigned remainder": (
        lambda k, i: k.load(k.addptr(k.base, k.expand(k.arith("remui", i, 3), 0))), {}, "0 <= %a", {"a": 1}, {"a": -1},
    ),
    "narrow indices": (
        lambda k, i: k.load(_pointers(k, k.cast("trunci", i, "i8"))), {}, "%a + 3 < 128", {"a": 1}, {"a": 126},
    ),
    "unsafe mask": (
        lambda k, i: k.load(_pointers(k, i), k.compare("slt", i, "%n")), {"use_unsafe_mask": True}, "%a <= %n",
        {"a": 1, "n": 3}, {"a": 3, "n": 1},
    ),
    "unsafe wrap": (_stacked, {"use_unsafe_wrap": True}, "< %m", {"n": 2, "m": 4}, {"n": 2, "m": 2}),
}  # fmt: skip


@pytest.mark.parametrize("case", ASSUMED)
def test_an_assumption_is_stated_checked_and_needed(case):
    build, options, condition, inside, outside = ASSUMED[case]
    k = Kernel()
    trace = structured(k, build(k, k.arith("addi", k.range(4), "%a")), **options)
    (assumption,) = (assumption for step in trace.steps for assumption in step.assumes)
    assert condition in str(assumption)
    (step,) = (step for step in trace.steps if step.assumes)
    assert ll.check(step.before, step.after, assumes=step.assumes).status == "tested"
    assert executed(trace.result, **inside) == executed(trace.input, **inside)
    given = {"a": 0, "b": 0, "n": 0, "m": 0} | outside
    assert trace.check(args=given, outside=True).status == "differs"
    if options:
        safe = ll.run(trace.input, PASS)
        assert not any(step.assumes for step in safe.steps)
        assert executed(safe.result, **outside) == executed(trace.input, **outside)


def test_the_checker_finds_a_counterexample_for_upstreams_stacked_form():
    trace = ll.run(ll.example("wrapped_walk"), PASS, use_unsafe_wrap=True)
    (step,) = (step for step in trace.steps if step.assumes)
    verdicts = (ll.check(step.before, step.after, assumes=step.assumes, outside=outside) for outside in (False, True))
    assert [verdict.status for verdict in verdicts] == ["tested", "differs"]


BLOCKS = """
tt.func @kernel(%x: !tt.ptr<f32>, %a: i32, %n: i64) -> tensor<4xf32> {
  %one = arith.constant 1 : i64
  %two = arith.constant 2 : i32
  %start = tt.make_tensor_ptr %x, [%n], [%one], [%a] {order = array<i32: 0>} : <tensor<4xf32>>
  %p = tt.advance %start, [%two] : <tensor<4xf32>>
  %v = tt.load %p {boundaryCheck = array<i32: 0>, padding = 2 : i32} : !tt.ptr<tensor<4xf32>>
  tt.return %v : tensor<4xf32>
}"""


def test_a_block_pointer_keeps_its_boundary_check_and_its_padding():
    trace = ll.run(ll.parse(BLOCKS), PASS)
    assert counts(trace.result) == {"tts.load": 1}
    (loaded,) = ll.execute(ll.parse(str(trace.result)), [np.arange(5, dtype=np.float32), 1, 5])
    np.testing.assert_array_equal(loaded, [3, 4, np.nan, np.nan])
    assert "0 <= %a + 2" in trace.explain()
    assert trace.check(args={"a": -3, "n": 5}, outside=True).status == "differs"


def test_a_bitcast_of_pointers_casts_the_base():
    k = Kernel()
    cast = k.add(f"tt.bitcast {_pointers(k, k.range(2))} : tensor<2x!tt.ptr<i32>> -> RESULT", (2,), "!tt.ptr<f32>")
    loaded = k.add(f"tt.load {cast} : {k.type(cast)}", (2,), "f32")
    result = structured(k, k.cast("bitcast", loaded, "i32")).result
    assert counts(result) == {"tts.load": 1} and executed(result) == [at(0, 1)]


def test_a_chain_whose_values_are_each_used_twice_stays_short():
    k = Kernel()
    index = k.range(2)
    for _ in range(150):
        index = k.arith("addi", k.arith("muli", index, "%a"), index)
    pointer = _pointers(k, index)
    trace = ll.run(k.module(k.load(pointer)), PASS)
    assert len(trace.explain()) < 200_000 and len(list(trace.result.walk())) < 350
    assert executed(trace.result, a=-2) == [at(0, 1)]
    assert ll.pointer_state(trace.input, pointer).at(a=-2).addresses.tolist() == at(0, 1)
