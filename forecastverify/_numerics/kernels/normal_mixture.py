"""Sums of weight * scale^power * function(z) over the components of mixtures of normals.

The power is 1 for a distance, 0 for a probability and -1 for a density. One kernel standardises a
batch that fits the cache, the standard normal law does its part, and another kernel adds up.
"""

import math

import numpy as np

from forecastverify._numerics.arrays import Array, ArrayFunction, batches_of, over_cases
from forecastverify._numerics.kernels.compilation import compiled, compiled_part, compiled_sum
from forecastverify._numerics.kernels.components import Mixtures, as_tables, component, with_points
from forecastverify._numerics.kernels.elementary import exp

# From here on E|Z - z| is |z|, so a component may as well be wider.
_FAR = 32.0
# A narrower component may have a density that matters where its exponential has underflowed.
_NARROWEST = 1e-40


def over_components(function: ArrayFunction, power: int, mixtures: Mixtures, x: Array) -> Array:
    cases, size, tables = as_tables(mixtures)
    which, x, shape = with_points(cases, x)
    totals = np.empty(len(x))
    for rows in batches_of(len(x), size):
        z, factors = np.empty((2, rows.stop - rows.start, size))
        _standardise(z, factors, power, tables, which[rows], x[rows])
        _row_products(totals[rows], factors, function(z))
    return totals.reshape(shape)


def over_pairs(function: ArrayFunction, power: int, mixtures: Mixtures) -> Array:
    """The same at 0 for the difference of two draws, which is a mixture of normals too."""
    cases, size, tables = as_tables(mixtures)
    totals = np.zeros(math.prod(cases))
    for firsts in batches_of(size, size):
        n_pairs = 1 + sum(range(firsts.start, firsts.stop))
        for rows in batches_of(len(totals), n_pairs):
            z, factors = np.empty((2, rows.stop - rows.start, n_pairs))
            _standardise_pairs(z, factors, power, tables, rows.start, firsts.start, firsts.stop)
            totals[rows] += _row_products(np.empty(len(z)), factors, function(z))
    return totals.reshape(cases)


def density(z: Array) -> Array:
    return over_cases(_density, z)


@compiled_part
def _term(power: int, weight: float, offset: float, scale: float) -> tuple[float, float]:
    """The z and the factor of one component. A weight of zero cancels whatever else it has."""
    if weight == 0:
        return 0.0, 0.0
    if power < 0:
        inverse = 1 / scale if scale > _NARROWEST else np.nan
        return offset * inverse, weight * inverse
    if power == 0:
        return np.inf if offset == 0 and scale == 0 else offset / scale, weight
    if abs(offset) >= _FAR * scale:
        return _FAR, weight * abs(offset) / _FAR
    return offset / scale, weight * scale


@compiled
def _standardise(
    z: Array, factors: Array, power: int, tables: Mixtures, which: Array, x: Array
) -> None:
    for row in range(len(z)):
        for n in range(z.shape[1]):
            weight, loc, scale = component(tables, which[row], n)
            z[row, n], factors[row, n] = _term(power, weight, x[row] - loc, scale)


@compiled
def _standardise_pairs(
    z: Array, factors: Array, power: int, tables: Mixtures, offset: int, start: int, stop: int
) -> None:
    """Each component from `start` to `stop`, with those before it; first, all with themselves."""
    for row in range(len(z)):
        pair, z[row, 0], factors[row, 0] = 1, 0.0, 0.0
        for first in range(start, stop):
            weight, loc, scale = component(tables, offset + row, first)
            factors[row, 0] += _term(power, weight * weight, 0.0, math.sqrt(2) * scale)[1]
            for second in range(first):
                other_weight, other_loc, other_scale = component(tables, offset + row, second)
                chance = 2 * weight * other_weight
                width = np.sqrt(scale * scale + other_scale * other_scale)
                if not 1e-150 < width < 1e150:
                    width = np.hypot(scale, other_scale)
                z[row, pair], factors[row, pair] = _term(power, chance, loc - other_loc, width)
                pair += 1


@compiled
def _density(result: Array, z: Array) -> None:
    for n in range(len(result)):
        result[n] = exp(-0.5 * z[n] * z[n]) * (1 / math.sqrt(2 * np.pi))


@compiled_sum
def _row_products(totals: Array, factors: Array, values: Array) -> Array:
    for row in range(len(totals)):
        total = 0.0
        for n in range(factors.shape[1]):
            total += factors[row, n] * values[row, n]
        totals[row] = total
    return totals
