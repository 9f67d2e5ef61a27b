"""The checker against real compilers' output."""

from itertools import islice

import pytest

import layoutlab as ll
from layoutlab.semantics.checking import check_steps, modules
from tests.oracles import recorded, rows, sample


def pairs(folder, verdict):
    for row in rows(f"{folder}/manifest.jsonl"):
        before, after = (recorded(f"{folder}/{row['name']}.{side}.mlir") for side in ("before", "after"))
        if row.get("verdict", "correct") == verdict and after.exists():
            yield row["name"], before, after


def statuses(found):
    return {name: ll.check(ll.load(before), ll.load(after)).status for name, before, after in found}


@pytest.mark.parametrize("folder", ["nvgpu", "iree"])
def test_every_real_miscompile_is_caught(folder):
    assert set(statuses(pairs(folder, "known-wrong")).values()) == {"differs"}


@pytest.mark.parametrize(("folder", "count"), [("nvgpu", 20), ("iree", 8), ("triton/dot_operands", 3)])
def test_correct_pairs_agree(folder, count):
    correct = list(pairs(folder, "correct"))
    assert len(correct) > 20
    found = statuses(sample(correct, count))
    assert {name: status for name, status in found.items() if status not in ("proved", "tested")} == {}


def test_runs_alone_agree_with_the_proofs(monkeypatch):
    monkeypatch.setattr(modules, "prove", lambda before, after: None)
    found = statuses([*islice(pairs("nvgpu", "correct"), 0, None, 21), *islice(pairs("iree", "correct"), 0, None, 2)])
    assert set(found.values()) == {"proved", "tested"}


def test_a_real_log_agrees_until_it_is_llvms():
    steps = ll.load_log(recorded("triton/logs/transpose_masked.sm90.log.gz")).steps
    verdict = check_steps(steps)
    first = steps.index(verdict.step)
    assert (verdict.status, verdict.step.rule) == ("unknown", "convert-triton-gpu-to-llvm")
    assert {one.status for one in verdict.steps[:first]} == {"proved", "tested"}
    assert all("LLVM" in one.reason for one in verdict.steps[first:])
