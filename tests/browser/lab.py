"""Starts a JupyterLab that keeps to this machine, and runs notebooks in it through a browser.

with running_lab(sys.executable, folder) as lab:
    first, second = lab.run(page, "import layoutlab as ll", "ll.stepper()")
    expect(second).to_contain_text("Run")
"""

import json
import os
import secrets
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import nbformat

PATIENCE = 120
"""Seconds to wait for any one condition. Only a failing test waits that long."""

_CONFIG = {
    "ServerApp": {
        "ip": "127.0.0.1",
        "open_browser": False,
        "allow_root": True,
        "terminals_enabled": False,
    },
    "LanguageServerManager": {"autodetect": False},
    "LabApp": {
        "open_browser": False,
        "expose_app_in_browser": True,
        "news_url": None,
        "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        "extension_manager": "readonly",
    },
}
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "apputils-extension/themes": {"adaptive-theme": True},  # so that page.emulate_media(color_scheme=) switches it
    "extensionmanager-extension/plugin": {"enabled": False},
    "notebook-extension/tracker": {"windowingMode": "none"},  # cells out of sight are drawn too
}
_KERNEL_IS_READY = """name => {
    const panel = window.jupyterapp?.shell.currentWidget;
    const kernel = panel?.context?.path === name && panel.context.isReady && panel.sessionContext.session?.kernel;
    return kernel && kernel.connectionStatus === "connected" && kernel.status === "idle";
}"""


@contextmanager
def watched_page(browser, **options):
    """A page whose console errors, uncaught exceptions and requests to other hosts fail the test when it closes."""
    context = browser.new_context(**{"viewport": {"width": 1400, "height": 1000}} | options)
    context.set_default_timeout(PATIENCE * 1000)
    page, faults = context.new_page(), []

    def refuse(route):
        faults.append(f"request to {route.request.url}")
        route.abort()

    context.route(_is_outside, refuse)
    page.on("pageerror", lambda error: faults.append(f"uncaught: {error.stack or error}"))
    page.on("console", lambda line: line.type == "error" and faults.append(f"{line.text} at {line.location['url']}"))
    try:
        yield page
        seen = list(faults)
    finally:
        context.close()
    assert not seen, "\n".join(seen)


def _is_outside(url):
    return urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname != "127.0.0.1"


@dataclass
class Lab:
    url: str
    token: str
    folder: Path

    def open(self, page, name):
        """Open a notebook of the folder in a workspace of its own, and wait for its kernel."""
        page.goto(f"{self.url}lab/workspaces/{secrets.token_hex(4)}/tree/{name}?token={self.token}")
        page.wait_for_function(_KERNEL_IS_READY, arg=name, polling=100)

    def run(self, page, *cells):
        """Run these cells as a new notebook, and return a locator for the output of each."""
        name = f"{secrets.token_hex(4)}.ipynb"
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel)
        nbformat.write(notebook, self.folder / name)
        self.open(page, name)
        command(page, "notebook:run-all-cells")
        return [page.locator(".jp-CodeCell").nth(at).locator(".jp-OutputArea") for at in range(len(cells))]


def command(page, name, **arguments):
    """Run one of JupyterLab's commands to its end."""
    script = "async ([name, args]) => { await window.jupyterapp.commands.execute(name, args); }"
    page.evaluate(script, [name, arguments])


@contextmanager
def running_lab(python, folder, arguments=("-m", "jupyterlab")):
    """JupyterLab on `folder`, on a free loopback port and with a token. `arguments` are what `python` is run with."""
    with tempfile.TemporaryDirectory() as scratch:
        home, token = Path(scratch), secrets.token_hex(16)
        environment = _environment(home, python) | {"JUPYTER_TOKEN": token, "JUPYTER_PORT": str(_free_port())}
        with open(home / "log", "w") as log:
            server = subprocess.Popen(
                [python, *arguments], cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        try:
            info = _announced(server, home)
            yield Lab(info["url"], token, Path(info["root_dir"]))
        finally:
            server.terminate()  # the server ends its own kernels
            try:
                server.wait(PATIENCE)
            finally:
                server.kill()


def _environment(home, python):
    """Folders of its own for all that Jupyter reads and writes, so that the user's settings play no part."""
    files = {home / "config" / "jupyter_server_config.json": _CONFIG}
    files |= {home / "settings" / "@jupyterlab" / f"{key}.jupyterlab-settings": to for key, to in _SETTINGS.items()}
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content))
    return os.environ | {
        "PATH": f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}",
        "IPYTHONDIR": str(home / "ipython"),
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
        "JUPYTERLAB_SETTINGS_DIR": str(home / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(home / "workspaces"),
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    }


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _announced(server, home):
    """What the server writes about itself when it starts to serve. It has moved to another port if ours was taken."""
    deadline = time.monotonic() + PATIENCE
    while server.poll() is None and time.monotonic() < deadline:
        try:
            info = json.loads((home / "runtime" / f"jpserver-{server.pid}.json").read_text())
            socket.create_connection(("127.0.0.1", info["port"])).close()
        except (OSError, ValueError):
            time.sleep(0.05)
        else:
            return info
    raise AssertionError(f"JupyterLab did not start:\n{(home / 'log').read_text()}")
