"""Point forecasts."""

import numpy as np
import xarray as xr

from forecastverify._labels.blocks import Operand
from forecastverify._labels.inputs import Data, as_cases, as_numbers
from forecastverify._labels.units import units_of
from forecastverify._numerics.arrays import Array, as_float64
from forecastverify.forecasts._base import Forecast
from forecastverify.forecasts._ensemble_law import EnsembleLaw
from forecastverify.forecasts._recipe import Recipe


class PointLaw(EnsembleLaw):
    kind = "point"

    @classmethod
    def at(cls, values: Array) -> "PointLaw":
        return cls(values[..., None])

    def crps(self, y: Array) -> Array:
        return np.abs(self.mean() - y)

    def mean(self) -> Array:
        return as_float64(self.mode())

    def mode(self) -> Array:
        return self.members[..., 0]


class Point(Forecast):
    """A single value for each case, taken as a point mass. Its CRPS is its absolute error.

    Examples
    --------
    >>> fv.score(fv.Point([1.0, 4.0]), [2.0, 2.0], "squared_error").values
    array([1., 4.])
    """

    kind = "point"

    values: xr.DataArray

    def __init__(self, values: Data) -> None:
        super().__init__(values=as_numbers(as_cases(values, "the points"), "the points", copy=True))

    @property
    def units(self) -> str | None:
        return units_of(self.values)

    def _recipe(self) -> Recipe:
        return Recipe(PointLaw.at, [Operand(self.values)])
