"""Timing and memory helpers. A benchmark module has `def ratios() -> Iterator[Ratio]`."""

import gc
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Ratio:
    """`top / bottom`, both measured in this run, against a target."""

    what: str
    top: float
    bottom: float
    at_least: float | None = None
    at_most: float | None = None
    unit: str = "s"

    @property
    def value(self) -> float:
        return self.top / self.bottom

    @property
    def holds(self) -> bool:
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )


def seconds(work: Callable[[], object], repeat: int = 5, number: int = 1) -> float:
    """The least time that one call took, over `repeat` batches of `number` calls."""
    times = []
    for _ in range(repeat):
        gc.collect()
        start = time.perf_counter()
        for _ in range(number):
            work()
        times.append((time.perf_counter() - start) / number)
    return min(times)


def growth(work: Callable[[T], object], long: T, short: T, repeat: int = 5) -> tuple[float, float]:
    """The time of `work` on an input and on one a tenth as long.

    The two take turns, and the short one runs in batches of ten, so that both meet the same noise.
    """
    work(short)
    rounds = [(seconds(lambda: work(long), 1), seconds(lambda: work(short), 1, 10)) for _ in range(repeat)]
    return min(time for time, _ in rounds), min(time for _, time in rounds)


def peak_bytes(work: Callable[[], object]) -> int:
    gc.collect()
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
