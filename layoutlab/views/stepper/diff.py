"""Lines up the IR before a step with the IR after it.

    -  %5 = tt.splat %n : i32 -> tensor<64xi32>
    +  %7 = tt.splat %n : i32 -> tensor<64xi32, #blocked>
       %8 = arith.addi %7, %7 : ...

The first two rows are partners. The third was `%6 = arith.addi %5, %5`, and is not marked if the step `renames`: a real
compiler numbers its values and aliases afresh in every dump.
"""

import re
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

from layoutlab.views.stepper.lexer import ALIAS, Token, tokens

SAME, REMOVED, ADDED = " ", "-", "+"

_DEFINITION = re.compile(r"([#!][\w$]++) = (.*)")
_ALIAS = re.compile(r"[#!][\w$]++(?!\.)")
_NAME = re.compile(r"%[\w$.-]++")
_BINDS = re.compile(r":|(?:, %[\w$.-]++){0,64} = ")
_OPERATION = re.compile(r'\s*+(?:(%[\w$.-]++)[^=]*+= )?"?([\w.}^]*+)')
_EXACT_WORK = 1_000_000  # pairs of lines past which lines that are very common may not start a match
_LONGEST_COMPARED = 400  # tokens of a line whose changed words are marked


class Row(NamedTuple):
    """`old` and `new` are lines, from 0. A removed or added row has both where it has a partner on the other side."""

    mark: str
    old: int | None
    new: int | None


class Diff:
    def __init__(self, old: Sequence[str], new: Sequence[str], renames: bool = False) -> None:
        self.old, self.new, self._renames = old, new, renames
        meanings: dict[str, str] = {}
        self._aliases = _aliases(old, meanings), _aliases(new, meanings)
        self._forward: dict[str, str] = {}
        self._backward: dict[str, str] = {}
        heads = [sum(1 for _ in takewhile(_DEFINITION.match, lines)) for lines in (old, new)]
        self.rows = [*self._head(*heads), *self._body(*heads)]

    def _head(self, old_end: int, new_end: int) -> Iterator[Row]:
        """Aliases stand in the order of their first use, which means nothing."""
        before = {line: at for at, line in enumerate(self.old[:old_end])}
        after = set(self.new[:new_end])
        yield from (Row(REMOVED, at, None) for line, at in before.items() if line not in after)
        for at, line in enumerate(self.new[:new_end]):
            yield Row(SAME if line in before else ADDED, before.get(line), at)

    def _body(self, old_start: int, new_start: int) -> Iterator[Row]:
        old = [self._key(line, 0) for line in self.old[old_start:]]
        new = [self._key(line, 1) for line in self.new[new_start:]]
        next_old, next_new = old_start, new_start
        for i, j in _matches(old, new):
            i, j = i + old_start, j + new_start
            yield from self._changed(range(next_old, i), range(next_new, j))
            yield from (Row(mark, i, j) for mark in ([SAME] if self._names_agree(i, j) else [REMOVED, ADDED]))
            self._bind(i, j)
            next_old, next_new = i + 1, j + 1
        yield from self._changed(range(next_old, len(self.old)), range(next_new, len(self.new)))

    def _key(self, text: str, side: int) -> str:
        """What must be the same in two lines that say the same."""
        if not self._renames:
            return text
        return _NAME.sub("%", _ALIAS.sub(lambda use: self._aliases[side].get(use[0], use[0]), text))

    def _names_agree(self, i: int, j: int) -> bool:
        """Whether two lines use the same values, under whatever names."""
        if not self._renames:
            return True
        agree = True
        for old, new in zip(_names(self.old[i], bound=False), _names(self.new[j], bound=False), strict=False):
            if old not in self._forward and new not in self._backward:  # both were defined on lines that moved
                self._forward[old], self._backward[new] = new, old
            agree &= self._forward.get(old) == new
        return agree

    def _bind(self, i: int, j: int) -> None:
        """Note that two lines define the same values."""
        if not self._renames:
            return
        old, new = _names(self.old[i], bound=True), _names(self.new[j], bound=True)
        pairs = zip(old, new, strict=True) if len(old) == len(new) else zip(old[:1], new[:1], strict=False)
        for name, twin in pairs:
            self._forward[name], self._backward[twin] = twin, name

    def _changed(self, old: range, new: range) -> Iterator[Row]:
        """Each added line stands under the removed line that it takes the place of."""
        if not old and not new:
            return
        old_keys, new_keys = [self._outline(self.old[i]) for i in old], [self._outline(self.new[j]) for j in new]
        next_old, next_new = old.start, new.start
        for i, j in _matches(old_keys, new_keys):
            i, j = old[i], new[j]
            yield from _unpaired(range(next_old, i), range(next_new, j))
            yield from (Row(REMOVED, i, j), Row(ADDED, i, j))
            self._bind(i, j)
            next_old, next_new = i + 1, j + 1
        yield from _unpaired(range(next_old, old.stop), range(next_new, new.stop))

    def _outline(self, line: str) -> Hashable:
        """An operation's name, and its result's."""
        start = _OPERATION.match(line)
        assert start is not None
        return (start[1] or "").rstrip("_0123456789") if self._renames else start[1], start[2]

    def changed_tokens(self, row: Row) -> set[int]:
        """The tokens of a row that its partner lacks."""
        if row.mark == SAME or row.old is None or row.new is None:
            return set()
        old, new = (
            [self._token_key(token, side) for token in tokens(line)]
            for side, line in enumerate((self.old[row.old], self.new[row.new]))
        )
        if max(len(old), len(new)) > _LONGEST_COMPARED:
            return set()
        if old == new:  # it uses other values, and only their names show that
            old, new = ([token.text for token in tokens(line)] for line in (self.old[row.old], self.new[row.new]))
        own = row.mark == ADDED
        return set(range(len(new if own else old))) - {pair[own] for pair in _matches(old, new)}

    def _token_key(self, token: Token, side: int) -> str:
        if self._renames and token.kind == ALIAS:
            return self._aliases[side].get(token.text, token.text)
        return self._key(token.text, side) if token.text[0] == "%" else token.text


