"""The hunt for miscompiles in Triton: `python -m benchmarks.hunt`. See docs/miscompiles.md."""
