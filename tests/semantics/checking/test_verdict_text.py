"""How a verdict reads."""

import layoutlab as ll
from layoutlab.semantics.checking import Verdict
from tests.semantics.snippets import kernel


def test_a_step_is_named_once_and_a_long_list_is_cut():
    ran = ("step 1: arith.addi (line 2)", "step 1: arith.muli (line 3)", "step 2: arith.subi (line 4)")
    verdict = Verdict("tested", "2 steps: 2 tested", ran=ran, unreached=tuple(f"{'x' * 30} {n}" for n in range(50)))
    assert str(verdict).splitlines()[1:] == [
        "  only run: step 1: arith.addi (line 2); arith.muli (line 3); step 2: arith.subi (line 4)",
        f"  not reached: {'x' * 30} 0; {'x' * 30} 1; and 48 more",
    ]


def test_names_are_escaped_in_a_notebook():
    html = Verdict("unknown", "<b>reason</b>", proved=("@<i>: one",), unreached=("<u>",))._repr_html_()
    assert "&lt;b&gt;reason" in html and not any(tag in html for tag in ("<b>", "<i>", "<u>"))


def test_a_yield_that_the_text_leaves_out_is_not_named():
    store = "tt.store %po, %zeros, %mask : $P"
    verdict = ll.check(kernel(store), kernel(f"%g = arith.cmpi slt, %start, %n : i32\nscf.if %g {{\n{store}\n}}"))
    assert [phrase.split()[0] for phrase in verdict.ran] == ["arith.cmpi", "scf.if"]
