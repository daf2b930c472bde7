"""Model averaging."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from forecastverify._checks import InputError, show, show_some, warn
from forecastverify._labels.alignment import OBSERVATIONS, Cases, align_parts
from forecastverify._labels.blocks import Operand
from forecastverify._labels.inputs import Data
from forecastverify._labels.units import require_same_units
from forecastverify._laws import CONVERSIONS
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts import (
    Binary,
    Categorical,
    Ensemble,
    Forecast,
    Mixture,
    Point,
    as_shares,
    combine,
    form_of,
    rearranged,
    recipe_of,
    taken_as_exact,
)
from forecastverify.risk._fit import fit
from forecastverify.rules.internal import RuleLike
from forecastverify.scoring import (
    ForecastLike,
    Paired,
    as_named_forecasts,
    order_in_doubt,
    split_models,
)


@dataclass(frozen=True, eq=False)
class Pool:
    """The result of `fit_pool`. Call it with new forecasts by the same models to pool those.

    `weights` is a dict by model, and the other attributes are those of a `Fit`.
    """

    weights: dict[str, float]
    forecast: Forecast = field(repr=False)
    risk: float
    converged: bool

    def __call__(self, forecasts: Mapping[str, ForecastLike]) -> Forecast:
        return linear_pool(forecasts, self.weights)


def linear_pool(
    forecasts: Mapping[str, ForecastLike],
    weights: Mapping[str, float] | Sequence[float] | None = None,
) -> Forecast:
    """The weighted mean of the probabilities of several forecasts of one kind.

    Distributions, counts, ensembles, binary and categorical forecasts give one of the same kind,
    and points give an ensemble. An ensemble's share does not depend on its size. A case is
    missing if a forecast of positive weight lacks it.

    Parameters
    ----------
    forecasts
        Forecasts by name, with the same labels in any order.
    weights
        A number for each, by name or in order. They sum to 1, and are equal by default.

    Examples
    --------
    >>> fv.risk.linear_pool({"a": fv.Binary(0.25), "b": fv.Binary(0.75)}, {"a": 0.75, "b": 0.25})
    Binary(probability=0.375)
    """
    models = as_named_forecasts(forecasts)
    if isinstance(weights, Mapping):
        if set(weights) != set(models):
            raise InputError(
                f"The weights are for {show_some(weights)}, but the forecasts are "
                f"{show_some(models)}. Give one weight for each forecast."
            )
        weights = [weights[name] for name in models]
    elif hasattr(weights, "to_numpy") or np.ndim(weights) > 1:  # type: ignore[arg-type]
        raise InputError(
            f"Cannot tell whose the weights {weights!r:.80} are. Pass a dict of numbers by name."
        )
    shares = as_shares(weights, "model", len(models)).to_numpy().astype(float)
    shares /= shares.sum()
    variables = split_models(models)
    if variables is None:
        return _pooler(models)(shares)
    if uneven := [name for name, own in variables.items() if len(own) < len(models)]:
        raise InputError(
            f"Not every forecast has the variables {show_some(uneven)}. Keep the shared ones, "
            "with .sel(variable=[...])."
        )
    return combine({name: _pooler(own)(shares) for name, own in variables.items()})


def fit_pool(
    forecasts: Mapping[str, ForecastLike], obs: Data, rule: RuleLike, *, weights: Data | None = None
) -> Pool:
    """The `linear_pool` with the least mean loss, over the cases that all the models forecast.

    The forecasts should be out of sample, or the one that overfits most gets the most weight.
    `weights` are those of the cases.

    Examples
    --------
    >>> pool = fv.risk.fit_pool({"no": fv.Binary(0), "yes": fv.Binary(1)}, [0, 1, 1, 1], "brier")
    >>> round(pool.weights["yes"], 4)
    0.75
    """
    models = as_named_forecasts(forecasts)
    if len(models) < 2:
        raise InputError(f"There is only {show_some(models)} to pool. Pass at least two forecasts.")
    pooled = _pooler(models)

    def shares(roots: Array) -> Array:
        squares = roots**2 + 1e-100  # never quite 0, so that the cases stay the same
        return squares / squares.sum()

    best = fit(lambda p: pooled(shares(p)), np.ones(len(models)), obs, rule, weights=weights)
    observed = Cases.of(OBSERVATIONS, [Operand(Paired.of(best.forecast, obs).obs)])
    if problem := order_in_doubt(models, observed):
        warn(f"{problem} They were taken in the order of the pooled forecast.")
    found = dict(zip(models, shares(best.params).tolist(), strict=True))
    return Pool(found, best.forecast, best.risk, best.converged)


def _pooler(models: dict[str, Forecast]) -> Callable[[Array], Forecast]:
    """Check and align the forecasts once, for any number of weightings."""
    named = {f"the forecast {show(name)}": model for name, model in models.items()}
    kinds = [model.kind for model in models.values()]
    if len(set(kinds)) > 1 or kinds[0] not in _BY_KIND:
        hints = (CONVERSIONS.get(kind, "") for kind in ("quantiles", "ensemble") if kind in kinds)
        raise InputError(
            f"Cannot pool forecasts of kind {show_some(kinds)}. Give them all as one of "
            f"{show_some(_BY_KIND, 12)}. {' '.join(hints)}".strip()
        )
    require_same_units({name: model.units for name, model in named.items()})
    for name, model in named.items():
        if form_of(model).fair:
            raise InputError(
                f"A pool is not a random sample, so it has no fair score, but {name} asks for "
                "one. Build it without fair=True or n_members=."
            )
    takes = align_parts({name: recipe_of(model).operands for name, model in named.items()})
    parts = [rearranged(model, take) for model, take in zip(named.values(), takes, strict=True)]

    def pooled(shares: Array) -> Forecast:
        used = np.flatnonzero(shares)
        return _BY_KIND[kinds[0]]([parts[index] for index in used], shares[used])

    return pooled


def _averaged(arrays: list[xr.DataArray], shares: Array) -> xr.DataArray:
    terms = [array.astype(float) * share for share, array in zip(shares, arrays, strict=True)]
    return sum(terms[1:], terms[0]).clip(max=1.0)


def _of_events(parts: list[Binary], shares: Array) -> Forecast:
    return Binary(_averaged([part.probability for part in parts], shares))


def _of_categories(parts: list[Categorical], shares: Array) -> Forecast:
    first, tables = parts[0], []
    for part in parts:
        ours, theirs = (list(one.categories) for one in (first, part))
        if part.ordered != first.ordered or (
            ours != theirs if first.ordered else set(ours) != set(theirs)
        ):
            raise InputError(
                f"Cannot pool the categories {show_some(ours, 12)} (ordered={first.ordered}) with "
                f"{show_some(theirs, 12)} (ordered={part.ordered}). Label and order them alike."
            )
        # Rounding that each sum was allowed could not be recognised as such in their mean.
        table = taken_as_exact(part).probabilities.assign_coords({part.category_dim: theirs})
        tables.append(table.rename({part.category_dim: first.category_dim}))
    tables = [table.sel({first.category_dim: ours}) for table in tables]
    return Categorical(_averaged(tables, shares), first.category_dim, ordered=first.ordered)


def _of_points(parts: list[Point], shares: Array) -> Forecast:
    return _of_members([Ensemble(part.values.expand_dims("member")) for part in parts], shares)


def _of_members(parts: list[Ensemble], shares: Array) -> Forecast:
    dim = parts[0].member_dim
    members: list[xr.DataArray] = []
    weights: list[xr.DataArray] = []
    for part, share in zip(parts, shares, strict=True):
        own, values = part.member_dim, recipe_of(part).operands[0].array
        present = values.notnull()
        within = present * (1.0 if part.weights is None else part.weights)
        if part.missing == "propagate":
            within = within * present.all(own)
        total = within.sum(own)
        for pieces, array in (
            (members, values),
            (weights, within * share / total.where(total > 0)),
        ):
            labels = [name for name, coord in array.coords.items() if own in coord.dims]
            pieces.append(array.drop_vars(labels).rename({own: dim}))
    joined, weight = (_side_by_side(pieces, dim) for pieces in (members, weights))
    complete = weight.notnull().all(dim)
    joined = joined.where(complete).assign_attrs(
        next(({"units": part.units} for part in parts if part.units), {})
    )
    return Ensemble(joined, dim, weights=weight.where(complete, 1.0))


def _side_by_side(pieces: list[xr.DataArray], dim: str) -> xr.DataArray:
    spread = xr.broadcast(*pieces, exclude=[dim])
    return xr.concat(spread, dim, coords="minimal", compat="override", join="exact")


_BY_KIND: dict[str, Callable[[Any, Array], Forecast]] = {
    "binary": _of_events,
    "categorical": _of_categories,
    "counts": Mixture,
    "distribution": Mixture,
    "ensemble": _of_members,
    "point": _of_points,
}
