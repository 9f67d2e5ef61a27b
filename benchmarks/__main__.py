"""Run every benchmark, or those named: `python -m benchmarks [NAME ...]`. Exits 1 if a target is missed."""

import sys
from importlib import import_module
from pathlib import Path

names = sys.argv[1:] or sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
missed = 0
print("| what | measured | ratio | target | holds |\n|---|---|---|---|---|")
for name in names:
    for ratio in import_module(f"benchmarks.bench_{name}").ratios():
        target = f"≥ {ratio.at_least:,g}" if ratio.at_least is not None else f"≤ {ratio.at_most:,g}"
        measured = f"{ratio.top:.3g} / {ratio.bottom:.3g} {ratio.unit}"
        print(
            f"| {ratio.what} | {measured} | {ratio.value:,.2f} | {target} | {'yes' if ratio.holds else 'NO'} |",
            flush=True,
        )
        missed += not ratio.holds
sys.exit(bool(missed))
