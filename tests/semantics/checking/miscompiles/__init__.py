"""Miscompiles from public reports, each reproduced with a kernel of our own on a release that has it.

| file | |
|---|---|
| kernels.py, functions.mlir | The sources, each with its release, the guilty pass and the report's address |
| pairs.jsonl.gz | The IR just before and after that pass, and the same from a release without the fault |
| h100.json | How many elements each build of a kernel got wrong on an H100 |
| record.py, on_gpu.py | Make those two again |
| table.py | Prints the checker's verdicts |
"""
