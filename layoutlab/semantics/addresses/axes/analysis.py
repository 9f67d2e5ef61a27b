"""The axis information of every value of a module.

A value that comes round a loop is first taken to be as good as it starts, and is weakened until its next value is no
worse. Every property is a power of two that only falls, so that ends soon.
"""

from collections.abc import Container
from heapq import heappop, heappush

from layoutlab.ir.attributes import Dense
from layoutlab.ir.core import Block, Module, Operation, Value
from layoutlab.ir.flow import all_phis
from layoutlab.ir.match import definer, is_a
from layoutlab.semantics.addresses.axes.corrections import corrected
from layoutlab.semantics.addresses.axes.properties import Axes, Axis, axes_of, either, nothing_known, power_of_two_in
from layoutlab.semantics.addresses.axes.transfer import TRANSFERS, result_axes

HINTS = ("tt.contiguity", "tt.divisibility", "tt.constancy")
_COUNTS_UP_FROM_ZERO = ("tt.get_program_id", "tt.get_num_programs")


class AxisAnalysis:
    """`analysis[value]` is what Triton knows of a value, or with `strict` what is true of it (see `corrections`).

    Layouts play no part, so an analysis stays valid while a pass changes only those. `sources` has, for each value
    that control flow passes on, the values that it may be. Where the strict analysis knows less, `overlooked` has
    what Triton claims, and why that is too much. The hints on the values in `unhinted` are not believed.
    """

    def __init__(self, module: Module, *, strict: bool = False, unhinted: Container[Value] = ()) -> None:
        self.strict, self._unhinted = strict, unhinted
        self.sources = {value: phi.incoming for phi in all_phis(module.op) for value in phi.values if _follows(value)}
        self.overlooked: dict[Value, tuple[Axes, str]] = {}
        self._known: dict[Value, Axes] = {}
        self._settle(list(module.values()))

    def __getitem__(self, value: Value) -> Axes:
        while value not in self._known and (op := value.producer) and op.name == "ttg.convert_layout":
            value = op.operands[0]
        return self._known.get(value) or nothing_known(value.type)._replace(signed=self.strict)

    def _settle(self, values: list[Value]) -> None:
        """Visit the values in the order of the text, and again whenever one that they depend on has changed."""
        inputs = [self.inputs(value) for value in values]
        dependents: dict[Value, list[int]] = {}
        for position, needed in enumerate(inputs):
            for value in needed:
                dependents.setdefault(value, []).append(position)
        pending, queued = list(range(len(values))), [True] * len(values)
        while pending:
            position = heappop(pending)
            value, queued[position] = values[position], False
            old, new = self._known.get(value), self._derive(value, inputs[position])
            if new is None or (new := either(old, new) if old else new) == old:
                continue
            self._known[value] = new
            for dependent in dependents.get(value, ()):
                if not queued[dependent]:
                    queued[dependent] = True
                    heappush(pending, dependent)

    def inputs(self, value: Value) -> list[Value]:
        """The values from which this one's properties follow."""
        if value in self.sources:
            return self.sources[value]
        if loop := loop_counted_by(value):
            return [*loop.group("lower"), *loop.group("step")]
        return list(op.operands) if (op := _modelled_producer(value)) else []

    def _derive(self, value: Value, inputs: list[Value]) -> Axes | None:
        """None while it depends on a value that has not been reached."""
        known = [axes for each in inputs if (axes := self._known.get(each))]
        if value in self.sources and known:
            axes = known[0]
            for other in known[1:]:
                axes = either(axes, other)
            return axes if len(axes.dims) == max(len(value.type.shape), 1) else self._unexplained(value)
        if len(known) < len(inputs):
            return None
        if loop_counted_by(value):
            return Axes((Axis(divisibility=min(each.dims[0].divisibility for each in known)),), None, known[0].signed)
        if not (op := _modelled_producer(value)):
            return self._unexplained(value)
        axes = result_axes(op, known)
        if self.strict:
            claimed, (axes, reason) = axes, corrected(op, known, axes)
            self.overlooked.update({value: (claimed, reason)} if reason else {})
        return self._hinted(value, axes)

    def _unexplained(self, value: Value) -> Axes:
        signed = self.strict and not (value.producer and value.producer.name in _COUNTS_UP_FROM_ZERO)
        return self._hinted(value, nothing_known(value.type)._replace(signed=signed))

    def _hinted(self, value: Value, axes: Axes) -> Axes:
        """A hint replaces what was derived, even where that was more."""
        if not (stated := hints(value)) or value in self._unhinted:
            return axes
        columns = zip(HINTS, (axes.contiguity, axes.divisibility, axes.constancy), strict=True)
        runs, divisors, repeats = (stated.get(key, derived) for key, derived in columns)
        if self.strict:
            divisors = stated.get(HINTS[1], tuple(map(Axis.divisibility_at, axes.dims, runs)))
            runs, repeats = (tuple(map(min, each, value.type.shape or (1,))) for each in (runs, repeats))
        return axes_of(map(Axis, runs, divisors, repeats), axes.constant, axes.signed)


def hints(value: Value) -> dict[str, tuple[int, ...]]:
    """What `tl.multiple_of` and its like, or the specialization of an argument, state for each dimension."""
    owner = value.owner
    if isinstance(owner, Block):
        function = owner.owner
        stated = function.attrs.get("arg_attrs", ()) if function and owner is function.body else ()
        attrs = stated[value.index] if len(stated) == len(owner.args) else {}
    else:
        attrs = owner.attrs if owner else {}
    found, rank = {}, max(len(value.type.shape), 1)
    for key in filter(attrs.__contains__, HINTS):
        numbers = attrs[key].values if isinstance(attrs[key], Dense) else (attrs[key],)
        if len(numbers) in (1, rank) and all(isinstance(number, int) and number > 0 for number in numbers):
            found[key] = tuple(map(power_of_two_in, numbers)) * (rank // len(numbers))
    return found


def loop_counted_by(value: Value) -> Operation | None:
    """The `scf.for` whose induction variable this is."""
    loop = definer(value)
    return loop if loop and is_a(loop, "scf.for") and value is loop.body.args[0] else None


def _modelled_producer(value: Value) -> Operation | None:
    op = value.producer
    return op if op and op.name in TRANSFERS and op.signature and len(op.results) == 1 else None


def _follows(value: Value) -> bool:
    """Triton passes what it knows into a private function, but not back out. A kernel's callers are not all here."""
    op = definer(value)
    assert op is not None
    is_kernel_argument = (
        "sym_name" in op.attrs and value.owner is op.body and op.attrs.get("sym_visibility") != "private"
    )
    return "callee" not in op.attrs and not is_kernel_argument
