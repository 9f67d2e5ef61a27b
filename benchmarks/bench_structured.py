"""How the time of triton-to-structured grows with a kernel's length, and with the depth of a chain of shared values."""

from collections.abc import Iterator

import layoutlab as ll
from benchmarks.bench_ir import long_kernel
from benchmarks.measure import Ratio, growth

_INDICES, _POINTERS = "tensor<64xi32>", "tensor<64x!tt.ptr<f32>>"


def chain(depth: int) -> str:
    """`v = v * n + v`, again and again: written out, the last stride has 2**depth terms."""
    links = (
        f"%s{at} = arith.muli %v{at}, %ns : {_INDICES}\n%v{at + 1} = arith.addi %s{at}, %v{at} : {_INDICES}"
        for at in range(depth)
    )
    lines = [
        "tt.func @chain(%x: !tt.ptr<f32>, %n: i32) -> tensor<64xf32> {",
        f"%v0 = tt.make_range {{start = 1 : i32, end = 65 : i32}} : {_INDICES}",
        f"%ns = tt.splat %n : i32 -> {_INDICES}",
        *links,
        f"%xs = tt.splat %x : !tt.ptr<f32> -> {_POINTERS}",
        f"%p = tt.addptr %xs, %v{depth} : {_POINTERS}, {_INDICES}",
        f"%loaded = tt.load %p : {_POINTERS}",
        "tt.return %loaded : tensor<64xf32>\n}",
    ]
    return "\n".join(lines)


def ratios() -> Iterator[Ratio]:
    def structure(module: object) -> object:
        return ll.run(module, "triton-to-structured").result

    def ask(module: object) -> object:
        return str(ll.pointer_state(module, "%p"))

    for what, work, long, short in [
        ("triton-to-structured, 50 attention bodies / 5", structure, long_kernel(50), long_kernel(5)),
        ("triton-to-structured, a chain of 1000 values used twice / 100", structure, chain(1000), chain(100)),
        ("`pointer_state`, a chain of 1000 values used twice / 100", ask, chain(1000), chain(100)),
    ]:
        yield Ratio(what, *growth(work, ll.parse(long), ll.parse(short)), at_most=13)
