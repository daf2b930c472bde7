"""From the variables of a Dataset to forecasts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import xarray as xr

from forecastverify._checks import InputError, show_some
from forecastverify._labels.units import units_of
from forecastverify.forecasts import Forecast, from_dataset, is_stored_forecast
from forecastverify.io import _kinds, _names
from forecastverify.io._build import build
from forecastverify.io._kinds import ID_DIMS
from forecastverify.io._labels import positions, typed
from forecastverify.io._names import among, first_of, lookup
from forecastverify.io._numbers import without_codes
from forecastverify.io._options import Options

_ID_NAMES = {
    "ensemble": _names.MEMBER,
    "quantiles": _names.LEVEL,
    "categorical": _names.CATEGORY,
    "cdf": _names.THRESHOLD,
}
_OF_PLACES = (*_names.LATITUDE, *_names.LONGITUDE, "area", "cellarea", "weight", "weights")


class Found(NamedTuple):
    forecasts: dict[str, Forecast]
    kind: str
    variables: list[str]
    obs: xr.DataArray | None


def from_arrays(data: xr.Dataset, name: str, owner: str, options: Options, obs_here: bool) -> Found:
    if is_stored_forecast(data):
        options.require_unused(("kind", "forecast_from", "id_from", "fair"), "a stored forecast")
        forecast = from_dataset(data)
        options.account.note(f"{owner}: a stored {type(forecast).__name__}.")
        return Found({name: forecast}, forecast.kind, [], None)
    data = data.set_coords(among(map(str, data.data_vars), _OF_PLACES))
    names = [str(variable) for variable in data.data_vars]
    obs = _names.of_observations(names)
    if options.obs_from and obs_here:
        obs = lookup(options.obs_from, names, "obs_from", owner)
    if len(obs) > 1 and obs_here:
        raise InputError(
            f"Any of {show_some(obs)} in {owner} could be observations. Name one with obs_from=."
        )
    candidates = lookup(options.forecast_from, names, "forecast_from", owner) or [
        variable for variable in names if variable not in obs and _holds_amounts(data, variable)
    ]
    kind, dim, variables = _recognise(data, candidates, owner, options)
    arrays = [without_codes(data[variable], options) for variable in variables]
    if dim:
        arrays = [_with_ids(array, dim, kind, options) for array in arrays]
    is_one = kind in _kinds.families() and len(arrays) == len(_kinds.parameters_of(kind))
    groups = (
        {name: arrays}
        if is_one or len(arrays) == 1
        else {v: [a] for v, a in zip(variables, arrays, strict=True)}
    )
    dims = [str(one) for one in arrays[0].dims]
    vector = next(iter(lookup(filter(None, [options.vector_dim]), dims, "vector_dim", owner)), None)
    forecasts = {
        model: build(
            model, kind, own, options, vector_dim=vector, ordered=_is_ordered(own[0], options)
        )
        for label, together in groups.items()
        for model, own in _by_model(label, together, len(groups) > 1, owner, options)
    }
    told = f"{owner}: {kind} in {show_some(variables)}" + f", along {dim!r}" * bool(dim)
    options.account.note(
        told + f"; observations in {show_some(obs)}" * bool(obs and obs_here) + "."
    )
    observed = without_codes(data[obs[0]], options) if obs and obs_here else None
    return Found(forecasts, kind, variables, observed)


def _holds_amounts(data: xr.Dataset, name: str) -> bool:
    bounds = {variable.attrs.get("bounds") for variable in data.variables.values()}
    return data[name].dtype.kind in "iuf" and data[name].ndim > 0 and name not in bounds


def _recognise(
    data: xr.Dataset, names: list[str], owner: str, options: Options
) -> tuple[str, str | None, list[str]]:
    """The kind, the dimension within one forecast, and the variables."""
    kind, dims = options.kind, [str(dim) for dim in data.dims]
    given = lookup(filter(None, [options.id_from]), dims, "id_from", owner)
    for candidate, vocabulary in _ID_NAMES.items():
        if kind == candidate or (kind is None and candidate != "cdf"):
            usual = [d for d in dims if data[d].attrs.get("standard_name") == "realization"]
            usual = among(dims, vocabulary) + usual * (candidate == "ensemble")
            for dim in [d for d in given if kind or d in usual] if given else usual:
                if having := [name for name in names if dim in data[name].dims]:
                    return candidate, dim, _the_forecast(having, owner, options)
    if kind in _ID_NAMES or given:
        raise InputError(
            f"Cannot tell which of the dimensions {show_some(dims, 12)} of {owner} lies within one "
            f"forecast. Name it with id_from=, and pass kind= as one of {show_some(_ID_NAMES)}."
        )
    if kind in _kinds.families():
        if options.forecast_from and len(_kinds.parameters_of(kind)) in (1, len(names)):
            return kind, None, _kinds.find_parameters(kind, names) or names
        return kind, None, _kinds.require_parameters(kind, names, owner)
    if kind:
        return kind, None, _the_forecast(among(names, (kind,)) or names, owner, options)
    if normal := _kinds.evident_normal(names):
        return "normal", None, normal
    if chance := first_of(names, _names.PROBABILITY):
        return "binary", None, [chance]
    raise InputError(
        f"No forecast was recognised in {owner}, which has the variables {show_some(data, 12)} and "
        f"the dimensions {show_some(dims, 12)}. Say what it holds with kind=, such as 'point', and "
        "name the members' dimension with id_from=."
    )


def _the_forecast(names: list[str], owner: str, options: Options) -> list[str]:
    if options.forecast_from or len(names) == 1:
        return names
    if usual := first_of(names, (*_names.VALUE, *_names.PROBABILITY)):
        return [usual]
    raise InputError(
        f"Cannot tell which of the variables {show_some(names, 12)} of {owner} is the forecast. "
        "Name it with forecast_from=; several are taken as models."
    )


def _with_ids(array: xr.DataArray, dim: str, kind: str, options: Options) -> xr.DataArray:
    name = ID_DIMS.get(kind, "threshold")
    if name != dim and name in array.dims:
        raise InputError(
            f"{array.name!r} has the dimensions {dim!r} and {name!r}. Rename {name!r}."
        )
    in_percent = "percent" in dim or units_of(array[dim]) in ("%", "percent")
    if name != dim:
        array = array.drop_vars([name], errors="ignore").rename({dim: name})
    if kind == "quantiles" and in_percent and name in array.coords:
        percentages = array[name].to_numpy().astype(str).astype(float)
        return array.assign_coords({name: np.round(percentages / 100, 12)})
    if kind == "categorical" and options.categories:
        labels = typed(options.categories)
        places = (
            positions(labels, array.get_index(name))
            if name in array.coords
            else np.arange(len(labels))
        )
        if sorted(places) != list(range(array.sizes[name])):
            raise InputError(
                f"categories= lists {show_some(labels, 12)}, but the forecast has "
                f"{show_some(array.get_index(name), 12)}. List each of those once, in their order."
            )
        array = array.isel({name: places})
        return array if name in array.coords else array.assign_coords({name: labels.to_numpy()})
    return array


def _is_ordered(array: xr.DataArray, options: Options) -> bool:
    dim = ID_DIMS["categorical"]
    return bool(options.categories) or (dim in array.dims and array[dim].dtype.kind in "iuf")


def _by_model(
    name: str, arrays: list[xr.DataArray], prefixed: bool, owner: str, options: Options
) -> Iterator[tuple[str, list[xr.DataArray]]]:
    dims = [str(dim) for dim in arrays[0].dims]
    given = lookup(filter(None, [options.model_from]), dims, "model_from", owner)
    dim = next(iter(given), None) or first_of(dims, _names.MODEL)
    if dim is None:
        yield name, arrays
        return
    labels = arrays[0].get_index(dim)
    if labels.has_duplicates:
        raise InputError(f"The models of {owner} repeat: {show_some(labels, 12)}. Name each once.")
    for place, label in enumerate(labels):
        own = [array.isel({dim: place}, drop=True, missing_dims="ignore") for array in arrays]
        yield (
            f"{name}: " * prefixed + (label.decode() if isinstance(label, bytes) else str(label)),
            own,
        )
