"""Truncated and censored laws, for any law of a continuous quantity."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from forecastverify._checks import InputError, show
from forecastverify._laws._base import Law
from forecastverify._laws._continuous import ContinuousLaw
from forecastverify._laws._expectation import NO_BREAKS, probe
from forecastverify._laws._piecewise import PiecewiseLaw
from forecastverify._laws._rescaled import Rescaled
from forecastverify._laws._tail_integrals import TailIntegrals
from forecastverify._laws._window import Window
from forecastverify._laws._within_bounds import WithinBounds
from forecastverify._numerics.arrays import (
    Array,
    ArrayFunction,
    as_float64,
    broadcasts_to,
    is_only,
    is_positive,
    join_stacks,
    weigh,
)
from forecastverify._numerics.once import once
from forecastverify._numerics.quadrature import Integral
from forecastverify._numerics.special import MOST_CANCELLATION, log_difference

Tails = tuple[Array, Array]

# A smaller kept probability is left to logarithms, in case its parts underflow.
_LEAST_WITHOUT_LOGS = 1e-40
# A difference of probabilities that is smaller than this may be rounding alone.
_LEAST_DIFFERENCE = 1e-12


def censored(law: Law, lower: Array, upper: Array) -> Law:
    """The law of X clipped to the bounds."""
    standard, loc, scale = _unscaled(law)
    if not is_positive(scale):
        loc = np.where(scale == 0, np.clip(loc, lower, upper), loc)
    inner = CensoredLaw(standard, *_standard_bounds(loc, scale, lower, upper))
    return WithinBounds(inner, loc, scale, *_tightest(law, lower, upper), holds_mass=True)


def truncated(law: Law, lower: Array, upper: Array) -> Law:
    """The law of X, given that it lies within the bounds."""
    standard, loc, scale = _unscaled(law)
    inner = TruncatedLaw(standard, *_standard_bounds(loc, scale, lower, upper))
    if not (is_positive(scale) and inner.surely_keeps_some()):
        empty = np.where(scale == 0, (loc < lower) | (loc > upper), inner.log_kept == -np.inf)
        if empty.any():
            first, last = (np.broadcast_to(b, empty.shape)[empty][0] for b in (lower, upper))
            raise InputError(
                f"In {empty.sum()} case(s) the forecast has no probability to keep between the "
                f"bounds, first for {show(first)} to {show(last)}. Widen them, or use .censor()."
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
    def standardised(bound: Array, endless: float) -> Array:
        if is_only(bound, endless):
            return bound
        z = np.asarray((bound - loc) / scale)
        return z if is_positive(scale) else np.where(scale == 0, endless, z)

    return standardised(lower, -np.inf), standardised(upper, np.inf)


def _tails_at(law: Law, bound: Array) -> Tails:
    if is_only(bound, -np.inf) or is_only(bound, np.inf):
        return as_float64(bound > 0), as_float64(bound < 0)
    return law.tails(bound)


def _probability_between(start: Tails, stop: Tails) -> Array:
    """From whichever tail is the smaller."""
    if is_only(start[0], 0) or is_only(stop[1], 0):
        return stop[0] if is_only(start[0], 0) else start[1]
    return np.where(stop[0] < start[1], stop[0] - start[0], start[1] - stop[1])


def _log_probability_between(law: Law, lower: Array, upper: Array) -> Array:
    """ln P(lower < X <= upper), from whichever tail is the smaller."""
    if is_only(lower, -np.inf) or is_only(upper, np.inf):
        return law.logcdf(upper) if is_only(lower, -np.inf) else law.logsf(lower)
    from_below, from_above = law.logcdf(upper), law.logsf(lower)
    return np.where(
        from_below < from_above,
        log_difference(from_below, law.logcdf(lower)),
        log_difference(from_above, law.logsf(upper)),
    )


def _with_mass_at(law: Law, x: Array, log_probability: Array) -> Array:
    return log_probability if law.is_smooth else np.logaddexp(log_probability, law.log_mass(x))


@dataclass(frozen=True, eq=False)
class BoundedLaw(Law):
    """It uses closed forms where its base allows, and integrates the cases that they leave."""

    kind = "distribution"
    truncates: ClassVar[bool]

    base: Law
    lower: Array
    upper: Array

    @property
    def window(self) -> Window | None:
        raise NotImplementedError

    def as_points(self, x: Array) -> Array:
        return self.base.as_points(x)

    def centre(self) -> Array:
        return super().centre() if self.window is None else self.window.centre()

    def abs_spread(self) -> Array:
        return self._closed_or_else(Window.abs_spread, Law.abs_spread)

    def abs_error(self, y: Array) -> Array:
        if self.window is None:
            return super().abs_error(y)
        return self.crps(y) + self.abs_spread() / 2

    def crps(self, y: Array) -> Array:
        if isinstance(self.base, TailIntegrals):
            quick = self.base.bounded_crps(y, self.lower, self.upper, self.truncates)
            if quick is not None:
                return self._completed(quick, Law.crps, y)
        return self._closed_or_else(Window.crps, Law.crps, y)

    def mean_from(self, origin: Array) -> Array:
        return self._closed_or_else(Window.mean_from, BoundedLaw._expected_excess, origin)

    def density_norm(self) -> Array:
        squared = self.base.squared_density() if isinstance(self.base, TailIntegrals) else None
        if squared is None:
            return super().density_norm()
        log_share = _log_probability_between(squared, self.lower, self.upper)
        return self._completed(self._norm_from(log_share), Law.density_norm)

    def _norm_from(self, log_share: Array) -> Array:
        """Given the share of the base's squared density that lies between the bounds."""
        raise NotImplementedError

    def _expected_excess(self, origin: Array) -> Array:
        return self.expect(lambda x: x - origin)

    def _closed_or_else(
        self, closed: Callable[..., Array], careful: Callable[..., Array], *points: Array
    ) -> Array:
        if self.window is None:
            return careful(self, *points)
        return self._completed(closed(self.window, *points), careful, *points)

    def _completed(self, values: Array, careful: Callable[..., Array], *points: Array) -> Array:
        if not np.isnan(values).any():
            return values
        return self.unless_cancelled([values], careful, *points)

    def _clip(self, x: Array) -> Array:
        return np.clip(x, self.lower, self.upper)

    def _impossible_outside(self, x: Array, inside: Array) -> Array:
        outside = (x < self.lower) | (x > self.upper)
        return np.where(outside, -np.inf, inside)

    def _integrate_base(self, function: ArrayFunction, breaks: Array) -> Integral:
        """With panel edges on the bounds, and on any breaks that the function uses."""
        _, shape = probe(function, np.full(self.shape, np.nan))
        hints = [breaks] if broadcasts_to(breaks.shape[1:], shape) else []
        edges = join_stacks([*hints, self.lower[None], self.upper[None]])
        return self.base.integrate(function, edges)


