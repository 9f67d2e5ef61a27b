"""The browser's half, put together from `static/`: as a widget's module, and as a page that stands alone."""

import json
import re
from functools import cache
from html import escape
from importlib.resources import files

from layoutlab.views.explorer.packing import Json

_STATIC = files(__package__) / "static"
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";\n', re.M)
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; }}
body {{ max-width: 1400px; margin: 12px auto; padding: 0 12px; }}
{style}</style>
</head>
<body>
<noscript><pre>{text}</pre></noscript>
<script type="application/json" id="state">{state}</script>
<script type="module">
{script}
showSaved(document.body, JSON.parse(document.getElementById("state").textContent));
</script>
</body>
</html>
"""


@cache
def script() -> str:
    """`main.js` after all that it imports, as one module: a widget has no files to import from."""
    sources: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in sources:
            source = (_STATIC / name).read_text(encoding="utf-8")
            for imported in _IMPORT.findall(source):
                add(imported)
            sources[name] = _IMPORT.sub("", source)

    add("main.js")
    return "\n".join(sources.values())


def style() -> str:
    return (_STATIC / "explorer.css").read_text(encoding="utf-8")


def page(state: Json, text: str) -> str:
    """`state` has the widget's traits, and `text` is for a reader without JavaScript."""
    data = json.dumps(state, separators=(",", ":")).replace("<", r"\u003c")
    title = escape(f"{state['scene']['title']} · layoutlab")
    return _PAGE.format(policy=_POLICY, title=title, style=style(), text=escape(text), state=data, script=script())
