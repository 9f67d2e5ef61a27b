"""The command line. Each command is a few lines around the library."""

import argparse
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import layoutlab as ll
from layoutlab.cli.exits import OF_VERDICT, status_of
from layoutlab.cli.files import STDIN, Input, Output, print_data, protect_inputs, standard_input, standard_log
from layoutlab.errors import Error
from layoutlab.text import read_option, read_shape

_BLOCKED = "#ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [8, 4], warpsPerCTA = [1, 1], order = [1, 0]}>"


def _module(path: str) -> Any:
    return ll.parse(standard_input(), name=STDIN) if path == "-" else ll.load(path)


def _progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        print(f"\r{done}/{total}" if done < total else "\r\x1b[K", end="", file=sys.stderr, flush=True)


def _launch(args: argparse.Namespace) -> dict[str, Any]:
    grid = None if args.grid is None else read_shape(args.grid)
    return {"args": dict(map(read_option, args.arg)) or None, "grid": grid}


def _lab(args: argparse.Namespace) -> int:
    from layoutlab.course.launch import default_folder, open_course

    open_course(args.folder or default_folder(), port=args.port, browser=not args.no_browser)
    return 0


def _show(args: argparse.Namespace) -> int:
    text = standard_input() if args.text == "-" else args.text
    shape = None if args.shape is None else read_shape(args.shape)
    how: dict[str, Any] = {"shape": shape, "kind": args.kind, "warp_size": args.warp_size, "element": args.element}
    numbers = {"element": args.element, "target": args.target}
    if args.output is not None and args.output.lower().endswith(".html"):
        from layoutlab.notations.pasted import Paste

        ll.explore(text if Paste(text).move() else ll.layout(text, **how), **numbers).save(args.output)
    elif args.output is None:
        from layoutlab.views.table import text_table

        layout = ll.layout(text, **how)
        print(f"{layout}\n\n{text_table(layout)}")
    else:
        from layoutlab.views.display import save

        of_banks = numbers if args.color == "bank" else {}
        save(ll.layout(text, **how), args.output, view=args.view, color=args.color, **of_banks)
    return 0


def _opt(args: argparse.Namespace) -> int:
    passes = [name.strip() for names in args.passes for name in names.split(",")]
    trace = ll.run(_module(args.file), passes, **dict(map(read_option, args.option)))
    print_data(str(trace.result))
    if args.explain:
        print(trace.explain(), file=sys.stderr)
    if not args.check:
        return 0
    verdict = trace.check(progress=_progress, overlap=args.overlap)
    print(verdict, file=sys.stderr)
    return OF_VERDICT[verdict.status]


def _optimize(args: argparse.Namespace) -> int:
    options = {"reorder_reductions": not args.keep_order, "function": args.function}
    trace = ll.optimize(_kernel(args.file), **_launch(args), **options)
    if args.output:
        Path(args.output).write_text(str(trace.result), encoding="utf-8")
    else:
        print_data(str(trace.result))
    outcome = [*trace.notes, *(refusal.reason for refusal in trace.refusals[-1:] if not trace.steps)]
    print(trace.explain() if args.explain else "\n".join(outcome), file=sys.stderr)
    return 0


def _check(args: argparse.Namespace) -> int:
    if args.before == args.after == "-":
        raise Error("only one of the two modules can come from standard input")
    verdict = ll.check(_module(args.before), _module(args.after), function=args.function, overlap=args.overlap)
    print(verdict)
    return OF_VERDICT[verdict.status]


def _kernel(path: str) -> Any:
    from layoutlab.analysis.sources import kernel_in, open_kernel

    if path.endswith(".py"):
        raise Error(
            f"{path} is Python, not IR. Run it with MLIR_ENABLE_DUMP=1 TRITON_ALWAYS_COMPILE=1 and 2> dump.log, "
            "and give that log; without a GPU, call ll.trace_kernel on the function"
        )
    return kernel_in(standard_log(), STDIN) if path == "-" else open_kernel(path)


