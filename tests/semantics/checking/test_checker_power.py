"""The benchmark of planted faults: its planters, its recorded pools and its tally."""

from collections import Counter

import numpy as np
import pytest

import layoutlab as ll
from benchmarks.checker_power import pools, tally
from benchmarks.checker_power.__main__ import first_faults
from benchmarks.checker_power.faults import HARMLESS, KINDS, Site, plant, sites
from tests.oracles import needs_oracles, sample

SCALARS = """func.func @f(%a: i32, %b: i64, %x: f32) -> (i32, i64, f32, i32) {
  %c0 = arith.constant 0 : i32
  %c4 = arith.constant 4 : i32
  %quarter = arith.divsi %a, %c4 : i32
  %square = arith.muli %b, %b : i64
  %twice = arith.addf %x, %x : f32
  %trips = scf.for %i = %c0 to %a step %c4 iter_args(%n = %c0) -> (i32) : i32 {
    %next = arith.addi %n, %c4 : i32
    scf.yield %next : i32
  }
  return %quarter, %square, %twice, %trips : i32, i64, f32, i32
}"""
MILD = {"a": 8, "b": 3, "x": 1.5}
COPY = """tt.func @copy(%x: !tt.ptr<i32>) {
  %i = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<8xi32>
  %base = tt.splat %x : !tt.ptr<i32> -> tensor<8x!tt.ptr<i32>>
  %at = tt.addptr %base, %i : tensor<8x!tt.ptr<i32>>, tensor<8xi32>
  tt.store %at, %i : tensor<8x!tt.ptr<i32>>
  tt.return
}"""
WAIT = """tt.func @wait() {
  %group = ttg.async_commit_group
  %done = ttg.async_wait %group {num = 1 : i32}
  tt.return
}"""


def mutants(text, fault):
    module = ll.parse(text)
    return [ll.parse(plant(module, site)) for site in sites(module, "") if site.fault == fault]


@pytest.mark.parametrize(
    ("fault", "hard", "position", "wrong"),
    [
        ("i64 product in i32", {"b": 2**16}, 1, 0),
        ("division unsigned", {"a": -4}, 0, 2**30 - 1),
        ("division by shift", {"a": -1}, 0, -1),
        ("intermediate in f16", {"x": 40000.0}, 2, np.inf),
        ("intermediate in bf16", {"x": 128.5}, 2, 256),
        ("partial trip dropped", {"a": 9}, 3, 8),
        ("empty loop runs once", {"a": 0}, 3, 4),
    ],
)
def test_a_fault_shows_only_on_the_inputs_of_its_kind(fault, hard, position, wrong):
    original, (mutant,) = ll.parse(SCALARS), mutants(SCALARS, fault)
    assert ll.execute(mutant, MILD) == ll.execute(original, MILD) == [2, 9, 3.0, 8]
    assert ll.execute(mutant, MILD | hard)[position] == wrong != ll.execute(original, MILD | hard)[position]


def test_a_fault_of_layout_moves_elements():
    outputs = [np.zeros(8, np.int32) for _ in range(2)]
    for mutant, output in zip(mutants(COPY, "registers out of order"), outputs, strict=True):
        ll.execute(mutant, [output])
    assert [list(output) for output in outputs] == [[0, 2, 1, 3, 4, 6, 5, 7], [0, 1, 4, 5, 2, 3, 6, 7]]


def test_a_fault_of_synchronization_weakens_or_removes_a_wait():
    assert [mutant.find("ttg.async_wait")[0].attrs["num"] for mutant in mutants(WAIT, "copy wait weakened")] == [2, 3]
    assert [mutant.find("ttg.async_wait") for mutant in mutants(WAIT, "wait removed")] == [[]]


def test_the_pools_are_balanced_and_confirmed_and_share_no_site():
    recorded = {int(path.stem): pools.read(path) for path in pools.POOLS.glob("*.tsv")}
    assert len({row.site for pool in recorded.values() for row in pool}) == sum(map(len, recorded.values())) > 0
    for seed, pool in (recorded | {8: pools.pool(seed=8)}).items():
        one_short = {"layout": 35} if seed == 101 else {}  # an edit that changes nothing is left out
        assert Counter(row.site.kind for row in pool) == pools.IN_A_POOL | one_short
        assert all(row.serves and row.site.fault in KINDS[row.site.kind] for row in pool)
        assert Counter(row.site.kind for row in first_faults(pool, 14)) == dict.fromkeys(KINDS, 2)


@needs_oracles
def test_a_row_gives_the_text_that_was_confirmed_or_an_error():
    rows = sample(pools.pool(1), 4)
    assert all(pools.checksum(row.text()) == row.checksum for row in rows)
    with pytest.raises(ValueError, match="record the pool again"):
        rows[0]._replace(checksum="0").text()


def test_the_tally_counts_a_miss_as_a_miss():
    site, control = Site("sign", "division unsigned", "", 4, 0), Site(HARMLESS, tally.UNEDITED, "", 0, 0)
    caught = tally.answer(site, SCALARS, SCALARS.replace("muli", "addi"))
    refused = tally.answer(site, SCALARS, "not IR")
    proved, agreed = (tally.answer(each, SCALARS, SCALARS) for each in (site, control))
    tested = caught._replace(status="tested")
    answers = [caught, refused, tested, proved, agreed]
    assert [each.is_right for each in answers] == [True, False, False, False, True]
    assert "| division unsigned | 4 | 1 | 1 | 1 | 1 |" in tally.table(answers)
    assert tally.summary(answers) == (
        "Of 4 faults, 2 did not agree: 1 differ and 1 are unknown. Missed: 1 tested and 1 proved. "
        "Of 1 controls, 1 agree."
    )
    assert tally.meets_target([caught] * 97 + [tested] * 3 + [agreed])
    assert not tally.meets_target([caught] * 96 + [tested] * 4 + [agreed])
    assert not tally.meets_target([caught] * 99 + [proved, agreed])
    assert not tally.meets_target([refused, agreed._replace(status="unknown")])
