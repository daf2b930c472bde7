"""A mean score as miscalibration, less discrimination, plus uncertainty."""

from functools import partial
from typing import Unpack

import numpy as np
import xarray as xr

from forecastverify._checks import InputError
from forecastverify._labels.aggregator import Dims
from forecastverify._labels.groups import By
from forecastverify._labels.inputs import Data
from forecastverify._laws import BinaryLaw, PointLaw
from forecastverify._numerics.arrays import Array
from forecastverify._numerics.isotonic import isotonic_mean, isotonic_quantile
from forecastverify._numerics.strata import Strata
from forecastverify.calibration._samples import Matching, Samples, require_plain
from forecastverify.rules import Rule
from forecastverify.rules.internal import (
    WITH_QUANTILES,
    RuleLike,
    Target,
    as_rule,
    losses_of,
    require_fit,
)
from forecastverify.scoring import Forecasts, PairedSample, for_each_variable

_PARTS = ("score", "miscalibration", "discrimination", "uncertainty")
_ROUNDING = 1e-9


@for_each_variable
def decompose(
    forecast: Forecasts,
    obs: Data,
    rule: RuleLike,
    *,
    dim: Dims = ...,
    weights: Data | None = None,
    by: By = None,
    **matching: Unpack[Matching],
) -> xr.Dataset:
    """Split a mean score exactly: `score` = `miscalibration` - `discrimination` + `uncertainty`.

    Miscalibration is what isotonic recalibration would gain, uncertainty is the score of the best
    constant forecast, and discrimination is how far the recalibrated forecast beats that
    (Dimitriadis, Gneiting and Jordan, 2021). The recalibration is fitted to the same cases, so
    small samples overstate both of the first two.

    The rule is any proper one for a `Binary`. For a forecast of a number it is "squared_error",
    "absolute_error", `pinball(level)`, or your own with a mean or a quantile as its `target`.

    Examples
    --------
    >>> parts = fv.calibration.decompose(fv.Binary([0.25, 0.25, 0.5, 0.5]), [0, 0, 1, 1], "brier")
    >>> float(parts.miscalibration), float(parts.discrimination), float(parts.uncertainty)
    (0.15625, 0.25, 0.25)
    """
    found = as_rule(rule)
    if found.propriety == "improper" or not found.traits.per_case:
        raise InputError(
            f"The rule {found.name!r} is not a proper score of single cases, so recalibration "
            "need not improve it. Use one such as 'brier', 'log' or 'squared_error'."
        )

    def diagnose(sample: PairedSample) -> xr.Dataset:
        require_fit(found, sample.forecast)
        binary = sample.forecast.kind == "binary"
        if binary:
            require_plain(sample, "Pass Binary(forecast.probability).")
        target = "mean" if binary else _target_of(found)
        x = sample.probabilities() if binary else sample.summaries(target)
        values = [x, sample.outcomes(), sample.scores(found)]
        result = sample.table(partial(_parts, found, target, binary), values, _PARTS)
        return sample.in_units(result, _PARTS, found.traits.unit_power).assign(n=sample.count(x))

    samples = Samples.of(forecast, obs, WITH_QUANTILES, dim, weights, by, **matching)
    return samples.each(diagnose).assign_attrs(rule=found.name)


def _target_of(rule: Rule) -> Target:
    """The one summary of a forecast that the rule reads."""
    target = None if rule.traits.transforms else rule.traits.target
    match target:
        case "median":
            return "quantile", 0.5
        case "mean" | ("quantile", _):
            return target
    raise InputError(
        f"The rule {rule.name!r} does not score one mean or one quantile. Use 'squared_error', "
        "'absolute_error' or rules.pinball(level); for an event, .exceedance(threshold); for the "
        "CRPS, calibration.crps_decomposition or calibration.score_components."
    )


def _parts(
    rule: Rule, target: Target, binary: bool, strata: Strata, x: Array, y: Array, losses: Array
) -> Array:
    def recalibrated(x: Array) -> Array:
        if isinstance(target, tuple):
            fit = isotonic_quantile(strata, x, y, target[1])
        else:
            fit = isotonic_mean(strata, x, y)
        return strata.mean(losses_of(rule, BinaryLaw.of(fit) if binary else PointLaw.at(fit), y))

    score, best, constant = strata.mean(losses), recalibrated(x), recalibrated(0 * y)
    gains = np.array([score - best, constant - best])
    size = np.maximum(strata.largest(np.abs(np.where(np.isfinite(losses), losses, 0))), abs(best))
    if (worse := gains.min(axis=0) < -_ROUNDING * size).any():
        raise InputError(
            f"Recalibration makes the rule {rule.name!r} worse, at {best[worse][0]:.6g} against "
            f"{np.minimum(score, constant)[worse][0]:.6g}, so it is not proper. See audit(rule)."
        )
    return np.column_stack([score, *np.maximum(gains, 0.0), constant])
