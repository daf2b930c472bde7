"""Tables that have a row of values for each case: of categories, quantiles or cells."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from forecastverify._numerics.arrays import CACHE_SIZED_BLOCK, Array, Shape, as_float64, flat


def as_rows(table: Array, cases: Shape | None = None) -> Array:
    """Contiguous, read-only and with two axes. A row that all cases share is not repeated."""
    width = table.shape[-1]
    shape = table.shape if cases is None or table.size == width else (*cases, width)
    return flat(table, shape).reshape(-1, width)


def over_rows(
    kernel: Callable[..., None], cases: Shape, points: Sequence[npt.ArrayLike], *arguments: Any
) -> Array:
    """Call `kernel(result, rows, *points, *arguments)`. The points broadcast with a table's cases.

    `rows` gives the row for each result, so that many points can share a row without a copy of it.
    """
    arrays = [np.arange(math.prod(cases)).reshape(cases), *map(as_float64, points)]
    result = np.empty(np.broadcast(*arrays).shape)
    kernel(result.reshape(-1), *[flat(array, result.shape) for array in arrays], *arguments)
    return result


def has_gaps(table: Array) -> Array:
    """Which rows hold a NaN. NumPy's `any` is slow along short rows."""
    found = np.zeros(table.shape[:-1], bool)
    found.reshape(-1)[np.isnan(table).ravel().nonzero()[0] // table.shape[-1]] = True
    return found


def are_in_order(table: Array, slack: float = 0.0) -> bool:
    """A quick test that all values are finite or missing, and that no row `decreases`."""
    from forecastverify._numerics.kernels import row_checks

    return row_checks.are_in_order(as_rows(table), slack)


def decreases(table: Array, slack: float = 0.0) -> Array:
    """Which rows fall more than `slack` below an earlier value of theirs."""
    if table.size > CACHE_SIZED_BLOCK and are_in_order(table, slack):
        return np.zeros(table.shape[:-1], bool)
    return np.asarray((table < np.fmax.accumulate(table, axis=-1) - slack).any(axis=-1))


def first_fall(row: Array, slack: float = 0.0) -> Array:
    """Of a row that `decreases`, the values from a peak to the first one that is below it."""
    end = np.argmax(row < np.fmax.accumulate(row) - slack)
    return row[np.nanargmax(row[:end]) : end + 1]
