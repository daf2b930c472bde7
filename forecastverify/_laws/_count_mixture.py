"""The law of a mixture of counts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forecastverify._laws._base import Law
from forecastverify._laws._counts import CountLaw
from forecastverify._laws._expectation import NO_BREAKS, trusted
from forecastverify._laws._flagged import unless_flagged
from forecastverify._laws._inflated import InflatedLaw
from forecastverify._laws._mixture import MixtureLaw
from forecastverify._laws._panjer import PanjerLaw
from forecastverify._numerics.arrays import Array, ArrayFunction, as_float64, flat
from forecastverify._numerics.quadrature import Integral


@dataclass(frozen=True, eq=False)
class CertainCount(CountLaw):
    value: Array

    def support(self) -> tuple[Array, Array]:
        return self.value, self.value

    def log_pmf(self, k: Array) -> Array:
        return np.array(0.0)

    def count_tails(self, k: Array) -> tuple[Array, Array]:
        return np.array(np.nan), np.array(np.nan)  # every count is outside or at the end

    def mean(self) -> Array:
        return self.value

    mode = mean

    def var(self) -> Array:
        return 0 * self.value

    abs_spread = var

    def abs_error(self, y: Array) -> Array:
        return np.abs(y - self.value)

    def density_norm(self) -> Array:
        return 1 + self.var()

    def quantile(self, level: Array) -> Array:
        return self.value + 0 * level

    _guess_quantile = quantile

    @property
    def has_quick_tails(self) -> bool:
        return True

    def integrate(self, function: ArrayFunction, breaks: Array = NO_BREAKS) -> Integral:
        value = as_float64(function(self.value))
        return Integral(value, np.zeros(()), np.abs(value))


@dataclass(frozen=True, eq=False)
class CountMixtureLaw(CountLaw):
    """Masses and moments are those of any mixture; quantiles and sums are those of counts."""

    mixture: MixtureLaw

    def log_pmf(self, k: Array) -> Array:
        return self.mixture.log_mass(k)

    def pdf(self, x: Array) -> Array:
        return self.mixture.mass(x)

    def count_tails(self, k: Array) -> tuple[Array, Array]:
        return self.mixture.tails(k)

    @cached_property
    def _support(self) -> tuple[Array, Array]:
        return self.mixture.support()

    def support(self) -> tuple[Array, Array]:
        return self._support

    def mean(self) -> Array:
        return self.mixture.mean()

    def var(self) -> Array:
        return self.mixture.var()

    def abs_error(self, y: Array) -> Array:
        return self.mixture.abs_error(y)

    def missing(self) -> Array:
        return self.mixture.missing()

    @property
    def has_quick_tails(self) -> bool:
        return all(isinstance(law, CountLaw) and law.has_quick_tails for law in self._families)

    @property
    def _families(self) -> Sequence[Law]:
        return self.mixture.families()

    def _guess_quantile(self, level: Array) -> Array:
        if not self.has_quick_tails:
            return np.array(0.0)
        guesses = self.mixture.each("_guess_quantile", level)
        return np.rint(self.mixture.total(guesses))

    def abs_spread(self) -> Array:
        spread = self._from_zero(0)
        # As a difference from the mean, a spread so much smaller has lost its digits.
        spread = np.where(spread > 1e-2 * self.mean(), spread, np.nan)
        return unless_flagged(self, spread, CountLaw.abs_spread)

    def density_norm(self) -> Array:
        return unless_flagged(self, self._from_zero(1), CountMixtureLaw._sum_of_squares)

    def _sum_of_squares(self) -> Array:
        return trusted(self.integrate_tame(self.pdf))

    def mode(self) -> Array:
        return unless_flagged(self, self._from_zero(2), CountLaw.mode)

    def _from_zero(self, row: int) -> Array:
        """A row of the kernel's sums over all counts. NaN if the components do not suit it."""
        if not all(isinstance(law, PanjerLaw) for law in self._families):
            return np.full(self.shape, np.nan)
        from forecastverify._numerics.kernels.panjer import mixture_sums

        parts = self.mixture.weights, self.mixture.each("mean"), self.mixture.each("dispersion")
        shape = (*self.shape, parts[0].shape[-1])
        sums = np.empty((3, math.prod(self.shape)))
        mixture_sums(sums, *(flat(part, shape).reshape(-1, shape[-1]) for part in parts))
        return sums[row].reshape(self.shape)


@dataclass(frozen=True, eq=False)
class InflatedCounts(CountMixtureLaw):
    """Nothing walks the counts between the point mass and the rest, however far apart they are."""

    mixture: InflatedLaw

    @property
    def _families(self) -> Sequence[Law]:
        return [self.mixture.rest]

    def _guess_quantile(self, level: Array) -> Array:
        rest, off = self.mixture.rest, self.mixture.weights[..., 1]
        assert isinstance(rest, CountLaw)
        before = rest.cdf(self.mixture.point - 1) * off
        within = np.where(level <= before, level, level - (1 - off)) / off
        on_point = (level > before) & (within <= before / off)
        guess = rest._guess_quantile(within)
        return np.nan_to_num(np.where(on_point, self.mixture.point, guess), posinf=0, neginf=0)

    def abs_spread(self) -> Array:
        return self.mixture.abs_spread()

    def density_norm(self) -> Array:
        rest = self.mixture.rest
        return self.mixture.over_pairs(1.0, rest.pdf(self.mixture.point), rest.density_norm())

    def mode(self) -> Array:
        modes = self.mixture.point, self.mixture.rest.mode()
        first, last = np.fmin(*modes), np.fmax(*modes)
        return np.where(self.logpdf(last) > self.logpdf(first), last, first)

    def integrate(self, function: ArrayFunction, breaks: Array = NO_BREAKS) -> Integral:
        return self.mixture.integrate(function)

    def integrate_tame(self, function: ArrayFunction) -> Integral:
        (point, rest), weights = self.mixture.components, self.mixture.weights
        assert isinstance(rest, CountLaw)
        on, off = point.integrate(function), rest.integrate_tame(function)
        return on.weighted(weights[..., 0]) + off.weighted(weights[..., 1])
