"""Special functions, in forms that keep their digits where the textbook ones cancel."""

import numpy as np
from scipy import special

from forecastverify._numerics.arrays import Array

_STIRLING_SERIES = [1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188]
_STIRLING_FROM = 15


def stirling_error(n: Array) -> Array:
    """ln n! less Stirling's approximation to it, for real n of at least 15."""
    return np.polynomial.polynomial.polyval(1 / n**2, _STIRLING_SERIES) / n


def log_gamma_density(shape: Array, x: Array) -> Array:
    """The standard gamma log density at x >= 0; by the saddle point where the shape is large."""
    n = shape - 1
    plain = special.xlogy(n, x) - x - special.gammaln(shape)
    large = n >= _STIRLING_FROM
    if not np.any(large):
        return plain
    excess = (x - n) / n
    log_ratio = np.where(np.abs(excess) < 0.5, np.log1p(excess), np.log(x) - np.log(n))
    saddle = n * (log_ratio - excess) - stirling_error(n) - 0.5 * np.log(2 * np.pi * n)
    return np.where(large, saddle, plain)


def log_central_binomial(a: Array) -> Array:
    """ln(C(2a, a) / 4^a) for real a >= 0."""
    zeta = special.zeta
    near_zero = [0, -np.log(4), zeta(2), -2 * zeta(3), 3.5 * zeta(4), -6 * zeta(5)]
    moderate = special.gammaln(a + 0.5) - special.gammaln(a + 1) - 0.5 * np.log(np.pi)
    large = stirling_error(2 * a) - 2 * stirling_error(a) - 0.5 * np.log(np.pi * a)
    return np.select(
        [a < 1e-3, a < _STIRLING_FROM],
        [np.polynomial.polynomial.polyval(a, near_zero), moderate],
        large,
    )
