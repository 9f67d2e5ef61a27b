"""The answer of a check, and how it reads in a terminal and a notebook."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from typing import Any, Literal

import numpy as np

from layoutlab.algebra.shapes import shape_text
from layoutlab.errors import Error
from layoutlab.ir.core import Operation

Status = Literal["proved", "tested", "differs", "unknown"]
WEAKEST_FIRST: tuple[Status, ...] = ("differs", "unknown", "tested", "proved")
_COLOURS = {"proved": "#0b6e4f", "tested": "#1f5fa8", "differs": "#b3261e", "unknown": "#7a5c00"}
_SCOPE = {"proved": "proved", "ran": "only run", "unreached": "not reached"}
_WIDTH = 90
_KEY = re.compile(r"(step \d+: |@\S+: )*")


def shown(value: Any) -> str:
    """A number as briefly as its type allows, or an array by its type and first elements."""
    if value is None:
        return "generated"
    if not np.ndim(value):
        is_whole = float(value).is_integer() and 0 < abs(float(value)) < 1e16
        return (
            str(int(value))
            if is_whole
            else str(value if value == 0 and np.signbit(value) else value + 0).removesuffix(".0")
        )
    first = ", ".join(shown(number) for number in value.flat[:6]) + ", ..." * (value.size > 6)
    return f"{shape_text(value.shape)} of {value.dtype} [{first}]"


@dataclass(frozen=True, eq=False)
class Counterexample:
    """Inputs on which two modules disagree. `execute(module, args, grid, function=function)` runs them again.

    `args` are by name; a pointer's is None where no array can stand for it, as when it is read before its start.
    Element `index` of `where`, an argument or a result, is the first wrong one, and `before` and `after` are its
    values. If the second module fails instead, those four are None. Where the grid is too large to run, `programs`
    are those that were run, for `execute`'s parameter of that name.
    """

    function: str
    args: Mapping[str, Any]
    grid: tuple[int, ...]
    where: str | None = None
    index: tuple[int, ...] | None = None
    before: Any = None
    after: Any = None
    programs: Sequence[tuple[int, int, int]] = field(default=(), kw_only=True)

    def rows(self) -> list[tuple[str, str]]:
        grid = [("grid", str(self.grid))] if self.grid != (1, 1, 1) else []
        grid += [("programs", str(list(self.programs)))] if self.programs else []
        return [(f"%{name}", shown(value)) for name, value in self.args.items()] + grid

    def __repr__(self) -> str:
        lines = [f"  {name} = {value}" for name, value in self.rows()]
        return "\n".join([f"inputs of @{self.function}:" + " none" * (not lines), *lines])


@dataclass(frozen=True, eq=False)
class Verdict:
    """For a trace, `steps` has a verdict for each step, and `step` is the first that differs or else is unknown.

    Of what the rewrite changed, `proved` names the parts that hold for all inputs, `ran` those that only runs speak
    for, and `unreached` those that no run exercised. Each is a short phrase, such as "arith.select (line 20)".
    """

    status: Status
    reason: str
    counterexample: Counterexample | None = None
    steps: Sequence[Verdict] = field(default=(), kw_only=True)
    step: Any = field(default=None, kw_only=True)
    proved: tuple[str, ...] = field(default=(), kw_only=True)
    ran: tuple[str, ...] = field(default=(), kw_only=True)
    unreached: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def agrees(self) -> bool:
        return self.status in ("proved", "tested")

    def _scope(self) -> list[str]:
        """A line for each of `proved`, `ran` and `unreached` that has anything."""
        return [f"{label}: {_first_few(parts)}" for name, label in _SCOPE.items() if (parts := getattr(self, name))]

    def __repr__(self) -> str:
        lines = [f"{self.status}: {self.reason}", *(f"  {line}" for line in self._scope())]
        return "\n".join(lines + [repr(self.counterexample)] * bool(self.counterexample))

    def _repr_html_(self) -> str:
        style = f"background:{_COLOURS[self.status]};color:#fff;border-radius:3px;padding:1px 7px;font-weight:600"
        cell = '<td style="text-align:left;padding:1px 12px 1px 0"><code>{}</code></td>'
        rows = self.counterexample.rows() if self.counterexample else []
        table = "".join(f"<tr>{cell.format(escape(name))}{cell.format(escape(value))}</tr>" for name, value in rows)
        inputs = f'<div style="margin-top:6px">Inputs:</div><table style="margin:0">{table}</table>' if rows else ""
        badge = f'<span style="{style}">{self.status}</span>'
        scope = "".join(f'<div style="margin:2px 0 0 1em;opacity:.75">{escape(line)}</div>' for line in self._scope())
        return f'<div class="tex2jax_ignore mathjax_ignore">{badge} {escape(self.reason)}{scope}{inputs}</div>'


def _first_few(parts: Sequence[str]) -> str:
    """As many as fit in a line, with a step or a function named only where it changes."""
    line, last = "", ""
    for at, part in enumerate(parts):
        key = found[0] if (found := _KEY.match(part)) else ""
        phrase, last = part.removeprefix(key) if key == last else part, key
        if line and len(line) + len(phrase) > _WIDTH:
            return f"{line}; and {len(parts) - at} more"
        line += "; " * bool(line) + phrase
    return line


def with_scope_of(verdict: Verdict, parts: Mapping[str, Verdict]) -> Verdict:
    """`verdict` over several functions or steps. What each of `parts` names is put after its key, as in "step 3: "."""
    scope: dict[str, Any] = {
        name: tuple(key + phrase for key, part in parts.items() for phrase in getattr(part, name)) for name in _SCOPE
    }
    return replace(verdict, **scope)


def weakest(verdicts: Sequence[Verdict]) -> int:
    """The position of the first verdict with the weakest status."""
    return min(range(len(verdicts)), key=lambda at: WEAKEST_FIRST.index(verdicts[at].status))


def tally(verdicts: Sequence[Verdict]) -> str:
    counts = Counter(verdict.status for verdict in verdicts)
    return ", ".join(f"{counts[status]} {status}" for status in WEAKEST_FIRST[::-1] if counts[status])


def sentence(error: Error) -> str:
    """An error as part of a reason. Its line is in the text that the module was first read from."""
    return error.cause + (f" (line {error.line})" if error.line else "")


def placed(op: Operation) -> str:
    """An operation as part of a reason."""
    return op.title + (f" on line {op.place.line}" if op.place else "")
