"""Find the best location a + b * m and squared scale c + d * v, on arrays."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np
import xarray as xr

from forecastverify._checks import InputError
from forecastverify._laws import Law
from forecastverify._numerics.arrays import Array, ArrayFunction, batches_of
from forecastverify._numerics.optimise import NOT_A_BOWL, Minimum, minimise_smooth
from forecastverify.forecasts import Forecast, recipe_of
from forecastverify.risk._scorer import Block, FixedCases, Scorer
from forecastverify.risk._search import on_trial, search
from forecastverify.rules.internal import takes_whole_blocks

_RAW_START = np.array([0.0, 1.0, 0.7, 0.7])
# The numbers are ratios of d * v to c, at the usual v.
_ANGLES = np.arctan(np.sqrt([0.003, 0.03, 0.25, 1, 4, 30, 300, 1e4, 1e6]))
_MOST_CASES_FOR_STARTS = 2**14
# Differences below this share of the values may be rounding.
_ROUNDING = 1e-13
_CLEAR_GAIN = 1e-6
_LOSS = attrgetter("loss")


@dataclass(frozen=True)
class _Coordinates:
    """Those of Newton's method, which mean the same in any units.

    The first three are the shift and the tilt of the line of least squares, and the scale, in units
    of the residuals. The last is an angle that shares the variance between c and d, so that neither
    is ever negative, and 0 is no edge of the domain.
    """

    centre: float
    deviation: float
    usual_var: float
    bias: float
    slope: float
    unit: float
    raw_unit: float

    @classmethod
    def of(cls, cases: FixedCases, m: Array, v: Array, y: Array) -> "_Coordinates":
        def mean(values: Array) -> float:
            return float(cases.mean(values))

        centre, usual_var, bias = mean(m), mean(v), mean(y - m)
        anomalies, errors = m - centre, y - m - bias
        deviation = math.sqrt(mean(anomalies**2))
        if math.sqrt(usual_var) <= _ROUNDING * (abs(centre) + deviation):
            usual_var = 0.0  # equal members, whose variance is only rounding
        if deviation <= _ROUNDING * (abs(centre) + math.sqrt(usual_var)):
            deviation = np.inf  # a mean that never changes keeps the slope 1
        excess = mean(anomalies / deviation * errors) / deviation
        units = (math.sqrt(mean(one**2)) or 1.0 for one in (errors - excess * anomalies, errors))
        return cls(centre, deviation, usual_var or np.inf, bias, 1 + excess, *units)

    def coefficients(self, points: Array) -> Array:
        """a, b, c and d in rows, for a point or for one to a row."""
        shift, tilt, scale, angle = points.T
        b = self.slope + self.unit * tilt / self.deviation
        a = self.bias + self.unit * shift + (1 - b) * self.centre
        c, d = ((self.unit * scale * part(angle)) ** 2 for part in (np.cos, np.sin))
        return np.array([a, b, c, d / self.usual_var])

    def from_raw(self, point: Array) -> Array:
        """a, b, c and d from a shift, b itself and two roots, in units of the ensemble's errors."""
        shift, root_c, root_d = self.raw_unit * point[[0, 2, 3]]
        b = point[1] if self.deviation < np.inf else 1.0
        a = self.bias + shift + (1 - b) * self.centre
        return np.array([a, b, root_c**2, root_d**2 / self.usual_var])

    def profile(self, cases: FixedCases, m: Array, v: Array, y: Array) -> Array:
        """For each angle, the point of greatest normal likelihood: by weighted least squares."""
        some = slice(None, None, 1 + cases.weights.size // _MOST_CASES_FOR_STARTS)
        m, v, y, weights = (one[some] for one in (*map(cases.among, (m, v, y)), cases.weights))
        x = (m - self.centre) / self.deviation
        errors = (y - m - self.bias - (self.slope - 1) * (m - self.centre)) / self.unit
        share = np.sin(_ANGLES[:, None]) ** 2
        precisions = weights / weights.sum() / (1 - share + share * v / self.usual_var)
        total = precisions.sum(axis=1)
        terms = np.array([x, errors, x * x, x * errors, errors * errors])
        mean_x, mean_e, xx, xe, ee = terms @ precisions.T / total
        covariance = xe - mean_x * mean_e
        tilt = np.nan_to_num(covariance / (xx - mean_x**2))
        scale = np.sqrt(total * (ee - mean_e**2 - tilt * covariance))
        return np.column_stack([mean_e - tilt * mean_x, tilt, scale, _ANGLES])


class Regression:
    """Any family serves whose `template` has a location and a scale as its first two arrays.

    `forecast` makes the labelled forecast from a, b, c and d, for the rules that need that.
    """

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
        cases = FixedCases(complete, scorer.weights, "For EMOS")
        with on_trial():
            self._coordinates = _Coordinates.of(cases, m, v, y)
            self._profile = self._coordinates.profile(cases, m, v, y)
            # The rule may lack an option for some cases, or add a dimension of its own.
            first = self._losses(self._coordinates.from_raw(_RAW_START))
        self.cases = FixedCases(~np.isnan(first), scorer.weights, "For EMOS")

    def minimise(self) -> Minimum:
        """The risk can have several minima, so Newton's method starts from each dip of a profile.

        If the lowest point that it finds is in doubt, the search that suits any risk takes over.
        """
        coefficients = self._coordinates.coefficients
        with on_trial():
            risks = np.concatenate([[np.inf], self._risks(self._profile), [np.inf]])
            dips = (risks[1:-1] < risks[:-2]) & (risks[1:-1] <= risks[2:])
            ends = [minimise_smooth(self._risks, start) for start in self._profile[dips]]
            ends.sort(key=_LOSS)
            found = [replace(end, point=coefficients(end.point)) for end in ends if end.converged]
            if not (ends and ends[0].converged):
                found.append(self._search(self._coordinates.from_raw, _RAW_START))
                least = min(one.loss for one in found)
                # Only a minimum is worth following: the risk may also fall without bound at c = 0.
                for end in ends:
                    if end.failure == NOT_A_BOWL and end.loss < least - _CLEAR_GAIN * abs(least):
                        found.append(self._search(coefficients, end.point))
        return min(found, key=_LOSS)

    def _search(self, coefficients: ArrayFunction, start: Array) -> Minimum:
        found = search(
            lambda point: float(self._risk(coefficients(point))), start, self._scorer.obs
        )
        return replace(found, point=coefficients(found.point))

    def _risks(self, points: Array) -> Array:
        """Of many points, one to a row. A user's rule gets one forecast of each case at a time."""
        scorer, coefficients = self._scorer, self._coordinates.coefficients(points)
        groups = batches_of(len(points), math.prod(scorer.shape))
        if takes_whole_blocks(scorer.rule) or len(groups) == len(points):
            return np.array([self._risk(column) for column in coefficients.T])
        stack = coefficients.reshape(4, -1, *[1] * len(scorer.shape))
        return np.concatenate([self._risk(stack[:, group]) for group in groups])

    def _risk(self, coefficients: Array) -> Array:
        try:
            return self.cases.mean(self._losses(coefficients))
        except (InputError, OverflowError):
            return np.full(coefficients.shape[1:2], np.inf)

    def _losses(self, coefficients: Array) -> Array:
        if not self._scorer.takes_laws:
            return self._scorer.of_forecast(self._forecast(coefficients))
        blocks = [Block(np.asarray(one)) for one in coefficients]
        return self._scorer.of_law(self._law, [*blocks, *self._blocks])

    def _law(self, a: Array, b: Array, c: Array, d: Array, m: Array, v: Array, *rest: Array) -> Law:
        return self._build(a + b * m, np.sqrt(c + d * v), *rest)
