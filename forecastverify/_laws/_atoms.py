"""Laws on finitely many values, whose primitives are exact sums."""

import math

import numpy as np

from forecastverify._laws._base import Law
from forecastverify._laws._expectation import NO_BREAKS, probe
from forecastverify._numerics.arrays import (
    Array,
    ArrayFunction,
    as_float64,
    batches_of,
    pick,
    stack_in_front,
    to_common_precision,
    weigh,
)
from forecastverify._numerics.quadrature import Integral

# Sums of weights that agree to this relative precision count as tied.
TIE = 1e-12


class AtomLaw(Law):
    """Needs `atoms`."""

    core_ndim = 1

    def atoms(self) -> tuple[Array, Array]:
        """Values and relative weights along the last axis. A NaN value has weight zero."""
        raise NotImplementedError

    def sorted_atoms(self) -> tuple[Array, Array]:
        """Values in order with their weights. Those that cannot occur are NaN, and come last."""
        values, weights = self.atoms()
        values, weights = np.broadcast_arrays(np.where(weights > 0, values, np.nan), weights)
        order = np.argsort(values, axis=-1)
        return np.take_along_axis(values, order, -1), np.take_along_axis(weights, order, -1)

    def _average(self, function: ArrayFunction) -> Array:
        values, weights = self.atoms()
        return weigh(weights, function(values)).sum(axis=-1) / weights.sum(axis=-1)

    def _share(self, comparison: np.ufunc, x: Array) -> Array:
        x = np.asarray(x)
        share = self._average(lambda values: comparison(*to_common_precision(values, x[..., None])))
        return np.where(np.isnan(x), np.nan, share)

    def as_points(self, x: Array) -> Array:
        return np.asarray(x)

    def cdf(self, x: Array) -> Array:
        return self._share(np.less_equal, x)

    def sf(self, x: Array) -> Array:
        return self._share(np.greater, x)

    def mass(self, x: Array) -> Array:
        return self._share(np.equal, x)

    def split_at(self, threshold: Array, inclusive: bool) -> tuple[Array, Array]:
        """One sum for each side, so that equal counts of members give equal probabilities."""
        below, above = (np.less, np.greater_equal) if inclusive else (np.less_equal, np.greater)
        return self._share(below, threshold), self._share(above, threshold)

    def mean(self) -> Array:
        return self._average(as_float64)

    def var(self) -> Array:
        return self._average(lambda values: (values - self.mean()[..., None]) ** 2)

    def abs_error(self, y: Array) -> Array:
        return self._average(lambda values: np.abs(values - as_float64(y)[..., None]))

    def abs_spread(self) -> Array:
        values, shares, below, above = self._ranked()
        gaps = np.diff(values, axis=-1)
        return 2 * weigh((below + shares)[..., :-1] * above[..., :-1], gaps).sum(axis=-1)

    def crps(self, y: Array) -> Array:
        values, shares, below, above = self._ranked()
        errors = values - as_float64(y)[..., None]
        slopes = np.where(errors > 0, above, below) + shares / 2
        return 2 * weigh(shares, slopes * np.abs(errors)).sum(axis=-1)

    def _ranked(self) -> tuple[Array, Array, Array, Array]:
        """Values in order, their probabilities, and the probability below and above each."""
        values, weights = self.sorted_atoms()
        shares = weights / weights.sum(axis=-1, keepdims=True)
        below, above = np.zeros_like(shares), np.zeros_like(shares)
        below[..., 1:] = np.cumsum(shares[..., :-1], axis=-1)
        above[..., :-1] = np.cumsum(shares[..., :0:-1], axis=-1)[..., ::-1]
        return as_float64(values), shares, below, above

    def quantile_range(self, level: Array) -> tuple[Array, Array]:
        """The lowest and the highest value that is a quantile at this level."""
        values, weights = self.sorted_atoms()
        cumulative = np.cumsum(weights, axis=-1)
        target = as_float64(level)[..., None] * cumulative[..., -1:]
        last = np.maximum((weights > 0).sum(axis=-1) - 1, 0)
        lowest = np.minimum((cumulative < target * (1 - TIE)).sum(axis=-1), last)
        highest = np.minimum((cumulative <= target * (1 + TIE)).sum(axis=-1), last)
        return as_float64(pick(values, lowest)), as_float64(pick(values, highest))

    def landmarks(self) -> Array:
        return np.moveaxis(as_float64(self.atoms()[0]), -1, 0)

    def integrate(self, function: ArrayFunction, breaks: Array = NO_BREAKS) -> Integral:
        values, weights = self.atoms()
        shares = weights / weights.sum(axis=-1, keepdims=True)
        # A value that cannot occur is passed as missing, so that no rule stumbles over it.
        values = np.moveaxis(np.where(shares > 0, as_float64(values), np.nan), -1, 0)
        function, shape = probe(function, values[0, ...])
        values = stack_in_front(values, len(shape))
        shares = stack_in_front(np.moveaxis(shares, -1, 0), len(shape))
        total = magnitude = np.zeros(shape)
        for batch in batches_of(len(values), math.prod(shape)):
            terms = weigh(shares[batch], function(values[batch]))
            total, magnitude = total + terms.sum(axis=0), magnitude + np.abs(terms).sum(axis=0)
        return Integral(total, np.zeros(shape), magnitude)
