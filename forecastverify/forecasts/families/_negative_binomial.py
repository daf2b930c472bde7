"""The negative binomial distribution."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import xarray as xr

from forecastverify._labels.inputs import Data
from forecastverify._laws import CountLaw, Law, average_over_angle
from forecastverify._numerics.arrays import Array
from forecastverify._numerics.special import (
    beta_tails,
    log_beta_density,
)
from forecastverify.forecasts.families._family import (
    POSITIVE_SHAPE,
    Family,
    Parameter,
)


@dataclass(frozen=True, eq=False)
class NegativeBinomialLaw(CountLaw):
    size: Array
    mu: Array

    def _chances(self) -> tuple[Array, Array]:
        return self.size / (self.size + self.mu), self.mu / (self.size + self.mu)

    def log_pmf(self, k: Array) -> Array:
        p, q = self._chances()
        general = log_beta_density(self.size, k + 1, p, q) + np.log(p / (self.size + k))
        return np.where(k == 0, -self.size * np.log1p(self.mu / self.size), general)

    def count_tails(self, k: Array) -> tuple[Array, Array]:
        return beta_tails(self.size, k + 1, *self._chances())

    def mean(self) -> Array:
        return self.mu

    def var(self) -> Array:
        return self.mu * (1 + self.mu / self.size)

    def mode(self) -> Array:
        return np.maximum(np.ceil((self.size - 1) * self.mu / self.size) - 1, 0)

    def abs_error(self, y: Array) -> Array:
        return self.abs_error_from(y, self.mu * (1 + np.floor(y) / self.size))

    def _average(self, function: Callable[[Array, Array], Array]) -> Array:
        """Over the angle, of `function(cos^2, g)`, where |phi|^2 = exp(-size * g)."""
        stretch = 4 * self.var() / self.size
        return average_over_angle(
            lambda sin2, cos2: function(cos2, np.log1p(stretch * sin2)), stretch + self.var()
        )

    def abs_spread(self) -> Array:
        return 4 * self.var() * self._average(lambda cos2, g: cos2 * np.exp(-(self.size + 1) * g))

    def density_norm(self) -> Array:
        return self._average(lambda cos2, g: np.exp(-self.size * g))

    def crps(self, y: Array) -> Array:
        terms = [self.abs_error(y), -self.abs_spread() / 2]
        return self.unless_cancelled(terms, NegativeBinomialLaw._crps_from_zero, y)

    def _crps_from_zero(self, y: Array) -> Array:
        """For nearly all the mass at zero, with a tail that may be too long to sum."""
        at_zero = self._average(lambda cos2, g: -cos2 * np.exp(-g) * np.expm1(-self.size * g))
        size_biased = NegativeBinomialLaw(self.size + 1, self.mu * (1 + 1 / self.size))
        change = y * (2 * self.cdf(y) - 1) - 2 * self.mu * size_biased.cdf(y - 1)
        return 2 * self.var() * at_zero + change


class NegativeBinomial(Family):
    """The negative binomial distribution with mean `mu` and variance mu + mu^2 / size.

    Examples
    --------
    >>> float(fv.NegativeBinomial(2, 4).var())
    12.0
    """

    kind = "counts"

    size: xr.DataArray
    mu: xr.DataArray

    _parameters = {
        "size": POSITIVE_SHAPE,
        "mu": Parameter("scale", (0.3, 4.0, 60.0), 0.0, includes_bounds=True),
    }

    def __init__(self, size: Data, mu: Data) -> None:
        super().__init__(size=size, mu=mu)

    @staticmethod
    def _law(size: Array, mu: Array) -> Law:
        return NegativeBinomialLaw(size, mu)
