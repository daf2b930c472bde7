"""Invert monotone functions, steps and flat stretches included."""

import numpy as np

from forecastverify._numerics.arrays import Array, ArrayFunction, stack_in_front

_SIGN = np.uint64(1 << 63)


def first_true(holds: ArrayFunction, lower: Array, upper: Array) -> Array:
    """The smallest float from `lower` to `upper` at which a condition holds, or else `upper`.

    `holds` takes a stack of points for each case, and stays true once it is true. The search runs
    over the floats' ranks, so it is exact within 64 halvings at any scale.
    """
    low, high = (_rank(bound) for bound in np.broadcast_arrays(lower, upper))
    # With few cases a call costs the same for many points, so cut into more than two parts.
    n_parts = int(np.clip(512 // max(low.size, 1), 2, 64))
    steps = stack_in_front(np.arange(1, n_parts, dtype=np.uint64), low.ndim)
    while (low < high).any():
        step = np.maximum((high - low) // np.uint64(n_parts), np.uint64(1))
        probes = np.minimum(low - np.uint64(1) + steps * step, high)
        true = holds(_unrank(probes))
        high = np.where(true, probes, high).min(axis=0)
        low = np.minimum(np.where(true, low, probes + np.uint64(1)).max(axis=0), high)
    return _unrank(high)


def _rank(values: Array) -> Array:
    bits = np.array(values, np.float64).view(np.uint64)
    return np.where(bits & _SIGN, ~bits, bits | _SIGN)


def _unrank(ranks: Array) -> Array:
    return np.where(ranks & _SIGN, ranks ^ _SIGN, ~ranks).view(np.float64)
