"""The normal, logistic and Laplace laws, from location and scale to the result in one pass.

Each `error` is E|X - y| less a multiple of the scale, which may make it the CRPS. It is written
as |y - loc| plus an excess, and so holds for a scale of zero too.
"""

import math

import numpy as np

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.kernels.compilation import compiled, compiled_part
from forecastverify._numerics.kernels.elementary import exp, log, polynomial
from forecastverify._numerics.kernels.normal import normal_excess

# A ratio of polynomials fitted to ln(1 + u) / (2 u) on [0, 1], with a relative error of 1e-16.
_NUMERATOR = (
    *(0.5, 1.1205120334330456, 0.8769458488104149),
    *(0.283864183663382, 0.03452513737038711, 0.0010228082973057322),
)
_DENOMINATOR = (
    *(1.0, 2.741024066866056, 2.7910703977234097, 1.2995888771516293),
    *(0.2737439319537606, 0.021950733007368, 0.0003907863526160434),
)


@compiled_part
def _logistic_excess(z: float) -> float:
    """2 ln(1 + exp(-z)) for z >= 0, at half the cost of a general logarithm."""
    u = exp(-z)
    return 4 * u * polynomial(u, _NUMERATOR) / polynomial(u, _DENOMINATOR)


@compiled_part
def _in_scales(distance: float, scale: float) -> float:
    """No further than where each excess is far below rounding. That goes for 0 / 0 too."""
    z = distance / scale
    return z if z < 50.0 else 50.0


@compiled_part
def _rescaled_logpdf(standard: float, distance: float, scale: float) -> float:
    on_atom = np.inf if distance == 0 else distance * -np.inf
    return on_atom if scale == 0 else standard - log(scale)


@compiled
def normal_logpdf(result: Array, x: Array, loc: Array, scale: Array) -> None:
    for case in range(len(result)):
        distance = abs(x[case] - loc[case])
        z = distance / scale[case]
        standard = -0.5 * (z * z + math.log(2 * np.pi))
        result[case] = _rescaled_logpdf(standard, distance, scale[case])


@compiled
def logistic_logpdf(result: Array, x: Array, loc: Array, scale: Array) -> None:
    for case in range(len(result)):
        distance = abs(x[case] - loc[case])
        z = distance / scale[case]
        result[case] = _rescaled_logpdf(-z - _logistic_excess(z), distance, scale[case])


@compiled
def laplace_logpdf(result: Array, x: Array, loc: Array, scale: Array) -> None:
    for case in range(len(result)):
        distance = abs(x[case] - loc[case])
        standard = -distance / scale[case] - math.log(2)
        result[case] = _rescaled_logpdf(standard, distance, scale[case])


@compiled
def normal_error(less: float, result: Array, y: Array, loc: Array, scale: Array) -> None:
    for case in range(len(result)):
        distance = abs(y[case] - loc[case])
        excess = normal_excess(_in_scales(distance, scale[case]))
        result[case] = distance + scale[case] * (excess - less)


@compiled
def logistic_error(less: float, result: Array, y: Array, loc: Array, scale: Array) -> None:
    for case in range(len(result)):
        distance = abs(y[case] - loc[case])
        excess = _logistic_excess(_in_scales(distance, scale[case]))
        result[case] = distance + scale[case] * (excess - less)


@compiled
def laplace_error(less: float, result: Array, y: Array, loc: Array, scale: Array) -> None:
    for case in range(len(result)):
        distance = abs(y[case] - loc[case])
        excess = exp(-_in_scales(distance, scale[case]))
        result[case] = distance + scale[case] * (excess - less)
