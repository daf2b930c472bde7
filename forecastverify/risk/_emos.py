"""Ensemble model output statistics."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import xarray as xr

from forecastverify._checks import InputError
from forecastverify._labels.inputs import Data
from forecastverify._labels.units import require_same_units, units_of
from forecastverify._labels.validation import refuse
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts import Forecast, Normal, as_forecast, require_one_variable
from forecastverify.risk._fit import Fit
from forecastverify.risk._regression import Regression
from forecastverify.risk._scorer import Scorer
from forecastverify.risk._search import warn_of_failure
from forecastverify.rules.internal import RuleLike


@dataclass(frozen=True, eq=False)
class Emos(Fit):
    """A `Fit` whose `params` are a, b, c and d. Call it with an ensemble to post-process that."""

    lower: float | None = None
    upper: float | None = None
    _units: str | None = field(default=None, repr=False)

    def __call__(self, ensemble: Forecast) -> Forecast:
        mean, var = _moments(ensemble)
        require_same_units({"the fitted ensemble": self._units, "this one": units_of(mean)})
        return _forecast(self.params, mean, var, self.lower, self.upper)


def emos(
    ensemble: Forecast,
    obs: Data,
    rule: RuleLike = "crps",
    *,
    lower: float | None = None,
    upper: float | None = None,
    weights: Data | None = None,
) -> Emos:
    """Fit a normal distribution with mean a + b * m and variance c + d * v to the observations.

    Here m and v are the ensemble's `mean()` and `var()`, and c and d are not negative. One set of
    coefficients serves all the cases, and members are taken as exchangeable. With `lower` or
    `upper`, such as 0 for rain, the distribution is censored there. `emos` is itself a learner,
    for `cross_validate`.

    Examples
    --------
    >>> data = fv.samples.load("seattle_temperature")
    >>> past, future = (data.forecasts["analogues"].sel(time=year) for year in ("2014", "2015"))
    >>> fv.risk.emos(past, data.obs)(future)
    Normal(loc=<time: 365; degC>, scale=<time: 365>)
    """
    mean, var = (moment.compute() for moment in _moments(ensemble))
    for name, bound in (("lower", lower), ("upper", upper)):
        if np.ndim(bound):  # type: ignore[arg-type]
            raise InputError(f"{name}={bound!r:.80} is invalid. Use one number for all the cases.")
    template = _censored(Normal(mean, 1.0), lower, upper)
    scorer = Scorer(template, obs, rule, weights)
    for name, bound, beyond in (("lower", lower, np.less), ("upper", upper, np.greater)):
        if bound is not None:
            _require_within(scorer.obs, name, bound, beyond)
    forecast = partial(_forecast, mean=mean, var=var, lower=lower, upper=upper)
    bounds = [bound for bound in (lower, upper) if bound is not None]
    regression = Regression(scorer, template, mean, var, forecast, bounds)
    found = regression.minimise()
    warn_of_failure(found, "Pass more cases, or write the model out for fit() with a penalty.")
    best = forecast(found.point)
    risk = float(regression.cases.mean(scorer.of_forecast(best)))
    return Emos(found.point, best, risk, found.converged, lower, upper, units_of(mean))


def _require_within(obs: xr.DataArray, name: str, bound: float, beyond: np.ufunc) -> None:
    problem = f"Observations cannot lie beyond {name}={bound}"
    refuse(obs, lambda y: beyond(y, bound), problem, "Clip them, or move the bound.")


def _moments(ensemble: Forecast) -> tuple[xr.DataArray, xr.DataArray]:
    ensemble = as_forecast(ensemble, "the ensemble")
    if ensemble.kind != "ensemble":
        raise InputError(
            f"EMOS needs an ensemble, but the forecast is of kind {ensemble.kind!r}. "
            "Pass Ensemble(members), or write the model out for fit()."
        )
    require_one_variable(ensemble)
    return ensemble.mean(), ensemble.var()


def _forecast(
    params: Array, mean: xr.DataArray, var: xr.DataArray, lower: float | None, upper: float | None
) -> Forecast:
    a, b, c, d = params
    scale = xr.DataArray(np.sqrt(c + d * var.data), var.coords, var.dims)
    return _censored(Normal(mean.copy(deep=False, data=a + b * mean.data), scale), lower, upper)


def _censored(forecast: Forecast, lower: float | None, upper: float | None) -> Forecast:
    return forecast if lower is None and upper is None else forecast.censor(lower, upper)
