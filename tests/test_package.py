"""What the package promises: its public names, and the libraries that it needs."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement

import layoutlab as ll
from tests.oracles import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def names(requirements):
    return {re.match(r"[\w-]+", line)[0].lower().replace("_", "-") for line in requirements}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_library_that_is_imported_is_declared():
    modules = {name for path in (ROOT / "layoutlab").rglob("*.py") for name in imported(path)}
    providers = packages_distributions()
    needed = names(providers[name][0] for name in modules - sys.stdlib_module_names - {"layoutlab", "triton", "torch"})
    assert needed <= names(PROJECT["dependencies"])


def test_the_conda_environment_has_the_same_libraries():
    listed = re.findall(r"^ +- (\S+[>=]=\S+)$", (ROOT / "environment.yml").read_text().replace("-base", ""), re.M)
    assert listed == ["python" + PROJECT["requires-python"], *PROJECT["dependencies"]]


# From pip-freeze.gpu.txt in googlecolab/backend-info. Colab has no JupyterLab.
COLAB = {
    "anywidget": "0.9.21",
    "ipython": "7.34.0",
    "ipywidgets": "7.7.1",
    "matplotlib": "3.10.0",
    "ml_dtypes": "0.6.0",
    "numpy": "2.1.3",
    "pillow": "11.3.0",
    "pygments": "2.21.0",
    "scipy": "1.16.3",
    "sympy": "1.14.0",
    "traitlets": "5.7.1",
}


def test_installing_replaces_nothing_that_colab_has():
    for needed in map(Requirement, PROJECT["dependencies"]):
        assert needed.name not in COLAB or COLAB[needed.name] in needed.specifier, needed


def test_public_names_load_and_are_the_ones_that_type_checkers_see():
    tree = ast.parse((ROOT / "layoutlab" / "__init__.py").read_text(encoding="utf-8"))
    (static,) = (node for node in tree.body if isinstance(node, ast.If))
    homes = {alias.name: node.module for node in static.body for alias in node.names}
    assert sorted(homes) == sorted(ll.__all__)
    for name, home in homes.items():
        assert getattr(ll, name) is getattr(__import__(home, fromlist=[name]), name)
    assert {*ll.__all__} <= {*dir(ll)}


def test_the_manual_lists_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert {*re.findall(r"`ll\.(\w+)", page)} == {*ll.__all__}


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(AttributeError, match="did you mean wavefronts"):
        _ = ll.wavefront
