"""Hovering over a 256x256 explorer in Chromium, against one frame of a 60 Hz display.

A hover is timed in the page, from the pointer's event until the readout is laid out and every canvas is drawn: reading
a pixel back makes the browser finish the drawing that it would otherwise put off.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import layoutlab as ll
from benchmarks.measure import Ratio

FRAME = 1 / 60
HOVERS = 100
MMA = "#ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [2, 2], instrShape = [16, 8]}>"
BLOCKED = "#ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>"
SHARED = "#ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]}>"
CASES = {
    "an element": ((MMA,), "Tensor"),
    "a lane": ((MMA,), "Hardware"),
    "a lane, with two layouts": ((MMA, BLOCKED), "Hardware, first"),
    "an element, with banks": ((BLOCKED, SHARED), "Tensor"),
}
_HOVER = """async (canvas, count) => {
    const box = canvas.getBoundingClientRect(), readout = document.querySelector(".llx-readout");
    const times = [], said = new Set();
    for (let at = 0; at < count; at++) {
        await new Promise(requestAnimationFrame);
        const clientX = box.left + box.width * (at * 0.618 % 1), clientY = box.top + box.height * (at + 0.5) / count;
        const start = performance.now();
        canvas.dispatchEvent(new PointerEvent("pointermove", {clientX, clientY}));
        readout.offsetHeight;
        for (const each of document.querySelectorAll("canvas")) each.getContext("2d").getImageData(0, 0, 1, 1);
        times.push((performance.now() - start) / 1000);
        said.add(readout.textContent);
    }
    return [times, said.size];
}"""


def ratios() -> Iterator[Ratio]:
    with sync_playwright() as playwright, TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, path = browser.new_page(viewport={"width": 1100, "height": 1400}), Path(folder, "explorer.html")
        for what, (texts, pane) in CASES.items():
            ll.explore(*texts, shape=(256, 256)).save(path)
            page.goto(path.as_uri())
            canvas = page.get_by_role("region", name=pane, exact=True).locator("canvas")
            times, readouts = canvas.evaluate(_HOVER, HOVERS)
            if readouts != HOVERS:
                raise RuntimeError(f"{HOVERS} hovers gave only {readouts} different readouts")
            slow = quantiles(times, n=10)[-1]
            yield Ratio(f"hover {what} at 256x256, 90th percentile / one frame", slow, FRAME, at_most=1)
