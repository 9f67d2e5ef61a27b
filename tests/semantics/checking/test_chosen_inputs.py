"""Faults that small, separate arrays would hide."""

import numpy as np
import pytest

import layoutlab as ll
from tests.semantics.snippets import function, kernel


def with_constant(name, number, type_):
    value = f"dense<{number}>" if "<" in type_ else number
    return function(f"%x: {type_}", f"%c = arith.constant {value} : {type_}\n%r = arith.{name} %x, %c : {type_}", type_)


@pytest.mark.parametrize("shape", ["{}", "vector<4x{}>"])
@pytest.mark.parametrize(
    ("name", "element", "old", "new"),
    [
        ("minsi", "i32", 127, 128),
        ("shrsi", "i32", 8, 9),
        ("divsi", "i32", 64, 65),
        ("minimumf", "f16", 448.0, 480.0),
    ],
)
def test_a_constant_beyond_small_data(name, element, old, new, shape):
    before, after = (with_constant(name, number, shape.format(element)) for number in (old, new))
    found = ll.check(before, after).counterexample
    assert [ll.execute(module, found.args)[0][found.index] for module in (before, after)] == [found.before, found.after]
    assert found.before != found.after


def test_a_right_rewrite_agrees_at_its_constants():
    assert ll.check(with_constant("divui", 256, "i32"), with_constant("shrui", 8, "i32")).status == "proved"


@pytest.mark.parametrize(
    ("wide", "narrow", "down", "up", "dropped"),
    [("i32", "i8", "trunci", "extsi", "differs"), ("f32", "bf16", "truncf", "extf", "tested")],
)
def test_a_detour_through_a_narrow_type(wide, narrow, down, up, dropped):
    body = f"%n = arith.{down} %x : {wide} to {narrow}\n%r = arith.{up} %n : {narrow} to {wide}"
    plain, detour = function(f"%x: {wide}", "", wide, "%x"), function(f"%x: {wide}", body, wide)
    assert (ll.check(plain, detour).status, ll.check(detour, plain).status) == ("differs", dropped)


def test_the_callers_arrays_overlap_in_the_runs_too():
    head = "%at = arith.constant 1 : index\n%first = arith.constant 0 : index\n%nine = arith.constant 9 : i32\n"
    load, store = "%r = memref.load %a[%at] : memref<2xi32>\n", "memref.store %nine, %b[%first] : memref<2xi32>\n"
    arguments = "%a: memref<2xi32>, %b: memref<2xi32>"
    before, after = (function(arguments, head + body, "i32") for body in (load + store, store + load))
    x = np.arange(4, dtype=np.int32)
    assert ll.check(before, after, args=[x[:2], x[2:]]).status == "tested"
    found = ll.check(before, after, args=[x[:2], x[1:3]]).counterexample
    assert (found.before, found.after, x.tolist()) == (1, 9, [0, 1, 2, 3])
    assert ll.execute(after, found.args) == [9]


@pytest.mark.parametrize(
    "declaration",
    [
        'memref.global "private" constant @g : memref<1xi32> = dense<1>',
        "util.global private mutable @g = dense<1> : tensor<1xi32>",
        '"memref.global"() {sym_name = "g", initial_value = dense<1> : tensor<1xi32>} : () -> ()',
    ],
)
def test_a_global_beside_a_function_is_part_of_the_module(declaration):
    user = "func.func @f() -> memref<1xi32> {\n%g = memref.get_global @g : memref<1xi32>\nreturn %g : memref<1xi32>\n}"
    for text in (f"{declaration}\n{user}", f"{user}\n{declaration}"):
        assert "dense<1>" in str(ll.parse(f"see kernel.py @line 3\n{text}"))
        assert ll.check(ll.parse(text), ll.parse(text.replace("dense<1>", "dense<2>"))).status == "unknown"


@pytest.mark.parametrize(("name", "number", "status"), [("remui", 9, "differs"), ("andi", 7, "proved")])
def test_a_group_of_more_programs_than_a_small_grid_has(name, number, status):
    def grouped(name, number):
        return kernel(f"""%c = arith.constant {number} : i32
            %group = arith.{name} %pid, %c : i32
            %float = arith.sitofp %group : i32 to f32
            %r = tt.splat %float : f32 -> $F
            tt.store %po, %r, %mask : $P""")

    assert ll.check(grouped("remui", 8), grouped(name, number)).status == status


def test_writing_back_what_was_there_is_still_out_of_bounds():
    blended = "%old = tt.load %po : $P\n%r = arith.select %mask, %zeros, %old : $B, $F\ntt.store %po, %r : $P"
    before, after = kernel("tt.store %po, %zeros, %mask : $P"), kernel(blended)
    found = ll.check(before, after).counterexample
    ll.execute(before, found.args, found.grid)
    with pytest.raises(ll.Error, match="out of bounds"):
        ll.execute(after, found.args, found.grid)


def test_a_fault_that_only_a_skipped_loop_shows(monkeypatch):
    monkeypatch.setattr("layoutlab.semantics.checking.inputs.launches.TYPICAL_RUNS", 1000)  # no 0 comes up by chance

    def starting_from(start):
        body = f"""
        %c0 = arith.constant 0 : i32
        %c1 = arith.constant 1 : i32
        %start = arith.constant {start} : i32
        %r = scf.for %i = %c0 to %n step %c1 iter_args(%last = %start) -> i32 : i32 {{
          scf.yield %i : i32
        }}"""
        return function("%n: i32", body, "i32")

    found = ll.check(starting_from(0), starting_from(1)).counterexample
    assert (found.before, found.after) == (0, 1)


def test_a_boolean_is_stored_as_a_byte_of_0_or_1():
    text = """tt.func @f(%out: !tt.ptr<i1>, %x: f32, %y: f32) {
      %flag = arith.cmpf olt, %x, %y : f32
      %bytes = tt.bitcast %out : !tt.ptr<i1> -> !tt.ptr<i8>
      %byte = arith.extui %flag : i1 to i8
      tt.store %bytes, %byte : !tt.ptr<i8>
      tt.return
    }"""
    example = ll.check(ll.parse(text), ll.parse(text.replace("extui", "extsi"))).counterexample
    assert (example.before, example.after) == (1, 255)
    plain = text.replace("%bytes, %byte : !tt.ptr<i8>", "%out, %flag : !tt.ptr<i1>")
    assert ll.check(ll.parse(text), ll.parse(plain)).agrees
