"""Find the best location a + b * m and squared scale c + d * v, on arrays."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import xarray as xr

from forecastverify._checks import InputError
from forecastverify._laws import Law
from forecastverify._numerics.arrays import Array, ArrayFunction, batches_of
from forecastverify._numerics.optimise import NOT_A_BOWL, Minimum, minimise_smooth
from forecastverify.forecasts import Forecast, recipe_of
from forecastverify.risk._regression_starts import Coordinates, Training
from forecastverify.risk._scorer import Block, FixedCases, Scorer
from forecastverify.risk._search import on_trial, search
from forecastverify.rules.internal import takes_whole_blocks

_RAW_START = np.array([0.0, 1.0, 0.7, 0.7])
_CLEAR_GAIN = 1e-6
# Where a profile is a poor guide, these places in it serve as starts even if they are no dips.
_SPARE_STARTS = [0, 3, 6]


class _End(NamedTuple):
    """Where Newton's method stopped, and how to turn that point into a, b, c and d."""

    found: Minimum
    coefficients: ArrayFunction


class Regression:
    """Any family serves whose `template` has a location and a scale as its first two arrays.

    `forecast` makes the labelled forecast from a, b, c and d, for the rules that need that.
    `bounds` are the values at which it is censored.
    """

    def __init__(
        self,
        scorer: Scorer,
        template: Forecast,
        mean: xr.DataArray,
        var: xr.DataArray,
        forecast: Callable[[Array], Forecast],
        bounds: Sequence[float],
    ) -> None:
        self._scorer, self._forecast, self._bounds = scorer, forecast, bounds
        self._build, operands = recipe_of(template)
        self._blocks = [scorer.block(mean), scorer.block(var), *scorer.blocks(operands[2:])]
        m, v, y = (scorer.block(array).values for array in (mean, var, scorer.obs))
        complete = ~np.isnan(y - m)
        if (count := complete.sum()) <= 4:
            raise InputError(
                f"EMOS has 4 coefficients, but only {count} complete cases. Pass more."
            )
        cases = FixedCases(complete, scorer.weights, "For EMOS")
        self._training = Training(cases.among(m), cases.among(v), cases.among(y), cases.weights)
        with on_trial():
            self._coordinates = Coordinates.of(self._training)
            # The rule may lack an option for some cases, or add a dimension of its own.
            first = self._losses(self._coordinates.from_raw(_RAW_START))
        self.cases = FixedCases(~np.isnan(first), scorer.weights, "For EMOS")

    def minimise(self) -> Minimum:
        """The risk can have several minima, so Newton's method starts from each dip of a profile.

        If the lowest point that it finds is in doubt, the search that suits any risk takes over.
        """
        with on_trial():
            ends = self._descend(self._training, self._coordinates)
            for view in self._training.other_views(self._bounds):
                ends += self._descend(view, Coordinates.of(view))
            ends.sort(key=lambda end: end.found.loss)
            found = [
                replace(end, point=convert(end.point)) for end, convert in ends if end.converged
            ]
            if not (ends and ends[0].found.converged):
                found.append(self._search(self._coordinates.from_raw, _RAW_START))
                # Only a minimum is worth following: the risk may also fall without bound at c = 0.
                for end, convert in ends:
                    least = min(one.loss for one in found)
                    if end.failure == NOT_A_BOWL and end.loss < least - _CLEAR_GAIN * abs(least):
                        found.append(self._search(convert, end.point))
        return min(found, key=lambda one: one.loss)

    def _descend(self, view: Training, coordinates: Coordinates) -> list[_End]:
        """On the risk of all the cases, from the starts that a view of them suggests."""
        risks, profile = partial(self._risks, coordinates), coordinates.profile(view)
        heights = np.concatenate([[np.inf], risks(profile), [np.inf]])
        chosen = (heights[1:-1] < heights[:-2]) & (heights[1:-1] <= heights[2:])
        chosen[_SPARE_STARTS] |= view is not self._training or view.is_few(self._bounds)
        return [_End(minimise_smooth(risks, x), coordinates.coefficients) for x in profile[chosen]]

    def _search(self, coefficients: ArrayFunction, start: Array) -> Minimum:
        found = search(
            lambda point: float(self._risk(coefficients(point))), start, self._scorer.obs
        )
        return replace(found, point=coefficients(found.point))

    def _risks(self, coordinates: Coordinates, points: Array) -> Array:
        """Of many points, one to a row. A user's rule gets one forecast of each case at a time."""
        scorer, coefficients = self._scorer, coordinates.coefficients(points)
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
