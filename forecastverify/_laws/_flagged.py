"""The careful route for the cases that a kernel gives up."""

from collections.abc import Callable

import numpy as np

from forecastverify._laws._base import Law
from forecastverify._numerics.arrays import Array, as_float64


def unless_flagged(law: Law, values: Array, careful: Callable[..., Array], *points: Array) -> Array:
    """A kernel's values, with `careful(law, *points)` written over those that are NaN."""
    flagged = np.isnan(values)
    if flagged.any() and (flagged := flagged & ~law.missing() & ~np.isnan(sum(points))).any():
        chosen = (np.broadcast_to(as_float64(x), values.shape)[flagged] for x in points)
        values[flagged] = careful(law.select(values.shape, flagged), *chosen)
    return values