def _give(answer: Any, args: argparse.Namespace) -> None:
    if args.output:
        answer.save(args.output)
    elif args.json:
        print_data(answer.to_json() + "\n")
    else:
        print(answer)


def _report(args: argparse.Namespace) -> int:
    _give(ll.conversions(_kernel(args.file), progress=_progress, **_launch(args)), args)
    return 0


def _diff(args: argparse.Namespace) -> int:
    kernels = [int(choice) if re.fullmatch(r"-?[0-9]{1,9}", choice) else choice for choice in args.kernel]
    if len(kernels) > 2:
        raise Error("give --kernel once for both sides, or twice: for A and then for B")
    if args.a == args.b == "-" and len(kernels) < 2:
        raise Error("only one of the two can come from standard input, unless --kernel twice picks two compilations")
    a = _kernel(args.a)
    choice: Any = tuple(kernels) if len(kernels) == 2 else next(iter(kernels), None)
    comparison = ll.compare(a, a if args.a == args.b else _kernel(args.b), kernel=choice, check=not args.no_check)
    _give(comparison, args)
    return 0 if args.no_check else OF_VERDICT[comparison.verdict.status]


def _tune(args: argparse.Namespace) -> int:
    from layoutlab.tuning.session import tune_command

    print(tune_command(args.command, args.output))
    return 0


