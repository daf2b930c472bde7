"""Truncated and censored laws, for any law of a continuous quantity."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forecastverify._checks import InputError, show
from forecastverify._laws._base import Law
from forecastverify._laws._continuous import ContinuousLaw, SymmetricLaw
from forecastverify._laws._expectation import NO_BREAKS, probe
from forecastverify._laws._rescaled import Rescaled, WithinBounds
from forecastverify._numerics.arrays import (
    Array,
    ArrayFunction,
    as_float64,
    broadcasts_to,
    join_stacks,
    weigh,
)
from forecastverify._numerics.quadrature import Integral
from forecastverify._numerics.special import log_difference

# Below this kept probability, its square underflows in the closed form.
_LEAST_FOR_CLOSED_FORM = 1e-120


def censored(law: Law, lower: Array, upper: Array) -> Law:
    """The law of X clipped to the bounds."""
    standard, loc, scale = _unscaled(law)
    loc = np.where(scale == 0, np.clip(loc, lower, upper), loc)
    inner = CensoredLaw(standard, *_standard_bounds(loc, scale, lower, upper))
    return WithinBounds(inner, loc, scale, *_tightest(law, lower, upper), holds_mass=True)


def truncated(law: Law, lower: Array, upper: Array) -> Law:
    """The law of X, given that it lies within the bounds."""
    standard, loc, scale = _unscaled(law)
    inner = TruncatedLaw(standard, *_standard_bounds(loc, scale, lower, upper))
    empty = np.where(scale == 0, (loc < lower) | (loc > upper), inner.log_kept == -np.inf)
    if empty.any():
        first, last = (np.broadcast_to(bound, empty.shape)[empty][0] for bound in (lower, upper))
        raise InputError(
            f"In {empty.sum()} case(s) the forecast has no probability to keep between the bounds, "
            f"first for {show(first)} to {show(last)}. Widen them, or use .censor()."
        )
    return WithinBounds(inner, loc, scale, *_tightest(law, lower, upper))


def _unscaled(law: Law) -> tuple[Law, Array, Array]:
    """Work in standard units, where a large location costs no digits."""
    if isinstance(law, Rescaled):
        return law.standard, law.loc, law.scale
    return law, np.array(0.0), np.array(1.0)


def _tightest(law: Law, lower: Array, upper: Array) -> tuple[Array, Array]:
    if isinstance(law, WithinBounds):
        return np.clip(law.lower, lower, upper), np.clip(law.upper, lower, upper)
    return lower, upper


def _standard_bounds(loc: Array, scale: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
    return (
        np.where(scale == 0, -np.inf, (lower - loc) / scale),
        np.where(scale == 0, np.inf, (upper - loc) / scale),
    )


def _log_probability_between(
    law: Law, lower: Array, upper: Array, *, closed: bool = False
) -> Array:
    """ln P(lower < X <= upper), from whichever tail is the smaller; `closed` includes `lower`."""
    from_below, from_above = law.logcdf(upper), law.logsf(lower)
    log_probability = np.where(
        from_below < from_above,
        log_difference(from_below, law.logcdf(lower)),
        log_difference(from_above, law.logsf(upper)),
    )
    return np.logaddexp(log_probability, law.log_mass(lower)) if closed else log_probability


def _integrate_base(
    law: "CensoredLaw | TruncatedLaw", function: ArrayFunction, breaks: Array
) -> Integral:
    """Over the base, with panel edges on the bounds and on any breaks that the function uses."""
    _, shape = probe(function, np.full(law.shape, np.nan))
    hints = [breaks] if broadcasts_to(breaks.shape[1:], shape) else []
    return law.base.integrate(function, join_stacks([*hints, law.lower[None], law.upper[None]]))


def _squared_gap_terms(law: SymmetricLaw, start: Array, stop: Array, level: Array) -> list[Array]:
    """Terms that sum to the integral of (F - level)^2. At -inf every antiderivative is zero."""
    terms = [weigh(level**2, stop - start)]
    for sign, end in ((1, stop), (-1, start)):
        of_cdf, of_square = law.cdf_integrals(end)
        parts = [*of_square, *(weigh(-2 * level, term) for term in of_cdf)]
        terms += [weigh(sign * (end != -np.inf), part) for part in parts]
    return [weigh(start != stop, term) for term in terms]


@dataclass(frozen=True, eq=False)
class CensoredLaw(Law):
    """Its density is with respect to length between the bounds, and to counting on them."""

    kind = "distribution"

    base: Law
    lower: Array
    upper: Array

    def _clip(self, x: Array) -> Array:
        return np.clip(x, self.lower, self.upper)

    def as_points(self, x: Array) -> Array:
        return self.base.as_points(x)

    def tails(self, x: Array) -> tuple[Array, Array]:
        outside, (below, above) = [x < self.lower, x >= self.upper], self.base.tails(x)
        return np.select(outside, [0.0, 1.0], below), np.select(outside, [1.0, 0.0], above)

    def cdf(self, x: Array) -> Array:
        return self.tails(x)[0]

    def sf(self, x: Array) -> Array:
        return self.tails(x)[1]

    def _by_place(self, x: Array, inside: Array) -> Array:
        """The log of the point mass at each bound, `inside` between them, and -inf beyond."""
        at_upper = np.logaddexp(self.base.logsf(self.upper), self.base.log_mass(self.upper))
        at_lower = self.base.logcdf(self.lower)
        # A bound that cuts nothing off has no point mass, and the density holds there.
        places = [
            (x == self.lower) & (at_lower > -np.inf),
            (x == self.upper) & (at_upper > -np.inf),
            (x < self.lower) | (x > self.upper),
        ]
        return np.select(places, [at_lower, at_upper, -np.inf], inside)

    def logpdf(self, x: Array) -> Array:
        return self._by_place(x, self.base.logpdf(x))

    def mass(self, x: Array) -> Array:
        return np.exp(self.log_mass(x))

    def log_mass(self, x: Array) -> Array:
        return self._by_place(x, self.base.log_mass(x))

    def quantile(self, level: Array) -> Array:
        return self._clip(self.base.quantile(level))

    def isf(self, tail: Array) -> Array:
        return self._clip(self.base.isf(tail))

    def crps(self, y: Array) -> Array:
        z, zero = self._clip(y), np.array(0.0)
        if not isinstance(self.base, SymmetricLaw):
            return super().crps(y) if z.size <= math.prod(self.shape) else self._crps_of_many(y, z)
        terms = [
            np.abs(y - z),
            *_squared_gap_terms(self.base, self.lower, z, zero),
            *_squared_gap_terms(self.base, -self.upper, -z, zero),
        ]
        return self.unless_cancelled(terms, Law.crps, y)

    def _crps_of_many(self, y: Array, z: Array) -> Array:
        """Between the bounds the CRPS changes with y as the base's does, so one integral serves."""
        anchor = np.where(
            np.isfinite(self.lower), self.lower, np.nan_to_num(self.upper, posinf=0.0)
        )
        changes = [
            weigh(z != anchor, term) for term in (self.base.crps(z), -self.base.crps(anchor))
        ]
        return self.unless_cancelled([np.abs(y - z), super().crps(anchor), *changes], Law.crps, y)

    def landmarks(self) -> Array:
        stacks = [self.base.landmarks(), self.lower[None], self.upper[None]]
        return self._clip(join_stacks(stacks))

    def integrate(self, function: ArrayFunction, breaks: Array = NO_BREAKS) -> Integral:
        return _integrate_base(self, lambda x: function(self._clip(x)), breaks)

    def mean_from(self, origin: Array) -> Array:
        return self.expect(lambda x: x - origin)

    def var(self) -> Array:
        median = self.quantile(np.array(0.5))
        square = self.expect(lambda x: (x - median) ** 2)
        return np.where(np.isinf(square), square, square - self.mean_from(median) ** 2)


