"""How values pass through loops, branches and calls.

    %r = scf.for ... iter_args(%a = %init) { ... scf.yield %next }

forwards the operands %init and %next to the values %a and %r. That is one `Phi`, as SSA form calls a value that is
whichever of several arrived. The same holds for the result of an `scf.if` and its two yields, for a block's argument
and the branches to it, and for a function's argument and its calls. A loop's phis stand side by side in the same
lists of operands and values, and those lists are its `Forwarding`.

Nothing is known to pass through an unknown operation, so a phi lists the operands that are known to reach it.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from layoutlab.ir.core import Block, Operation, Value
from layoutlab.ir.dialects import CALLS, RETURNS
from layoutlab.ir.dialects.func import declaration_for
from layoutlab.ir.effects import effect
from layoutlab.ir.match import definer, is_a
from layoutlab.ir.types import Pointer

Owner = Operation | Block

COUNTED_LOOPS = ("scf.for", "affine.for")


def values_of(owner: Owner) -> tuple[Value, ...]:
    return owner.results if isinstance(owner, Operation) else owner.args


class Use(NamedTuple):
    """The operand of `op` at index `at`."""

    op: Operation
    at: int

    @property
    def value(self) -> Value:
        return self.op.operands[self.at]


class Phi(NamedTuple):
    """Each of `values` is one of the operands in `uses`. Both are in the order of the text, results last."""

    uses: tuple[Use, ...]
    values: tuple[Value, ...]

    @property
    def incoming(self) -> list[Value]:
        return [use.value for use in self.uses]


class Forwarding(NamedTuple):
    """The senders' operands become the receivers' values. Each comes with the index of the first that takes part."""

    senders: Sequence[tuple[Operation, int]]
    receivers: Sequence[tuple[Owner, int]]

    def phi(self, position: int) -> Phi:
        uses = tuple(Use(op, first + position) for op, first in self.senders)
        return Phi(uses, tuple(values_of(owner)[first + position] for owner, first in self.receivers))

    @property
    def phis(self) -> list[Phi]:
        owner, first = self.receivers[0]
        return list(map(self.phi, range(len(values_of(owner)) - first)))


def forwardings(op: Operation) -> list[Forwarding]:
    """Into, around and out of the regions of a loop, an `if` or a `ttg.warp_specialize`."""
    if not op.regions or not op.signature:
        return []
    match op.name:
        case "scf.for" | "affine.for":
            bounds = len(op.operands) - len(op.results)
            return [Forwarding([(op, bounds), (op.body.terminator, 0)], [(op.body, 1), (op, 0)])]
        case "scf.if" | "affine.if":
            return [Forwarding([(block.terminator, 0) for block in op.blocks], [(op, 0)])]
        case "scf.while":
            before, after = op.blocks
            return [
                Forwarding([(op, 0), (after.terminator, 0)], [(before, 0)]),
                Forwarding([(before.terminator, 1)], [(after, 0), (op, 0)]),
            ]
        case "ttg.warp_specialize":
            return _through_partitions(op)
    return []


def _through_partitions(op: Operation) -> list[Forwarding]:
    """The default region yields the results, and every other partition takes the captures as its arguments."""
    holder = op.regions[1][0].terminator
    captures = Forwarding([(holder if holder.operands else op, 0)], [(region[0], 0) for region in holder.regions])
    yields = [(block.terminator, 0) for block in op.regions[0] if block.terminator.name == "ttg.warp_yield"]
    return [captures] * bool(holder.regions) + [Forwarding(yields, [(op, 0)])]


def _between_blocks(op: Operation) -> list[Forwarding]:
    """From `cf.br` and `cf.cond_br` to the arguments of the blocks of `op`."""
    senders = defaultdict(list)
    for branch in (block.last for block in op.blocks):
        if branch and is_a(branch, "cf.br", "cf.cond_br"):
            firsts = [0] if branch.name == "cf.br" else [1, 1 + len(branch.group("true"))]
            for block, first in zip(branch.successors, firsts, strict=True):
                senders[block].append((branch, first))
    return [Forwarding(branches, [(block, 0)]) for block, branches in senders.items()]


def _through_calls(function: Operation, calls: list[Operation]) -> list[Forwarding]:
    returns = [(block.terminator, 0) for block in function.blocks if is_a(block.last, *RETURNS)]
    ends = [(call, 0) for call in calls]
    return [Forwarding(ends, [(function.body, 0)]), Forwarding(returns, ends)]


def phis(op: Operation) -> list[Phi]:
    """Those of `op`'s own regions and blocks."""
    found = [*forwardings(op), *_between_blocks(op)] if op.regions else []
    return [phi for forwarding in found for phi in forwarding.phis]


def all_phis(root: Operation) -> list[Phi]:
    """Those of everything under `root`, and of the calls there. A function's arguments may also come from outside."""
    calls = [forwarding for called in callers(root).items() for forwarding in _through_calls(*called)]
    return [phi for op in root.walk() for phi in phis(op)] + [phi for forwarding in calls for phi in forwarding.phis]


