"""Checks a module's structure: definitions before uses, operand counts, terminators, and then types."""

from functools import cache, lru_cache
from itertools import repeat
from operator import contains

from layoutlab.errors import Error, suggestion
from layoutlab.ir.core import Block, Module, Operation, Value
from layoutlab.ir.dialects import CALLS, ISOLATED
from layoutlab.ir.flow import reachable_blocks
from layoutlab.ir.signatures import Signature
from layoutlab.ir.type_checks import fail


def verify_structure(module: Module) -> None:
    """Raise an `Error` at the first operation that is malformed. Encodings are left to `semantics`."""
    _verify(module.op, set())


def _verify(op: Operation, visible: set[Value]) -> None:
    for operand in op.operands:
        if operand not in visible and not _may_look_ahead(op, operand):
            raise Error(f"{op.title} uses {operand} where it is not defined yet, or no longer visible", op.place)
    for region in op.regions:
        _verify_region(region, set() if op.name in ISOLATED else visible)
    verify_operation(op)


def verify_operation(op: Operation) -> None:
    """Its own counts and types, and nothing of where its operands come from or of what is inside it."""
    if signature := op.signature:
        _verify_counts(op, signature)
        if signature.type_rule and not any(operand.guessed for operand in op.operands):
            signature.type_rule(op)


def _may_look_ahead(op: Operation, operand: Value) -> bool:
    """A module is a graph, in which order doesn't matter; so may an unknown operation's region be."""
    holder, producer = op.parent, operand.producer
    in_a_graph = holder is not None and (holder.name == "builtin.module" or not holder.signature)
    return in_a_graph and not op.signature and producer is not None and producer.block is op.block


def verify_callees(module: Module) -> None:
    """Raise an `Error` at a call of a function that is not declared. A dump of one function alone may have such."""

    @cache
    def symbols(scope: Operation) -> set[object]:
        inner = {_symbol(op) for block in scope.blocks for op in block.ops}
        return inner | (symbols(scope.parent) if scope.parent and scope.name != "builtin.module" else set())

    for call in (op for op in module.walk() if op.name in CALLS and op.signature):
        if call.parent and (name := call.attrs.get("callee")) not in symbols(call.parent):
            hint = suggestion(str(name), [str(known) for known in symbols(call.parent) if known])
            fail(call, f"calls @{name}, which is not defined{hint or '; copy its function too, or pass strict=False'}")


def _symbol(op: Operation) -> object:
    """The name that `op` defines. In an unknown operation's text that is the first one."""
    words = op.syntax if isinstance(op.syntax, tuple) else ()
    return next(
        (word[1:].strip('"') for word in words if type(word) is str and word[0] == "@"), op.attrs.get("sym_name")
    )


def _verify_counts(op: Operation, signature: Signature) -> None:
    sizes = op.segment_sizes
    are_numbers = isinstance(sizes, tuple) and all(map(isinstance, sizes, repeat(int)))
    if not (are_numbers and _can_divide(signature, len(op.operands), sizes)):
        wanted = ", ".join(group + quantity for group, quantity in signature.groups)
        fail(op, f"takes the operands ({wanted}), but has {len(op.operands)}")
    if signature.results not in (None, len(op.results)):
        fail(op, f"gives {signature.results} results, not {len(op.results)}")
    if signature.regions not in (None, len(op.regions)):
        fail(op, f"has {signature.regions} regions, not {len(op.regions)}")
    if len(op.successors) != signature.successors:
        fail(op, f"cannot branch to {len(op.successors)} blocks")
    if signature.effect == "ends" and op.next:
        fail(op, "must be the last operation of its block")
    for block in op.blocks if op.regions and op.name != "builtin.module" else ():
        if block.last is None or (block.last.signature and not block.last.is_terminator):
            fail(op, "has a block that does not end in a return, a yield or a branch")


@lru_cache(maxsize=4096)
def _can_divide(signature: Signature, count: int, sizes: tuple[int, ...]) -> bool:
    """Whether `count` operands may fall into groups of these sizes."""
    allowed = [{"": (1,), "?": (0, 1), "*": range(count + 1)}[quantity] for _, quantity in signature.groups]
    return (len(sizes), sum(sizes)) == (len(allowed), count) and all(map(contains, allowed, map(int, sizes)))


def _verify_region(blocks: tuple[Block, ...], visible: set[Value]) -> None:
    """Visit each block with the values of the blocks that dominate it in view."""
    children = _dominator_tree(blocks)
    pending: list[Block | list[Value]] = list(blocks[:1])
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            visible.difference_update(item)
            continue
        visible.update(defined := list(item.args))
        for op in item.ops:
            _verify(op, visible)
            visible.update(op.results)
            defined += op.results
        pending += [defined, *children.get(item, ())]
    if unreached := [op for block in blocks if block not in children for op in block.ops]:
        own = {value for block in blocks for value in (*block.args, *(r for op in block.ops for r in op.results))}
        everything = visible | own  # what never runs may use anything in the region
        for op in unreached:
            _verify(op, everything)


def _dominator_tree(blocks: tuple[Block, ...]) -> dict[Block, list[Block]]:
    """For each block that can be reached, the blocks whose nearest dominator it is."""
    order = reachable_blocks(blocks)
    sources: dict[Block, list[Block]] = {block: [] for block in order}
    for block in order:
        for successor in block.last.successors if block.last else ():
            sources[successor].append(block)
    bit = {block: 1 << at for at, block in enumerate(order)}
    dominators = {block: 1 if at == 0 else -1 for at, block in enumerate(order)}
    changed = True
    while changed:
        changed = False
        for block in order[1:]:
            common = -1
            for source in sources[block]:
                common &= dominators[source]
            changed |= dominators[block] != common | bit[block]
            dominators[block] = common | bit[block]
    children: dict[Block, list[Block]] = {block: [] for block in order}
    for block in order[1:]:  # breadth first, so the nearest dominator is the latest one
        children[order[(dominators[block] ^ bit[block]).bit_length() - 1]].append(block)
    return children
