"""Weighted isotonic regression of outcomes on a forecast, in which tied forecasts stay tied."""

import numpy as np

from forecastverify._numerics.arrays import Array, as_float64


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
    """A non-decreasing function of x with the least pinball loss, at each x."""
    from forecastverify._numerics.isotonic_kernel import best_caps

    sizes = np.unique(x, return_counts=True)[1]
    if len(sizes) == 1:
        return np.full(len(x), np.quantile(y, level, weights=weights, method="inverted_cdf"))
    order = np.argsort(x)
    best = best_caps(as_float64(y[order]), as_float64(weights[order]), sizes, float(level))
    fit = np.empty(len(x))
    fit[order] = np.repeat(np.minimum.accumulate(best[::-1])[::-1], sizes)
    return fit
