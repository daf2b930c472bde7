"""Laws with a density: numerical primitives from a few formulas, and change of scale."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from forecastverify._numerics.arrays import (
    Array,
    ArrayFunction,
    broadcasts_to,
    stack_in_front,
    weigh,
)
from forecastverify._numerics.normal_scores import expect_over_normal
from forecastverify._numerics.quadrature import Integral
from forecastverify.forecasts._expectation import NO_BREAKS, probe, trusted
from forecastverify.forecasts._law import Law

_LANDMARK_SCORES = np.array([-np.inf, -8, -3, 0, 3, 8, np.inf])
# Nodes keep this far from a bound at zero, which leaves room for a small scale before underflow.
_CLEARANCE = 1e-280


class ContinuousLaw(Law):
    """Needs `logpdf`, `cdf`, `sf`, `quantile` and `isf`, and integrates everything else."""

    kind = "distribution"

    def isf(self, tail: Array) -> Array:
        """The value exceeded with probability `tail`, accurate where that is tiny."""
        raise NotImplementedError

    def at_score(self, t: Array) -> Array:
        """The quantile at the level Phi(t)."""
        shape = np.broadcast_shapes(t.shape, self.shape)
        upper, tail = np.broadcast_to(t > 0, shape), np.broadcast_to(special.ndtr(-abs(t)), shape)
        x = np.empty(shape)
        x[upper] = self.select(shape, upper).isf(tail[upper])
        x[~upper] = self.select(shape, ~upper).quantile(tail[~upper])
        return x

    def score_of(self, x: Array) -> Array:
        """The inverse of `at_score`."""
        below, above = self.cdf(x), self.sf(x)
        return np.where(below < above, special.ndtri(below), -special.ndtri(above))

    def mass(self, x: Array) -> Array:
        return np.zeros(np.shape(x))

    def density_norm(self) -> Array:
        return self.expect(self.pdf)

    def abs_spread(self) -> Array:
        median = self.quantile(np.array(0.5))
        return 2 * self.expect(lambda x: (x - median) * (self.cdf(x) - self.sf(x)))

    def crps(self, y: Array) -> Array:
        """Twice the integral of the pinball loss, which is finite for some laws with no mean."""

        def pinball(t: Array) -> Array:
            error = self.at_score(t) - y
            return np.abs(error) * special.ndtr(np.where(error > 0, -t, t))

        kink = self.score_of(y)
        return 2 * trusted(expect_over_normal(pinball, kink[None], kink.shape))

    def landmarks(self) -> Array:
        return self.at_score(stack_in_front(_LANDMARK_SCORES, len(self.shape)))

    def integrate(self, function: ArrayFunction, breaks: Array = NO_BREAKS) -> Integral:
        function, shape = probe(function, np.asarray(self.at_score(np.array(0.0))))
        if not broadcasts_to(breaks.shape[1:], shape):  # the function does not depend on them
            breaks = NO_BREAKS
        lower, upper = self.support()
        lowest = np.maximum(np.nextafter(lower, upper), lower + _CLEARANCE)
        highest = np.minimum(np.nextafter(upper, lower), upper - _CLEARANCE)
        integral = expect_over_normal(
            lambda t: function(np.clip(self.at_score(t), lowest, highest)),
            self.score_of(stack_in_front(breaks, len(shape))),
            shape,
        )
        # Mass closer to a bound than floats resolve was moved to the nearest node. That is an
        # error if the function still changes there.
        error = integral.error
        for bound, node, moved in (
            (lower, lowest, self.cdf(lowest)),
            (upper, highest, self.sf(highest)),
        ):
            moved = np.where(np.isfinite(bound) & (moved > 1e-18), moved, 0.0)
            if moved.any():
                nodes = np.stack(np.broadcast_arrays(node, bound + 1e3 * (node - bound)))
                near, far = function(stack_in_front(nodes, len(shape)))
                error = error + weigh(moved, 10 * np.abs(near - far))
        return Integral(integral.value, error, integral.magnitude)


@dataclass(frozen=True, eq=False)
class Rescaled(Law):
    """The law of loc + scale * Z. A scale of zero leaves a point mass at `loc`."""

    kind = "distribution"

    standard: Law
    loc: Array
    scale: Array

    def _standardise(self, x: Array) -> Array:
        z = (x - self.loc) / self.scale
        return z if self.scale.all() else np.where(self._on_atom(x), np.inf, z)

    def _restore(self, z: Array) -> Array:
        return self.loc + weigh(self.scale, z)

    def _on_atom(self, x: Array) -> Array:
        return (self.scale == 0) & (x == self.loc)

    def _distance(self, primitive: ArrayFunction, y: Array) -> Array:
        z = self._standardise(y)
        distance, point_like = self.scale * primitive(z), np.isinf(z)
        return (
            np.where(point_like, np.abs(y - self.loc), distance) if point_like.any() else distance
        )

    def cdf(self, x: Array) -> Array:
        return self.standard.cdf(self._standardise(x))

    def sf(self, x: Array) -> Array:
        return self.standard.sf(self._standardise(x))

    def mass(self, x: Array) -> Array:
        return np.where(self._on_atom(x), 1.0, self.standard.mass(self._standardise(x)))

    def logpdf(self, x: Array) -> Array:
        z = self._standardise(x)
        density = self.standard.logpdf(z) - np.log(self.scale)
        if not np.isinf(z).any():
            return density
        return np.where(np.isinf(z), np.where(self._on_atom(x), np.inf, -np.inf), density)

    def density_norm(self) -> Array:
        return self.standard.density_norm() / self.scale

    def quantile(self, level: Array) -> Array:
        return self._restore(self.standard.quantile(level))

    def mean(self) -> Array:
        return self._restore(self.standard.mean())

    def var(self) -> Array:
        return self.std() ** 2

    def std(self) -> Array:
        return weigh(self.scale, self.standard.std())

    def abs_error(self, y: Array) -> Array:
        return self._distance(self.standard.abs_error, y)

    def abs_spread(self) -> Array:
        return weigh(self.scale, self.standard.abs_spread())

    def crps(self, y: Array) -> Array:
        return self._distance(self.standard.crps, y)

    def landmarks(self) -> Array:
        return self._restore(stack_in_front(self.standard.landmarks(), len(self.shape)))

    def integrate(self, function: ArrayFunction, breaks: Array = NO_BREAKS) -> Integral:
        breaks = stack_in_front(breaks, max(breaks.ndim - 1, len(self.shape)))
        return self.standard.integrate(
            lambda z: function(self._restore(z)), self._standardise(breaks)
        )
