"""Whether any value is outside a domain."""

import numpy as np

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.kernels.compilation import compiled

# Memory delivers several runs at once up to half as fast again as a single one.
_RUNS, _STEP = 8, 128


@compiled
def any_outside(values: Array, bounds: Array, whole: bool, copy: Array) -> bool:
    """Also fill `copy`, unless it is empty. There is no early exit, so that the loops vectorise."""
    lower, upper, found = bounds[0], bounds[1], 0
    run = -(-len(values) // (_RUNS * _STEP)) * _STEP
    for step in range(0, run, _STEP):
        for start in range(step, len(values), run):
            places = range(np.uint64(start), np.uint64(min(start + _STEP, len(values))))
            for index in places:
                found += (values[index] < lower) | (values[index] > upper)
            if whole:
                for index in places:
                    found += np.floor(values[index]) < values[index]
            if len(copy):
                for index in places:
                    copy[index] = values[index]
    return found > 0
