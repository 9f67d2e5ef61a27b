"""Miscompiles: inputs that hide one and show one, and a repair. Each answer is tried on the compiler's real output."""

import re
from collections.abc import Sequence
from typing import TypeGuard

import numpy as np
from numpy.typing import NDArray

from layoutlab.course.answers import texts, unexpected, whole_numbers
from layoutlab.errors import Error
from layoutlab.semantics.checking import Verdict, check
from layoutlab.semantics.loading import example, parse

_LLVM22_ADDRESS = ("s0 mod 16", "(s0 floordiv 16) * 8")


def hide_the_bug(answer: object) -> str:
    rows = answer.tolist() if isinstance(answer, np.ndarray) else answer
    if not (_is_four(rows) and all(_is_four(row) and all(map(_is_small, row)) for row in rows)):
        raise unexpected(answer, "a 4x4 array of whole numbers between -1000 and 1000")
    b = np.array(rows, np.float32)
    if not b.all():
        raise Error(f"Your B is zero at {tuple(np.argwhere(b == 0)[0].tolist())}, and no element may be.")
    verdict = _llvm15_on(b)
    if not verdict.agrees:
        raise Error(f"That B shows the bug: with the identity for A, {verdict.reason}. LLVM 15 uses B.T in place of B.")
    return "It is its own transpose, so it doesn't matter which way round it is read. Test with untidy inputs."


def show_the_bug(answer: object) -> str:
    element = whole_numbers(answer, "a pair (row, column)", 2)
    if not all(0 <= coordinate < 4 for coordinate in element):
        raise Error(f"B has no element {element}: its rows and columns run from 0 to 3.")
    b = np.zeros((4, 4), np.float32)
    b[element] = 1
    if _llvm15_on(b).agrees:
        raise Error(f"Both modules put the 1 at {element}. A transpose leaves the diagonal where it is.")
    return f"The 1 should come out at {element}, and LLVM 15's code puts it at {element[::-1]}."


def mend_the_addresses(answer: object) -> str:
    address = texts(answer, f"two texts, such as {_LLVM22_ADDRESS}", 2)
    maps = {f"-> ({old})": f"-> ({new})" for old, new in zip(_LLVM22_ADDRESS, address, strict=True)}
    mended = re.sub("|".join(map(re.escape, maps)), lambda found: maps[found[0]], str(example("llvm22_after")))
    try:
        module = parse(mended)
    except Error as error:
        raise Error(f"MLIR can't read that: {error.cause}. Use s0, numbers, +, *, mod and floordiv.") from error
    verdict = check(example("llvm22_before"), module)
    if not verdict.agrees:
        raise Error(
            f"The check says {verdict.status}: {verdict.reason}. Each eight lanes point at one tile. The tiles must be "
            "A's top left, bottom left, top right and bottom right, and memory holds A transposed."
        )
    return f"The mended module is {verdict.status} against the original."


def _llvm15_on(b: NDArray[np.float32]) -> Verdict:
    inputs = [np.eye(4, dtype=np.float32), b, np.zeros((4, 4), np.float32)]
    return check(example("llvm15_before"), example("llvm15_after"), args=inputs)


def _is_four(items: object) -> TypeGuard[Sequence[object]]:
    return isinstance(items, list | tuple) and len(items) == 4


def _is_small(number: object) -> bool:
    return isinstance(number, int | float) and number in range(-1000, 1001)


EXERCISES = (hide_the_bug, show_the_bug, mend_the_addresses)
