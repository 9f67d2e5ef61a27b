"""Triton's encodings: to a `Layout` and back."""

from layoutlab.notations.triton.encodings import describe, is_shared
from layoutlab.notations.triton.layouts import encoding_layout, layout_of, own_shape
from layoutlab.notations.triton.writing import encoding_for, write

__all__ = ["describe", "encoding_for", "encoding_layout", "is_shared", "layout_of", "own_shape", "write"]
