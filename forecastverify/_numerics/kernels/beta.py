"""The beta distribution. NaN marks the cases that are left to a more careful route."""

import math

import numpy as np

from forecastverify._numerics.arrays import Array, over_cases
from forecastverify._numerics.kernels.compilation import compiled
from forecastverify._numerics.kernels.elementary import gamma_half_ratio, log, unless_cancelled
from forecastverify._numerics.kernels.incomplete_beta import (
    beta_power,
    beta_power_parts,
    incomplete_beta,
)
from forecastverify._numerics.special import beta_tails


def beta_cdf(a: Array, b: Array, x: Array, rest: Array) -> Array:
    """I(x; a, b) with `rest` = 1 - x, from SciPy where the kernel gives up."""
    result = over_cases(incomplete_beta, a, b, x, rest)
    if (hard := np.isnan(result)).any():
        result[hard] = beta_tails(*(one[hard] for one in np.broadcast_arrays(a, b, x, rest)))[0]
    return result


@compiled
def beta_of_half(result: Array, a: Array) -> None:
    """B(1/2, a)."""
    for case in range(len(result)):
        result[case] = math.sqrt(np.pi) / gamma_half_ratio(a[case])


@compiled
def beta_logpdf(result: Array, a: Array, b: Array, x: Array) -> None:
    for case in range(len(result)):
        rest = 1.0 - x[case]
        factor, exponent = beta_power_parts(a[case], b[case], x[case], rest)
        density = exponent + log(factor / (x[case] * rest))
        result[case] = density if abs(density) < np.inf else np.nan


@compiled
def beta_crps(result: Array, a: Array, b: Array, y: Array, fraction: Array, spread: Array) -> None:
    """Given `beta_fraction` at y, or at the end nearest to it, and E|X - X'|."""
    for case in range(len(result)):
        p, q, x = a[case], b[case], min(max(y[case], 0.0), 1.0)
        power, inverse = beta_power(p, q, x, 1.0 - x), 1 / (p + q)
        balance = 2 * fraction[case] * power - math.copysign(1.0, fraction[case])
        offset = y[case] - p * inverse if p < q else (y[case] - 1) + q * inverse
        result[case] = unless_cancelled(offset * balance, 2 * power * inverse, -spread[case] / 2)
