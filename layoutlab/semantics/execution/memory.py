"""One address space of bytes. Each array, or endless stretch of generated values, has a region of its own.

Region 3 starts at address `3 << 44`, so the high bits of an address say whose it is even when it has run off either
end, and `%x + 7` for f32 is `(3 << 44) + 28`.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from layoutlab.errors import Error, Unsupported
from layoutlab.ir.types import Scalar, Type
from layoutlab.semantics.execution.numbers import Array, dtype_of

REGION_BITS = 44
PAGE_BITS = 8
MAX_GENERATED_BYTES = 1 << 27
_FEW = 1024

Contents = Callable[[Array, Type], Array]
"""The values that generated memory starts with, from the addresses and the element type."""


class Fault(Error):
    """A bad access, by the element at `position` among those accessed."""

    def __init__(self, cause: str, position: int) -> None:
        super().__init__(cause)
        self.position = position


class Region:
    """`data` holds the bytes, and `writers` for each byte a mark of the last program that wrote it, or 0."""

    def __init__(self, name: str, element: Type, data: Array) -> None:
        self.name = name
        self.element = element
        self.size = dtype_of(element).itemsize
        self.data = data
        self.writers = np.zeros(len(data), np.uint8)
        self.base = 0

    def slots(self, offsets: Array, size: int) -> Array:
        """Where in `data` the items of `size` bytes at these byte offsets are."""
        if offsets.min() < 0 or offsets.max() > len(self.data) - size:
            position = int(np.argmax((offsets < 0) | (offsets > len(self.data) - size)))
            index, count = offsets[position] // self.size, len(self.data) // self.size
            raise Fault(f"index {index} of {self.name}, out of bounds of its {count} elements", position)
        return offsets

    def cells(self, offsets: Array, dtype: np.dtype[Any]) -> tuple[Array, Array, Array]:
        """The data and the marks as items of `dtype`, and the indices in them of these byte offsets."""
        size = dtype.itemsize
        if (misaligned := offsets & (size - 1)).any():
            position = int(np.argmax(misaligned != 0))
            raise Fault(f"byte {offsets[position]} of {self.name}, which is not a multiple of {size}", position)
        indices = self.slots(offsets, size) >> (size.bit_length() - 1)
        whole = len(self.data) // size * size
        return self.data[:whole].view(dtype), self.writers[:whole].view(f"u{size}"), indices

    def written(self) -> Array:
        """The indices of the elements that were written."""
        return np.flatnonzero(self.writers.view(f"u{self.size}"))

    def at(self, indices: Array) -> Array:
        data, _, cells = self.cells(indices * self.size, dtype_of(self.element))
        return data[cells]


class GeneratedRegion(Region):
    """Memory without bounds. A page gets its contents when it is first touched."""

    def __init__(self, name: str, element: Type, contents: Contents) -> None:
        super().__init__(name, element, np.zeros(0, np.uint8))
        self.contents = contents
        self.pages = np.zeros(0, np.int64)
        self.reach = (0, 0)
        """The bytes touched so far lie between these offsets."""
        self._order = self._sorted = self.pages

    def slots(self, offsets: Array, size: int) -> Array:
        self.reach = min(self.reach[0], int(offsets.min())), max(self.reach[1], int(offsets.max()) + size)
        pages = offsets >> PAGE_BITS
        if len(pages) < _FEW:
            starts = self._starts(pages)
        else:  # neighbours are mostly on one page, so look each run of them up once
            firsts = np.flatnonzero(np.concatenate([[True], pages[1:] != pages[:-1]]))
            starts = np.repeat(self._starts(pages[firsts]), np.diff(firsts, append=len(pages)))
        return starts | offsets & ((1 << PAGE_BITS) - 1)

    def _starts(self, pages: Array) -> Array:
        """Where in `data` these pages are."""
        found = np.searchsorted(self._sorted, pages)
        missing = pages[self._sorted.take(found, mode="clip") != pages] if len(self.pages) else pages
        if len(missing):
            self._add(np.unique(missing))
            found = np.searchsorted(self._sorted, pages)
        return self._order[found] << PAGE_BITS

    def _add(self, pages: Array) -> None:
        start, end = len(self.pages) << PAGE_BITS, (len(self.pages) + len(pages)) << PAGE_BITS
        if end > MAX_GENERATED_BYTES:
            raise Unsupported(f"the run touches more than the limit of {MAX_GENERATED_BYTES} bytes of {self.name}")
        if end > len(self.data):
            room = np.zeros(2 * end - len(self.data), np.uint8)
            self.data, self.writers = np.concatenate([self.data, room]), np.concatenate([self.writers, room])
        addresses = self.base + (pages[:, None] << PAGE_BITS) + np.arange(0, 1 << PAGE_BITS, self.size)
        self.data[start:end] = self.contents(addresses.ravel(), self.element).view(np.uint8)
        self.pages = np.concatenate([self.pages, pages])
        self._order = np.argsort(self.pages, kind="stable")  # fast where pages come nearly in order
        self._sorted = self.pages[self._order]

    def at(self, indices: Array) -> Array:
        """Looking is no access of the run's, so `reach` stays."""
        reach, values = self.reach, super().at(indices)
        self.reach = reach
        return values

    def written(self) -> Array:
        page, within = np.divmod(super().written(), (1 << PAGE_BITS) // self.size)
        return np.sort(self.pages[page] * ((1 << PAGE_BITS) // self.size) + within)


class Memory:
    """With `elsewhere`, addresses that belong to no argument hold generated bytes too."""

    def __init__(self, elsewhere: Contents | None = None) -> None:
        self.regions: dict[int, Region] = {}
        self.allocated = 0
        self._count = 0
        if elsewhere:
            self.regions[0] = GeneratedRegion("memory", Scalar("i8"), elsewhere)

    def add(self, region: Region) -> int:
        """The address that `region` gets."""
        self._count += 1
        self.regions[self._count] = region
        region.base = self._count << REGION_BITS
        return region.base

    def free(self, address: int) -> None:
        if region := self.regions.pop(region_number(address), None):
            self.allocated -= len(region.data) // region.size

    def cells(self, addresses: Array, dtype: np.dtype[Any]) -> Iterator[tuple[Any, Array, Array, Array]]:
        """For each region that these flat addresses fall in: which of them do, and `Region.cells` for those."""
        if not len(addresses):
            return
        first, last = region_number(int(addresses.min())), region_number(int(addresses.max()))
        for number in [first] if first == last else np.unique(region_number(addresses)).tolist():
            part: Any = slice(None) if first == last else region_number(addresses) == number
            try:
                if number not in self.regions:
                    raise Fault(f"address {int(addresses[part][0]):#x}, out of bounds of every array", 0)
                region = self.regions[number]
                yield part, *region.cells(addresses[part] - region.base, dtype)
            except Fault as fault:
                raise Fault(fault.cause, int(np.arange(len(addresses))[part][fault.position])) from None


def region_number(address: Any) -> Any:
    return (address + (1 << REGION_BITS - 1)) >> REGION_BITS
