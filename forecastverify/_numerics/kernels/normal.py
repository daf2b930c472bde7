"""E|Z - y| for a standard normal Z, which is most of its CRPS.

A short Taylor series about the nearest point of a fine grid is exact to rounding, and several times
as fast as the error function and the exponential of the formula.
"""

import numpy as np
import scipy

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.kernels.compilation import compiled_sum

_POINTS_PER_UNIT = 32
_N_TERMS = 8
# From here on the result is |y|, to 1e-18.
_END = 8.5


def _taylor_coefficients() -> Array:
    """The first derivative is erf(y / sqrt 2), and the second is twice the density."""
    y = np.arange(_END * _POINTS_PER_UNIT + 1) / _POINTS_PER_UNIT
    slope, curvature = scipy.special.erf(y / np.sqrt(2)), np.sqrt(2 / np.pi) * np.exp(-0.5 * y * y)
    higher = [scipy.special.eval_hermitenorm(k, -y) * curvature for k in range(_N_TERMS - 2)]
    derivatives = np.column_stack([y * slope + curvature, slope, *higher])
    return derivatives / scipy.special.factorial(np.arange(_N_TERMS))


_COEFFICIENTS = _taylor_coefficients()


def normal_abs_error(y: Array) -> Array:
    result = np.abs(y, out=np.empty(np.shape(y)))
    _in_place(result.reshape(-1), _COEFFICIENTS)
    return result


@compiled_sum
def _in_place(distances: Array, coefficients: Array) -> None:
    for case in range(len(distances)):
        distance = distances[case]
        if distance < _END:
            point = np.uint32(distance * _POINTS_PER_UNIT + 0.5)
            offset, total = distance - point / _POINTS_PER_UNIT, 0.0
            for power in range(_N_TERMS - 1, -1, -1):
                total = total * offset + coefficients[point, power]
            distances[case] = total
