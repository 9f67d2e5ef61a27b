"""The stepper in JupyterLab. Each test costs a kernel, so each is a whole visit."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.lab import watched_page
from tests.oracles import ROOT
from tests.views.stepper.stepping import CONVERTED, LOG, ROWS

SETUP = (
    f"import sys; sys.path.append({str(ROOT)!r})\nimport layoutlab as ll\nfrom tests.views.stepper.stepping import *"
)
HOSTILE = "<img src=x onerror=alert(1)><script>alert(1)</script> $\\frac$"


def click(stepper, name, on, row=".lls-row"):
    stepper.locator(row, has_text=on).first.get_by_text(name, exact=True).first.click()


def expect_pictures(stepper, count):
    pictures = stepper.locator(".lls-panel:not(.lls-stale) img")
    expect(pictures).to_have_count(count)
    assert (
        pictures.evaluate_all("all => Promise.all(all.map(i => i.decode().then(() => i.width > 200)))")
        == [True] * count
    )


def test_stepping_through_a_pass_a_rule_and_a_log(lab, page):
    (lab.folder / "k.log").write_text(LOG)
    _, converted, swapped, log = lab.run(
        page,
        SETUP,
        "ll.stepper(ll.run(ll.example('vector_add'), 'convert-triton-to-tritongpu'))",
        "ll.stepper(swaps())",
        "ll.stepper(ll.load_log('k.log'), check=False)",
    )
    title = converted.locator(".lls-title")
    expect(title).to_contain_text("Step 1module-attributes")
    converted.get_by_label("Next step").click()
    expect(converted.locator(".lls-reason")).to_contain_text("tt.make_range (%i_2)")
    expect(converted.locator(".lls-removed").first).to_have_text(
        re.compile(r"%i_2 = tt.make_range .* tensor<512xi32>$")
    )
    expect(converted.locator(".lls-added .lls-changed.lls-alias").first).to_have_text("#blocked")
    expect(converted.locator(".lls-card").last).to_contain_text("128*register")
    expect(converted.locator(".lls-verdict")).to_contain_text("proved")
    converted.get_by_label("Step", exact=True).fill("7")
    expect(title).to_contain_text("Step 7")
    converted.get_by_label("Previous step").click()
    expect(title).to_contain_text("Step 6")

    # The keyboard alone. JupyterLab has its own uses for these keys, and must not act on them.
    page.keyboard.type("dd")
    for key, shown in (("ArrowRight", "Step 7"), ("End", "memory-access"), ("Home", "input")):
        page.keyboard.press(key)
        expect(title).to_contain_text(shown)
    for name in ("%x", "%y"):
        converted.locator(".lls-code").press("ArrowDown")
        expect(converted.locator(".lls-chosen")).to_have_text(name)
    expect(page.locator(".jp-CodeCell")).to_have_count(4)

    swapped.get_by_label("Go to the first step whose verdict is differs").click()
    expect(swapped.locator(".lls-verdict")).to_contain_text(re.compile("differs.*%x", re.S))
    swapped.get_by_role("listbox", name="Refusals").press("ArrowDown")
    expect(swapped.locator(".lls-refused")).to_contain_text("%product = arith.muli")

    expect(log.locator(".lls-item")).to_have_text(["0input", "2convert", "3damage", "4mend", "5again", "6last"])
    expect(log.locator(".lls-facts")).to_contain_text("conversions added")
    click(log, "%0", on="tt.splat")
    expect(log.locator(".lls-card")).to_contain_text([re.compile("^Before.*dim0 = lane // 8"), "dim0 = lane % 4"])
    expect_pictures(log, 2)
    log.get_by_label("Next step").click()
    expect(log.locator(".lls-story")).to_contain_text("a dump can't be read")

    root = log.locator(".lls-root")
    expect(root).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(root).to_have_css("background-color", "rgb(17, 17, 17)")


def test_choosing_pasting_and_magics(lab, page):
    hostile = f"ll.rule('arith.addi', name={HOSTILE!r})(lambda op: ll.Rewrite({HOSTILE!r}, assumes=[{HOSTILE!r}]))"
    _, chooser, layout, mlir, ruled = lab.run(
        page,
        f"%load_ext layoutlab\n{SETUP}",
        "ll.stepper(check=False)",
        f"%%layout --shape 4x8\n{ROWS}",
        f"%%mlir\n{CONVERTED}",
        f"ll.stepper(ll.run(ll.parse(SUMS), {hostile}, once=True), check=False)",
    )
    source = chooser.get_by_label("IR", exact=True)
    source.select_option("vector_add")
    expect(chooser.locator(".lls-code")).to_contain_text("@vector_add")
    warps, problem = chooser.get_by_label("num_warps"), chooser.get_by_role("alert")
    warps.fill("3")
    warps.press("Enter")
    expect(problem).to_contain_text("num_warps must be a power of two")
    warps.fill("8")
    warps.press("Enter")
    expect(chooser.locator(".lls-reason")).to_contain_text("8 warps")
    expect(problem).to_be_hidden()
    chooser.get_by_label("Remove convert-triton-to-tritongpu").click()
    chooser.get_by_label("Add a pass").select_option("cse")
    expect(chooser.locator(".lls-name b")).to_have_text("cse")

    source.select_option("(paste IR)")
    text = chooser.get_by_label("IR to run the passes on")
    text.fill("module {\n  %0 = arith.addi %a, %a : i32\n}")
    chooser.get_by_role("button", name="Run").click()
    expect(problem).to_contain_text(":2:19: ")
    note = '{note = "<img src=x onerror=alert(1)>"}'
    text.fill(CONVERTED.replace("%1, %1", f"%1, %1 {note}").replace("\n", "\r\n"))
    text.press("Control+Enter")
    expect(problem).to_be_hidden()
    chooser.get_by_label("whole module").check()
    expect(chooser.locator(".lls-code")).to_contain_text(note)
    expect(chooser.locator(".lls-code img")).to_have_count(0)

    expect(layout.locator("img")).to_be_visible()
    click(mlir, "%1", on="convert_layout")
    expect(mlir.locator(".lls-remark")).to_contain_text("between the lanes of a warp")
    expect_pictures(mlir, 2)

    for part in (".lls-name", ".lls-title", ".lls-reason", ".lls-facts", ".lls-steps"):
        expect(ruled.locator(part)).to_contain_text(HOSTILE)
    expect(ruled.locator("img, script, mjx-container")).to_have_count(0)


@pytest.mark.parametrize("script", ["console.error('planted')", "throw new Error('planted')"])
def test_a_page_fails_its_test_on_an_error(browser, script):
    with pytest.raises(AssertionError, match="planted"), watched_page(browser) as page:
        page.set_content(f"<script>{script}</script>")
