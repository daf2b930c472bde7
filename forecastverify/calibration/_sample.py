"""A forecast with its observations and weights, lined up once for every diagnostic."""

from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

import numpy as np
import xarray as xr

from forecastverify._labels.alignment import Cases, Join, align
from forecastverify._labels.blocks import Operand, case_coords
from forecastverify._labels.errors import InputError, require_choice, require_flag, show, show_some
from forecastverify._labels.inputs import Data, as_cases
from forecastverify._labels.reduction import Dims, _align_weights, resolve_dims
from forecastverify._labels.units import raised_to, require_same_units, units_of
from forecastverify._numerics.arrays import Array
from forecastverify.calibration._pooling import pool
from forecastverify.forecasts._base import Forecast, _where_present, as_forecast
from forecastverify.forecasts._law import CONVERSIONS, Kind, Law
from forecastverify.forecasts._recipe import Recipe, evaluate
from forecastverify.rules._targets import Target, summary_of
from forecastverify.scoring._expected import ForecastLike, as_named_forecasts

Forecasts: TypeAlias = ForecastLike | Mapping[str, ForecastLike]


class Matching(TypedDict, total=False):
    join: Literal["left", "inner"]
    broadcast: bool


@dataclass(frozen=True)
class Sample:
    forecast: Forecast
    obs: xr.DataArray
    weight: xr.Variable
    dims: list[Hashable]
    units: str | None

    def per_case(self, function: Callable[[Law, Array], Array]) -> xr.DataArray:
        """A function of the law and the observation; NaN where either is missing."""
        recipes = self.forecast._recipe(), Recipe.of(self.obs)
        return evaluate(partial(_where_present, function), *recipes)

    def outcomes(self) -> xr.DataArray:
        return self.per_case(lambda _, y: y)

    def summaries(self, target: Target) -> xr.DataArray:
        return self.per_case(lambda law, _: summary_of(law, target))

    def probabilities(self) -> xr.DataArray:
        return self.per_case(lambda law, _: law.stated_probabilities()[..., 1])

    def pool(
        self,
        function: Callable[..., Array | float],
        values: list[xr.DataArray],
        shape: Mapping[str, int],
        *,
        additive: bool = False,
    ) -> xr.DataArray:
        """See `_pooling.pool`."""
        result = pool(
            function, [v.variable for v in values], self.weight, self.dims, shape, additive
        )
        return xr.DataArray(result, case_coords([Operand(values[0], tuple(self.dims))]))

    def means(self, **values: xr.DataArray) -> xr.Dataset:
        """Weighted means over the cases that have all the values, and their number `n`."""
        sums = self.pool(_sums, list(values.values()), {"sum": len(values) + 2}, additive=True)
        total = sums[..., -2].where(sums[..., -2] > 0)
        means = {name: sums[..., place] / total for place, name in enumerate(values)}
        return xr.Dataset({**means, "n": sums[..., -1].astype(int)})

    def count(self, values: xr.DataArray) -> xr.DataArray:
        return self.means(values=values)["n"]

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type that the forecast's members, quantiles or probabilities are stored in."""
        if self.forecast.kind in ("distribution", "counts", "categorical"):
            return np.dtype(float)
        return self.forecast._recipe().operands[0].array.dtype

    def as_stored(self, values: Array) -> Array:
        """Round as the forecast's own values were, so that a float32 0.7 meets 0.7."""
        return values.astype(self.dtype).astype(float)

    def in_units(self, result: xr.Dataset, names: Collection[str], power: int = 1) -> xr.Dataset:
        for name in names if self.units and power else ():
            result[name].attrs["units"] = raised_to(str(self.units), power)
        return result


