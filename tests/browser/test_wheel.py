"""The built wheel, installed outside the checkout: the course opens, the examples load and the widgets draw.

The wheel's dependencies are those of the Python that runs the tests, so nothing is downloaded.
"""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from layoutlab.course.launch import INDEX
from tests.browser.lab import running_lab
from tests.oracles import ROOT


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", folder, ROOT], check=True)
    (wheel,) = folder.glob("*.whl")
    install = ["install", "-q", "--no-deps", "--no-index", "--no-compile", "--target", folder / "site", wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return folder / "site"


def test_it_holds_all_that_ships(site):
    def listing(folder):
        paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
        return {path for path in paths if not {"__pycache__", ".ipynb_checkpoints"} & {*path.parts}}

    for name in ("data", "notebooks"):
        assert listing(site / "layoutlab" / name) == listing(ROOT / name)
    assert listing(ROOT / "layoutlab") <= listing(site / "layoutlab")
    assert (site / "layoutlab" / "py.typed").exists()
    assert list(site.glob("layoutlab-*.dist-info/licenses/LICENSE"))


def test_the_course_opens_and_the_widgets_draw(site, page, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(site))
    with running_lab(sys.executable, tmp_path, (site / "bin" / "layoutlab", "lab", "--no-browser")) as lab:
        assert lab.folder == tmp_path / "layoutlab-course"
        page.goto(f"{lab.url}?token={lab.token}")
        expect(page.locator(".lm-DockPanel-tabBar")).to_contain_text(INDEX)
        expect(page.locator(".jp-RenderedMarkdown table")).to_contain_text("ldmatrix")
        where, stepper, explorer = lab.run(
            page,
            "import layoutlab as ll; print(ll.__file__)",
            "ll.stepper(ll.run(ll.example('vector_add'), 'convert-triton-to-tritongpu'))",
            "ll.explore(ll.layout('(4,8):(8,1)'))",
        )
        expect(where).to_contain_text(str(site))
        expect(stepper.locator("input[type=range]")).to_be_visible()
        expect(explorer.locator("canvas").first).to_be_visible()
