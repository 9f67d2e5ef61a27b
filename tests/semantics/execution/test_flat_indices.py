import numpy as np
import pytest

import layoutlab as ll
from tests.semantics.snippets import function

SPLIT = "%at:3 = affine.delinearize_index %flat into {} : index, index, index"
JOIN = "%r = affine.linearize_index {}[%i, %j, %k] by {} : index"
THREE = "%i: index, %j: index, %k: index, %n: index"


def splitting(basis):
    body = f"{SPLIT.format(basis)}\nreturn %at#0, %at#1, %at#2 : index, index, index"
    return ll.parse(f"func.func @f(%flat: index, %n: index) -> (index, index, index) {{\n{body}\n}}")


@pytest.mark.parametrize("basis", ["(2, %n, 3)", "(%n, 3)"])
def test_flat_indices_are_numpys(basis):
    split, join = splitting(basis), function(THREE, JOIN.format("disjoint ", basis), "index")
    assert SPLIT.format(basis) in str(split) and JOIN.format("disjoint ", basis) in str(join)
    for flat, index in enumerate(np.ndindex(2, 5, 3)):
        assert ll.execute(split, [flat, 5]) == list(index)
        assert ll.execute(join, [*index, 5]) == [flat]
    assert ll.execute(split, [-1, 5]) == [-1, 4, 2]


def test_llvm_19s_generic_form_has_only_operands():
    body = '%q, %r = "affine.delinearize_index"(%i, %j, %k) : (index, index, index) -> (index, index)'
    assert ll.execute(function(THREE, body, "index"), [17, 4, 5, 0]) == [2]


def test_disjoint_is_a_promise():
    plain, promised = (function(THREE, JOIN.format(word, "(%n, 3)"), "index") for word in ("", "disjoint "))
    assert ll.check(promised, plain).agrees
    assert ll.check(plain, promised).status == "differs"


def test_a_basis_has_a_positive_size_for_each_index():
    with pytest.raises(ll.Error, match="a size in its basis for each index"):
        splitting("(3)")
    with pytest.raises(ll.Error, match=r"needs positive sizes, not \[0, 3\]"):
        ll.execute(splitting("(%n, 3)"), [7, 0])
