"""Finds the dumps in a compiler's log, by their headers and first lines alone.

    // -----// IR Dump Before CSE (cse) ('tt.func' operation: @matmul) //----- //

starts a `Dump` with `when="Before"`, `flag="cse"` and `target="matmul"`. It ends where the next header starts.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import partial

from layoutlab.analysis.dump_text import own_lines
from layoutlab.errors import Error
from layoutlab.text import MAX_TEXT, clean

MAX_DUMPS = 100_000

_MARK = b"IR Dump "
_LONGEST_HEADER = 4096
_HEADER = re.compile(
    r"//\s*+(?:-----//|\*\*\*)\s*+IR Dump (?P<when>Before|After)\s++"
    r"(?:\(anonymous namespace\)::)?(?P<name>[^\s(]*[^\s(:])"
    r"(?P<failed>\s++Failed)?(?:\s++\((?P<flag>[\w-]++)\)|:\s++(?:unknown<.*>|(?P<new_flag>[\w-]++))(?:\{(?P<options>.*)\})?)?"
    r"(?P<failed_late>\s++Failed)?(?:\s++\('[\w.]++' operation(?:: @(?P<target>.*))?\))?"
)
_BOUNDARY = re.compile(r"-----//|\*\*\*")
_MODULE = re.compile(rb'(?:^|[\s:])(?:module\s*+(?:@|attributes\b|\{)|"builtin\.module"\()')
_FUNCTION = re.compile(rb'\b(\w++)\.\w*(?:func|module)\s++((?:\w++\s++){0,4})@("[^"\n]*+"|[\w$.]++)([^\n]*+)')
_GPU_IR = re.compile(rb"(?:ttg|triton_gpu)\.")
_COLOUR = re.compile(rb"\x1b\[[0-9;]{0,40}[mK]")


class Stage(IntEnum):
    """How far a kernel has come. Within one compilation it never goes back."""

    EARLY = 0
    GPU = 1
    LLVM = 2


@dataclass(frozen=True, eq=False)
class Snapshot:
    """IR at one moment. `read` gives its text, which starts on line `line` of `source`, or raises an `Error`."""

    source: str
    line: int
    read: Callable[[], str]
    stage: Stage = Stage.EARLY
    pieced: bool = False
    """Whether the text was put together from several dumps."""


@dataclass(frozen=True, eq=False)
class Dump:
    """`symbol` is the first public function. A dump that is not `whole` shows only that function."""

    when: str
    flag: str
    name: str
    options: str
    target: str | None
    failed: bool
    symbol: str | None
    whole: bool
    ir: Snapshot
    mentions: Callable[[str], bool]


def find_dumps(data: bytes, source: str) -> list[Dump]:
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    bounds = list(_headers(data, source))
    dumps, line, counted = [], 1, 0
    for (_, start, text), (end, _, _) in zip(bounds, [*bounds[1:], (len(data), 0, "")], strict=False):
        if header := _HEADER.search(text):
            line, counted = line + data.count(b"\n", counted, start), start
            read = partial(_read, data, start, end, text[: header.start()], f"{source}:{line}")
            symbol, whole, stage = _outline(data, start, min(end, start + MAX_TEXT))
            flag, options = header["flag"] or header["new_flag"] or header["name"], header["options"] or ""
            failed = bool(header["failed"] or header["failed_late"])
            said = (header["when"], flag, header["name"], " ".join(options.split()), header["target"], failed)
            ir = Snapshot(source, line, read, stage)
            dumps.append(Dump(*said, symbol, whole, ir, partial(_mentions, data, start, end)))
    return dumps


def _headers(data: bytes, source: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and text of each line that announces a dump, be it a pass's own or LLVM's."""
    end = 0
    for _ in range(MAX_DUMPS + 1):
        if (at := data.find(_MARK, end)) < 0:
            return
        start = max(data.rfind(b"\n", end, at) + 1, end, at - _LONGEST_HEADER)
        end = data.find(b"\n", at) + 1 or len(data)
        text = clean(data[start : min(end, at + _LONGEST_HEADER)].decode(errors="replace"))
        if _BOUNDARY.search(text):
            yield start, end, text
    raise Error(f"{source} has more than the limit of {MAX_DUMPS:,} dumps; split it, or dump one kernel")


def _lines_with(word: bytes, data: bytes, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    while (at := data.find(word, start, end)) >= 0:
        first = max(data.rfind(b"\n", start, at) + 1, start)
        start = data.find(b"\n", at, end) + 1 or end
        yield first, _COLOUR.sub(b"", data[first:start])


def _outline(data: bytes, start: int, end: int) -> tuple[str | None, bool, Stage]:
    """A dump's first public function, whether a module is around it, and its stage."""
    first = None
    for at, line in _lines_with(b"@", data, start, end):
        if not (function := _FUNCTION.search(line)):
            continue
        if first is None:
            first = function
            opening = next((text for _, text in _lines_with(b"module", data, start, at) if _MODULE.search(text)), None)
        if opening is None or (function[4].rstrip().endswith(b"{") and not re.search(b"private|internal", function[2])):
            first = function
            break
    if first is None:
        return None, True, Stage.GPU if _GPU_IR.search(data, start, end) else Stage.EARLY
    on_gpu = _GPU_IR.search(opening) if opening else _GPU_IR.search(data, start, end)
    stage = Stage.LLVM if first[1] == b"llvm" else Stage.GPU if on_gpu else Stage.EARLY
    return first[3].decode(errors="replace"), opening is not None, stage


def _mentions(data: bytes, start: int, end: int, symbol: str) -> bool:
    return data.find(f"@{symbol}(".encode(), start, end) >= 0


def _read(data: bytes, start: int, end: int, prefix: str, place: str) -> str:
    text = clean(data[start : min(end, start + MAX_TEXT + 1)].decode(errors="replace"))
    if prefix:  # a launcher or a CI service may have put a rank or the time before every line
        stamp = r"\d++".join(map(re.escape, re.split(r"\d+", prefix)))
        text = re.sub(f"(?m)^{stamp}", "", text)
    text = own_lines(text)
    if len(text) > MAX_TEXT:
        raise Error(f"the dump at {place} is larger than the limit of {MAX_TEXT // 2**20} MiB")
    return text
