"""What a run does where the IR leaves it open.

`execute` always makes the plain choices: undefined values are 0, programs run in order, the last write wins,
asynchronous work finishes at once and floats round to nearest. The checker repeats a run with other choices, to
learn which results depend on them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from layoutlab.ir.types import Type
from layoutlab.semantics.execution.numbers import Array, converted, is_float, scrambled, width
from layoutlab.semantics.execution.rounding import Noise

T = TypeVar("T")
VARIANTS = (1, 2, 3, 4)


@dataclass(frozen=True)
class Choices:
    """`variant` picks undefined values and orders. With `noise`, floats get errors before they are rounded.

    With `is_strict`, what only some GPUs refuse is an error.
    """

    variant: int = 0
    noise: Noise | None = None
    is_strict: bool = False

    @property
    def is_late(self) -> bool:
        """Whether asynchronous work finishes as late as its waits allow."""
        return self.variant != 0

    @property
    def zero_times_poison_is_zero(self) -> bool:
        """It is on a GPU, but LLVM folds `x - x / y * y` to `x % y`. So some runs take each view."""
        return self.variant < 2

    def filler(self, shape: Sequence[int], element: Type) -> Array:
        """Undefined values: zeros; a few small numbers; large ones; very negative ones; NaN or all bits set."""
        if self.variant == 1:
            return converted(5 + np.arange(np.prod(shape, dtype=int)).reshape(shape) % 3 * 2, element)
        large = 224 if is_float(element) else (1 << min(width(element), 20) - 1) - 1
        value = {0: 0, 2: large, 3: -large, 4: np.nan if is_float(element) else -1}[self.variant]
        return np.full(shape, converted(value, element))

    def ordered(self, items: Sequence[T]) -> Sequence[T]:
        if self.variant < 2:
            return items[::-1] if self.variant else items
        return [items[at] for at in np.argsort(scrambled(np.arange(len(items)), self.variant))]
