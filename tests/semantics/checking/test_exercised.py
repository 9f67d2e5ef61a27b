"""`tested` means that the runs exercised what changed: rare arms, late programs, long and empty loops, high bits."""

import numpy as np
import pytest

import layoutlab as ll
from layoutlab.semantics.checking import testing
from layoutlab.semantics.checking.inputs.solved_cases import solved_cases
from tests.semantics.snippets import edited, function, kernel

LOAD = "%v = tt.load %px, %mask, %zeros : $P\n"
STORE = "\ntt.store %po, %r, %mask : $P"


def replayed(module, example):
    args = {name: np.copy(arg) for name, arg in example.args.items()}
    results = ll.execute(module, args, example.grid, programs=example.programs)
    return (args[example.where[1:]] if example.where[0] == "%" else results[0])[example.index]


def counterexample(before, after, **options):
    """It must show the two values again."""
    verdict = ll.check(before, after, **options)
    assert verdict.status == "differs", verdict
    example = verdict.counterexample
    assert (replayed(before, example), replayed(after, example)) == (example.before, example.after)
    return example


@pytest.fixture
def guesses_only(monkeypatch, no_solver):
    """The solver neither proves, nor separates, nor reaches."""
    monkeypatch.setattr(testing, "SOURCES", [source for source in testing.SOURCES if source is not solved_cases])


def integers(body, element):
    """A kernel from integers %a and %b to i32, with $T for their tensors."""
    text = f"""tt.func @k(%x: !tt.ptr<{element}>, %y: !tt.ptr<{element}>, %out: !tt.ptr<i32>) {{
      %i = tt.make_range {{start = 0 : i32, end = 64 : i32}} : $I
      {
        "".join(
            f'''%{p}s = tt.splat %{p} : !tt.ptr<{t}> -> tensor<64x!tt.ptr<{t}>>
        %p{p} = tt.addptr %{p}s, %i : tensor<64x!tt.ptr<{t}>>, $I
        '''
            for p, t in (("x", element), ("y", element), ("out", "i32"))
        )
    }
      %a = tt.load %px : tensor<64x!tt.ptr<{element}>>
      %b = tt.load %py : tensor<64x!tt.ptr<{element}>>
      {body}
      tt.store %pout, %r : tensor<64x!tt.ptr<i32>>
      tt.return
    }}"""
    return ll.parse(text.replace("$T", f"tensor<64x{element}>").replace("$I", "tensor<64xi32>"))


WIDENED = "%c = arith.extsi %a : $T to $I\n%d = arith.extsi %b : $T to $I\n%r = arith.OP %c, %d : $I"
NARROW = "%c = arith.OP %a, %b : $T\n%r = arith.extsi %c : $T to $I"


@pytest.mark.parametrize(("name", "element"), [("addi", "i8"), ("subi", "i16"), ("muli", "i16")])
def test_narrow_arithmetic_overflows(name, element, guesses_only):
    counterexample(*(integers(body.replace("OP", name), element) for body in (WIDENED, NARROW)))


def test_narrow_arithmetic_that_cannot_overflow_agrees(guesses_only):
    assert ll.check(*(integers(body.replace("OP", "maxsi"), "i8") for body in (WIDENED, NARROW))).agrees


def test_the_high_nibbles_of_a_word_count(guesses_only):
    body = "%c = arith.constant dense<24> : $T\n%m = arith.constant dense<15> : $T\n%s = arith.shrui %a, %c : $T\n"
    body += "%n = arith.andi %s, %m : $T\n%r = arith.addi %b, %n : $T"
    counterexample(integers(body, "i32"), integers(body.replace("<24>", "<28>"), "i32"))


def by_program(body, axis="x"):
    """It adds the integer %k, which `body` makes from the program's %id, to its elements."""
    tail = "\n%f = arith.sitofp %k : i32 to f32\n%fs = tt.splat %f : f32 -> $F\n%r = arith.addf %v, %fs : $F"
    module = kernel(f"{LOAD}%id = tt.get_program_id {axis} : i32\n{body}{tail}{STORE}")
    return module if axis == "x" else edited(module, "get_program_id x", f"get_program_id {axis}")


