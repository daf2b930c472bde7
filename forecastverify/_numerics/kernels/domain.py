"""Whether any value is outside a domain."""

import numpy as np

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.kernels.compilation import compiled
from forecastverify._numerics.kernels.lanes import AHEAD, LANES, prefetch

_STEP = 128


@compiled
def any_outside(values: Array, bounds: Array, whole: bool, copy: Array) -> bool:
    """Also fill `copy`, unless it is empty. There is no early exit, so that the loops vectorise."""
    lower, upper, found = bounds[0], bounds[1], 0
    for start in range(0, len(values), _STEP):
        places = range(np.uint64(start), np.uint64(min(start + _STEP, len(values))))
        for index in places:
            found += (values[index] < lower) | (values[index] > upper)
        if whole:
            for index in places:
                found += np.floor(values[index]) < values[index]
        if len(copy):
            for index in places:
                copy[index] = values[index]
        for line in range(0, _STEP, LANES):
            prefetch(values, start + AHEAD + line)
    return found > 0
