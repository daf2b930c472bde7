"""The generalised extreme value distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
import xarray as xr

from forecastverify._labels.inputs import Data
from forecastverify._laws import Law, LogTailLaw, Rescaled
from forecastverify._numerics.arrays import Array, weigh
from forecastverify._numerics.special import (
    generalised_exp,
    generalised_log,
    log_one_minus_exp,
)
from forecastverify.forecasts.families._family import (
    LOCATION,
    SCALE,
    TAIL_SHAPE,
    Family,
)


@dataclass(frozen=True, eq=False)
class StandardGev(LogTailLaw):
    """Formulas that divide by xi cancel near 0, where quadrature takes over."""

    xi: Array

    def logpdf(self, x: Array) -> Array:
        h = generalised_log(self.xi, x)
        outside = (self.xi * x < -1) | (h == -np.inf)
        return np.where(outside, -np.inf, -weigh(1 + self.xi, h) - np.exp(-h))

    def logcdf(self, x: Array) -> Array:
        return -np.exp(-generalised_log(self.xi, x))

    def logsf(self, x: Array) -> Array:
        h = generalised_log(self.xi, x)
        return np.where(h > 40, -h, log_one_minus_exp(-np.exp(-h)))

    def from_logcdf(self, log_level: Array) -> Array:
        return generalised_exp(self.xi, -np.log(np.abs(log_level)))

    def from_logsf(self, log_tail: Array) -> Array:
        far = generalised_exp(self.xi, -log_tail)
        return np.where(log_tail < -40, far, self.from_logcdf(log_one_minus_exp(log_tail)))

    def mean(self) -> Array:
        xi = self.xi
        terms = [
            np.where(xi == 0, np.euler_gamma, scipy.special.gamma(1 - xi) / xi),
            weigh(xi != 0, -1 / xi),
        ]
        return self.unless_cancelled(terms, Law.mean, infinite=xi >= 1)

    def var(self) -> Array:
        xi = self.xi
        square = np.where(xi == 0, np.pi**2 / 6, scipy.special.gamma(1 - 2 * xi) / xi**2)
        terms = [square, weigh(xi != 0, -((scipy.special.gamma(1 - xi) / xi) ** 2))]
        return self.unless_cancelled(terms, Law.var, infinite=xi >= 0.5)

    def abs_spread(self) -> Array:
        spread = 2 * scipy.special.gamma(1 - self.xi) * generalised_exp(self.xi, np.log(2))
        return np.where(self.xi >= 1, np.inf, spread)

    def crps(self, y: Array) -> Array:
        xi, rate, balance = self.xi, -self.logcdf(y), 2 * self.cdf(y) - 1
        factor = scipy.special.gamma(1 - xi) / xi
        general = [
            y * balance,
            balance / xi,
            2 * factor * scipy.special.gammainc(1 - xi, rate),
            -factor * 2**xi,
        ]
        gumbel: list[Any] = [-y, np.euler_gamma, 2 * scipy.special.exp1(rate), -np.log(2)]
        terms = [np.where(xi == 0, *pair) for pair in zip(gumbel, general, strict=True)]
        return self.unless_cancelled(terms, Law.crps, y, infinite=xi >= 2)

    def density_norm(self) -> Array:
        power = 2 + self.xi
        return np.where(power <= 0, np.inf, scipy.special.gamma(power) / 2**power)


class GEV(Family):
    """The generalised extreme value law: cdf exp(-(1 + shape (x - loc) / scale)^(-1 / shape)).

    The shape is xi, positive for a heavy tail: the opposite sign to SciPy's `genextreme`.
    The CRPS is finite for xi < 2.

    Examples
    --------
    >>> float(fv.GEV(-0.5, 30, 2).quantile(1))
    34.0
    """

    shape: xr.DataArray
    loc: xr.DataArray
    scale: xr.DataArray

    _parameters = {"shape": TAIL_SHAPE, "loc": LOCATION, "scale": SCALE}

    def __init__(self, shape: Data, loc: Data, scale: Data) -> None:
        super().__init__(shape=shape, loc=loc, scale=scale)

    @staticmethod
    def _law(shape: Array, loc: Array, scale: Array) -> Law:
        return Rescaled(StandardGev(shape), loc, scale)
