"""The solver's terms, held to Python's own integers and to the interpreter."""

import itertools
import math
from fractions import Fraction
from random import Random

import numpy as np
import pytest
import z3

import layoutlab as ll
from layoutlab.semantics.checking.inputs.launches import Launches
from layoutlab.semantics.checking.symbolic.inputs import Inputs
from layoutlab.semantics.checking.symbolic.program import Program
from tests.oracles import sample
from tests.semantics.snippets import function

NUMBERS = range(-8, 8)


def fitting(number, low=-8):
    return number if number is not None and low <= number < low + 16 else None


def divided(rounding, a, b):
    return fitting(rounding(Fraction(a, b))) if b else None


# What MLIR's manual says of each, for i4. `a` and `b` are signed, `x` and `y` unsigned, and None is poison.
MEANINGS = {
    "addi": lambda a, b, x, y: a + b,
    "subi": lambda a, b, x, y: a - b,
    "muli": lambda a, b, x, y: a * b,
    "andi": lambda a, b, x, y: a & b,
    "ori": lambda a, b, x, y: a | b,
    "xori": lambda a, b, x, y: a ^ b,
    "minsi": lambda a, b, x, y: min(a, b),
    "maxsi": lambda a, b, x, y: max(a, b),
    "minui": lambda a, b, x, y: min(x, y),
    "maxui": lambda a, b, x, y: max(x, y),
    "shli": lambda a, b, x, y: a * 2**y if y < 4 else None,
    "shrsi": lambda a, b, x, y: a // 2**y if y < 4 else None,
    "shrui": lambda a, b, x, y: x // 2**y if y < 4 else None,
    "divsi": lambda a, b, x, y: divided(math.trunc, a, b),
    "floordivsi": lambda a, b, x, y: divided(math.floor, a, b),
    "ceildivsi": lambda a, b, x, y: divided(math.ceil, a, b),
    "remsi": lambda a, b, x, y: None if divided(math.trunc, a, b) is None else int(math.fmod(a, b)),
    "divui": lambda a, b, x, y: x // y if y else None,
    "ceildivui": lambda a, b, x, y: math.ceil(x / y) if y else None,
    "remui": lambda a, b, x, y: x % y if y else None,
    "addi overflow<nsw>": lambda a, b, x, y: fitting(a + b),
    "addi overflow<nuw>": lambda a, b, x, y: fitting(x + y, 0),
    "subi overflow<nsw>": lambda a, b, x, y: fitting(a - b),
    "subi overflow<nuw>": lambda a, b, x, y: fitting(x - y, 0),
    "muli overflow<nsw>": lambda a, b, x, y: fitting(a * b),
    "muli overflow<nuw>": lambda a, b, x, y: fitting(x * y, 0),
    "shli overflow<nsw>": lambda a, b, x, y: fitting(a * 2**y) if y < 4 else None,
    "shli overflow<nuw>": lambda a, b, x, y: fitting(x * 2**y, 0) if y < 4 else None,
    "divsi exact": lambda a, b, x, y: divided(math.trunc, a, b) if b and a % b == 0 else None,
    "shrui exact": lambda a, b, x, y: x // 2**y if y < 4 and x % 2**y == 0 else None,
}


def meaning(name, a, b):
    number = None if None in (a, b) else MEANINGS[name](a, b, a % 16, b % 16)
    return None if number is None else (number + 8) % 16 - 8


def line(result, name, a, b):
    operation, _, flags = name.partition(" ")
    return f"{result} = arith.{operation} {a}, {b} {flags} : i4"


def program_of(module):
    (own,) = module.functions
    inputs = Inputs(own, Launches([own], {}, None, 0).make(0))
    return Program(own, inputs), own


