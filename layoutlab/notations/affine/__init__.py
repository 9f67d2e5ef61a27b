"""MLIR affine maps as layouts, and back.

    affine_map<(register, lane) -> (lane floordiv 4, 2 * (lane mod 4) + register)>      on shape (8, 8)

A map's dimensions and symbols are the inputs, by name, and its results are the coordinate. It says nothing of sizes,
so they are worked out: `lane` is a warp, and `register` counts up for as long as the coordinate stays in the shape,
which makes 2. A name can also carry its size, as in `register.2`: to MLIR that is one more identifier.
"""

from layoutlab.algebra.layout import Layout
from layoutlab.algebra.maps import Shape
from layoutlab.errors import Error, Place
from layoutlab.ir.affine import AffineMap
from layoutlab.notations.slots import WARP_SIZE


def to_layout(
    affine_map: AffineMap, shape: Shape | None, kind: str | None, warp_size: int | None, place: Place | None
) -> Layout:
    from layoutlab.notations.affine.reading import read  # loads sympy

    try:
        return read(affine_map, shape, kind, warp_size or WARP_SIZE)
    except Error as error:
        raise type(error)(error.cause, place) from None
