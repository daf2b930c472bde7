"""Rearrange observations by time into the start and lead layout of a forecast."""

from collections.abc import Hashable
from typing import Protocol, TypeVar

import pandas as pd
import xarray as xr

from forecastverify._checks import InputError, show_some
from forecastverify._labels.lead_times import add_leads, as_times, is_numeric
from forecastverify._labels.matching import find_labels, require_unique
from forecastverify._labels.units import require_same_units, units_of

_VALID_TIME = "valid_time"

_Observations = TypeVar("_Observations", xr.DataArray, xr.Dataset)


class _HasCoords(Protocol):
    @property
    def coords(self) -> xr.Coordinates: ...


def at_valid_time(
    obs: _Observations,
    forecast: _HasCoords,
    *,
    init: Hashable = "init",
    lead: Hashable = "lead",
    time: Hashable = "time",
    lead_unit: str | None = None,
) -> _Observations:
    """The observation that verifies each start and lead of a forecast.

    Parameters
    ----------
    obs
        Observations along the dimension `time`: numbers, datetimes or cftime dates.
    forecast
        A forecast, DataArray or Dataset with the coordinates `init` and `lead`.
    init, lead, time
        The names of those coordinates.
    lead_unit
        The unit of numeric leads, from "seconds" to "years"; by default their `units` attribute.
        Leads with no unit are added as they are to numeric starts. With dates, the forecast's
        own `valid_time` coordinate is then used, if it has one.

    Returns
    -------
    The observations with `time` replaced by the dimensions of `init` and `lead`, and a coordinate
    `valid_time`. They are NaN where nothing was observed.

    Examples
    --------
    >>> obs = xr.DataArray([14.1, 14.3], {"time": [2001, 2002]})
    >>> hindcast = xr.DataArray(np.zeros((2, 2)), {"init": [2000, 2001], "lead": [1, 2]})
    >>> fv.at_valid_time(obs, hindcast).values
    array([[14.1, 14.3],
           [14.3,  nan]])
    """
    starts = _coordinate(forecast, init, "the forecast", "init")
    leads = _coordinate(forecast, lead, "the forecast", "lead")
    times = _coordinate(obs, time, "the observations", "time")
    layout = set(starts.dims + leads.dims)
    if times.ndim != 1 or times.size == 0 or layout & (set(obs.dims) - set(times.dims)):
        raise InputError(
            f"The observations must run along {time!r} and not by start or lead, but their "
            f"sizes are {dict(obs.sizes)}. If they are arranged like the forecast already, "
            "score them as they are."
        )
    observed = as_times(times)
    require_unique(observed, time, "the observations")
    require_same_units({"the starts": units_of(starts), "the observations' times": units_of(times)})

    unit = lead_unit or units_of(leads)
    if _VALID_TIME in forecast.coords and is_numeric(leads) and not (unit or is_numeric(starts)):
        valid = forecast.coords.variables[_VALID_TIME].to_base_variable().compute()
    else:
        valid = add_leads(starts, leads, unit, observed)
    wanted = pd.Index(valid.to_numpy().ravel())
    positions = find_labels(wanted, observed)
    if (positions < 0).all():
        _require_disjoint_periods(wanted, observed)
    index = xr.Variable(valid.dims, positions.reshape(valid.shape))

    def rearrange(array: xr.DataArray) -> xr.DataArray:
        along = times.dims[0]
        if along not in array.dims:
            return array
        array = array.drop_vars([name for name, c in array.coords.items() if along in c.dims])
        picked = array.isel({along: index.clip(min=0)})
        if (positions >= 0).all():
            return picked
        if picked.dtype.kind in "biu":
            picked = picked.astype(float)
        return picked.where(index >= 0)

    result = obs.map(rearrange, keep_attrs=True) if isinstance(obs, xr.Dataset) else rearrange(obs)
    return result.assign_coords({init: starts, lead: leads, _VALID_TIME: valid})


def _coordinate(data: _HasCoords, name: Hashable, owner: str, option: str) -> xr.Variable:
    if not hasattr(data, "coords"):
        raise InputError(
            f"Expected labelled data for {owner}, but got {type(data).__name__}. "
            f"Pass an xarray.DataArray with the coordinate {name!r}."
        )
    if name not in data.coords:
        raise InputError(
            f"There is no coordinate {name!r} in {owner}, whose coordinates are: "
            f"{show_some(data.coords, 12)}. Name the right one with {option}=."
        )
    return data.coords.variables[name].to_base_variable().compute()


def _require_disjoint_periods(wanted: pd.Index, observed: pd.Index) -> None:
    """To match nothing is natural for a period not yet observed, and a mistake otherwise."""
    try:
        if wanted.min() > observed.max() or wanted.max() < observed.min():
            return
    except TypeError:  # numbers against dates, or two calendars
        pass
    raise InputError(
        f"No valid time was observed. The forecast is valid at {show_some(wanted.unique())} "
        f"({type(wanted[0]).__name__}), the observations at {show_some(observed)} "
        f"({type(observed[0]).__name__}). Convert one side's times to the other's convention."
    )
