"""Writes small kernels as text: by hand for the tests of one rule, and at random for the property test."""

import re

import numpy as np

import layoutlab as ll

PASS = "triton-to-structured"
MIDDLE = 50_000
SCALARS = ("a", "b", "n", "m")


class Kernel:
    """`%x` points at i32s, and `%p` at `x + MIDDLE`. Each method adds an operation and gives its result's name."""

    def __init__(self):
        self.lines, self.types = [], {"%x": ((), "!tt.ptr<i32>"), **{f"%{name}": ((), "i32") for name in SCALARS}}
        self.base = self.addptr("%x", self.number(MIDDLE))

    def type(self, value):
        shape, element = self.types[value] if isinstance(value, str) else value
        return f"tensor<{'x'.join(map(str, shape))}x{element}>" if shape else element

    def shape(self, value):
        return self.types[value][0]

    def name(self, shape, element):
        name = f"%v{len(self.types)}"
        self.types[name] = (tuple(shape), element)
        return name

    def add(self, text, shape, element="i32"):
        """`RESULT` in the text stands for the result's type."""
        name = self.name(shape, element)
        self.lines.append(f"{name} = {text.replace('RESULT', self.type(name))}")
        return name

    def number(self, number, shape=(), element="i32"):
        return self.add(f"arith.constant {f'dense<{number}>' if shape else number} : RESULT", shape, element)

    def range(self, size, start=0):
        return self.add(f"tt.make_range {{start = {start} : i32, end = {start + size} : i32}} : RESULT", (size,))

    def reshaped(self, op, value, shape, attrs=""):
        return self.add(f"{op} {value} {attrs} : {self.type(value)} -> RESULT", shape, self.types[value][1])

    def splat(self, value, shape):
        return self.reshaped("tt.splat", value, shape)

    def expand(self, value, axis):
        shape = list(self.shape(value))
        shape.insert(axis, 1)
        return self.reshaped("tt.expand_dims", value, shape, f"{{axis = {axis} : i32}}")

    def like(self, value, shape):
        """A number, a scalar or a tensor, stretched to `shape`."""
        if isinstance(value, int):
            return self.number(value, shape)
        if self.shape(value) == shape:
            return value
        return self.reshaped("tt.broadcast" if self.shape(value) else "tt.splat", value, shape)

    def _alike(self, *values):
        shape = np.broadcast_shapes(*(self.shape(value) for value in values if isinstance(value, str)))
        return shape, *(self.like(value, shape) for value in values)

    def arith(self, op, a, b):
        shape, a, b = self._alike(a, b)
        return self.add(f"arith.{op} {a}, {b} : RESULT", shape, self.types[a][1])

    def cast(self, op, value, element):
        return self.add(f"arith.{op} {value} : {self.type(value)} to RESULT", self.shape(value), element)

    def compare(self, predicate, a, b):
        shape, a, b = self._alike(a, b)
        return self.add(f"arith.cmpi {predicate}, {a}, {b} : {self.type(a)}", shape, "i1")

    def addptr(self, pointer, offset):
        shape, pointer, offset = self._alike(pointer, offset)
        return self.add(f"tt.addptr {pointer}, {offset} : RESULT, {self.type(offset)}", shape, "!tt.ptr<i32>")

    def load(self, pointer, mask=None, other=-1, attrs=""):
        shape = self.shape(pointer)
        operands = [pointer, *([self.like(mask, shape), self.like(other, shape)] if mask else [])]
        return self.add(f"tt.load {', '.join(operands)} {attrs} : {self.type(pointer)}", shape)

    def loop(self, bounds, inits, body):
        """`body(counter, *arguments)` gives what is yielded."""
        lower, upper, step = (self.like(bound, ()) for bound in bounds)
        counter = self.name((), "i32")
        arguments, results = ([self.name(*self.types[init]) for init in inits] for _ in range(2))
        types, carried = ", ".join(map(self.type, inits)), ", ".join(map("{} = {}".format, arguments, inits))
        self.lines.append(
            f"{', '.join(results)} = scf.for {counter} = {lower} to {upper} step {step} "
            f"iter_args({carried}) -> ({types}) : i32 {{"
        )
        yielded = body(counter, *arguments)
        self.lines += [f"scf.yield {', '.join(yielded)} : {types}", "}"]
        return results

    def branch(self, flag, first, second):
        result = self.name(*self.types[first])
        type_ = self.type(result)
        self.lines.append(f"{result} = scf.if {flag} -> ({type_}) {{\nscf.yield {first} : {type_}\n}} else {{")
        self.lines.append(f"scf.yield {second} : {type_}\n}}")
        return result

    def text(self, *results):
        types = ", ".join(map(self.type, results))
        arguments = ", ".join(f"%{name}: i32" for name in SCALARS)
        ending = f"tt.return {', '.join(results)} : {types}"
        return "\n".join([f"tt.func @kernel(%x: !tt.ptr<i32>, {arguments}) -> ({types}) {{", *self.lines, ending, "}"])

    def module(self, *results):
        return ll.parse(self.text(*results))


