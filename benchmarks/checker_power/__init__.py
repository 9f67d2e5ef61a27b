"""How many planted faults does the checker catch? Run `python -m benchmarks.checker_power [COUNT] [SEED]`.

A fault is one small edit to a production kernel (`faults/`, `kernels.py`). It counts only if Triton compiled it and an
H100 then gave other results than for the kernel itself (`record.py`). `pools/` keeps which edits those were, so the
benchmark needs no GPU. The checker is told nothing of the launch that showed the fault.
"""
