"""One line of description reads and prints an operation's custom syntax.

    form("$ptr , $offset attrs : T:ptr+result , T:offset")

| word | stands for |
|---|---|
| `$group` | the operands that the signature calls `group` |
| `^group` | a successor block, with `group` as its arguments |
| `~group` | `[%token]` or `[]`, on an operation that gives a token; `data` is then the group of its other results |
| `&a:b` | `, %a0[%b0], %a1[%b1]`: two groups in pairs |
| `@key`, `@key:kind` | an attribute written in place; see `_KINDS` |
| `@key:mixed:group` | `[%a, 4]`: the constants in `key`, the values in `group`; a basis is `(%a, 4)` |
| `attrs` | the dictionary of all other attributes |
| `traits` | a dictionary of its own for a contraction's maps, iterators and kind |
| `T:a+b` | one type, shared by those groups; `result` is a group too |
| `P:a`, `M:a`, `D:a` | the same, for a pointer, memdesc or tensor descriptor written without its name: `<f16>` |
| `L:group`, `F` | a type for each member; `(operand types) -> result types` |
| `(? ... ?)` | optional: read if its first word fits, printed if an operand or attribute in it is present |
| anything else | itself; `_[` is `[` with a space before it, and `key:` has none before its colon |
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from layoutlab.errors import Error
from layoutlab.ir.attributes import UNIT, Array, DialectAttr, Keyword
from layoutlab.ir.core import SEGMENTS, Block, Operation, Value
from layoutlab.ir.enums import enum_of
from layoutlab.ir.signatures import SIGNATURES
from layoutlab.ir.text.cursor import Unexpected
from layoutlab.ir.types import I32, I64, TOKEN, Type

if TYPE_CHECKING:
    from layoutlab.ir.text.parser import Parser
    from layoutlab.ir.text.printer import Printer

DYNAMIC_ENTRY = -(2**63)
"""Stands in a list of constants where an operand gives the value."""


class Syntax(Protocol):
    @property
    def era(self) -> str | None: ...

    def read(self, parser: Parser, name: str, results: int) -> Operation: ...

    def fits(self, op: Operation) -> bool: ...

    def write(self, printer: Printer, op: Operation) -> None: ...


class Mismatch(Error):
    """The text follows a syntax, but a type written there is not that of the value."""


@dataclass
class Draft:
    """What has been read of an operation so far."""

    name: str
    result_count: int
    groups: dict[str, list[Value]] = field(default_factory=dict)
    types: dict[str, list[Type]] = field(default_factory=dict)
    attrs: dict[str, Any] = field(default_factory=dict)
    in_dictionary: frozenset[str] = frozenset()
    successors: list[Block] = field(default_factory=list)
    claims: list[tuple[Sequence[Value], Sequence[Type], int]] = field(default_factory=list)

    def type(self, group: str) -> Type:
        return self.types[group][0] if self.types.get(group) else self.groups[group][0].type


Infer = Callable[[Draft], Sequence[Type]]
Words = list["str | Words"]


def element_of(group: str) -> Infer:
    return lambda draft: [draft.type(group).element]


def form(description: str, infer: Infer | None = None, era: str | None = None) -> Form:
    """`infer` gives the result types where the text doesn't. `era` marks a syntax of old releases alone."""
    stack: list[Words] = [[]]
    for word in description.split():
        if word == "(?":
            stack.append([])
        elif word == "?)":
            optional = stack.pop()
            stack[-1].append(optional)
        else:
            stack[-1].append(word)
    return Form(stack[0], infer, era)


def _flat(words: Words) -> Iterator[str]:
    for word in words:
        yield from [word] if isinstance(word, str) else _flat(word)


def _enum(parser: Parser, name: str, key: str) -> int:
    enum = enum_of(name, key)
    if (number := enum.number(parser.token.strip('"'))) is None:
        raise parser.unexpected(f"one of {enum.words.replace(' ', ', ')}")
    parser.advance()
    return number


def _angled(parser: Parser, name: str) -> DialectAttr:
    if parser.token != "<":
        raise parser.unexpected("'<'")
    return DialectAttr(name, text=parser.verbatim())


def _brackets(key: str) -> str:
    return "()" if key == "static_basis" else "[]"


def _word(parser: Parser) -> Keyword:
    if not parser.at_word or parser.token == "loc":
        raise parser.unexpected("a keyword")
    return Keyword(parser.advance())


