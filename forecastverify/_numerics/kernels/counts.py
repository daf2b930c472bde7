"""The masses and tails of the families of counts, and the spread of the Poisson."""

import numpy as np
import scipy

from forecastverify._numerics.arrays import Array, as_float64, over_cases
from forecastverify._numerics.kernels.compilation import compiled, compiled_sum
from forecastverify._numerics.kernels.elementary import (
    STIRLING_FROM,
    log,
    log_of_ratio,
    rising_ten,
    stirling_remainder,
)
from forecastverify._numerics.kernels.incomplete_beta import (
    beta_fraction,
    beta_power,
    beta_power_parts,
    tail_from,
)
from forecastverify._numerics.special import beta_tails

_N_PIECES, _N_TERMS = 64, 8


@compiled
def poisson_log_mass(result: Array, counts: Array, means: Array) -> None:
    """By Stirling's series, in which nothing large cancels. A small count is raised by ten."""
    for case in range(len(result)):
        k, mean = counts[case], means[case]
        n = k + 10.0 if k < STIRLING_FROM else k
        inverse = 1 / n
        steps = rising_ten(k + 1) * inverse**10 if k < STIRLING_FROM else 1.0
        exponent = k * log_of_ratio(mean * inverse, (mean - n) * inverse) + (n - mean)
        rest = log(steps * np.sqrt(inverse / (2 * np.pi))) - stirling_remainder(n)
        result[case] = -mean if k == 0 else exponent + rest


@compiled
def log_beta_power(result: Array, a: Array, b: Array, x: Array, rest: Array, times: Array) -> None:
    """ln(times x^a rest^b / B(a, b)), or NaN for extreme shapes."""
    for case in range(len(result)):
        factor, exponent = beta_power_parts(a[case], b[case], x[case], rest[case])
        result[case] = log(factor * times[case]) + exponent


def tails_by_beta(a: Array, b: Array, x: Array, rest: Array) -> tuple[Array, Array]:
    """I(x; a, b) and its complement, from one continued fraction."""
    arguments = np.broadcast_arrays(*map(as_float64, (a, b, x, rest)))
    upper = over_cases(beta_fraction, *arguments)
    lower = over_cases(lambda result, *flat: _tails(result, upper.reshape(-1), *flat), *arguments)
    if (hard := np.isnan(lower + upper)).any():
        lower[hard], upper[hard] = beta_tails(*(argument[hard] for argument in arguments))
    return lower, upper


@compiled
def _tails(lower: Array, upper: Array, a: Array, b: Array, x: Array, rest: Array) -> None:
    """`upper` holds the fraction at first."""
    for case in range(len(lower)):
        fraction, power = upper[case], beta_power(a[case], b[case], x[case], rest[case])
        lower[case], upper[case] = tail_from(fraction, power), tail_from(-fraction, power)


def _spread_pieces() -> Array:
    """Polynomials in u = 1 / (1 + mean) for E|X - X'| sqrt(1 + mean) / mean, which is smooth."""
    offsets = (1 + np.polynomial.chebyshev.chebpts1(_N_TERMS)) / 2
    u = (np.arange(_N_PIECES) + offsets[:, None]) / _N_PIECES
    twice_mean = 2 * (1 - u) / u
    values = 2 * (scipy.special.i0e(twice_mean) + scipy.special.i1e(twice_mean)) / np.sqrt(u)
    return np.linalg.solve(np.vander(offsets, _N_TERMS), values).T.copy()


_SPREAD_PIECES = _spread_pieces()


@compiled_sum
def poisson_abs_spread(result: Array, means: Array) -> None:
    """The Bessel functions of the formula take twenty times as long as their interpolant."""
    for case in range(len(result)):
        u = 1 / (1 + means[case])
        piece = np.uint32(u * _N_PIECES if u < 1 else _N_PIECES - 1)
        offset, total = u * _N_PIECES - piece, 0.0
        for term in range(_N_TERMS):
            total = total * offset + _SPREAD_PIECES[piece, term]
        result[case] = total * np.sqrt(u) * means[case]
