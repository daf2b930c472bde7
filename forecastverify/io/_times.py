"""The time at which each forecast is to be observed."""

from collections.abc import Collection, Hashable, Mapping

import pandas as pd
import xarray as xr

from forecastverify._checks import InputError
from forecastverify._labels.lead_times import add_leads
from forecastverify._labels.units import units_of
from forecastverify.io import _names
from forecastverify.io._names import bare, first_of
from forecastverify.io._options import Options


def observed_time(names: Collection[str]) -> str | None:
    """The observations' time, unless they are arranged by start or lead like the forecasts."""
    if first_of(names, _names.LEAD) or first_of(names, _names.START):
        return None
    return first_of(names, (*_names.VALID, *_names.TIME))


def valid_time(
    coords: Mapping[Hashable, xr.Variable], theirs: str, observed: pd.Index, options: Options
) -> tuple[xr.Variable, list[str]] | None:
    """The valid times, and the coordinates of time that they stand for."""
    names = [str(name) for name in coords]
    valid, start, lead = (first_of(names, v) for v in (_names.VALID, _names.START, _names.LEAD))
    time = theirs if theirs in _names.among(names, _names.TIME) else first_of(names, _names.TIME)
    replaced = [name for name in (valid, start, lead, time) if name]
    if valid:
        return coords[valid], replaced
    if time and lead and not start:
        is_start = coords[time].attrs.get("standard_name") == "forecast_reference_time"
        if not (is_start or options.time_is):
            raise InputError(
                f"The forecasts have {time!r} and {lead!r}, and the observations {theirs!r}. Say "
                f"what the forecasts' {time!r} is, with time_is='start' or time_is='valid'."
            )
        if options.time_is != "valid":
            start, time = time, None
    if time:
        return coords[time], replaced
    if not (start and lead):
        return None
    in_name = bare(lead).removeprefix("lead") if bare(lead) in ("leadhours", "leaddays") else None
    unit = options.lead_unit or units_of(coords[lead]) or _names.unit_in(lead) or in_name
    options.account.note(
        f"A forecast is valid at {start!r} plus {lead!r}{f' in {unit}' if unit else ''}."
    )
    return add_leads(coords[start], coords[lead], unit, observed), replaced