_SUBSCRIPTS = ("@offsets:ints", "@static_position:mixed:indices", "@static_offsets:mixed:offsets")
_NAMELESS: dict[str, Callable[[Parser], Type]] = {
    "P": lambda parser: parser.pointer(),
    "M": lambda parser: parser.shaped("memdesc"),
    "D": lambda parser: parser.descriptor(),
}
_NARROW = ("offsets", "order", "branch_weights")
_TRAITS = ("indexing_maps", "iterator_types", "kind")
_ANGLED = {"fastmath": "arith.fastmath", "overflowFlags": "arith.overflow", "kind": "vector.kind"}
_KINDS: dict[str, tuple[Callable[[Parser, str, str], Any], Callable[[Printer, str, str, Any], str | None]]] = {
    "": (lambda p, name, key: p.attribute(), lambda p, name, key, value: p.spell(value)),
    "enum": (_enum, lambda p, name, key, value: enum_of(name, key).word(value)),
    "int": (lambda p, name, key: p.integer(), lambda p, name, key, value: str(int(value))),
    "word": (lambda p, name, key: _word(p), lambda p, name, key, value: str(value)),
    "unit": (lambda p, name, key: UNIT, lambda p, name, key, value: ""),
    "angled": (lambda p, name, key: _angled(p, _ANGLED[key]), lambda p, name, key, value: f"<{value.text}>"),
    "ints": (
        lambda p, name, key: Array(p.enclosed("[", p.integer), I32 if key in _NARROW else I64),
        lambda p, name, key, value: str([int(entry) for entry in value]),
    ),
}


@dataclass(eq=False)
class Form:
    words: Words
    infer: Infer | None
    era: str | None

    def read(self, parser: Parser, name: str, results: int) -> Operation:
        draft = Draft(name, results)
        self._read(parser, self.words, draft)
        if not parser.at_operation_end:
            raise parser.unexpected(f"the end of this {name}")
        for values, types, start in draft.claims:
            parser.claim(values, types, start)
        types = self.infer(draft) if self.infer else draft.types.get("result", [])
        op = Operation.from_groups(name, draft.groups, types, draft.attrs)
        op.successors, op.set_apart = tuple(draft.successors), draft.in_dictionary
        return op

    def _read(self, parser: Parser, words: Words, draft: Draft) -> None:
        for word in words:
            if not isinstance(word, str):
                resume = parser.end
                try:
                    self._read(parser, word[:1], draft)
                    if word[0] == "," and str(word[1])[0] == "$" and not parser.at_value:
                        raise parser.unexpected("a value")
                except Unexpected:
                    parser.seek(resume)
                    continue
                if parser.end != resume:
                    self._read(parser, word[1:], draft)
            elif word[0] == "$":
                quantity = dict(SIGNATURES[draft.name].groups)[word[1:]]
                if not quantity or parser.at_operand:
                    draft.groups[word[1:]] = parser.separated(parser.use) if quantity == "*" else [parser.use()]
            elif word[0] == "^":
                draft.successors.append(parser.successor())
                if parser.accept("("):
                    self._read(parser, [f"${word[1:]}", ":", f"L:{word[1:]}", ")"], draft)
            elif word[0] in "~&":
                _read_bracketed(parser, word, draft)
            elif word[0] == "@":
                self._read_attribute(parser, word, draft)
            elif word in ("attrs", "traits"):
                if parser.token == "{" or (parser.at_alias and not parser.on_new_line):
                    written = parser.attributes()
                    draft.attrs.update(written)
                    draft.in_dictionary = frozenset(written)
            elif word == "F" or word[1:2] == ":":
                self._read_types(parser, word, draft)
            else:
                for token in filter(None, word.removeprefix("_").partition(":")):
                    parser.expect(token)

    def _read_attribute(self, parser: Parser, word: str, draft: Draft) -> None:
        key, kind, group = [*word[1:].split(":"), "", ""][:3]
        if kind != "mixed":
            draft.attrs[key] = _KINDS[kind][0](parser, draft.name, key)
            return
        entries = parser.enclosed(_brackets(key)[0], lambda: parser.use() if parser.at_value else parser.integer())
        draft.groups[group] = [entry for entry in entries if isinstance(entry, Value)]
        draft.attrs[key] = Array([DYNAMIC_ENTRY if isinstance(entry, Value) else entry for entry in entries])

    def _read_types(self, parser: Parser, word: str, draft: Draft) -> None:
        start = parser.start
        if word == "F":
            function = parser.function_type()
            operands = [value for group, _ in SIGNATURES[draft.name].groups for value in draft.groups.get(group, ())]
            draft.claims.append((operands, function.inputs, start))
            draft.types["result"] = list(function.results)
            return
        types: list[Type]
        if word[0] in _NAMELESS and parser.token == "<":
            types = [_NAMELESS[word[0]](parser)]
        else:
            types = parser.separated(parser.type) if word[0] == "L" else [parser.type()]
        for group in word[2:].split("+"):
            draft.types[group] = types
            if group not in ("result", "data") and (word[0] == "L" or draft.groups.get(group)):
                draft.claims.append((draft.groups.get(group, []), types, start))

    def fits(self, op: Operation) -> bool:
        """Whether this syntax can say all that there is to say about `op`."""
        words = list(_flat(self.words))
        written = {group for word in words if word[0] in "$^~&" for group in word[1:].split(":")}
        written |= {word.split(":")[2] for word in words if ":mixed:" in word}
        if any(op.group(group) for group, _ in SIGNATURES[op.name].groups if group not in written):
            return False
        for word in words:
            if word[:2] == "T:" and len({value.type for value in _members(op, word)}) > 1:
                return False
        required = [word for word in self.words if isinstance(word, str)]
        return all(word[1:].split(":")[0] in op.attrs for word in required if word[0] == "@") and all(
            _members(op, word) for word in required if word[1:2] == ":"
        )

    def write(self, printer: Printer, op: Operation) -> None:
        inline = {word[1:].split(":")[0] for word in _flat(self.words) if word[0] == "@"} - op.set_apart
        inline |= {word[1:].split(":")[0] for word in self.words if isinstance(word, str) and word[0] == "@"}
        rest = {key: value for key, value in op.attrs.items() if key not in inline and key != SEGMENTS}
        text, previous = "", ""
        for word, piece in self._pieces(printer, op, self.words, inline, rest, iter(op.successors)):
            tight = word in (",", ")", "]", "(", "[") or previous in ("(", "[", "_[", "_(") or word[0] in "~&"
            tight |= (word.endswith(":angled") and previous.isalpha()) or (previous == "$src" and word in _SUBSCRIPTS)
            text, previous = text + ("" if tight else " ") + piece, word
        printer.write(text)

    def _pieces(
        self, printer: Printer, op: Operation, words: Words, inline: set[str], rest: Any, successors: Iterator[Block]
    ) -> Iterator[tuple[str, str]]:
        for word in words:
            if not isinstance(word, str):
                if any(_is_present(op, inner, inline) for inner in _flat(word)):
                    yield from self._pieces(printer, op, word, inline, rest, successors)
            elif piece := self._piece(printer, op, word, rest, successors):
                yield word, piece

    def _piece(self, printer: Printer, op: Operation, word: str, rest: Any, successors: Iterator[Block]) -> str | None:
        if word[0] == "$":
            return printer.values(op.group(word[1:]))
        if word[0] == "^":
            values = op.group(word[1:])
            arguments = f"({printer.values(values)} : {printer.types(values)})" if values else ""
            return printer.label(next(successors)) + arguments
        if word[0] in "~&":
            return _bracketed(printer, op, word)
        if word[0] == "@":
            key, kind, group = [*word[1:].split(":"), "", ""][:3]
            if kind != "mixed":
                return _KINDS[kind][1](printer, op.name, key, op.attrs[key])
            dynamic = iter(op.group(group))
            entries = [printer.value(next(dynamic)) if at == DYNAMIC_ENTRY else str(int(at)) for at in op.attrs[key]]
            return ", ".join(entries).join(_brackets(key))
        if word == "traits":
            return printer.dictionary({key: rest.pop(key) for key in _TRAITS if key in rest})
        if word == "attrs":
            return printer.dictionary(rest)
        if word == "F":
            return printer.function_type(op)
        if word[1:2] != ":":
            return word.removeprefix("_")
        members = _members(op, word.split("+")[0] if word[0] == "L" else word)
        text = printer.types(members if word[0] == "L" else members[:1])
        return text[text.index("<") :] if word[0] in _NAMELESS and text.startswith("!") else text


