"""Rearrange observations by time into the start and lead layout of a forecast."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Protocol, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import InputError, show, show_some, warn
from forecastverify._labels.gathering import Chunks, chunks_of, gathered
from forecastverify._labels.lead_times import add_leads, as_times, is_numeric
from forecastverify._labels.matching import find_labels, require_unique
from forecastverify._labels.names import bare
from forecastverify._labels.times import (
    ARRANGED,
    LEAD,
    PERIOD,
    TIME,
    VALID_TIME,
    Times,
    comparable,
    first_difference,
    lead_unit_of,
)
from forecastverify._labels.units import require_same_units, units_of

_Observations = TypeVar("_Observations", xr.DataArray, xr.Dataset)


class _HasCoords(Protocol):
    @property
    def coords(self) -> xr.Coordinates: ...


def at_valid_time(
    obs: _Observations,
    forecast: _HasCoords,
    *,
    init: Hashable | None = None,
    lead: Hashable | None = None,
    time: Hashable | None = None,
    lead_unit: str | None = None,
) -> _Observations:
    """The observation that verifies each start and lead of a forecast.

    Parameters
    ----------
    obs
        Observations by time: numbers, datetimes or cftime dates.
    forecast
        A forecast, DataArray or Dataset that has a start and a lead, or a valid time.
    init, lead
        The names of the forecast's start and lead. By default they are found by their usual names
        and CF standard names. A duration is a lead, and a plain `time` beside it is the start.
    time
        The name of the observations' time. By default it is their own valid time, if they have
        one, and otherwise `time` or a name like it.
    lead_unit
        The unit of numeric leads, from "seconds" to "years"; by default their `units` attribute.
        Leads with no unit are added as they are to numeric starts. With dates, the forecast's
        own valid time is then used, if it has one. In a time zone, days and weeks follow the
        local calendar.

    Returns
    -------
    The observations with their time replaced by the dimensions of the start and the lead, and a
    coordinate `valid_time`. They are NaN where nothing was observed.

    Examples
    --------
    >>> obs = xr.DataArray([14.1, 14.3], {"time": [2001, 2002]})
    >>> hindcast = xr.DataArray(np.zeros((2, 2)), {"init": [2000, 2001], "lead": [1, 2]})
    >>> fv.at_valid_time(obs, hindcast).values
    array([[14.1, 14.3],
           [14.3,  nan]])
    """
    ours = _forecast_times(_coords_of(forecast, "the forecast"), init, lead)
    theirs = Times.of(_coords_of(obs, "the observations"))
    observed = observed_times(theirs, time)
    valid = _valid_times(ours, lead_unit, observed)
    found = look_up(obs, observed, valid, ours.coords, chunks_of(forecast))
    return found.assign_coords(_start_and_lead(ours, valid))


@dataclass(frozen=True)
class Schedule:
    """When each of a forecast's cases holds, and the `labels` that describe those times."""

    valid: xr.Variable
    labels: Mapping[Hashable, xr.Variable]
    # When each case was forecast, if that was asked for and the labels say.
    starts: xr.Variable | None = None

    @classmethod
    def of(
        cls,
        coords: Mapping[Any, xr.Variable],
        observed: xr.Variable | None = None,
        init: Hashable | None = None,
        lead: Hashable | None = None,
        lead_unit: str | None = None,
        *,
        with_starts: bool = False,
    ) -> "Schedule":
        """As in `at_valid_time`. A plain time with no start or lead beside it is the valid time."""
        ours = Times.of(coords)
        if init is None and lead is None and ours.time is not None and ours.names == [ours.time]:
            ours, valid = Times(coords, valid=ours.time), _loaded(ours[ours.time])
        elif ours.valid is not None and PERIOD in ours[ours.valid].attrs:
            # The leads of such a layout count from 0.5 or from 1, and are not to be added.
            ours, valid = _forecast_times(coords, init, lead), _loaded(ours[ours.valid])
        else:
            ours = _forecast_times(coords, init, lead)
            valid = _valid_times(
                ours, lead_unit, xr.Variable("time", []) if observed is None else observed
            )
        labels = _labels_of(valid, coords)
        if not valid.ndim and ours.valid is not None:
            labels[ours.valid] = valid
        if (starts := _starts(ours, valid, lead_unit) if with_starts else None) is not None:
            # One valid time may have several starts.
            sizes = {**valid.sizes, **starts.sizes}
            valid, starts = (_spread(one, sizes) for one in (valid, starts))
            labels |= {
                d: _loaded(coords[d])
                for d in sizes
                if _has_plain_labels(coords, d) and d not in labels
            }
        return cls(valid, labels | _start_and_lead(ours, valid), starts)


