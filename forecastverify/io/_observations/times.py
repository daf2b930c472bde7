"""The time at which each forecast is to be observed."""

import re
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import InputError, show_some
from forecastverify._labels.lead_times import add_leads, choose_clock, is_time_step
from forecastverify._labels.names import bare, unit_in
from forecastverify._labels.times import (
    COMMON_LEAD,
    PERIOD,
    TIME,
    Coords,
    Times,
    holds_dates,
    holds_durations,
    lead_unit_of,
)
from forecastverify._labels.units import canonical
from forecastverify.io._layouts.conventions import valid_periods
from forecastverify.io._names import START_HOUR, among, tidy
from forecastverify.io._options import Options
from forecastverify.io._table.labels import Labels
from forecastverify.io._table.table import Table

_ZONE = re.compile(r"(UTC|GMT)\W?[-+_\d:]*|Z|[A-Z]{2,4}T|LOCAL.*|[A-Z]+/[A-Z_]{4,}")
_STANDARD_NAMES = {"start": "forecast_reference_time", "lead": "forecast_period", "valid": "time"}


def named_times(coords: Coords, options: Options) -> Times:
    """The options come before the usual names."""
    named = {role: name for name in coords if (role := options.role_of(name))}
    rest = Times.of({name: one for name, one in coords.items() if name not in named.values()})
    if {"start", "lead"} <= named.keys():
        rest = replace(rest, valid=None, time=None)
    return replace(rest, coords=coords, **named)


def times_of_observations(coords: Coords, options: Options) -> Times:
    """Without a lead of their own, what has the name of the forecasts' start is their time."""
    times = named_times(coords, options)
    if options.role_of(times.start) and times.lead is None:
        return replace(times, start=None, time=times.time or times.start)
    return times


def valid_time(
    coords: Coords, theirs: Hashable, observed: pd.Index, options: Options
) -> tuple[xr.Variable, list[str]] | None:
    """The valid times, and the coordinates that they stand for. `theirs` names `observed`."""
    found = named_times(coords, options)
    times = _with_plain_time(found, theirs, options)
    replaced = [str(name) for name in dict.fromkeys([*found.names, *times.names])]
    _compare_zones([*replaced, str(theirs)], options)
    _doubt_the_hour(times, observed, options)
    if times.valid is not None:
        return _within_periods(coords[times.valid], observed), replaced
    if (periods := valid_periods(coords)) is not None:
        return _within_periods(periods, observed), replaced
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
    stated, leads = lead_unit_of(lead, coords[lead]), _as_leads(lead, coords[lead])
    unit = options.lead_unit or stated
    if stated and is_time_step(stated) and canonical(stated) != canonical(str(unit)):
        options.account.caution(
            f"The lead {lead!r} is said to be in {stated!r}, but was taken to be in {unit!r}. If "
            "that is wrong, leave lead_unit= out."
        )
    if coords[start].dtype.kind in "OUST" and not holds_dates(coords[start]):
        raise InputError(
            f"The starts in {start!r} are {show_some(np.unique(coords[start].astype(str)))}, which "
            "are no dates. Say how they are written with date_format=, as '%Y-%m'."
        )
    options.account.note(
        f"A forecast is valid at {start!r} plus {lead!r}{f' in {unit}' if unit else ''}."
    )
    valid = add_leads(coords[start], leads, unit, observed)
    return _by_local_clock(valid, coords[start], leads, unit, observed, options), replaced


def with_stated_time(data: xr.Dataset, options: Options) -> xr.Dataset:
    """Record the options as standard names, so that scoring does not ask again."""
    data = data.set_coords([name for name in data.data_vars if options.role_of(name)])
    roles = {name: options.role_of(name) for name in data.coords}
    times = named_times(data.coords.variables, options)
    if options.time_is and times.lead is not None:
        roles[_with_plain_time(times, None, options).time] = options.time_is
    data = data.copy()
    for name, role in roles.items():
        if role and name is not None:
            data.coords.variables[name].attrs["standard_name"] = _STANDARD_NAMES[role]
    return data


