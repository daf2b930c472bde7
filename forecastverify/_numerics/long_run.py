"""The sampling covariance of the means of series that may be autocorrelated.

Each function takes centred series of shape (..., k, n) and gives matrices of shape (..., k, k).
"""

import numpy as np

from forecastverify._numerics.arrays import Array


def products(first: Array, second: Array) -> Array:
    return np.einsum("...it,...jt->...ij", first, second)


def cosine_terms(n: int, horizon: int) -> int:
    """How many cosines to average, which is also the degrees of freedom of the t statistic.

    The rule 0.4 n^(2/3) is that of Lazarus, Lewis, Stock and Watson (2018). The spectrum of errors
    that overlap by `horizon` steps is flat only over the first n / (2 horizon) cosines.
    """
    return max(1, min(int(0.4 * n ** (2 / 3) + 1e-9), n // (2 * horizon)))


def cosine_covariance(series: Array, terms: int) -> Array:
    """The equal-weighted cosine estimate."""
    from scipy.fft import dct

    slow = dct(series, norm="ortho")[..., 1 : terms + 1]
    return products(slow, slow) / (terms * series.shape[-1])


def truncated_covariance(series: Array, horizon: int) -> Array:
    """Autocovariances below lag `horizon`, with Harvey, Leybourne and Newbold's (1997) correction.

    Beyond a horizon of 1 the variances can come out negative.
    """
    n = series.shape[-1]
    total = products(series, series)
    for lag in range(1, horizon):
        lagged = products(series[..., lag:], series[..., :-lag])
        total = total + lagged + lagged.swapaxes(-1, -2)
    return total / ((n - horizon) * (n - horizon + 1))


def studentised(mean: Array, variance: Array) -> Array:
    """The mean in standard errors. A mean of 0 is at no distance from 0, even with no variance."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(mean == 0, 0.0, mean / np.sqrt(variance))