def _aliases(lines: Sequence[str], meanings: dict[str, str]) -> dict[str, str]:
    """A short text for each alias, which is the same for aliases that mean the same."""
    found: dict[str, str] = {}
    for definition in takewhile(bool, map(_DEFINITION.match, lines)):
        assert definition is not None
        meaning = _ALIAS.sub(lambda use: found.get(use[0], use[0]), definition[2])
        found[definition[1]] = meanings.setdefault(meaning, f"#{len(meanings)}")
    return found


def _names(line: str, bound: bool) -> list[str]:
    """The names that a line defines, as in `%a, %b = `, `%a:2 = ` or `%a: i32`; or those that it uses."""
    return [name[0] for name in _NAME.finditer(line) if bool(_BINDS.match(line, name.end())) == bound]


def _unpaired(old: range, new: range) -> Iterator[Row]:
    yield from (Row(REMOVED, i, None) for i in old)
    yield from (Row(ADDED, None, j) for j in new)


def _matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Places that hold equal items, in order. Most steps change little, so the ends are compared first."""
    most = min(len(old), len(new))
    head = next((at for at in range(most) if old[at] != new[at]), most)
    tail = next((at for at in range(most - head) if old[-1 - at] != new[-1 - at]), most - head)
    middles = old[head : len(old) - tail], new[head : len(new) - tail]
    blocks = SequenceMatcher(None, *middles, len(middles[0]) * len(middles[1]) > _EXACT_WORK).get_matching_blocks()
    runs = [(0, 0, head), *((i + head, j + head, n) for i, j, n in blocks), (len(old) - tail, len(new) - tail, tail)]
    return [(i + at, j + at) for i, j, length in runs for at in range(length)]
