"""What a rule is: a small function that looks at one operation and answers with a rewrite or a refusal.

    @rule(on="arith.addf")
    def commute(add):
        a, b = add.operands
        return Rewrite("addition commutes").replace(add, add.copy(operands=[b, a]))

A rule changes nothing itself. It returns None where it has nothing to say.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any, Self

from layoutlab.errors import Error
from layoutlab.ir.core import Block, Operation, Style, Value
from layoutlab.ir.flow import Forwarding, Phi
from layoutlab.ir.match import following
from layoutlab.ir.text.spelling import short_name
from layoutlab.ir.types import Type
from layoutlab.passes.engine.editor import Editor
from layoutlab.passes.engine.validation import typed_attrs


class Rewrite:
    """Edits to make, in order, and the reason for them in a sentence. Each method returns the rewrite.

    New operations that the edits depend on are inserted just before they are needed. With `prune`, operations that
    the edits leave unused are removed. `details` are figures to show beside the reason, and `assumes` the
    conditions on the inputs under which the rewrite is right.
    """

    def __init__(
        self, reason: str, *, prune: bool = False, details: Mapping[str, str] | None = None, assumes: Iterable[Any] = ()
    ) -> None:
        if not isinstance(reason, str):
            raise Error(
                f'a Rewrite takes its reason in words, as in Rewrite("why").replace(op, new), not {reason!r:.40}'
            )
        self.reason = reason
        self.prune = prune
        self.details = dict(details or {})
        self.assumes = tuple(assumes)
        self._edits: list[Callable[[Editor], None]] = []

    def apply(self, editor: Editor) -> None:
        for edit in self._edits:
            edit(editor)
        if self.prune:
            editor.prune(editor.touched)

    def _then(self, edit: Callable[[Editor], None]) -> Self:
        self._edits.append(edit)
        return self

    def replace(self, op: Operation, new: Operation | Value | Sequence[Value]) -> Self:
        """Use `new`, or its results, wherever `op`'s results were used, and remove `op`."""
        return self._then(lambda editor: editor.replace(op, new))

    def erase(self, op: Operation) -> Self:
        return self._then(lambda editor: editor.erase(op))

    def insert(self, *ops: Operation, before: Operation) -> Self:
        """Place new operations, or move existing ones."""
        return self._then(lambda editor: editor.insert(ops, before))

    def insert_after(self, value: Value, *ops: Operation) -> Self:
        """Place operations straight after the definition of `value`, be it a result or an argument."""
        return self._then(lambda editor: editor.insert(ops, following(value)))

    def erase_dead(self, ops: Iterable[Operation], among: Container[Operation]) -> Self:
        """Remove those of `ops` that are dead by now, and whatever that leaves dead, as far as they are in `among`."""
        candidates = list(ops)
        return self._then(lambda editor: editor.prune(candidates, among))

    def replace_uses(self, old: Value, new: Value, but: Iterable[Operation] = ()) -> Self:
        """`new` must be in the module by now. Its own producer, and the operations in `but`, keep `old`."""
        return self._then(lambda editor: editor.replace_uses({old: new}, set(but)))

    def replace_all_uses(self, new: Mapping[Value, Value]) -> Self:
        """`replace_uses` for many values at once. What replaces one value is not itself replaced."""
        return self._then(lambda editor: editor.replace_uses(new, ()))

    def set_operands(self, op: Operation, operands: Sequence[Value]) -> Self:
        return self._then(lambda editor: editor.set_operands(op, operands))

    def set_attrs(self, op: Operation, attrs: Mapping[str, Any]) -> Self:
        """`attrs` become all of `op`'s attributes."""
        return self._then(lambda editor: editor.set(op, "attrs", typed_attrs(op, attrs)))

    def set_type(self, value: Value, type_: Type) -> Self:
        return self._then(lambda editor: editor.set_type(value, type_))

    def set_values(self, owner: Operation | Block, values: Sequence[Value]) -> Self:
        """Give an operation other results, or a block other arguments: some of the old ones, and new `Value`s."""
        return self._then(lambda editor: editor.set_values(owner, values))

    def add_phi(self, forwarding: Forwarding, incoming: Sequence[Value], values: Sequence[Value]) -> Self:
        """Pass one more value through a loop or an `if`: an operand for each sender, a new `Value` for each receiver.

        For an `scf.for`, `incoming` is the first value and the next one, and `values` the argument and the result.
        """
        return self._then(lambda editor: editor.add_phi(forwarding, incoming, values))

    def remove_phis(self, phis: Sequence[Phi]) -> Self:
        """Remove loop-carried values, results of an `if` or arguments of a block, and the operands that fed them.

        Nothing else may use them by now. A phi knows its operands by position, so give all of an operation's at once.
        """
        return self._then(lambda editor: editor.remove_phis(phis))

    def set_name(self, op: Operation, name: str) -> Self:
        """Make `op` another operation with the same operands, results and attributes."""
        return self._then(lambda editor: editor.set(op, "name", short_name(name)))

    def set_syntax(self, op: Operation, syntax: Any) -> Self:
        return self._then(lambda editor: editor.set(op, "syntax", syntax))

    def set_blocks(self, op: Operation, blocks: Sequence[Block], region: int = 0) -> Self:
        """Keep only these blocks in a region of `op`. The others must be empty by now."""
        return self._then(
            lambda editor: editor.set(op, "regions", (*op.regions[:region], tuple(blocks), *op.regions[region + 1 :]))
        )

    def set_style(self, style: Style) -> Self:
        """Change how the whole module is spelled."""
        return self._then(lambda editor: editor.set_style(style))


@dataclass
class Refusal:
    """A near miss: the rule looked at `op` and did not fire, for `reason`."""

    op: Operation
    reason: str
    rule: str = field(default="", kw_only=True)
    pass_name: str = field(default="", kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.op, Operation) or not isinstance(self.reason, str):
            raise Error('a Refusal takes an operation and then its reason in words: Refusal(op, "why")')

    def __repr__(self) -> str:
        return f"{self.rule}: {self.reason}"

    def _repr_html_(self) -> str:
        return f'<p class="tex2jax_ignore mathjax_ignore"><b>refused</b>: {escape(self.reason)}</p>'


Answer = Rewrite | Refusal | None


@dataclass(frozen=True)
class Rule:
    name: str
    on: frozenset[str]
    function: Callable[[Operation], Answer]

    def __call__(self, op: Operation) -> Answer:
        answer = self.function(op) if not self.on or (op.name in self.on and not isinstance(op.syntax, tuple)) else None
        if not (answer is None or isinstance(answer, Rewrite | Refusal)):
            raise Error(f"the rule {self.name} must return a Rewrite, a Refusal or None, not {type(answer).__name__}")
        return answer

    def __repr__(self) -> str:
        return f"<rule {self.name} on {', '.join(sorted(self.on)) or 'every operation'}>"


def rule(on: str | Iterable[str] = (), name: str | None = None) -> Callable[[Callable[[Operation], Answer]], Rule]:
    """Make a function a rule for the operations named in `on`, or for all. It is named after the function."""
    if callable(on):
        raise Error('say which operations the rule is for: @rule(on="arith.addf"), or @rule() for all')
    names = frozenset(map(short_name, on.split() if isinstance(on, str) else on))
    return lambda function: Rule(name or function.__name__.strip("_").replace("_", "-"), names, function)
