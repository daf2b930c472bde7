"""The time at which each forecast is to be observed."""

import re
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import InputError, show_some
from forecastverify._labels.lead_times import add_leads, choose_clock
from forecastverify._labels.names import bare, unit_in
from forecastverify._labels.times import COMMON_LEAD, TIME, Coords, Times, lead_unit_of
from forecastverify._labels.units import canonical
from forecastverify.io._options import Options

_ZONE = re.compile(r"(UTC|GMT)\W?[-+_\d:]*|Z|[A-Z]{2,4}T|LOCAL.*|[A-Z]+/[A-Z_]{4,}")
_STANDARD_NAMES = {"start": "forecast_reference_time", "valid": "time"}


def valid_time(
    coords: Coords, theirs: Hashable, observed: pd.Index, options: Options
) -> tuple[xr.Variable, list[str]] | None:
    """The valid times, and the coordinates that they stand for. `theirs` names `observed`."""
    found = Times.of(coords)
    times = _with_plain_time(found, theirs, options)
    replaced = [str(name) for name in dict.fromkeys([*found.names, *times.names])]
    _compare_zones([*replaced, str(theirs)], options)
    if times.valid is not None:
        return coords[times.valid], replaced
    start, lead, time = times.start, times.lead, times.time
    if time is not None and start is None and times.looks_ahead:
        if options.time_is is None:
            _ask_what_time_is(time, lead, theirs, options)
        if options.time_is == "start":
            start, time = time, None
    elif time is not None and start is None and lead is None and options.time_is == "start":
        options.account.caution(
            f"time_is='start', but no lead was found, so the forecasts were matched by {time!r} "
            "alone. Name the lead 'lead'."
        )
    if time is not None:
        is_known = time == theirs or bare(time) in TIME or options.time_is
        return (coords[time], replaced) if is_known else None
    if start is None or lead is None:
        return None
    unit = options.lead_unit or lead_unit_of(lead, coords[lead])
    options.account.note(
        f"A forecast is valid at {start!r} plus {lead!r}{f' in {unit}' if unit else ''}."
    )
    valid = add_leads(coords[start], coords[lead], unit, observed)
    return _by_local_clock(valid, coords[start], coords[lead], unit, observed, options), replaced


def with_stated_time(data: xr.Dataset, options: Options) -> xr.Dataset:
    """Record `time_is` as a standard name, so that scoring does not ask again."""
    times = Times.of(data.coords.variables)
    if options.time_is is None or times.lead is None:
        return data
    name = _with_plain_time(times, None, options).time
    if name is None:
        return data
    data = data.copy()
    data.coords.variables[name].attrs["standard_name"] = _STANDARD_NAMES[options.time_is]
    return data


def _with_plain_time(times: Times, theirs: Hashable, options: Options) -> Times:
    """Leave as `time` the coordinate that may be matched as it is, unless it is the start."""
    if times.valid is not None and bare(times.valid) not in TIME:
        return times
    if bare(theirs) in TIME and theirs in times.coords and theirs not in times.names:
        return replace(times, time=theirs)
    # An option overrules a standard name, and a start with no lead is the time of an analysis.
    if times.valid is not None and options.time_is:
        times = replace(times, valid=None, time=times.valid)
    if bare(times.start) in TIME and (options.time_is or times.lead is None):
        times = replace(times, start=None, time=times.start)
    if times.lead is None or times.valid is not None:
        return times
    if times.start is None:
        return times if options.time_is else times.settled()
    settled = times.settled()
    is_part = times.time == theirs and settled.time is None
    return times if is_part else replace(settled, time=None)


def _compare_zones(names: list[str], options: Options) -> None:
    """A zone in a title, as in "time (CET)", is not applied to the times."""
    brackets = {name: (unit_in(name) or "").upper() for name in names}
    zones = {
        re.sub(r"^(GMT|Z)", "UTC", zone): name
        for name, zone in brackets.items()
        if _ZONE.fullmatch(zone)
    }
    if len(zones) > 1:
        options.account.caution(
            f"The columns {show_some(zones.values())} name different time zones, but their times "
            "were matched as they are written. Write them in one zone, or each with its offset."
        )


def _ask_what_time_is(time: Hashable, lead: Hashable, theirs: Hashable, options: Options) -> None:
    question = (
        f"The forecasts have {time!r} and {lead!r}, and the observations {theirs!r}. Say "
        f"what the forecasts' {time!r} is, with time_is='start' or time_is='valid'."
    )
    if bare(lead) in COMMON_LEAD:
        raise InputError(question)
    options.account.caution(
        f"{question} It was taken as the valid time. With 'start', the observations are looked up "
        "as at_valid_time does."
    )


def _by_local_clock(
    valid: xr.Variable,
    starts: xr.Variable,
    leads: xr.Variable,
    unit: str | None,
    observed: pd.Index,
    options: Options,
) -> xr.Variable:
    """Tables hold their times in UTC, where a local day is an hour out across a clock change."""
    offsets = options.account.offsets
    in_days = leads.dtype.kind != "m" and canonical(unit or "") in ("d", "week")
    if not offsets or valid.dtype.kind != "M" or not (in_days or leads.dtype.kind == "m"):
        return valid
    if observed.dtype.kind != "M" or any(len(found) > 1 for found in offsets.values()):
        return valid  # the tables are in different zones
    offset_at = pd.Series({instant: min(found) for instant, found in offsets.items()})
    begun = pd.DatetimeIndex(starts.set_dims(valid.sizes).to_numpy().ravel())
    elapsed = pd.DatetimeIndex(valid.to_numpy().ravel())
    clock = observed + offset_at.reindex(observed).to_numpy()
    by_clock = pd.Series(observed, clock)[clock.notna() & ~clock.duplicated(keep=False)]
    own_offsets = offset_at.reindex(begun)
    local = pd.DatetimeIndex(by_clock.reindex(elapsed + own_offsets.to_numpy()))
    is_whole = (elapsed - begun) % pd.Timedelta(days=1) == pd.Timedelta(0)
    in_one_zone = own_offsets.isin(offset_at.reindex(observed)).to_numpy()
    local = local.where(local.notna() & is_whole & in_one_zone, elapsed)
    chosen = choose_clock(local, elapsed, observed, in_days=in_days)
    return xr.Variable(valid.dims, np.reshape(chosen.to_numpy(), valid.shape))
