"""The risk of a location a + b * m and a squared scale c + d * v, on arrays."""

import math
from collections.abc import Callable

import numpy as np
import xarray as xr

from forecastverify._checks import InputError
from forecastverify._laws import Law
from forecastverify._numerics.arrays import Array, batches_of
from forecastverify.forecasts import Forecast, recipe_of
from forecastverify.risk._scorer import Block, FixedCases, Scorer
from forecastverify.rules.internal import takes_whole_blocks

# Differences below this share of the values may be rounding.
_ROUNDING = 1e-13


class Regression:
    """Any family serves whose `template` has a location and a scale as its first two arrays.

    A search moves a point that means the same in any units: the shift and the tilt of the line of
    least squares, the scale, all three in residual deviations, and an angle that shares the
    variance between c and d. So c and d are never negative, and 0 is no edge of the domain.
    """

    start = np.array([0.0, 0.0, 1.0, np.pi / 4])

    def __init__(
        self,
        scorer: Scorer,
        template: Forecast,
        mean: xr.DataArray,
        var: xr.DataArray,
        forecast: Callable[[Array], Forecast],
    ) -> None:
        self._scorer, self._forecast = scorer, forecast
        self._build, operands = recipe_of(template)
        self._blocks = [scorer.block(mean), scorer.block(var), *scorer.blocks(operands[2:])]
        m, v, y = (scorer.block(array).values for array in (mean, var, scorer.obs))
        complete = ~np.isnan(y - m)
        if (count := complete.sum()) <= 4:
            raise InputError(
                f"EMOS has 4 coefficients, but only {count} complete cases. Pass more."
            )
        self._standardise(
            FixedCases(complete, scorer.weights, "In EMOS"),
            m,
            v,
            y,
        )
        self.cases = FixedCases(~np.isnan(self._losses(self.start)), scorer.weights, "In EMOS")

    def _standardise(self, cases: FixedCases, m: Array, v: Array, y: Array) -> None:
        def mean(values: Array) -> float:
            return float(cases.mean(values))

        self._centre, self._bias, self._usual_var = mean(m), mean(y - m), mean(v)
        anomalies, errors = m - self._centre, y - m - self._bias
        self._range = math.sqrt(mean(anomalies**2))
        if self._range <= _ROUNDING * (abs(self._centre) + math.sqrt(self._usual_var)):
            self._range = np.inf  # a mean that never changes keeps the slope 1
        excess = mean(anomalies / self._range * errors) / self._range
        residual = math.sqrt(mean((errors - excess * anomalies) ** 2))
        self._slope = 1 + excess
        self._size = max(residual, 1e-6 * math.sqrt(mean(errors**2))) or 1.0

    def coefficients(self, points: Array) -> Array:
        """a, b, c and d along a first axis, for points that lie along the last."""
        shift, tilt, scale, angle = (points[..., n] for n in range(4))
        b = self._slope + self._size * tilt / self._range
        a = self._bias + self._size * shift + (1 - b) * self._centre
        c, d = ((self._size * scale * part(angle)) ** 2 for part in (np.cos, np.sin))
        return np.array([a, b, c, d / (self._usual_var or np.inf)])

    def risk(self, point: Array) -> float:
        return float(self._risks(point))

    def risks(self, points: Array) -> Array:
        """Of many points, one to a row. A user's rule gets one forecast of each case at a time."""
        groups = batches_of(len(points), math.prod(self._scorer.shape))
        if takes_whole_blocks(self._scorer.rule) or len(groups) == len(points):
            return np.array([self.risk(point) for point in points])
        stack = points.reshape(len(points), *[1] * len(self._scorer.shape), -1)
        return np.concatenate([self._risks(stack[group]) for group in groups])

    def _risks(self, points: Array) -> Array:
        try:
            return self.cases.mean(self._losses(points))
        except (InputError, OverflowError):
            return np.full(points.shape[:-1][:1], np.inf)

    def _losses(self, points: Array) -> Array:
        coefficients = self.coefficients(points)
        if not self._scorer.takes_laws:
            return self._scorer.of_forecast(self._forecast(coefficients))
        blocks = [Block(np.asarray(one), np.shape(one)) for one in coefficients]
        return self._scorer.of_law(self._law, [*blocks, *self._blocks])

    def _law(self, a: Array, b: Array, c: Array, d: Array, m: Array, v: Array, *rest: Array) -> Law:
        return self._build(a + b * m, np.sqrt(c + d * v), *rest)