class CensoredLaw(BoundedLaw):
    """Its density is with respect to length between the bounds, and to counting on them."""

    truncates = False

    @once
    def window(self) -> Window | None:
        if isinstance(self.base, TailIntegrals):
            return Window(self.base, self.lower, self.upper)
        if isinstance(self.base, BoundedLaw) and (inner := self.base.window) is not None:
            return replace(inner, lower=self._clip(inner.lower), upper=self._clip(inner.upper))
        return None

    def _held(self, x: Array, inside: Array, before: float, after: float) -> Array:
        return np.where(x < self.lower, before, np.where(x >= self.upper, after, inside))

    def tails(self, x: Array) -> Tails:
        below, above = self.base.tails(x)
        return self._held(x, below, 0.0, 1.0), self._held(x, above, 1.0, 0.0)

    def cdf(self, x: Array) -> Array:
        return self._held(x, self.base.cdf(x), 0.0, 1.0)

    def sf(self, x: Array) -> Array:
        return self._held(x, self.base.sf(x), 1.0, 0.0)

    @once
    def _log_mass_on_lower(self) -> Array:
        return self.base.logcdf(self.lower)

    @once
    def _log_mass_on_upper(self) -> Array:
        return _with_mass_at(self.base, self.upper, self.base.logsf(self.upper))

    def _by_place(self, x: Array, inside: Array) -> Array:
        """The log of the point mass at each bound, `inside` between them, and -inf beyond."""
        logs = self._impossible_outside(x, inside)
        # A bound that cuts nothing off has no point mass, and the density holds there.
        if (on := x == self.upper).any():
            logs = np.where(on & (self._log_mass_on_upper > -np.inf), self._log_mass_on_upper, logs)
        if (on := x == self.lower).any():
            logs = np.where(on & (self._log_mass_on_lower > -np.inf), self._log_mass_on_lower, logs)
        return logs

    def _norm_from(self, log_share: Array) -> Array:
        atoms = _tails_at(self.base, self.lower)[0] ** 2 + _tails_at(self.base, self.upper)[1] ** 2
        return atoms + self.base.density_norm() * np.exp(log_share)

    def logpdf(self, x: Array) -> Array:
        return self._by_place(x, self.base.logpdf(x))

    def mass(self, x: Array) -> Array:
        return np.exp(self.log_mass(x))

    def log_mass(self, x: Array) -> Array:
        inside = np.array(-np.inf) if self.base.is_smooth else self.base.log_mass(x)
        return self._by_place(x, inside)

    def quantile(self, level: Array) -> Array:
        return self._clip(self.base.quantile(level))

    def isf(self, tail: Array) -> Array:
        return self._clip(self.base.isf(tail))

    def crps(self, y: Array) -> Array:
        if isinstance(self.base, PiecewiseLaw):
            return self.base.censored_crps(y, self.lower, self.upper)
        if self.window is None and (z := self._clip(y)).size > math.prod(self.shape):
            return self._crps_of_many(y, z)
        return super().crps(y)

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
        return self._integrate_base(lambda x: function(self._clip(x)), breaks)

    def var(self) -> Array:
        return self._closed_or_else(Window.var, CensoredLaw._var_about_median)

    def _var_about_median(self) -> Array:
        median = self.quantile(np.array(0.5))
        square = self.expect(lambda x: (x - median) ** 2)
        return np.where(np.isinf(square), square, square - self.mean_from(median) ** 2)


