"""Access to the recorded answers in ../shared/oracles. Tests that need them skip where that folder is absent."""

import gzip
import json
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
ORACLES = ROOT.parent / "shared" / "oracles"
needs_oracles = pytest.mark.skipif(not ORACLES.is_dir(), reason="the recorded answers in ../shared/oracles are absent")


def rows(name):
    """The rows of a JSON Lines table; none where the folder is absent."""
    if not ORACLES.is_dir():
        return []
    with (gzip.open if name.endswith(".gz") else open)(ORACLES / name, "rt") as file:
        return [json.loads(line) for line in file]


def files(pattern):
    return sorted(ORACLES.glob(pattern))
