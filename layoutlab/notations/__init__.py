"""Text to layouts and back: Triton, Gluon, CuTe, MLIR affine maps, IREE, source code."""
