"""Sorting networks: fixed lists of pairs to put in order, with no branches on the data."""

from functools import lru_cache

import numpy as np

from forecastverify._numerics.arrays import Array


@lru_cache(maxsize=64)
def sorting_network(size: int) -> Array:
    """The pairs to compare in Batcher's merge exchange (Knuth, algorithm 5.2.2M)."""
    pairs: list[tuple[int, int]] = []
    top = 1 << max(size - 1, 0).bit_length() >> 1
    bit = top
    while bit:
        limit, selected, distance = top, 0, bit
        while distance:
            pairs += [(i, i + distance) for i in range(size - distance) if i & bit == selected]
            limit, selected, distance = limit // 2, bit, limit - bit
        bit //= 2
    return np.array(pairs, np.int32).reshape(-1, 2)
