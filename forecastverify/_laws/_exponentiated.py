"""Distributions whose logarithm has a location and a scale."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from forecastverify._laws._base import Law
from forecastverify._laws._continuous import LogTailLaw
from forecastverify._laws._fused import FusedLaw
from forecastverify._laws._rescaled import Rescaled
from forecastverify._numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Exponentiated(LogTailLaw):
    """The law of exp(spread * Z), for the standard law Z that a subclass names."""

    standard: ClassVar[FusedLaw]

    spread: Array

    @classmethod
    def scaled(cls, log_scale: Array, spread: Array) -> Law:
        """A spread of zero is a point mass, which `Rescaled` knows as a scale of zero."""
        median, flat = np.exp(log_scale), spread == 0
        if not flat.any():
            return Rescaled(cls(spread), np.array(0.0), np.asarray(median))
        law = cls(np.where(flat, 0.1, spread))
        return Rescaled(law, np.where(flat, median, 0.0), np.where(flat, 0.0, median))

    def standardised(self, x: Array) -> Array:
        return np.log(np.maximum(x, 0)) / self.spread

    def logpdf(self, x: Array) -> Array:
        log_x = np.log(x)
        return np.where(x <= 0, -np.inf, self.standard.logpdf(log_x, scale=self.spread) - log_x)

    def cdf(self, x: Array) -> Array:
        return self.standard.cdf(self.standardised(x))

    def sf(self, x: Array) -> Array:
        return self.standard.sf(self.standardised(x))

    def tails(self, x: Array) -> tuple[Array, Array]:
        return self.standard.tails(self.standardised(x))

    def logcdf(self, x: Array) -> Array:
        return self.standard.logcdf(self.standardised(x))

    def logsf(self, x: Array) -> Array:
        return self.standard.logsf(self.standardised(x))

    def from_logcdf(self, log_level: Array) -> Array:
        return np.exp(self.spread * self.standard.from_logcdf(log_level))

    def from_logsf(self, log_tail: Array) -> Array:
        return np.exp(self.spread * self.standard.from_logsf(log_tail))
