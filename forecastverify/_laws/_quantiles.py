"""The law of a set of quantiles, and the levels that name them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forecastverify._checks import InputError, show, show_some
from forecastverify._laws._base import Law
from forecastverify._numerics.arrays import Array, ArrayFunction, as_float64, pick

# Levels this close, relative to their tail probability, are spellings of one level.
_SAME_LEVEL = 1e-6


@dataclass(frozen=True, eq=False)
class QuantileLaw(Law):
    kind = "quantiles"
    core_ndim = 1

    values: Array
    levels: Array

    def quantile(self, level: Array) -> Array:
        level = as_float64(level)
        nearest = np.abs(self.levels - level[..., None]).argmin(axis=-1)
        absent = ~_same_level(self.levels[nearest], level) & ~np.isnan(level)
        if absent.any():
            raise InputError(
                f"The forecast has no quantile at the level {show(level[absent][0])}, only at "
                f"{show_some(self.levels, 25)}. Use one of those, or .interpolate()."
            )
        return as_float64(pick(self.values, nearest))

    def stated_quantiles(self) -> tuple[Array, Array]:
        return as_float64(self.values), self.levels

    def mapped(self, function: ArrayFunction) -> Law:
        before, after = as_float64(self.values), function(as_float64(self.values))
        changes = np.sign(np.diff(before, axis=-1)) * np.sign(np.diff(after, axis=-1))
        if (changes < 0).any() or (function(before + 1e-6 * np.abs(before)) < after).any():
            raise InputError(
                "Quantiles stay quantiles only under a function that never decreases, and this "
                "one does. Use one that rises, such as -1 / x in place of 1 / x."
            )
        return QuantileLaw(after, self.levels)

    def landmarks(self) -> Array:
        return np.moveaxis(as_float64(self.values), -1, 0)

    def missing(self) -> Array:
        return np.asarray(np.isnan(self.values).all(axis=-1))

    def incomplete(self) -> Array:
        return np.asarray(np.isnan(self.values).any(axis=-1))


def as_levels(labels: Sequence[float] | Array) -> Array:
    """Distinct levels strictly between 0 and 1, from numbers or from text such as "0.05"."""
    given = np.atleast_1d(labels)
    try:
        # Through its shortest decimal, a float32 0.1 becomes the level 0.1.
        levels = given.astype(str).astype(float)
    except ValueError:
        levels = np.array([np.nan])
    if levels.ndim != 1 or not levels.size or not ((levels > 0) & (levels < 1)).all():
        raise InputError(
            f"Quantile levels must be numbers between 0 and 1, but are {show(given)}. "
            "Write them as fractions, such as 0.9 for the 90th percentile."
        )
    in_order = np.sort(levels)
    repeated = in_order[1:][_same_level(in_order[1:], in_order[:-1])]
    if repeated.size:
        raise InputError(f"The level {show(repeated[0])} occurs more than once. Keep one of them.")
    return levels


def _same_level(first: Array, second: Array) -> Array:
    tail = np.minimum(first, 1 - first)
    return (np.abs(first - second) <= _SAME_LEVEL * tail) | (first.astype(np.float32) == second)
