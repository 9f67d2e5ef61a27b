"""Asks the installed Triton about layouts. It aborts on some, so each question is put in a process of its own.

As a script: reads JSON questions, one a line, and prints an answer for each, or null where Triton refuses.
A question has a `shape`, and either `gluon` (source from samples.py) or `encoding` (with `lanes`, `warps`, `blocks`).
Triton's Python side gives no bases for swizzled warps or rotating memory, so such text is only parsed.
"""

import json
import os
import re
import subprocess
import sys
import tempfile


def ask(questions):
    text = "".join(json.dumps(question) + "\n" for question in questions)
    done = subprocess.run([sys.executable, "-P", __file__], input=text, capture_output=True, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def _parsed(context, builder, question):
    shared = "shared" in question["encoding"]
    sizes = "x".join(map(str, question["shape"]))
    type_ = f"{sizes}xi8, {question['encoding']}"
    type_ = f"!ttg.memdesc<{type_}, #ttg.shared_memory>" if shared else f"tensor<{type_}>"
    counts = {"num-warps": "warps", "threads-per-warp": "lanes", "num-ctas": "blocks"}
    attributes = ", ".join(f'"ttg.{name}" = {question[key]} : i32' for name, key in counts.items())
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        file.write(f"module attributes {{{attributes}}} {{ tt.func private @f(%a: {type_}) {{ tt.return }} }}")
        file.flush()
        module = ir.parse_mlir_module(file.name, context)
    if question.get("parse_only"):
        return None
    value = module.get_function("f").args(0)
    return (builder.get_gluon_layout_from_memdesc if shared else builder.get_gluon_layout_from_tensor)(value)


def _answer(context, builder, question):
    layout = eval(question["gluon"], {"gl": gl}) if "gluon" in question else _parsed(context, builder, question)  # noqa: S307
    if layout is None:
        return {}
    attribute = layout._to_ir(builder)
    padded = isinstance(layout, gl.PaddedSharedLayout)
    linear = layout if padded else builder.to_linear_layout(attribute, question["shape"])
    if isinstance(linear, gl.DistributedLinearLayout):
        bases = [linear.reg_bases, linear.lane_bases, linear.warp_bases, linear.block_bases]
    else:
        bases = [linear.offset_bases, None if padded else linear.block_bases]
    type_ = builder.get_distributed_ty(builder.get_half_ty(), question["shape"], attribute)
    if padded:
        bases[1] = json.loads(listed[1]) if (listed := re.search(r"block = (.*)}", str(type_))) else []
    return {"bases": bases, "repr": repr(layout), "type": str(type_)}


def _serve(questions):
    context = ir.context()
    ir.load_dialects(context)
    builder = gluon_ir.GluonOpBuilder(context)
    while questions:
        source, sink = os.pipe()
        if (child := os.fork()) == 0:
            for question in questions:
                try:
                    answer = _answer(context, builder, question)
                except Exception as error:
                    print(error, file=sys.stderr)
                    answer = None
                os.write(sink, json.dumps(answer).encode() + b"\n")
            os._exit(0)
        os.close(sink)
        with open(source) as file:
            answers = file.read().splitlines()
        os.waitpid(child, 0)
        answers += ["null"] * (len(answers) < len(questions))
        print(*answers, sep="\n", flush=True)
        questions = questions[len(answers) :]


if __name__ == "__main__":
    import resource
    import signal

    from triton._C.libtriton import gluon_ir, ir
    from triton.experimental.gluon import language as gl

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGABRT, signal.SIG_DFL)
    _serve([json.loads(line) for line in sys.stdin])
