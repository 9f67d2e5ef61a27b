"""Rewrites of float arithmetic, wrong and right, written as expressions.

`compiled("subf(addf(x, 3.0), y)", "f32", "vector<64x{}>")` is a function of x, y, z and w. `to(x, f16)` casts, `rtz`
does so toward zero, `bits` is a bitcast, and a name before `=` stands for its value in later statements.
"""

import ast

import layoutlab as ll

BITS = {"f64": 64, "f32": 32, "f16": 16, "bf16": 16, "f8E5M2": 8, "f8E4M3FN": 8}
ARITH = ["addf", "subf", "mulf", "divf", "negf", "maximumf", "minimumf", "maxnumf", "minnumf", "andi", "addi", "subi"]


class Compiler:
    def __init__(self, element, shape, flags):
        self.element, self.shape, self.flags, self.lines = element, shape, flags, []
        self.names = {name: (f"%{name}", element) for name in "xyzw"}

    def emit(self, text, element):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}", element

    def constant(self, literal, element):
        literal = literal if self.shape == "{}" else f"dense<{literal}>"
        return self.emit(f"arith.constant {literal} : {self.shape.format(element)}", element)

    def value(self, node, element=None):
        if isinstance(node, ast.Name):
            return self.names[node.id]
        if not isinstance(node, ast.Call):
            element, number = element or self.element, ast.literal_eval(node)
            return self.constant(f"{number:.17e}" if isinstance(number, float) else number, element)
        name = node.func.id
        if name in ("to", "rtz", "bits"):
            return self.cast(name, *self.value(node.args[0]), node.args[1].id)
        values = []
        for arg in node.args:
            values.append(self.value(arg, values[-1][1] if values and values[-1][1] != "i1" else None))
        return self.call(name, ", ".join(value for value, _ in values), values[-1][1])

    def call(self, name, operands, element):
        type_ = self.shape.format(element)
        if name == "select":
            return self.emit(f"arith.select {operands} : {self.shape.format('i1')}, {type_}", element)
        if name in ("ogt", "oge", "olt", "ugt", "ule", "uno", "oeq"):
            return self.emit(f"arith.cmpf {name}, {operands} {self.flags} : {type_}", "i1")
        if name == "slt":
            return self.emit(f"arith.cmpi {name}, {operands} : {type_}", "i1")
        if name.endswith("_rz"):
            attrs = f'{{libname = "", libpath = "", pure = true, symbol = "__nv_{name}"}}'
            return self.emit(f"tt.extern_elementwise {operands} {attrs} : ({type_}, {type_}) -> {type_}", element)
        dialect = "arith" if name in ARITH or name == "flush_denormals" else "math"
        return self.emit(f"{dialect}.{name} {operands} {self.flags * (element in BITS)} : {type_}", element)

    def cast(self, name, value, source, target):
        if name == "bits":
            op = "bitcast"
        elif source in BITS and target in BITS:
            op = "extf" if BITS[target] > BITS[source] else "truncf"
        else:
            op = "sitofp" if target in BITS else "fptosi" if source in BITS else "extsi"
        types = f"{self.shape.format(source)} to {self.shape.format(target)}"
        return self.emit(f"arith.{op} {value} {'toward_zero' * (name == 'rtz')} : {types}", target)


def compiled(source, element, shape, flags=""):
    compiler = Compiler(element, shape, f"fastmath<{flags}>" if flags else "")
    *statements, last = ast.parse(source).body
    for statement in statements:
        compiler.names[statement.targets[0].id] = compiler.value(statement.value)
    result, returned = compiler.value(last.value)
    arguments = ", ".join(f"%{name}: {shape.format(element)}" for name in "xyzw")
    body, type_ = "\n".join(compiler.lines), shape.format(returned)
    return ll.parse(f"func.func @f({arguments}) -> {type_} {{\n{body}\nreturn {result} : {type_}\n}}")


LOG2E = 1.4426950408889634
TWO_SUM = "s = addf(x, y); v = subf(s, x); addf(subf(x, subf(s, v)), subf(y, v))"
SOFTPLUS = "select(ogt(x, 20.0), x, log1p(exp(x)))"
SOFTMAX = "m = maxnumf(x, y); a = exp(subf(x, m)); divf(a, addf(a, exp(subf(y, m))))"
RMS = "mulf(x, rsqrt(addf(mulf(x, x), {})))"

