"""The CRPS of exp(spread * Z), by the formula of Baran and Lerch (2015)."""

import math

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.kernels.compilation import compiled
from forecastverify._numerics.kernels.elementary import exp, log, unless_cancelled
from forecastverify._numerics.kernels.normal import scaled_tail


@compiled
def log_normal_crps(result: Array, spread: Array, y: Array) -> None:
    """NaN where the formula cancels."""
    # Two short loops are quicker than one whose steps all wait for the logarithm.
    for case in range(len(result)):
        result[case] = log(0.0 if y[case] < 0 else y[case]) / spread[case]
    for case in range(len(result)):
        s, z = spread[case], result[case]
        bell, root_mean = exp(-0.5 * z * z), exp(0.25 * s * s)
        balance = math.copysign(1.0 - 2 * bell * scaled_tail(abs(z)), z)
        # E[X; X < y] is the mean times Phi(z - s), and the mean times phi(z - s) is y phi(z).
        beyond = y[case] * bell * scaled_tail(abs(z - s))
        partial_mean = beyond if z < s else root_mean * root_mean - beyond
        at_zero = 2 * root_mean * scaled_tail(s * math.sqrt(0.5))
        score = unless_cancelled(y[case] * balance, -2 * partial_mean, at_zero)
        result[case] = math.inf if abs(y[case]) == math.inf else score
