"""Rerun the notebooks and store their new outputs: `python -m tests.rerun_notebooks [NAME ...]`.

A name is any part of a file's name, such as 05. What is stored depends on the code alone: no timings, no widget state
and no random ids, so a notebook whose results are unchanged is rewritten byte for byte.
"""

import sys
from pathlib import Path

import nbformat
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient

from layoutlab.resources import NOTEBOOKS

METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def rerun(path: Path) -> None:
    """A cell that raises leaves the file as it was."""
    notebook = nbformat.read(path, as_version=4)
    this_python = AsyncKernelManager(kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(notebook, km=this_python, timeout=600, coalesce_streams=True)
    client.execute(cwd=path.parent, cleanup_kc=True)
    nbformat.write(cleaned(notebook), path)


def cleaned(notebook):
    """Without its view, a widget shows its stand-in text or picture until the cell is run."""
    notebook.metadata = nbformat.from_dict(METADATA)
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        cell.metadata = nbformat.from_dict({"tags": cell.metadata.tags} if cell.metadata.get("tags") else {})
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            data.pop(WIDGET_VIEW, None)
            if any("data:image/png" in data.get(kind, "") for kind in ("text/markdown", "text/html")):
                data.pop("image/png", None)  # the same picture again
    return notebook


def chosen(names: list[str]) -> list[Path]:
    paths = sorted(NOTEBOOKS.glob("*.ipynb"))
    if unknown := [name for name in names if not any(name in path.name for path in paths)]:
        sys.exit(f"no notebook has {unknown[0]!r} in its name")
    return [path for path in paths if not names or any(name in path.name for name in names)]


if __name__ == "__main__":
    for path in chosen(sys.argv[1:]):
        rerun(path)
        print(f"{path.name}: {path.stat().st_size // 1000} KB")
