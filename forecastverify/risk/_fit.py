"""Empirical risk minimisation."""

import warnings
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd
import xarray as xr

from forecastverify._checks import AccuracyWarning, InputError, show, warn
from forecastverify._labels.aggregator import Aggregator
from forecastverify._labels.alignment import Cases
from forecastverify._labels.inputs import Data
from forecastverify._numerics.arrays import Array
from forecastverify._numerics.optimise import Minimum, minimise_penalised
from forecastverify.forecasts import Forecast, as_forecast, form_of, labels_of, require_one_variable
from forecastverify.risk._options import as_count
from forecastverify.risk._penalties import Penalty
from forecastverify.rules.internal import RuleLike, as_rule, require_fit
from forecastverify.scoring import Paired, score

_MOST_GUESSES = 300


@dataclass(frozen=True, eq=False)
class Fit:
    """The result of `fit`.

    Attributes
    ----------
    params
        The best parameters found.
    forecast
        The forecast that they make for the cases of the fit.
    risk
        Its mean loss on those cases, without the penalty. This flatters it.
    converged
        Whether the search ended at a minimum, which may be a local one.
    """

    params: Array
    forecast: Forecast = field(repr=False)
    risk: float
    converged: bool


def fit(
    build: Callable[[Array], Forecast],
    start: npt.ArrayLike,
    obs: Data,
    rule: RuleLike,
    *,
    penalty: Callable[[Array], float] | None = None,
    weights: Data | None = None,
    candidates: npt.ArrayLike | None = None,
    max_evaluations: int = 20_000,
) -> Fit:
    """Find the parameters whose forecast has the least mean loss, plus any penalty.

    The search is local, needs no derivatives and suits up to a few dozen parameters. If it does
    not converge, it gives an `AccuracyWarning` with the reason. Where the risk is flat, as under
    `zero_one`, it also tries each parameter at the 300 commonest observed values.

    Parameters
    ----------
    build
        Makes a forecast from a 1-D array. Parameters for which the forecast is refused, or
        loses cases, count as infinitely bad.
    start
        Parameters with a finite risk.
    obs, weights
        As for `score`. The mean is over all the cases present.
    penalty
        `ridge(...)`, `lasso(...)` or any function of the parameters.
    candidates
        Parameter vectors, one to a row. The best of these is taken, with no other search.
    max_evaluations
        Roughly how many forecasts the search may score.

    Examples
    --------
    >>> best = fv.risk.fit(lambda p: fv.Normal(p[0], p[1]), [0, 1], [1.0, 3.0], "log")
    >>> best.params.round(4), best.converged
    (array([2., 1.]), True)
    """
    if not callable(build):
        raise InputError(f"build={build!r:.80} is invalid. Pass a function of the parameters.")
    if not (penalty is None or callable(penalty)):
        raise InputError(f"penalty={penalty!r:.80} is invalid. Pass ridge(strength) or the like.")
    first = _as_params(start, "start", 1)
    rows = None if candidates is None else _as_candidates(candidates, len(first))
    risk = _Risk(build, first, obs, rule, weights)
    l1 = np.zeros(len(first))
    if isinstance(penalty, Penalty) and penalty.power == 1:
        l1, penalty = penalty.strengths(len(first)), None

    def loss(params: Array) -> float:
        value = risk(params) + (float(penalty(params.copy())) if penalty else 0.0)
        return np.inf if np.isnan(value) else value

    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", AccuracyWarning)  # of trial points; the last is rescored
        if rows is not None:
            totals = np.array([loss(row) for row in rows]) + np.abs(rows) @ l1
            if totals.min() == np.inf:
                raise InputError(f"No candidate has a finite risk: {show(rows)}. Try others.")
            found = Minimum(rows[totals.argmin()], totals.min())
        elif np.isfinite(at_start := loss(first)):
            most_calls = as_count("max_evaluations", max_evaluations)
            guesses = _commonest(obs)
            found = minimise_penalised(loss, first, l1, guesses[:_MOST_GUESSES], most_calls)
            if found.converged and risk.may_hide_a_mode(found.point, len(guesses)):
                found = replace(found, failure="the risk is flat, and not every value was tried")
        else:
            raise InputError(
                f"The risk at start={show(first)} is {at_start}. Start from a forecast under "
                "which every observation is possible, such as a wider one."
            )
    if found.failure:
        warn(
            f"The fit did not converge: {found.failure}. It stopped at {show(found.point)}. Try "
            "another start, a penalty, a larger max_evaluations, or candidates=.",
            AccuracyWarning,
        )
    forecast = as_forecast(build(found.point.copy()))
    return Fit(found.point, forecast, risk(found.point), found.converged)


