"""Whether any value is outside a domain."""

import numpy as np

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.kernels.compilation import compiled


@compiled
def any_outside(values: Array, bounds: Array, whole: bool, copy: Array) -> bool:
    """Also fill `copy`, unless it is empty. There is no early exit, so that the loops vectorise."""
    lower, upper, found = bounds[0], bounds[1], 0
    if whole or len(copy):
        for index in range(len(values)):
            value = values[index]
            found += (value < lower) | (value > upper) | (whole & (np.floor(value) < value))
            if len(copy):
                copy[index] = value
    else:
        for index in range(len(values)):
            found += (values[index] < lower) | (values[index] > upper)
    return found > 0
