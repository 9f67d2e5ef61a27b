"""Rules as a user first writes them."""

import numpy as np
import pytest

import layoutlab as ll
from tests.semantics.snippets import function


def doubling(type_="i32"):
    return function(f"%x: {type_}", f"%r = arith.add{type_.strip('>')[-3]} %x, %x : {type_}", type_)


def constant(op, number):
    return ll.Operation("arith.constant", [], [op.result.type], {"value": number})


@pytest.mark.parametrize("type_", ["i32", "f16", "vector<4xf32>", "tensor<4xi32>"])
@pytest.mark.parametrize(("factor", "status"), [(2, "tested"), (np.int64(3), "differs")])
def test_a_constant_takes_a_plain_number(type_, factor, status):
    @ll.rule(on="arith.addi arith.addf")
    def multiply(add):
        operands = [add.operands[0], constant(add, factor).result]
        product = ll.Operation(add.name.replace("add", "mul"), operands, [add.result.type])
        return ll.Rewrite("x + x is a product").replace(add, product)

    trace = ll.run(doubling(type_), multiply)
    assert trace.check().status == ("proved" if status == "tested" and "i32" in type_ else status)
    x = np.arange(4) if "<" in type_ else 5
    assert np.array_equal(ll.execute(ll.parse(str(trace.result)), [x])[0], factor * x)


def replaced(op, new):
    return ll.Rewrite("why").replace(op, new)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (lambda op: setattr(op, "name", "arith.subi"), r"changed arith.addi \(%r\) itself"),
        (lambda op: op.next.attrs.update(note=1), "changed func.return itself"),
        (lambda op: setattr(op.next, "operands", op.operands[:1]), "changed func.return itself"),
        (lambda op: replaced(op, 0), "has 0 where it needs a value"),
        (lambda op: replaced(op, constant(op, 0.5)), "i32 cannot be 0.5"),
        (lambda op: replaced(op, ll.Operation("arith.muli", op.operands, ["i32"])), "needs a type"),
        (lambda op: replaced(op, ll.Operation("math.absi", [constant(op, 1)], [op.result.type])), "use its .result"),
        (lambda op: ll.Refusal("why", op), "an operation and then its reason"),
        (ll.Rewrite, "its reason in words"),
    ],
)
def test_a_mistake_is_named(body, cause):
    with pytest.raises(ll.Error, match=cause):
        ll.run(doubling(), ll.rule(on="arith.addi", name="mine")(body))


def test_the_options_of_a_check():
    trace = ll.run(doubling(), ll.rule(on="arith.addi")(lambda op: replaced(op, op.operands[0])))
    assert trace.check(seed=np.int64(3), assumes=None, grid=np.array(1)).status == "differs"
    for options, cause in [({"assumes": [lambda value: True]}, "Condition"), ({"progress": True}, "done, total")]:
        with pytest.raises(ll.Error, match=cause):
            trace.check(**options)
