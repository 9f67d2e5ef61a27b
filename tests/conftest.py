import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from tests.oracles import EVERYTHING

os.environ.setdefault("MPLBACKEND", "Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40 if EVERYTHING else 20,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def no_solver(monkeypatch):
    """For tests of what runs show, on rewrites that the solver would settle first."""
    questions = "layoutlab.semantics.checking.symbolic.questions.Questions"
    monkeypatch.setattr(f"{questions}.proof", lambda self: None)
    monkeypatch.setattr(f"{questions}.separating", lambda self, trial: ())


def pytest_collection_finish():
    """What has been imported lives to the end, so the garbage collector needn't search it again and again."""
    gc.freeze()
