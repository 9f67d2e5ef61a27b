"""Which Triton wrote a module. In 2.x shared memory is a tensor's layout; from 3.0 on it has a type of its own."""

from layoutlab.ir.core import Operation


def is_triton2(op: Operation) -> bool:
    """The syntax tells, unless no conversion is in its own syntax: then 2.x is the release that has no target."""
    module = op.module
    if module is None:
        return False
    if "triton2" in module.style.eras:
        return True
    is_generic = "ttg.convert_layout" not in module.style.forms
    return is_generic and module.style.long_prefix and "ttg.target" not in module.attrs
