"""From matrix form to index notation, by the definitions alone: entry (i, j) of (A B)ᵀ is sum(A[j, k]*B[k, i], k)."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import sympy
from sympy.matrices.expressions.matexpr import MatrixElement

from layoutlab.algebra.identities.normal_form import Delta
from layoutlab.errors import Unsupported


def entry(matrix: Any, row: Any, column: Any, fresh: Iterator[Any]) -> Any:
    """One entry of a matrix expression. `fresh` supplies the indices to sum over."""
    if isinstance(matrix, sympy.MatrixSymbol):
        return sympy.IndexedBase(matrix.name, shape=matrix.shape)[row, column]
    if isinstance(matrix, sympy.Transpose):
        return entry(matrix.arg, column, row, fresh)
    if isinstance(matrix, sympy.MatAdd):
        return sympy.Add(*(entry(arg, row, column, fresh) for arg in matrix.args))
    if isinstance(matrix, sympy.HadamardProduct):
        return sympy.Mul(*(entry(arg, row, column, fresh) for arg in matrix.args))
    if isinstance(matrix, sympy.MatMul):
        scale = sympy.Mul(*(scalar(arg, fresh) for arg in matrix.args if not arg.is_Matrix))
        return scale * _chain([arg for arg in matrix.args if arg.is_Matrix], row, column, fresh)
    if isinstance(matrix, sympy.MatPow) and matrix.exp.is_Integer and 0 < matrix.exp <= 64:
        return _chain([matrix.base] * int(matrix.exp), row, column, fresh)
    if isinstance(matrix, sympy.Identity):
        return Delta(row, column)
    if isinstance(matrix, sympy.ZeroMatrix | sympy.OneMatrix):
        return sympy.Integer(isinstance(matrix, sympy.OneMatrix))
    raise Unsupported(f"the entries of {matrix} are not sums of products of entries")


def _chain(matrices: list[Any], row: Any, column: Any, fresh: Iterator[Any]) -> Any:
    links = list(islice(fresh, len(matrices) - 1))
    ends = zip(matrices, [row, *links], [*links, column], strict=True)
    product = sympy.Mul(*(entry(matrix, i, j, fresh) for matrix, i, j in ends))
    limits = [(link, 0, matrix.cols - 1) for link, matrix in zip(links, matrices, strict=False)]
    return sympy.Sum(product, *limits) if links else product


def scalar(expr: Any, fresh: Iterator[Any]) -> Any:
    """A scalar expression with its traces and matrix elements in index notation."""
    if isinstance(expr, sympy.Trace):
        index = next(fresh)
        return sympy.Sum(entry(expr.arg, index, index, fresh), (index, 0, expr.arg.rows - 1))
    if isinstance(expr, MatrixElement) and not expr.parent.has(sympy.Identity):
        return entry(expr.parent, expr.i, expr.j, fresh)
    if not expr.has(sympy.MatrixExpr):
        return expr
    if isinstance(expr, sympy.Sum):
        return sympy.Sum(scalar(expr.function, fresh), *expr.limits)
    if expr.is_Add or expr.is_Mul or expr.is_Pow:
        return expr.func(*(scalar(arg, fresh) for arg in expr.args))
    raise Unsupported(f"{expr} is not a sum of products of entries")