@dataclass(frozen=True)
class Samples:
    """The sample of each model, by name; a lone forecast has the name None."""

    by_model: dict[str | None, Sample]

    @classmethod
    def of(
        cls,
        forecast: Forecasts,
        obs: Data,
        kinds: Collection[Kind],
        dim: Dims,
        weights: Data | None,
        **matching: Unpack[Matching],
    ) -> "Samples":
        if unknown := set(matching) - set(Matching.__annotations__):
            raise TypeError(f"Got an unexpected keyword argument {unknown.pop()!r}.")
        join = matching.get("join", "left")
        require_choice("join", join, ("left", "inner"))
        require_flag("broadcast", matching.get("broadcast", False))
        several = isinstance(forecast, Mapping) and not isinstance(forecast, xr.Dataset)
        models: dict[str | None, Forecast] = (
            {**as_named_forecasts(forecast)} if several else {None: as_forecast(forecast)}  # type: ignore[arg-type, dict-item]
        )
        for name, model in models.items():
            _require_kind(model, name, kinds)
        require_same_units({_described(name): model.units for name, model in models.items()})
        observed = as_cases(obs, "the observations")
        pairs = {
            name: model._paired(observed, "the observations", **matching)
            for name, model in models.items()
        }
        if len(pairs) > 1:
            pairs = _on_common_cases(pairs)
        return cls({name: _sample(*pair, dim, weights, join) for name, pair in pairs.items()})

    def each(self, diagnose: Callable[[Sample], xr.Dataset]) -> xr.Dataset:
        if None in self.by_model:
            return diagnose(self.by_model[None])
        results = [
            diagnose(sample).drop_vars("model", errors="ignore")
            for sample in self.by_model.values()
        ]
        joined = xr.concat(
            results, "model", data_vars="all", coords="minimal", compat="override", join="outer"
        )
        return joined.assign_coords(model=list(self.by_model))


def require_plain(sample: Sample, remedy: str) -> None:
    """A fair score is an estimate for another forecast, which the parts would not add up to."""
    if (
        getattr(sample.forecast, "fair", False)
        or getattr(sample.forecast, "n_members", None) is not None
    ):
        raise InputError(f"This splits the plain score, but the forecast is a fair one. {remedy}")


def _sums(*values_and_weights: Array) -> Array:
    *values, weights = values_and_weights
    return np.array([*((weights * v).sum() for v in values), weights.sum(), len(weights)])


def _described(name: str | None) -> str:
    return "the forecast" if name is None else f"the forecast {show(name)}"


def _require_kind(forecast: Forecast, name: str | None, kinds: Collection[Kind]) -> None:
    if forecast.kind not in kinds:
        raise InputError(
            f"This takes forecasts of kind {show_some(sorted(kinds), 12)}, but {_described(name)} "
            f"is of kind {forecast.kind!r}. "
            + CONVERSIONS.get(forecast.kind, "Choose another diagnostic from `calibration`.")
        )


def _sample(
    forecast: Forecast, obs: xr.DataArray, dim: Dims, weights: Data | None, join: Join
) -> Sample:
    outcomes = forecast._as_outcomes(obs)
    operands = [*forecast._recipe().operands, Operand(outcomes)]
    cases = Cases.of("the cases", operands)
    dims = resolve_dims(dim, cases.sizes)
    weight = xr.Variable((), 1.0)
    if weights is not None:
        blank = np.broadcast_to(0.0, tuple(cases.sizes.values()))
        like = xr.DataArray(blank, cases.coords, tuple(cases.sizes))
        like, weight = _align_weights(like, as_cases(weights, "the weights"), dims, join)
        _, keep = align(Cases.of("the weights", [Operand(like)]), cases)
        forecast, outcomes = forecast._map_arrays(keep), keep(outcomes)
    return Sample(forecast, outcomes, weight, dims, forecast.units or units_of(obs))


def _on_common_cases(
    pairs: dict[str | None, tuple[Forecast, xr.DataArray]],
) -> dict[str | None, tuple[Forecast, xr.DataArray]]:
    """Keep the labels that all models have, and hide the observations that any did not forecast."""
    obs = None
    for name, (forecast, own_obs) in pairs.items():
        present = evaluate(lambda law: ~(law.missing() | law.incomplete()), forecast._recipe())
        present = present.reset_coords(drop=True)
        obs = own_obs if obs is None else obs
        keep, take = align(
            Cases.of("the other models", [Operand(obs)]),
            Cases.of(_described(name), [Operand(present), Operand(own_obs)]),
            join="inner",
        )
        obs = keep(obs).where(take(present) == 1)
    assert obs is not None
    shared = Cases.of("the other models", [Operand(obs)])
    return {
        name: (forecast._map_arrays(align(shared, forecast._cases(), join="inner")[1]), obs)
        for name, (forecast, _) in pairs.items()
    }
