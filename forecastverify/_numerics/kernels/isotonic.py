"""The compiled loops of isotonic regression.

Groups of tied cases stand in order. `lengths` says how many of them each regression has.
"""

import heapq

import numpy as np

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.kernels.compilation import compiled


@compiled
def pooled_means(totals: Array, weights: Array, lengths: Array) -> Array:
    """Pool adjacent violators: join a group to the block before it while that has a higher mean."""
    fit, block_total, block_weight = np.empty((3, len(totals)))
    block_start, first = np.empty(len(totals), np.intp), 0
    for length in lengths:
        n_blocks, stop = 0, first + length
        for group in range(first, stop):
            total, weight, start = totals[group], weights[group], group
            while (
                n_blocks and block_total[n_blocks - 1] / block_weight[n_blocks - 1] > total / weight
            ):
                n_blocks -= 1
                total += block_total[n_blocks]
                weight += block_weight[n_blocks]
                start = block_start[n_blocks]
            block_total[n_blocks], block_weight[n_blocks] = total, weight
            block_start[n_blocks] = start
            n_blocks += 1
        first = stop
        for block in range(n_blocks - 1, -1, -1):
            fit[block_start[block] : stop] = block_total[block] / block_weight[block]
            stop = block_start[block]
    return fit


@compiled
def pooled_quantiles(y: Array, weights: Array, sizes: Array, lengths: Array, level: float) -> Array:
    """The fit to each group, whose number of cases is in `sizes`.

    The least loss so far is convex and piecewise linear in a cap on the fit. A heap holds its
    kinks, highest first. Each group adds its own, and the part that then rises is cut off.
    """
    fit, case, first = np.empty(len(sizes)), 0, 0
    for length in lengths:
        kinks = [(0.0, 0.0)][:0]  # which gives numba the type
        for group in range(first, first + length):
            slope = 0.0
            for _ in range(sizes[group]):
                heapq.heappush(kinks, (-y[case], weights[case]))
                slope += (1 - level) * weights[case]
                case += 1
            while len(kinks) > 1 and kinks[0][1] <= slope:
                slope -= heapq.heappop(kinks)[1]
            place, bend = kinks[0]
            kinks[0] = place, bend - slope
            fit[group] = -place
        for group in range(first + length - 2, first - 1, -1):
            fit[group] = min(fit[group], fit[group + 1])
        first += length
    return fit
