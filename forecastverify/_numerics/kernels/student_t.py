"""Student's t distribution in standard units."""

import math

import numpy as np

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.kernels.compilation import compiled, compiled_part
from forecastverify._numerics.kernels.elementary import (
    exp,
    gamma_half_ratio,
    log,
    log1p,
)
from forecastverify._numerics.kernels.incomplete_beta import beta_fraction

# From here on every tail that a float can hold is the normal one.
_MOST_DF = 1e30


@compiled_part
def _peak(df: float) -> float:
    """The density at zero."""
    return gamma_half_ratio(df / 2) / np.sqrt(df) * (1 / math.sqrt(np.pi))


@compiled_part
def _log_base(df: float, x: float) -> float:
    """ln(1 + x^2 / df), also where x^2 overflows."""
    ratio = abs(x) / np.sqrt(df)
    argument, power = (ratio * ratio, 1.0) if ratio < 1e100 else (ratio, 2.0)
    return power * log1p(argument)


@compiled
def t_logpdf(result: Array, df: Array, x: Array) -> None:
    for case in range(len(result)):
        result[case] = log(_peak(df[case])) - (df[case] + 1) / 2 * _log_base(df[case], x[case])


@compiled
def t_upper_moment(result: Array, df: Array, x: Array) -> None:
    """E[X; X > x]."""
    for case in range(len(result)):
        n = df[case]
        result[case] = n / (n - 1) * _peak(n) * exp((1 - n) / 2 * _log_base(n, x[case]))


@compiled
def t_cdf(result: Array, df: Array, x: Array) -> None:
    """The two tails together are I(df / (df + x^2); df / 2, 1 / 2)."""
    size = len(result)
    a, b, share, rest = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    for case in range(size):
        n = _MOST_DF if df[case] > _MOST_DF else df[case]
        odds = x[case] * x[case] / n
        a[case], b[case], share[case] = n / 2, 0.5, 1 / (1 + odds)
        rest[case] = 1.0 if odds > 1e100 else odds * share[case]
    beta_fraction(result, a, b, share, rest)
    for case in range(size):
        power = exp(-a[case] * _log_base(2 * a[case], x[case])) * gamma_half_ratio(a[case])
        near = result[case] * power * np.sqrt(rest[case] * (0.25 / np.pi))
        tail = 0.5 + near if result[case] < 0 else near
        result[case] = 1.0 - tail if x[case] > 0 else tail