@pytest.mark.parametrize("name", MEANINGS)
def test_each_operation_on_every_pair_of_four_bit_numbers(name):
    module = function("%a: i4, %b: i4", line("%r", name, "%a", "%b"), "i4")
    program, own = program_of(module)
    term, unknowns = program.term(module.value("%r")), [program.term(arg).bits for arg in own.body.args]
    both = z3.If(term.is_defined, z3.SignExt(4, term.bits), 99)
    constants = {number: program.symbols.number(number, 4) for number in NUMBERS}
    for a, b in itertools.product(NUMBERS, NUMBERS):
        found = z3.simplify(z3.substitute(both, (unknowns[0], constants[a]), (unknowns[1], constants[b])))
        assert found.as_signed_long() == (99 if meaning(name, a, b) is None else meaning(name, a, b)), (a, b)


def elements(module):
    """Of the value %r, which depends on no input."""
    program, _ = program_of(module)
    value = module.value("%r")
    indices = (tuple(program.symbols.number(at, 32) for at in index) for index in np.ndindex(value.type.shape))
    return [z3.simplify(program.term(value, index).bits).as_long() for index in indices]


T, V, W = "tensor<2x3x2xi8>", "vector<2x3x2xi8>", "vector<12xi8>"
DATA = np.array([0, 1, -1, 127, -128, 6, -7, 64, 33, -90, 5, 16])


@pytest.mark.parametrize(
    ("body", "type_"),
    [
        ("%r = tt.trans %t {order = array<i32: 1, 2, 0>} : $T -> $R", "tensor<3x2x2xi8>"),
        ("%r = tt.reshape %t : $T -> $R", "tensor<4x3xi8>"),
        ("%r = tt.expand_dims %t {axis = 1 : i32} : $T -> $R", "tensor<2x1x3x2xi8>"),
        ("%l, %r = tt.split %t : $T -> $R", "tensor<2x3xi8>"),
        ("%l, %h = tt.split %t : $T -> tensor<2x3xi8>\n%r = tt.join %h, %l : tensor<2x3xi8> -> $R", T),
        ("%r = tt.make_range {start = 4 : i32, end = 8 : i32} : $R", "tensor<4xi32>"),
        ("%r = vector.broadcast %v : $V to $R", "vector<2x2x3x2xi8>"),
        ("%r = vector.transpose %v, [2, 0, 1] : $V to $R", "vector<2x2x3xi8>"),
        ("%r = vector.extract %v[1, 2] : $R from $V", "vector<2xi8>"),
        ("%r = vector.extract_strided_slice %w {offsets = [3], sizes = [4], strides = [1]} : $W to $R", "vector<4xi8>"),
        ("%r = vector.interleave %w, %u : $W -> $R", "vector<24xi8>"),
        ("%r = vector.constant_mask [1, 2] : $R", "vector<2x3xi1>"),
        ("%r = vector.create_mask %k : $R", "vector<4xi1>"),
        ("%r = arith.extui %w : $W to $R", "vector<12xi32>"),
        ("%r = arith.extsi %w : $W to $R", "vector<12xi32>"),
        ("%r = arith.trunci %w : $W to $R", "vector<12xi4>"),
        ("%r = arith.index_castui %w : $W to $R", "vector<12xindex>"),
        ("%r = arith.index_cast %w : $W to $R", "vector<12xindex>"),
        ("%l, %r = arith.mulsi_extended %w, %u : $W", W),
        ("%l, %r = arith.mului_extended %w, %u : $W", W),
        ("%l, %r = arith.addui_extended %w, %u : $W, $R", "vector<12xi1>"),
        ("%r = affine.apply affine_map<(d) -> ((d - 9) floordiv 4 + (d - 9) mod 4 * 16 + d ceildiv 2)>(%k)", "index"),
        ("%r = affine.min affine_map<(d) -> (d, 1 - d)>(%k)", "index"),
        *((f"%r = math.{name} %w : $W", W) for name in ("absi", "ctpop", "ctlz", "cttz")),
        *(
            (f"%r = arith.cmpi {word}, %w, %u : $W", "vector<12xi1>")
            for word in ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
        ),
    ],
)
def test_terms_are_what_the_interpreter_computes(body, type_):
    cube = DATA.reshape(2, 3, 2).tolist()
    body = f"""%t = arith.constant dense<{cube}> : $T
        %v = arith.constant dense<{cube}> : $V
        %w = arith.constant dense<{DATA.tolist()}> : $W
        %u = arith.constant dense<{[*DATA[::-1][:-1].tolist(), 0]}> : $W
        %k = arith.constant 3 : index
        {body}"""
    for letter, spelling in {"T": T, "V": V, "W": W, "R": type_}.items():
        body = body.replace(f"${letter}", spelling)
    module = function("", body, type_)
    size = 2 ** module.value("%r").type.element.bits
    assert elements(module) == [int(number) % size for number in np.ravel(ll.execute(module, [])[0])]


