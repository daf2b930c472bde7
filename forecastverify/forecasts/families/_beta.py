"""The beta distribution."""

from dataclasses import dataclass

import numpy as np
import scipy
import xarray as xr

from forecastverify._labels.inputs import Data
from forecastverify._laws import ContinuousLaw, Law
from forecastverify._numerics.arrays import Array, as_float64
from forecastverify._numerics.special import (
    log_beta_density,
    log_central_binomial,
)
from forecastverify.forecasts.families._family import (
    POSITIVE_SHAPE,
    Family,
)


@dataclass(frozen=True, eq=False)
class BetaLaw(ContinuousLaw):
    a: Array
    b: Array

    def logpdf(self, x: Array) -> Array:
        x = as_float64(x)
        return np.where((x < 0) | (x > 1), -np.inf, log_beta_density(self.a, self.b, x, 1 - x))

    def cdf(self, x: Array) -> Array:
        return scipy.special.betainc(self.a, self.b, np.clip(x, 0, 1))

    def sf(self, x: Array) -> Array:
        return scipy.special.betaincc(self.a, self.b, np.clip(x, 0, 1))

    def quantile(self, level: Array) -> Array:
        return scipy.special.betaincinv(self.a, self.b, level)

    def isf(self, tail: Array) -> Array:
        return scipy.special.betainccinv(self.a, self.b, tail)

    def mean(self) -> Array:
        return self.a / (self.a + self.b)

    def var(self) -> Array:
        n = self.a + self.b
        return self.a * self.b / (n**2 * (n + 1))

    def _doubling_ratio(self) -> Array:
        """B(2a, 2b) / B(a, b)^2."""
        a, b = self.a, self.b
        logs = log_central_binomial(a) + log_central_binomial(b) - log_central_binomial(a + b)
        return a * b / (2 * (a + b)) * np.exp(logs)

    def abs_spread(self) -> Array:
        return 4 * self._doubling_ratio() / (self.a + self.b)

    def crps(self, y: Array) -> Array:
        a, b, (below, above) = self.a, self.b, self.tails(y)
        offset = np.where(a < b, y - a / (a + b), (y - 1) + b / (a + b))
        inner = 2 * self.var() * BetaLaw(a + 1, b + 1).pdf(y)
        terms = [offset * (below - above), inner, -self.abs_spread() / 2]
        return self.unless_cancelled(terms, BetaLaw._crps_near_zero, y)

    def _crps_near_zero(self, y: Array) -> Array:
        """Floats are dense near 0 and sparse near 1, so integrate the mirror image if need be."""
        a, b = self.a, self.b
        return Law.crps(BetaLaw(np.minimum(a, b), np.maximum(a, b)), np.where(a > b, 1 - y, y))

    def density_norm(self) -> Array:
        a, b = self.a, self.b
        factor = (2 * (a + b) - 1) * (2 * (a + b) - 2) / ((2 * a - 1) * (2 * b - 1))
        return np.where(np.minimum(a, b) <= 0.5, np.inf, self._doubling_ratio() * factor)


class Beta(Family):
    """The beta distribution on the interval from 0 to 1, with mean a / (a + b).

    Examples
    --------
    >>> float(fv.Beta(1, 3).mean())
    0.25
    """

    a: xr.DataArray
    b: xr.DataArray

    _parameters = {"a": POSITIVE_SHAPE, "b": POSITIVE_SHAPE}

    def __init__(self, a: Data, b: Data) -> None:
        super().__init__(a=a, b=b)

    @staticmethod
    def _law(a: Array, b: Array) -> Law:
        return BetaLaw(a, b)
