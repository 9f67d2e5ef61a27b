"""Put formulas into formulas, and tidy the result with what the inputs' sizes say.

With `index = 12*warp + lane` and 12 lanes, `index // 4` becomes `3*warp + lane // 4` and `index % 12` becomes `lane`.
Every rule is an identity on integers.
"""

from collections.abc import Mapping, Sequence
from itertools import permutations
from math import gcd

import sympy

from layoutlab.algebra.expressions import bounds
from layoutlab.algebra.maps import Formula, Value
from layoutlab.algebra.symbols import FloorDiv, Modulo, symbol


def substitute(
    formula: Formula, values: Mapping[str, Value], inputs: Mapping[str, int], conditions: Sequence[Value] = ()
) -> Formula:
    """`formula` at `values`, which are formulas in `inputs`; it holds something only under `conditions` too."""
    replacements = {symbol(name): sympy.S.Zero + value for name, value in values.items()}
    exprs = tuple(tidy((sympy.S.Zero + expr).xreplace(replacements), inputs) for expr in formula.exprs)
    inherited = [] if formula.where is None else [formula.where.xreplace(replacements)]
    where = tidy(sympy.And(*inherited, *(part for part in conditions if part is not None)), inputs)
    return Formula(exprs, None if where == sympy.true else where)


def tidy(expr: sympy.Basic, inputs: Mapping[str, int]) -> sympy.Basic:
    if expr.is_Symbol and inputs[expr.name] == 1:
        return sympy.S.Zero
    if not expr.args:
        return expr
    args = [tidy(arg, inputs) for arg in expr.args]
    if expr.func in (FloorDiv, Modulo) and args[1].is_Integer and args[1] > 0:
        return (_quotient if expr.func is FloorDiv else _remainder)(args[0], int(args[1]), inputs)
    result = expr.func(*args)
    return _joined(result, inputs) if result.is_Add else result


def _joined(total: sympy.Expr, inputs: Mapping[str, int]) -> sympy.Expr:
    """Put neighbouring digits together: `x % 4 + 4*(x // 4)` is `x`, and `x % 4 + 4*(x // 4 % 3)` is `x % 12`."""
    terms = [term.as_coeff_Mul() for term in sympy.Add.make_args(total)]
    for (factor, low), (high_factor, high) in permutations(terms, 2):
        if (radix := _radix(low)) and high_factor == factor * radix:
            above, rest = _quotient(low.args[0], radix, inputs), total - factor * low - high_factor * high
            if high == above:
                return _joined(rest + factor * low.args[0], inputs)
            if _radix(high) and high.args[0] == above:
                return _joined(rest + factor * _remainder(low.args[0], radix * _radix(high), inputs), inputs)
    return total


def _radix(expr: sympy.Expr) -> int:
    """The m of `x % m`, where that is a positive number, else 0."""
    return max(int(expr.args[1]), 0) if isinstance(expr, Modulo) and expr.args[1].is_Integer else 0


def _split(expr: sympy.Expr, divisor: int) -> tuple[sympy.Expr, sympy.Expr]:
    """`(whole, rest)` with `expr == divisor * whole + rest`, term by term."""
    terms = [term.as_coeff_Mul() for term in sympy.Add.make_args(expr)]
    whole = sympy.Add(*(int(factor) // divisor * term for factor, term in terms if int(factor) % divisor == 0))
    return whole, sympy.Add(*(factor * term for factor, term in terms if int(factor) % divisor))


def _digit(expr: sympy.Expr, divisor: int, inputs: Mapping[str, int]) -> tuple[int, sympy.Expr, sympy.Expr] | None:
    """`(unit, high, low)` with `expr == unit * high + low`, where `unit` divides `divisor` and `0 <= low < unit`."""
    units = {gcd(int(term.as_coeff_Mul()[0]), divisor) for term in sympy.Add.make_args(expr)}
    for unit in sorted(units - {1}, reverse=True):
        high, low = _split(expr, unit)
        if _below(low, unit, inputs):
            return unit, high, low
    return None


def _below(expr: sympy.Expr, limit: int, inputs: Mapping[str, int]) -> bool:
    low, high = bounds(expr, inputs)
    return low >= 0 and high < limit


def _quotient(expr: sympy.Expr, divisor: int, inputs: Mapping[str, int]) -> sympy.Expr:
    whole, rest = _split(expr, divisor)
    if _below(rest, divisor, inputs):
        return whole
    if digit := _digit(rest, divisor, inputs):
        return whole + _quotient(digit[1], divisor // digit[0], inputs)
    if isinstance(rest, FloorDiv) and rest.args[1].is_Integer and rest.args[1] > 0:
        return whole + FloorDiv(rest.args[0], rest.args[1] * divisor)
    return whole + FloorDiv(rest, divisor)


def _remainder(expr: sympy.Expr, divisor: int, inputs: Mapping[str, int]) -> sympy.Expr:
    rest = _split(expr, divisor)[1]
    if _below(rest, divisor, inputs):
        return rest
    if digit := _digit(rest, divisor, inputs):
        unit, high, low = digit
        return unit * _remainder(high, divisor // unit, inputs) + low
    if _radix(rest) and _radix(rest) % divisor == 0:
        return _remainder(rest.args[0], divisor, inputs)
    return Modulo(rest, divisor)
