"""Arrange observations like the cases of a forecast that came from a Dataset."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from forecastverify._checks import InputError, show_some
from forecastverify._labels.lead_times import as_times
from forecastverify._labels.valid_time import at_valid_time
from forecastverify.forecasts import (
    Forecast,
    form_of,
    labels_of,
)
from forecastverify.io import _names, _times
from forecastverify.io._join import observations_for
from forecastverify.io._labels import Labels
from forecastverify.io._names import among, lookup, tidy
from forecastverify.io._numbers import without_codes
from forecastverify.io._options import Options
from forecastverify.io._outcomes import Outcomes
from forecastverify.io._table import Table


def observed_variable(
    data: xr.Dataset, like: Sequence[str], owner: str, options: Options
) -> xr.DataArray:
    """`like` has the names of the forecast's variables."""
    names = [str(name) for name in data.data_vars]
    bounds = {variable.attrs.get("bounds") for variable in data.variables.values()}
    found = (
        lookup(options.obs_from, names, "obs_from", owner)
        or _names.of_observations(names)
        or [name for name in like if name in names]
        or [name for name in names if data[name].ndim and name not in bounds]
    )
    if len(found) != 1:
        raise InputError(
            f"Cannot tell which of the variables {show_some(names, 12)} of {owner} holds the "
            "observations. Name one with obs_from=."
        )
    options.account.note(f"{owner}: observations in {found[0]!r}.")
    return without_codes(data[found[0]], options)


def arranged(obs: xr.DataArray, forecast: Forecast, options: Options) -> xr.DataArray:
    """Give the dimensions the forecast's names, and look the times up by start and lead."""
    dims = [str(dim) for dim in labels_of(forecast).sizes]
    for vocabulary in _names.SYNONYMS:
        ours, theirs = among(dims, vocabulary), among(map(str, obs.dims), vocabulary)
        if len(ours) == len(theirs) == 1 and ours != theirs and ours[0] not in obs.coords:
            obs = obs.rename({theirs[0]: ours[0]})
    coords = labels_of(forecast).coords.variables
    time = _times.observed_time([str(dim) for dim in obs.dims])
    if time is None or time not in obs.coords:
        return obs
    found = _times.valid_time(coords, time, as_times(obs[time].variable), options)
    if found is None or (found[0].dims == (time,) and found[0].equals(coords.get(time))):
        return obs
    valid = found[0].to_base_variable().compute()
    no_lead = 0 if valid.dtype.kind in "iuf" else np.timedelta64(0, "s")
    layout = xr.Dataset(coords={" start": valid, " lead": no_lead})
    # The forecast may use the name of the observations' time for its start.
    by_time = obs.drop_vars([n for n in found[1] if n != time], errors="ignore").rename(
        {time: " time"}
    )
    result = at_valid_time(by_time, layout, init=" start", lead=" lead", time=" time")
    labels = {dim: coords[dim] for dim in valid.dims if dim in coords}
    return result.drop_vars([" start", " lead"]).assign_coords(labels)


def from_table(table: Table, forecast: Forecast, kind: str) -> xr.DataArray:
    cases = labels_of(forecast)
    labelled = {dim: xr.Variable(dim, np.arange(size)) for dim, size in cases.sizes.items()}
    variables = {tidy(name): one for name, one in (labelled | dict(cases.coords.variables)).items()}
    labels = {}
    for name, variable in variables.items():
        codes, index = Labels.of(variable.to_numpy().ravel())
        spread = xr.Variable(variable.dims, codes.reshape(variable.shape)).set_dims(cases.sizes)
        labels[name] = Labels(spread.to_numpy().ravel(), index)
    outcomes = Outcomes(kind, form_of(forecast).categories)
    attrs = {name: variable.attrs for name, variable in variables.items()}
    values = observations_for(labels, list(map(tidy, cases.sizes)), outcomes, table, attrs)
    shape = tuple(cases.sizes.values())
    return xr.DataArray(
        outcomes.as_observed(values).reshape(shape), cases.coords, list(cases.sizes)
    )