class TruncatedLaw(BoundedLaw, ContinuousLaw):
    """The part that is kept may underflow, so probabilities are also found as logarithms."""

    truncates = True

    @property
    def is_smooth(self) -> bool:
        return self.base.is_smooth

    @once
    def window(self) -> Window | None:
        if not isinstance(self.base, TailIntegrals):
            return None
        return Window(self.base, self.lower, self.upper, *self._ends, self._kept)

    @once
    def _ends(self) -> tuple[Tails, Tails]:
        return _tails_at(self.base, self.lower), _tails_at(self.base, self.upper)

    @once
    def _kept(self) -> Array:
        """It leaves out any point mass on the lower bound."""
        return _probability_between(*self._ends)

    @once
    def log_kept(self) -> Array:
        return self._log_up_to(self.upper)

    def _log_up_to(self, x: Array) -> Array:
        between = _log_probability_between(self.base, self.lower, x)
        return _with_mass_at(self.base, self.lower, between)

    def surely_keeps_some(self) -> bool:
        """A quick test. Cases that share a base pass if the part that they all keep does."""
        one_sided = is_only(self.lower, -np.inf) or is_only(self.upper, np.inf)
        least = 0.0 if one_sided else _LEAST_DIFFERENCE
        if not self.base.shape and self.lower.size * self.upper.size > 1:
            common = np.fmax.reduce(self.lower, axis=None), np.fmin.reduce(self.upper, axis=None)
            if TruncatedLaw(self.base, *common)._kept > least:
                return True
        return not (self._kept <= least).any()

    def _norm_from(self, log_share: Array) -> Array:
        norm = self.base.density_norm() * np.exp(log_share - 2 * self.log_kept)
        return np.where(self.log_kept > -MOST_CANCELLATION, norm, np.nan)

    def logpdf(self, x: Array) -> Array:
        return self._impossible_outside(x, self.base.logpdf(x) - self.log_kept)

    def mass(self, x: Array) -> Array:
        if self.is_smooth:
            return super().mass(x)
        return np.exp(self._impossible_outside(x, self.base.log_mass(x) - self.log_kept))

    def logcdf(self, x: Array) -> Array:
        below = self._log_up_to(self._clip(x))
        return np.where(x < self.lower, -np.inf, np.minimum(below - self.log_kept, 0.0))

    def logsf(self, x: Array) -> Array:
        above = _log_probability_between(self.base, self._clip(x), self.upper)
        return np.where(x < self.lower, 0.0, np.minimum(above - self.log_kept, 0.0))

    def tails(self, x: Array) -> Tails:
        if not self.is_smooth or (self._kept <= _LEAST_WITHOUT_LOGS).any():
            return np.exp(self.logcdf(x)), np.exp(self.logsf(x))
        (start, stop), here = self._ends, self.base.tails(self._clip(x))
        below = np.maximum(_probability_between(start, here), 0.0) * (x > self.lower)
        above = np.maximum(_probability_between(here, stop), 0.0) * (x < self.upper)
        return below / (below + above), above / (below + above)

    def cdf(self, x: Array) -> Array:
        return self.tails(x)[0]

    def sf(self, x: Array) -> Array:
        return self.tails(x)[1]

    def mean(self) -> Array:
        return self.mean_from(np.array(0.0))

    def var(self) -> Array:
        return self._closed_or_else(Window.var, Law.var)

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

    def integrate(self, function: ArrayFunction, breaks: Array = NO_BREAKS) -> Integral:
        """A composite base knows its own point masses and kinks, and has no quick quantiles."""
        if self.is_smooth or (self.log_kept < -500).any():
            return super().integrate(function, breaks)

        def if_kept(x: Array) -> Array:
            kept = (x >= self.lower) & (x <= self.upper)
            return weigh(kept, function(np.where(kept, x, np.nan)))

        return self._integrate_base(if_kept, breaks).weighted(np.exp(-self.log_kept))

    def landmarks(self) -> Array:
        own = super().landmarks()
        if self.is_smooth:
            return own
        return self._clip(join_stacks([own, self.base.landmarks()]))
