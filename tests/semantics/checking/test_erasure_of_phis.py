"""What a loop or an `if` passes on counts as a set. Each planted fault here must still keep the proof from holding."""

import pytest

import layoutlab as ll


def loop(firsts, nexts, returned):
    names = "abc"[: len(firsts)]
    carried = ", ".join(f"%{name} = %{first}" for name, first in zip(names, firsts, strict=True))
    types = ", ".join(["i32"] * len(firsts))
    steps = "\n".join(f"%{name}2 = arith.{text} : i32" for name, text in zip(names, nexts, strict=True))
    return ll.parse(f"""tt.func @f(%x: i32, %y: i32, %n: i32) -> i32 {{
      %one = arith.constant 1 : i32
      %r:{len(firsts)} = scf.for %i = %one to %n step %one iter_args({carried}) -> ({types}) : i32 {{
        {steps}
        scf.yield {", ".join(f"%{name}2" for name in names)} : {types}
      }}
      tt.return %r#{returned} : i32
    }}""")


@pytest.mark.parametrize(
    ("firsts", "nexts", "returned", "same"),
    [
        ("xx", ["muli %a, %y", "addi %b, %a"], 1, True),
        ("xxx", ["addi %a, %b", "muli %b, %y", "addi %c, %b"], 2, True),
        ("xxy", ["addi %a, %b", "muli %b, %y", "subi %c, %a"], 0, True),
        ("xx", ["addi %a, %b", "muli %b, %y"], 1, False),
        ("xx", ["addi %a, %a", "muli %b, %y"], 0, False),
        ("xx", ["addi %a, %b", "muli %a, %y"], 0, False),
        ("xy", ["addi %a, %b", "muli %b, %y"], 0, False),
        ("xx", ["addi %a, %b", "muli %b, %x"], 0, False),
    ],
)
def test_carried_values(firsts, nexts, returned, same):
    status = ll.check(loop("xx", ["addi %a, %b", "muli %b, %y"], 0), loop(firsts, nexts, returned)).status
    assert status == ("proved" if same else "differs")


@pytest.mark.parametrize(
    ("yielded", "status"),
    [("%a, %sum", "proved"), ("%x, %sum", "proved"), ("%y, %sum", "differs"), ("%b, %sum", "differs")],
)
def test_a_result_that_no_trip_changes_is_its_first_value(yielded, status):
    text = f"""tt.func @f(%x: i32, %y: i32, %n: i32) -> i32 {{
      %one = arith.constant 1 : i32
      %r:2 = scf.for %i = %one to %n step %one iter_args(%a = %x, %b = %x) -> (i32, i32) : i32 {{
        %sum = arith.addi %b, %y : i32
        scf.yield {yielded} : i32, i32
      }}
      tt.return %r#0 : i32
    }}"""
    assert ll.check(ll.parse(text), ll.parse(text.replace("%r#0", "%x"))).status == status


def branch(then, otherwise, returned):
    return ll.parse(f"""tt.func @f(%x: i32, %y: i32, %c: i1) -> i32 {{
      %r:2 = scf.if %c -> (i32, i32) {{ scf.yield {then} : i32, i32 }} else {{ scf.yield {otherwise} : i32, i32 }}
      tt.return %r#{returned} : i32
    }}""")


def test_results_of_an_if():
    first = branch("%x, %x", "%y, %x", 0)
    assert ll.check(first, branch("%y, %x", "%y, %y", 1)).status == "proved"
    assert ll.check(first, branch("%y, %x", "%x, %x", 0)).status == "differs"


@pytest.mark.parametrize(("asm", "proved"), [("cvt.rna.tf32.f32 $0, $1;", True), ("mov.u32 $0, %laneid;", False)])
def test_only_plain_assembly_is_the_same_in_any_layout(asm, proved):
    def kernel(size):
        type_ = (
            f"tensor<512xf32, #ttg.blocked<{{sizePerThread = [{size}], threadsPerWarp = [32], warpsPerCTA = [4], "
            "order = [0]}>>"
        )
        attrs = '{constraints = "=r,r", packed_element = 1 : i32, pure = true}'
        return ll.parse(f"""tt.func @f(%x: {type_}) -> {type_} {{
          %r = tt.elementwise_inline_asm "{asm}" {attrs} %x : {type_} -> {type_}
          tt.return %r : {type_}
        }}""")

    assert (ll.check(kernel(1), kernel(4)).status == "proved") == proved
