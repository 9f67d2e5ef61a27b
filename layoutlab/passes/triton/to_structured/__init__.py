"""`triton-to-structured`: loads and stores through tensors of pointers become loads and stores of strided tiles.

    %p = tt.addptr splat(%x), splat(%first) + range(0, 8)        %p = tts.make_tptr %x, offsets [%first], strides [1]
    tt.load %p, %first + range(0, 8) < %n                   ->   tts.load %p, the first max(min(%n - %first, 8), 0)

`prepass` makes room in the loops, `analysis` finds each value's state, `rewriter` uses it, and `cleanup` removes what
is then dead. A tile's offsets have 64 bits, so narrower indices must not overflow: the step or a note says so.
"""

from layoutlab.errors import Error
from layoutlab.passes.engine.driver import Driver
from layoutlab.passes.triton.to_structured.cleanup import remove_dead_values
from layoutlab.passes.triton.to_structured.prepass import add_state
from layoutlab.passes.triton.to_structured.rewriter import Rewriter
from layoutlab.semantics.addresses.operand_states import Liberties


def run(
    driver: Driver,
    *,
    run_prepass_only: bool = False,
    skip_prepass: bool = False,
    use_unsafe_mask: bool = False,
    use_unsafe_wrap: bool = False,
) -> None:
    """The two `use_unsafe` options give upstream's shorter forms, each right only under the condition on its step."""
    options = {
        "run_prepass_only": run_prepass_only,
        "skip_prepass": skip_prepass,
        "use_unsafe_mask": use_unsafe_mask,
        "use_unsafe_wrap": use_unsafe_wrap,
    }
    for name, value in options.items():
        if value not in (True, False):
            raise Error(f"{name} is True or False, not {value!r:.60}")
    if not skip_prepass:
        add_state(driver)
    if run_prepass_only:
        return
    for function in driver.module.functions:
        Rewriter(driver, function, Liberties(use_unsafe_mask, use_unsafe_wrap)).structure()
    remove_dead_values(driver)