def _spread(times: xr.Variable, sizes: Mapping[Hashable, int]) -> xr.Variable:
    """xarray cannot broadcast periods, or times with a zone, as they are."""
    values = as_times(times).to_numpy().reshape(times.shape)
    return xr.Variable(times.dims, values, times.attrs).set_dims(sizes).transpose(*sizes)


def _starts(ours: Times, valid: xr.Variable, lead_unit: str | None) -> xr.Variable | None:
    if ours.start is not None or ours.lead is None:
        return None if ours.start is None else _loaded(ours[ours.start])
    leads = _loaded(ours[ours.lead])
    back = leads.copy(data=-1 * leads.data.astype(int if leads.dtype.kind == "u" else leads.dtype))
    return add_leads(valid, back, lead_unit or lead_unit_of(ours.lead, leads), pd.Index([]))


def _start_and_lead(ours: Times, valid: xr.Variable) -> dict[Hashable, xr.Variable]:
    labels = {name: _loaded(ours[name]) for name in (ours.start, ours.lead) if name is not None}
    return {name: one for name, one in labels.items() if set(one.dims) <= set(valid.dims)}


def suggested_call(ours: Times, theirs: Times) -> str:
    """The call of `at_valid_time` for a forecast and observations with these times."""
    options = []
    if ours.valid is None and ours.lead is not None:
        if not ours.has_sure_lead or ours.rival_leads():
            options.append(f"lead={ours.lead!r}")
        leads, starts = ours[ours.lead], ours.coords.get(ours.start or ours.time)
        if starts is not None and _lacks_unit(starts, leads, lead_unit_of(ours.lead, leads)):
            options.append("lead_unit=...")
    if theirs.start is not None and theirs.observed is None and not theirs.looks_ahead:
        options.append(f"time={theirs.start!r}")
    call = f"at_valid_time({', '.join(['obs', 'forecast', *options])})"
    return call + ' (give the unit of the leads, such as "hours")' * ("lead_unit=..." in options)


def observed_times(theirs: Times, time: Hashable | None = None) -> xr.Variable:
    """The time at which each observation holds."""
    name = theirs.observed if time is None else time
    starts_early = theirs.start is not None and theirs.looks_ahead and theirs.has_sure_lead
    if time is None and starts_early and name in (None, theirs.start):
        starts, leads = _loaded(theirs[theirs.start]), _loaded(theirs[theirs.lead])
        return add_leads(starts, leads, lead_unit_of(theirs.lead, leads), pd.Index([]))
    if name not in theirs.coords:
        _refuse_absent(name or "time", theirs.coords, "the observations", "time")
    times = _loaded(theirs[name])
    has_usual_lead = bare(theirs.lead) in LEAD and theirs.looks_ahead
    if theirs.valid not in (None, name) and theirs[theirs.valid].dims == times.dims:
        stated = _loaded(theirs[theirs.valid])
        if comparable(times, stated) and (pair := first_difference(times, stated)):
            warn(
                f"The observations are looked up by {name!r}, which is {show(pair[0])} where their "
                f"{theirs.valid!r} is {show(pair[1])}. Leave time= out of at_valid_time to use "
                f"{theirs.valid!r}, or remove it with .drop_vars({theirs.valid!r})."
            )
    elif time is None and theirs.names == [theirs.lead, name] and has_usual_lead:
        warn(
            f"The observations have the lead {theirs.lead!r}, and are looked up by {name!r} "
            f"alone. If that is right, pass time={name!r} to at_valid_time. If they hold at "
            f"{name!r} plus {theirs.lead!r}, give them that sum as the coordinate 'valid_time'."
        )
    return times


