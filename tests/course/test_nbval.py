"""That nbval, run as `make test` runs it, compares what the rerun script stores."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from tests.course.notebooks import read, storage_faults
from tests.rerun_notebooks import rerun

ROOT = Path(__file__).parents[2]
PICTURE = """display({"text/markdown": '$x + 1$ <img src="data:image/png;base64,AAAA">'}, raw=True)"""
WIDGET = "import ipywidgets\nipywidgets.IntSlider(3)"


def test_a_planted_wrong_output_fails_and_other_pixels_do_not(tmp_path):
    path = tmp_path / "planted.ipynb"
    nbformat.write(
        new_notebook(cells=list(map(new_code_cell, ["print(6 * 7)", "6 * 7", PICTURE, PICTURE, WIDGET]))), path
    )
    rerun(path)
    notebook = read(path)
    assert list(storage_faults(notebook)) == []

    printed, value, formula, pixels, _ = (cell.outputs[0] for cell in notebook.cells)
    printed.text = printed.text.replace("42", "43")
    value.data["text/plain"] = "43"
    formula.data["text/markdown"] = formula.data["text/markdown"].replace("x + 1", "x + 2")
    pixels.data["text/markdown"] = pixels.data["text/markdown"].replace("AAAA", "BBBB")
    nbformat.write(notebook, path)

    options = re.findall(r"--nbval[\w-]*(?: tests/nbval.cfg)?", (ROOT / "Makefile").read_text())
    command = [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider", *" ".join(options).split(), str(path)]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300).stdout
    assert re.findall(r"Cell \d (PASSED|FAILED)", report) == ["FAILED"] * 3 + ["PASSED"] * 2, report
