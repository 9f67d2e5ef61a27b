"""Holds each operation to its layout relation, and each encoding to the rules of the module's Triton release.

There are three outcomes. What Triton would reject raises an `Error`. What is known to be right passes. The rest is
*unchecked*: it loads, since it may well be right, but no proof or test may rest on it. That is an operation with no
relation, an encoding with no map, and a rule on which the releases that may have written the text disagree.
"""

from functools import lru_cache

from layoutlab.algebra.layout import Layout
from layoutlab.errors import Error, Unsupported
from layoutlab.ir.attributes import DialectAttr
from layoutlab.ir.core import Block, Module, Operation, Value
from layoutlab.ir.dialects.builtin import CAST
from layoutlab.ir.types import Descriptor, Pointer, Shaped, Type
from layoutlab.notations.triton import layout_of
from layoutlab.semantics.layouts.context import Context, context_of
from layoutlab.semantics.layouts.demands import differ, one_layout
from layoutlab.semantics.layouts.encoding_rules import check_descriptor, check_encoding, is_generic, takes_generic
from layoutlab.semantics.layouts.relation import Relation, shaped
from layoutlab.semantics.layouts.relations import relation_of

_LAYOUT_DIALECTS = ("ttg.", "ttng.", "amdg.", "amdgpu.")
_CONVERT = "ttg.convert_layout"


def is_laid_out(type_: Type) -> bool:
    """Whether it is a tensor or memdesc with one of Triton's encodings."""
    encoding = type_.encoding
    is_tritons = isinstance(encoding, DialectAttr) and encoding.name.startswith(_LAYOUT_DIALECTS)
    return is_tritons and isinstance(type_, Shaped) and type_.kind != "memref"


@lru_cache(maxsize=1024)
def mapped(type_: Type) -> Layout | None:
    """The layout of a tensor or memdesc type; None where it has no encoding, or one that can't be mapped."""
    try:
        return layout_of(type_) if is_laid_out(type_) else None
    except Unsupported:
        return None


def verify_layouts(module: Module) -> dict[Operation, str]:
    """Raise an `Error` at the first invalid layout. Return the operations that went unchecked, each with the reason."""
    unchecked: dict[Operation, str] = {}
    for block in module.op.blocks:
        _Scope(context_of(block), unchecked).verify(block)
    return unchecked


def vouches_for(op: Operation) -> bool:
    """Whether one operation's own layouts are known to be right. Wrong ones raise an `Error`."""
    scope = _Scope(context_of(op.block or op), {})
    scope.verify_alone(op)
    for block in op.blocks:
        _Scope(context_of(block), scope.unchecked).verify_arguments(block)
    return not scope.unchecked


class _Scope:
    """A part of a module that runs on one number of warps, in which each type need be checked only once."""

    def __init__(self, context: Context, unchecked: dict[Operation, str]) -> None:
        self.context = context
        self.unchecked = unchecked
        self._has_generic = False
        self._doubts: dict[int, str | None] = {}
        """By the identity of a type, which is quicker to hash: what `_doubt` says of it."""

    def verify(self, block: Block) -> None:
        self.verify_arguments(block)
        for op in block.ops:
            self.verify_alone(op)
            for inner in op.blocks if op.regions else ():
                context = context_of(inner)
                is_alike = (context.stated, context.scope) == (self.context.stated, self.context.scope)
                (self if is_alike else _Scope(context, self.unchecked)).verify(inner)

    def verify_arguments(self, block: Block) -> None:
        if block.owner and (doubt := self._doubt(block.owner, block.args)):
            self.unchecked[block.owner] = doubt

    def verify_alone(self, op: Operation) -> None:
        try:
            self._verify(op)
        except Unsupported as doubt:
            self.unchecked[op] = doubt.cause

    def _verify(self, op: Operation) -> None:
        values = op.operands + op.results
        doubt = self._doubt(op, values)
        if doubt is None and op.name != _CONVERT:
            return
        relation = relation_of(op)
        if relation is None:
            raise Unsupported("layoutlab doesn't know what that operation does to layouts")
        if any(operand.guessed for operand in op.operands):
            raise Unsupported("an unknown operation gives its operand, whose type is only guessed")
        _verify_ties(op, relation)
        if doubt:
            raise Unsupported(doubt)
        if relation.check:
            _all_or_none_laid_out(op)
            relation.check(op)
        if self._has_generic and not takes_generic(op) and any(is_generic(value.type) for value in values):
            raise Unsupported("Triton doesn't let that operation have a layout whose warps may be swizzled")

    def _doubt(self, op: Operation, values: tuple[Value, ...]) -> str | None:
        """Why one of the encodings is unchecked; "" if none is, and None if there are no encodings."""
        found = None
        for value in values:
            if (key := id(value.type)) not in self._doubts:
                self._doubts[key] = self._check(op, value.type)
            if (doubt := self._doubts[key]) is not None:
                found = found or doubt
        return found

    def _check(self, op: Operation, type_: Type) -> str | None:
        held = type_.block if isinstance(type_, Descriptor) else type_.pointee if isinstance(type_, Pointer) else type_
        if held.encoding is None or not isinstance(held, Shaped) or held.kind == "memref":
            return None
        self._has_generic |= is_generic(held)
        try:
            if isinstance(type_, Descriptor):
                check_descriptor(held)
            else:
                check_encoding(op, held, self.context)
        except Unsupported as doubt:
            return doubt.cause
        except Error as error:
            raise Error(error.cause, error.place or op.place) from None
        return ""


def _verify_ties(op: Operation, relation: Relation) -> None:
    for sources, results in relation.ties(op):
        for side in (sources, results) if relation.check else ((*sources, *results),):
            one_layout(op, *side)


def _all_or_none_laid_out(op: Operation) -> None:
    values = shaped(op.operands + op.results)
    if op.name != CAST and (bare := [value for value in values if value.type.encoding is None]):
        laid_out = [value for value in values if value.type.encoding is not None]
        need = "a layout on both sides" if op.name == _CONVERT else "layouts on all of its tensors or on none"
        differ(op, need, *laid_out[:1], bare[0])
