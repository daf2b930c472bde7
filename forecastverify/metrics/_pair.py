"""The input that all metrics share."""

from collections.abc import Callable, Hashable, Mapping
from typing import Literal, TypeAlias, TypedDict

import xarray as xr

from forecastverify._checks import InputError, require_choice, require_flag, show_some
from forecastverify._labels.inputs import Data, as_cases
from forecastverify._labels.reduction import Dims, align_weights, mean_over, resolve_dims
from forecastverify._labels.units import units_of
from forecastverify._laws import Law
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts import Forecast, Recipe, as_forecast, evaluate, where_present

Prediction: TypeAlias = Forecast | xr.Dataset | Data


class Options(TypedDict, total=False):
    dim: Dims
    weights: Data | None
    join: Literal["left", "inner"]
    broadcast: bool


def as_prediction(forecast: Prediction, wrap: Callable[[Data], Forecast]) -> Forecast:
    if isinstance(forecast, Forecast | xr.Dataset):
        return as_forecast(forecast)
    if isinstance(forecast, Mapping):
        raise InputError(
            f"A metric takes one forecast, but got a dict of {show_some(forecast)}. "
            "Call it for each of them."
        )
    return wrap(forecast)


class Pair:
    """A forecast and its observations with the same labels, and how to pool their cases."""

    def __init__(
        self,
        forecast: Forecast,
        obs: Data,
        *,
        dim: Dims = ...,
        weights: Data | None = None,
        join: Literal["left", "inner"] = "left",
        broadcast: bool = False,
    ) -> None:
        require_choice("join", join, ("left", "inner"))
        require_flag("broadcast", broadcast)
        self.forecast, obs = forecast._paired(
            obs, "the observations", join=join, broadcast=broadcast
        )
        self.obs = self.forecast._as_outcomes(obs)
        self.units = forecast.units or units_of(obs)
        self.dims: list[Hashable] = resolve_dims(dim, {**self.forecast.sizes, **obs.sizes})
        self._weights, self._join = weights, join

    def per_case(self, function: Callable[[Law, Array], Array]) -> xr.DataArray:
        """A function of the law and the observation; NaN where either is missing."""
        return evaluate(
            lambda law, y: where_present(function, law, y),
            self.forecast._recipe(),
            Recipe.of(self.obs),
        )

    def mean(self, values: xr.DataArray) -> xr.DataArray:
        return mean_over(values, self.dims, weights=self._weights, join=self._join)

    def weighted(self, *values: xr.DataArray) -> list[xr.DataArray]:
        """The values of the cases that have a weight, followed by those weights."""
        if self._weights is None:
            return [*values, xr.DataArray(1.0)]
        weights = as_cases(self._weights, "the weights")
        aligned = [align_weights(array, weights, self.dims, self._join) for array in values]
        return [*(array for array, _ in aligned), xr.DataArray(aligned[0][1])]


def ratio(numerator: xr.DataArray, denominator: xr.DataArray) -> xr.DataArray:
    return numerator / denominator.where(denominator > 0)
