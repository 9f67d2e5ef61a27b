"""Splits a line of MLIR into tokens to colour. Pygments has no lexer for it."""

from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

from pygments import token
from pygments.lexer import RegexLexer

VALUE, ALIAS, OPERATION = "value", "alias", "op"

_KINDS = {
    token.Name.Variable: VALUE,
    token.Name.Constant: ALIAS,
    token.Keyword: OPERATION,
    token.Keyword.Type: "type",
    token.Name.Function: "symbol",
    token.String: "string",
    token.Number: "number",
    token.Comment: "comment",
}


class Token(NamedTuple):
    kind: str
    text: str


class _Lexer(RegexLexer):
    tokens: ClassVar[dict[str, Any]] = {
        "root": [
            (r"\s++", token.Text),
            (r"//.*", token.Comment),
            (r"%[\w$.-]++(?:#\d++)?", token.Name.Variable),
            (r'"\w++\.[\w.]++"(?=\()', token.Keyword),
            (r'"(?:[^"\\]|\\.)*+"?', token.String),
            (r"[#!][\w$]++\.[\w$.]++", token.Keyword.Type),
            (r"[#!][\w$]++", token.Name.Constant),
            (r"[@^][\w$.]++", token.Name.Function),
            (r"(?:tensor|vector|memref|index|[su]?i\d++|[bt]?f\d\w*+)\b", token.Keyword.Type),
            (r"(?:(?:\d++|\?)x)++\w*+", token.Keyword.Type),
            (r"-?\d[\w.]*+(?:(?<=e)[-+]\d++)?", token.Number),
            (r"(?:\w++\.[\w.]++(?!\s*+=)|module\b|return\b)", token.Keyword),
            (r"[\w.]++|.", token.Text),
        ]
    }


_LEXER = _Lexer()


@lru_cache(maxsize=8192)
def tokens(line: str) -> tuple[Token, ...]:
    """The texts of the tokens make up the line. Plain text has the kind ""."""
    return tuple(Token(_KINDS.get(kind, ""), text) for _, kind, text in _LEXER.get_tokens_unprocessed(line))