class _Risk:
    """The mean loss, always over the same cases, so that no fit gains by dropping hard ones."""

    def __init__(
        self,
        build: Callable[[Array], Forecast],
        start: Array,
        obs: Data,
        rule: RuleLike,
        weights: Data | None,
    ) -> None:
        self._build, self._obs, self._rule = build, obs, as_rule(rule)
        forecast = as_forecast(build(start.copy()), "the result of build")
        require_one_variable(forecast)
        require_fit(self._rule, forecast)
        if not self._rule.traits.per_case and weights is not None:
            score(forecast, obs, self._rule, dim=..., weights=weights)  # which says why not
        self._paired, self._layout = Paired.of(forecast, obs), _Layout.of(forecast)
        losses = self._losses(forecast).compute()
        over, _ = Aggregator.of(Cases("the scores", losses.sizes, losses.coords), ..., weights)
        self._present = losses.notnull().to_numpy()
        given = 1.0 if over.weight is None else over.weight.set_dims(losses.dims).to_numpy()
        self._shares = self._present * given
        self._over = replace(over, weight=xr.Variable(losses.dims, self._shares))
        if not self._shares.any():
            raise InputError(
                f"At start={show(start)}, no case has a forecast, an observation and a positive "
                "weight. Check the data for NaN."
            )

    def __call__(self, params: Array) -> float:
        try:
            scores = self._losses(as_forecast(self._build(params.copy())))
            losses = xr.Variable(scores.dims, scores.to_numpy())
            mean = float(self._over.mean(losses, skipna=False))
        except (InputError, OverflowError):
            return np.inf
        if (~np.isnan(losses.data) & ~self._present).any():
            raise InputError(
                f"The parameters {show(params)} forecast cases that are NaN at the start, so the "
                "risks cannot be compared. Start where every case has a forecast."
            )
        return np.inf if np.isnan(mean) else mean

    def _losses(self, forecast: Forecast) -> xr.DataArray:
        """The first pairing serves every forecast that is laid out like the first."""
        if self._rule.traits.per_case and self._layout.is_like(_Layout.of(forecast)):
            return replace(self._paired, forecast=forecast).scores(self._rule)
        return score(forecast, self._obs, self._rule, dim=() if self._rule.traits.per_case else ...)

    def may_hide_a_mode(self, params: Array, n_values: int) -> bool:
        """Trying the commonest observations settles 0-1 loss only if they are the forecasts."""
        forecast = as_forecast(self._build(params.copy()))
        if self._rule.traits.target != "mode" or forecast.kind != "point" or self(params) == 0:
            return False
        points = forecast.mean()
        is_the_parameter = ((points == params[0]) | points.isnull()).all()
        shares = self._shares[self._shares > 0]
        by_count = np.ptp(shares) == 0 and shares.size == pd.notna(np.asarray(self._obs)).sum()
        return not (is_the_parameter and (by_count or n_values <= _MOST_GUESSES))


@dataclass(frozen=True, eq=False)
class _Layout:
    """All that a forecast's pairing with the observations depends on."""

    form: tuple[Any, ...]
    labels: Mapping[Hashable, pd.Index]

    @classmethod
    def of(cls, forecast: Forecast) -> "_Layout":
        cases, categories = labels_of(forecast), form_of(forecast).categories
        names = None if categories is None else list(categories)
        return cls(
            (forecast.kind, forecast.units, names, *cases.sizes.items()), cases.coords.indexes
        )

    def is_like(self, other: "_Layout") -> bool:
        if self.form != other.form or list(self.labels) != list(other.labels):
            return False
        return all(index.equals(other.labels[name]) for name, index in self.labels.items())


def _as_params(values: Any, name: str, most_dims: int) -> Array:
    try:
        params = np.array(values, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        params = np.empty(0)
    if not (params.size and params.ndim <= most_dims and np.isfinite(params).all()):
        raise InputError(f"{name}={values!r:.80} is invalid. Pass a list of finite numbers.")
    return params


def _as_candidates(candidates: Any, size: int) -> Array:
    rows = _as_params(candidates, "candidates", 2)
    rows = rows.reshape(len(rows), -1)
    if rows.shape[1] != size:
        raise InputError(
            f"The candidates have {rows.shape[1]} parameter(s) each, and start has {size}. "
            "Give one row for each candidate."
        )
    return rows


def _commonest(obs: Data) -> Array:
    values = pd.to_numeric(pd.Series(np.ravel(np.asarray(obs))), errors="coerce").dropna()
    return values.value_counts().index.to_numpy(dtype=float)
