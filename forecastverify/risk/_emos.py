"""Ensemble model output statistics."""

from dataclasses import dataclass, field

import numpy as np
import xarray as xr

from forecastverify._checks import InputError
from forecastverify._labels.inputs import Data
from forecastverify._labels.units import require_same_units, units_of
from forecastverify._labels.validation import refuse
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts import Forecast, Normal, as_forecast, require_one_variable
from forecastverify.risk._fit import Fit, fit
from forecastverify.rules.internal import RuleLike
from forecastverify.scoring import Paired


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
    y = Paired.of(Normal(mean, np.sqrt(var.drop_attrs(deep=False))), obs).obs.compute()
    for name, bound, beyond in (("lower", lower, np.less), ("upper", upper, np.greater)):
        if bound is not None:
            _require_within(y, name, bound, beyond)
    errors = y.variable - mean.variable
    if (count := int(errors.count())) <= 4:
        raise InputError(f"EMOS has 4 coefficients, but only {count} complete cases. Pass more.")

    # Centred and scaled, the search is the same in any units.
    centre, bias = float(mean.mean()), float(errors.mean())
    size, usual_var = float(errors.std()) or 1.0, float(var.mean())

    def coefficients(p: Array) -> Array:
        a = centre + bias + size * p[0] - p[1] * centre
        d = (size * p[3]) ** 2 / usual_var if usual_var else 0.0
        return np.array([a, p[1], (size * p[2]) ** 2, d])

    best = fit(
        lambda p: _forecast(coefficients(p), mean, var, lower, upper),
        [0.0, 1.0, 0.7, 0.7],
        y,
        rule,
        weights=weights,
    )
    params = coefficients(best.params)
    return Emos(params, best.forecast, best.risk, best.converged, lower, upper, units_of(mean))


def _require_within(obs: xr.DataArray, name: str, bound: float, beyond: np.ufunc) -> None:
    if np.ndim(bound):
        raise InputError(f"{name}={bound!r:.80} is invalid. Use one number for all the cases.")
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
    normal = Normal(mean.copy(deep=False, data=a + b * mean.data), scale)
    return normal if lower is None and upper is None else normal.censor(lower, upper)