WRONG = [
    ("i32", "x", "to(to(x, bf16), i32)"),
    ("i32", "x", "to(to(x, f32), i32)"),
    ("i64", "x", "to(to(x, f64), i64)"),
    ("f32", "to(to(mulf(x, 1.1), f8E4M3FN), f32)", "to(to(mulf(x, 1.3), f8E4M3FN), f32)"),
    ("f32", "to(mulf(x, 1.1), f8E5M2)", "to(mulf(x, 1.15), f8E5M2)"),
    ("f32", "mulf(to(to(mulf(x, 1.1), f8E4M3FN), f32), y)", "mulf(to(to(mulf(x, 1.15), f8E4M3FN), f32), y)"),
    ("f32", "x", "mulf(x, 1.0000001)"),
    ("f32", "mulf(x, 1.1)", "mulf(x, 1.1000002)"),
    ("f32", "addf(mulf(x, y), z)", "mulf(addf(mulf(x, y), z), 1.0000003)"),
    ("f32", "exp(x)", "mulf(exp(x), 1.000002)"),
    ("bf16", "mulf(mulf(x, y), 1.5)", "mulf(mulf(x, y), 1.5078125)"),
    ("f16", "addf(mulf(x, y), z)", "mulf(addf(mulf(x, y), z), 1.002)"),
    ("f64", "addf(mulf(x, y), z)", "to(to(addf(mulf(x, y), z), f32), f64)"),
    ("f32", "to(mulf(x, y), bf16)", "rtz(mulf(x, y), bf16)"),
    ("f32", "rtz(x, f16)", "to(x, f16)"),
    ("f32", "addf(to(to(x, f16), f32), y)", "addf(to(rtz(x, f16), f32), y)"),
    ("f32", "addf(to(to(x, f16), f32), y)", "addf(to(to(x, bf16), f32), y)"),
    ("f32", "addf(x, y)", "fadd_rz(x, y)"),
    ("f32", "mulf(mulf(x, y), z)", "fmul_rz(fmul_rz(x, y), z)"),
    ("f32", "addf(addf(x, y), z)", "addf(to(addf(to(x, f16), to(y, f16)), f32), z)"),
    ("f16", "to(addf(to(x, f32), to(y, f32)), f64)", "to(addf(x, y), f64)"),
    ("f32", "subf(addf(x, 12582912.0), 12582912.0)", "x"),
    ("f32", "addf(addf(mulf(x, y), 12582912.0), -12582912.0)", "mulf(x, y)"),
    ("f32", "subf(fma(x, y, 12582912.0), 12582911.0)", "fma(x, y, 1.0)"),
    ("f64", "subf(addf(x, 6755399441055744.0), 6755399441055744.0)", "x"),
    ("f16", "subf(addf(x, 1536.0), 1536.0)", "x"),
    ("f32", "subi(bits(addf(x, 12582912.0), i32), 1262485504)", "to(x, i32)"),
    ("f32", TWO_SUM, "mulf(x, 0.0)"),
    ("f32", "subf(subf(addf(x, y), x), y)", "subf(y, y)"),
    ("f32", "fma(x, y, negf(mulf(x, y)))", "subf(mulf(x, y), mulf(x, y))"),
    ("f32", "subf(x, to(to(x, bf16), f32))", "subf(x, x)"),
    ("f32", "subf(x, bits(andi(bits(x, i32), -8192), f32))", "subf(x, x)"),
    ("f32", "c = mulf(x, 4097.0); subf(c, subf(c, x))", "x"),
    ("f32", SOFTPLUS, "log1p(exp(x))"),
    ("f32", SOFTPLUS, SOFTPLUS.replace("), x,", "), y,")),
    ("f32", "select(ogt(x, 3.0e6), x, z)", "select(ogt(x, 3.0e6), y, z)"),
    ("f32", "select(ogt(mulf(x, y), 5000.0), x, z)", "select(ogt(mulf(x, y), 5000.0), y, z)"),
    ("f32", "select(ogt(x, 0.3), y, z)", "select(oge(x, 0.3), y, z)"),
    ("f32", SOFTMAX, "divf(exp(x), addf(exp(x), exp(y)))"),
    ("f64", SOFTMAX, "divf(exp(x), addf(exp(x), exp(y)))"),
    ("f32", "divf(1.0, addf(1.0, exp(negf(x))))", "divf(exp(x), addf(1.0, exp(x)))"),
    ("f32", "tanh(x)", "e = exp(addf(x, x)); divf(subf(e, 1.0), addf(e, 1.0))"),
    ("f32", "addf(x, mulf(subf(y, x), 0.0))", "addf(x, mulf(subf(y, x), 1.0e-12))"),
    ("f32", "mulf(mulf(x, 0.5), y)", "mulf(mulf(x, 0.5), minnumf(y, 65504.0))"),
    ("f32", "mulf(x, divf(y, z))", "divf(mulf(x, to(to(y, f16), f32)), z)"),
    ("f32", RMS.format(1e-12), "mulf(x, rsqrt(mulf(x, x)))"),
    ("f32", RMS.format(1e-6), RMS.format(1e-5)),
    ("f32", "log1p(x)", "log(addf(1.0, x))"),
    ("f32", "expm1(x)", "subf(exp(x), 1.0)"),
    ("f32", "absf(x)", "sqrt(mulf(x, x))"),
    ("f32", "mulf(x, y)", "mulf(flush_denormals(x), y)"),
    ("f32", "addf(mulf(x, y), z)", "flush_denormals(addf(mulf(x, y), z))"),
    ("f32", "d = subf(x, y); mulf(d, d)", "addf(subf(mulf(x, x), mulf(mulf(x, y), 2.0)), mulf(y, y))"),
    ("f32", "round(x)", "roundeven(x)"),
    ("f32", "maxnumf(x, y)", "maximumf(x, y)"),
    ("f16", "minimumf(x, y)", "minnumf(x, y)"),
    ("f32", "select(ogt(x, y), z, w)", "select(ule(y, x), z, w)"),
    ("f32", "select(ogt(x, y), z, w)", "select(ugt(x, y), z, w)"),
    ("f32", "bits(addf(x, 0.0), i32)", "bits(x, i32)"),
    ("f32", "copysign(y, subf(0.0, x))", "copysign(y, negf(x))"),
    ("f32", "bits(exp(x), i32)", "bits(exp(y), i32)"),
    ("i32", "to(to(x, f32), i32)", "x"),
    ("i32", "slt(x, y)", "olt(to(x, f32), to(y, f32))"),
    ("f32", "to(x, i64)", "to(to(x, i32), i64)"),
    ("f64", "to(x, f16)", "to(to(x, f32), f16)"),
    ("f64", "fma(x, y, negf(mulf(x, y)))", "subf(y, y)"),
    ("f32", f"exp2(mulf(x, {LOG2E}))", "exp2(mulf(x, 1.4427))"),
    ("bf16", "exp(mulf(x, 1.1))", "exp(mulf(x, 1.13))"),
    ("f32", "select(uno(x, x), z, x)", "select(uno(x, x), y, x)"),
]