def phi_of(value: Value) -> Phi | None:
    """The phi that gives `value`, within its function. It is None for a loop's counter."""
    op = definer(value)
    if op and op.name == "ttg.warp_specialize.partitions" and any(value in region[0].args for region in op.regions):
        op = op.parent
    return _phi_at(op, value.owner, value.index, sent=False) if op and value.owner else None


def pointer_roots(pointer: Value) -> list[Value]:
    """The pointers that one is computed from: arguments, and those that are loaded or made from a number."""
    found, seen, pending = [], {pointer}, [pointer]
    while pending:
        value = pending.pop()
        phi, op = phi_of(value), value.producer
        operands = op.operands if op and op.name != "tt.load" else ()
        sources = phi.incoming if phi else [one for one in operands if isinstance(one.type.element, Pointer)]
        found += [] if sources else [value]
        pending += [source for source in sources if source not in seen]
        seen.update(sources)
    return found


def phi_fed_by(use: Use) -> Phi | None:
    """The phi that an operand is forwarded to, within its function."""
    op = use.op
    holder = op.parent if op.is_terminator and op.parent else op
    return _phi_at(holder, op, use.at, sent=True)


def _phi_at(holder: Operation, owner: Owner, index: int, *, sent: bool) -> Phi | None:
    """The phi of one operand or value, without making all the others of a loop that carries many."""
    for forwarding in [*forwardings(holder), *_between_blocks(holder)] if holder.regions else ():
        receiver, start = forwarding.receivers[0]
        for end, first in forwarding.senders if sent else forwarding.receivers:
            if end is owner and 0 <= index - first < len(values_of(receiver)) - start:
                return forwarding.phi(index - first)
    return None


def is_loop(op: Operation) -> bool:
    return is_a(op, *COUNTED_LOOPS, "scf.while")


def carried(loop: Operation) -> list[tuple[Value, Value, Value]]:
    """For each value that a loop carries: the argument, what it is at first, and what the body passes on."""
    return [(phi.values[0], phi.uses[0].value, phi.uses[1].value) for phi in forwardings(loop)[0].phis]


def conditions(op: Operation) -> Sequence[Value]:
    """The values that say whether, or how often, the blocks that `op` holds or branches to run."""
    if op.name in COUNTED_LOOPS:
        return op.operands[: len(op.operands) - len(op.results)]
    if op.name == "scf.while":
        return op.body.terminator.operands[:1]
    return op.operands[:1] if op.name == "cf.cond_br" else () if op.name in ("tt.reduce", "tt.scan") else op.operands


def callee(call: Operation) -> Operation | None:
    """The function that `call` calls, if it is a call and the function's body is in the module."""
    function = declaration_for(call) if call.has("call") else None
    return function if function and function.blocks else None


def callers(root: Operation) -> dict[Operation, list[Operation]]:
    """For each function that is called under `root`, those calls."""
    found: dict[Operation, list[Operation]] = {}
    for op in root.walk():
        if op.name in CALLS and (function := callee(op)):
            found.setdefault(function, []).append(op)
    return found


def reachable(function: Operation) -> list[Operation]:
    """The operations of a function, then those of the functions that it calls."""
    ops, seen = list(function.walk()), {function}
    for op in ops:
        if op.name in CALLS and (called := callee(op)) and called not in seen:
            seen.add(called)
            ops += called.walk()
    return ops


def reachable_blocks(region: Sequence[Block]) -> list[Block]:
    """Breadth first from the entry, so that a block comes after those that dominate it."""
    order, seen = list(region[:1]), set(region[:1])
    for block in order:
        successors = block.last.successors if block.last else ()
        order += [each for each in dict.fromkeys(successors) if each not in seen]
        seen.update(successors)
    return order


def _writes(op: Operation) -> bool:
    return not (op.signature and op.signature.effect in ("ends", "regions")) and effect(op) == "writes"


def live(root: Operation, matters: Callable[[Operation], bool] = _writes) -> set[Operation | Value]:
    """The operations and values under `root` on which something depends that `matters`.

    Unless told otherwise, that is a write, a return or an unknown operation.
    """
    passed: dict[Value, tuple[Value, ...]] = {}
    own_operands: dict[Operation, int] = {}
    pending: list[Operation | Value | None] = []
    for op in root.walk():
        for forwarding in forwardings(op) if op.regions else ():
            own_operands.update(forwarding.senders)
            for phi in forwarding.phis:
                passed.update(dict.fromkeys(phi.values, (*phi.incoming, *phi.values)))
        if matters(op):
            pending.append(op)
    marked: set[Operation | Value] = set()
    while pending:
        item = pending.pop()
        if item is None or item in marked:
            continue
        marked.add(item)
        if isinstance(item, Value):
            pending += (definer(item), *passed.get(item, ()))
        else:
            pending += (item.parent, *item.operands[: own_operands.get(item)])
            pending += [block.last for block in item.blocks] if item.regions else ()
    return marked
