"""Expected losses under a known truth, by exact sums or quadrature."""

from collections.abc import Callable, Hashable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import InputError, require_flag, show
from forecastverify._labels.alignment import align, align_parts
from forecastverify._labels.blocks import Operand
from forecastverify._laws import Law, trusted
from forecastverify._numerics.arrays import Array, stack_in_front
from forecastverify._numerics.quadrature import Integral
from forecastverify.forecasts import Forecast, as_forecast, evaluate
from forecastverify.rules import Rule
from forecastverify.rules.internal import (
    Rules,
    RuleWithOptions,
    as_named_rules,
    bind,
    is_several,
    require_fit,
    require_one_measure,
)
from forecastverify.scoring._score import labelled_by

ForecastLike: TypeAlias = Forecast | xr.Dataset
Forecasts: TypeAlias = ForecastLike | Mapping[str, ForecastLike]


def expected_score(
    forecast: Forecasts, truth: ForecastLike, rule: Rules, *, broadcast: bool = False
) -> xr.DataArray:
    """The mean loss that a forecast would get if outcomes followed `truth`.

    Nothing is sampled: discrete truths are summed over, and continuous ones integrated to a
    relative error of 1e-8 or better, with an `AccuracyWarning` otherwise.

    Parameters
    ----------
    forecast
        A forecast, or a dict of them, which adds the dimension `model`.
    truth
        Any forecast that is a whole distribution, matched to `forecast` by label.
    rule
        A rule, or a list or dict of them, which adds the dimension `rule`.
    broadcast
        Allow each side a dimension that the other lacks, and take every pair.

    Examples
    --------
    >>> round(float(fv.expected_score(fv.Normal(3, 4), fv.Gamma(3, 1), "crps")), 6)
    1.215091
    """
    return _tabulate(_expected, forecast, truth, rule, broadcast)


def divergence(
    forecast: Forecasts, truth: ForecastLike, rule: Rules, *, broadcast: bool = False
) -> xr.DataArray:
    """How far a forecast's expected loss exceeds that of reporting the truth.

    A proper rule makes it negative only by rounding, or for a fair ensemble, whose score is an
    estimate. Under `log` it is the Kullback-Leibler divergence.
    Quantiles are set against the truth's quantiles at the same levels. The arguments
    are those of `expected_score`.

    Examples
    --------
    >>> round(float(fv.divergence(fv.Normal(1, 1), fv.Normal(0, 1), "log")), 6)
    0.5
    """
    return _tabulate(_excess, forecast, truth, rule, broadcast)


def honest_score(forecast: Forecasts, truth: ForecastLike, rule: Rules) -> xr.DataArray:
    """The expected loss of the truth, reported in the form that each forecast has."""
    return _tabulate(_honest, forecast, truth, rule, broadcast=False)


def expected_loss(rule: Rule, forecast: Law, truth: Law) -> Integral:
    """The expected loss of a block of cases, with its error."""
    integral = truth.integrate(
        lambda y: rule._score(forecast, truth.as_stored(y)), rule._breaks(forecast)
    )
    absent = forecast.missing() | truth.missing() | rule._missing()
    infinite = rule._is_infinite(forecast, truth)
    if (np.isnan(integral.value) & ~(absent | infinite | forecast.incomplete())).any():
        raise InputError(
            f"The expected loss under {rule.name!r} is undefined: the loss reaches both +inf and "
            "-inf. Use a bounded rule, or distributions with a positive spread."
        )
    return Integral(
        np.where(absent, np.nan, np.where(infinite, np.inf, integral.value)),
        np.where(infinite, 0.0, integral.error),
        integral.magnitude,
    )


def as_truth(truth: ForecastLike) -> Forecast:
    truth = as_forecast(truth, "the truth")
    if truth.kind == "quantiles":
        raise InputError(
            f"The truth must be a whole distribution, but is of kind {truth.kind!r}. "
            "Use .interpolate(), or a family such as Normal."
        )
    return truth


def as_named_forecasts(forecasts: Mapping[str, ForecastLike]) -> dict[str, Forecast]:
    if not isinstance(forecasts, Mapping) or isinstance(forecasts, xr.Dataset) or not forecasts:
        raise InputError(
            f"Expected forecasts by name, but got {forecasts!r:.80}. "
            'Pass a dict with at least one, such as {"model": Normal(0, 1)}.'
        )
    return {name: as_forecast(one, f"the forecast {show(name)}") for name, one in forecasts.items()}


def require_per_case(rule: Rule) -> None:
    if not rule._per_case:
        raise InputError(
            f"The rule {rule.name!r} scores a whole sample, so a single case has no expected loss "
            "under it. Use a rule with per_case=True, or score() with dim=."
        )


