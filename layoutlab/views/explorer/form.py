"""The paste box: what its fields say at first, and the layouts that they spell after an edit.

Every field is text, as the browser holds it: `texts` and `kinds` (two of each), `shape`, `warp_size`, `element`, `op`.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from layoutlab.algebra import arguments
from layoutlab.algebra.layout import Layout
from layoutlab.algebra.maps import Shape
from layoutlab.errors import Error
from layoutlab.hardware.elements import bits_of
from layoutlab.notations.reading import layout
from layoutlab.text import clean
from layoutlab.views.explorer.packing import Json
from layoutlab.views.holders import Holders

EXAMPLE = (
    "#blocked = #ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [8, 4], warpsPerCTA = [2, 1], order = [1, 0]}>\n"
    "tensor<16x16xf16, #blocked>"
)
USUAL_ELEMENT = "f16"

_LONGEST_TEXT = 2000  # of a layout that was given as an object
_TYPE = re.compile(r"^[^\n/]*?\b(?:tensor|memdesc|memref|vector)\s*+<(?:\d++x)++(!tt\.ptr|\w++)", re.M)
_KINDS = {"threads": "thread_value", "memory": "shared", "map": ""}

Given = tuple[Layout | None, ...]
"""For each box, the layout that was passed as an object. It stands while the box is left as it opened."""


class FieldError(Error):
    """An error that belongs beside one field: "text0", "text1" or "shape"."""

    def __init__(self, field: str, error: Error) -> None:
        super().__init__(error.cause, error.place)
        self.field = field


def opening(
    things: Sequence[Any], shape: Any, kind: Any, warp_size: Any, element: Any, op: Any
) -> tuple[Json, Given, tuple[Layout, ...]]:
    """The fields for the arguments of `explore`, which of them were objects, and the layouts."""
    if element is not None:
        bits_of(element)
    if op is not None and (not isinstance(op, str) or op not in ("ld", "st")):
        raise Error(f'op is "ld" or "st", not {op!r:.80}')
    sizes = None if shape is None else arguments.shape(shape)
    texts, kinds, lanes = ["", ""], ["", ""], warp_size
    given: list[Layout | None] = [None, None]
    layouts: list[Layout] = []
    for box, thing in enumerate(things):
        options = {} if isinstance(thing, Layout) else {"kind": kind, "warp_size": warp_size}
        if layouts and sizes is None and isinstance(thing, str):
            found = _leniently(thing, _tensor_shape(layouts[0]), **options)
        else:
            found = layout(thing, sizes, **options)
        layouts.append(found)
        if isinstance(thing, str):
            texts[box], kinds[box] = clean(thing), kind or ""
        else:
            given[box], (texts[box], kinds[box]) = found, _spelling(found)
            if kinds[box] == "thread_value" and found.inputs.get("lane", 32) != 32:
                lanes = found.inputs["lane"]
    fields = {
        "texts": texts,
        "kinds": kinds,
        "shape": "x".join(map(str, sizes or (given[0] and _tensor_shape(given[0])) or ())),
        "warp_size": str(lanes or ""),
        "element": element or "",
        "op": op or "ld",
    }
    return fields, tuple(given), tuple(layouts)


def _tensor_shape(found: Layout) -> Shape | None:
    """The shape that a layout lends to text. An index layout's is only the range of its values."""
    return None if Holders(found).kind == "map" else found.shape


def _leniently(text: str, shape: Shape | None, **options: Any) -> Layout:
    """A type in the text overrides `shape`, which may be left over from earlier text."""
    if shape is not None and _TYPE.search(clean(text)):
        with suppress(Error):
            return layout(text, shape, **options)
        shape = None
    return layout(text, shape, **options)


def _spelling(given: Layout) -> tuple[str, str]:
    """Text that reads back as the layout, and its kind; or no text, where no notation has a short one."""
    holders = Holders(given)
    holders.check_size()
    for notation, kind in (("triton", ""), ("cute", _KINDS[holders.kind]), ("mlir", "")):
        with suppress(Error):
            text = given.to(notation)
            shape, lanes = _tensor_shape(given), given.inputs.get("lane") if kind else None
            if len(text) <= _LONGEST_TEXT and layout(text, shape, kind=kind or None, warp_size=lanes) == given:
                return text, kind
    return "", ""


def read(fields: Mapping[str, Any], opened: Mapping[str, Any], given: Given) -> tuple[Layout, ...]:
    """The layouts in the boxes. The second takes the shape of the first."""
    layouts: list[Layout] = []
    shape, lanes = _shape(fields["shape"]), int(fields["warp_size"] or 0) or None
    for box, (text, kind) in enumerate(zip(fields["texts"], fields["kinds"], strict=True)):
        if (standing := given[box]) and _is_as_opened(fields, opened, box):
            layouts.append(standing)
        elif text.strip():
            lent = _tensor_shape(layouts[0]) if layouts else None
            try:
                layouts.append(_leniently(text, lent or shape, kind=kind or None, warp_size=lanes))
            except Error as error:
                raise FieldError(f"text{box}", error) from None
    if not layouts:
        raise FieldError("text0", Error("paste a layout here, in Triton's, Gluon's, CuTe's, MLIR's or IREE's notation"))
    return tuple(layouts)


def _is_as_opened(fields: Mapping[str, Any], opened: Mapping[str, Any], box: int) -> bool:
    """A layout that has no text can't be read again, so only new text replaces it."""
    if not opened["texts"][box]:
        return not fields["texts"][box].strip()
    same_box = all(fields[key][box] == opened[key][box] for key in ("texts", "kinds"))
    return same_box and all(fields[key] == opened[key] for key in ("shape", "warp_size"))


def _shape(text: str) -> Shape | None:
    sizes = text.strip().strip("()[],")
    if not sizes:
        return None
    if not re.fullmatch(r"\s*+[0-9]{1,18}+(?:\s*+[x×,]\s*+[0-9]{1,18}+)*+\s*+", sizes):
        raise FieldError("shape", Error(f"a shape looks like 16x16, not {text[:60]!r}"))
    return tuple(map(int, re.findall(r"[0-9]+", sizes)))


def element_of(fields: Mapping[str, Any]) -> str:
    """The chosen element type, or else that of a type in the text."""
    named = (match[1] for text in fields["texts"] for match in _TYPE.finditer(clean(text)))
    for name in (fields["element"], *named):
        with suppress(Error):
            bits_of(name)
            return name
    return USUAL_ELEMENT