def with_hours(table: Table) -> Table:
    """Where an option names two columns of a time, the second is the hour of the first."""
    for role in ("start", "valid"):
        named = [n for n in map(tidy, getattr(table.options, f"{role}_from")) if n in table]
        if len(named) == 2:
            days, hours = table.labels(named[0]), table.texts(named[1])
            clocks = [
                re.fullmatch(r"(?i)(\d\d?)(?::?(\d\d)(?::00)?)? ?(?:z|h|utc)?", t)
                for t in hours.index
            ]
            is_clock = [
                bool(clock and int(clock[1]) <= 24 and int(clock[2] or 0) < 60) for clock in clocks
            ]
            table.require(
                named[1], hours.at_rows(is_clock, False), "is no hour, such as 12 or 12:30."
            )
            is_date = (days.codes >= 0) & (days.index.dtype.kind == "M")
            table.require(
                named[0], is_date, "is no date. Name the date first, and its hour second."
            )
            minutes = np.array(
                [60 * int(one[1]) + int(one[2] or 0) for one in clocks if one], "m8[m]"
            )
            times = Labels.of(days.to_numpy() + minutes[hours.codes])
            table = table.without(named[1]).with_texts(
                named[0], list(map(str, times.index)), times.codes
            )
    return table


def _as_leads(name: Hashable, leads: xr.Variable) -> xr.Variable:
    """Text such as "6h" is a duration."""
    if leads.dtype.kind not in "OUST" or holds_durations(leads):
        return leads
    texts = pd.Index(leads.to_numpy().ravel()).astype(str).str.lower()
    if not texts.str.fullmatch(r"\+?\d+ ?(min|h|hours?|d|days?)").all():
        raise InputError(
            f"The leads in {name!r} are {show_some(texts.unique())}. Write them as numbers, or as "
            "durations such as 6h, or else name the valid time with valid_from=."
        )
    durations = pd.to_timedelta(texts.str.replace("d$", "D", regex=True))
    return xr.Variable(leads.dims, durations.to_numpy().reshape(leads.shape))


def _within_periods(valid: xr.Variable, observed: pd.Index) -> xr.Variable:
    """The mean of a day or a month meets the observation that is dated anywhere within it."""
    period = valid.attrs.get(PERIOD)
    if (
        period not in ("day", "month")
        or observed.dtype.kind != "M"
        or getattr(observed, "tz", None)
    ):
        return valid
    observed = observed.dropna().unique()
    beginnings = pd.Index(observed.to_numpy().astype(f"M8[{period[0].upper()}]").astype("M8[ns]"))
    if beginnings.has_duplicates:
        raise InputError(
            f"The forecasts are means over a {period}, but the observations have the times "
            f"{show_some(observed)}. Average them by {period} first."
        )
    places = beginnings.get_indexer(valid.to_numpy().ravel()).reshape(valid.shape)
    return valid.copy(data=np.where(places >= 0, observed.to_numpy()[places], valid))


def _doubt_the_hour(times: Times, observed: pd.Index, options: Options) -> None:
    """A date may have its hour in a column of its own."""
    is_start = times.valid is None and times.lead is not None and options.time_is != "valid"
    day = times.valid or (times.start if is_start else None) or times.time
    hours = [
        name for name in among(map(str, times.coords), START_HOUR) if name not in (day, times.lead)
    ]
    if day is None or not hours or times[day].dtype.kind != "M" or observed.dtype.kind != "M":
        return
    days, hour = times[day].to_numpy(), times[hours[0]].to_numpy()
    has_hours = hour.dtype.kind != "M" and any(
        re.search("[1-9]", str(one)) for one in pd.unique(hour.ravel())
    )
    if (
        has_hours
        and (days == days.astype("M8[D]")).all()
        and (observed != observed.normalize()).any()
    ):
        options.account.caution(
            f"The forecasts' {day!r} was taken to be at midnight, though they have {hours[0]!r}. "
            f"If that is its hour, pass {'start' if is_start else 'valid'}_from='{day},{hours[0]}'."
        )


def _with_plain_time(times: Times, theirs: Hashable, options: Options) -> Times:
    """Leave as `time` the coordinate that may be matched as it is, unless it is the start."""
    if times.valid is not None and (bare(times.valid) not in TIME or options.role_of(times.valid)):
        return times
    if options.role_of(times.start) and times.lead is not None:
        return times if options.role_of(times.lead) else replace(times.settled(), time=None)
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
    account = options.account
    is_one_sided = len({name in zones.values() for name in (names[0], names[-1])}) > 1
    if False in account.clocks and (is_one_sided or account.has_arrays or account.offsets):
        zones.setdefault("UTC", "UTC, the zone of the other times")
    if len(zones) > 1:
        account.caution(
            f"The times are in different time zones ({show_some(zones.values())}), but they "
            "were matched as they are written. Write them in one zone, or each with its offset."
        )


def _ask_what_time_is(time: Hashable, lead: Hashable, theirs: Hashable, options: Options) -> None:
    question = (
        f"The forecasts have {time!r} and {lead!r}, and the observations {theirs!r}. Say "
        f"what the forecasts' {time!r} is, with time_is='start' or time_is='valid'."
    )
    if options.word_for(lead) in COMMON_LEAD:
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
