"""Each rule of the verifier catches a planted fault, in text that is otherwise readable."""

import pytest

import layoutlab as ll

HEAD = (
    "tt.func @f(%i: i32, %b: i1, %x: tensor<4x8xf32>, %n: tensor<4x8xi32>, %p: tensor<4x8x!tt.ptr<f32>>, "
    "%m: memref<8x8xf32>, %v: vector<4x8xf32>, %k: index) {\n"
)
REDUCE = '%0 = "tt.reduce"(%x) <{{axis = {} : i32}}> ({{\n^bb0(%l: f32, %r: f32):\ntt.reduce.return {}\n}}) : (tensor<4x8xf32>) -> {}'  # noqa: E501
MAPS = "affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("%0 = arith.addi %1, %i : i32\n%1 = arith.constant 1 : i32", "uses %1 where it is not defined yet"),
        ("%0 = arith.addi %0, %i : i32", "uses %0 where"),
        (
            "cf.cond_br %b, ^l, ^r\n^l:\n%0 = arith.addi %i, %i : i32\ncf.br ^r\n^r:\n%1 = arith.addi %0, %0 : i32",
            "uses %0 where",
        ),
        ("tt.return", "last operation"),
        ('%0 = "arith.addi"(%i) : (i32) -> i32', r"takes the operands \(lhs, rhs\)"),
        ('"arith.addi"(%i, %i) : (i32, i32) -> ()', "gives 1 results"),
        ('%0 = "arith.addi"(%i, %b) : (i32, i1) -> i32', "elements of type i32"),
        ("%0 = arith.addi %x, %x : tensor<4x8xf32>", "needs integers"),
        ("%0 = arith.addf %i, %i : i32", "needs floats"),
        ("%0 = arith.cmpf olt, %i, %i : i32", "needs floats"),
        ("%0 = arith.select %i, %i, %i : i32", "elements of type i1"),
        ("%0 = arith.extsi %i : i32 to i16", "wider"),
        ("%0 = arith.sitofp %n : tensor<4x8xi32> to tensor<8x4xf32>", "one shape"),
        ("%0 = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<4xi32>", "gives 8xi32"),
        ("%0 = tt.splat %i : i32 -> tensor<4xf32>", "gives 4xi32"),
        ("%0 = tt.broadcast %x : tensor<4x8xf32> -> tensor<8x8xf32>", "size 1"),
        ("%0 = tt.expand_dims %x {axis = 0 : i32} : tensor<4x8xf32> -> tensor<4x1x8xf32>", "gives 1x4x8xf32"),
        ("%0 = tt.trans %x {order = array<i32: 1, 1>} : tensor<4x8xf32> -> tensor<8x8xf32>", "permutation"),
        ("%0 = tt.trans %x {order = array<i32: 1, 0>} : tensor<4x8xf32> -> tensor<4x8xf32>", "gives 8x4xf32"),
        ("%0 = tt.reshape %x : tensor<4x8xf32> -> tensor<16xf32>", "number of elements"),
        ("%0 = tt.join %x, %x : tensor<4x8xf32> -> tensor<2x4x8xf32>", "gives 4x8x2xf32"),
        ("%0:2 = tt.split %x : tensor<4x8xf32> -> tensor<4xf32>", "size 2"),
        ("%0 = tt.dot %x, %x, %x : tensor<4x8xf32> * tensor<4x8xf32> -> tensor<4x8xf32>", "MxK"),
        ("%0 = tt.addptr %p, %x : tensor<4x8x!tt.ptr<f32>>, tensor<4x8xf32>", "pointers and integers"),
        ("%0 = tt.load %p, %n : tensor<4x8x!tt.ptr<f32>>", "mask of i1"),
        ("tt.store %p, %n : tensor<4x8x!tt.ptr<f32>>", "data like"),
        (REDUCE.format(2, "%l : f32", "tensor<4xf32>"), "axis from 0 to 1"),
        (REDUCE.format(0, "%l : f32", "tensor<4xf32>"), "gives 8xf32"),
        (REDUCE.format(0, "%i : i32", "tensor<8xf32>"), "needs f32"),
        ("%0 = scf.for %j = %i to %i step %i iter_args(%c = %i) -> (i32) : i32 {\nscf.yield %b : i1\n}", "needs i32"),
        ("%0 = scf.if %b -> (i32) {\nscf.yield %i : i32\n}", "else region"),
        ("cf.br ^next(%b : i1)\n^next(%z: i32):", "needs i32"),
        ("tt.return %i : i32\n^next:", "1 values for the 0 results"),
        ("tt.call @f(%i) : (i32) -> ()", "1 values for the 8 arguments"),
        ("%0 = memref.load %m[%k] : memref<8x8xf32>", "1 values for the 2 indices"),
        (
            f"%0 = vector.contract {{indexing_maps = [{MAPS}], "
            'iterator_types = ["parallel", "parallel", "reduction"]} '
            "%v, %v, %v : vector<4x8xf32>, vector<4x8xf32> into vector<4x8xf32>",
            "one size for iterator 2",
        ),
    ],
)
def test_planted_fault(body, cause):
    module = ll.parse(f"{HEAD}{body}\ntt.return\n}}", strict=False)
    with pytest.raises(ll.Error, match=cause) as caught:
        ll.verify(module)
    assert caught.value.line > 1


def test_a_function_must_end():
    with pytest.raises(ll.Error, match="does not end in a return"):
        ll.parse("tt.func @f() {\n%0 = arith.constant 1 : i32\n}")
