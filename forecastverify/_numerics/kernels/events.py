"""Primitives of the probability p of an event, for `over_cases`. NaN in, NaN out."""

import numpy as np

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.kernels.compilation import compiled, compiled_part


@compiled_part
def _chance(p: float, y: float) -> float:
    return np.nan if np.isnan(y) else (y == 1) * p + (y == 0) * (1 - p)


@compiled
def chance(result: Array, p: Array, y: Array) -> None:
    for case in range(len(result)):
        result[case] = _chance(p[case], y[case])


@compiled
def log_chance(result: Array, p: Array, y: Array) -> None:
    for case in range(len(result)):
        rounded = _chance(p[case], y[case])
        # Adding back what 1 - p lost to rounding is as accurate as log1p, and needs no branch.
        lost = (y[case] == 0) * ((1 - rounded) - p[case])
        result[case] = np.log(rounded) + lost / max(rounded, 0.5)


@compiled
def squared_error(result: Array, p: Array, y: Array) -> None:
    for case in range(len(result)):
        result[case] = (p[case] - y[case]) ** 2
