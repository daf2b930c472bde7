"""The compiled search for the stochastic order of forecasts.

A row is a step function: it takes `values[k]` up to `levels[k]`. All rows end at the same level.
"""

import numpy as np

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.kernels.compilation import compiled


@compiled
def covering_pairs(
    values: Array, levels: Array, areas: Array, most: int
) -> tuple[Array, Array, Array]:
    """The node of each row, and the pairs of nodes (lower, upper) that have none between them.

    The rows stand in order of their `areas`, so none lies below an earlier one. Equal rows share a
    node. The search stops once it has more than `most` pairs.
    """
    n, one = len(values), np.uint64(1)
    node, row_of, n_nodes = np.zeros(n, np.intp), np.empty(n, np.intp), 0
    below = np.zeros((n, n // 64 + 1), np.uint64)  # a bit for each node
    lower, upper = [np.int32(0)][:0], [np.int32(0)][:0]  # which gives numba the type
    for row in range(n):
        node[row], known = n_nodes, below[n_nodes]
        for other in range(n_nodes - 1, -1, -1):
            bit = one << np.uint64(other & 63)
            if known[other >> 6] & bit or not _nowhere_above(values, levels, row_of[other], row):
                continue
            if areas[row_of[other]] == areas[row]:
                node[row] = other
                break
            lower.append(np.int32(other))
            upper.append(np.int32(n_nodes))
            known[other >> 6] |= bit
            for word in range((other >> 6) + 1):
                known[word] |= below[other, word]
        if node[row] == n_nodes:
            row_of[n_nodes] = row
            n_nodes += 1
        if len(lower) > most:
            break
    return node, np.array(lower), np.array(upper)


@compiled
def _nowhere_above(values: Array, levels: Array, first: int, second: int) -> bool:
    i, j, last = 0, 0, levels[first, -1]
    while values[first, i] <= values[second, j]:
        level = min(levels[first, i], levels[second, j])
        if level == last:
            return True
        while levels[first, i] == level:
            i += 1
        while levels[second, j] == level:
            j += 1
    return False
