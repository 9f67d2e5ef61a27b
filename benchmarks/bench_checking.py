"""How the checker's time grows with a trace, a loop's carried values, and a function's blocks.

`python -m benchmarks.bench_checking FOLDER` compares the median launch's check with that of another checkout.
"""

import json
import statistics
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import layoutlab as ll
from benchmarks.bench_ir import long_kernel
from benchmarks.measure import Ratio, growth
from layoutlab.ir.core import Module
from layoutlab.passes.engine.trace import Trace
from tests.oracles import archive

_TIME_EACH_PAIR = """
import json, sys, time, layoutlab as ll
for texts in json.load(sys.stdin):
    before, after = map(ll.parse, texts)
    start = time.process_time()
    status = ll.check(before, after).status
    print(time.process_time() - start, status)
"""


def duplicates(count: int) -> Module:
    """A loop that carries the same sum `count` times, all of which are returned."""
    types, starts = ", ".join(["i32"] * count), ", ".join(f"%a{k} = %x" for k in range(count))
    return ll.parse(f"""func.func @f(%n: index, %x: i32) -> ({types}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:{count} = scf.for %i = %c0 to %n step %c1 iter_args({starts}) -> ({types}) {{
    %next = arith.addi %a0, %x : i32
    scf.yield {", ".join(["%next"] * count)} : {types}
  }}
  return {", ".join(f"%r#{k}" for k in range(count))} : {types}
}}""")


def blocks(count: int, last: str) -> Module:
    """A chain of blocks, each of which may skip the next. `last` is what the last one does to the running value."""
    lines = ["func.func @f(%x: i32, %y: i32) -> i32 {", "cf.br ^b0(%x : i32)"]
    for k in range(count):
        lines += [
            f"^b{k}(%v{k}: i32):",
            f"%w{k} = arith.xori %v{k}, %y : i32",
            f"%c{k} = arith.cmpi slt, %w{k}, %x : i32",
            f"cf.cond_br %c{k}, ^b{k + 1}(%w{k} : i32), ^b{min(k + 2, count)}(%v{k} : i32)",
        ]
    return ll.parse("\n".join([*lines, f"^b{count}(%v: i32):", f"%r = {last} : i32", "return %r : i32", "}"]))


def _check_trace(trace: Trace) -> None:
    assert trace.check().status == "proved"


def _canonicalize(module: Module) -> None:
    assert len(ll.run(module, "canonicalize").result.find("scf.for")[0].results) == 1


def _check_pair(pair: tuple[Module, Module]) -> None:
    assert ll.check(*pair).agrees


def ratios() -> Iterator[Ratio]:
    traces = [ll.run(ll.parse(long_kernel(copies)), "convert-triton-to-tritongpu") for copies in (20, 2)]
    what = "checking a convert-triton-to-tritongpu trace, 20 attention bodies / 2"
    yield Ratio(what, *growth(_check_trace, *traces, repeat=3), at_most=13)

    loops = duplicates(2000), duplicates(200)
    yield Ratio("canonicalize, 2,000 duplicate carried values / 200", *growth(_canonicalize, *loops), at_most=13)
    traces = [ll.run(loop, "canonicalize") for loop in loops]
    yield Ratio("checking that trace", *growth(_check_trace, *traces), at_most=13)

    for how, last in (("the same", "arith.addi %v, %y"), ("rewritten", "arith.addi %y, %v")):
        pairs = [(blocks(count, "arith.addi %v, %y"), blocks(count, last)) for count in (2000, 200)]
        yield Ratio(f"check, 2,000 blocks / 200, {how}", *growth(_check_pair, *pairs, repeat=3), at_most=13)


def _launches_checked_by(checkout: Path) -> str:
    texts = archive("launches")
    pairs = [(texts[name], texts[name.replace(".ttir", ".ttgir")]) for name in texts if name.endswith(".ttir")]
    output = subprocess.check_output(
        [sys.executable, "-c", _TIME_EACH_PAIR], input=json.dumps(pairs), cwd=checkout, text=True
    )
    seconds, statuses = zip(*map(str.split, output.splitlines()), strict=True)
    times = list(map(float, seconds))
    return f"median {1000 * statistics.median(times):.2f} ms, {sum(times):.0f} s in all; {dict(Counter(statuses))}"


if __name__ == "__main__":
    for checkout in (Path(__file__).parent.parent, *map(Path, sys.argv[1:])):
        print(f"{checkout}: {_launches_checked_by(checkout)}", flush=True)
