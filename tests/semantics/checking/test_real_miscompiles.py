"""The checker against what releases of Triton and LLVM really get wrong."""

import numpy as np
import pytest

import layoutlab as ll
from tests.oracles import EVERYTHING
from tests.semantics.checking.miscompiles.table import recorded, verdict

TRITON = """pooled_gates centre_scores area_under_peaks channel_sums window_sums decayed_history ragged_sums
product_and_cursor doubled_if_wanted prefix_in_place zero_point_product adapted_product damped_taps""".split()  # noqa: SIM905
LLVM = """ring_slot carry_of_flag phase sum_of_halvings first_page decayed top_bits_are_low chained_rows chunks_between
sum_of_offsets clear_and_mark pascal first_block""".split()  # noqa: SIM905
UNKNOWN = {"channel_sums"}  # runs ignore the layouts that decide its order
SLOW = {"adapted_product"}  # seconds, where there is no difference to stop at
FLATTENED = {"window_sums", "decayed_history"}


def test_each_record_is_tested():
    assert list(recorded()) == TRITON + LLVM


@pytest.mark.parametrize("name", TRITON + LLVM)
def test_a_miscompile_differs(name):
    said = verdict(recorded()[name])
    assert said.status == ("unknown" if name in UNKNOWN else "differs"), said


def test_a_release_without_the_fault_agrees():
    fixed = [name for name, record in recorded().items() if record["fixed"] and (EVERYTHING or name not in SLOW)]
    assert len(fixed) > 10
    fixed = [name for name in fixed if name not in FLATTENED]
    assert [name for name in fixed if not verdict(recorded()[name]["fixed"]).agrees] == []


@pytest.mark.parametrize("name", sorted(FLATTENED))
def test_a_fixed_flattening_is_wrong_only_where_its_trips_overflow(name):
    """Triton 3.9 multiplies the two loops' trips in 32 bits."""
    said = verdict(recorded()[name]["fixed"])
    if not said.agrees:
        args = said.counterexample.args
        inner = int(args["length"]) if "length" in args else int(args["last"]) - int(args["first"])
        assert abs(int(args["heads"]) * inner) >= 2**31, said


@pytest.mark.parametrize("name", TRITON + LLVM)
def test_each_was_confirmed_without_the_checker(name):
    record = recorded()[name]
    if record["confirmed"] == "not run":
        assert "ran" not in record and "cuda:100" in record["after"]
        return
    ran = record["ran"]
    if name in TRITON:
        assert ran["before"] == 0 and (ran["after"] == "illegal address" or ran["after"] > 0)
    assert ran["after"] != ran["before"]
    assert not record["fixed"] or ran["fixed"] == ran["before"]


@pytest.mark.parametrize("name", LLVM)
def test_execution_gives_what_mlir_runner_printed(name):
    record = recorded()[name]
    undefined_after = name in ("decayed", "sum_of_offsets")  # a shift too far, and a negative step
    for side in ["before"] if undefined_after else ["before", "after"]:
        module = ll.parse(record[side])
        parameters = module.find("func.func")[0].body.args
        args = [
            np.array(arg, np.int32).reshape(parameter.type.shape) if isinstance(arg, list) else arg
            for arg, parameter in zip(record["args"], parameters, strict=True)
        ]
        results = ll.execute(module, args)
        got = [*results, *(number for arg in args if isinstance(arg, np.ndarray) for number in arg.flat)]
        printed = [number - 2**64 * (number >= 2**63) for number in record["ran"][side]]  # an index prints unsigned
        assert got == printed
