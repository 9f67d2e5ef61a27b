"""A real browser, and a real JupyterLab for it to visit."""

import os
import shutil
import sys

import pytest
from playwright.sync_api import Error as BrowserError
from playwright.sync_api import expect, sync_playwright

from tests.browser.lab import PATIENCE, running_lab, watched_page

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")  # Playwright holds the thread's event loop, which notebook tests need back
def browser():
    with sync_playwright() as playwright:
        try:
            chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), timeout=PATIENCE * 1000)
        except BrowserError as error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(
                "no browser: install your system's chromium, or run `.venv/bin/playwright install chromium` "
                f"({error.message.splitlines()[0]})"
            )
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A page that fails the test on a console error, an uncaught exception or a request to another host."""
    with watched_page(browser) as page:
        yield page


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A JupyterLab on an empty folder, run by this Python."""
    with running_lab(sys.executable, tmp_path_factory.mktemp("lab")) as lab:
        yield lab
