import random
import shutil
import subprocess

import numpy as np
import pytest

import layoutlab as ll
from tests.passes.outlines import differences

MLIR_OPT = shutil.which("mlir-opt-22")
ARGUMENTS = "%x: i32, %y: i32, %c: i1, %f: f32, %v: vector<2x3x4xf32>, %m: memref<4xi32>, %i: index"
NUMBERS = "".join(f"%k{number} = arith.constant {number} : i32\n" for number in range(4))
V, T = "vector<2x3x4xf32>", "vector<3x4x2xf32>"
TURN = f"%t = vector.transpose %v, [1, 2, 0] : {V} to {T}\n"
LOOP = "%l:2 = scf.for %n = %k0 to {} step %k1 iter_args(%a = %x, %b = {}) -> (i32, i32) : i32 {{\n{}\n}}\n"
BRANCH = "%r, %u = scf.if {} -> (i32, i32) {{\n{}\nscf.yield %x, %y : i32, i32\n}} else {{\n{}\n}}"
STORE, LOAD = "memref.store %x, %m[%i] : memref<4xi32>", "memref.load %m[%i] : memref<4xi32>"


def function(body, result="i32"):
    return f"func.func @f({ARGUMENTS}) -> {result} {{\n{NUMBERS}{body}\nreturn %r : {result}\n}}"


def loop(upper, start, yields):
    body = f"%s = arith.addi %a, {yields[0]} : i32\nscf.yield %s, {yields[1]} : i32, i32"
    return function(LOOP.format(upper, start, body) + "%r = arith.muli %l#0, %y : i32")


def real(name, number):
    return function(f"%z = arith.constant {number} : f32\n%r = arith.{name} %f, %z : f32", "f32")


# Each case has the operations that should be left, constants apart.
CANONICAL = {
    "dead": (function(f"%a = {LOAD}\n%b = arith.muli %a, %a : i32\n{STORE}\n%r = arith.ori %x, %x : i32"), "store"),
    "identities": (function("%a = arith.addi %k0, %x : i32\n%r = arith.muli %a, %k1 : i32"), ""),
    "sums": (function("%a = arith.addi %x, %k2 : i32\n%r = arith.subi %a, %k3 : i32"), "addi"),
    "differences": (function("%a = arith.subi %x, %k2 : i32\n%r = arith.subi %a, %k3 : i32"), "subi"),
    "products": (function("%a = arith.muli %x, %k2 : i32\n%r = arith.muli %k3, %a : i32"), "muli"),
    "mirrored": (function("%r = arith.cmpi ule, %k2, %x : i32", "i1"), "cmpi"),
    "select": (function("%p = arith.cmpi sge, %x, %x : i32\n%r = arith.select %p, %y, %x : i32"), ""),
    "casts": (function("%w = arith.extsi %x : i32 to i64\n%r = arith.trunci %w : i64 to i32"), ""),
    "plus zero": (real("addf", "0.0"), "addf"),
    "plus minus zero": (real("addf", "-0.0"), ""),
    "times zero": (real("mulf", "0.0"), "mulf"),
    "times one": (real("mulf", "1.0"), ""),
    "identity transpose": (function(f"%r = vector.transpose %v, [0, 1, 2] : {V} to {V}", V), ""),
    "undone transpose": (function(f"{TURN}%r = vector.transpose %t, [2, 0, 1] : {T} to {V}", V), ""),
    "two transposes": (
        function(f"{TURN}%r = vector.transpose %t, [1, 0, 2] : {T} to vector<4x3x2xf32>", "vector<4x3x2xf32>"),
        "transpose",
    ),
    "splat": (
        function(f"%s = vector.broadcast %f : f32 to {V}\n%r = vector.transpose %s, [1, 2, 0] : {V} to {T}", T),
        "broadcast",
    ),
    "dead carried": (loop("%k3", "%y", ("%n", "%n")), "for addi yield muli"),
    "unchanging": (loop("%k3", "%y", ("%b", "%b")), "for addi yield muli"),
    "twins": (loop("%k3", "%x", ("%b", "%s")), "for addi yield muli"),
    "once": (loop("%k1", "%y", ("%b", "%s")), "addi muli"),
    "never": (loop("%k0", "%y", ("%b", "%s")), "muli"),
    "known branch": (
        function("%p = arith.constant true\n" + BRANCH.format("%p", STORE, "scf.yield %y, %x : i32, i32")),
        "store",
    ),
    "unreachable": (
        f"func.func @f({ARGUMENTS}) -> i32 {{\nreturn %x : i32\n^lost:\n%r = {LOAD}\nreturn %r : i32\n}}",
        "",
    ),
}
SQUARES = "%a = arith.muli %x, %y : i32\n{}\n%b = arith.muli %y, %x : i32\n%r = arith.subi %a, %b : i32"
LOADS = f"%a = {LOAD}\n{{}}\n%b = {LOAD}\n%r = arith.subi %a, %b : i32"
COMMON = {
    "commutes": (function(SQUARES.format(STORE)), "muli store subi"),
    "does not commute": (function(SQUARES.format("").replace("muli", "shli")), "shli shli subi"),
    "reads": (function(LOADS.format("")), "load subi"),
    "reads around a write": (function(LOADS.format(STORE)), "load store load subi"),
    "reads around a branch": (function(LOADS.format(f"scf.if %c {{\n{STORE}\n}}")), "load if store yield load subi"),
    "signed zeros": (
        function("%a = arith.constant 0.0 : f32\n%b = arith.constant -0.0 : f32\n%r = arith.mulf %a, %b : f32", "f32"),
        "mulf",
    ),
    "siblings": (
        function(
            "%r = scf.if %c -> i32 {\n%a = arith.muli %x, %x : i32\nscf.yield %a : i32\n} else {\n"
            "%b = arith.muli %x, %x : i32\nscf.yield %b : i32\n}"
        ),
        "if muli yield muli yield",
    ),
    "buffers": (
        function(
            "%p = memref.alloc() : memref<4xi32>\n%q = memref.alloc() : memref<4xi32>\n"
            f"{STORE.replace('%m', '%p')}\n{STORE.replace('%m', '%q').replace('%x', '%y')}\n"
            f"%r = {LOAD.replace('%m', '%p')}"
        ),
        "alloc alloc store store load",
    ),
}
CASES = [pytest.param("canonicalize", *case, id=name) for name, case in CANONICAL.items()]
CASES += [pytest.param("cse", *case, id=name) for name, case in COMMON.items()]


