"""Check a pool of planted faults, and print each one that isn't `differs`, then the table. Exits 1 below the target."""

import sys
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.checker_power import kernels, tally
from benchmarks.checker_power.faults import HARMLESS
from benchmarks.checker_power.pools import Row, pool
from tests.oracles import ORACLES


def first_faults(rows: list[Row], count: int) -> list[Row]:
    """With the harmless edits that stand among them."""
    ends = [at for at, row in enumerate(rows) if row.site.kind != HARMLESS][count:]
    return rows[: ends[0]] if ends else rows


def label(row: Row) -> str:
    kind, fault, file, line, variant = row.site
    return f"{kind}, {fault}, {file}:{line}.{variant}"


def save(row: Row, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    stem = "-".join(map(str, row.site[1:])).replace(" ", "_")
    (folder / f"{stem}.before.mlir").write_text(str(kernels.module(row.site.file)))  # printed, as the other is
    (folder / f"{stem}.after.mlir").write_text(row.text())


def main() -> int:
    parser = ArgumentParser(prog="python -m benchmarks.checker_power", description=__doc__)
    parser.add_argument("count", nargs="?", type=int, default=240, help="how many of the pool's 240 faults")
    parser.add_argument("seed", nargs="?", type=int, default=1, help="which pool")
    parser.add_argument(
        "--only", default="", help='a part of a label such as "width, offset in i16, FILE:LINE.VARIANT"'
    )
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="write each pair that is listed to this folder")
    parser.add_argument("--jobs", type=int, help="how many processes; by default one for each core")
    options = parser.parse_args()
    if not ORACLES.is_dir():
        parser.error("the production kernels are read from ../shared, which is absent")
    rows = [row for row in first_faults(pool(options.seed), options.count) if options.only in label(row)]
    if not rows:
        parser.error("no fault of this pool is selected")
    rows += tally.unedited(rows)
    answers = []
    with ProcessPoolExecutor(options.jobs) as workers:
        for row, answer in zip(rows, workers.map(tally.answer_for, rows), strict=True):
            answers.append(answer)
            if not answer.is_right:
                print(f"{answer.status}: {label(row)} (on the GPU, {row.outcome}): {answer.reason}", flush=True)
                if options.save and row.checksum:
                    save(row, options.save)
    print("", *tally.table(answers), "", tally.summary(answers), sep="\n")
    return int(not tally.meets_target(answers))


if __name__ == "__main__":
    sys.exit(main())
