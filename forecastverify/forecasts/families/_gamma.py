"""The gamma distribution."""

from dataclasses import dataclass

import numpy as np
import scipy
import xarray as xr

from forecastverify._labels.inputs import Data
from forecastverify._laws import ContinuousLaw, Rescaled
from forecastverify._numerics.arrays import Array
from forecastverify._numerics.special import gamma_tails, log_central_binomial, log_gamma_density
from forecastverify.forecasts.families._family import POSITIVE_SHAPE, SCALE, Family


@dataclass(frozen=True, eq=False)
class StandardGamma(ContinuousLaw):
    a: Array

    def logpdf(self, x: Array) -> Array:
        return np.where(x < 0, -np.inf, log_gamma_density(self.a, x))

    def tails(self, x: Array) -> tuple[Array, Array]:
        return gamma_tails(self.a, np.maximum(x, 0))

    def cdf(self, x: Array) -> Array:
        return self.tails(x)[0]

    def sf(self, x: Array) -> Array:
        return self.tails(x)[1]

    def quantile(self, level: Array) -> Array:
        return scipy.special.gammaincinv(self.a, level)

    def isf(self, tail: Array) -> Array:
        return scipy.special.gammainccinv(self.a, tail)

    def mean(self) -> Array:
        return self.a

    def var(self) -> Array:
        return self.a

    def abs_error(self, y: Array) -> Array:
        next_density = StandardGamma(self.a + 1).pdf(y)
        return (y - self.a) * (2 * self.cdf(y) - 1) + 2 * self.a * next_density

    def abs_spread(self) -> Array:
        return 2 * self.a * np.exp(log_central_binomial(self.a))

    def crps(self, y: Array) -> Array:
        # For a small shape the two usual terms cancel, so they are regrouped.
        at_zero = -self.a * np.expm1(log_central_binomial(self.a))
        regrouped = y * (2 * self.cdf(y) - 1) - 2 * self.a * StandardGamma(self.a + 1).cdf(y)
        return np.where(self.a < 1, at_zero + regrouped, self.abs_error(y) - self.abs_spread() / 2)

    def density_norm(self) -> Array:
        return np.where(self.a <= 0.5, np.inf, self.abs_spread() / (4 * self.a - 2))


class Gamma(Family):
    """The gamma distribution with mean `shape * scale`. The scale is the reciprocal of the rate.

    Examples
    --------
    >>> float(fv.Gamma(3.0, 2.0).mean())
    6.0
    """

    shape: xr.DataArray
    scale: xr.DataArray

    _parameters = {"shape": POSITIVE_SHAPE, "scale": SCALE}

    def __init__(self, shape: Data, scale: Data) -> None:
        super().__init__(shape=shape, scale=scale)

    @staticmethod
    def _law(shape: Array, scale: Array) -> Rescaled:
        return Rescaled(StandardGamma(shape), np.array(0.0), scale)
