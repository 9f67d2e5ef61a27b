"""From lemmas about operands to a proof for whole functions.

A lemma says that two operands are equal if their leaves are. So both are replaced, in copies of the functions, by one
made-up pure function of those leaves:

    %w = arith.muli %v, %two                                        %w = arith.addi %v, %v
                                %w = tt.extern_elementwise %v {symbol = "lemma 0"}

If the copies are then the same once layouts are erased, the functions are equal. Erasure thus checks all that the
solver does not: that paired leaves are equal, by induction in loops; and attributes, effects and their order.
"""

from collections import Counter
from collections.abc import Container, Hashable, Mapping, Sequence

from layoutlab.ir.core import SEGMENTS, Module, Operation, Value
from layoutlab.ir.flow import Use
from layoutlab.semantics.checking.erasure import Numbering
from layoutlab.semantics.checking.symbolic.alignment import Alignment, Change
from layoutlab.semantics.checking.symbolic.lemmas import mask_of
from layoutlab.semantics.checking.symbolic.vocabulary import is_plain_arithmetic
from layoutlab.semantics.execution.arith import DIVISIONS

StandIn = tuple[str, Sequence[Value]]
"""The name of a made-up function, and its operands."""


def are_equal_given_lemmas(alignment: Alignment, numbering: Numbering) -> bool:
    """Whether the functions are equal if each change holds, and each mask that was dropped is always on."""
    ours: dict[Use, StandIn] = {}
    theirs: dict[Use, StandIn] = {}
    for number, change in enumerate(alignment.changes):
        if change.before in ours or change.after in theirs:
            return False
        pairs = _paired_leaves(alignment, change)
        ours[change.before] = f"lemma {number}", [old for old, _ in pairs]
        theirs[change.after] = f"lemma {number}", [new for _, new in pairs]
    traps = _trapping(alignment)
    copies = (
        _edited(alignment.before, ours, {old for old, _ in alignment.unmasked}, traps),
        _edited(alignment.after, theirs, {new for _, new in alignment.unmasked}, traps),
    )
    return len({numbering.of(copy)[copy] for copy in copies}) == 1


def _paired_leaves(alignment: Alignment, change: Change) -> list[tuple[Value, Value]]:
    """All the leaves that a lemma about `change` may have taken to be equal."""
    mask = mask_of(change.before)
    ours, theirs = alignment.cone(change.before.value, *(mask[:1] if mask else ())), alignment.cone(change.after.value)
    partners: dict[Hashable, list[Value]] = {}
    for leaf in theirs:
        if alignment.sources(leaf) is None:
            partners.setdefault(alignment.form(leaf), []).append(leaf)
    return [(old, new) for old in ours for new in partners.get(alignment.form(old), ())]


def _trapping(alignment: Alignment) -> set[Operation]:
    """A CPU traps on a division by zero even if nothing uses it. Those of `after` must stay, with their equals."""
    if alignment.after.name in ("tt.func", "gpu.func"):
        return set()
    old, new = ([op for op in f.walk() if op.name in DIVISIONS] for f in (alignment.before, alignment.after))
    forms = {alignment.form(op.result) for op in new}
    kept = [op for op in old + new if alignment.form(op.result) in forms]
    return {outer for op in kept for outer in (op, *op.ancestors)}


def _edited(
    function: Operation, stand_ins: Mapping[Use, StandIn], unmasked: Container[Operation], kept: Container[Operation]
) -> Operation:
    """A copy with the made-up functions in place, and without the arithmetic that nothing uses any more."""
    values: dict[Value, Value] = {}
    copy = function.twin(values, {})
    originals = dict(zip(copy.walk(), function.walk(), strict=True))
    added: dict[Operation, list[Operation]] = {op: [] for op in originals}
    for op, original in originals.items():
        operands = list(op.operands)
        for at, operand in enumerate(operands):
            if stand_in := stand_ins.get(Use(original, at)):
                attrs = {"symbol": stand_in[0], "pure": True}
                made = Operation("tt.extern_elementwise", map(values.__getitem__, stand_in[1]), [operand.type], attrs)
                added[op].append(made)
                operands[at] = made.result
        op.operands = tuple(operands)
        if original in unmasked:
            op.operands = op.operands[: 1 + (op.name == "tt.store")]
            op.attrs = {key: value for key, value in op.attrs.items() if key not in (SEGMENTS, "operand_segment_sizes")}
    uses = Counter(value for op in originals for user in (op, *added[op]) for value in user.operands)
    dead = set()
    for op, original in reversed(originals.items()):
        if original not in kept and not any(uses[value] for value in op.results) and is_plain_arithmetic(original):
            dead.add(op)
            uses.subtract(op.operands)
    for block in (block for op in originals for block in op.blocks):
        ops, block.first, block.last = block.ops, None, None
        for staying in (one for op in ops if op not in dead for one in (*added[op], op)):
            block.append(staying).next = None
    module = function.module
    assert module is not None
    return Module(copy, module.aliases, module.style).op