@pytest.mark.parametrize(("axis", "group"), [("x", 8), ("y", 64), ("z", 5000)])
def test_a_late_program_on_each_axis(axis, group, guesses_only):
    before = by_program(f"%c = arith.constant {group} : i32\n%k = arith.divsi %id, %c : i32", axis)
    example = counterexample(before, edited(before, "addf", "subf"))
    assert example.grid["xyz".index(axis)] > group
    assert bool(example.programs) == (group == 5000)


def test_programs_that_swap_their_work_agree():
    before = by_program("%c = arith.constant 8 : i32\n%k = arith.divsi %pid, %c : i32")
    mirrored = """%own = tt.get_program_id x : i32
        %all = tt.get_num_programs x : i32
        %one = arith.constant 1 : i32
        %last = arith.subi %all, %one : i32
        %pid = arith.subi %last, %own : i32"""
    assert ll.check(before, edited(before, "%pid = tt.get_program_id x : i32", mirrored)).status == "tested"


def test_a_narrowed_offset_differs_beyond_any_array():
    wide = "%w = arith.extsi %pid : i32 to i64\n%s = arith.extsi %stride : i32 to i64\n%o = arith.muli %w, %s : i64"
    narrow = "%w = arith.muli %pid, %stride : i32\n%o = arith.extsi %w : i32 to i64"
    tail = "\n%os = tt.splat %o : i64 -> tensor<16xi64>\n%p = tt.addptr %px, %os : $P, tensor<16xi64>\n"
    before, after = (
        kernel(f"{one}{tail}%r = tt.load %p : $P\ntt.store %po, %r : $P", "%stride: i32") for one in (wide, narrow)
    )
    example = ll.check(before, after).counterexample
    assert not -(2**31) <= example.args["stride"] * (example.grid[0] - 1) < 2**31


def test_an_offset_that_keeps_only_24_bits(no_solver):
    before = kernel(f"{LOAD}%r = arith.negf %v : $F{STORE}")
    cut = "%eight = arith.constant 8 : i32\n%up = arith.shli %start, %eight : i32\n"
    cut += "%cut = arith.shrsi %up, %eight : i32\n%starts = tt.splat %cut"
    example = ll.check(before, edited(before, "%starts = tt.splat %start", cut)).counterexample
    assert 16 * example.programs[0][0] >= 2**23


def test_padding_that_shows_only_between_two_masks():
    body = """%far = arith.constant dense<50257> : $I
        %inside = arith.cmpi slt, %i, %far : $I
        %both = arith.andi %inside, %mask : $B
        %ones = arith.constant dense<1.0> : $F
        %r = tt.load %px, %both, %zeros : $P"""
    before = kernel(body + STORE)
    assert counterexample(before, edited(before, "%both, %zeros", "%both, %ones")).index[0] >= 50257


def summing(body):
    """It sums %term over %n trips of %i."""
    return function(
        "%m: memref<?xi32>, %n: index",
        f"""%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %z = arith.constant 0 : i32
        %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %z) -> i32 {{
          {body}
          %term = memref.load %m[%j] : memref<?xi32>
          %s = arith.addi %a, %term : i32
          scf.yield %s : i32
        }}""",
        "i32",
    )


RING = "%k = arith.constant {} : index\n%j = arith.remui %i, %k : index"


@pytest.mark.parametrize(
    ("old", "new", "trips"),
    [
        (RING.format(16), RING.format(32), 16),
        (RING.format(200), RING.format(400), 200),
        (
            "%j = arith.addi %i, %c0 : index",
            "%b = arith.index_cast %i : index to i8\n%j = arith.index_castui %b : i8 to index",
            256,
        ),
    ],
)
def test_a_long_loop(old, new, trips, guesses_only):
    assert counterexample(summing(old), summing(new)).args["n"] > trips


def test_a_ring_of_one_buffer_need_not_take_both_arms(no_solver):
    ring = """%next = arith.addi %slot, %c1 : index
        %wraps = arith.cmpi sge, %next, %c1 : index
        %j = arith.select %wraps, %c0, %next : index"""
    text = str(summing(ring.replace("%slot", "%c0"))).replace("addi %c0, %c1", "addi %slot, %c1")
    text = text.replace("(%a = %z) -> (i32)", "(%a = %z, %slot = %c0) -> (i32, index)").replace(
        "%r = scf", "%r, %l = scf"
    )
    before = ll.parse(text.replace("yield %s : i32", "yield %s, %j : i32, index"))
    assert ll.check(before, summing("%j = arith.muli %i, %c0 : index")).status == "tested"


