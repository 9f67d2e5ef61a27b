"""Proof by erasing layouts: two functions are the same if they get the same number.

    %a = ttg.convert_layout %x : tensor<8xf32, #one> -> tensor<8xf32, #two>
    %b = math.exp %a : tensor<8xf32, #two>

numbers %a as %x, and %b as ("math.exp", tensor<8xf32>, the number of %x). So names, locations, dead or repeated pure
operations and their order don't count. What writes memory is numbered in sequence; what reads it, or may fail, belongs
between two writes of its block. An operation whose result depends on layouts keeps them.

A copy in shared memory that nothing can write is erased too, so a wgmma is the `tt.dot` of the tensors copied.

The values that an `scf.for` or `scf.if` passes on count as a set, so a second copy of one, or an unused one, makes no
difference. A loop's values are first taken to be the same where they start the same. Any that then get different next
values are told apart, and everything is numbered again, until the assumption holds. A result that no trip
changes is its first value.

Erasing is sound only where the verifier has held the layouts to their relations: see `CheckedModule.unchecked`.
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from struct import pack
from typing import Any

from layoutlab.ir.attributes import Dense, Symbol
from layoutlab.ir.core import Block, Operation, Value
from layoutlab.ir.dialects import FUNCTIONS
from layoutlab.ir.dialects.builtin import CAST
from layoutlab.ir.flow import conditions, live, phi_of
from layoutlab.ir.locations import Location
from layoutlab.ir.match import behind, definer, is_a, made_by
from layoutlab.ir.types import Descriptor, Function, Pointer, Shaped, Type, is_tensor
from layoutlab.notations.triton import Mma, Space, space_of, typed
from layoutlab.semantics.checking.claims.attributes import HARMLESS
from layoutlab.semantics.execution.arith import DIVISIONS
from layoutlab.semantics.execution.buffers import WGMMA_WAITS
from layoutlab.semantics.execution.control import BARRIERS
from layoutlab.semantics.layouts.relations import relation_of
from layoutlab.semantics.layouts.verifier import is_laid_out

MOVES = ("ttg.convert_layout", CAST)
_IN_SEQUENCE = ("memref.alloc", "memref.alloca", "ttg.local_alloc", "ttg.alloc_tensor", "scf.while")
_VIEWS = {"ttg.memdesc_trans": "tt.trans", "ttg.memdesc_reshape": "tt.reshape"}
_READING_BUFFERS = {*_VIEWS, "ttng.warp_group_dot"}
_BARRIERS = frozenset(BARRIERS.split())
_PASSING_SETS = ("scf.for", "scf.if")
_PURE, _PINNED, _WRITES = range(3)


def depends_on_layouts(op: Operation) -> bool:
    relation = relation_of(op)
    return relation is None or relation.reorders(op)


def is_self_contained(function: Operation) -> bool:
    """Whether it means the same in any module: it names no other function or global."""
    return all(op.signature and not any(isinstance(a, Symbol) for a in op.attrs.values()) for op in function.walk())


def erased(type_: Type) -> Type:
    if isinstance(type_, Function):
        return Function(tuple(map(erased, type_.inputs)), tuple(map(erased, type_.results)))
    if isinstance(type_, Pointer):
        return replace(type_, pointee=erased(type_.pointee))
    if isinstance(type_, Descriptor):
        return replace(type_, block=type_.block.with_encoding(None))
    return type_.with_encoding(None) if isinstance(type_, Shaped) and is_laid_out(type_) else type_


def _may_divide_by_zero(op: Operation) -> bool:
    divisor = op.operands[1].producer
    value = divisor.attrs.get("value") if divisor and divisor.name == "arith.constant" else None
    return not all(number and number != -1 for number in (value.values if isinstance(value, Dense) else [value]))


def _reads_a_copy(op: Operation) -> bool:
    """Up to Triton 3.1 a dot may be the read of shared memory that must follow the wait, and in 2.x a conversion."""
    shared = (source for source in op.operands if space_of(source) is Space.SHARED)
    return not all(_is_converted_in_passing(source) or _is_staged(source) for source in shared)


def _is_converted_in_passing(value: Value) -> bool:
    """Whether it is 2.x's copy of a tensor in shared memory, or a transpose of one, that is read before any barrier."""
    copy = made_by(behind(value, ("tt.trans",)), "ttg.convert_layout")
    return copy is not None and not _spans_a_barrier(copy, _readers(copy, "tt.trans"))


