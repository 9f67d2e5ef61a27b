"""Short ways to write a function for a test."""

import layoutlab as ll


def function(arguments, body, results="", returned=""):
    """`returned` defaults to the value %r."""
    end = f"return {returned or '%r'} : {results}" if results else "return"
    return ll.parse(f"func.func @f({arguments}) -> ({results}) {{\n{body}\n{end}\n}}")


def kernel(body, arguments="", size=16):
    """A Triton kernel with %px and %po, tensors of pointers to this program's elements of %x and %out, and %mask.

    In `body`, $F, $I, $B and $P stand for tensors of floats, integers, flags and pointers.
    """
    text = f"""
    tt.func @k(%x: !tt.ptr<f32>, %out: !tt.ptr<f32>, %n: i32{arguments and ", "}{arguments}) {{
      %size = arith.constant {size} : i32
      %zeros = arith.constant dense<0.0> : $F
      %pid = tt.get_program_id x : i32
      %start = arith.muli %pid, %size : i32
      %starts = tt.splat %start : i32 -> $I
      %range = tt.make_range {{start = 0 : i32, end = {size} : i32}} : $I
      %i = arith.addi %starts, %range : $I
      %ns = tt.splat %n : i32 -> $I
      %mask = arith.cmpi slt, %i, %ns : $I
      %xs = tt.splat %x : !tt.ptr<f32> -> $P
      %outs = tt.splat %out : !tt.ptr<f32> -> $P
      %px = tt.addptr %xs, %i : $P, $I
      %po = tt.addptr %outs, %i : $P, $I
      {body}
      tt.return
    }}"""
    for letter, element in {"F": "f32", "I": "i32", "B": "i1", "P": "!tt.ptr<f32>"}.items():
        text = text.replace(f"${letter}", f"tensor<{size}x{element}>")
    return ll.parse(text)


def edited(module, old, new):
    text = str(module)
    assert old in text
    return ll.parse(text.replace(old, new, 1))
