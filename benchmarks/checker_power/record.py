"""Record new pools. It needs an H100, torch and Triton 3.6.

    python -m benchmarks.checker_power.record FOLDER SECONDS SEED [SEED ...]

Sites are drawn at random for each fault: a workload, then one of its files, then a site in that. They are tried until
enough are confirmed or the time is up, and the confirmed ones are dealt out to the seeds, so no two pools share a site.
FOLDER gets the pools, and `tried.tsv` with every outcome, from which another run goes on.
"""

import os
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, wait
from math import ceil
from pathlib import Path
from random import Random

from benchmarks.checker_power import kernels, pools
from benchmarks.checker_power.confirm import FORK, try_sites
from benchmarks.checker_power.faults import HARMLESS, KINDS, Site, sites
from benchmarks.checker_power.pools import IN_A_POOL, Row, deal

MOST_TRIES, MOST_IN_A_ROUND, MOST_IN_A_JOB = 240, 30, 12
_WORKERS = len(os.sched_getaffinity(0)) * 5 // 4  # each waits for the GPU part of the time


def _sites_in(file: str) -> list[Site]:
    return list(sites(kernels.module(file), file))


def _drawn(found: list[Site], rng: Random) -> list[Site]:
    """A random order in which each workload has the same weight, and within it each file."""
    in_file = Counter(site.file for site in found)
    in_workload = Counter(map(kernels.workload, in_file))
    return sorted(
        found, key=lambda site: rng.expovariate(1) * in_file[site.file] * in_workload[kernels.workload(site.file)]
    )


def _next_round(queues: list[list[Site]], tried: dict[Site, Row], begun: set[Site], seeds: int) -> list[list[Site]]:
    """Each fault gets half as many again as its share, since others of its kind will fall short."""
    by_file = defaultdict(list)
    for queue in queues:
        kind, rows = queue[0].kind, [tried[site] for site in queue if site in tried]
        served = sum(row.serves for row in rows)
        tries = MOST_TRIES if served else MOST_TRIES // 3
        lacking = (1 if kind in ("simple", HARMLESS) else 1.5) * seeds * IN_A_POOL[kind] / len(KINDS[kind]) - served
        count = min(ceil(lacking * (len(rows) + 2) / (served + 1)), MOST_IN_A_ROUND, tries - len(rows))
        for site in [site for site in queue if site not in begun][: max(count, 0)]:
            by_file[site.file].append(site)
    jobs = [some[at : at + MOST_IN_A_JOB] for some in by_file.values() for at in range(0, len(some), MOST_IN_A_JOB)]
    return Random(0).sample(jobs, len(jobs))


def _outcomes(workers: Executor, queues: list[list[Site]], tried: dict[Site, Row], seeds: int) -> Iterator[list[Row]]:
    """The caller adds each result to `tried`. A round begins while the last jobs of the one before still run."""
    running: set[Future[list[Row]]] = set()
    begun = set(tried)
    while True:
        for job in _next_round(queues, tried, begun, seeds) if len(running) < _WORKERS else ():
            begun.update(job)
            running.add(workers.submit(try_sites, job))
        if not running:
            return
        done, running = wait(running, return_when=FIRST_COMPLETED)
        yield from (future.result() for future in done)


def main(folder: Path, seconds: float, seeds: list[int]) -> None:
    deadline, log = time.monotonic() + seconds, folder / "tried.tsv"
    tried = {row.site: row for row in pools.read(log)} if log.exists() else {}
    taken = {row.site for path in pools.POOLS.glob("*.tsv") for row in pools.read(path)}
    by_fault = defaultdict(list)
    with ProcessPoolExecutor(_WORKERS, FORK) as workers:
        for found in workers.map(_sites_in, kernels.files()):
            for site in found:
                if site not in taken:
                    by_fault[site.fault].append(site)
        queues = [_drawn(found, Random(f"{seeds} {fault}")) for fault, found in by_fault.items()]
        for rows in _outcomes(workers, queues, tried, len(seeds)) if seconds else ():
            tried |= {row.site: row for row in rows}
            pools.write(log, tried.values())
            if time.monotonic() > deadline:
                workers.shutdown(cancel_futures=True)
                break
    for seed, pool in deal([tried[site] for queue in queues for site in queue if site in tried], seeds).items():
        pools.write(folder / f"{seed}.tsv", pool)


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]), list(map(int, sys.argv[3:])))
