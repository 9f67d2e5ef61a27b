"""The cost of opening a compiler's log, and how it grows with the log's length."""

import gzip
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import layoutlab as ll
from benchmarks.measure import Ratio, growth, peak_bytes, seconds
from layoutlab.resources import DATA

_RECORDED = Path(__file__).resolve().parents[2] / "shared/oracles/triton/logs/attention_forward.gfx942.log.gz"


def four_megabytes() -> bytes:
    """A recorded compilation of that size or, where it is absent, the example log several times over."""
    log = gzip.decompress((_RECORDED if _RECORDED.exists() else DATA / "attention.log.gz").read_bytes())
    return log * round(4e6 / len(log))


def first_step(path: Path) -> object:
    return ll.load_log(path).steps[0].before


def every_step(path: Path) -> object:
    """What the stepper needs in order to hide the passes that changed nothing."""
    return [step.changed for step in ll.load_log(path).steps]


def ratios() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        short, long, dump = (Path(folder, name) for name in ("short.log", "long.log", "dump.mlir"))
        short.write_bytes(four_megabytes())
        long.write_bytes(four_megabytes() * 10)
        dump.write_text(ll.load_log(short).steps[0].text_before, encoding="utf-8")
        opening = seconds(lambda: first_step(short), 9)
        least = seconds(lambda: (ll.load(dump), short.read_bytes()), 9)
        yield Ratio("open a 4 MB log to its first step / load that dump and read the file", opening, least, at_most=3)
        for what, work in (("open a log", first_step), ("find the passes that changed the IR", every_step)):
            yield Ratio(f"{what}, 40 MB / 4 MB: time", *growth(work, long, short, 3), at_most=13)
        memory = (peak_bytes(partial(first_step, path)) for path in (long, short))
        yield Ratio("open a log, 40 MB / 4 MB: peak memory", *memory, at_most=13, unit="B")