NEST = """%c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %least = arith.maxsi %cols, %c1 : i32
    %r = scf.for %a = %c0 to %rows step %c1 iter_args(%s = %c0) -> (i32) : i32 {
      %inner = scf.for %b = %c0 to %cols step %c1 iter_args(%t = %s) -> (i32) : i32 {
        %next = arith.addi %t, %c1 : i32
        scf.yield %next : i32
      }
      scf.yield %inner : i32
    }"""


@pytest.mark.parametrize("seed", range(3))
def test_an_empty_loop_inside_one_that_is_not(seed, guesses_only):
    before = function("%rows: i32, %cols: i32", NEST, "i32")
    example = counterexample(before, edited(before, "to %cols", "to %least"), seed=seed)
    assert example.args["cols"] <= 0 < example.args["rows"]


def with_arm(condition, arguments=""):
    body = f"{condition}\n%e = math.exp %zeros : $F\n%r = arith.select %rare, %v, %e : $B, $F"
    return kernel(LOAD + body + STORE, arguments)


def test_an_arm_behind_a_constant_that_did_not_change():
    before = with_arm("%t = arith.constant dense<20.0> : $F\n%rare = arith.cmpf ogt, %v, %t : $F")
    counterexample(before, edited(before, "%rare, %v", "%rare, %zeros"))


SOLVABLE = """%key = tt.load %keys : !tt.ptr<i32>
    %c = arith.constant 7919 : i32
    %d = arith.constant 1234567 : i32
    %mixed = arith.muli %key, %c : i32
    %other = arith.xori %mixed, %pid : i32
    %is = arith.cmpi eq, %other, %d : i32
    %rare = tt.splat %is : i1 -> $B"""


def test_the_solver_reaches_an_arm_through_memory():
    before = with_arm(SOLVABLE, "%keys: !tt.ptr<i32>")
    counterexample(before, edited(before, "%rare, %v", "%rare, %zeros"))


def test_an_edited_arm_that_no_run_takes_is_unknown(guesses_only):
    before = with_arm(SOLVABLE, "%keys: !tt.ptr<i32>")
    verdict = ll.check(before, edited(before, "%rare, %v", "%rare, %zeros"))
    assert verdict.status == "unknown"
    assert verdict.unreached[0].startswith("the true arm of arith.select (line ")
    assert f"not reached: {verdict.unreached[0]}" in repr(verdict) and "not reached" in verdict._repr_html_()


def test_an_arm_beside_the_edit_is_only_named(guesses_only):
    before = with_arm(SOLVABLE, "%keys: !tt.ptr<i32>")
    verdict = ll.check(before, edited(before, "math.exp", "math.cos"))
    assert verdict.status == "tested"
    assert [phrase.split(" (")[0] for phrase in verdict.ran] == ["math.cos"]
    assert [phrase.split(" (")[0] for phrase in verdict.unreached] == ["the true arm of arith.select"]


def test_an_arm_that_no_input_takes_is_proved_so():
    before = with_arm(
        "%c = arith.constant -1 : i32\n%is = arith.cmpi eq, %pid, %c : i32\n%rare = tt.splat %is : i1 -> $B"
    )
    verdict = ll.check(before, edited(edited(before, "%rare, %v", "%rare, %zeros"), "math.exp", "math.cos"))
    assert (verdict.status, verdict.unreached) == ("tested", ())
    assert any(phrase.startswith("no input reaches the true arm of arith.select") for phrase in verdict.proved)


def test_an_edit_that_never_affects_the_outputs_is_not_tested():
    before = kernel(f"{LOAD}%s = math.sin %v : $F\n%z = arith.mulf %s, %zeros : $F\n%r = arith.addf %z, %v : $F{STORE}")
    verdict = ll.check(before, edited(before, "math.sin", "math.cos"))
    assert (verdict.status, verdict.ran) == ("unknown", ())
    assert "in none did math.cos" in verdict.reason


