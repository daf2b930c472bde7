"""A forecast with its observations and weights, lined up once for every diagnostic."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

import numpy as np
import xarray as xr

from forecastverify._checks import InputError, require_choice, require_flag, show, show_some
from forecastverify._labels.alignment import Cases, Join, align
from forecastverify._labels.blocks import Operand, case_coords, finished
from forecastverify._labels.inputs import Data, as_cases
from forecastverify._labels.reduction import Dims, align_weights, resolve_dims
from forecastverify._labels.units import raised_to, require_same_units, units_of
from forecastverify._laws import CONVERSIONS, Kind, Law
from forecastverify._numerics.arrays import Array
from forecastverify.calibration._pooling import pool
from forecastverify.forecasts import Forecast, Recipe, as_forecast, evaluate, where_present
from forecastverify.rules.internal import WITH_SPREAD, Target, summary_of
from forecastverify.scoring import ForecastLike, as_named_forecasts

Forecasts: TypeAlias = ForecastLike | Mapping[str, ForecastLike]

_ROW = "variable of the result"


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

    def per_case(
        self, function: Callable[[Law, Array], Array], undivided: bool = False
    ) -> xr.DataArray:
        """A function of the law and the observation; NaN where either is missing."""
        recipes = self.forecast._recipe(), Recipe.of(self.obs)
        return evaluate(partial(where_present, function), *recipes, undivided=undivided)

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
        _require_free(shape, [dim for dim in values[0].dims if dim not in self.dims])
        result = pool(
            function, [v.variable for v in values], self.weight, self.dims, shape, additive
        )
        unclashing = values[0].drop_vars(_labels_named(values[0], [*shape, "n"]))
        return xr.DataArray(result, case_coords([Operand(unclashing, tuple(self.dims))]))

    def table(
        self,
        function: Callable[..., Array],
        values: list[xr.DataArray],
        names: Sequence[str],
        **labels: Array,
    ) -> xr.Dataset:
        """`pool`, for a function that gives a row along `labels` for each of the variables."""
        shape = {_ROW: len(names), **{dim: len(along) for dim, along in labels.items()}}
        return _by_name(self.pool(function, values, shape), names).assign_coords(labels)

    def means(self, **values: xr.DataArray) -> xr.Dataset:
        """Weighted means over the cases that have all the values, and their number `n`."""
        sums = self.pool(_sums, list(values.values()), {_ROW: len(values) + 2}, additive=True)
        means = _by_name(sums[..., :-2] / sums[..., -2].where(sums[..., -2] > 0), list(values))
        return means.assign(n=sums[..., -1].variable.astype(int))

    def count(self, values: xr.DataArray) -> xr.Variable:
        return self.means(counted=values)["n"].variable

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
            return finished(diagnose(self.by_model[None]))
        for sample in self.by_model.values():
            _require_free(["model"], {*sample.forecast.dims, *sample.obs.dims} - {*sample.dims})
        results = [
            diagnose(sample).drop_vars("model", errors="ignore")
            for sample in self.by_model.values()
        ]
        joined = xr.concat(
            results,
            "model",
            data_vars="all",
            coords="minimal",
            compat="override",
            join="outer",
            fill_value={"n": 0},
        )
        return finished(joined.assign_coords(model=list(self.by_model)))


def require_plain(sample: Sample, remedy: str) -> None:
    """A fair score is an estimate for another forecast, which the parts would not add up to."""
    if (
        getattr(sample.forecast, "fair", False)
        or getattr(sample.forecast, "n_members", None) is not None
    ):
        raise InputError(f"This splits the plain score, but the forecast is a fair one. {remedy}")


def _require_free(names: Collection[str], kept: Collection[Hashable]) -> None:
    if clash := [name for name in names if name in kept]:
        raise InputError(
            f"The result has a dimension {clash[0]!r} of its own, and so do the cases. Rename "
            "theirs in the forecast and the observations, or select along it."
        )


def _labels_named(array: xr.DataArray, names: Collection[str]) -> list[str]:
    """Coordinates, such as the threshold of an event, that must give way to a result's names."""
    return [name for name in names if name in array.coords and name not in array.xindexes]


def _by_name(rows: xr.DataArray, names: Sequence[str]) -> xr.Dataset:
    rows = rows.drop_vars(_labels_named(rows, names))
    return xr.Dataset({name: rows.isel({_ROW: row}) for row, name in enumerate(names)})


def _sums(*values_and_weights: Array) -> Array:
    *values, weights = values_and_weights
    return np.array([*((weights * v).sum() for v in values), weights.sum(), len(weights)])


def _described(name: str | None) -> str:
    return "the forecast" if name is None else f"the forecast {show(name)}"


def _require_kind(forecast: Forecast, name: str | None, kinds: Collection[Kind]) -> None:
    if forecast.kind in kinds:
        return
    remedy = CONVERSIONS.get(forecast.kind, "Choose another diagnostic from `calibration`.")
    if forecast.kind in WITH_SPREAD and "ensemble" in kinds:
        remedy = "Use pit_histogram or score_components, which need no members."
    elif forecast.kind == "categorical":
        remedy = "For one category, pass its probability to Binary."
    elif forecast.kind == "ensemble":
        remedy = CONVERSIONS["distribution"]
    raise InputError(
        f"This takes forecasts of kind {show_some(sorted(kinds), 12)}, but {_described(name)} "
        f"is of kind {forecast.kind!r}. {remedy}"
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
        like, weight = align_weights(like, as_cases(weights, "the weights"), dims, join)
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
        before, obs = obs, keep(obs).where(take(present) == 1)
        if obs.chunks is None and before.notnull().any() and obs.isnull().all():
            raise InputError(
                f"No observed case is forecast by every model: none is left by {_described(name)}. "
                "Leave that model out, or pass the models one at a time."
            )
    assert obs is not None
    shared = Cases.of("the other models", [Operand(obs)])
    return {
        name: (forecast._map_arrays(align(shared, forecast._cases(), join="inner")[1]), obs)
        for name, (forecast, _) in pairs.items()
    }
