"""The compiled loop of isotonic quantile regression. Importing this module imports numba."""

import heapq

import numpy as np

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.compilation import compiled


@compiled
def best_caps(y: Array, weights: Array, sizes: Array, level: float) -> Array:
    """For groups of cases in order, the best value of each given those before it.

    The least loss so far is convex and piecewise linear in a cap on the fit. A heap holds its
    kinks, highest first. Each group adds its own, and the part that then rises is cut off.
    """
    kinks = [(0.0, 0.0)][:0]  # which gives numba the type
    best, case = np.empty(len(sizes)), 0
    for group, size in enumerate(sizes):
        slope = 0.0
        for _ in range(size):
            heapq.heappush(kinks, (-y[case], weights[case]))
            slope += (1 - level) * weights[case]
            case += 1
        while len(kinks) > 1 and kinks[0][1] <= slope:
            slope -= heapq.heappop(kinks)[1]
        place, bend = kinks[0]
        kinks[0] = place, bend - slope
        best[group] = -place
    return best
