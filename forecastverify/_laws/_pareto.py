"""The generalised Pareto law, and the exponential one that is a case of it."""

from dataclasses import dataclass

import numpy as np

from forecastverify._laws._base import Law
from forecastverify._laws._continuous import HazardLaw
from forecastverify._laws._rescaled import Rescaled
from forecastverify._laws._tail_integrals import Integrals, TailIntegrals
from forecastverify._numerics.arrays import Array, weigh
from forecastverify._numerics.special import generalised_exp, generalised_log


@dataclass(frozen=True, eq=False)
class StandardPareto(HazardLaw, TailIntegrals):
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

    def centre(self) -> Array:
        return generalised_exp(self.xi, np.log(2))

    def cdf_integrals(self, x: Array) -> Integrals:
        length, hazard = np.maximum(x, 0), -self.logsf(x)
        of_sf, of_square = (generalised_exp(self.xi - power, hazard) for power in (1, 2))
        return [length, -of_sf], [length, -2 * of_sf, of_square]

    def sf_integrals(self, x: Array) -> Integrals:
        length, log_tail = np.maximum(-x, 0), self.logsf(x)
        plain, squared = (np.exp(p * log_tail) / p for p in (1 - self.xi, 2 - self.xi))
        return [length, plain], [length, np.where(self.xi < 2, squared, np.nan)]


class StandardExponential(StandardPareto):
    """The case xi = 0, which needs no logarithms."""

    def logpdf(self, x: Array) -> Array:
        return np.where(x < 0, -np.inf, -x)

    def logsf(self, x: Array) -> Array:
        return -np.maximum(x, 0.0)

    def crps(self, y: Array) -> Array:
        return np.abs(y) + 2 * self.sf(y) - 1.5


def exponential_law(scale: Array) -> Law:
    return Rescaled(StandardExponential(np.array(0.0)), np.array(0.0), scale)
