"""An error that is within the allowance element by element, but always one way.

    before   1.00  2.50  -3.00  0.75
    after    1.01  2.52  -3.02  0.76        each could be a rounding; that all are further from zero could not

Roundings err both ways, so their mean shrinks as elements are added, and a bias stays. It counts if the signs of the
errors are too lopsided to be chance, and their mean is more than the first function's own roundings can cause.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from layoutlab.semantics.execution.numbers import Array

_SIGMAS = 4
_MARGIN = 2


class Sample(NamedTuple):
    """Elements of one output on one launch. `disturbed` gives `before` again, under each of some slight errors."""

    before: Array
    after: Array
    disturbed: Callable[[], Iterable[Array]]


def bias(samples: Sequence[Sample], least: float) -> str | None:
    """In words, the way in which `after` errs. A mean of `least`, relative to each value, is too small to count."""
    before, firsts = np.unique(np.concatenate([one.before for one in samples]), return_index=True)
    errors = np.concatenate([one.after for one in samples])[firsts] / before - 1  # equal values err alike: take one
    if not (count := np.count_nonzero(errors)):
        return None
    usual = np.median(np.abs(errors[errors != 0]))
    ways = {("further from zero", "nearer to zero"): 1, ("greater", "less"): np.sign(before)}
    for words, way in ways.items():
        balance, mean = np.sum(np.sign(errors) * way), _mean(errors * way, 4 * usual)
        if abs(balance) <= _SIGMAS * np.sqrt(count) or abs(mean) <= least:
            continue
        runs = (
            np.concatenate(run)[firsts] / before - 1 for run in zip(*(one.disturbed() for one in samples), strict=True)
        )
        if all(abs(mean) > _MARGIN * abs(_mean(run * other, 256 * usual)) for run in runs for other in ways.values()):
            share = (count + abs(int(balance))) // 2
            return f"{share:,} of the {count:,} values that differ are {words[int(balance < 0)]}, which is no rounding"
    return None


def _mean(errors: Array, most: float) -> float:
    """Where terms cancel, a relative error can be of any size; such an element must not outweigh the rest."""
    return float(np.mean(np.clip(np.nan_to_num(errors), -most, most)))
