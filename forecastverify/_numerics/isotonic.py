"""Weighted isotonic regression of outcomes on a forecast, in which tied forecasts stay tied."""

import heapq

import numpy as np

from forecastverify._numerics.arrays import Array


def increasing_means(totals: Array, weights: Array) -> Array:
    """The fit to groups in order, from each one's weighted sum of outcomes and its weight."""
    from scipy.optimize import isotonic_regression

    means = totals / weights
    # Rounding must not carry a frequency past 1, where a logarithm would fail.
    return np.clip(isotonic_regression(means, weights=weights).x, means.min(), means.max())


def isotonic_mean(x: Array, y: Array, weights: Array) -> Array:
    """The non-decreasing function of x with the least squared error, at each x."""
    group = np.unique(x, return_inverse=True)[1]
    return increasing_means(np.bincount(group, weights * y), np.bincount(group, weights))[group]


def isotonic_quantile(x: Array, y: Array, weights: Array, level: float) -> Array:
    """A non-decreasing function of x with the least pinball loss, at each x.

    The least loss so far is convex and piecewise linear in a cap on the fit. A heap holds its
    kinks, highest first. Each group adds its own, and the part that then rises is cut off.
    """
    _, group, sizes = np.unique(x, return_inverse=True, return_counts=True)
    order = np.argsort(group)
    cases = zip((-y[order]).tolist(), weights[order].tolist(), strict=True)
    kinks: list[tuple[float, float]] = []
    best = []
    for size in sizes.tolist():
        slope = 0.0
        for _ in range(size):
            kink = next(cases)
            heapq.heappush(kinks, kink)
            slope += (1 - level) * kink[1]
        while len(kinks) > 1 and kinks[0][1] <= slope:
            slope -= heapq.heappop(kinks)[1]
        place, bend = kinks[0]
        kinks[0] = place, bend - slope
        best.append(-place)
    return np.minimum.accumulate(best[::-1])[::-1][group]
