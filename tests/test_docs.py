"""The code in the README and the manual runs, and their links lead somewhere."""

import re

import pytest

from tests.oracles import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^```(.*)\n((?:.*\n)*?)```$", re.M)


def run_blocks(text, name):
    """A page's `python` blocks share one namespace. Those marked `python notest` need Triton or the user's files."""
    namespace = {"__name__": "__main__"}
    for block in FENCED.finditer(text):
        if block[1] == "python":
            code = "\n" * text.count("\n", 0, block.start(2)) + block[2]
            exec(compile(code, name, "exec"), namespace)  # noqa: S102


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text(encoding="utf-8")))
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if "```python\n" in page.read_text("utf-8")], ids=name)
def test_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_blocks(page.read_text(encoding="utf-8"), str(page))


def test_links_lead_somewhere():
    assert [(name(page), link) for page in PAGES for link in broken_links(page)] == []


def test_the_readme_lists_every_page():
    listed = PAGES[0].read_text(encoding="utf-8")
    assert [name(page) for page in PAGES[1:] if f"({name(page)})" not in listed] == []


def test_a_false_claim_and_a_broken_link_are_caught(tmp_path):
    with pytest.raises(AssertionError):
        run_blocks("```python\nx = 1\n```\n\n```text\nprose\n```\n\n```python\nassert x == 2\n```\n", "page")
    page = tmp_path / "page.md"
    page.write_text("# A title\n[a](#a-title) [b](#other) [c](gone.md)\n")
    assert list(broken_links(page)) == ["#other", "gone.md"]