def test_generated_inputs_meet_the_assumptions():
    promise = "%c = arith.constant 1000 : i32\n%d = arith.constant 901 : i32\n%m = arith.remsi %n, %c : i32\n"
    promise += "%twice = arith.addi %m, %m : i32\n%e = arith.subi %twice, %m : i32\n%f = arith.xori %e, %size : i32\n"
    promise += "%is = arith.cmpi eq, %f, %d : i32\nllvm.intr.assume %is : i1\n"
    before = kernel(f"{promise}{LOAD}%r = math.floor %v : $F{STORE}")
    assert counterexample(before, edited(before, "floor", "ceil")).args["n"] % 1000 == 901 ^ 16


def test_a_kernel_that_writes_only_for_rare_inputs():
    guard = "%c = arith.constant 70000 : i32\n%is = arith.cmpi sgt, %n, %c : i32\n%big = arith.andi %is, %on : i1\n"
    guard = "%d = arith.constant 300 : i32\n%on = arith.cmpi eq, %pid, %d : i32\n" + guard
    before = kernel(f"{guard}scf.if %big {{\n{LOAD}%r = math.floor %v : $F{STORE}\n}}")
    assert counterexample(before, edited(before, "floor", "ceil")).args["n"] > 70000


def test_pointers_overlap_only_on_request():
    first, second = "tt.store %po, %zeros : $P\n", "%v = tt.load %px : $P\n"
    before, after = (kernel(body + "tt.store %po, %v : $P") for body in (first + second, second + first))
    assert ll.check(before, after).status == "tested"
    example = ll.check(before, after, overlap=True).counterexample
    assert np.shares_memory(example.args["x"], example.args["out"])
    ll.execute(after, example.args, example.grid)
    assert example.args[example.where[1:]][example.index] == example.after != example.before
    commuted = kernel(f"{LOAD}%r = arith.addf %v, %zeros : $F{STORE}")
    assert ll.check(commuted, edited(commuted, "%v, %zeros", "%zeros, %v"), overlap=True).agrees


def test_memrefs_overlap_at_a_distance():
    head = "%at = arith.constant 5 : index\n%first = arith.constant 0 : index\n%nine = arith.constant 9 : i32\n"
    load, store = "%r = memref.load %a[%at] : memref<8xi32>\n", "memref.store %nine, %b[%first] : memref<8xi32>\n"
    before, after = (
        function("%a: memref<8xi32>, %b: memref<8xi32>", head + one, "i32") for one in (load + store, store + load)
    )
    example = ll.check(before, after, overlap=True).counterexample
    assert ll.execute(before, example.args) == [example.before] != [9]
    assert example.after == 9


@pytest.mark.parametrize("programs", [[4], [(0, 1)], [(0, 0, 0, 0)], ["a"], 3])
def test_a_program_outside_the_grid_is_refused(programs):
    with pytest.raises(ll.Error, match="program"):
        ll.execute(function("", ""), grid=4, programs=programs)


def counting(body, bound="%n", first=""):
    """A loop that carries %s from 0, and passes on %t."""
    constants = "".join(f"%c{n} = arith.constant {n} : i32\n" for n in (0, 1, 65535, 70000, 70001))
    loop = f"%r = scf.for %i = %c0 to {bound} step %c1 iter_args(%s = %c0) -> (i32) : i32"
    return function("%n: i32, %m: i32", f"{constants}{first}\n{loop} {{\n{body}\nscf.yield %t : i32\n}}", "i32")


def test_a_flattened_nest_meets_two_negative_bounds():
    inner = "%t = scf.for %j = %c0 to %m step %c1 iter_args(%u = %s) -> (i32) : i32 {\n"
    nest = counting(inner + "%v = arith.addi %u, %c1 : i32\nscf.yield %v : i32\n}")
    flat = counting("%t = arith.addi %s, %c1 : i32", "%both", "%both = arith.muli %n, %m : i32")
    example = counterexample(nest, flat)
    assert max(example.args.values()) < 0


def test_a_sum_of_counters_outgrows_16_bits():
    narrow = "%a = arith.addi %s, %i : i32\n%t = arith.andi %a, %c65535 : i32"
    counterexample(counting("%t = arith.addi %s, %i : i32"), counting(narrow))


@pytest.mark.parametrize(
    "wrap",
    [
        "%t = arith.remui %a, %c70000 : i32",
        "%b = arith.cmpi slt, %a, %c70000 : i32\n%t = arith.select %b, %a, %c0 : i32",
    ],
)
def test_a_limit_that_no_loop_was_long_enough_to_reach_is_not_tested(wrap):
    body = "%a = arith.addi %s, %c1 : i32\n" + wrap
    assert ll.check(counting(body), counting(body.replace("70000", "70001"))).status == "unknown"


