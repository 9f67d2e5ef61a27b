"""Test files that hold several inputs, divided by lines of `// -----`."""

import os
import re

from layoutlab.errors import Error
from layoutlab.ir.core import Module
from layoutlab.ir.document import read_module
from layoutlab.semantics.loading import verify
from layoutlab.text import Source, clean, read_text

_DIVIDER = re.compile(r"^[ \t]*+// -----.*", re.M)
_CODE = re.compile(r"^[ \t]*+(?!//)\S", re.M)


def load_sections(path: str | os.PathLike[str], *, strict: bool = True) -> list[Module]:
    """One module for each section that is not all comments, as `mlir-opt --split-input-file` reads them.

    `load` reads the same file as one module that holds them all.
    """
    if not isinstance(path, str | os.PathLike) or "\n" in str(path):
        raise Error("load_sections takes the path of a file")
    modules, line = [], 1
    for text in _DIVIDER.split(clean(read_text(path))):
        if _CODE.search(text):
            modules.append(read_module(Source(text, str(path), line)))
            if strict:
                verify(modules[-1])
        line += text.count("\n")
    if not modules:
        raise Error(f"found no MLIR operation in {path}")
    return modules
