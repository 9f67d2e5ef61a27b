"""Compares what two runs of a pass computed, whatever their names, dead code and the order of pure operations."""

from collections import Counter

from layoutlab.ir.effects import effect


def outline(module):
    """The writes and control flow in order, and each live operation with its block, attributes, types and operands.

    A conversion from a type to itself is looked through.
    """
    names, live, order = {}, {}, []

    def visit(block, where):
        for at, argument in enumerate(block.args):
            names[argument] = hash((where, at, str(argument.type)))
        for op in block.ops:
            if op.name == "ttg.convert_layout" and op.operands[0].type == op.result.type:
                names[op.result] = names[op.operands[0]]
                continue
            ordered = op.name.startswith("scf") or (effect(op) == "writes" and not op.name.endswith("return"))
            attrs = sorted((key, str(value)) for key, value in op.attrs.items())
            label = f"{op.name} {attrs} {[str(result.type) for result in op.results]}"
            operands = tuple(names[operand] for operand in op.operands)
            name = hash((where, label, operands, len(order) if ordered or effect(op) == "reads" else None))
            names.update({result: hash((name, at)) for at, result in enumerate(op.results)})
            if ordered:
                order.append(name)
            live[op] = (label, name)
            for at, inner in enumerate(op.blocks):
                visit(inner, (name, at))

    visit(module.op.body, None)
    reached, pending = set(), [op for op in module.walk() if effect(op) == "writes"]
    while pending:
        if (op := pending.pop()) not in reached:
            reached.add(op)
            pending += [operand.producer for operand in op.operands if operand.producer]
    return Counter(entry for op, entry in live.items() if op in reached)


def differences(ours, theirs):
    """The operations that only one of two modules has; by name and type if that tells them apart."""
    ours, theirs = outline(ours), outline(theirs)
    labels = [Counter(label for label, _ in side.elements()) for side in (ours, theirs)]
    ours, theirs = labels if labels[0] != labels[1] else (ours, theirs)
    return [f"ours: {entry}" for entry in ours - theirs] + [f"theirs: {entry}" for entry in theirs - ours]
