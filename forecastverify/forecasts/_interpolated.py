"""A distribution through a set of quantiles."""

from functools import partial
from typing import Literal

import numpy as np

from forecastverify._labels.errors import InputError, require_choice, show_some
from forecastverify._numerics.arrays import Array, as_float64
from forecastverify.forecasts._base import Forecast
from forecastverify.forecasts._piecewise import PiecewiseLaw
from forecastverify.forecasts._quantiles import Quantiles
from forecastverify.forecasts._recipe import Recipe


class InterpolatedQuantiles(Forecast):
    """What `Quantiles.interpolate` returns."""

    kind = "distribution"

    quantiles: Quantiles
    tails: Literal["exponential", "mass"]

    def __init__(self, quantiles: Quantiles, tails: Literal["exponential", "mass"]) -> None:
        require_choice("tails", tails, ("exponential", "mass"))
        if len(quantiles.levels) < 2:
            raise InputError(
                f"Cannot interpolate the one level {show_some(quantiles.levels)}. "
                "Give at least two, or use Point."
            )
        if quantiles.crossing == "keep":
            quantiles = Quantiles(quantiles.values, quantiles.level_dim)
        super().__init__(quantiles=quantiles, tails=tails)

    @property
    def units(self) -> str | None:
        return self.quantiles.units

    def _recipe(self) -> Recipe:
        build = partial(_build_law, self.quantiles.levels, self.tails == "exponential")
        return Recipe(build, self.quantiles._recipe().operands)


def _build_law(levels: Array, exponential: bool, values: Array) -> PiecewiseLaw:
    masses = np.diff(levels, prepend=0.0, append=1.0)
    # At this scale a tail's density meets that of the cell beside it.
    outer_widths = np.diff(as_float64(values), axis=-1)[..., [0, -1]]
    scales = exponential * outer_widths * masses[[0, -1]] / masses[[1, -2]]
    return PiecewiseLaw(values, masses, np.zeros(len(levels) - 1), scales)
