"""Compiles and checks, and keeps both kinds of answer in a folder, so that a sweep can go on where it stopped."""

import gzip
import hashlib
import json
import time
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import layoutlab as ll
from benchmarks.hunt.compilations import Change, Compilation, Compiler
from layoutlab.tuning.workers import Failure

_parse = lru_cache(4)(ll.parse)  # one pass's result is the next one's input


class Answer(NamedTuple):
    status: str
    reason: str
    seconds: float


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


def check(change: Change) -> Answer:
    start = time.process_time()
    try:
        verdict = ll.check(_parse(change.before), _parse(change.after))
    except ll.Error as error:
        verdict = ll.Verdict("unknown", f"the IR cannot be read: {error.cause}")
    return Answer(verdict.status, verdict.reason, round(time.process_time() - start, 2))


class Sweep:
    """`folder` has a file for each compilation, and `verdicts.jsonl` with a line for each pair of modules."""

    def __init__(self, compiler: Compiler, folder: Path) -> None:
        self.compiler, self.folder = compiler, folder
        (folder / "compiled").mkdir(parents=True, exist_ok=True)
        self._verdicts = folder / "verdicts.jsonl"
        self._verdicts.touch()
        rows = map(json.loads, self._verdicts.read_text(encoding="utf-8").splitlines())
        self._answers = {key: Answer(*answer) for key, *answer in rows}

    def forget_verdicts(self) -> None:
        self._verdicts.write_text("")
        self._answers.clear()

    def changes(self, compilation: Compilation) -> list[Change] | None:
        """None where Triton refuses the kernel or crashes."""
        path = self.folder / "compiled" / f"{digest(*compilation)}.json.gz"
        if not path.exists():
            partial = path.with_suffix(".part")
            partial.write_bytes(gzip.compress(json.dumps(self._compiled(compilation)).encode()))
            partial.replace(path)
        rows = json.loads(gzip.decompress(path.read_bytes()))
        return rows and [Change(*row) for row in rows]

    def _compiled(self, compilation: Compilation) -> list[Change] | None:
        try:
            return self.compiler.changes(compilation)
        except Failure:
            return None

    def answer(self, change: Change) -> Answer:
        if (key := digest(change.before, change.after)) not in self._answers:
            self._answers[key] = check(change)
            with self._verdicts.open("a", encoding="utf-8") as file:
                print(json.dumps([key, *self._answers[key]]), file=file)
        return self._answers[key]