def test_a_scalar_takes_its_greatest_value(guesses_only):
    body = "%one = arith.constant 1 : i32\n%b = arith.addi %x, %one : i32\n%r = arith.cmpi sgt, %b, %y : i32"
    before, after = (function("%x: i32, %y: i32", text, "i1") for text in (body, body.replace("sgt, %b", "sge, %x")))
    assert counterexample(before, after).args["x"] == 2**31 - 1


def test_loaded_indices_may_be_asserted_to_be_0_or_1():
    body = """%two = arith.constant dense<2> : $T
    %fits = arith.cmpi ult, %a, %two : $T
    tt.assert %fits, "a row of the table" : tensor<64xi1>
    %r = arith.OP %a, %b : $T"""
    counterexample(*(integers(body.replace("OP", name), "i32") for name in ("addi", "subi")))


def test_solved_inputs_get_small_floats_where_the_usual_ones_overflow():
    body = """%k = arith.constant 77777 : i32
    %both = arith.xori %n, %m : i32
    %rare = arith.cmpi eq, %both, %k : i32
    %a = arith.select %rare, %x, %y : $V
    %b = arith.mulf %a, %a : $V
    %c = arith.mulf %b, %b : $V
    %r = arith.mulf %c, %c : $V""".replace("$V", halves := "vector<64xf16>")
    before = function(f"%x: {halves}, %y: {halves}, %n: i32, %m: i32", body, halves)
    counterexample(before, edited(before, "77777", "77778"))


@pytest.mark.parametrize(
    ("element", "kind", "identity", "wrong"),
    [
        ("f32", "maxnumf", "0xFF800000", "0.0"),
        ("f32", "minnumf", "0x7F800000", "65504.0"),
        ("i32", "maxsi", "-2147483648", "0"),
        ("i32", "and", "-1", "1"),
        ("i32", "or", "0", "1"),
        ("i32", "mul", "1", "0"),
    ],
)
def test_a_long_reduction_starts_from_its_identity(element, kind, identity, wrong):
    def reduction(start):
        body = f"%z = arith.constant {start} : E\n%r = vector.reduction <{kind}>, %x, %z : vector<256xE> into E"
        return function(
            f"%x: vector<256x{element}>", body.replace("xE", f"x{element}").replace(" E", f" {element}"), element
        )

    counterexample(reduction(identity), reduction(wrong))


def test_a_reduction_keeps_its_way_with_nan():
    body = "%r = vector.reduction <maxnumf>, %x : vector<8xf32> into f32"
    before = function("%x: vector<8xf32>", body, "f32")
    assert ll.check(before, edited(before, "maxnumf", "maximumf")).status == "differs"


def test_the_dimensions_of_a_memref_differ():
    before = function(
        "%m: memref<?x?xf32>", "%c = arith.constant 0 : index\n%r = memref.dim %m, %c : memref<?x?xf32>", "index"
    )
    counterexample(before, edited(before, "constant 0", "constant 1"))


FAR = """%k = arith.constant dense<5000> : $I
%far = tt.addptr %px, %k : $P, $I
%steps = tt.splat %step : i32 -> $I
%other = tt.addptr %px, %steps : $P, $I
%nines = arith.constant dense<9.0> : $F
"""
WRITE, READ = "tt.store %far, %nines : $P\n", "%r = tt.load %other : $P\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (WRITE + READ, READ + WRITE),
        (
            READ.replace("%r", "%u") + WRITE + READ.replace("%r", "%v") + "%r = arith.addf %u, %v : $F",
            READ.replace("%r", "%u") + WRITE + "%r = arith.addf %u, %u : $F",
        ),
    ],
)
def test_a_load_may_not_cross_a_store_that_it_can_meet(before, after):
    example = counterexample(*(kernel(FAR + body + STORE, "%step: i32") for body in (before, after)))
    assert abs(example.args["step"] - 5000) < 16 * example.grid[0]


def test_a_load_may_cross_a_store_that_it_cannot_meet():
    bodies = (WRITE + READ, READ + WRITE)
    assert ll.check(*(kernel(FAR + body.replace("%other", "%px") + STORE, "%step: i32") for body in bodies)).agrees
