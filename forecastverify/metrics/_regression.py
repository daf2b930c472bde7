"""Errors of a single value. Plain values are point forecasts."""

from typing import Unpack

import xarray as xr

from forecastverify._labels.inputs import Data
from forecastverify.forecasts import Point
from forecastverify.metrics._pair import Options, Pair, Prediction, as_prediction, ratio
from forecastverify.rules import Rule, absolute_error, squared_error
from forecastverify.rules.internal import require_fit
from forecastverify.scoring import labelled_by

# Observations that vary by less than this share of their mean are constant, up to rounding.
_ROUNDING = 1e-13


def mse(forecast: Prediction, obs: Data, **options: Unpack[Options]) -> xr.DataArray:
    """The mean squared error of the forecast's mean. Lower is better.

    Audit: no violation found for a point forecast of the mean, or the probability of an event.
    For a distribution it is not strict: all those with the right mean tie.

    >>> float(fv.metrics.mse([1.0, 4.0], [2.0, 2.0]))
    2.5
    """
    return _mean_loss(squared_error, _pair(forecast, obs, options)).rename("mse")


def rmse(forecast: Prediction, obs: Data, **options: Unpack[Options]) -> xr.DataArray:
    """The root of `mse`, taken after the mean over all of `dim`. Lower is better.

    Audit: improper, because the root comes before the expectation: for four events of probability
    0.2, reporting 0.1 beats the truth. On any one sample it ranks forecasts as `mse` does.

    >>> float(fv.metrics.rmse([5.0, -1.0], [2.0, 2.0]))
    3.0
    """
    pair = _pair(forecast, obs, options)
    root = (_mean_loss(squared_error, pair) ** 0.5).drop_attrs(deep=False).rename("rmse")
    return root.assign_attrs(units=pair.units) if pair.units else root


def mae(forecast: Prediction, obs: Data, **options: Unpack[Options]) -> xr.DataArray:
    """The mean absolute error of the forecast's median. Lower is better.

    Audit: no violation found for a point forecast of the median. It is improper for a mean or a
    probability passed as plain values: if the truth is 0.7, reporting 1 wins.

    >>> float(fv.metrics.mae([1.0, 4.0], [2.0, 2.0]))
    1.5
    """
    return _mean_loss(absolute_error, _pair(forecast, obs, options)).rename("mae")


def r_squared(forecast: Prediction, obs: Data, **options: Unpack[Options]) -> xr.DataArray:
    """1 - `mse` / the variance of the observations, not a squared correlation. Higher is better.

    Audit: improper, because the divisor depends on the outcomes, so that samples with little
    variance count for more. On any one sample it ranks forecasts as `mse` does.

    >>> float(fv.metrics.r_squared([1.0, 3.0], [0.0, 4.0]))
    0.75
    """
    pair = _pair(forecast, obs, options)
    error = _mean_loss(squared_error, pair)
    y = pair.per_case(lambda _, y: y)
    mean = pair.mean(y)
    variance = pair.mean((y - mean) ** 2)
    explained = 1 - ratio(error, variance.where(variance > (_ROUNDING * mean) ** 2))
    return explained.drop_attrs(deep=False).rename("r_squared")


def _pair(forecast: Prediction, obs: Data, options: Options) -> Pair:
    return Pair(as_prediction(forecast, Point), obs, **options)


def _mean_loss(rule: Rule, pair: Pair) -> xr.DataArray:
    require_fit(rule, pair.forecast)
    return labelled_by(rule, pair.mean(pair.per_case(rule._score)), pair.units)
