"""Refuse, or warn of, comparisons whose numbers would not mean the same for every model."""

from itertools import pairwise

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import InputError, show, show_some, warn
from forecastverify._labels.matching import find_labels
from forecastverify._labels.units import require_same_units
from forecastverify._labels.validation import refuse_together
from forecastverify._laws import Law
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts import Ensemble, Forecast, Quantiles
from forecastverify.rules import Rule, brier, crps, energy, log, threshold_weighted
from forecastverify.rules.internal import (
    WITH_CATEGORIES,
    RuleWithOptions,
    require_fit,
    require_one_measure,
)


def require_comparable(models: dict[str, Forecast], rules: dict[str, Rule]) -> None:
    for what, names in (("models", models), ("rules", rules)):
        if not any(all(isinstance(name, kind) for name in names) for kind in (str, int | float)):
            raise InputError(f"The {what} are named {show_some(names)}. Name them all with text.")
    described = {f"the forecast {show(name)}": model for name, model in models.items()}
    for model in models.values():
        model._recipe()  # refuses an ensemble of a Dataset
    require_same_units({name: model.units for name, model in described.items()})
    _require_same_components(described)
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


class _OnAtom(Rule):
    """Whether the observed value has a probability of its own, as at a censored bound."""

    name = "on an atom"
    kinds = frozenset({"distribution"})
    propriety = "improper"

    def _loss(self, forecast: Law, y: Array) -> Array:
        return forecast.log_mass(y) > -np.inf


def on_atom_under(rule: Rule) -> Rule:
    """For a rule that reads a density, a rule that is 1 where it reads a point mass instead."""
    if not isinstance(rule, RuleWithOptions):
        return _OnAtom()
    # The only options of such rules are the bounds of a region, outside which all is a mass.
    above, below = (option.array for option in rule._options)
    return threshold_weighted(on_atom_under(rule._inner or log), above, below)


def require_one_measure_per_case(scores: xr.DataArray, on_atom: xr.DataArray) -> xr.DataArray:
    finite = abs(scores) < np.inf
    clash = (finite & (on_atom == 1)) & (finite & (on_atom == 0)).any("model")
    return refuse_together(
        [scores, clash],
        lambda _, clashes: clashes == 1,
        "The score of a point mass cannot be compared with another model's of a density",
        "Censor all the forecasts alike, or use a rule such as 'crps'.",
    )


def _require_same_components(models: dict[str, Forecast]) -> None:
    """A distance between longer vectors is larger, whatever the skill."""
    components = {
        name: model._recipe().operands[0].array.get_index(dim)
        for name, model in models.items()
        for dim in model._outcome_dims()
    }
    for (first, ours), (second, theirs) in pairwise(components.items()):
        labelled = not any(isinstance(index, pd.RangeIndex) for index in (ours, theirs))
        if len(ours) != len(theirs) or (labelled and (find_labels(ours, theirs) < 0).any()):
            raise InputError(
                f"The vectors have the components {show_some(ours)} in {first} but "
                f"{show_some(theirs)} in {second}. Keep the shared ones with .sel()."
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


def warn_of_unequal_ensembles(models: dict[str, Forecast], rules: dict[str, Rule]) -> None:
    ensembles = {name: model for name, model in models.items() if isinstance(model, Ensemble)}
    if len(ensembles) < 2:
        return
    unfair = [name for name, rule in rules.items() if not _has_fair_form(rule)]
    if all_fair := all(ensemble.fair for ensemble in ensembles.values()):
        remedy = f"fair=True does not correct {show_some(unfair)}: select equally many members."
    else:
        remedy = "To compare the distributions, pass fair=True to each Ensemble."
    if all_fair and not unfair:
        return
    sizes = {
        name: "fair=True" if ensemble.fair and not all_fair else f"{_usual_size(ensemble)} members"
        for name, ensemble in ensembles.items()
    }
    if len(set(sizes.values())) > 1:
        listed = ", ".join(f"{show(name)} has {size}" for name, size in sizes.items())
        warn(
            f"The ensembles are not on equal terms: {listed}. Fewer members score worse even from "
            f"the same distribution. {remedy}"
        )


def _has_fair_form(rule: Rule) -> bool:
    if isinstance(rule, RuleWithOptions):
        return rule._inner is None or _has_fair_form(rule._inner)
    return rule in (crps, energy)


def _usual_size(ensemble: Ensemble) -> int:
    """Ensembles that were stored together are padded with NaN, which lazy data do not show."""
    members = ensemble._recipe().operands[0].array
    if members.chunks is not None:
        return members.sizes[ensemble.member_dim]
    sizes = members.count(ensemble.member_dim).to_numpy()
    return int(np.bincount(sizes[sizes > 0], minlength=1).argmax())
