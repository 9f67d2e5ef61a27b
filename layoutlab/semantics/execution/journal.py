"""What a run does that others can see, besides the memory that it leaves: its prints, and the order of its accesses."""

from collections import defaultdict
from typing import Any, NamedTuple

from layoutlab.errors import Error
from layoutlab.ir.core import Operation
from layoutlab.semantics.execution.numbers import Array

Program = tuple[int, ...]
MAX_ADDRESSES = 1 << 21


class AssertionFails(Error):
    """The checker adds the `outcome` of the run so far."""

    op: Operation
    program: Program
    outcome: Any = None


class Print(NamedTuple):
    program: Program
    op: Operation
    values: tuple[Any, ...]


class Access(NamedTuple):
    op: Operation
    writes: bool
    addresses: Array


def is_ordered(op: Operation) -> bool:
    """Whether it is an atomic or volatile access, which other programs may watch."""
    reduces = op.name in ("tt.descriptor_reduce", "ttng.async_tma_reduce")
    return reduces or "atomic_" in op.name or op.attrs.get("isVolatile") is True


def message_of(assertion: Operation) -> str:
    return str(assertion.attrs.get("message", assertion.attrs.get("msg", "")))


class Journal:
    """Empty unless it `is_kept`. It has `accesses` if it `keeps_order`, but no plain ones past `MAX_ADDRESSES`."""

    def __init__(self, is_kept: bool = False, keeps_order: bool = False) -> None:
        self.is_kept, self.keeps_order = is_kept, keeps_order
        self.prints: list[Print] = []
        self.accesses: dict[Program, list[Access]] = defaultdict(list)
        self.cut_short: set[Program] = set()
        self.kept = 0
        self.spans: dict[Operation, tuple[int, int]] = {}
        """The least and the greatest address of each access."""

    def add(self, program: Program, op: Operation, writes: bool, addresses: Array) -> None:
        if not len(addresses):
            return
        ends = int(addresses.min()), int(addresses.max()), *self.spans.get(op, ())
        self.spans[op] = min(ends), max(ends)
        if self.keeps_order:
            self.kept += len(addresses)
            if self.kept > MAX_ADDRESSES and not is_ordered(op):
                self.cut_short.add(program)
            else:
                self.accesses[program].append(Access(op, writes, addresses))
