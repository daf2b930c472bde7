"""Check many values at the speed of reading them."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from forecastverify._numerics.arrays import (
    CACHE_SIZED_BLOCK,
    Array,
    ArrayFunction,
    flat,
    memory_order,
)
from forecastverify._numerics.threads import run_in_parts

_LARGEST = {4: float(np.finfo(np.float32).max), 8: float(np.finfo(np.float64).max)}


@dataclass(frozen=True)
class Outside:
    """The condition of lying outside a closed interval or, if `whole`, of having a fraction.

    NaN never meets it.
    """

    lower: float = -np.inf
    upper: float = np.inf
    whole: bool = False

    def __call__(self, values: Array) -> Array:
        outside = (values < np.float64(self.lower)) | (values > np.float64(self.upper))
        return outside | (np.floor(values) < values) if self.whole else outside

    @lru_cache(maxsize=256)  # noqa: B019
    def bounds_in(self, dtype: np.dtype[Any]) -> Array:
        """Rounded inwards, so that the same values of this type lie outside."""
        exact = np.array([self.lower, self.upper])
        with np.errstate(over="ignore"):
            bounds = exact.astype(dtype)
        return np.where(self(bounds), np.nextafter(bounds, bounds[::-1]), bounds)

    @lru_cache(maxsize=256)  # noqa: B019
    def or_infinite(self, dtype: np.dtype[Any]) -> "Outside":
        largest = _LARGEST[dtype.itemsize]
        return Outside(max(self.lower, -largest), min(self.upper, largest), self.whole)


def holds_anywhere(condition: ArrayFunction, values: Array, copy: Array | None = None) -> bool:
    """Test an elementwise condition without a temporary as large as the input.

    The same pass fills `copy`, which is `numpy.empty_like(values)`.
    """
    if values.size > CACHE_SIZED_BLOCK and isinstance(condition, Outside) and _is_dense(values):
        return _in_one_pass(condition, values, np.empty(0, values.dtype) if copy is None else copy)
    if copy is not None:
        np.copyto(copy, values)
    if values.size <= CACHE_SIZED_BLOCK:
        return bool(np.count_nonzero(condition(values)))
    found = []

    def scan(start: int, stop: int) -> None:
        flags: Any = ["external_loop", "buffered", "ranged", "refs_ok"]
        blocks: Any = np.nditer(values, flags, buffersize=4 * CACHE_SIZED_BLOCK)
        blocks.iterrange = start, stop
        found.append(any(condition(block).any() for block in blocks))

    run_in_parts(scan, values.size, 1)
    return any(found)


def _in_memory_order(values: Array) -> Array:
    return values.transpose(memory_order(values))


def _is_dense(values: Array) -> bool:
    return values.dtype in (np.float32, np.float64) and _in_memory_order(values).flags.c_contiguous


def _in_one_pass(outside: Outside, values: Array, copy: Array) -> bool:
    from forecastverify._numerics.kernels.domain import any_outside

    source, target = _in_memory_order(values), _in_memory_order(copy).reshape(-1)
    source, found = flat(source, source.shape), []
    limits = outside.bounds_in(values.dtype), outside.whole

    def scan(start: int, stop: int) -> None:
        # From the end, so that what stays in the cache is what the next step reads first.
        part = slice(source.size - stop, source.size - start)
        found.append(any_outside(source[part], *limits, target[part]))

    run_in_parts(scan, source.size, 1)
    return any(found)
