"""Compile kernels with the installed Triton, check every pass that changes one, and shrink what differs.

    python -m benchmarks.hunt [--generated N] [--production N] [--launches N] [--shrink N] [--recheck]

It prints each pass that differs and then a tally. Run it again, or with larger numbers, and it goes on from where it
stopped. Each reproducer gets a folder under `findings`. Production kernels and launches are read from ../shared.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

from benchmarks.hunt.candidates import SETS
from benchmarks.hunt.compilations import Change, Compilation, Compiler
from benchmarks.hunt.shrink import Case, shrunk
from benchmarks.hunt.sweep import Sweep
from benchmarks.hunt.tally import Tally
from tests.oracles import ROOT


def in_turns(budgets: Mapping[str, int]) -> Iterator[tuple[str, Case]]:
    """The sets advance together, so a hunt that is cut short has tried the same share of each."""
    turns = sorted((number / count, name, number) for name, count in budgets.items() for number in range(count))
    return ((name, SETS[name](number)) for _, name, number in turns)


def hunt(sweep: Sweep, budgets: Mapping[str, int], tally: Tally) -> Iterator[tuple[Case, str]]:
    """Each compilation on which a pass differs, with that pass."""
    for set_name, case in in_turns(budgets):
        changes = sweep.changes(case.compilation)
        tally.compiled(set_name, changes is not None)
        for change in changes or ():
            answer = sweep.answer(change)
            if tally.checked(change, answer) and answer.status == "differs":
                print(f"{case.compilation.title}: {change.rule} differs: {answer.reason}", flush=True)
                yield case, change.rule


def write_reproducer(sweep: Sweep, case: Case, rule: str, tries: int) -> Path:
    def fault(compilation: Compilation) -> Change | None:
        changes = (change for change in sweep.changes(compilation) or () if change.rule == rule)
        return next((change for change in changes if sweep.answer(change).status == "differs"), None)

    small = shrunk(case, lambda compilation: bool(fault(compilation)), tries).compilation
    change, folder = fault(small), sweep.folder / "findings" / f"{rule}.{small.title}"
    texts = {
        "kernel.py" if small.is_python else "kernel.ttir": small.source,
        "before.mlir": change.before,
        "after.mlir": change.after,
        "verdict.txt": f"{sweep.answer(change).reason}\n",
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in SETS:
        count = 20 if name == "generated" else 0
        parser.add_argument(f"--{name}", type=int, default=count, metavar="N", help=f"compilations ({count})")
    parser.add_argument("--shrink", type=int, default=2, metavar="N", help="findings to shrink for each pass (2)")
    parser.add_argument("--tries", type=int, default=150, metavar="N", help="cuts to try on each (150)")
    parser.add_argument("--recheck", action="store_true", help="forget the verdicts, as after a change to the checker")
    parser.add_argument("--folder", type=Path, default=ROOT / ".cache" / "hunt", help="where results are kept")
    return parser


def main() -> None:
    options, tally, found = _parser().parse_args(), Tally(), Counter[str]()
    with closing(Compiler()) as compiler:
        sweep = Sweep(compiler, options.folder / f"triton-{compiler.release()}")
        if options.recheck:
            sweep.forget_verdicts()
        try:
            for case, rule in hunt(sweep, {name: getattr(options, name) for name in SETS}, tally):
                found[rule] += 1
                if found[rule] <= options.shrink:
                    print(f"  shrunk to {write_reproducer(sweep, case, rule, options.tries)}", flush=True)
        finally:
            print(f"\n{tally}")


if __name__ == "__main__":
    main()
