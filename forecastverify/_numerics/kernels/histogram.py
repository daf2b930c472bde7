"""Spread cases over the bins of a histogram."""

import numpy as np

from forecastverify._numerics.arrays import Array, flat
from forecastverify._numerics.kernels.compilation import compiled, compiled_loop
from forecastverify._numerics.strata import Strata


def binned_shares(strata: Strata, lower: Array, upper: Array, bins: int, rounding: float) -> Array:
    """Share each case evenly among the bins that its range, within 0 to 1, meets.

    The result is by stratum, term and bin. The terms are weighted sums of the share s,
    of s - s^2, of s - s^3, and of s times the share before it. `rounding` is in widths of a bin.
    """
    sums, steps = np.zeros((2, strata.count, 4, bins))
    index, weights, lower, upper = (
        flat(x, x.shape) for x in (strata.index, strata.weights, lower, upper)
    )
    _add_cases(index, weights, lower, upper, rounding, sums, steps)
    return sums + np.maximum(np.cumsum(steps, axis=-1), 0.0)


@compiled_loop
def _add(sums: Array, place: int, weight: float, share: float, before: float) -> None:
    sums[0, place] += weight * share
    sums[1, place] += weight * (share - share * share)
    sums[2, place] += weight * (share - share * share * share)
    sums[3, place] += weight * share * before


@compiled
def _add_cases(
    index: Array,
    weights: Array,
    lower: Array,
    upper: Array,
    rounding: float,
    sums: Array,
    steps: Array,
) -> None:
    """A run of bins with equal shares is a step up and a step down, however long it is."""
    bins = sums.shape[2]
    for case in range(len(index)):
        start, stop, weight = lower[case] * bins, upper[case] * bins, weights[case]
        first, stratum = min(max(int(start + rounding), 0), bins - 1), index[case]
        last = min(int(np.ceil(stop - rounding)), bins) - 1
        if last <= first:
            sums[stratum, 0, first] += weight
            continue
        inner = 1 / (stop - start)
        head, tail = inner * (first + 1 - start), inner * (stop - last)
        _add(sums[stratum], first, weight, head, 0.0)
        _add(sums[stratum], last, weight, tail, inner if last > first + 1 else head)
        if last > first + 1:
            _add(sums[stratum], first + 1, weight, inner, head)
        if last > first + 2:
            _add(steps[stratum], first + 2, weight, inner, inner)
            _add(steps[stratum], last, -weight, inner, inner)
