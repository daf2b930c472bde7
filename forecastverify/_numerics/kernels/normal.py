"""The tail of the standard normal law, and what follows from it."""

import math

import numpy as np

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.kernels.compilation import compiled, compiled_part
from forecastverify._numerics.kernels.elementary import exp, polynomial

# A ratio of polynomials fitted to `scaled_tail` for the least relative error on the whole half
# line, which is 1e-17. No coefficient is negative, so nothing cancels.
_NUMERATOR = (
    *(0.5, 0.8575720715400037, 0.7266730056325745, 0.39422501952074035, 0.1504092496945963),
    *(0.042013930938529565, 0.008696293158850739, 0.0013197862538649073),
    *(0.00014124405786884397, 9.710377679751257e-06, 3.3082603350135273e-07),
)
_DENOMINATOR = (
    *(1.0, 2.513028703882874, 2.958452814947674, 2.158401032279007, 1.0871158861465788),
    *(0.39811865149598863, 0.10857284016269504, 0.02215076214947109, 0.0033325538476592247),
    *(0.0003548756069672066, 2.43403072494103e-05, 8.292578895585134e-07),
)


@compiled_part
def scaled_tail(t: float) -> float:
    """P(Z > t) exp(t^2 / 2) for t >= 0. Past 1e20 it stays at its value there."""
    t = 1e20 if t > 1e20 else t
    return polynomial(t, _NUMERATOR) / polynomial(t, _DENOMINATOR)


@compiled_part
def normal_excess(t: float) -> float:
    """E|Z - t| - t, for finite t >= 0."""
    return exp(-0.5 * t * t) * (math.sqrt(2 / np.pi) - 2 * t * scaled_tail(t))


@compiled
def normal_cdf(result: Array, x: Array) -> None:
    for case in range(len(result)):
        t = abs(x[case])
        tail = exp(-0.5 * t * t) * scaled_tail(t)
        result[case] = 1.0 - tail if x[case] > 0 else tail
