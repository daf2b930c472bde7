"""Checks of probabilities."""

import numpy as np
import xarray as xr

from forecastverify._labels.inputs import as_numbers
from forecastverify._labels.validation import refuse
from forecastverify._numerics.arrays import Array, as_float64

# Even float64 probabilities have often been through float32, or a file with six decimals.
_FLOAT_NOISE = 1e-6
_DECIMALS = (6, 5, 4, 3, 2)
_LARGEST_ROUNDING_GAP = 0.03


def as_probabilities(array: xr.DataArray, name: str) -> xr.DataArray:
    return refuse(
        as_numbers(array, name, copy=True),
        lambda p: (p < 0) | (p > 1),
        f"Values of {name} must lie from 0 to 1",
        "Divide percentages by 100, write missing values as NaN, "
        "and remove rounding errors with .clip(0, 1).",
    )


def require_unit_sum(array: xr.DataArray, dim: str, name: str) -> xr.DataArray:
    return refuse(
        array,
        _misses_one,
        f"Values of {name} must sum to 1, up to rounding",
        "Add what is missing, or divide them by their sum.",
        across=dim,
    )


def _misses_one(probabilities: Array) -> Array:
    """Whether a sum is further from 1 than rounding to the decimals shown could take it."""
    count = probabilities.shape[-1]
    gap = np.abs(probabilities.sum(axis=-1, dtype=np.float64) - 1) - count * _FLOAT_NOISE
    misses = np.array(gap > 0)
    doubtful = as_float64(probabilities[misses])
    allowed = np.zeros(len(doubtful))
    for decimals in _DECIMALS:
        rounded = np.isclose(doubtful, doubtful.round(decimals), rtol=1e-7, atol=0).all(axis=-1)
        allowed[rounded] = min(count * 0.5 * 10.0**-decimals, _LARGEST_ROUNDING_GAP)
    misses[misses] = np.asarray(gap)[misses] > allowed
    return misses
