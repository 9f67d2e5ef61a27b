"""Translating between notations. An answer must be in the notation asked for, and is compared as a layout."""

from layoutlab.algebra.layout import Layout
from layoutlab.algebra.symbols import lane, register
from layoutlab.course.answers import a_layout, same_layout, text, unexpected
from layoutlab.errors import Error
from layoutlab.hardware.instructions import instruction
from layoutlab.notations import cute
from layoutlab.notations.reading import layout


def blocked_as_affine_map(answer: object) -> str:
    def dealt(row: object, column: object) -> Layout:
        return Layout.from_exprs([row, column], register=4, lane=32)

    written = _written(answer, "->", "the text of an affine_map")
    if "lane" not in written or "register" not in written:
        raise Error("Call the map's dimensions `register` and `lane`, so that it says which is which.")
    mistakes = {
        dealt(lane % 8, 4 * (lane // 8) + register): "That is order = [0, 1]; with [1, 0] the lanes go across first.",
        dealt(lane // 4, lane % 4 + 4 * register): "sizePerThread = [1, 4] gives a lane four neighbouring columns.",
    }
    same_layout(a_layout(written, (8, 16), lane=32), dealt(lane // 4, 4 * (lane % 4) + register), mistakes)
    return "The lane picks a row and a group of four columns, and the register one of the four."


def operand_b_in_cute(answer: object) -> str:
    mma = instruction("mma.m16n8k16.f32.f16.f16.f32")
    strides = cute.parse(text(answer, "the text of a CuTe layout"))
    mistakes = {
        _thread_value("((4,8),(2,2)):((16,1),(8,64))"): (
            "Your strides count row-major. CuTe counts column-major: here a row down is 1, and a column across is 16."
        ),
        _thread_value("((8,4),(2,2)):((16,2),(1,8))"): "The fastest digit comes first, and that is lane % 4.",
        mma.c: "That is the layout of C, where a lane's pair lies along a row. In B it lies down a column.",
    }
    same_layout(a_layout(_thread_value(strides), (16, 8), register=4, lane=32), mma.b, mistakes)
    return "CuTe's own atom has other strides for the same fragment, because it takes B's shape as (n, k)."


def cute_as_blocked(answer: object) -> str:
    def dealt(row: object, column: object) -> Layout:
        return Layout.from_exprs([row, column], register=8, lane=32)

    expected = dealt(8 * (lane % 2) + register, lane // 2)
    mistakes = {
        expected.transpose(): "CuTe counts column-major, so a stride of 1 runs down a column, not along a row.",
        dealt(8 * (lane // 16) + register, lane % 16): "The sizes are right; `order` should put the rows first.",
    }
    given = a_layout(_written(answer, ".blocked", "the text of a #ttg.blocked encoding"), (16, 16), lane=32, warp=1)
    same_layout(given, expected, mistakes)
    return "A lane takes half a column, which suits a column-major array."


def _written(answer: object, mark: str, wanted: str) -> str:
    """Text that has the `mark` of its notation."""
    if mark not in (written := text(answer, wanted)):
        raise unexpected(answer, wanted)
    return written


def _thread_value(strides: object) -> Layout:
    return layout(strides, shape=(16, 8), kind="thread_value")


EXERCISES = (blocked_as_affine_map, operand_b_in_cute, cute_as_blocked)
