"""The Poisson distribution."""

from dataclasses import dataclass

import numpy as np
import scipy
import xarray as xr

from forecastverify._labels.inputs import Data
from forecastverify._laws import CountLaw, Law
from forecastverify._numerics.arrays import Array
from forecastverify._numerics.special import (
    gamma_tails,
    log_gamma_density,
)
from forecastverify.forecasts.families._family import (
    Family,
    Parameter,
)


@dataclass(frozen=True, eq=False)
class PoissonLaw(CountLaw):
    mu: Array

    def log_pmf(self, k: Array) -> Array:
        return log_gamma_density(k + 1, self.mu)

    def count_tails(self, k: Array) -> tuple[Array, Array]:
        above, below = gamma_tails(k + 1, self.mu)
        return below, above

    def mean(self) -> Array:
        return self.mu

    def var(self) -> Array:
        return self.mu

    def mode(self) -> Array:
        return np.maximum(np.ceil(self.mu) - 1, 0)

    def abs_error(self, y: Array) -> Array:
        return self.abs_error_from(y, self.mu)

    def abs_spread(self) -> Array:
        return 2 * self.mu * (scipy.special.i0e(2 * self.mu) + scipy.special.i1e(2 * self.mu))

    def density_norm(self) -> Array:
        return scipy.special.i0e(2 * self.mu)


class Poisson(Family):
    """The Poisson distribution with mean `mu`.

    Examples
    --------
    >>> float(fv.score(fv.Poisson(2), 0, "log"))
    2.0
    """

    kind = "counts"

    mu: xr.DataArray

    _parameters = {"mu": Parameter("scale", (0.3, 4.0, 60.0), 0.0, includes_bounds=True)}

    def __init__(self, mu: Data) -> None:
        super().__init__(mu=mu)

    @staticmethod
    def _law(mu: Array) -> Law:
        return PoissonLaw(mu)