RIGHT = [
    *(
        (element, before, after)
        for element in ("f64", "f32", "f16", "bf16")
        for before, after in [
            ("addf(addf(x, y), z)", "addf(x, addf(y, z))"),
            ("subf(addf(addf(x, y), z), w)", "addf(subf(x, w), addf(y, z))"),
            ("addf(mulf(x, y), z)", "fma(x, y, z)"),
            ("subf(mulf(x, y), mulf(z, w))", "fma(x, y, negf(mulf(z, w)))"),
            ("mulf(mulf(x, y), z)", "mulf(x, mulf(y, z))"),
            ("mulf(mulf(x, 0.7), 1.3)", "mulf(x, mulf(0.7, 1.3))"),
            ("mulf(mulf(x, 0.7), 1.3)", "mulf(mulf(x, 1.3), 0.7)"),
            ("addf(addf(x, 0.7), 1.3)", "addf(x, addf(0.7, 1.3))"),
            ("divf(x, 3.0)", f"mulf(x, {1 / 3})"),
            ("divf(x, y)", "mulf(x, divf(1.0, y))"),
            ("exp(x)", f"exp2(mulf(x, {LOG2E}))"),
            ("divf(1.0, sqrt(x))", "rsqrt(x)"),
            ("addf(x, x)", "mulf(x, 2.0)"),
        ]
    ),
    ("f32", "to(addf(mulf(x, y), z), f8E5M2)", "to(fma(x, y, z), f8E5M2)"),
    ("bf16", "to(addf(addf(x, y), z), f8E4M3FN)", "to(addf(x, addf(y, z)), f8E4M3FN)"),
    ("f32", "to(mulf(divf(x, y), 100.0), i32)", "to(divf(mulf(x, 100.0), y), i32)"),
    ("f32", "floor(divf(x, 3.0))", f"floor(mulf(x, {1 / 3}))"),
    ("f32", "addf(to(to(x, bf16), f32), y)", "addf(x, y)"),
    ("f64", "to(to(x, f32), f16)", "to(x, f16)"),
    ("f16", "addf(mulf(x, y), z)", "to(addf(mulf(to(x, f32), to(y, f32)), to(z, f32)), f16)"),
    ("f16", "to(mulf(x, y), f32)", "mulf(to(x, f32), to(y, f32))"),
    ("f32", SOFTMAX, SOFTMAX.replace("exp(subf(x, m))", f"exp2(mulf(subf(x, m), {LOG2E}))")),
    ("f32", "log(x)", f"mulf(log2(x), {1 / LOG2E})"),
    ("f32", "sqrt(mulf(x, x))", "absf(x)"),
    ("f32", "maxnumf(x, y)", "maxnumf(y, x)"),
    ("f32", "select(ogt(x, y), z, w)", "select(ule(x, y), w, z)"),
    ("f32", "addf(x, 0.0)", "x"),
]

ONLY_WITH_FLAGS = [
    ("nnan", "maxnumf(x, y)", "maximumf(x, y)"),
    ("nnan", "select(ogt(x, y), z, w)", "select(ugt(x, y), z, w)"),
    ("ninf", "minimumf(x, 3.4028234663852886e38)", "x"),
    ("nsz", "bits(addf(x, 0.0), i32)", "bits(x, i32)"),
    ("nsz", "copysign(y, subf(0.0, x))", "copysign(y, negf(x))"),
    ("reassoc", "subf(addf(x, 12582912.0), 12582912.0)", "x"),
    ("fast", "subf(addf(x, y), y)", "x"),
    ("contract", "fma(x, y, negf(mulf(x, y)))", "subf(mulf(x, y), mulf(x, y))"),
    ("afn", "log1p(x)", "log(addf(1.0, x))"),
]