def _readers(copy: Operation, *views: str) -> list[Operation]:
    readers = copy.result.users
    for op in readers:
        readers += op.result.users if is_a(op, *views) else []
    return readers


def _is_plain_wgmma(op: Operation) -> bool:
    return is_a(op, "ttng.warp_group_dot") and len(op.operands) == 3 and not _is_asynchronous(op)


def _is_asynchronous(op: Operation) -> bool:
    """A wait counts such products, so their order and number matter, and on which side of it their results are used."""
    return op.name == "ttng.dot_async" or (op.name == "ttng.warp_group_dot" and bool(op.attrs.get("isAsync")))


def _uses_an_asynchronous_result(op: Operation) -> bool:
    """Also one that has come through loops, branches, and waits that leave some products pending."""
    values = [value for value in op.operands if value.type.kind == "tensor"]
    seen = set(values)
    for value in values:
        if value.producer and _is_asynchronous(value.producer):
            return True
        values += (earlier := [one for one in _handed_on(value) if one not in seen])
        seen.update(earlier)
    return False


def _handed_on(value: Value) -> Sequence[Value]:
    """The accumulators whose registers may be those of `value`, with no wait for all products between."""
    op = definer(value)
    if op and op.name in WGMMA_WAITS:
        return op.operands[value.index : value.index + 1] if op.attrs.get("pendings") else ()
    phi = is_a(op, *_PASSING_SETS, "scf.while") and isinstance(typed(value), Mma) and phi_of(value)
    return phi.incoming if phi else ()


def _is_plain_load(op: Operation) -> bool:
    return is_a(op, "ttg.local_load") and len(op.operands) == 1


def _is_staged(value: Value) -> bool:
    """Whether it is a copy of a tensor, or a view of one, that nothing can change and that is only read at once."""
    alloc = made_by(behind(value, _VIEWS), "ttg.local_alloc")
    if not alloc or not alloc.operands or not isinstance(alloc.result.type, Shaped) or alloc.result.type.mutable:
        return False
    readers = _readers(alloc, *_VIEWS)
    is_plain = all(is_a(op, *_VIEWS) or _is_plain_load(op) or _is_plain_wgmma(op) for op in readers)
    return is_plain and not _spans_a_barrier(alloc, readers) and not _uses_an_asynchronous_result(alloc)


def _spans_a_barrier(alloc: Operation, readers: Sequence[Operation]) -> bool:
    """Such a barrier or fence lets others read what a thread has copied, so the copy must stay ahead of it."""
    waiting, op = set(readers), alloc.next
    while op and waiting:
        for inner in op.walk():
            if waiting and inner.name in _BARRIERS:
                return True
            waiting.discard(inner)
        op = op.next
    return False


def _on_tensors(op: Operation) -> Operation | None:
    """What `op` would be if staged operands had stayed in registers; None if it has nothing to do with those."""
    if _is_plain_wgmma(op) and all(is_tensor(value.type) or _is_staged(value) for value in op.operands):
        attrs = {key: value for key, value in op.attrs.items() if key != "isAsync"}
        return Operation("tt.dot", op.operands, [op.result.type], attrs)
    if is_a(op, *_VIEWS) and _is_staged(op.result):
        tensor = Shaped("tensor", op.result.type.shape, op.result.type.element)
        return Operation(_VIEWS[op.name], op.operands, [tensor], op.attrs)
    return None


def _own_effect(op: Operation) -> int:
    signature = op.signature
    if signature is None or op.name in _IN_SEQUENCE or op.attrs.get("isVolatile") is True or _is_asynchronous(op):
        return _WRITES
    if signature.effect != "writes" and _uses_an_asynchronous_result(op):
        return _PINNED
    if op.name in ("tt.extern_elementwise", "tt.elementwise_inline_asm") and op.attrs.get("pure") is True:
        return _PURE
    if op.name in ("nvgpu.mma.sync", "ttg.convert_layout") or (op.name in DIVISIONS and _may_divide_by_zero(op)):
        return _PINNED
    if op.name == "tt.dot" and _reads_a_copy(op):
        return _PINNED
    return {"reads": _PINNED, "writes": _WRITES}.get(signature.effect, _PURE)


