"""Cuts a compilation down for as long as the same pass still differs on it."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple, Protocol

from benchmarks.hunt.compilations import Compilation


class Cuttable(Protocol):
    def source(self) -> str: ...

    def smaller(self) -> Iterator["Cuttable"]: ...


class Case(NamedTuple):
    """A compilation, with its kernel in a form that can be cut."""

    kernel: Cuttable
    compilation: Compilation

    def smaller(self) -> Iterator["Case"]:
        for kernel in self.kernel.smaller():
            yield Case(kernel, self.compilation._replace(source=kernel.source()))
        if self.compilation.num_stages > 1:
            yield self._replace(compilation=self.compilation._replace(num_stages=self.compilation.num_stages - 1))
        if self.compilation.num_warps != 4:
            yield self._replace(compilation=self.compilation._replace(num_warps=4))


def shrunk(case: Case, differs: Callable[[Compilation], bool], tries: int) -> Case:
    """After a cut that holds, the search goes on from the same place in the list of cuts. Those before it have just
    failed, so they wait for the next round."""
    tried = {case.compilation}
    start, is_fruitful = 0, False
    while len(tried) <= tries:
        cuts = islice(enumerate(case.smaller()), start, None)
        at, cut = next(((at, cut) for at, cut in cuts if cut.compilation not in tried), (0, None))
        if cut is None and not is_fruitful:
            break
        if cut is None:
            start, is_fruitful = 0, False
            continue
        tried.add(cut.compilation)
        if differs(cut.compilation):
            case, is_fruitful = cut, True
        start = at
    return case
