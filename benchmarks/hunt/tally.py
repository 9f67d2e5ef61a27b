"""How much a hunt has tried, and what came of it, as Markdown."""

import re
from collections import Counter, defaultdict

from benchmarks.hunt.compilations import Change
from benchmarks.hunt.sweep import Answer, digest

_STATUSES = ("proved", "tested", "unknown", "differs")
_PARTICULARS = re.compile(r" \((?:line \d+|%[^)]*)\)|%[\w#]+|(?<![\w.])\d[\d,]*")
_REASONS_SHOWN = 12


class Tally:
    def __init__(self) -> None:
        self._compiled, self._failed, self._unknown = Counter[str](), Counter[str](), Counter[str]()
        self._by_pass: dict[str, Counter[str]] = defaultdict(Counter)
        self._pairs: set[str] = set()
        self._seconds = 0.0

    def compiled(self, set_name: str, succeeded: bool) -> None:
        self._compiled[set_name] += succeeded
        self._failed[set_name] += not succeeded

    def checked(self, change: Change, answer: Answer) -> bool:
        """Whether the pair is new. One that several compilations share counts once."""
        if (pair := digest(change.before, change.after)) in self._pairs:
            return False
        self._pairs.add(pair)
        self._by_pass[change.rule][answer.status] += 1
        self._seconds += answer.seconds
        if answer.status == "unknown":
            self._unknown[_PARTICULARS.sub("_", answer.reason)] += 1
        return True

    def __str__(self) -> str:
        sets = [
            f"{name}: {n} compiled, and Triton failed on {self._failed[name]}" for name, n in self._compiled.items()
        ]
        rows = [*sorted(self._by_pass.items()), ("all", sum(self._by_pass.values(), Counter()))]
        table = [f"| pass | {' | '.join(_STATUSES)} |", "|---" * (1 + len(_STATUSES)) + "|"]
        table += [f"| {rule} | {' | '.join(str(counts[status]) for status in _STATUSES)} |" for rule, counts in rows]
        reasons = [f"- {n} unknown: {reason}" for reason, n in self._unknown.most_common(_REASONS_SHOWN)]
        return "\n".join([*sets, f"The checks took {self._seconds:,.0f} s of CPU.", "", *table, "", *reasons])
