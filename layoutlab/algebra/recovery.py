"""Find the formula of a table."""

import numpy as np
import sympy

from layoutlab.algebra.maps import Formula, Map, ravel
from layoutlab.algebra.symbols import Lookup, Values, symbol


def recover(source: Map) -> Formula:
    table = source.table()
    position = sympy.S.Zero + ravel([symbol(name) for name in source.inputs], list(source.inputs.values()))
    exprs = tuple(Lookup(Values(f"table{d}", table[..., d].tobytes()), position) for d in range(len(source.shape)))
    return Formula(exprs, None if np.all(table >= 0) else exprs[0] >= 0)