@dataclass(frozen=True, eq=False)
class TruncatedLaw(ContinuousLaw):
    """Probabilities are kept as logarithms, since the part that is kept may underflow."""

    base: Law
    lower: Array
    upper: Array

    @property
    def is_smooth(self) -> bool:
        return self.base.is_smooth

    @cached_property
    def log_kept(self) -> Array:
        return _log_probability_between(self.base, self.lower, self.upper, closed=True)

    def _clip(self, x: Array) -> Array:
        return np.clip(x, self.lower, self.upper)

    def as_points(self, x: Array) -> Array:
        return self.base.as_points(x)

    def logpdf(self, x: Array) -> Array:
        outside = (x < self.lower) | (x > self.upper)
        return np.where(outside, -np.inf, self.base.logpdf(x) - self.log_kept)

    def mass(self, x: Array) -> Array:
        inside = (x >= self.lower) & (x <= self.upper)
        return np.exp(np.where(inside, self.base.log_mass(x) - self.log_kept, -np.inf))

    def logcdf(self, x: Array) -> Array:
        below = _log_probability_between(self.base, self.lower, self._clip(x), closed=True)
        return np.where(x < self.lower, -np.inf, np.minimum(below - self.log_kept, 0.0))

    def logsf(self, x: Array) -> Array:
        above = _log_probability_between(self.base, self._clip(x), self.upper)
        return np.where(x < self.lower, 0.0, np.minimum(above - self.log_kept, 0.0))

    def cdf(self, x: Array) -> Array:
        return np.exp(self.logcdf(x))

    def sf(self, x: Array) -> Array:
        return np.exp(self.logsf(x))

    def _between(self, below: Array, above: Array) -> Array:
        """The value with these shares of the kept probability below it and above it."""
        cut_off = log_difference(self.base.logcdf(self.lower), self.base.log_mass(self.lower))
        log_cdf = np.logaddexp(cut_off, np.log(below) + self.log_kept)
        log_sf = np.logaddexp(self.base.logsf(self.upper), np.log(above) + self.log_kept)
        smaller = np.minimum(log_cdf, log_sf)
        x = np.where(
            log_cdf < log_sf, self.base.from_logcdf(smaller), self.base.from_logsf(smaller)
        )
        first, last = self.base.support()
        return self._clip(np.select([below == 0, above == 0], [first, last], x))

    def quantile(self, level: Array) -> Array:
        return self._between(as_float64(level), 1 - as_float64(level))

    def isf(self, tail: Array) -> Array:
        return self._between(1 - tail, tail)

    def crps(self, y: Array) -> Array:
        if not isinstance(self.base, SymmetricLaw):
            return super().crps(y)
        # In the lower half the cdf is small and keeps its digits, so reflect into it.
        side = np.where(self.lower + self.upper > 0, -1.0, 1.0)
        first, last = (
            np.minimum(side * self.lower, side * self.upper),
            np.maximum(side * self.lower, side * self.upper),
        )
        z, kept = side * self._clip(y), np.exp(self.log_kept)
        gaps = [
            *_squared_gap_terms(self.base, first, z, self.base.cdf(first)),
            *_squared_gap_terms(self.base, z, last, self.base.cdf(last)),
        ]
        squared = np.where(kept > _LEAST_FOR_CLOSED_FORM, kept**2, np.nan)
        terms = [np.abs(side * y - z), *(gap / squared for gap in gaps)]
        return self.unless_cancelled(terms, Law.crps, y)

    def integrate(self, function: ArrayFunction, breaks: Array = NO_BREAKS) -> Integral:
        """A composite base knows its own point masses and kinks, and has no quick quantiles."""
        if self.is_smooth or (self.log_kept < -500).any():
            return super().integrate(function, breaks)

        def if_kept(x: Array) -> Array:
            kept = (x >= self.lower) & (x <= self.upper)
            return weigh(kept, function(np.where(kept, x, np.nan)))

        return _integrate_base(self, if_kept, breaks).weighted(np.exp(-self.log_kept))

    def landmarks(self) -> Array:
        own = super().landmarks()
        if self.is_smooth:
            return own
        return self._clip(join_stacks([own, self.base.landmarks()]))
