"""The state of any pointer, index tensor or mask in a kernel, as formulas, without running the pass.

    >>> print(pointer_state(example("wrapped_rows"), "%source_1"))
    %source_1[i0] = rem(first + i0, rows)
    ...

Element (i0, i1) is at `base + (offsets[0] + i0*strides[0]) + (offsets[1] + i1*strides[1])`. Where a dimension has a
`modulo` that is not 0, the remainder is taken of its bracket. The element is live where each coordinate is below
that dimension's entry in `lengths`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import sympy

from layoutlab.analysis.pointers.formulas import Counter, Formulas, rem
from layoutlab.analysis.pointers.tiles import Tile, tile_at
from layoutlab.errors import Error, Unsupported
from layoutlab.ir.core import Module, Operation, Value, require_module
from layoutlab.ir.dialects import tts
from layoutlab.ir.match import definer, is_a
from layoutlab.semantics.addresses import accesses
from layoutlab.semantics.addresses.operand_states import Requirement
from layoutlab.semantics.addresses.pointer_analysis import Analysis
from layoutlab.semantics.addresses.states import Cause, Mask, State, listed
from layoutlab.semantics.addresses.terms import ZERO, Term, constant

Exprs = tuple[sympy.Expr, ...]


@dataclass(frozen=True, repr=False)
class PointerState:
    """`base` is None for integers. A mask has only `sizes` and `lengths`; a scalar has no sizes, and one offset.

    `symbols` says what each symbol stands for, `definitions` spells out parts that were too long to repeat, and
    `assumes` lists the conditions under which the state is right.
    """

    name: str
    base: str | None
    sizes: tuple[int, ...]
    offsets: Exprs
    strides: Exprs
    modulo: Exprs
    lengths: Exprs
    symbols: Mapping[sympy.Symbol, str] = field(hash=False)
    definitions: Mapping[sympy.Symbol, sympy.Expr] = field(hash=False)
    assumes: tuple[str, ...]
    _tests: tuple[tuple[str, sympy.Expr], ...]
    _counters: tuple[Counter, ...]
    _computed: tuple[sympy.Symbol, ...]

    @property
    def coordinates(self) -> Exprs:
        return _coordinates(len(self.sizes))

    @property
    def address(self) -> sympy.Expr | None:
        """The distance from `base` in elements, or an index's value, in terms of `coordinates`. None for a mask."""
        parts = self._parts
        return sympy.Add(*parts) if parts else None

    @property
    def _parts(self) -> Sequence[sympy.Expr]:
        if not self.strides:
            return self.offsets
        dimensions = zip(self.offsets, self.coordinates, self.strides, self.modulo, strict=True)
        brackets = ((offset + at * stride, modulus) for offset, at, stride, modulus in dimensions)
        return [bracket if modulus == 0 else rem(bracket, modulus) for bracket, modulus in brackets]

    def at(self, values: Mapping[Any, int] | None = None, /, **named: int) -> Tile:
        """Every element's address, and which are live and which have wrapped, given a value for each symbol."""
        return tile_at(self, values, named, self._tests, self._counters)

    @property
    def _limits(self) -> list[tuple[sympy.Expr, sympy.Expr]]:
        limits = zip(self.coordinates, self.lengths, self.sizes, strict=False)
        return [(at, length) for at, length, size in limits if length != size]

    @property
    def _element(self) -> str:
        return self.name + (listed(self.coordinates) if self.sizes else "")

    @property
    def formula(self) -> str:
        """One line: the address of an element, or the condition that a mask is."""
        if not self.offsets:
            return f"{self._element} = {' and '.join(f'{at} < {length}' for at, length in self._limits) or 'true'}"
        parts = [
            f"({part})" if part.is_Add and len(self._parts) > 1 else str(part) for part in self._parts if part != 0
        ]
        return f"{self._element} = {' + '.join([self.base, *parts] if self.base else parts) or 0}".replace("+ -", "- ")

    def __str__(self) -> str:
        rows = {"sizes": self.sizes, "offsets": self.offsets, "strides": self.strides}
        rows |= {"modulo": self.modulo if any(self.modulo) else (), "lengths": self.lengths}
        lines = [f"{label:<8}{listed(row)}" for label, row in rows.items() if row and self.sizes]
        lines += [f"where   {symbol} = {expr}" for symbol, expr in self.definitions.items()]
        lines += [f"where   {symbol} is {self.symbols[symbol]}" for symbol in self._computed]
        return "\n  ".join([self.formula, *lines, *(f"assumes {condition}" for condition in self.assumes)])

    __repr__ = __str__

    def latex(self) -> str:
        """The formula, the mask and the assumptions, without dollar signs."""
        names = {symbol: _typewritten(symbol.name) for symbol in (*self.symbols, *self.definitions)}

        def typeset(expr: sympy.Basic) -> str:
            return sympy.latex(expr, symbol_names=names, mul_symbol="dot")

        element = _typewritten(self.name) + (listed(map(typeset, self.coordinates)) if self.sizes else "")
        parts = [
            rf"\left({typeset(part)}\right)" if part.is_Add else typeset(part) for part in self._parts if part != 0
        ]
        limits = r" \;\land\; ".join(f"{typeset(at)} < {typeset(length)}" for at, length in self._limits)
        total = " + ".join([_typewritten(self.base), *parts] if self.base else parts) or "0"
        lines = [f"{element} = {total if self.offsets else limits or _typewritten('true')}"]
        lines += [rf"\text{{live where }} {limits}"] if limits and self.offsets else []
        lines += [f"{typeset(symbol)} = {typeset(expr)}" for symbol, expr in self.definitions.items()]
        lines += [rf"\text{{assuming }} {typeset(test)}" for _, test in self._tests]
        return r"\begin{aligned}&" + r" \\ &".join(lines) + r"\end{aligned}"

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex()}$"


