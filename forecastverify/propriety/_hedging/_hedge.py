"""`hedge`: check the input, search each model, and score the result."""

from typing import Any, Literal

import numpy as np

from forecastverify._checks import InputError, require_choice, require_count, show_some
from forecastverify._labels.inputs import Data
from forecastverify._laws import Law
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts import Forecast, evaluate, form_of, recipe_of, require_one_variable
from forecastverify.propriety._hedging._cases import Population
from forecastverify.propriety._hedging._result import Hedge
from forecastverify.propriety._hedging._search import find_hedge
from forecastverify.propriety._hedging._table import Observed
from forecastverify.rules import Rule
from forecastverify.rules.internal import Metric, RuleLike, as_rule, scoring_rule
from forecastverify.scoring import Forecasts, Paired, as_models, described, require_comparable


def hedge(
    forecasts: Forecasts,
    rule: RuleLike | Metric,
    obs: Data | None = None,
    *,
    weights: Data | None = None,
    cases: Literal["common", "pairwise"] = "common",
    join: Literal["left", "inner"] = "left",
    rng: int | np.random.Generator = 0,
) -> Hedge:
    """Find the distortion of real forecasts that a rule rewards, and what it does to the ranking.

    Each model is taken to believe its forecasts F. The search is for the one distortion T of all
    its cases with the largest mean of E[S(F, Y) - S(T(F), Y)], where Y follows F. Under a proper
    rule S that is never positive (Gneiting and Raftery, 2007), and nothing is found.

    Parameters
    ----------
    forecasts
        A forecast of one variable, or a dict of them. A `Point` holds no belief, and is refused.
    rule
        A rule or its name. A bare function is taken as a loss for each case, of the forecasts'
        kind; for anything else, use `scoring_rule`.
    obs
        Observations, for the table. They play no part in the search.
    weights
        Non-negative weights of the cases, for the search and the table.
    cases
        For the table: "common" keeps the cases that every model forecast. "pairwise" keeps all,
        and ranks by relative skill, as `Comparison.relative_skill` defines it.
    join
        As for `score`.
    rng
        A seed or a generator, for the draws of cases and outcomes.

    Returns
    -------
    A `Hedge`, with `.forecasts`, `.expected_gain` and `.table`. Print it for an account in words.

    Examples
    --------
    >>> def absolute(p, y):
    ...     return abs(p - y)
    >>> result = fv.hedge(fv.Binary([0.2, 0.7]), absolute)
    >>> result.forecasts.probability.values, round(float(result.expected_gain), 6)
    (array([0., 1.]), 0.12)
    >>> float(fv.hedge(fv.Binary([0.2, 0.7]), "brier").expected_gain)
    0.0
    """
    require_choice("cases", cases, ("common", "pairwise"))
    require_choice("join", join, ("left", "inner"))
    if not isinstance(rng, np.random.Generator):
        require_count("rng", rng, least=0)
    models = as_models(forecasts)
    for name, model in models.items():
        _require_belief(model, described(name))
    rule = _as_rule(rule, list(models.values()))
    named = {described(name): model for name, model in models.items()}
    require_comparable(named, [rule], ranked=obs is not None)
    if weights is not None and not rule.traits.per_case:
        raise InputError(
            f"The rule {rule.name!r} scores a whole sample and cannot use weights. Leave them out."
        )
    observed = shared = None
    if obs is not None:
        observed = Observed(Paired.of_each(models, obs, join=join), rule, weights, join)
        shared = observed.shared(cases)

    # Every model has the same seed, so that its result does not depend on the others.
    seed = rng.integers(2**63) if isinstance(rng, np.random.Generator) else rng
    findings = {}
    for name, model in models.items():
        with np.errstate(all="ignore"):
            population = Population(model, rule, _floor_of(model), weights, join)
            findings[name] = find_hedge(model, population, rule, np.random.default_rng(seed))
    if all(np.isnan(finding.gain.value) for finding in findings.values()):
        raise InputError(
            f"No case has a finite expected loss under {rule.name!r}. Check that the forecasts "
            "are not all missing, and have the spread and the levels that the rule needs."
        )
    table = None
    if observed is not None and obs is not None:
        hedged = {name: finding.forecast for name, finding in findings.items()}
        table = observed.table(Paired.of_each(hedged, obs, join=join), shared)
    return Hedge(rule, findings, table)


def _as_rule(rule: Any, models: list[Forecast]) -> Rule:
    try:
        return as_rule(rule)
    except InputError:
        # A built-in rule that still lacks its options is a function too.
        if not callable(rule) or getattr(rule, "__module__", "").startswith("forecastverify."):
            raise
    if len(kinds := sorted({model.kind for model in models})) > 1:
        raise InputError(
            f"The forecasts are of the kinds {show_some(kinds)}, so it is not known what the "
            "function takes. Wrap it: scoring_rule(function, kind=...)."
        )
    return scoring_rule(rule, kind=kinds[0])


def _require_belief(forecast: Forecast, owner: str) -> None:
    require_one_variable(forecast)
    levels = form_of(forecast).levels
    if forecast.kind == "point" or (levels is not None and len(levels) < 2):
        raise InputError(
            f"Hedging needs a belief about what may happen, and {owner} is one value for each "
            "case. Give it a spread, as in Normal(values, scale), or leave it out."
        )
    if levels is not None and (count := int(evaluate(_crosses, recipe_of(forecast)).sum())):
        raise InputError(
            f"In {count} case(s) the quantiles of {owner} cross, so no belief has them. "
            'Pass crossing="sort" to Quantiles.'
        )


def _crosses(law: Law) -> Array:
    values = law.stated_quantiles()[0]
    return np.asarray((values < np.fmax.accumulate(values, axis=-1)).any(axis=-1))


def _floor_of(forecast: Forecast) -> float:
    """Members or quantiles that are never negative are taken for amounts, and stay so."""
    values = form_of(forecast).values
    return 0.0 if values is not None and not (values < 0).any() else -np.inf
