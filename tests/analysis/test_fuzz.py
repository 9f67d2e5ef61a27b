"""Whatever is done to a log, the outcome is a result or an ll.Error."""

import json
import random
from contextlib import suppress

import pytest

import layoutlab as ll
from tests.analysis.samples import CONVERT, LOAD, MLIR_OPT, STORE, TRIP, dumps, early, kernel, lowered, opened
from tests.mutations import mutated

LOGS = {
    "triton": dumps(
        ("to-gpu", early()), ("coalesce", kernel()), ("share", kernel(LOAD + TRIP + STORE)), ("dce", lowered())
    ),
    "functions": MLIR_OPT["before, with locations"],
    "backwards": MLIR_OPT["after, threaded"],
}


def shown(source):
    report = ll.conversions(source)
    assert json.loads(report.to_json())["kernels"] and str(report) and report._repr_html_()


def read_everything(text):
    """Whether it opened at all."""
    try:
        log = opened(text)
    except ll.Error:
        return False
    assert log.explain()
    for get in (lambda: log.input, lambda: log.result, lambda: shown(log)):
        with suppress(ll.Error):
            get()
    for step in log.steps:
        for side in ("before", "after"):
            with suppress(ll.Error):
                getattr(step, side)
    return True


@pytest.mark.parametrize("name", LOGS)
def test_mutated_logs(name):
    rng = random.Random(name)
    assert sum(read_everything(mutated(LOGS[name], rng)) for _ in range(10)) > 7


def test_reports_on_mutated_kernels():
    rng, text, reported = random.Random(5), kernel(LOAD + TRIP + STORE + CONVERT.replace("%y", "%z")), 0
    for _ in range(30):
        with suppress(ll.Error):
            shown(mutated(text, rng))
            reported += 1
    assert reported


def test_aliases_that_double_are_refused():
    doubling = "".join(f"#a{n + 1} = [#a{n}, #a{n}]\n" for n in range(60))
    function = "// -----// IR Dump Before CSE (cse) //----- //\nfunc.func @k() {\n  return\n}\n"
    step = opened(function + dumps(("end", f"#a0 = 1\n{doubling}{early()}"))).steps[0]
    with pytest.raises(ll.Error, match="larger than the limit"):
        _ = step.after


@pytest.mark.parametrize(
    "junk", ["IR Dump ", "a.func ", '"', "{", "// -----// IR Dump Before ", "module ", "a.b c ", " "]
)
def test_one_very_long_line(junk):
    assert read_everything(dumps(("cse", "module {\n  " + junk * 20_000 + "\n}\n"), ("end", early())))
