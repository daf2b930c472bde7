"""Score forecasts against observations."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any, Literal, overload

import numpy as np
import xarray as xr

from forecastverify._checks import InputError, require_choice, require_flag, show_some
from forecastverify._labels.blocks import case_sizes
from forecastverify._labels.inputs import Data
from forecastverify._labels.reduction import Dims, mean_over, resolve_dims
from forecastverify._labels.units import raised_to, units_of
from forecastverify._laws import Law
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts import Forecast, Recipe, as_forecast, evaluate
from forecastverify.rules import Rule
from forecastverify.rules.internal import (
    CustomRule,
    RuleLike,
    as_rule,
    bind,
    outcomes_of,
    require_fit,
)


@overload
def score(
    forecast: Forecast | xr.Dataset,
    obs: xr.Dataset,
    rule: RuleLike,
    *,
    dim: Dims = ...,
    weights: Data | None = ...,
    skipna: bool = ...,
    join: Literal["left", "inner"] = ...,
    broadcast: bool = ...,
) -> xr.Dataset: ...
@overload
def score(
    forecast: Forecast | xr.Dataset,
    obs: Data,
    rule: RuleLike,
    *,
    dim: Dims = ...,
    weights: Data | None = ...,
    skipna: bool = ...,
    join: Literal["left", "inner"] = ...,
    broadcast: bool = ...,
) -> xr.DataArray: ...
def score(
    forecast: Forecast | xr.Dataset,
    obs: Data | xr.Dataset,
    rule: RuleLike,
    *,
    dim: Dims = (),
    weights: Data | None = None,
    skipna: bool = True,
    join: Literal["left", "inner"] = "left",
    broadcast: bool = False,
) -> xr.DataArray | xr.Dataset:
    """The loss of a forecast, case by case or averaged. Lower is better.

    Parameters
    ----------
    forecast
        A forecast, or the Dataset that its `to_dataset` made.
    obs
        Observations, matched to the forecast by label; extra ones are ignored. A Dataset, for an
        `Ensemble` of a Dataset, gives a Dataset of scores.
    rule
        A rule from `rules` or `scoring_rule`, or the name of one without options.
    dim
        The dimensions to average over: none by default, `...` for all.
    weights
        Non-negative weights for that mean, matched by label.
    skipna
        Whether the mean leaves out missing cases. If not, one missing case makes it NaN.
    join
        "left" refuses a forecast label that has no observation; "inner" drops it.
    broadcast
        Allow each side a dimension that the other lacks, and score every pair.

    Returns
    -------
    Scores in float64, lazy if any input is lazy.

    Examples
    --------
    >>> forecast = fv.Ensemble([[1.0, 2.0, 2.0, 7.0], [0.0, 0.0, 0.0, 0.0]])
    >>> fv.score(forecast, [3.0, 0.0], "crps").values
    array([0.875, 0.   ])
    >>> float(fv.score(forecast, [3.0, 0.0], "crps", dim=...))
    0.4375
    """
    forecast, rule = as_forecast(forecast), as_rule(rule)
    require_fit(rule, forecast)
    require_choice("join", join, ("left", "inner"))
    require_flag("skipna", skipna)
    require_flag("broadcast", broadcast)

    def score_one(forecast: Forecast, obs: Any) -> xr.DataArray:
        forecast, obs = forecast._paired(obs, "the observations", join=join, broadcast=broadcast)
        recipes = (
            forecast._recipe(),
            Recipe.of(forecast._as_outcomes(obs), forecast._outcome_dims()),
        )
        if isinstance(rule, CustomRule) and not rule._per_case:
            dims = resolve_dims(dim, case_sizes([*recipes[0].operands, *recipes[1].operands]))
            _require_plain_sample(rule, dims, weights)
            whole = partial(_score_samples, rule, len(dims), skipna)
            return evaluate(whole, *recipes, sample_dims=dims, undivided=True).rename(rule.name)
        units = forecast.units or units_of(obs)
        bound = bind(rule, recipes, units, broadcast=broadcast)
        losses = evaluate(
            _score_cases, *recipes, bound, undivided=rule._takes_whole_blocks(forecast)
        )
        scores = labelled_by(rule, losses, units)
        return mean_over(scores, dim, weights=weights, skipna=skipna, join=join)

    variables = forecast._by_variable()
    if variables is None:
        return score_one(forecast, obs)
    observed = _with_variables(variables, obs)
    return xr.Dataset({name: score_one(one, observed[name]) for name, one in variables.items()})


def labelled_by(rule: Rule, losses: xr.DataArray, units: str | None) -> xr.DataArray:
    losses.name = rule.name
    if units and rule._unit_power:
        losses.attrs["units"] = raised_to(units, rule._unit_power)
    return losses


def _with_variables(variables: Mapping[Hashable, Forecast], obs: Any) -> xr.Dataset:
    if not isinstance(obs, xr.Dataset):
        raise InputError(
            f"The forecast is of a Dataset ({show_some(variables)}), but the observations are a "
            f"{type(obs).__name__}. Pass a Dataset, or use Ensemble(dataset[name])."
        )
    if unobserved := [name for name in variables if name not in obs.data_vars]:
        raise InputError(
            f"The variables {show_some(unobserved)} are not observed; the observations "
            f"have {show_some(obs.data_vars, 12)}. Rename them, or drop them from the forecast."
        )
    return obs


def _require_plain_sample(rule: Rule, dims: list[Hashable], weights: Data | None) -> None:
    if not dims:
        raise InputError(
            f"The rule {rule.name!r} scores a whole sample, not single cases. "
            "Name the sample's dimensions with dim=, or use dim=... for all."
        )
    if weights is not None:
        raise InputError(
            f"The rule {rule.name!r} scores a whole sample and cannot use weights. Leave them out."
        )


def _score_cases(forecast: Law, y: Array, rule: Rule) -> Array:
    return rule._score(forecast, y)


def _score_samples(rule: CustomRule, n_dims: int, skipna: bool, forecast: Law, y: Array) -> Array:
    shape = np.broadcast_shapes(forecast.shape, forecast.unobserved(y).shape)
    y = outcomes_of(forecast, y, shape)
    losses = np.empty(shape[:-n_dims])
    for index in np.ndindex(losses.shape):
        losses[index] = rule._sample_score(forecast.select(shape, index), y[index], skipna)
    return losses
