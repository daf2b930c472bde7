"""The report with the lowest expected loss."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from forecastverify._checks import AccuracyWarning, InputError, warn
from forecastverify._laws import Law, PointLaw, QuantileLaw
from forecastverify._numerics.arrays import Array
from forecastverify._numerics.optimise import is_better, minimise, minimise_on_simplex
from forecastverify.forecasts import (
    Binary,
    Categorical,
    Forecast,
    MixtureParameters,
    Point,
    Quantiles,
    Simplex,
    centre_and_spread,
    combine,
    each_case,
    expectation,
    form_of,
    from_dataset,
    law_of,
    require_numbers,
    taken_as_exact,
    variables_of,
)
from forecastverify.rules import Rule
from forecastverify.rules.internal import (
    WITH_CATEGORIES,
    RuleLike,
    as_rule,
    expected_loss,
    losses_of,
    require_fit,
    require_per_case,
    require_units,
    rule_for,
)
from forecastverify.scoring._expected import as_truth
from forecastverify.scoring._models import ForecastLike

_CALLS_PER_PARAMETER = 1500
_MOST_SIMPLEX_STEPS = 3000


def best_forecast(
    rule: RuleLike, truth: ForecastLike, *, family: type[Forecast] | Forecast | None = None
) -> Forecast:
    """The report with the lowest expected loss under `truth`, found numerically.

    A strictly proper rule gives the truth back, if the family holds it. Where reports tie, the
    truth is preferred. Where ever narrower reports keep winning, a very narrow one is returned.
    The search is local, from several starts, and is run once for each case of `truth`.

    Parameters
    ----------
    family
        Where to search: a class (`Point`, `Normal`, ...), or a forecast of one case to start from,
        which is how to give the levels of `Quantiles` or the components of a `Mixture`. By
        default, the truth's own family, or `Point` or `Quantiles` if the rule takes only those.

    Examples
    --------
    >>> fv.best_forecast("linear", fv.Binary(0.7))
    Binary(probability=1)
    >>> round(float(fv.best_forecast("log", fv.Gamma(3, 1), family=fv.Normal).scale) ** 2, 5)
    3.0
    """
    rule, truth = as_rule(rule), as_truth(truth)
    if variables := variables_of(truth):
        return combine(
            {
                name: best_forecast(rule_for(rule, name), one, family=family)
                for name, one in variables.items()
            }
        )
    require_per_case(rule)
    require_units(rule, truth.units)
    if family is None and rule.kinds == {"point"}:
        family = Point
    elif family is None and rule.kinds == {"quantiles"}:
        family = Quantiles
    if isinstance(family, Forecast) and (family.dims or law_of(family).missing()):
        raise InputError(
            f"family= is {family!r}. Pass a class, or a forecast of one case with nothing missing."
        )
    if not truth.dims:
        return _best_of_one(rule, truth, family)
    return _case_by_case(truth, lambda case: _best_of_one(rule, case, family))


def _case_by_case(truth: Forecast, solve: Callable[[Forecast], Forecast]) -> Forecast:
    sizes, cases = truth.sizes, each_case(truth)
    solved = [None if law_of(one).missing() else solve(one).to_dataset() for one in cases]
    template = next((dataset for dataset in solved if dataset is not None), None)
    if template is None:
        raise InputError("Every case of the truth is missing. Pass at least one that is not.")
    stored = template.copy()
    for name, array in template.data_vars.items():
        values = [array * np.nan if one is None else one[name] for one in solved]
        stacked = np.reshape(values, (*sizes.values(), *array.shape))
        stored[name] = xr.Variable((*sizes, *array.dims), stacked, array.attrs)
    return from_dataset(stored.assign_coords(truth.coords))


def _best_of_one(rule: Rule, truth: Forecast, family: Any) -> Forecast:
    if law_of(truth).missing():
        raise InputError(f"The truth is missing: {truth!r}. Pass one without NaN.")
    family = truth if family is None or family is type(truth) else family
    if getattr(family, "kind", None) not in ("binary", "categorical", "point", "quantiles"):
        MixtureParameters.require_searchable(family)
    require_fit(rule, family, "the family searched")
    with np.errstate(all="ignore"):
        if family.kind in WITH_CATEGORIES:
            best, converged = _best_probabilities(rule, truth, family)
        else:
            require_numbers(truth)
            search = {"point": _best_point, "quantiles": _best_quantiles}.get(
                family.kind, _best_density
            )
            best, converged = search(rule, law_of(truth), family)
    if not converged:
        warn(f"The search stopped at {best!r} while the loss was still falling.", AccuracyWarning)
    return best


def _best_probabilities(rule: Rule, truth: Forecast, family: Any) -> tuple[Forecast, bool]:
    if not isinstance(family, Forecast):
        family = Binary(0.5) if family.kind == "binary" else Categorical([0.5, 0.5], ordered=True)
    simplex = Simplex(taken_as_exact(family))
    honest, outcomes = simplex.row(truth), simplex.outcomes
    possible = np.where(honest > 0, outcomes, np.nan)

    def losses(rows: Array) -> Array:
        return expectation(honest, losses_of(rule, simplex.law(rows[:, None]), possible))

    size = len(honest)
    scattered = np.random.default_rng(0).dirichlet(np.ones(size), 200)
    starts = np.vstack([honest, np.eye(size), np.full(size, 1 / size), scattered])
    found = minimise_on_simplex(losses, starts, _MOST_SIMPLEX_STEPS)
    return simplex.forecast(found.point), found.converged


def _descend(
    rule: Rule,
    truth: Law,
    starts: list[Any],
    size: int,
    step: Callable[[Any, Array], Any],
    law: Callable[[Any], Law],
) -> tuple[Any, bool]:
    """Minimise from the best start, or the first on a tie; `step` moves a report by a vector."""

    def loss(report: Any) -> float:
        value = float(expected_loss(rule, law(report), truth).value)
        return np.inf if np.isnan(value) else value  # the step left the family's domain

    start, least = starts[0], loss(starts[0])
    for other in starts[1:]:
        if is_better(value := loss(other), least):
            start, least = other, value
    if least == np.inf:
        raise InputError(
            f"Every report tried has an infinite expected loss under {rule.name!r}. "
            "Choose a family that allows all the outcomes that the truth allows."
        )
    found = minimise(lambda x: loss(step(start, x)), size, _CALLS_PER_PARAMETER * size)
    return step(start, found.point), found.converged


def _best_point(rule: Rule, truth: Law, family: Any) -> tuple[Forecast, bool]:
    centre, spread = centre_and_spread(truth)
    # A loss such as zero-one is flat between the atoms, so each of them is a start.
    spots = np.unique(np.append(truth.landmarks(), truth.quantile(np.linspace(0.05, 0.95, 10))))
    starts = [np.array(x) for x in np.hstack([truth.mean(), centre, spots]) if np.isfinite(x)]
    best, converged = _descend(
        rule, truth, starts, 1, lambda x, move: np.array(x + spread * move[0]), PointLaw.at
    )
    return Point(best), converged


def _best_quantiles(rule: Rule, truth: Law, family: Any) -> tuple[Forecast, bool]:
    levels = form_of(family).levels if isinstance(family, Forecast) else rule.traits.levels
    if levels is None:
        raise InputError(
            f"The rule {rule.name!r} does not say at which levels to report. Give them in a "
            "forecast to start from: family=Quantiles({0.1: 0, 0.5: 0, 0.9: 0})."
        )
    levels = np.sort(levels)
    centre, spread = centre_and_spread(truth)
    best, converged = _descend(
        rule,
        truth,
        [truth.quantile(levels), np.full(len(levels), centre)],
        len(levels),
        lambda values, move: np.sort(values + spread * move),
        lambda values: QuantileLaw(values, levels),
    )
    return Quantiles(best, levels=levels), converged


def _best_density(rule: Rule, truth: Law, family: Any) -> tuple[Forecast, bool]:
    centre, spread = centre_and_spread(truth)
    if isinstance(family, Forecast):
        given = MixtureParameters.of(family)
        starts = [given, _moved_to(given.off_the_bounds(spread), centre, spread)]
    else:
        typical = MixtureParameters.typical_of(family)
        starts = [_moved_to(one, centre, spread) for one in typical]
    best, converged = _descend(
        rule,
        truth,
        starts,
        len(starts[0].roles),
        lambda mixture, move: mixture.stepped(move, spread),
        MixtureParameters.law,
    )
    return best.forecast(), converged


def _moved_to(mixture: MixtureParameters, centre: float, spread: float) -> MixtureParameters:
    own_centre, own_spread = centre_and_spread(mixture.law())
    if "location" not in mixture.roles:
        return mixture.rescaled(0.0, centre / own_centre if centre > 0 < own_centre else 1.0)
    return mixture.rescaled(centre - own_centre * spread / own_spread, spread / own_spread)