def _tabulate(
    measure: Callable[[Rule, Forecast, Forecast], xr.DataArray],
    forecast: Forecasts,
    truth: ForecastLike,
    rule: Rules,
    broadcast: bool,
) -> xr.DataArray:
    require_flag("broadcast", broadcast)
    truth, rules = as_truth(truth), as_named_rules(rule)
    by_model = isinstance(forecast, Mapping) and not isinstance(forecast, xr.Dataset)
    models = as_named_forecasts(forecast) if by_model else {"": as_forecast(forecast)}  # type: ignore[arg-type]
    owners = {name: f"the forecast {show(name)}" if by_model else "the forecast" for name in models}
    for one in rules.values():
        require_per_case(one)
        for name, model in models.items():
            require_fit(one, model, owners[name])
        require_one_measure(one, {owners[name]: model for name, model in models.items()})

    def row(model: Forecast, owner: str) -> xr.DataArray:
        outcomes = model._as_truth(truth)
        model._refuse_core_dims(outcomes.sizes, "the truth")
        outcomes._refuse_core_dims(model.sizes, owner)
        keep, take = align(
            model._cases_and_components(owner),
            outcomes._cases_and_components("the truth"),
            broadcast=broadcast,
        )
        model, outcomes = model._map_arrays(keep), outcomes._map_arrays(take)
        cells = {
            name: labelled_by(one, measure(one, model, outcomes), model.units or truth.units)
            for name, one in rules.items()
        }
        return _stack(cells, "rule") if is_several(rule) else cells.popitem()[1]

    rows = {name: row(model, owners[name]) for name, model in models.items()}
    return _stack(rows, "model") if by_model else rows[""]


def _stack(arrays: Mapping[str, xr.DataArray], dim: Hashable) -> xr.DataArray:
    if any(dim in array.dims or dim in array.coords for array in arrays.values()):
        raise InputError(f"The result needs the name {dim!r}, which the data use. Rename theirs.")
    takes = align_parts({show(name): [Operand(array)] for name, array in arrays.items()})
    aligned = [take(array) for take, array in zip(takes, arrays.values(), strict=True)]
    stacked = xr.concat(
        xr.broadcast(*aligned),
        pd.Index(list(arrays), name=dim, dtype=object, tupleize_cols=False),
        coords="minimal",
        compat="override",
        join="exact",
    )
    first = aligned[0]
    alike = all(array.name == first.name and array.attrs == first.attrs for array in aligned)
    stacked.name, stacked.attrs = (first.name, first.attrs) if alike else ("score", {})
    return stacked


def _expected(rule: Rule, forecast: Forecast, truth: Forecast) -> xr.DataArray:
    return _evaluate(_expected_value, rule, forecast, truth)


def _honest(rule: Rule, forecast: Forecast, truth: Forecast) -> xr.DataArray:
    return _expected(rule, _honest_report(rule, forecast, truth), truth)


def _excess(rule: Rule, forecast: Forecast, truth: Forecast) -> xr.DataArray:
    return _evaluate(_excess_value, rule, forecast, _honest_report(rule, forecast, truth), truth)


def _evaluate(function: Callable[..., Array], rule: Rule, *forecasts: Forecast) -> xr.DataArray:
    recipes = [forecast._recipe() for forecast in forecasts]
    bound = bind(rule, recipes, forecasts[0].units or forecasts[-1].units)
    return evaluate(function, *recipes, bound, undivided=rule._runs_user_code)


def _honest_report(rule: Rule, forecast: Forecast, truth: Forecast) -> Forecast:
    report = forecast._honest_report(truth)
    require_fit(rule, report, "the truth, which is scored too,")
    require_one_measure(rule, {"the forecast": forecast, "the truth": report})
    return report


def _expected_value(forecast: Law, truth: Law, rule: Rule) -> Array:
    return trusted(expected_loss(rule, forecast, truth))


def _excess_value(forecast: Law, honest: Law, truth: Law, rule: Rule) -> Array:
    if (
        rule._reads_density
        and truth.kind == "distribution"
        and not isinstance(rule, RuleWithOptions)
    ):
        _refuse_unshared_mass(rule, forecast, truth)
    loss, least = (_expected_value(report, truth, rule) for report in (forecast, honest))
    if (np.isinf(loss) & (loss == least)).any():
        raise InputError(
            f"Under {rule.name!r} the forecast and the truth both have an infinite expected loss, "
            "so the difference is undefined. Use a rule that is finite for this truth."
        )
    return loss - least


def _refuse_unshared_mass(rule: Rule, forecast: Law, truth: Law) -> None:
    marks = stack_in_front(truth.landmarks(), max(len(forecast.shape), len(truth.shape)))
    unshared = (truth.mass(marks) > 0) & (forecast.log_mass(marks) == -np.inf)
    unshared &= forecast.logpdf(marks) > -np.inf
    if unshared.any():
        place = np.broadcast_to(marks, unshared.shape)[unshared][0]
        raise InputError(
            f"The truth has a point mass at {show(place)}"
            f", where the forecast has a density, and {rule.name!r} cannot compare the two. "
            "Censor the forecast there too, or use a rule such as 'crps'."
        )
