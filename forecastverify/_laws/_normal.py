"""The normal law, on which mixtures and other families build."""

import numpy as np
import scipy

from forecastverify._laws._continuous import SymmetricLaw
from forecastverify._laws._rescaled import Rescaled
from forecastverify._numerics.arrays import Array, as_float64
from forecastverify._numerics.normal_scores import normal_density


class StandardNormal(SymmetricLaw):
    def logpdf(self, x: Array) -> Array:
        return -0.5 * (x * x + np.log(2 * np.pi))

    def cdf(self, x: Array) -> Array:
        return scipy.special.ndtr(x)

    def logcdf(self, x: Array) -> Array:
        return scipy.special.log_ndtr(x)

    def from_logcdf(self, log_level: Array) -> Array:
        return scipy.special.ndtri_exp(log_level)

    def quantile(self, level: Array) -> Array:
        return scipy.special.ndtri(as_float64(level))

    def quantile_at_z(self, t: Array) -> Array:
        return t

    def z_of(self, x: Array) -> Array:
        return x

    def var(self) -> Array:
        return np.array(1.0)

    def abs_error(self, y: Array) -> Array:
        from forecastverify._numerics.kernels.normal import normal_abs_error

        return normal_abs_error(y)

    def abs_spread(self) -> Array:
        return 2 / np.sqrt(np.pi)

    def crps(self, y: Array) -> Array:
        return self.abs_error(y) - self.abs_spread() / 2

    def density_norm(self) -> Array:
        return 0.5 / np.sqrt(np.pi)

    def cdf_integrals(self, x: Array) -> tuple[list[Array], list[Array]]:
        level, density = self.cdf(x), normal_density(x)
        last = -self.cdf(np.sqrt(2) * x) / np.sqrt(np.pi)
        return [x * level, density], [x * level**2, 2 * density * level, last]


def normal_law(loc: Array, scale: Array) -> Rescaled:
    return Rescaled(StandardNormal(), loc, scale)
