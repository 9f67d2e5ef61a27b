import threading
from threading import Event
from types import SimpleNamespace

import pytest

import layoutlab as ll
from layoutlab.semantics import checking
from layoutlab.views.stepper import verdicts
from tests.views.stepper.stepping import LOG, Browser, swaps

PASSED = SimpleNamespace(steps=[SimpleNamespace(status="tested")])


def wait_for_checks():
    for thread in threading.enumerate():
        if thread.name == "layoutlab-verdicts":
            thread.join(120)


@pytest.fixture(autouse=True)
def no_check_outlives_its_test():
    yield
    wait_for_checks()


def test_each_step_gets_its_verdict_and_a_wrong_one_its_counterexample():
    browser = Browser(swaps(), check=True)
    browser.panel()
    assert browser.verdict(1)["status"] in ("tested", "proved")
    assert browser.verdict(2)["status"] == "differs" and "%x" in browser.verdict(2)["text"]


def test_a_bad_dump_is_unknown(tmp_path):
    (tmp_path / "k.log").write_text(LOG)
    browser = Browser(ll.load_log(tmp_path / "k.log"))
    browser.ask("check")
    assert browser.verdict(3)["status"] == "unknown" and "%missing" in browser.verdict(3)["text"]


def test_pages_turn_during_an_endless_check_and_closing_ends_it(monkeypatch):
    started, ended = Event(), Event()

    def endless(steps, progress):
        started.set()
        try:
            while not ended.wait(0.001):
                progress(0, 1)
        finally:
            ended.set()

    monkeypatch.setattr(checking, "check_steps", endless)
    browser = Browser(swaps(), check=True)
    browser.panel()
    assert started.wait(120)
    assert not browser.ask("page", step=2) and browser.widget.step == 2 and not ended.is_set()
    browser.widget.close()
    assert ended.wait(120)


def test_past_the_budget_only_what_is_asked_for_is_checked(monkeypatch):
    trace, checked = swaps(), []
    monkeypatch.setattr(verdicts, "UNASKED_SECONDS", 0)
    monkeypatch.setattr(checking, "check_steps", lambda steps, progress: checked.extend(steps) or PASSED)
    browser = Browser(trace, step=2, check=True)
    browser.panel()
    browser.verdict(2)
    wait_for_checks()
    assert checked == [trace.steps[1]]
    browser.ask("check")
    assert browser.verdict(1)["status"] == "tested"


def test_without_check_nothing_runs():
    browser = Browser(swaps(), check=False)
    browser.panel()
    assert browser.widget._verdicts._thread is None and browser.news.empty()


def test_a_check_that_crashes_is_unknown(monkeypatch):
    monkeypatch.setattr(checking, "check_steps", lambda steps, progress: 1 / 0)
    browser = Browser(swaps())
    browser.ask("check")
    assert browser.verdict(1)["status"] == "unknown" and "ZeroDivisionError" in browser.verdict(1)["text"]
