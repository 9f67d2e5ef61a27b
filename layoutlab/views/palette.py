"""The colours of every picture: the same lane has the same colour everywhere.

A lane's hue is its quad, `lane // 4`, and its shade is `lane % 4`, so the rows of a tensor-core fragment come out as
bands. Lanes 32 to 63 take darker shades of the same hues. Warps, registers and the rest change hue at every step.

>>> colors("lane", 5).tobytes().hex(), colors("warp", 1).tobytes().hex()
('f0ce86', 'eab850')

The hues are Okabe and Ito's, with a violet, moved until neighbours stay apart under all three kinds of dichromacy.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Colors = NDArray[np.uint8]  # the last axis is red, green, blue

COUNT = 64  # colours repeat after this many values
INK = "#1a1a1a"
FAINT_INK = "#555555"
NOTHING = (244, 244, 244)

_HEX_HUES = ("62b0f0", "e29c0c", "38a25f", "c0749f", "f1c608", "0081b8", "d65e00", "7d63e1")
_HUES = np.array([list(bytes.fromhex(hue)) for hue in _HEX_HUES])
_SHADES = np.array(
    [255 - (255 - _HUES) * tint for tint in (0.3, 0.5, 0.72, 1)] + [_HUES * dim for dim in (0.84, 0.7, 0.56, 0.42)]
)
_SHADES = _SHADES.round().astype(np.uint8)
_VALUES = np.arange(COUNT)
_BY_QUAD = _SHADES[_VALUES % 4 + 4 * (_VALUES // 32), _VALUES // 4 % 8]
_BY_STEP = _SHADES[np.array([2, 0, 4, 6, 1, 3, 5, 7])[_VALUES // 8], _VALUES % 8]


def colors(name: str, values: ArrayLike) -> Colors:
    """The colour of each value of the input `name`. A negative value means nothing, and is nearly white."""
    values = np.asarray(values)
    table = np.vstack([_BY_QUAD if name in ("lane", "bank") else _BY_STEP, np.array(NOTHING, np.uint8)])
    return table[np.where(values < 0, COUNT, values % COUNT)]


def is_dark(fill: Colors) -> NDArray[np.bool_]:
    """Where white text has more contrast than black."""
    return (fill / 255) ** 2.2 @ np.array([0.2126, 0.7152, 0.0722]) < 0.19
