"""The density and the spread of the standard gamma law."""

import numpy as np

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.kernels.compilation import compiled
from forecastverify._numerics.kernels.elementary import gamma_half_ratio, log
from forecastverify._numerics.kernels.incomplete_gamma import about_saddle


@compiled
def log_density(result: Array, shapes: Array, points: Array) -> None:
    for case in range(len(result)):
        a, x = shapes[case], points[case]
        exponent, factor, n = about_saddle(a, x, a - 1.0)
        result[case] = -np.inf if x < 0 else exponent + log(factor * (a / n))


@compiled
def half_spread(result: Array, shapes: Array) -> None:
    """E|X - X'| / 2."""
    for case in range(len(result)):
        result[case] = gamma_half_ratio(shapes[case]) * np.pi**-0.5