_IOTA = np.arange(2 * MIDDLE, dtype=np.int32)


def executed(module, a=0, b=0, n=0, m=0):
    """Since `x[i]` is `i`, what a load gives is the addresses that it read."""
    return [result.tolist() for result in ll.execute(module, [_IOTA, a, b, n, m])]


def counts(module):
    names = re.findall(r"tts?\.(?:load|store)\b", str(module))
    return {name: names.count(name) for name in names}


def _scalar(kernel, rng, counters):
    if rng.random() < 0.2:
        return kernel.arith(rng.choice(["addi", "subi", "minsi"]), "%a", _scalar(kernel, rng, counters))
    return rng.choice(["%a", "%b", *counters, kernel.number(rng.randint(-2, 3))])


def random_index(kernel, rng, shape, depth, counters=()):
    """An integer tensor that broadcasts to `shape`. Most, but not all, have a strided form."""

    def below(of=shape):
        return random_index(kernel, rng, of, depth - 1, counters)

    if len(shape) > 1 and (depth <= 0 or rng.random() < 0.25):
        axis = rng.randrange(len(shape))
        return kernel.expand(below(shape[:axis] + shape[axis + 1 :]), axis)
    if depth <= 0:
        return kernel.range(shape[0], rng.choice([0, 0, 3]))
    choice = rng.choice(
        ["add", "add", "sub", "shift", "scale", "scale", "rem", "cast", "trans", "shl", "stretch", "odd"]
    )
    if choice in ("add", "sub"):
        return kernel.arith(choice + "i", below(), below())
    if choice in ("shift", "scale"):
        operands = [below(), _scalar(kernel, rng, counters)]
        return kernel.arith("addi" if choice == "shift" else "muli", *rng.sample(operands, 2))
    if choice == "rem":
        return kernel.arith("remsi", below(), rng.choice(["%m", 3]))
    if choice == "cast":
        return kernel.cast("trunci", kernel.cast("extsi", below(), "i64"), "i32")
    if choice == "trans" and len(shape) == 2:
        turned = below(shape[::-1])
        return kernel.reshaped("tt.trans", turned, kernel.shape(turned)[::-1], "{order = array<i32: 1, 0>}")
    if choice == "shl":
        return kernel.arith("shli", below(), 1)
    if choice == "odd" and rng.random() < 0.3:
        return kernel.arith(rng.choice(["muli", "xori", "maxsi"]), below(), below())
    return kernel.like(below(), shape)


def random_mask(kernel, rng, shape, counters=()):
    if rng.random() < 0.3:
        return kernel.arith("andi", *(random_mask(kernel, rng, shape, counters) for _ in range(2)))
    if rng.random() < 0.15:
        return kernel.splat(kernel.compare("sgt", "%n", "%a"), shape)
    dim = rng.randrange(len(shape))
    index = kernel.arith("addi", kernel.range(shape[dim]), _scalar(kernel, rng, counters))
    for axis in range(len(shape)):
        index = index if axis == dim else kernel.expand(index, axis)
    index = random_index(kernel, rng, shape, 1, counters) if rng.random() < 0.1 else index
    predicate = rng.choice(["slt", "slt", "slt", "sle", "sgt", "sge"])
    return kernel.compare(predicate, *((index, "%n") if predicate[1] == "l" else ("%n", index)))


def random_kernel(rng):
    """The module, and the name of its last load's pointer. It returns that load, and the sum of those in its loops."""
    kernel = Kernel()
    shape = tuple(rng.choice([1, 2, 4, 4]) for _ in range(rng.choice([1, 2, 2, 3])))

    def load(pointer, counters):
        return kernel.load(pointer, random_mask(kernel, rng, shape, counters) if rng.random() < 0.6 else None)

    def looped(pointer, total, counters):
        def body(counter, pointer, total):
            inner = (*counters, counter)
            total = kernel.arith("addi", total, load(pointer, inner))
            if not counters and rng.random() < 0.4:
                pointer, total = looped(pointer, total, inner)
            step = random_index(kernel, rng, shape, 0) if rng.random() < 0.25 else _scalar(kernel, rng, inner)
            return kernel.addptr(pointer, step), total

        return kernel.loop((rng.choice([0, 1]), rng.choice(["%n", 3]), rng.choice([1, 2])), [pointer, total], body)

    pointer = kernel.addptr(kernel.base, kernel.like(random_index(kernel, rng, shape, 3), shape))
    total = kernel.number(0, shape)
    for _ in range(rng.choice([0, 0, 1, 2])):
        pointer, total = looped(pointer, total, ())
    return kernel.module(load(pointer, ()), total), pointer


def assert_checked(trace, args, grid):
    """Step by step where a step assumes something, and else from end to end. Scalars are given, to keep it quick."""
    whole = not any(step.assumes for step in trace.steps)
    verdict = ll.check(trace.input, trace.result, args, grid) if whole else trace.check(args=args, grid=grid)
    assert verdict.agrees, str(verdict)