def left(module):
    names = [op.name.rpartition(".")[2] for op in module.functions[0].walk()]
    return " ".join(name for name in names if name not in ("func", "constant", "return"))


def results(module):
    arguments = [7, -5, True, -0.0, np.arange(24, dtype="f4").reshape(2, 3, 4), np.arange(4, dtype="i4"), 1]
    return repr((ll.execute(module, arguments), arguments))


def by_mlir(name, texts):
    command = [MLIR_OPT, f"--{name}", "--split-input-file"]
    done = subprocess.run(command, input="\n// -----\n".join(texts), capture_output=True, text=True, check=True)
    return [ll.parse(text) for text in done.stdout.split("// -----")]


@pytest.mark.parametrize(("name", "text", "expected"), CASES)
def test_what_is_left_computes_the_same(name, text, expected):
    trace = ll.run(ll.parse(text), name)
    assert left(trace.result) == expected
    for step in trace.steps:
        assert results(ll.parse(str(step.after))) == results(trace.input)
    assert ll.run(trace.result, name).steps == []


@pytest.mark.parametrize("name", ["dead carried", "unchanging", "twins"])
def test_the_loop_carries_one_value(name):
    assert len(ll.run(ll.parse(CANONICAL[name][0]), "canonicalize").result.find("scf.for")[0].results) == 1


def test_all_twins_of_a_loop_go_in_one_step():
    """%c and %d trail the twins %a and %b by one iteration, so they are twins too."""
    module = ll.parse("""func.func @f(%n: i32, %x: i32) -> (i32, i32, i32, i32) {
      %one = arith.constant 1 : i32
      %r:4 = scf.for %i = %one to %n step %one iter_args(%a = %x, %b = %x, %c = %n, %d = %n)
          -> (i32, i32, i32, i32) : i32 {
        %next = arith.addi %a, %b : i32
        scf.yield %next, %next, %a, %b : i32, i32, i32, i32
      }
      return %r#0, %r#1, %r#2, %r#3 : i32, i32, i32, i32
    }""")
    trace = ll.run(module, "canonicalize")
    assert [step.rule for step in trace.steps] == ["twin-carried-values"]
    assert len(trace.result.find("scf.for")[0].results) == 2
    assert ll.execute(trace.result, [4, 3]) == [24, 24, 12, 12]


