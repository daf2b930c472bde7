"""The primitives of a mixture, from those of its components."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations
from operator import add

import numpy as np

from forecastverify._numerics.arrays import (
    Array,
    ArrayFunction,
    as_float64,
    batches_of,
    join_stacks,
    weigh,
)
from forecastverify._numerics.quadrature import Integral
from forecastverify._numerics.roots import first_true
from forecastverify.forecasts._continuous import Rescaled
from forecastverify.forecasts._expectation import NO_BREAKS, trusted
from forecastverify.forecasts._law import Law
from forecastverify.forecasts.families._normal import StandardNormal, normal_law


def mix(components: Sequence[Law], weights: Array) -> "MixtureLaw":
    """The mixture with these relative weights, which lie along the last axis."""
    weights = as_float64(weights) / weights.sum(axis=-1, keepdims=True, dtype=np.float64)
    normals = [
        law
        for law in components
        if isinstance(law, Rescaled) and isinstance(law.standard, StandardNormal)
    ]
    if len(normals) < len(components):
        return AnyMixtureLaw(weights, tuple(components))
    locs = np.stack(np.broadcast_arrays(*(law.loc for law in normals)), axis=-1)
    scales = np.stack(np.broadcast_arrays(*(law.scale for law in normals)), axis=-1)
    return NormalMixtureLaw(weights, locs, scales)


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

    def pdf(self, x: Array) -> Array:
        return self._total(self._each("pdf", x))

    def logpdf(self, x: Array) -> Array:
        terms = np.where(self.weights == 0, -np.inf, np.log(self.weights) + self._each("logpdf", x))
        largest = terms.max(axis=-1)
        rest = np.log(np.exp(terms - largest[..., None]).sum(axis=-1))
        return np.where(np.isinf(largest), largest, largest + rest)

    def mean(self) -> Array:
        return self._total(self._each("mean"))

    def var(self) -> Array:
        return self._total(self._each("var") + (self._each("mean") - self.mean()[..., None]) ** 2)

    def abs_error(self, y: Array) -> Array:
        return self._total(self._each("abs_error", y))

    def _quantile_bounds(self, level: Array) -> tuple[Array, Array]:
        candidates = np.where(self.weights > 0, self._each("quantile", level), np.nan)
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

    def landmarks(self) -> Array:
        return join_stacks([law.landmarks() for law in self.laws()])

    def integrate(self, function: ArrayFunction, breaks: Array = NO_BREAKS) -> Integral:
        parts = (law.integrate(function, breaks) for law in self.laws())
        return reduce(add, (part.weighted(self.weights[..., n]) for n, part in enumerate(parts)))

    def missing(self) -> Array:
        return np.isnan(self._total(np.where(self._each("missing"), np.nan, 0.0)))


@dataclass(frozen=True, eq=False)
class AnyMixtureLaw(MixtureLaw):
    """Terms that involve two different components are integrated numerically."""

    components: tuple[Law, ...]

    def laws(self) -> Sequence[Law]:
        return self.components

    def _over_pairs(self, alone: str, cross: Callable[[Law, Law], Integral]) -> Array:
        own = weigh(self.weights**2, self._each(alone)).sum(axis=-1)
        total = Integral(own, np.zeros(()), own)
        for (i, first), (j, second) in combinations(enumerate(self.components), 2):
            total += cross(first, second).weighted(2 * self.weights[..., i] * self.weights[..., j])
        return np.where(np.isinf(own), own, trusted(total))

    def abs_spread(self) -> Array:
        return self._over_pairs("abs_spread", lambda a, b: a.integrate(b.abs_error, b.landmarks()))

    def density_norm(self) -> Array:
        return self._over_pairs("density_norm", lambda a, b: a.integrate(b.pdf, b.landmarks()))


@dataclass(frozen=True, eq=False)
class NormalMixtureLaw(MixtureLaw):
    """The difference of two normal components is normal, so every term has a closed form."""

    locs: Array
    scales: Array

    @cached_property
    def _stacked(self) -> Law:
        return normal_law(self.locs, self.scales)

    def laws(self) -> Sequence[Law]:
        count = self.weights.shape[-1]
        return [normal_law(self.locs[..., n], self.scales[..., n]) for n in range(count)]

    def _each(self, primitive: str, *points: Array) -> Array:
        return getattr(self._stacked, primitive)(*(as_float64(x)[..., None] for x in points))

    def _over_pairs(self, primitive: str) -> Array:
        count = self.weights.shape[-1]
        total = np.zeros(())
        for rows in batches_of(count, count * math.prod(self.shape)):
            differences = normal_law(
                self.locs[..., rows, None] - self.locs[..., None, :],
                np.hypot(self.scales[..., rows, None], self.scales[..., None, :]),
            )
            weights = self.weights[..., rows, None] * self.weights[..., None, :]
            total = total + weigh(weights, getattr(differences, primitive)(0.0)).sum(axis=(-2, -1))
        return total

    def abs_spread(self) -> Array:
        return self._over_pairs("abs_error")

    def density_norm(self) -> Array:
        return self._over_pairs("pdf")
