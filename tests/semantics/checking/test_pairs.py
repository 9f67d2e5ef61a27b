"""The pairs in ../shared/cases, each held to the verdict that it wants."""

import json

import pytest

import layoutlab as ll
from tests.oracles import ORACLES, needs_oracles

CASES = ORACLES.parent / "cases"
ALLOWED = {
    "invalid": {"refused", "unknown"},
    "differs": {"differs"},
    "must-not-agree": {"differs", "unknown"},
    "agrees": {"proved", "tested"},
}
PAIRS = list(map(json.loads, (CASES / "pairs.jsonl").read_text().splitlines())) if CASES.is_dir() else []


def status(name):
    before = ll.load(CASES / "pairs" / f"{name}.before.mlir")
    try:
        after = ll.load(CASES / "pairs" / f"{name}.after.mlir")
    except ll.Error:
        return "refused"
    return ll.check(before, after).status


@needs_oracles
@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair["name"])
def test_a_pair_gets_what_it_wants(pair):
    assert status(pair["name"]) in ALLOWED[pair["want"]]