def look_up(
    obs: _Observations,
    times: xr.Variable,
    valid: xr.Variable,
    coords: Mapping[Any, xr.Variable],
    chunks: Chunks,
) -> _Observations:
    """The observations, which hold at `times`, with a forecast's valid times, labels and chunks."""
    theirs = Times.of(obs.coords.variables)
    if not times.size or set(valid.dims) & (set(obs.dims) - set(times.dims)):
        raise InputError(
            "The observations must run along their time and not by start or lead, but their "
            f"sizes are {dict(obs.sizes)}. If they are arranged like the forecast already, "
            "score them as they are."
        )
    observed = as_times(times)
    # What was picked out for another forecast repeats itself, with the same values.
    usable = np.flatnonzero(observed.notna() & ~(observed.duplicated() & theirs.is_arranged))
    require_unique(observed[usable], next(iter(times.dims), "time"), "the observations")
    wanted = as_times(valid)
    positions = np.append(usable, -1)[find_labels(wanted, observed[usable])].reshape(valid.shape)
    if (positions < 0).all():
        _require_disjoint_periods(wanted, observed)
    places = np.unravel_index(positions.clip(min=0), times.shape) if times.ndim else ()
    index = {dim: xr.Variable(valid.dims, at) for dim, at in zip(times.dims, places, strict=True)}
    found = xr.DataArray(positions >= 0, dims=valid.dims)

    def rearrange(array: xr.DataArray) -> xr.DataArray:
        if not set(times.dims) <= set(array.dims):
            return array
        is_field = array.dtype.kind == "f" and array.size and valid.size
        if array.chunks is not None and is_field and times.ndim == 1 < valid.ndim:
            at = array.dims.index(times.dims[0])
            picked = gathered(array, times.dims, xr.Variable(valid.dims, positions), chunks)
            return picked.transpose(*array.dims[:at], *valid.dims, ...)
        picked = array.isel(index)
        if times.ndim and (positions >= 0).all():
            return picked
        if picked.dtype.kind in "biu":
            picked = picked.astype(float)
        return picked.where(found)

    own = [name for name, one in obs.coords.variables.items() if set(one.dims) & set(times.dims)]
    # The start and step of an analysis say nothing about the forecast.
    own += [name for name in theirs.names if not theirs[name].ndim and name != theirs.time]
    own += [] if times.ndim else theirs.names
    obs = obs.drop_vars(set(own))
    result = obs.map(rearrange, keep_attrs=True) if isinstance(obs, xr.Dataset) else rearrange(obs)
    return result.assign_coords(_labels_of(valid, coords))


def _labels_of(
    valid: xr.Variable, coords: Mapping[Any, xr.Variable]
) -> dict[Hashable, xr.Variable]:
    """Those of the dimensions of the valid times, and these themselves."""
    labels = {dim: _loaded(coords[dim]) for dim in valid.dims if _has_plain_labels(coords, dim)}
    valid = valid.copy(deep=False)
    valid.attrs, valid.encoding = {**valid.attrs, **ARRANGED}, {}
    valid.attrs.pop("bounds", None)
    if VALID_TIME in valid.dims and valid.dims != (VALID_TIME,):
        return labels
    return {**labels, VALID_TIME: valid}


def _has_plain_labels(coords: Mapping[Any, xr.Variable], dim: Hashable) -> bool:
    return dim in coords and not isinstance(coords[dim].to_index(), pd.MultiIndex)


def _coords_of(data: _HasCoords, owner: str) -> Mapping[Any, xr.Variable]:
    if not hasattr(data, "coords"):
        raise InputError(
            f"Expected labelled data for {owner}, but got {type(data).__name__}. "
            "Pass an xarray.DataArray with its times as coordinates."
        )
    return data.coords.variables


