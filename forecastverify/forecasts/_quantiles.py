"""Forecasts given as a set of quantiles."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import xarray as xr

from forecastverify._labels.blocks import Operand
from forecastverify._labels.checks import refuse
from forecastverify._labels.errors import InputError, require_choice, show, show_some
from forecastverify._labels.inputs import Table, as_numbers, as_table, with_labels
from forecastverify._labels.units import units_of
from forecastverify._numerics.arrays import Array, ArrayFunction, as_float64, pick
from forecastverify.forecasts._base import Forecast
from forecastverify.forecasts._law import Law
from forecastverify.forecasts._recipe import Recipe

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


class Quantiles(Forecast):
    """A forecast given by its quantiles at some levels, as in forecast hubs.

    Parameters
    ----------
    values
        A DataArray with the dimension `level_dim`, a DataFrame or 2-D array of cases by levels, a
        list for one case, or a dict by level. A NaN makes missing every score that needs it.
    level_dim
        The dimension whose labels are the levels, between 0 and 1 and in any order.
    crossing
        What to do where a quantile lies below that of a lower level: "raise", "sort" or "keep".
    levels
        Levels for data that have no labels.

    Examples
    --------
    >>> float(fv.score(fv.Quantiles({0.25: 14, 0.5: 16, 0.75: 19}), 21, "wis"))
    3.8333333333333335
    """

    kind = "quantiles"

    values: xr.DataArray
    level_dim: str
    crossing: Literal["raise", "sort", "keep"]

    def __init__(
        self,
        values: Table,
        level_dim: str = "quantile",
        *,
        crossing: Literal["raise", "sort", "keep"] = "raise",
        levels: Sequence[float] | Array | None = None,
    ) -> None:
        require_choice("crossing", crossing, ("raise", "sort", "keep"))
        table = as_table(values, "the quantiles", level_dim, "level_dim")
        table = with_labels(table, level_dim, levels, "levels")
        if level_dim not in table.coords:
            raise InputError(
                f"The dimension {level_dim!r} has no labels, so the quantiles' levels are unknown. "
                "Pass them, as in levels=[0.1, 0.5, 0.9]."
            )
        given = table.coords.variables[level_dim].to_numpy()
        labels = as_levels(given)
        if given.dtype != float or (np.diff(labels) < 0).any() or level_dim not in table.xindexes:
            table = table.assign_coords({level_dim: labels}).isel({level_dim: np.argsort(labels)})
        table = as_numbers(table, "the quantiles", copy=True)
        if crossing == "sort":
            table = _sorted_along(table, level_dim)
        elif crossing == "raise":
            table = refuse(
                table,
                _decreases,
                "Quantiles must not decrease as the level rises",
                'Pass crossing="sort" to put them in order, or "keep" to score them as they are.',
                across=level_dim,
            )
        super().__init__(values=table, level_dim=level_dim, crossing=crossing)

    @property
    def levels(self) -> Array:
        """The levels, in increasing order."""
        return self.values.coords.variables[self.level_dim].to_numpy().copy()

    @property
    def units(self) -> str | None:
        return units_of(self.values)

    def interpolate(self, tails: Literal["exponential", "mass"] = "exponential") -> Forecast:
        """A whole distribution, with a cdf that is linear between the quantiles.

        Beyond the outermost ones, "exponential" tails carry on from the density next to them, and
        "mass" puts what is left on those quantiles. Equal quantiles make a point mass. A case that
        lacks any level is missing.
        """
        from forecastverify.forecasts._interpolated import InterpolatedQuantiles

        return InterpolatedQuantiles(self, tails)

    def _recipe(self) -> Recipe:
        build = partial(QuantileLaw, levels=self.levels)
        return Recipe(build, [Operand(self.values, (self.level_dim,))])

    def _honest_report(self, truth: Forecast) -> Forecast:
        levels = xr.DataArray(self.levels, {self.level_dim: self.levels})
        return self._replace(values=truth.quantile(levels))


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


def _decreases(values: Array) -> Array:
    return np.asarray((values < np.fmax.accumulate(values, axis=-1)).any(axis=-1))


def _sorted_along(table: xr.DataArray, dim: str) -> xr.DataArray:
    variable = xr.apply_ufunc(
        _sort_present,
        table.variable,
        input_core_dims=[[dim]],
        output_core_dims=[[dim]],
        dask="parallelized",
        output_dtypes=[table.dtype],
        dask_gufunc_kwargs={"allow_rechunk": True},
    )
    return as_numbers(table.copy(data=variable.transpose(*table.dims).data), "the quantiles")


def _sort_present(values: Array) -> Array:
    """Sort along the last axis, leaving each missing value at its own level."""
    present, in_order = ~np.isnan(values), np.sort(values, axis=-1)
    result = values.copy()
    result[present] = in_order[~np.isnan(in_order)]
    return result
