"""The careful route for the cases that a quick one gives up."""

from collections.abc import Callable

import numpy as np

from forecastverify._laws._base import Law
from forecastverify._numerics.arrays import Array, as_float64


def unless_flagged(law: Law, values: Array, careful: Callable[..., Array], *points: Array) -> Array:
    """The values, with `careful(law, *points)` written over those that are NaN."""
    flagged = np.isnan(values)
    if flagged.any() and (flagged := flagged & ~law.missing() & ~np.isnan(sum(points))).any():
        chosen = (np.broadcast_to(as_float64(x), values.shape)[flagged] for x in points)
        values[flagged] = careful(law.select(values.shape, flagged), *chosen)
    return values


def crps_from_distances(law: Law, y: Array, careful: Callable[..., Array]) -> Array:
    """E|X - y| - E|X - X'| / 2, unless that would lose more than four digits."""
    error = law.abs_error(y)
    crps = error - 0.5 * law.abs_spread()
    return unless_flagged(law, np.where(crps < 2e-4 * error, np.nan, crps), careful, y)
