"""Try some mutants of one kernel on the GPU. Triton may abort and a mutant may fault or hang, so each has a child."""

import multiprocessing
import os
from collections.abc import Callable
from contextlib import nullcontext, suppress
from multiprocessing.connection import Connection
from typing import Any

from benchmarks.checker_power import kernels
from benchmarks.checker_power.conditions import Condition, conditions
from benchmarks.checker_power.faults import Site, plant
from benchmarks.checker_power.gpu import Bench, Binary, Compiler, Stopped
from benchmarks.checker_power.pools import REJECTED, SAME, UNDECIDED, Row, checksum

RACE_REPEATS = 8

FORK = multiprocessing.get_context("fork")
_ROOM_FOR_FAR_LAUNCHES = FORK.Semaphore(2)
_PATIENCE_SECONDS = 30


class Failed(Exception):
    pass


class Child:
    """An object in a child process, which is started again after any exception.

    Unlike `tuning.workers.Worker` it is forked, so that hundreds of faults don't each cost an import of torch.
    """

    def __init__(self, make: Callable[[], Any]) -> None:
        self.make = make
        self.process: Any = None

    def call(self, method: str, *args: Any) -> Any:
        if not self.process:
            self.pipe, theirs = FORK.Pipe()
            self.process = FORK.Process(target=self._serve, args=(theirs,), daemon=True)
            self.process.start()
            theirs.close()
        answer: Any = Failed("no answer")
        with suppress(EOFError, OSError):
            self.pipe.send((method, args))
            if self.pipe.poll(_PATIENCE_SECONDS):
                answer = self.pipe.recv()
        if isinstance(answer, Exception):
            self.process.kill()
            self.process = None
            raise answer
        return answer

    def _serve(self, pipe: Connection) -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # failed assertions print a line for each thread
        served = None
        while True:
            method, args = pipe.recv()
            try:
                served = served or self.make()
                pipe.send(getattr(served, method)(*args))
            except Exception as error:
                pipe.send(error if isinstance(error, Stopped) else Failed(repr(error)[:200]))


_compiler, _bench = Child(Compiler), Child(Bench)


def try_sites(sites: list[Site]) -> list[Row]:
    """All of `sites` are in one file."""
    file = sites[0].file
    module, launch = kernels.module(file), kernels.launch(file)
    texts = {site: plant(module, site) for site in sites}
    options = launch["options"]
    kernel = _build(kernels.text(file), file, options)
    twin = _build(kernels.text(file), file, {**options, "enable_fp_fusion": not options.get("enable_fp_fusion", True)})
    mutants = {site: binary for site, text in texts.items() if (binary := _build(text, file, options))}
    outcomes = {site: f"{UNDECIDED}: the kernel itself did not run" if site in mutants else REJECTED for site in sites}
    for condition in conditions(module, launch) if kernel and twin else ():
        pending = {site: binary for site, binary in mutants.items() if _is_worth_trying(site, condition)}
        with _ROOM_FOR_FAR_LAUNCHES if condition.far_bytes > 1 << 30 and pending else nullcontext():
            found = _try_under(condition, kernel, twin, pending)
        if pending and not found and condition.name == "as recorded":
            break
        outcomes |= found
        mutants = {site: binary for site, binary in mutants.items() if found.get(site, SAME) == SAME}
    return [Row(site, checksum(texts[site]), outcomes[site]) for site in sites]


def _build(text: str, file: str, options: dict[str, Any]) -> Binary | None:
    with suppress(Failed):
        return _compiler.call("build", kernels.for_triton_3_6(text), file.rpartition(".")[2], options)
    return None


def _is_worth_trying(site: Site, condition: Condition) -> bool:
    """The costly conditions are kept for the faults that need them."""
    if condition.far_bytes:
        return site.fault.startswith("i64") == (condition.far_bytes > 1 << 30) and site.kind == "width"
    if condition.on_host:
        return site.fault.startswith(("copy", "wait", "wrong slot"))
    return site.kind != "synchronization" or condition.name in ("as recorded", "normal floats", "ragged sizes")


def _try_under(condition: Condition, kernel: Any, twin: Any, mutants: dict[Site, Binary]) -> dict[Site, str]:
    """A hang must happen twice, since another process's fault can stall the GPU for seconds."""
    races = not condition.on_host and any(site.kind == "synchronization" for site in mutants)
    outcomes: dict[Site, str] = {}
    ready, queue = False, list(mutants)
    for site in queue:
        try:
            if not ready:
                _bench.call("prepare", condition, kernel, twin, RACE_REPEATS if races else 2)
        except (Stopped, Failed) as error:
            print(f"{site.file} itself, {condition.name}: {error}", flush=True)
            return outcomes
        try:
            how, ready = _bench.call("judge", mutants[site], RACE_REPEATS if races else 1), True
            outcomes[site] = f"{condition.name}: {how}" if how else SAME
        except Stopped as stop:
            ready = False
            if str(stop) == "hangs" and queue.count(site) == 1:
                queue.append(site)
            else:
                outcomes[site] = f"{condition.name}: {stop}"
        except Failed as error:
            outcomes[site], ready = f"{UNDECIDED}: {error}", False
    if ready and condition.far_bytes:
        with suppress(Failed):
            _bench.call("release")
    return outcomes
