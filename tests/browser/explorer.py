"""Driving an explorer as a user does: by the pointer's place on a canvas, and by what the page says."""

import json
import re

from playwright.sync_api import expect

_SWEEP = """(canvas, [rows, columns]) => {
    const readout = canvas.closest(".llx-stage").querySelector(".llx-readout");
    readout.style.display = "none";  // or the browser lays it out again for every cell
    const box = canvas.getBoundingClientRect();
    const texts = (node, name) => [...node.querySelectorAll(`.llx-${name}`)].map((each) => each.textContent);
    const readings = Array.from({length: rows * columns}, (_, at) => {
        const clientX = box.left + (at % columns + 0.5) * box.width / columns;
        const clientY = box.top + (Math.floor(at / columns) + 0.5) * box.height / rows;
        canvas.dispatchEvent(new PointerEvent("pointermove", {clientX, clientY}));
        const names = ["headline", "holder", "copies", "formula", "detail"];
        return Object.fromEntries(names.map((name) => [name, texts(readout, name)]));
    });
    readout.style.display = "";
    return JSON.stringify(readings);
}"""
_COLOURS = """(canvas, [rows, columns, x, y]) => {
    const {width, height} = canvas, {data} = canvas.getContext("2d").getImageData(0, 0, width, height);
    return JSON.stringify(Array.from({length: rows * columns}, (_, at) => {
        const across = Math.floor((at % columns + x) * width / columns);
        const down = Math.floor((Math.floor(at / columns) + y) * height / rows);
        return [...data.slice(4 * (down * width + across), 4 * (down * width + across + 1))];
    }));
}"""


def blocked(size, threads, warps, order=(1, 0)):
    lists = dict(sizePerThread=size, threadsPerWarp=threads, warpsPerCTA=warps, order=order)  # noqa: C408
    return "#ttg.blocked<{" + ", ".join(f"{key} = {list(value)}" for key, value in lists.items()) + "}>"


def open_saved(page, widget, folder):
    widget.save(folder / "explorer.html")
    page.goto((folder / "explorer.html").as_uri())
    expect(page.locator(".llx-headline")).to_be_visible()


def pane(scope, title):
    return scope.get_by_role("region", name=title, exact=True)


def canvas(scope, title):
    return pane(scope, title).locator("canvas")


def middle(target, cell, grid):
    """The middle of (row, column) in a whole grid of (rows, columns), as Playwright's `position`."""
    box = target.bounding_box()
    return {"x": (cell[1] + 0.5) * box["width"] / grid[1], "y": (cell[0] + 0.5) * box["height"] / grid[0]}


def hover(target, cell, grid):
    target.hover(position=middle(target, cell, grid))


def sweep(target, grid):
    """The readout over every cell, row by row. Each formula that it works out must be true."""
    readings = json.loads(target.evaluate(_SWEEP, grid))  # far cheaper than Playwright's own encoding
    for line in {line for reading in readings for line in reading["formula"]}:
        check_arithmetic(line)
    return readings


def check_arithmetic(line):
    if match := re.fullmatch(r"\w+ = [^=]+ = ([-+*/%^() \d]+) = (\d+)", line):
        assert eval(match[1]) == int(match[2]), line  # noqa: S307 (digits and operators alone)
    else:
        assert line.count(" = ") <= 2 or "table0[" in line, f"a name is left in {line}"


def colours(target, grid, within=(0.2, 0.25)):
    """Red, green, blue and alpha at the same place within every cell, clear of its label."""
    return json.loads(target.evaluate(_COLOURS, [*grid, *within]))


def lit(target, grid):
    return {divmod(at, grid[1]) for at, colour in enumerate(colours(target, grid)) if colour[3] == 255}