@pytest.mark.skipif(not MLIR_OPT, reason="mlir-opt-22 is not installed")
@pytest.mark.parametrize(("name", "cases"), [("canonicalize", CANONICAL), ("cse", COMMON)])
def test_mlir_gives_the_same(name, cases):
    texts = [text for text, _ in cases.values()]
    for text, theirs in zip(texts, by_mlir(name, texts), strict=True):
        assert not differences(ll.run(ll.parse(text), name).result, theirs), text


def constant_programs():
    rng = random.Random(0)
    names = "addi subi muli andi ori xori maxsi minsi maxui minui divsi remsi floordivsi ceildivsi divui remui shli"
    for name in [*names.split(), "shrsi", "shrui", "ceildivui"] * 3:
        bits = rng.choice([8, 32, 64])
        a = rng.choice([rng.randrange(-100, 100), 2 ** (bits - 1) - 1, 1 - 2 ** (bits - 1)])
        b = rng.randrange(bits) if name.startswith("sh") else rng.choice([-1, 1]) * rng.randrange(1, 100)
        yield f"i{bits}", a, b, f"arith.{name} %a, %b : i{bits}", f"i{bits}"
    for word in ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge") * 3:
        yield "i8", rng.randrange(-2, 2), rng.randrange(-2, 2), f"arith.cmpi {word}, %a, %b : i8", "i1"
    for name in ("addf", "subf", "mulf", "divf") * 4:
        type_ = rng.choice(["f16", "bf16", "f32", "f64"])
        yield type_, f"{rng.uniform(-9, 9):.3f}", f"{rng.uniform(1, 9):.3f}", f"arith.{name} %a, %b : {type_}", type_
    for name, type_ in (("extsi", "i64"), ("extui", "i64"), ("trunci", "i8"), ("sitofp", "f32"), ("uitofp", "f32")):
        yield "i16", -300, 0, f"arith.{name} %a : i16 to {type_}", type_


PROGRAMS = [
    f"func.func @f() -> {result} {{\n%a = arith.constant {a} : {type_}\n%b = arith.constant {b} : {type_}\n"
    f"%r = {operation}\nreturn %r : {result}\n}}"
    for type_, a, b, operation, result in constant_programs()
]


@pytest.fixture(scope="module")
def folded():
    """Each program, and the number that its one constant is once it has been folded and printed."""
    found = []
    for module in map(ll.parse, PROGRAMS):
        result = ll.parse(str(ll.run(module, "canonicalize").result))
        assert left(result) == "", str(module)
        found.append((module, ll.execute(result, [])))
    return found


def test_constants_fold_to_what_execution_gives(folded):
    for module, number in folded:
        assert number == ll.execute(module, []), str(module)


@pytest.mark.skipif(not MLIR_OPT, reason="mlir-opt-22 is not installed")
def test_constants_fold_to_what_mlir_gives(folded):
    for (module, number), theirs in zip(folded, by_mlir("canonicalize", PROGRAMS), strict=True):
        assert number == ll.execute(theirs, []), str(module)


@pytest.mark.parametrize(("name", "b"), [("divsi", 0), ("remui", 0), ("divsi", -1), ("shli", 8), ("shrsi", -1)])
def test_undefined_arithmetic_is_left(name, b):
    body = f"%a = arith.constant -128 : i8\n%b = arith.constant {b} : i8\n%r = arith.{name} %a, %b : i8"
    assert left(ll.run(ll.parse(function(body, "i8")), "canonicalize").result) == name


def test_constants_are_merged_however_they_are_written_but_stay_in_unknown_regions():
    text = """func.func @f(%c: i1) {
      %a = arith.constant 1.5 : f32
      scf.if %c {
        %b = arith.constant 1.500000e+00 : f32
        %k = arith.constant 2.5 : f32
        "fork.use"(%a, %b, %k) : (f32, f32, f32) -> ()
      }
      "fork.region"() ({
        %d = arith.constant 1.5 : f32
        %unused = "fork.use"(%d) : (f32) -> f32
      }) : () -> ()
      return
    }"""
    result = ll.run(ll.parse(text), ["canonicalize", "cse"]).result
    places = [(str(op.result), op.parent.name) for op in result.find("arith.constant")]
    assert places == [("%a", "func.func"), ("%k", "func.func"), ("%d", "fork.region")]
    assert len(result.find("fork.use")) == 2