def _typewritten(name: str) -> str:
    """A value's name has only letters, digits and `%_$.-#`."""
    return r"\mathrm{" + "".join(rf"\{letter}" if letter in "_$#" else letter for letter in name.lstrip("%")) + "}"


def _coordinates(rank: int) -> Exprs:
    return tuple(sympy.Symbol(f"i{dim}") for dim in range(rank))


def pointer_state(module: Module, value: Value | Operation | str) -> PointerState:
    """The state of a value, given by name or as itself, or of the tile that a load or store touches.

    A pointer gets the `lengths` of the accesses through it, if they all have the same. A value that has no strided
    form raises `Unsupported`, naming the first operation in the way. Its `assumes` leave out that 32-bit sums and
    products must not overflow.
    """
    require_module(module)
    if not isinstance(value, Value | Operation | str):
        raise Error(f'expected a name such as "%ptr", a value, or a load or store, not {type(value).__name__}')
    subject = module.value(value) if isinstance(value, str) else value
    analysis = Analysis(_function_of(module, subject))
    if isinstance(subject, Operation) and _touches_tile(subject):
        return _written(analysis, subject.operands[0], *_access(analysis, subject))
    subject = subject.result if isinstance(subject, Operation) else subject
    fact = _fact(analysis, subject)
    if isinstance(fact, Mask):
        return _written(analysis, subject, None, fact.lengths, analysis.requirements_of([subject]))
    state = State.filled((), fact) if isinstance(fact, Term) else fact
    if (shared := _shared_access(analysis, subject)) is not None:
        return _written(analysis, subject, *shared)
    return _written(analysis, subject, state, (), analysis.requirements_of([subject]))


def _function_of(module: Module, subject: Value | Operation) -> Operation:
    op = definer(subject) if isinstance(subject, Value) else subject
    functions = module.functions
    for outer in (op, *op.ancestors) if op else ():
        if outer in functions:
            return outer
    raise Error(f"{subject.title if isinstance(subject, Operation) else subject} is in no function of this module")


def _fact(analysis: Analysis, value: Value) -> State | Mask | Term:
    fact, op = analysis.facts.get(value), value.producer
    if isinstance(fact, Cause):
        relation = "comes from" if fact.op is op else "depends on"
        raise Unsupported(
            f"{value} has no strided form: it {relation} {fact.op.title}, which {fact.why}", fact.op.place
        )
    if fact is None:
        hint = f"; the tile that it is loaded from is {op.operands[0]}" if op and _touches_tile(op) else ""
        raise Unsupported(f"{value} is not a pointer, an integer or a mask that is ever computed{hint}")
    return fact


def _touches_tile(op: Operation) -> bool:
    return accesses.is_tile_access(op) or is_a(op, "tts.load", "tts.store")


_Found = tuple[State, tuple[Term, ...], Sequence[Requirement]]


def _access(analysis: Analysis, op: Operation) -> _Found:
    if op.name.startswith("tts."):
        state = _fact(analysis, op.operands[0])
        dims = [constant(at) if isinstance(at, int) else _fact(analysis, at) for at in tts.entries(op, "mask_dims")]
        assert isinstance(state, State)
        return state, tuple(length for length in dims if isinstance(length, Term)), ()
    plan = accesses.tile_of(analysis, op)
    if isinstance(plan, accesses.Obstacle):
        raise Unsupported(plan.sentence(op), plan.cause.op.place)
    return plan.state, plan.lengths, plan.requirements


def _shared_access(analysis: Analysis, pointer: Value) -> _Found | None:
    try:
        found = [_access(analysis, op) for op in pointer.users if _touches_tile(op) and op.operands[0] is pointer]
    except Unsupported:
        return None
    return found[0] if len({lengths for _, lengths, _ in found}) == 1 else None


def _written(
    analysis: Analysis, value: Value, state: State | None, lengths: Sequence[Term], needs: Sequence[Requirement]
) -> PointerState:
    sizes = state.sizes if state else value.type.shape
    formulas = Formulas(analysis, map(str, _coordinates(len(sizes))))
    moduli = () if not state else state.shape if state.wrap else (ZERO,) * len(sizes)
    rows = [state.offsets if state else (), state.strides if state else (), moduli, lengths]
    offsets, strides, modulo, limits = (tuple(map(formulas.of, row)) for row in rows)
    tests = tuple((need.reason, formulas.test(test)) for need in needs if not need.is_routine for test in need.tests)
    symbols, definitions = formulas.behind([*offsets, *strides, *modulo, *limits, *(test for _, test in tests)])
    return PointerState(
        str(value),
        str(state.base) if state and state.base else None,
        sizes,
        offsets,
        strides,
        modulo,
        limits,
        symbols,
        definitions,
        tuple(f"{test}: {reason}" for reason, test in tests),
        tests,
        tuple(counter for counter in formulas.counters if counter.symbol in symbols),
        tuple(symbol for symbol in symbols if symbol not in formulas.inputs),
    )
