"""Sums of weight * scale^power * function(z) over the components of mixtures of normals.

The power is 1 for a distance, 0 for a probability and -1 for a density. One kernel standardises a
batch that fits the cache, the standard normal law does its part, and another kernel adds up.
"""

import math
from typing import TypeAlias

import numpy as np

from forecastverify._numerics.arrays import (
    Array,
    ArrayFunction,
    Shape,
    as_float64,
    batches_of,
    flat,
    over_cases,
)
from forecastverify._numerics.kernels.compilation import compiled, compiled_part, compiled_sum
from forecastverify._numerics.kernels.elementary import exp

# The weights, locations and scales, which broadcast, with the components along the last axis.
_Mixtures: TypeAlias = tuple[Array, Array, Array]

# From here on E|Z - z| is |z|, so a component may as well be wider.
_FAR = 32.0
# A narrower component may have a density that matters where its exponential has underflowed.
_NARROWEST = 1e-40


def over_components(function: ArrayFunction, power: int, mixtures: _Mixtures, x: Array) -> Array:
    cases, size, tables = _as_tables(mixtures)
    result = np.empty(np.broadcast_shapes(cases, x.shape))
    # Many points may share one mixture, which is then not repeated.
    which = flat(np.arange(math.prod(cases)).reshape(cases), result.shape)
    totals, x = result.reshape(-1), flat(x, result.shape)
    for rows in batches_of(len(x), size):
        z, factors = np.empty((2, rows.stop - rows.start, size))
        _standardise(z, factors, power, tables, which[rows], x[rows])
        _row_products(totals[rows], factors, function(z))
    return result


def over_pairs(function: ArrayFunction, power: int, mixtures: _Mixtures) -> Array:
    """The same at 0 for the difference of two draws, which is a mixture of normals too."""
    cases, size, tables = _as_tables(mixtures)
    totals = np.zeros(math.prod(cases))
    for firsts in batches_of(size, size):
        n_pairs = sum(range(firsts.start + 1, firsts.stop + 1))
        for rows in batches_of(len(totals), n_pairs):
            z, factors = np.empty((2, rows.stop - rows.start, n_pairs))
            _standardise_pairs(z, factors, power, tables, rows.start, firsts.start, firsts.stop)
            totals[rows] += _row_products(np.empty(len(z)), factors, function(z))
    return totals.reshape(cases)


def density(z: Array) -> Array:
    return over_cases(_density, z)


def _as_tables(mixtures: _Mixtures) -> tuple[Shape, int, _Mixtures]:
    """Cases by components. A table has one row, or one column, if all of them would be alike."""
    *cases, size = np.broadcast(*mixtures).shape

    def as_table(part: Array) -> Array:
        columns = part.shape[-1] if part.ndim else 1
        shape = part.shape if part.size == columns else (*cases, columns)
        return flat(as_float64(part), shape).reshape(-1, columns)

    weights, locs, scales = map(as_table, mixtures)
    return tuple(cases), size, (weights, locs, scales)


@compiled_part
def _component(tables: _Mixtures, case: int, n: int) -> tuple[float, float, float]:
    return _entry(tables[0], case, n), _entry(tables[1], case, n), _entry(tables[2], case, n)


@compiled_part
def _entry(table: Array, row: int, column: int) -> float:
    height, width = table.shape
    return table[np.uint64(row * (height > 1)), np.uint64(column * (width > 1))]  # type: ignore[no-any-return]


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
    z: Array, factors: Array, power: int, tables: _Mixtures, which: Array, x: Array
) -> None:
    for row in range(len(z)):
        for n in range(z.shape[1]):
            weight, loc, scale = _component(tables, which[row], n)
            z[row, n], factors[row, n] = _term(power, weight, x[row] - loc, scale)


@compiled
def _standardise_pairs(
    z: Array, factors: Array, power: int, tables: _Mixtures, offset: int, start: int, stop: int
) -> None:
    """Each component from `start` to `stop`, with itself and with those before it."""
    for row in range(len(z)):
        pair = 0
        for first in range(start, stop):
            weight, loc, scale = _component(tables, offset + row, first)
            for second in range(first + 1):
                other_weight, other_loc, other_scale = _component(tables, offset + row, second)
                chance = weight * other_weight * (1 + (second < first))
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
