"""Read, hold and print MLIR text, and verify its structure and types."""
