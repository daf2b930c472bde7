"""Arrange observations like the cases of a forecast that came from a Dataset."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from forecastverify._checks import InputError, show_some
from forecastverify._labels.lead_times import as_times
from forecastverify._labels.times import Times
from forecastverify._labels.valid_time import look_up, observed_times
from forecastverify.forecasts import Forecast, form_of, labels_of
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


def arranged(
    obs: xr.DataArray, forecast: Forecast, options: Options, *, apart: bool
) -> xr.DataArray:
    """Give the dimensions the forecast's names, and look the times up by start and lead.

    Observations that do not stand `apart` share their Dataset's coordinates with the forecast.
    """
    dims = [str(dim) for dim in labels_of(forecast).sizes]
    for vocabulary in _names.SYNONYMS:
        ours, theirs = among(dims, vocabulary), among(map(str, obs.dims), vocabulary)
        if len(ours) == len(theirs) == 1 and ours != theirs and ours[0] not in obs.coords:
            obs = obs.rename({theirs[0]: ours[0]})
    coords = labels_of(forecast).coords.variables
    own = Times.of(obs.coords.variables)
    if not apart:
        own = Times.of({dim: obs[dim].variable for dim in obs.dims if dim in obs.coords})
    time = own.observed
    if time is None or not _runs_along_time(obs, own):
        return obs
    times = observed_times(own)
    found = _times.valid_time(coords, time, as_times(times), options)
    if found is None:
        return obs
    valid = found[0].to_base_variable().compute()
    if valid.dims == times.dims == (time,) and valid.equals(coords.get(time)):
        return obs
    shared = None if apart else Times.of(obs.coords.variables).valid
    if shared not in (None, time) and not valid.equals(times):
        options.account.caution(
            f"The observations were looked up by their {time!r}, at the forecasts' {shared!r}. "
            f"If they hold at {shared!r} already, pass them apart, with obs=."
        )
    return look_up(obs, times, valid, coords)


def _runs_along_time(obs: xr.DataArray, own: Times) -> bool:
    """Whether the observations are a series in time, and not arranged like the forecast."""
    times = own[own.observed]
    layout = {name for name in (own.start, own.lead) if name in obs.dims and name != own.observed}
    if own.observed in obs.dims:
        return not layout
    # An analysis, or accumulations by start and step, hold each valid time once.
    is_series = own.observed == own.valid and not own.is_arranged and layout <= set(times.dims)
    return is_series and bool(times.ndim) and as_times(times).is_unique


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
