"""Whether any value is outside a domain."""

import numpy as np

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.kernels.compilation import compiled


@compiled
def any_outside(values: Array, lower: float, upper: float, whole: bool, copy: Array) -> bool:
    """Also fill `copy`, unless it is empty. There is no early exit, so that the loop vectorises."""
    found, copies = False, len(copy) > 0
    for index in range(len(values)):
        value = values[index]
        found |= (value < lower) | (value > upper) | (whole & (np.floor(value) < value))
        if copies:
            copy[index] = value
    return found
