"""Random kernels, each decided by its seed, and the smaller kernels that one can be cut down to.

A kernel is a tree of phrases from `grammar`. `a += b` is Phrase("statement", "a += {tile}", (Phrase("tile", "b"),)).
Each kernel draws on a random half of the grammar, so that some have many loops and no dots, and others the reverse.
"""

import re
import textwrap
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from benchmarks.hunt.grammar import GRAMMAR, PARAMETERS, RESULTS, VARIABLES

_HOLE = re.compile(r"\{(\w+)\}")
_STATEMENTS = ("block", "statement", "compound", "loop")
_SIZES = {"M": (16, 32, 64, 64, 64, 128), "N": (16, 32, 32, 64), "K": (16, 32, 32, 64)}
_OUTLINES = (("compound",), ("statement", "compound"), ("compound", "statement"), ("loop",), ("statement",) * 2)
_LONGEST_BODY = 420
_DEEPEST_BLOCK = 2
_DEEPEST_EXPRESSION = 3


class Phrase(NamedTuple):
    """A block has no template: its parts follow one another."""

    sort: str
    template: str = ""
    parts: tuple["Phrase", ...] = ()

    def text(self, loops: tuple[str, ...] = ("pid", "pid")) -> str:
        """`loops` names the variables of the loops around it. The program's id stands in for those it lacks."""
        if self.sort == "block":
            return "\n".join(part.text(loops) for part in self.parts) or "pass"
        new = f"{'w' if 'while' in self.template else 't'}{len(loops) - 1}"
        inside = (*loops, new) if "$new" in self.template else loops
        parts, lines = iter(self.parts), []
        for line in self.template.split("\n"):
            scope = inside if line.startswith(" ") else loops
            filled = _HOLE.sub(lambda _, scope=scope: next(parts).text(scope), line.lstrip())
            filled = filled.replace("$new", new).replace("$t", scope[-1]).replace("$outer", scope[-2])
            lines.append(textwrap.indent(filled, "    " * line.startswith(" ")))
        return "\n".join(lines)

    def inner(self) -> Iterator["Phrase"]:
        for part in self.parts:
            yield part
            yield from part.inner()

    def smaller(self) -> Iterator["Phrase"]:
        """Phrases that may stand in its place, the boldest cuts first."""
        if self.sort == "block":
            yield from (self._replace(parts=self.parts[:at] + self.parts[at + 1 :]) for at in range(len(self.parts)))
        elif self.sort in _STATEMENTS:
            yield Phrase("block")
            yield from (part for part in self.parts if part.sort in _STATEMENTS)
        else:
            yield from [_simplest(self.sort)] * (self != _simplest(self.sort))
            yield from (part for part in self.inner() if part.sort == self.sort)
        for at, part in enumerate(self.parts):
            for other in part.smaller():
                yield self._replace(parts=(*self.parts[:at], other, *self.parts[at + 1 :]))


def _simplest(sort: str) -> Phrase:
    template = GRAMMAR[sort][0]
    return Phrase(sort, template, tuple(map(_simplest, _HOLE.findall(template))))


class Kernel(NamedTuple):
    sizes: dict[str, int]
    body: Phrase

    def source(self) -> str:
        """A Python file, with only the variables and parameters that the body needs."""
        body = self.body.text()
        for name, value in reversed(VARIABLES.items()):
            body = f"{name} = {value}\n{body}" if _mentions(body, name) else body
        body = re.sub(r"\b[MNK]\b", lambda size: str(self.sizes[size[0]]), body)
        parameters = {name: type_ for name, type_ in PARAMETERS.items() if _mentions(body, name)}
        return (
            f'import triton\nimport triton.language as tl\n\nSIGNATURE = "{", ".join(parameters.values())}"\n\n\n'
            f"@triton.jit\ndef kernel({', '.join(parameters)}):\n{textwrap.indent(body, '    ')}\n"
        )

    def smaller(self) -> Iterator["Kernel"]:
        yield from (self._replace(body=body) for body in self.body.smaller())
        yield from (
            self._replace(sizes=self.sizes | {name: size // 2}) for name, size in self.sizes.items() if size > 16
        )


def _mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"\b{name}\b", text))


def generated(seed: int) -> Kernel:
    """The first draw that is short enough. Long kernels are slow to check, and much of them is dead code."""
    random = Random(seed)
    statements: tuple[Phrase, ...] = ()
    while not statements or len(Phrase("block", parts=statements).text()) > _LONGEST_BODY:
        writer = _Writer(random)
        statements = tuple(writer.phrase(sort, 1) for sort in random.choice(_OUTLINES))
    text = Phrase("block", parts=statements).text()
    assigned = [name for name in RESULTS if re.search(rf"^ *(\w, )?{name}(, \w)? [+*]?= ", text, re.M)]
    results = (Phrase("statement", RESULTS[name]) for name in assigned)
    sizes = {name: random.choice(choices) for name, choices in _SIZES.items()}
    return Kernel(sizes, Phrase("block", parts=(*statements, *results)))


class _Writer:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._ways = {sort: [*random.sample(ways, (len(ways) + 1) // 2), ways[0]] for sort, ways in GRAMMAR.items()}

    def block(self, nesting: int) -> Phrase:
        sorts = ["statement"] * 3 + ["compound"] * (nesting <= _DEEPEST_BLOCK)
        chosen = self._random.choices(sorts, k=self._random.choice((1, 1, 2, 3)))
        return Phrase("block", parts=tuple(self.phrase(sort, nesting) for sort in chosen))

    def phrase(self, sort: str, nesting: int, depth: int = 0) -> Phrase:
        """`nesting` counts the blocks around it, and `depth` the expressions."""
        if sort == "block":
            return self.block(nesting + 1)
        ways = self._ways[sort]
        if self._random.random() < depth / (_DEEPEST_EXPRESSION + 1):
            ways = [way for way in ways if set(_HOLE.findall(way)) <= {"index"}] or ways[-1:]
        template = self._random.choice(ways)
        inner = depth + (sort not in (*_STATEMENTS, "range", "bounds"))
        return Phrase(sort, template, tuple(self.phrase(hole, nesting, inner) for hole in _HOLE.findall(template)))
