"""A module under check, with what has been learnt of it. In a trace, one step's result is the next one's input."""

from collections import Counter
from functools import cached_property
from typing import Any

from layoutlab.errors import Error
from layoutlab.ir.core import Module, Operation, require_module
from layoutlab.ir.verify import verify_structure
from layoutlab.semantics.checking.comparison.outcomes import Outcome
from layoutlab.semantics.checking.erasure import Numbering
from layoutlab.semantics.checking.verdict import sentence
from layoutlab.semantics.execution.arguments import name_of
from layoutlab.semantics.layouts.verifier import mapped, verify_layouts

MAX_KEPT_BYTES = 1 << 26


def _case(op: Operation) -> tuple[Any, ...]:
    """All that decides whether its layouts are right. A conversion is right whatever its other side is."""
    types = [value.type for value in op.operands + op.defined]
    unmapped = [type_ for type_ in types if not mapped(type_)] if op.name == "ttg.convert_layout" else []
    return op.name, *(unmapped or types)


class CheckedModule:
    def __init__(self, module: Module, numbering: Numbering) -> None:
        require_module(module)
        self.module = module
        self.outcomes: dict[Any, Outcome] = {}
        self.numbering = numbering
        self.spent = 0
        """The interpreter's steps in tests that had this as their second module."""
        self.unchecked: dict[tuple[Any, ...], tuple[Operation, str]] = {}
        """Once `flaw` has been asked: by `_case`, the operations whose layouts went unchecked, and why."""
        self._kept = 0

    @cached_property
    def flaw(self) -> str | None:
        """Why the module doesn't verify."""
        try:
            verify_structure(self.module)
            self.unchecked = {_case(op): (op, reason) for op, reason in reversed(verify_layouts(self.module).items())}
        except Error as error:
            return sentence(error)
        return None

    @cached_property
    def is_llvm(self) -> bool:
        return any(op.name == "llvm.func" and op.blocks for op in self.module.op.body.ops)

    @cached_property
    def numbers(self) -> dict[Any, int]:
        return self.numbering.of(self.module.op)

    @cached_property
    def functions(self) -> dict[tuple[str, int], Operation]:
        """By name, and by how many of that name come earlier, in other sections of the text."""
        found: dict[tuple[str, int], Operation] = {}
        counts = Counter[str]()
        for function in self.module.functions:
            counts[name := name_of(function)] += 1
            found[name, counts[name] - 1] = function
        return found

    def keep(self, key: Any, outcome: Outcome) -> None:
        if self._kept + outcome.size <= MAX_KEPT_BYTES:
            self.outcomes[key] = outcome
            self._kept += outcome.size
