"""The solver's order of floats, against numpy's."""

from itertools import product

import numpy as np
import pytest
import z3

from layoutlab.semantics.checking.symbolic import floats
from tests.semantics.snippets import function

NUMBERS = np.array([-np.inf, -1.5, -0.0, 0.0, 6e-8, np.inf, np.nan, -np.nan], np.float16)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("arith.cmpf olt, %a, %b", np.less),
        ("arith.cmpf uge, %a, %b", lambda a, b: ~(a < b)),
        ("arith.cmpf oeq, %a, %b", np.equal),
        ("arith.cmpf une, %a, %b", np.not_equal),
        ("arith.cmpf uno, %a, %b", lambda a, b: np.isnan(a) | np.isnan(b)),
        ("arith.maximumf %a, %b", np.maximum),
        ("arith.minnumf %a, %b", np.fmin),
        ("arith.negf %a", lambda a, b: -a),
        ("math.absf %a", lambda a, b: abs(a)),
    ],
)
def test_the_bits_are_numpys(text, expected):
    op = next(op for op in function("%a: f16, %b: f16", f"%r = {text} : f16").walk() if floats.is_exact(op))
    for pair in product(NUMBERS, repeat=2):
        operands = [z3.BitVecVal(int(number.view(np.uint16)), 16) for number in pair[: len(op.operands)]]
        bits = z3.simplify(floats.computed(op, operands, z3.BitVecVal(1, 16))).as_long()
        assert np.array_equal(bits if "cmpf" in text else np.uint16(bits).view(np.float16), expected(*pair), True)
