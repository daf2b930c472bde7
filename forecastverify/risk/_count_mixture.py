"""Mixtures of forecasts of counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import xarray as xr

from forecastverify._numerics.arrays import Array
from forecastverify.forecasts._base import Forecast
from forecastverify.forecasts._counts import CountLaw
from forecastverify.forecasts._mixture_law import AnyMixtureLaw, normalised
from forecastverify.forecasts._recipe import Recipe


@dataclass(frozen=True, eq=False)
class CountMixtureLaw(CountLaw):
    """Masses and moments are those of any mixture; quantiles and sums are those of counts."""

    mixture: AnyMixtureLaw

    def log_pmf(self, k: Array) -> Array:
        return self.mixture.log_mass(k)

    def count_tails(self, k: Array) -> tuple[Array, Array]:
        return self.mixture.tails(k)

    def support(self) -> tuple[Array, Array]:
        lowers, uppers = zip(*(law.support() for law in self.mixture.laws()), strict=True)
        return reduce(np.fmin, lowers), reduce(np.fmax, uppers)

    def mean(self) -> Array:
        return self.mixture.mean()

    def var(self) -> Array:
        return self.mixture.var()

    def abs_error(self, y: Array) -> Array:
        return self.mixture.abs_error(y)

    def missing(self) -> Array:
        return self.mixture.missing()


class CountMixture(Forecast):
    """What `linear_pool` makes of counts, once it has aligned them and checked the weights."""

    kind = "counts"

    components: tuple[Forecast, ...]
    weights: tuple[xr.DataArray, ...]

    def __init__(self, components: Sequence[Forecast], weights: Sequence[xr.DataArray]) -> None:
        super().__init__(components=tuple(components), weights=tuple(weights))

    @property
    def units(self) -> str | None:
        return next((part.units for part in self.components if part.units), None)

    def _recipe(self) -> Recipe:
        recipes = [*(part._recipe() for part in self.components), *map(Recipe.of, self.weights)]
        return Recipe.combine(partial(_mix, len(self.components)), recipes)


def _mix(count: int, *parts: Any) -> CountMixtureLaw:
    return CountMixtureLaw(AnyMixtureLaw(normalised(np.stack(parts[count:])), parts[:count]))
