"""Types and attributes that stand alone: what people copy out of a dump."""

import re
from typing import Any, NamedTuple

from layoutlab.errors import Place
from layoutlab.ir.reader import Reader
from layoutlab.ir.types import Type
from layoutlab.text import Source

ALIAS_LINE = re.compile(r"[#!][A-Za-z_$][\w$.]*+\s*+=", re.ASCII)
_START = re.compile(r"[#!][A-Za-z_]\w*+(?:\.|\s*+(?:<|$))|(?:tensor|vector|memref|affine_map)\s*+<", re.ASCII | re.M)


class Fragment(NamedTuple):
    """A type or attribute with its aliases resolved. `alias` is the name that this line gave it, such as `#mma`."""

    alias: str | None
    value: Any
    place: Place


def read_fragments(source: Source) -> list[Fragment]:
    """Every alias line, and every type or attribute that starts a line. Other lines are passed over."""
    reader, found = Reader(source), []
    while reader.token:
        place = reader.place
        if reader.match(ALIAS_LINE):
            found.append(Fragment(*reader.define_alias(), place))
        elif reader.match(_START):
            found.append(Fragment(None, reader.attribute(), place))
            if reader.token in (",", ";"):
                reader.advance()
            if reader.token and not reader.on_new_line:
                raise reader.unexpected("the end of the line")
        else:
            reader.skip_line()
    return found


def read_attribute(text: str) -> Any:
    """The one attribute that `text` spells. Alias lines may precede it."""
    reader = Reader(Source(text))
    while reader.match(ALIAS_LINE):
        reader.define_alias()
    attribute = reader.attribute()
    if reader.token:
        raise reader.unexpected("the end of the text")
    return attribute


def read_type(text: str) -> Type:
    type_ = read_attribute(text)
    if not isinstance(type_, Type):
        raise Source(text).error("expected a type, but found an attribute", 0)
    return type_
