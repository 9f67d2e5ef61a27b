"""Text as people paste it gives the same module; broken text gives an error with its place and cause."""

import re

import pytest

import layoutlab as ll
from layoutlab.resources import DATA
from layoutlab.text import MAX_TEXT

CLEAN = (DATA / "softmax.ttgir").read_text()
PASTED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "bom": "\ufeff" + CLEAN,
    "tabs": CLEAN.replace("  ", "\t"),
    "no-break spaces": CLEAN.replace("  ", "\xa0 "),
    "colours": re.sub(r"%\w+", "\x1b[1;32m\\g<0>\x1b[0m", CLEAN),
    "log above": "$ python k.py\nwarning: it's 100% \"odd\n%3 = tt.load is slow\nmodule loaded\n# a comment\n" + CLEAN,
    "one dump's header": "// -----// IR Dump Before CSE (cse) //----- //\n" + CLEAN,
    "log below": CLEAN + "Traceback (most recent call last):\n  File k.py\n",
    "fenced": f"```mlir\n{CLEAN}```\n",
    "tight": CLEAN.replace(", ", ",").replace(" = ", "=").replace(" -> ", "->"),
    "loose": CLEAN.replace(", ", " ,\n   ").replace("<", "< "),
}


@pytest.mark.parametrize("way", PASTED)
def test_pasted_text_gives_the_same_module(way):
    assert str(ll.parse(PASTED[way])) == str(ll.parse(CLEAN))


def in_function(body):
    return "tt.func @f(%a: i32, %t: tensor<4xi32>) {\n" + body + "\ntt.return\n}"


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("", (1, 1), "no MLIR operation"),
        ("module {\n  tt.func @f() {\n", (2, 17), "closes the region of line 2.*truncated"),
        (in_function("%b = arith.addi %a, %nope : i32"), (2, 21), "%nope is not defined"),
        (in_function("%b = fork.op %nope : i32"), (2, 14), "%nope is not defined"),
        (in_function("%b = arith.addi %a, %a : i64"), (2, 26), "%a has type i32, but is used here as i64"),
        (in_function("%b = arith.addi %a : i32"), (2, 20), "expected ','"),
        (in_function("%a = arith.constant 1 : i32"), (2, 1), "%a is defined twice"),
        (in_function("%b:2 = arith.constant 1 : i32"), (2, 1), "has 1 results, but 2 are named"),
        (in_function("%b = arith.constant 300 : i8"), (2, 21), "does not fit in i8"),
        (in_function("%b = arith.cmpi less, %a, %a : i32"), (2, 17), "one of eq, ne"),
        (in_function("%b = tt.splat %a : i32 -> tensor<4xi32, #gone>"), (2, 41), "alias #gone is not defined"),
        (in_function("%b = arith.constant 1 : i32 loc(#loc7)"), (2, 33), "alias #loc7 is not defined"),
        (in_function('tt.print "open'), (2, 10), "never closed"),
        (in_function("cf.br ^nowhere\n^bb1:"), (2, 7), "block .nowhere is not defined"),
        ("#a = loc(#b)\n#b = loc(#a)\nmodule {}", (2, 1), "contains itself"),
        ("#a = 1\n#a = 2\nmodule {}", (2, 1), "defined twice"),
        ("// IR Dump Before A\nmodule {}\n// IR Dump Before B\nmodule {}", (3, 4), "load_log"),
    ],
)
def test_errors_name_place_and_cause(text, place, cause):
    with pytest.raises(ll.Error, match=cause) as caught:
        ll.parse(text)
    assert (caught.value.line, caught.value.column) == place


def test_every_truncation_is_an_error_with_a_place():
    text = (DATA / "vector_add.ttgir").read_text().rstrip()
    for end in range(0, len(text), 13):
        with pytest.raises(ll.Error) as caught:
            ll.parse(text[:end])
        assert caught.value.line <= text.count("\n", 0, end) + 1


@pytest.mark.parametrize(
    "text",
    [
        lambda: " " * (MAX_TEXT + 1),
        lambda: "module {" * 5000,
        lambda: "#a = " + "[" * 5000,
        lambda: "#a = " + "#x.y<{p = " * 5000,
        lambda: "!t = " + "!tt.ptr<" * 5000,
        lambda: "#a = affine_map<(i) -> (" + "i + " * 5000,
        lambda: "#a = affine_map<(i) -> (" + "-(" * 5000,
        lambda: "#a = loc(" + '"x"(' * 5000,
        lambda: "%0 = fork.op " + "(" * 5000,
        lambda: "#a0 = [1]\n" + "".join(f"#a{n + 1} = [#a{n}, #a{n}]\n" for n in range(60)),
        lambda: "#a0 = [1]\n" + "".join(f"#a{n + 1} = [#a{n}]\n" for n in range(5000)),
        lambda: "%0 = arith.constant " + "9" * 5000,
    ],
)
def test_input_past_a_limit_is_refused(text):
    with pytest.raises(ll.Error, match="limit of"):
        ll.parse(text())


def test_files(tmp_path):
    (tmp_path / "wide.mlir").write_text(CLEAN, encoding="utf-16")
    for path, cause in (("wide.mlir", "not UTF-8"), ("absent.mlir", "No such file"), ("", "directory")):
        with pytest.raises(ll.Error, match=cause):
            ll.load(tmp_path / path)
    with pytest.raises(ll.Error, match="use parse"):
        ll.load(CLEAN)
    with pytest.raises(ll.Error, match="did you mean matmul"):
        ll.example("matmull")


def test_a_path_in_place_of_text_is_pointed_to_load():
    with pytest.raises(ll.Error, match=r"ll\.load reads a file"):
        ll.parse("dumps/kernel.ttgir")


def test_a_path_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "k.ttir").write_text("tt.func @k() { tt.return }")
    assert ll.load("~/k.ttir").functions[0].attrs["sym_name"] == "k"