def _forecast_times(
    coords: Mapping[Any, xr.Variable], init: Hashable | None, lead: Hashable | None
) -> Times:
    """The start, lead and valid time to use. Any of them may be None, but they suffice."""
    for option, name in (("init", init), ("lead", lead)):
        if name is not None and name not in coords:
            _refuse_absent(name, coords, "the forecast", option)
    init = "init" if init is None and "init" in coords else init
    lead = "lead" if lead is None and "lead" in coords else lead
    found = Times.of({name: one for name, one in coords.items() if name not in (init, lead)})
    if lead is None and found.has_sure_lead and not found.rival_leads():
        lead = found.lead
    ours = replace(found, coords=coords, start=found.start if init is None else init, lead=lead)
    # A lazy valid time is small, and it is needed here.
    ours = replace(ours, coords={**coords, **{name: _loaded(coords[name]) for name in ours.names}})
    if lead is None or ours.start is None or ours.valid is not None:
        ours = ours.settled()
    if ours.start is None and ours.valid == found.valid is not None and ours.looks_ahead:
        _doubt_a_standard_name(ours)
    if ours.valid is None:
        ours = replace(ours, start=ours.time if ours.start is None else ours.start)
        for option, name in (("init", ours.start), ("lead", lead)):
            if name is None:
                _refuse_absent(option, coords, "the forecast", option)
    return ours


def _doubt_a_standard_name(ours: Times) -> None:
    """A start that was copied from an analysis keeps the standard name of its time."""
    if bare(ours.valid) in TIME:
        warn(
            f"The forecast's {ours.valid!r} was taken as its valid time, by its standard name, so "
            f"{ours.lead!r} was not added. If it is the start, pass init={ours.valid!r} to "
            f"at_valid_time. If not, add .assign_coords(valid_time=data[{ours.valid!r}])."
        )


def _valid_times(ours: Times, lead_unit: str | None, times: xr.Variable) -> xr.Variable:
    stated = None if ours.valid is None else ours[ours.valid]
    if stated is not None and (ours.start is None or ours.lead is None):
        require_same_units({"the forecast's times": units_of(stated), "theirs": units_of(times)})
        return stated
    starts, leads = ours[ours.start], ours[ours.lead]
    require_same_units({"the starts": units_of(starts), "the observations' times": units_of(times)})
    unit = lead_unit or lead_unit_of(ours.lead, leads)
    if stated is not None and _lacks_unit(starts, leads, unit, periods_count=False):
        return stated
    valid = add_leads(starts, leads, unit, as_times(times))
    if (
        stated is not None
        and comparable(stated, valid)
        and (pair := first_difference(stated, valid))
    ):
        warn(
            f"The forecast's {ours.valid!r} is {show(pair[0])} where {ours.start!r} plus "
            f"{ours.lead!r} is {show(pair[1])}, and at_valid_time used the sum. Remove the "
            f"coordinate that is wrong from the forecast's data: .drop_vars({ours.valid!r}) "
            f"keeps the sum, and .drop_vars({ours.lead!r}) uses {ours.valid!r}."
        )
    return valid


def _lacks_unit(
    starts: xr.Variable, leads: xr.Variable, unit: str | None, periods_count: bool = True
) -> bool:
    counts_periods = periods_count and isinstance(starts.dtype, pd.PeriodDtype)
    return leads.dtype.kind in "iuf" and not (unit or counts_periods or is_numeric(starts))


def _loaded(variable: xr.Variable) -> xr.Variable:
    return variable.to_base_variable().compute()


def _refuse_absent(name: Hashable, coords: Mapping[Any, Any], owner: str, option: str) -> NoReturn:
    raise InputError(
        f"There is no coordinate {name!r} in {owner}, whose coordinates are: "
        f"{show_some(coords, 12)}. Name the right one with {option}=."
    )


def _require_disjoint_periods(wanted: pd.Index, observed: pd.Index) -> None:
    """To match nothing is natural for a period not yet observed, and a mistake otherwise."""
    try:
        if wanted.min() > observed.max() or wanted.max() < observed.min():
            return
    except TypeError:  # numbers against dates, or two calendars
        pass
    lost_its_zone = getattr(observed, "tz", None) and not getattr(wanted, "tz", None)
    raise InputError(
        f"No valid time was observed. The forecast is valid at {show_some(wanted.unique())} "
        f"({type(wanted[0]).__name__}), the observations at {show_some(observed)} "
        f"({type(observed[0]).__name__}). Convert one side's times to the other's convention."
        + " A single start keeps its time zone only if it is selected with a list."
        * bool(lost_its_zone)
    )
