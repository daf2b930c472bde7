"""The loss of rows of quantiles, for `over_rows`. NaN in, NaN out."""

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.kernels.compilation import compiled_sum


@compiled_sum
def mean_pinball(result: Array, rows: Array, y: Array, quantiles: Array, levels: Array) -> None:
    for case, row in enumerate(rows):
        total = 0.0
        for k in range(len(levels)):
            error = y[case] - quantiles[row, k]
            total += error * (levels[k] - 1 if error < 0 else levels[k])
        result[case] = total / len(levels)
