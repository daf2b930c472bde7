"""The binomial distribution."""

from dataclasses import dataclass

import numpy as np
import scipy
import xarray as xr

from forecastverify._labels.inputs import Data
from forecastverify._laws import CountLaw, Law, average_over_angle
from forecastverify._numerics.arrays import Array
from forecastverify._numerics.special import (
    beta_tails,
    log_beta_density,
)
from forecastverify.forecasts.families._family import (
    Family,
    Parameter,
)


@dataclass(frozen=True, eq=False)
class BinomialLaw(CountLaw):
    n: Array
    p: Array

    def support(self) -> tuple[Array, Array]:
        return np.where(self.p == 1, self.n, 0.0), np.where(self.p == 0, 0.0, self.n)

    def log_pmf(self, k: Array) -> Array:
        n, p = self.n, self.p
        general = log_beta_density(k + 1, n - k + 1, p, 1 - p) - np.log1p(n)
        return np.select(
            [k == 0, k == n], [scipy.special.xlog1py(n, -p), scipy.special.xlogy(n, p)], general
        )

    def count_tails(self, k: Array) -> tuple[Array, Array]:
        return beta_tails(self.n - k, k + 1, 1 - self.p, self.p)

    def mean(self) -> Array:
        return self.n * self.p

    def var(self) -> Array:
        return self.n * self.p * (1 - self.p)

    def mode(self) -> Array:
        return np.maximum(np.ceil((self.n + 1) * self.p) - 1, 0)

    def abs_error(self, y: Array) -> Array:
        n, p = self.n, self.p
        offset = np.where(p < 0.5, y - n * p, (y - n) + n * (1 - p))
        return self.abs_error_from(y, p * (n - np.floor(y)), offset)

    def _power(self, sin2: Array, exponent: Array) -> Array:
        """The squared modulus of one trial's characteristic function, to a power."""
        return np.exp(scipy.special.xlog1py(exponent, -4 * self.p * (1 - self.p) * sin2))

    def abs_spread(self) -> Array:
        exponent = np.maximum(self.n - 1, 0)
        average = average_over_angle(
            lambda sin2, cos2: cos2 * self._power(sin2, exponent), self.var()
        )
        return 4 * self.var() * average

    def density_norm(self) -> Array:
        return average_over_angle(lambda sin2, cos2: self._power(sin2, self.n), self.var())


class Binomial(Family):
    """The number of successes in `n` independent trials, each with probability `p`.

    Examples
    --------
    >>> float(fv.Binomial(2, 0.5).pdf(1).round(9))
    0.5
    """

    kind = "counts"

    n: xr.DataArray
    p: xr.DataArray

    _parameters = {
        "n": Parameter("shape", (1.0, 12.0, 200.0), 0.0, includes_bounds=True, whole=True),
        "p": Parameter("shape", (0.1, 0.5, 0.9), 0.0, 1.0, includes_bounds=True),
    }

    def __init__(self, n: Data, p: Data) -> None:
        super().__init__(n=n, p=p)

    @staticmethod
    def _law(n: Array, p: Array) -> Law:
        return BinomialLaw(n, p)
