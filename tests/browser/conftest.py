"""A real browser with one tab, which a module's tests share because each new one costs a process."""

import os
import shutil

import pytest
from playwright.sync_api import Error as BrowserError, expect, sync_playwright

from tests.browser.lab import PATIENCE, new_page, watched

_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # no other host can be reached
    "--disable-gpu",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup",  # the address bar's own pages are slow to load
]

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")  # Playwright holds the thread's event loop, which notebook tests need back
def tab():
    with sync_playwright() as playwright:
        try:
            chromium = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=_FLAGS, timeout=PATIENCE * 1000
            )
        except BrowserError as error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(
                "no browser: install your system's chromium, or run `.venv/bin/playwright install chromium` "
                f"({error.message.splitlines()[0]})"
            )
        yield new_page(chromium)
        chromium.close()


@pytest.fixture
def page(tab):
    """The tab, failing the test on a console error, an uncaught exception or a request to another host."""
    tab.emulate_media(color_scheme="light")
    tab.mouse.move(0, 0)
    with watched(tab):
        yield tab