@pytest.mark.parametrize("trips", [0, 1, 3, 50])
def test_a_loop_is_followed_for_a_few_trips_and_a_steady_sum_for_any_number(trips):
    body = """%c0 = arith.constant 0 : i32
        %c3 = arith.constant 3 : i32
        %r:2 = scf.for %i = %c0 to %n step %c3 iter_args(%s = %c3, %t = %c3) -> (i32, i32) : i32 {
          %s1 = arith.addi %s, %n : i32
          %t1 = arith.xori %t, %i : i32
          scf.yield %s1, %t1 : i32, i32
        }"""
    module = function("%n: i32", body, "i32, i32", "%r#0, %r#1")
    program, own = program_of(module)
    given = program.term(own.body.args[0]).bits == 3 * trips - 1
    results = zip(own.body.terminator.operands, ll.execute(module, [3 * trips - 1]), strict=True)
    answers = [program.symbols.decide([given, program.term(value).bits != int(number)]) for value, number in results]
    assert answers == ["unsat", "unsat" if trips <= 3 else "sat"]


def evaluated(steps, a, b):
    """None is poison, which 0 absorbs in `and` and products, and -1 in `or`."""
    values = [a, b, 0, 1, 2, -1]
    for name, *places in steps:
        operands = [values[at] for at in places]
        absorbing = {"andi": 0, "muli": 0, "ori": -1}.get(name.split()[0], 99)
        values.append(absorbing if absorbing in operands else meaning(name, *operands))
    return values[-1]


def module_of(steps):
    lines = [f"%v{at} = arith.constant {number} : i4" for at, number in enumerate((0, 1, 2, -1), 2)]
    lines += [line(f"%v{at}", name, f"%v{a}", f"%v{b}") for at, (name, a, b) in enumerate(steps, 6)]
    text = "\n".join([*lines, f"tt.return %v{5 + len(steps)} : i4"])
    return ll.parse(f"tt.func @f(%v0: i4, %v1: i4) -> i4 {{\n{text}\n}}")


def close_pairs(count):
    """Random expressions with one step changed, and on how many inputs that matters: none, or just a few."""
    random, inputs = Random(0), list(itertools.product(NUMBERS, NUMBERS))

    def step(at):
        return random.choice(list(MEANINGS)), *random.sample([5 + at if at else 0, random.randrange(6 + at)], 2)

    while count:
        before = [step(at) for at in range(3)]
        at = random.randrange(3)
        after = [*before[:at], step(at), *before[at + 1 :]]
        defined = [(*pair, value) for pair in inputs if (value := evaluated(before, *pair)) is not None]
        wrong = sum(evaluated(after, a, b) != value for a, b, value in defined)
        sound = [(a, b, value) for a, b, value in defined if None not in (evaluated(before[:n], a, b) for n in (1, 2))]
        if wrong and all(evaluated(after, a, b) == value for a, b, value in sound):
            continue  # it shows only where the first has poison of its own, and such inputs may be left out
        if before != after and len(defined) > 60 and (0 < wrong <= 16 if count % 2 else not wrong):
            count -= 1
            yield before, after, wrong


def test_a_proof_holds_on_every_input_and_a_rare_difference_is_found():
    statuses = []
    for before, after, wrong in close_pairs(len(sample(range(400), 12))):
        statuses.append(status := ll.check(module_of(before), module_of(after)).status)
        assert (status == "differs") == bool(wrong), (before, after)
    assert statuses.count("proved") > 0.15 * len(statuses)