class Numbering:
    """One table for all the modules that are to be compared."""

    def __init__(self) -> None:
        self._table: dict[Hashable, int] = {}
        self._types: dict[Type, int] = {}
        self._live: set[Operation | Value] = set()
        self._told_apart: dict[Value, int] = {}
        self._must_repeat = False

    def _number(self, *key: Hashable) -> int:
        return self._table.setdefault(key, len(self._table))

    def _type(self, type_: Type, keep_layouts: bool) -> int:
        if keep_layouts:
            return self._number("type", type_)
        if (number := self._types.get(type_)) is None:
            number = self._types[type_] = self._number("type", erased(type_))
        return number

    def of(self, root: Operation) -> dict[Operation | Block, int]:
        """A number for `root`, and for each block and each operation with regions in it."""
        has_phis = any(op.results and is_a(op, *_PASSING_SETS) for op in root.walk())
        self._live, self._told_apart = live(root, self._matters) if has_phis else set(), {}
        while True:
            numbers: dict[Any, int] = {}
            self._must_repeat = False
            self._operation(root, numbers, 0, 0, False)
            if not self._must_repeat:
                return numbers

    def _matters(self, op: Operation) -> bool:
        return op.name in FUNCTIONS or (_own_effect(op) != _PURE and not self.only_moves(op))

    def _attribute(self, value: Any, keep_layouts: bool) -> Hashable:
        if isinstance(value, Type):
            return Type, self._type(value, keep_layouts)
        if isinstance(value, Dense):
            return tuple(self._attribute(each, False) for each in value.values), self._type(value.type, keep_layouts)
        return pack("d", value) if isinstance(value, float) else value  # 0.0 is not -0.0, nor one NaN another

    def _operation(self, op: Operation, numbers: dict[Any, int], depth: int, state: int, keep: bool) -> tuple[int, int]:
        """The number of `op`, and its effect with that of all inside it. `state` numbers the writes before it."""
        operands = tuple([self._value(value, numbers) for value in op.operands])
        if not keep and self.only_moves(op):
            numbers[op.results[0]] = operands[0]
            return operands[0], _PURE
        if not keep and op.name in _READING_BUFFERS and (plain := _on_tensors(op)):
            number, effect = self._operation(plain, numbers, depth, state, keep)
            numbers[op.result] = numbers[plain.result]
            return number, effect
        if not keep and is_a(op, *_PASSING_SETS):
            return self._passing_sets(op, operands, numbers, depth, state)
        effect, regions = _own_effect(op), []
        for region in op.regions:
            places = {block: at for at, block in enumerate(region)}
            inner = [self._block(block, places, numbers, depth + 1, keep or not op.signature) for block in region]
            regions.append(tuple(number for number, _ in inner))
            effect = max([effect, *(effect for _, effect in inner), _WRITES if len(region) > 1 else _PURE])
        since = state if effect and "function_type" not in op.attrs else None
        number = self._number(*self.description(op, keep), operands, tuple(regions), since)
        for at, result in enumerate(op.results):
            numbers[result] = self._number(number, at)
        numbers[op] = number
        return number, effect

    def description(self, op: Operation, keep: bool = False) -> tuple[Hashable, ...]:
        """All that counts of `op` itself: not which values it uses, nor what is inside it. `keep` keeps its layouts."""
        keep = keep or depends_on_layouts(op)
        attrs = frozenset(
            (key, self._attribute(value, keep))
            for key, value in op.attrs.items()
            if not (op.name == "builtin.module" and key in HARMLESS)
        )
        words = op.syntax if isinstance(op.syntax, tuple) else ()
        text = words and tuple(part for part in words if not isinstance(part, Location) and part != " ")
        types = [self._type(value.type, keep) for value in (op.operands if keep else ()) + op.results]
        return op.name, attrs, text, tuple(types)

    def _passing_sets(
        self, op: Operation, operands: tuple[int, ...], numbers: dict[Any, int], depth: int, state: int
    ) -> tuple[int, int]:
        own = operands[: len(conditions(op))]
        firsts = [] if op.name == "scf.if" else operands[len(own) :]
        carried = [
            self._number("carried", depth, first, self._told_apart.get(result))
            for first, result in zip(firsts, op.results, strict=False)
        ]
        blocks = [self._block(block, {block: 0}, numbers, depth + 1, False, carried) for block in op.blocks]
        passed = {
            result: (
                *carried[at : at + 1],
                *(self._value(block.terminator.operands[at], numbers) for block in op.blocks),
            )
            for at, result in enumerate(op.results)
        }
        needed = {result: phi for result, phi in passed.items() if result in self._live}
        self._tell_apart(needed if carried else {})
        unchanging = {
            result: first
            for result, first in zip(op.results, firsts, strict=False)
            if passed[result][1] in (first, passed[result][0])
        }
        changing = frozenset(phi for result, phi in needed.items() if result not in unchanging)
        effect = max(effect for _, effect in blocks)
        attrs = frozenset((key, self._attribute(value, False)) for key, value in op.attrs.items())
        bodies = tuple(number for number, _ in blocks)
        number = self._number(op.name, own, attrs, bodies, changing, state if effect else None)
        numbers.update({result: self._number(number, phi) for result, phi in passed.items()} | unchanging)
        numbers[op] = number
        return number, effect

    def _tell_apart(self, carried: dict[Value, tuple[int, ...]]) -> None:
        """For each result of a loop, the numbers of its value in the body and of the next one."""
        ways = Counter(now for now, _ in set(carried.values()))
        for result, (now, following) in carried.items():
            if ways[now] > 1:
                self._told_apart[result], self._must_repeat = self._number("apart", now, following), True

    def _value(self, value: Value, numbers: dict[Any, int]) -> int:
        """A value that is used above its definition equals no other."""
        return numbers[value] if value in numbers else self._number(value)

    def only_moves(self, op: Operation) -> bool:
        if op.attrs and not op.attrs.keys() <= HARMLESS:
            return False
        if op.name == "ttg.local_alloc":
            return op.signature is not None and _is_staged(op.result)
        if op.name == "ttg.local_load":
            return _is_plain_load(op) and _is_staged(op.operands[0])
        if not is_a(op, *MOVES) or not len(op.operands) == len(op.results) == 1:
            return False
        same = self._type(op.operands[0].type, False) == self._type(op.results[0].type, False)
        is_awaited = op.name != CAST and space_of(op.result) is Space.SHARED and not _is_converted_in_passing(op.result)
        return same and not is_awaited and not _reads_a_copy(op) and not _uses_an_asynchronous_result(op)

    def _block(
        self,
        block: Block,
        places: Mapping[Block, int],
        numbers: dict[Any, int],
        depth: int,
        keep: bool,
        carried: Sequence[int] | None = None,
    ) -> tuple[int, int]:
        """With `carried`, those are the numbers of its last arguments, and what it yields is left to the caller."""
        own = block.args[: len(block.args) - len(carried or ())]
        types = tuple(self._type(arg.type, keep) for arg in own)
        state = start = self._number("block", depth, places[block], types)
        numbers.update({arg: self._number("argument", start, at) for at, arg in enumerate(own)})
        numbers.update(zip(block.args[len(own) :], carried or (), strict=True))
        pinned, strongest, number = set(), _PURE, start
        for op in block.ops:
            number, effect = self._operation(op, numbers, depth, state, keep)
            strongest = max(strongest, effect)
            if effect == _WRITES:
                state = self._number("then", state, number)
            elif effect == _PINNED:
                pinned.add(number)
        targets = tuple(map(places.get, block.last.successors)) if block.last else ()
        numbers[block] = self._number("end", state, frozenset(pinned), number, targets)
        return numbers[block] if carried is None else self._number("end", state, frozenset(pinned)), strongest
