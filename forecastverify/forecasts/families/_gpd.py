"""The generalised Pareto distribution."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from forecastverify._labels.inputs import Data
from forecastverify._numerics.arrays import Array, weigh
from forecastverify._numerics.special import (
    generalised_exp,
    generalised_log,
)
from forecastverify.forecasts._continuous import HazardLaw
from forecastverify.forecasts._law import Law
from forecastverify.forecasts._rescaled import Rescaled
from forecastverify.forecasts.families._family import (
    LOCATION,
    SCALE,
    TAIL_SHAPE,
    Family,
)


@dataclass(frozen=True, eq=False)
class StandardPareto(HazardLaw):
    xi: Array

    def logpdf(self, x: Array) -> Array:
        outside = (x < 0) | (self.xi * x < -1)
        return np.where(outside, -np.inf, weigh(1 + self.xi, self.logsf(x)))

    def logsf(self, x: Array) -> Array:
        return -generalised_log(self.xi, np.maximum(x, 0))

    def from_logsf(self, log_tail: Array) -> Array:
        return generalised_exp(self.xi, 0.0 - log_tail)

    def mean(self) -> Array:
        return 1 / np.maximum(1 - self.xi, 0)

    def var(self) -> Array:
        return self.mean() ** 2 / np.maximum(1 - 2 * self.xi, 0)

    def abs_spread(self) -> Array:
        return np.where(self.xi >= 1, np.inf, 2 * self.mean() / (2 - self.xi))

    def crps(self, y: Array) -> Array:
        sf_integral = generalised_exp(self.xi - 1, -self.logsf(y))
        return np.abs(y) - 2 * sf_integral + 1 / np.maximum(2 - self.xi, 0)

    def density_norm(self) -> Array:
        return 1 / np.maximum(2 + self.xi, 0)


class GPD(Family):
    """The generalised Pareto distribution: P(X > x) = (1 + shape (x - loc) / scale)^(-1 / shape).

    The shape is xi, positive for a heavy tail. The CRPS is finite for xi < 2.

    Examples
    --------
    >>> float(fv.GPD(0.5, 0, 1).mean())
    2.0
    """

    shape: xr.DataArray
    loc: xr.DataArray
    scale: xr.DataArray

    _parameters = {"shape": TAIL_SHAPE, "loc": LOCATION, "scale": SCALE}

    def __init__(self, shape: Data, loc: Data, scale: Data) -> None:
        super().__init__(shape=shape, loc=loc, scale=scale)

    @staticmethod
    def _law(shape: Array, loc: Array, scale: Array) -> Law:
        return Rescaled(StandardPareto(shape), loc, scale)
