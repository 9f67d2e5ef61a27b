import copy
import pickle

import pytest

import layoutlab as ll
from layoutlab.ir.attributes import Record

LONG = "\n".join(
    [
        "tt.func @f(%v0: tensor<8xf32>) {",
        *(f"%v{at + 1} = tt.reshape %v{at} allow_reorder : tensor<8xf32> -> tensor<8xf32>" for at in range(300)),
        "tt.return }",
    ]
)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda module: pickle.loads(pickle.dumps(module))])
def test_a_module_of_any_length_is_copied_and_pickled(duplicate):
    module = ll.parse(LONG, name="long.ttir")
    twin = duplicate(module)
    assert (str(twin), twin.source) == (str(module), "long.ttir")
    assert twin.op.module is twin and module.op.module is module


def test_a_pickled_record_is_hashed_afresh():
    record = Record({"dim": 0})
    record._hash += 1  # as in a process whose strings hash differently
    assert pickle.loads(pickle.dumps(record)) in {Record({"dim": 0})}