def _read_bracketed(parser: Parser, word: str, draft: Draft) -> None:
    if word[0] == "~" and parser.token == "[":
        draft.groups[word[1:]], draft.types["token"] = parser.enclosed("[", parser.use), [TOKEN]
    while word[0] == "&" and parser.accept(","):
        outer, inner = (draft.groups.setdefault(group, []) for group in word[1:].split(":"))
        outer.append(parser.use())
        inner += parser.enclosed("[", parser.use)


def _bracketed(printer: Printer, op: Operation, word: str) -> str:
    if word[0] == "~":
        return f"[{printer.values(op.group(word[1:]))}]" * any(result.type == TOKEN for result in op.results)
    pairs = zip(*map(op.group, word[1:].split(":")), strict=False)
    return "".join(f", {printer.value(outer)}[{printer.value(inner)}]" for outer, inner in pairs)


def _members(op: Operation, word: str) -> list[Value]:
    if word[2:] == "data":
        return [result for result in op.results if result.type != TOKEN]
    return [value for group in word[2:].split("+") for value in (op.results if group == "result" else op.group(group))]


def _is_present(op: Operation, word: str, inline: set[str]) -> bool:
    if word[0] == "@":
        return (key := word[1:].split(":")[0]) in inline and key in op.attrs
    return bool(op.group(word[1:]) if word[0] == "$" else word[1:2] == ":" and _members(op, word))
