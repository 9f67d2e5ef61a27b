"""The layouts that each known operation allows."""

from layoutlab.ir.core import Module


def verify_layouts(module: Module) -> None:
    pass
