"""affine: maps applied to values, indices in a mixed radix, loops, conditions, loads and stores.

`affine.load %a[%i + 1, symbol(%n)]` has the operands %a, %i and %n, and the `map` `(d0)[s0] -> (d0 + 1, s0)`.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from layoutlab.errors import Error, Place
from layoutlab.ir.affine import AffineMap, Variable
from layoutlab.ir.attributes import Int
from layoutlab.ir.core import Operation, Value
from layoutlab.ir.declaration import declare
from layoutlab.ir.dialects.func import PASSED_ON
from layoutlab.ir.syntax.custom import (
    Custom,
    read_branches,
    read_iter_args,
    with_terminator,
    write_body,
    write_branches,
)
from layoutlab.ir.syntax.forms import DYNAMIC_ENTRY
from layoutlab.ir.text.affine_reader import read_affine_map
from layoutlab.ir.text.cursor import Cursor
from layoutlab.ir.type_checks import attribute, branches_yield, need, passes_on, types_of, yields
from layoutlab.ir.types import INDEX
from layoutlab.text import Source

if TYPE_CHECKING:
    from layoutlab.ir.text.parser import Parser
    from layoutlab.ir.text.printer import Printer


YIELD = "affine.yield"
_SYMBOL = AffineMap(0, 1, (Variable("s", 0),))
_BOUNDS = (("lower", "lowerBoundMap", "max"), ("upper", "upperBoundMap", "min"))

declare(YIELD, "values* -> 0", PASSED_ON, effect="ends")


def _map_from(text: str, place: Place | None) -> AffineMap:
    try:
        return read_affine_map(Cursor(Source(text, "")))
    except Error as error:
        raise Error(error.cause, place) from None


def constraints(op: Operation) -> tuple[AffineMap, tuple[bool, ...]]:
    """The set of an `affine.if`: expressions that must be 0 (where the flag is set) or at least 0."""
    return _constraints(str(op.attrs.get("condition")), op.place)


@lru_cache(maxsize=256)
def _constraints(text: str, place: Place | None) -> tuple[AffineMap, tuple[bool, ...]]:
    whole = re.fullmatch(r"affine_set<([^:]*):\s*\((.*)\)\s*>", text)
    parts = [re.split(r"([<>=])\s*=", part) for part in whole[2].split(",") if part.strip()] if whole else []
    if not whole or any(len(part) != 3 for part in parts):
        raise Error("affine.if needs a set such as affine_set<(d0) : (d0 - 1 >= 0)>", place)
    sides = [f"({b}) - ({a})" if sign == "<" else f"({a}) - ({b})" for a, sign, b in parts]
    return _map_from(f"{whole[1]} -> ({', '.join(sides)})", place), tuple(sign == "=" for _, sign, _ in parts)


def _read_inputs(parser: Parser) -> list[Value]:
    return parser.enclosed("(", parser.use) + (parser.enclosed("[", parser.use) if parser.token == "[" else [])


def _inputs(printer: Printer, values: Sequence[Value], dims: int) -> str:
    return f"({printer.values(values[:dims])})" + (f"[{printer.values(values[dims:])}]" if values[dims:] else "")


def _takes(op: Operation, map_: AffineMap, values: Sequence[Value]) -> None:
    passes_on(op, values, [INDEX] * (map_.dims + map_.symbols), "dimensions and symbols of its map")


def _read_apply(parser: Parser, name: str) -> Operation:
    """`affine.apply #map(%dim)[%symbol]`."""
    place, map_ = parser.place, parser.attribute()
    dims = parser.enclosed("(", parser.use)
    symbols = parser.enclosed("[", parser.use) if parser.token == "[" else []
    if not isinstance(map_, AffineMap) or (len(dims), len(symbols)) != (map_.dims, map_.symbols):
        raise Error(f"{name} needs an affine map of {len(dims)} dimensions and {len(symbols)} symbols", place)
    return Operation(name, dims + symbols, [INDEX], {"map": map_} | parser.optional_dictionary())


def _write_apply(printer: Printer, op: Operation) -> None:
    map_ = op.attrs["map"]
    printer.words(printer.spell(map_) + _inputs(printer, op.operands, map_.dims), printer.other_attributes(op, "map"))


declare(
    "affine.apply affine.min affine.max",
    "values* -> 1",
    Custom(_read_apply, _write_apply, lambda op: isinstance(op.attrs.get("map"), AffineMap)),
)


_BASIS = "@static_basis:mixed:basis attrs"
_LINEARIZE = f"(? disjoint @disjoint:unit ?) _[ $indices ] by {_BASIS} : T:result"


def static_basis(op: Operation) -> tuple[int, ...]:
    """Up to LLVM 19 there was no such attribute, as every size was an operand."""
    if "static_basis" in op.attrs:
        return attribute(op, "static_basis", tuple)
    return (DYNAMIC_ENTRY,) * len(op.group("basis"))


@declare("affine.delinearize_index", "index basis* -> *", f"$index into {_BASIS} : L:result")
@declare("affine.linearize_index", "indices* basis* -> 1", _LINEARIZE)
def _mixed_radix(op: Operation) -> None:
    """The size of the outermost digit may be left out of the basis."""
    sizes = static_basis(op)
    digits = op.results if op.name == "affine.delinearize_index" else op.group("indices")
    need(op, bool(digits) and len(digits) - len(sizes) in (0, 1), "a size in its basis for each index but the first")
    passes_on(op, op.group("basis"), [INDEX] * sizes.count(DYNAMIC_ENTRY), "open entries of its basis")


def _read_bound(parser: Parser, keyword: str) -> tuple[Any, list[Value]]:
    parser.accept(keyword)
    if parser.at_value:
        return _SYMBOL, [parser.use()]
    if parser.at_number or parser.token == "-":
        return AffineMap(0, 0, (parser.integer(),)), []
    return parser.attribute(), _read_inputs(parser)


def _bound(printer: Printer, map_: AffineMap, values: Sequence[Value], keyword: str) -> str:
    if map_ == _SYMBOL:
        return printer.value(values[0])
    if len(map_.results) == 1 and isinstance(map_.results[0], int) and not values:
        return str(map_.results[0])
    return f"{keyword} " * (len(map_.results) > 1) + printer.spell(map_) + _inputs(printer, values, map_.dims)


def _read_for(parser: Parser, name: str) -> Operation:
    counter, attrs, groups = parser.new_argument(), {}, {}
    counter.type = INDEX
    for word, (group, key, keyword) in zip(("=", "to"), _BOUNDS, strict=True):
        parser.expect(word)
        attrs[key], groups[group] = _read_bound(parser, keyword)
    attrs["step"] = Int(parser.integer() if parser.accept("step") else 1, INDEX)
    arguments, groups["inits"] = read_iter_args(parser)
    body = with_terminator(parser.region([counter, *arguments]), YIELD)
    flat = Operation.from_groups(name, groups, [], attrs | parser.optional_dictionary())
    return Operation(name, flat.operands, [argument.type for argument in arguments], flat.attrs, [body])


def _write_for(printer: Printer, op: Operation) -> None:
    lower, upper = (_bound(printer, op.attrs[key], op.group(group), keyword) for group, key, keyword in _BOUNDS)
    with printer.scope(op.body.args):
        step = int(op.attrs["step"])
        printer.words(printer.value(op.body.args[0]), "=", lower, "to", upper, f"step {step}" if step != 1 else "")
        write_body(printer, op, YIELD)
    printer.words(printer.other_attributes(op, "lowerBoundMap", "upperBoundMap", "step"))


@declare("affine.for", "lower* upper* inits* -> * 1", Custom(_read_for, _write_for), effect="regions")
def _for(op: Operation) -> None:
    for group, key, _ in _BOUNDS:
        _takes(op, attribute(op, key, AffineMap), op.group(group))
        need(op, bool(op.attrs[key].results), f"a result in its {key}")
    need(op, attribute(op, "step", int) > 0, "a positive step")
    yields(op, 0, YIELD, types := types_of(op.results))
    passes_on(op, op.group("inits"), types, "results")
    passes_on(op, op.body.args, [INDEX, *types], "counter and results")


def _read_if(parser: Parser, name: str) -> Operation:
    condition = parser.attribute()
    return read_branches(parser, name, _read_inputs(parser), {"condition": condition})


def _write_if(printer: Printer, op: Operation) -> None:
    printer.words(printer.spell(op.attrs["condition"]) + _inputs(printer, op.operands, constraints(op)[0].dims))
    write_branches(printer, op, "condition")


@declare("affine.if", "values* -> * 2", Custom(_read_if, _write_if), effect="regions")
def _if(op: Operation) -> None:
    _takes(op, constraints(op)[0], op.operands)
    branches_yield(op, YIELD)


def _read_subscripts(parser: Parser) -> tuple[AffineMap, list[Value]]:
    names: dict[str, dict[Value, str]] = {"d": {}, "s": {}}
    place, words = parser.place, list[str]()
    parser.expect("[")
    while not parser.accept("]"):
        if not parser.token:
            raise parser.unexpected("']'")
        if parser.at_value:
            kind = "s" if words[-2:] == ["symbol", "("] else "d"
            words.append(names[kind].setdefault(parser.use(), f"{kind}{len(names[kind])}"))
        else:
            words.append(parser.advance())
    dims, symbols = (", ".join(names[kind].values()) for kind in "ds")
    results = " ".join(word for word in words if word != "symbol")
    return _map_from(f"({dims})[{symbols}] -> ({results})", place), [*names["d"], *names["s"]]


def _read_access(parser: Parser, name: str) -> Operation:
    stored = [parser.use()] if name.endswith("store") else []
    if stored:
        parser.expect(",")
    memref = parser.use()
    map_, values = _read_subscripts(parser)
    attrs = {"map": map_} | parser.optional_dictionary()
    parser.expect(":")
    start, type_ = parser.start, parser.type()
    data = parser.type() if "vector" in name and parser.accept(",") else type_.element
    parser.claim([memref, *stored], [type_, data][: 1 + len(stored)], start)
    return Operation(name, [*stored, memref, *values], [] if stored else [data], attrs)


def _write_access(printer: Printer, op: Operation) -> None:
    def named(variable: re.Match[str]) -> str:
        is_symbol = variable[1] == "s"
        text = printer.value(op.group("values")[int(variable[2]) + map_.dims * is_symbol])
        return f"symbol({text})" if is_symbol else text

    map_, stored = op.attrs["map"], op.operands[: not op.results]
    results = str(replace(map_, names=())).partition("-> (")[2].removesuffix(")>")
    subscripts = re.sub(r"\b([ds])(\d+)", named, results)
    shown = op.group("memref") + ((op.results or stored) if "vector" in op.name else ())
    printer.words(f"{printer.values(stored + op.group('memref'))}[{subscripts}]", printer.other_attributes(op, "map"))
    printer.words(":", printer.types(shown))


_ACCESS = Custom(_read_access, _write_access)


@declare("affine.load affine.vector_load", "memref values* -> 1", _ACCESS, effect="reads")
@declare("affine.store affine.vector_store", "value memref values* -> 0", _ACCESS, effect="writes")
def _access(op: Operation) -> None:
    map_, (memref,) = attribute(op, "map", AffineMap), op.group("memref")
    _takes(op, map_, op.group("values"))
    need(op, len(map_.results) == len(memref.type.shape), "one subscript for each dimension", memref)
