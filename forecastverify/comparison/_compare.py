"""Score several forecasts on the same cases."""

from collections.abc import Mapping
from typing import Literal

import xarray as xr

from forecastverify._checks import InputError, require_choice, show_some
from forecastverify._labels.inputs import Data, as_cases
from forecastverify._labels.reduction import align_weights
from forecastverify._labels.units import units_of
from forecastverify.comparison._comparison import Comparison
from forecastverify.comparison._fairness import (
    on_atom_under,
    require_comparable,
    require_one_measure_per_case,
    warn_of_unequal_ensembles,
)
from forecastverify.comparison._union import stack_models
from forecastverify.rules import Rule
from forecastverify.rules.internal import Rules, as_named_rules
from forecastverify.scoring import ForecastLike, as_named_forecasts, score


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
    if isinstance(obs, xr.Dataset):
        raise InputError(
            f"A comparison is of one variable, but the observations have {show_some(obs)}. "
            "Select one with dataset[name], in the forecasts too."
        )
    require_comparable(models, named)
    warn_of_unequal_ensembles(models, named)

    def column(rule: Rule) -> dict[str, xr.DataArray]:
        return {
            name: score(model, obs, rule, join=join, broadcast=broadcast)
            for name, model in models.items()
        }

    columns = [column(rule) for rule in named.values()]
    scores = stack_models(dict(zip(named, columns, strict=True)))
    of_density = {name: rule for name, rule in named.items() if rule._reads_density}
    if of_density and len(models) > 1 and all(m.kind == "distribution" for m in models.values()):
        on_atom = stack_models({n: column(on_atom_under(rule)) for n, rule in of_density.items()})
        scores = require_one_measure_per_case(scores, on_atom.reindex(rule=list(named)))
    units = [next(filter(None, map(units_of, one.values())), "") for one in columns]
    if any(units):
        scores = scores.assign_coords(units=("rule", units))

    weight = xr.Variable((), 1.0)
    if weights is not None:
        one = scores.isel(model=0, rule=0, drop=True)
        one, weight = align_weights(one, as_cases(weights, "the weights"), list(one.dims), join)
        scores = scores.sel({d: one[d] for d in one.dims if one.sizes[d] < scores.sizes[d]})
    has_skill = [
        not any(rule._can_be_negative(model) for model in models.values())
        for rule in named.values()
    ]
    return Comparison(scores, weight, xr.Variable("rule", has_skill), cases)
