"""Conditions on the inputs under which a rewrite is right. Only the runs that meet them are compared.

    Condition("n is not negative", lambda value: value("%n") >= 0)

A condition is asked during the run of the module *before* the rewrite.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from layoutlab.ir.core import Operation

Lookup = Callable[[str], Any]
"""From a name such as "%n" or "%7#1" to what it holds at this moment: an int, a float or an array."""


@runtime_checkable
class Assumption(Protocol):
    """`str` says the condition in words."""

    def watches(self, op: Operation) -> bool:
        """Whether to ask each time `op` is about to run. For a function, that is once its arguments have values."""

    def holds(self, value: Lookup) -> bool: ...


@dataclass(frozen=True)
class Condition:
    """`test` must be true as the function starts or, with `at`, each time the value of that name is to be computed."""

    text: str
    test: Callable[[Lookup], Any]
    at: str | None = None

    def watches(self, op: Operation) -> bool:
        if self.at is None:
            return "function_type" in op.attrs
        return any(result.name == "%" + self.at.removeprefix("%") for result in op.results)

    def holds(self, value: Lookup) -> bool:
        answer = self.test(value)
        return bool(answer.all() if hasattr(answer, "all") else answer)

    def __str__(self) -> str:
        return self.text
