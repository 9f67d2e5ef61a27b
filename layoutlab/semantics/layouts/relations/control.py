"""Loops, branches and calls pass tensors on as they are. A phi's tie belongs to the operation that has the regions."""

from collections.abc import Sequence

from layoutlab.errors import Unsupported
from layoutlab.ir.core import Operation, Value
from layoutlab.ir.dialects import CALLS, FUNCTIONS, RETURNS
from layoutlab.ir.dialects.builtin import CAST
from layoutlab.ir.dialects.warp_specialization import PARTITIONS
from layoutlab.ir.flow import callee, phis
from layoutlab.ir.types import is_tensor
from layoutlab.semantics.layouts.relation import Relation, Tie, relate, shaped


def _through_phis(op: Operation) -> list[Tie]:
    return [Tie(phi.incoming, phi.values) for phi in phis(op) if shaped(phi.values)]


def _passed_on(sources: Sequence[Value], results: Sequence[Value]) -> list[Tie]:
    return [Tie([source], [result]) for source, result in zip(shaped(sources), shaped(results), strict=False)]


def _typed_alike(op: Operation) -> None:
    """Their type rules already hold both ends of each phi to one type."""


relate(
    ("scf.for", "scf.if", "scf.while", "affine.for", "affine.if", "ttg.warp_specialize", *FUNCTIONS),
    Relation("follows", _through_phis, check=_typed_alike),
)
relate(("scf.yield", "scf.condition", "affine.yield", "cf.br", "cf.cond_br", *RETURNS), Relation("follows"))
relate(("ttg.warp_yield", PARTITIONS, "ttg.mask.return"), Relation("follows"))
relate("ttg.mask", Relation("follows", lambda op: _passed_on(op.body.terminator.operands, op.results)))
relate("ttng.warp_group_dot_wait ttng.dot_wait", Relation("follows", lambda op: _passed_on(op.operands, op.results)))


def _check_call(op: Operation) -> None:
    if callee(op) is None:
        raise Unsupported("the function that it calls has no body here, to show which layouts it works in")


relate(CALLS, Relation("follows", check=_check_call))


def _check_cast(op: Operation) -> None:
    """A cast stands between a converted tensor and one that has no layout yet. It moves nothing."""
    types = [value.type for value in shaped(op.operands + op.results)]
    if len({type_.encoding for type_ in types} - {None}) > 1 or not all(map(is_tensor, types)):
        raise Unsupported("a cast can't change a layout, or hide a buffer's")


relate(CAST, Relation("any", check=_check_cast))