def test_tritons_masks_offsets_and_splats():
    module = ll.parse("""tt.func @f(%p: !tt.ptr<f32>) {
      %on = arith.constant true
      %off = arith.constant dense<false> : tensor<4x1xi1>
      %zero = arith.constant dense<0> : tensor<4x1xi32>
      %other = arith.constant dense<2.0> : tensor<4x1xf32>
      %mask = tt.splat %on : i1 -> tensor<4x1xi1>
      %row = tt.splat %p : !tt.ptr<f32> -> tensor<4x!tt.ptr<f32>>
      %tile = tt.expand_dims %row {axis = 1 : i32} : tensor<4x!tt.ptr<f32>> -> tensor<4x1x!tt.ptr<f32>>
      %at = tt.addptr %tile, %zero : tensor<4x1x!tt.ptr<f32>>, tensor<4x1xi32>
      %a = tt.load %at, %mask, %other : tensor<4x1x!tt.ptr<f32>>
      %b = tt.load %at, %off, %other : tensor<4x1x!tt.ptr<f32>>
      %kept = tt.load %at {isVolatile = true} : tensor<4x1x!tt.ptr<f32>>
      %sum = arith.addf %a, %b : tensor<4x1xf32>
      tt.store %at, %sum, %mask : tensor<4x1x!tt.ptr<f32>>
      tt.store %at, %a, %off : tensor<4x1x!tt.ptr<f32>>
      tt.return
    }""")
    result, memory = ll.parse(str(ll.run(module, "canonicalize").result)), np.array([5], "f4")
    assert left(result) == "splat load load addf store"
    assert [len(op.operands) for op in (*result.find("tt.load"), *result.find("tt.store"))] == [1, 1, 2]
    ll.execute(result, [memory])
    assert memory.tolist() == [7]


def test_a_load_in_another_layout_stays_before_a_store_to_its_buffer():
    blocked = "#ttg.blocked<{{sizePerThread = [{}], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}}>"
    one, two = (f"tensor<256xf32, {blocked.format(size)}>" for size in (1, 2))
    shared = "#ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>"
    buffer = f"!ttg.memdesc<256xf32, {shared}, #ttg.shared_memory, mutable>"
    module = ll.parse(f"""tt.func @f(%x: {one}, %m: {buffer}) -> {two} {{
      %old = ttg.local_load %m : {buffer} -> {one}
      ttg.local_store %x, %m : {one} -> {buffer}
      %r = ttg.convert_layout %old : {one} -> {two}
      tt.return %r : {two}
    }}""")
    assert left(ll.run(module, "canonicalize").result) == "local_load local_store"


def test_reductions_are_merged_only_if_their_bodies_agree():
    def reduction(name, combine):
        body = f"^bb0(%a: f32, %b: f32):\n%s = arith.{combine} %a, %b : f32\ntt.reduce.return %s : f32"
        return f'%{name} = "tt.reduce"(%v) <{{axis = 0 : i32}}> ({{\n{body}\n}}) : (tensor<8xf32>) -> f32\n'

    body = reduction("p", "addf") + reduction("q", "mulf") + reduction("r", "addf")
    text = f"tt.func @f(%v: tensor<8xf32>) -> (f32, f32, f32) {{\n{body}tt.return %p, %q, %r : f32, f32, f32\n}}"
    (returned,) = ll.run(ll.parse(text), "cse").result.find("tt.return")
    assert list(map(str, returned.operands)) == ["%p", "%q", "%p"]


@pytest.mark.parametrize("name", ["cse", "canonicalize"])
def test_constants_are_merged_only_if_their_bits_are_the_same(name):
    numbers = ["0x7FC00000", "0x7FC00001", "0xFFC00000", "0.0", "-0.0", "0x7FC00000"]
    made = "".join(
        f"%c{at} = arith.constant {number} : f32\nfork.use %c{at} : f32\n" for at, number in enumerate(numbers)
    )
    result = ll.run(ll.parse(f"func.func @f() {{\n{made}return\n}}"), name).result
    assert [str(op.operands[0]) for op in result.find("fork.use")] == ["%c0", "%c1", "%c2", "%c3", "%c4", "%c0"]
