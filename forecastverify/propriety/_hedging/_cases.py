"""The cases of one forecast, and samples of them that are small enough to search on."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import xarray as xr

from forecastverify._labels.alignment import Cases, Join
from forecastverify._labels.blocks import Operand
from forecastverify._labels.weights import align_weights
from forecastverify._laws import Law
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts import (
    Forecast,
    Recipe,
    evaluate,
    form_of,
    law_of,
    rearranged,
    recipe_of,
    taken_as_exact,
)
from forecastverify.propriety._hedging._beliefs import (
    belief_of,
    centre_and_spread,
    floor_of,
    holds_belief,
)
from forecastverify.rules import Rule
from forecastverify.rules.internal import WITH_CATEGORIES, bind, on_atom_under, reads_density

_CASE = "case of the sample"


@dataclass(frozen=True, eq=False)
class CaseSample:
    """Some cases in memory, along one dimension.

    `shares` weight them so that their mean estimates that of all cases, and `inclusion` is the
    chance that each had of being drawn. `rules` has the rule and, if that reads a density, the
    rule that tells where it meets a point mass.
    """

    forecast: Forecast
    rules: list[Recipe]
    floor: float
    shares: Array
    inclusion: Array

    def __len__(self) -> int:
        return len(self.shares)

    @cached_property
    def honest(self) -> Law:
        return law_of(self.forecast)

    @cached_property
    def belief(self) -> Law:
        return belief_of(self.honest, self.floor)

    @cached_property
    def has_no_gaps(self) -> bool:
        """Whether every case has all its members or levels."""
        values = form_of(self.forecast).values
        return values is None or not values.isnull().any()

    @cached_property
    def rule(self) -> Rule:
        return _built(self.rules[0])

    @cached_property
    def on_atom(self) -> Rule | None:
        return _built(self.rules[1]) if len(self.rules) > 1 else None

    def part(self, cases: slice | Array) -> "CaseSample":
        forecast, rules = _taken(self.forecast, self.rules, {_CASE: cases})
        return CaseSample(forecast, rules, self.floor, self.shares[cases], self.inclusion[cases])


class Population:
    """Every case that a model forecast, with its weight and the rule's options there.

    Each is listed `repeats` times: a constant forecast has one case, but serves a whole sample.
    """

    def __init__(
        self,
        forecast: Forecast,
        rule: Rule,
        weights: xr.DataArray | None,
        join: Join,
        broadcast: bool,
        repeats: int,
    ) -> None:
        # Members stand for the distribution that they make up, and probabilities sum to 1.
        self.forecast, self.floor = taken_as_exact(forecast), floor_of(forecast)
        self.reads_density = forecast.kind == "distribution" and reads_density(rule)
        self._bind(rule, broadcast)
        weight = xr.Variable((), 1.0)
        if weights is not None:
            keep, weight = align_weights(self.cases, weights, join)
            self.forecast = rearranged(self.forecast, keep)
            self._bind(rule, broadcast)
        has_spread = forecast.kind not in WITH_CATEGORIES and holds_belief(forecast)
        recipe = recipe_of(self.forecast)
        spread = evaluate(partial(_spread, has_spread, self.floor), recipe).variable
        spreads, shares = (
            one.set_dims(self.cases.sizes).to_numpy().ravel() for one in (spread, weight)
        )
        self._places = np.tile(np.flatnonzero(~np.isnan(spreads) & (shares > 0)), repeats)
        self._spreads, self._weights = spreads[self._places], shares[self._places]
        self.mean_spread = float(self._spreads.mean()) if len(self) else 0.0

    def _bind(self, rule: Rule, broadcast: bool) -> None:
        recipe, rules = recipe_of(self.forecast), [rule]
        if self.reads_density:
            rules.append(on_atom_under(rule))
        self.rules = [
            bind(one, [recipe], self.forecast.units, broadcast=broadcast) for one in rules
        ]
        self.cases = Cases.of("the forecast", [*recipe.operands, *self.rules[0].operands])

    def __len__(self) -> int:
        return len(self._places)

    @cached_property
    def values_per_case(self) -> int:
        """How many members, quantiles or probabilities a case has."""
        operands = recipe_of(self.forecast).operands
        return max(math.prod(array.sizes[dim] for dim in core) for array, core in operands)

    def sample(self, most: int, rng: np.random.Generator, *, evenly: bool = False) -> CaseSample:
        """All the cases or, of too many, a sample that favours the heavy and the wide ones."""
        chosen, inclusion = np.arange(len(self)), np.ones(len(self))
        if len(self) > most:
            widths = 1 + self._spreads / (self.mean_spread or 1.0)
            sizes = inclusion if evenly else self._weights * widths
            inclusion = np.minimum(most * sizes / sizes.sum(), 1.0)
            order = rng.permutation(len(self))
            passed = np.floor(np.cumsum(inclusion[order]) + rng.random())
            chosen = np.sort(order[np.diff(passed, prepend=0) > 0])
        sizes_by_dim = self.cases.sizes
        indexes = np.unravel_index(self._places[chosen], [*sizes_by_dim.values(), 1])
        places = {dim: xr.Variable(_CASE, i) for dim, i in zip(sizes_by_dim, indexes, strict=False)}
        forecast, rules = _taken(self.forecast, self.rules, places)
        shares = self._weights[chosen] / inclusion[chosen]
        return CaseSample(forecast, rules, self.floor, shares, inclusion[chosen])


def _spread(has_spread: bool, floor: float, report: Law) -> Array:
    """NaN where there is no forecast."""
    spread = centre_and_spread(belief_of(report, floor))[1] if has_spread else np.array(1.0)
    if report.kind == "multivariate":
        spread = spread.mean(axis=-1)
    return np.where(report.missing(), np.nan, spread)


def _taken(
    forecast: Forecast, rules: list[Recipe], places: Mapping[Hashable, object]
) -> tuple[Forecast, list[Recipe]]:
    def take(array: xr.DataArray) -> xr.DataArray:
        labels = [name for name, one in array.coords.items() if set(one.dims) & set(places)]
        return array.drop_vars(labels).isel(places, missing_dims="ignore").compute()

    return rearranged(forecast, take), [
        Recipe(build, [Operand(take(array), core) for array, core in operands])
        for build, operands in rules
    ]


def _built(recipe: Recipe) -> Rule:
    blocks = (array.transpose(..., *core).to_numpy() for array, core in recipe.operands)
    rule: Rule = recipe.build(*blocks)
    return rule
