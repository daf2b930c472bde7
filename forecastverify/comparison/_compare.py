"""Score several forecasts on the same cases."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import xarray as xr

from forecastverify._labels.errors import InputError, require_choice, show, show_some, warn
from forecastverify._labels.inputs import Data, as_cases
from forecastverify._labels.reduction import _align_weights
from forecastverify._labels.units import require_same_units, units_of
from forecastverify.comparison._comparison import Comparison
from forecastverify.comparison._union import stack_models
from forecastverify.forecasts._base import Forecast
from forecastverify.forecasts._ensemble import Ensemble
from forecastverify.forecasts._quantiles import Quantiles
from forecastverify.rules._base import WITH_CATEGORIES, Rule
from forecastverify.rules._category import brier
from forecastverify.rules._lookup import Rules, as_named_rules, require_fit, require_one_measure
from forecastverify.scoring._expected import ForecastLike, as_named_forecasts
from forecastverify.scoring._score import score


def compare(
    forecasts: Mapping[str, ForecastLike],
    obs: Data,
    rules: Rules,
    *,
    weights: Data | None = None,
    cases: Literal["common", "pairwise"] = "common",
    join: Literal["left", "inner"] = "left",
    broadcast: bool = False,
) -> Comparison:
    """Score forecasts of any kinds against the same observations, for tables, tests and plots.

    Parameters
    ----------
    forecasts
        Forecasts by name. A label that one of them lacks is a missing forecast, like a NaN.
    obs
        Observations, matched to each forecast by label.
    rules
        A rule, or a list or dict of them.
    weights
        Non-negative weights of the cases, for every mean and test.
    cases
        "common" keeps the cases that every model forecast, and logs how many that drops.
        "pairwise" keeps all, and each comparison of two models uses those that they share.
    join, broadcast
        As for `score`.

    Examples
    --------
    >>> models = {"sharp": fv.Normal([1, 2, 4], 0.5), "members": fv.Ensemble([0, 2, 5])}
    >>> fv.compare(models, [1.5, 2.0, 3.0], "crps")
    Comparison of 2 models on their common cases (case: 3). Lower is better.
               crps  n
    sharp    0.3815  3
    members  0.7222  3
    """
    require_choice("cases", cases, ("common", "pairwise"))
    models, named = as_named_forecasts(forecasts), as_named_rules(rules)
    observed = as_cases(obs, "the observations")
    _require_comparable(models, named)
    _warn_of_unequal_ensembles(models)

    columns = [
        {
            name: score(model, observed, rule, join=join, broadcast=broadcast)
            for name, model in models.items()
        }
        for rule in named.values()
    ]
    scores = stack_models(dict(zip(named, columns, strict=True)))
    units = [next(filter(None, map(units_of, column.values())), "") for column in columns]
    if any(units):
        scores = scores.assign_coords(units=("rule", units))

    weight = xr.Variable((), 1.0)
    if weights is not None:
        one = scores.isel(model=0, rule=0, drop=True)
        _, weight = _align_weights(one, as_cases(weights, "the weights"), list(one.dims), "left")
    has_skill = [
        not any(rule._can_be_negative(model) for model in models.values())
        for rule in named.values()
    ]
    return Comparison(scores, weight, xr.Variable("rule", has_skill), cases)


def _require_comparable(models: dict[str, Forecast], rules: dict[str, Rule]) -> None:
    for what, names in (("models", models), ("rules", rules)):
        if not any(all(isinstance(name, kind) for name in names) for kind in (str, int | float)):
            raise InputError(f"The {what} are named {show_some(names)}. Name them all with text.")
    described = {f"the forecast {show(name)}": model for name, model in models.items()}
    for model in models.values():
        model._recipe()  # refuses an ensemble of a Dataset
    require_same_units({name: model.units for name, model in described.items()})
    for rule in rules.values():
        if not rule._per_case:
            raise InputError(
                f"The rule {rule.name!r} scores a whole sample, and a comparison needs a score "
                "for each case. Use score(forecast, obs, rule, dim=...) for each model."
            )
        for name, model in described.items():
            require_fit(rule, model, name)
        require_one_measure(rule, described)
        if rule.kinds == {"quantiles"}:
            _require_same_levels(rule, described)
        if rule is brier and {model.kind for model in models.values()} >= WITH_CATEGORIES:
            raise InputError(
                "The Brier score of a Categorical sums over its categories, so it is twice that "
                "of the same forecast as a Binary. Give all the models as one of the two."
            )


def _require_same_levels(rule: Rule, models: dict[str, Forecast]) -> None:
    (first, ours), *others = (
        (name, model.levels) for name, model in models.items() if isinstance(model, Quantiles)
    )
    for name, theirs in others:
        if len(ours) != len(theirs) or not np.allclose(ours, theirs, rtol=1e-6, atol=0):
            raise InputError(
                f"The rule {rule.name!r} depends on the levels, which are {show_some(ours, 25)} in "
                f"{first} but {show_some(theirs, 25)} in {name}. Keep the shared ones with .sel()."
            )


def _warn_of_unequal_ensembles(models: dict[str, Forecast]) -> None:
    ensembles = {name: model for name, model in models.items() if isinstance(model, Ensemble)}
    if len(ensembles) < 2:
        return
    sizes = {
        name: "fair=True" if ensemble.fair else f"{_usual_size(ensemble)} members"
        for name, ensemble in ensembles.items()
    }
    if len(set(sizes.values())) > 1:
        listed = ", ".join(f"{show(name)} has {size}" for name, size in sizes.items())
        warn(
            f"The ensembles are not on equal terms: {listed}. Fewer members score worse even from "
            "the same distribution. To compare the distributions, pass fair=True to each Ensemble."
        )


def _usual_size(ensemble: Ensemble) -> int:
    """Ensembles that were stored together are padded with NaN, which lazy data do not show."""
    members = ensemble._recipe().operands[0].array
    if members.chunks is not None:
        return members.sizes[ensemble.member_dim]
    sizes = members.count(ensemble.member_dim).to_numpy()
    return int(np.bincount(sizes[sizes > 0], minlength=1).argmax())
