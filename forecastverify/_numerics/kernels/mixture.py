"""Quantiles of mixtures of normals, by bisection."""

import math

import numpy as np

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.kernels.compilation import compiled

_SIGN = np.uint64(1 << 63)
_ONE = np.uint64(1)


def normal_mixture_quantile(
    weights: Array, locs: Array, scales: Array, level: Array, lower: Array, upper: Array
) -> Array:
    """The middle of the values between the bounds that qualify. Components are the last axis."""
    parts = np.broadcast_arrays(weights, locs, scales)
    cases, size = parts[0].shape[:-1], parts[0].shape[-1]
    # Many levels may share one mixture, which is then not repeated.
    which: Array = np.arange(math.prod(cases)).reshape(cases)
    which, level, lower, upper = np.broadcast_arrays(which, level, lower, upper)
    result = np.empty(which.shape)
    weights, locs, scales = (np.array(part, float).reshape(-1, size) for part in parts)
    which, level, lower, upper = (x.flatten() for x in (which, level, lower, upper))
    _search(weights, locs, scales, which, level, lower, upper, result.reshape(-1))
    return result


@compiled
def _search(
    weights: Array,
    locs: Array,
    scales: Array,
    which: Array,
    levels: Array,
    lowers: Array,
    uppers: Array,
    result: Array,
) -> None:
    for case in range(len(result)):
        mixture = weights[which[case]], locs[which[case]], scales[which[case]]
        level, lower, upper = levels[case], lowers[case], uppers[case]
        if not (0 < level < 1 and lower <= upper):
            result[case] = lower if level == 0 else upper if level == 1 else np.nan
            continue
        first = last = _first(mixture, level, lower, upper, False)
        if _excess(mixture, level, first + 1e-12 * (upper - lower)) == 0:
            last = _first(mixture, level, first, upper, True)
        result[case] = first + (last - first) / 2


@compiled
def _excess(mixture: tuple[Array, Array, Array], level: float, x: float) -> float:
    """The cdf less the level. Whole components cancel first, which resolves a flat valley."""
    weights, locs, scales = mixture
    passed = tails = 0.0
    for k in range(len(weights)):
        if weights[k] == 0:
            continue
        distance = abs(x - locs[k]) / (scales[k] * math.sqrt(2))
        tail = weights[k] * math.erfc(distance) / 2 if scales[k] > 0 else 0.0
        if x >= locs[k]:
            passed, tails = passed + weights[k], tails - tail
        else:
            tails += tail
    return (passed - level) + tails


@compiled
def _first(
    mixture: tuple[Array, Array, Array], level: float, lower: float, upper: float, strict: bool
) -> float:
    """The smallest float that reaches the level, or passes it. Halving ranks suits any scale."""
    low, high = _rank(lower), _rank(upper)
    while low < high:
        middle = low + ((high - low) >> _ONE)
        excess = _excess(mixture, level, _unrank(middle))
        if excess > 0 or (excess == 0 and not strict):
            high = middle
        else:
            low = middle + _ONE
    return _unrank(high)


@compiled
def _rank(value: float) -> np.uint64:
    bits = np.float64(value).view(np.uint64)
    return ~bits if bits & _SIGN else bits | _SIGN


@compiled
def _unrank(rank: np.uint64) -> float:
    return np.uint64(rank ^ _SIGN if rank & _SIGN else ~rank).view(np.float64)
