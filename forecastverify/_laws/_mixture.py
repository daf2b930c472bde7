"""The primitives of a mixture, from those of its components."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any, Self, TypeGuard

import numpy as np

from forecastverify._laws._base import Law
from forecastverify._laws._expectation import NO_BREAKS
from forecastverify._laws._normal import StandardNormal, normal_law
from forecastverify._laws._rescaled import Rescaled
from forecastverify._numerics.arrays import (
    Array,
    ArrayFunction,
    Shape,
    as_float64,
    batches_of,
    join_stacks,
    pick,
    stack_in_front,
    weigh,
)
from forecastverify._numerics.quadrature import Integral
from forecastverify._numerics.roots import first_true
from forecastverify._numerics.special import log_weighted_sum

_MOST_LANDMARKS = 64


def normalised(weights: Array) -> Array:
    return as_float64(weights) / weights.sum(axis=-1, keepdims=True, dtype=np.float64)


def _is_normal(law: Law) -> TypeGuard[Rescaled]:
    return type(law) is Rescaled and isinstance(law.standard, StandardNormal)


def mix(components: Sequence[Law], weights: Array) -> "MixtureLaw":
    """The mixture with these relative weights, which lie along the last axis."""
    weights = normalised(weights)
    normals = [law for law in components if _is_normal(law)]
    if len(normals) < len(components):
        return AnyMixtureLaw(weights, tuple(components))
    locs = np.stack(np.broadcast_arrays(*(law.loc for law in normals)), axis=-1)
    scales = np.stack(np.broadcast_arrays(*(law.scale for law in normals)), axis=-1)
    return StackedMixtureLaw(weights, normal_law(locs, scales))


@dataclass(frozen=True, eq=False)
class MixtureLaw(Law):
    kind = "distribution"
    core_ndim = 1

    weights: Array

    def laws(self) -> Sequence[Law]:
        raise NotImplementedError

    def _each(self, primitive: str, *points: Array) -> Array:
        """A primitive of every component, along a last axis."""
        values = [getattr(law, primitive)(*points) for law in self.laws()]
        return np.stack(np.broadcast_arrays(*values), axis=-1)

    def _total(self, values: Array) -> Array:
        return weigh(self.weights, values).sum(axis=-1)

    def cdf(self, x: Array) -> Array:
        return np.minimum(self._total(self._each("cdf", x)), 1.0)

    def sf(self, x: Array) -> Array:
        return np.minimum(self._total(self._each("sf", x)), 1.0)

    def mass(self, x: Array) -> Array:
        return self._total(self._each("mass", x))

    def _log_total(self, primitive: str, x: Array) -> Array:
        return log_weighted_sum(self.weights, self._each(primitive, x))

    def logcdf(self, x: Array) -> Array:
        return np.minimum(self._log_total("logcdf", x), 0.0)

    def logsf(self, x: Array) -> Array:
        return np.minimum(self._log_total("logsf", x), 0.0)

    def log_mass(self, x: Array) -> Array:
        return self._log_total("log_mass", x)

    @cached_property
    def _has_atoms(self) -> bool:
        return bool((self.log_mass(self.landmarks()) > -np.inf).any())

    def logpdf(self, x: Array) -> Array:
        """On a point mass that is only part of the distribution, its probability."""
        density = self._log_total("logpdf", x)
        if not self._has_atoms:
            return density
        log_mass = self.log_mass(x)
        no_spread = (log_mass > -1e-12) & (density == np.inf)
        return np.where((log_mass > -np.inf) & ~no_spread, log_mass, density)

    def pdf(self, x: Array) -> Array:
        return super().pdf(x) if self._has_atoms else self._total(self._each("pdf", x))

    def density_norm(self) -> Array:
        has_pole = np.isinf(self._each("density_norm")) & (self._each("abs_spread") > 0)
        return self.unless_infinite(self._total(has_pole) > 0, Law.density_norm)

    def mean(self) -> Array:
        return self._total(self._each("mean"))

    def var(self) -> Array:
        means, within = self._each("mean"), self._total(self._each("var"))
        between = self._total((means - self.mean()[..., None]) ** 2)
        return np.where(np.isinf(within), within, within + between)

    def abs_error(self, y: Array) -> Array:
        return self._total(self._each("abs_error", y))

    def abs_spread(self) -> Array:
        return self.unless_infinite(np.isinf(self._total(self._each("abs_spread"))), Law.abs_spread)

    def _quantile_bounds(self, level: Array, inverse: str = "quantile") -> tuple[Array, Array]:
        candidates = np.where(self.weights > 0, self._each(inverse, level), np.nan)
        return np.fmin.reduce(candidates, axis=-1), np.fmax.reduce(candidates, axis=-1)

    def support(self) -> tuple[Array, Array]:
        return self._quantile_bounds(np.array(0.0))[0], self._quantile_bounds(np.array(1.0))[1]

    def quantile(self, level: Array) -> Array:
        """The middle of the values that qualify."""
        level = as_float64(level)

        def excess(x: Array) -> Array:
            # Whole components cancel against the level first, which resolves the valley
            # between distant modes, where the cdf itself is flat to rounding.
            below, above = self._each("cdf", x), self._each("sf", x)
            passed = below > above
            return (self._total(passed) - level) + self._total(np.where(passed, -above, below))

        lower, upper = self._quantile_bounds(level)
        first = first_true(lambda x: excess(x) >= 0, lower, upper)
        flat = excess(first + 1e-12 * (upper - lower)) == 0
        last = first_true(lambda x: excess(x) > 0, first, np.where(flat, upper, first))
        middle = np.where(first == last, first, first + (last - first) / 2)
        return np.select([level == 0, level == 1], [lower, upper], middle)

    def from_logcdf(self, log_level: Array) -> Array:
        bounds = self._quantile_bounds(log_level, "from_logcdf")
        return first_true(lambda x: self.logcdf(x) >= log_level, *bounds)

    def from_logsf(self, log_tail: Array) -> Array:
        bounds = self._quantile_bounds(log_tail, "from_logsf")
        return first_true(lambda x: self.logsf(x) <= log_tail, *bounds)

    def isf(self, tail: Array) -> Array:
        return self.from_logsf(np.log(tail))

    def landmarks(self) -> Array:
        return join_stacks([*(law.landmarks() for law in self.laws()), np.empty((0, *self.shape))])

    def integrate(self, function: ArrayFunction, breaks: Array = NO_BREAKS) -> Integral:
        parts = (law.integrate(function, breaks) for law in self.laws())
        return reduce(add, (part.weighted(self.weights[..., n]) for n, part in enumerate(parts)))

    def missing(self) -> Array:
        return np.isnan(self._total(np.where(self._each("missing"), np.nan, 0.0)))


@dataclass(frozen=True, eq=False)
class AnyMixtureLaw(MixtureLaw):
    """Components of any families."""

    components: tuple[Law, ...]

    def laws(self) -> Sequence[Law]:
        return self.components

    def as_points(self, x: Array) -> Array:
        points = as_float64(x)
        for law in self.components:
            moved = law.as_points(x)
            points = np.where(moved != x, moved, points)
        return points


@dataclass(frozen=True, eq=False)
class StackedMixtureLaw(MixtureLaw):
    """Components of one family, along the last axis of one law."""

    stacked: Law

    @property
    def shape(self) -> Shape:
        return self._full_shape[:-1]

    @cached_property
    def _full_shape(self) -> Shape:
        return np.broadcast_shapes(self.weights.shape, self.stacked.shape)

    @cached_property
    def _has_atoms(self) -> bool:
        marks = stack_in_front(self.stacked.landmarks(), len(self.stacked.shape))
        return bool((self.stacked.log_mass(marks) > -np.inf).any())

    def select(self, shape: Shape, index: Any) -> Self:
        if math.prod(self.shape) == 1:
            shape, index = self.shape, (0,) * len(self.shape)
        full = (*shape, self.weights.shape[-1])
        return type(self)(
            np.broadcast_to(self.weights, full)[index], self.stacked.select(full, index)
        )

    def laws(self) -> Sequence[Law]:
        full, cases = self._full_shape, [slice(None)] * len(self.shape)
        return [self.stacked.select(full, (*cases, n)) for n in range(full[-1])]

    def _each(self, primitive: str, *points: Array) -> Array:
        return getattr(self.stacked, primitive)(*(as_float64(x)[..., None] for x in points))

    def landmarks(self) -> Array:
        """Of many components, an even share of all their landmarks in order."""
        each = stack_in_front(self.stacked.landmarks(), len(self._full_shape))
        each = np.where(
            self.weights > 0, np.broadcast_to(each, (len(each), *self._full_shape)), np.nan
        )
        pooled = np.moveaxis(each, -1, 0).reshape(-1, *self.shape)
        if len(pooled) <= _MOST_LANDMARKS:
            return pooled
        pooled = np.sort(np.where(np.isfinite(pooled), pooled, np.nan), axis=0)
        shares = stack_in_front(np.linspace(0, 1, _MOST_LANDMARKS), len(self.shape))
        ranks = shares * np.maximum(np.isfinite(pooled).sum(axis=0) - 1, 0)
        return np.take_along_axis(pooled, ranks.astype(int), axis=0)

    def as_points(self, x: Array) -> Array:
        x = np.asarray(x)[..., None]
        moved = self.stacked.as_points(x)
        return pick(moved, np.asarray((moved != x).argmax(axis=-1)))

    def quantile(self, level: Array) -> Array:
        if not _is_normal(self.stacked):
            return super().quantile(level)
        from forecastverify._numerics.kernels.mixture import normal_mixture_quantile

        normals, level = self.stacked, as_float64(level)
        bounds = self._quantile_bounds(level)
        return normal_mixture_quantile(self.weights, normals.loc, normals.scale, level, *bounds)

    def expect(self, function: ArrayFunction) -> Array:
        """Overlapping normal components share the nodes of one normal that covers them."""
        if not _is_normal(self.stacked):
            return super().expect(function)
        locs, scales, _ = np.broadcast_arrays(self.stacked.loc, self.stacked.scale, self.weights)
        centre = np.asarray(locs.max(axis=-1) + locs.min(axis=-1)) / 2
        width = np.maximum(scales.max(axis=-1), np.ptp(locs, axis=-1) / 6)
        if not (scales.min(axis=-1) > width / 8).all():
            return super().expect(function)
        cover = normal_law(centre, width)
        return cover.expect(lambda x: weigh(self.pdf(x) / cover.pdf(x), function(x)))

    def _over_normal_pairs(self, normals: Rescaled, primitive: str) -> Array:
        """The difference of two normal components is normal, so each pair has a closed form."""
        weights, locs, scales = np.broadcast_arrays(self.weights, normals.loc, normals.scale)
        total = np.zeros(())
        for rows in batches_of(weights.shape[-1], weights.size):
            columns = slice(rows.stop)
            differences = normal_law(
                locs[..., rows, None] - locs[..., None, columns],
                np.hypot(scales[..., rows, None], scales[..., None, columns]),
            )
            # A pair with an earlier batch stands for both of its orders.
            twice = np.where(np.arange(rows.stop) < rows.start, 2, 1)
            chances = weights[..., rows, None] * (twice * weights[..., None, columns])
            total = total + weigh(chances, getattr(differences, primitive)(0.0)).sum(axis=(-2, -1))
        return total

    def abs_spread(self) -> Array:
        if not _is_normal(self.stacked):
            return super().abs_spread()
        return self._over_normal_pairs(self.stacked, "abs_error")

    def crps(self, y: Array) -> Array:
        if not _is_normal(self.stacked):
            return super().crps(y)
        return self.unless_cancelled([self.abs_error(y), -self.abs_spread() / 2], Law.crps, y)

    def density_norm(self) -> Array:
        if not _is_normal(self.stacked):
            return super().density_norm()
        return self.unless_cancelled(
            [self._over_normal_pairs(self.stacked, "pdf")], Law.density_norm
        )
