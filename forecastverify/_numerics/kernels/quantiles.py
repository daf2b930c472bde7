"""The loss of rows of quantiles, for `over_rows`. NaN in, NaN out."""

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.kernels.compilation import compiled_sum
from forecastverify._numerics.kernels.lanes import AHEAD, LANES, prefetch


@compiled_sum
def mean_pinball(result: Array, rows: Array, y: Array, quantiles: Array, levels: Array) -> None:
    for case, row in enumerate(rows):
        for line in range(0, len(levels), LANES):
            prefetch(quantiles, row * len(levels) + line + AHEAD)
        total = 0.0
        for k in range(len(levels)):
            error = y[case] - quantiles[row, k]
            total += error * (levels[k] - 1 if error < 0 else levels[k])
        result[case] = total / len(levels)