def _parser() -> argparse.ArgumentParser:
    def examples(*lines: str) -> dict[str, Any]:
        epilog = "examples:\n" + "".join(f"  layoutlab {line}\n" for line in lines)
        return {"epilog": epilog, "formatter_class": argparse.RawDescriptionHelpFormatter}

    def command(name: str, run: Callable[[argparse.Namespace], int], summary: str, *lines: str) -> Any:
        sub = commands.add_parser(name, help=summary, description=summary, **examples(*lines))
        sub.set_defaults(run=run)
        return sub.add_argument

    def launch(add: Any) -> None:
        add("--grid", help="the launch's grid, such as 256x4; without it a typical one is assumed")
        add("--arg", action="append", default=[], metavar="NAME=VALUE", help="an integer argument of the launch")

    convert = "opt kernel.ttir --pass convert-triton-to-tritongpu --option num_warps=8 --explain"
    parser = argparse.ArgumentParser(
        prog="layoutlab",
        description="Which lane holds this element, and why did the compiler do that?\n"
        "Bad input exits with 2, and a crash with 4.",
        **examples("lab", "show '(4,8):(8,1)'", convert, "check before.mlir after.mlir", "report kernel.ttgir"),
    )
    parser.add_argument("--version", action="version", version=f"layoutlab {ll.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    add = command("lab", _lab, "open JupyterLab on a copy of the course; never overwrites", "lab", "lab ~/gpu-course")
    add(
        "folder",
        nargs="?",
        type=Path,
        metavar="DIR",
        help="the copy; by default the one you are in, or layoutlab-course",
    )
    add("--port", type=int, help="the port to listen on, on this machine only")
    add("--no-browser", action="store_true", help="only print the address")

    add = command(
        "show",
        _show,
        "print a layout's formula and table, or draw it",
        f"show '{_BLOCKED}' --shape 8x8",
        "show '((4,8),(2,2)):((32,1),(16,8))' --kind thread_value --shape 16x8 -o fragment.svg",
        "show - --shape 64x64 -o explorer.html < encoding.txt",
    )
    add("text", type=Input, metavar="TEXT", help="a layout in any notation; - reads standard input")
    add("--shape", help="the tensor's shape, such as 16x16, where the text has none")
    add(
        "--kind",
        choices=("index", "thread_value", "shared", "tensor_memory", "a", "b", "c"),
        help="how to read a CuTe layout or an affine map",
    )
    add("--warp-size", type=int, help="lanes in a warp, where the text doesn't say (32)")
    add("--view", default="tensor", choices=("tensor", "hardware", "bits"), help="what a picture shows")
    add("--color", default="lane", help="what a picture is coloured by: lane, warp, register or bank")
    add("--element", metavar="TYPE", help="the element type for banks and costs, in place of the text's")
    add("--target", metavar="GPU", help="such as cuda:90 or hip:gfx1100, in place of the text's")
    add("-o", "--output", type=Output, metavar="FILE", help="a .png, .svg or .pdf picture, or an .html explorer")

    add = command(
        "opt", _opt, "run passes and print the IR", convert, "opt - --pass canonicalize,cse --check < kernel.mlir"
    )
    add("file", type=Input, metavar="FILE", help="MLIR text; - reads standard input")
    add("--pass", dest="passes", action="append", required=True, metavar="NAME", help="repeat it for several passes")
    add("--option", action="append", default=[], metavar="K=V", help="an option of one of the passes")
    add("--check", action="store_true", help="check every step; exits 1 if one differs, 3 if unknown")
    add("--overlap", action="store_true", help="with --check, also try pointer arguments that overlap")
    add("--explain", action="store_true", help="give every step's and refusal's reason on standard error")

    add = command(
        "optimize",
        _optimize,
        "choose faster layouts for a kernel's final GPU IR; needs no GPU",
        "optimize kernel.ttgir -o faster.ttgir --explain",
        "optimize kernel.ttgir --grid 256x4 --arg T=2048 --keep-order",
    )
    add("file", type=Input, metavar="FILE", help="a .ttgir, a log or a cache folder; - reads standard input")
    add("-o", "--output", type=Output, metavar="FILE", help="where the IR goes, in place of standard output")
    add("--explain", action="store_true", help="give every step's and refusal's reason on standard error")
    launch(add)
    add("--keep-order", action="store_true", help="never change the order in which floats are reduced or scanned")
    add("--function", metavar="NAME", help="the kernel, where the file has several")

    summary = "say whether two modules compute the same; exits 0 if so, 1 if not, 3 if unknown"
    add = command("check", _check, summary, "check before.mlir after.mlir")
    add("before", type=Input, metavar="BEFORE")
    add("after", type=Input, metavar="AFTER")
    add("--function", metavar="NAME", help="compare only this function")
    add("--overlap", action="store_true", help="also try pointer arguments that overlap")

    summary = "say why a kernel is slow and what to do, then list its layout conversions"
    add = command(
        "report", _report, summary, "report kernel.ttgir --grid 256x4 --arg T=2048", "report dump.log.gz -o report.html"
    )
    add("file", type=Input, metavar="FILE", help="GPU IR, a log, or a Triton cache folder; - reads standard input")
    launch(add)
    add("--json", action="store_true", help="print JSON instead of a table")
    add("-o", "--output", type=Output, metavar="FILE", help="an .html or .json file")

    summary = "compare two compilations; exits 0 if they compute the same, 1 if not, 3 if unknown"
    add = command("diff", _diff, summary, "diff old.log new.log", "diff tune.log tune.log --kernel 0 --kernel 1")
    add("a", type=Input, metavar="A", help="a module, a log, or a Triton cache folder; - reads standard input")
    add("b", type=Input, metavar="B", help="another")
    add("--kernel", action="append", default=[], metavar="K", help="a name or an index in a log; twice for A and B")
    add("--no-check", action="store_true", help="give no verdict, and exit 0")
    add("--json", action="store_true", help="print JSON instead of tables")
    add("-o", "--output", type=Output, metavar="FILE", help="an .html or .json file")

    summary = "run a program on a GPU, and fill a folder with faster layouts for its Triton kernels"
    add = command("tune", _tune, summary, "tune -o tuned -- python train.py --steps 3")
    add("-o", "--output", type=Output, required=True, metavar="DIR", help="the folder; DIR/run COMMAND uses it")
    add("command", nargs="+", metavar="COMMAND", help="the program and its arguments, after --")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    def command() -> int:
        args = _parser().parse_args(argv)
        protect_inputs(vars(args).values())
        return args.run(args)

    return status_of(command)
