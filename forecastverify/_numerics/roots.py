"""Invert monotone functions, steps and flat stretches included."""

from collections.abc import Callable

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


def find_root(
    rising: Callable[[Array, Array], Array], lower: float, upper: float, count: int
) -> Array:
    """Where each of `count` smooth functions is zero, or else the end that is nearer to that.

    `rising` takes points and the numbers of their functions. For one that is costly, this needs
    far fewer calls than `first_true`.
    """
    from scipy.optimize import elementwise

    found = elementwise.find_root(
        lambda x, cases: rising(x, cases.astype(int)),
        (lower, upper),
        args=(np.arange(count),),
        tolerances={"fatol": 1e-12, "xrtol": 1e-13},
    )
    at_lower, at_upper = found.f_bracket
    same_sign = found.status == -1
    return np.select(
        [same_sign & (at_lower > 0), same_sign & (at_upper < 0)], [lower, upper], found.x
    )


def _rank(values: Array) -> Array:
    bits = np.array(values, np.float64).view(np.uint64)
    return np.where(bits & _SIGN, ~bits, bits | _SIGN)


def _unrank(ranks: Array) -> Array:
    return np.where(ranks & _SIGN, ranks ^ _SIGN, ~ranks).view(np.float64)
