"""The baselines that `compare` makes from the observations."""

from typing import Any

import xarray as xr

from forecastverify import baselines
from forecastverify._checks import InputError
from forecastverify._labels.times import Times
from forecastverify.cli._console import say
from forecastverify.forecasts import Forecast, Quantiles, first_variable, form_of, variables_of
from forecastverify.io import Contents


def baseline_for(name: str, contents: Contents, lead_unit: str | None, join: str) -> Forecast:
    like = max(contents.forecasts.values(), key=lambda one: len(variables_of(one) or ()))
    options: dict[str, Any] = {"lead_unit": lead_unit, "join": join}
    options |= {"fair": form_of(first_variable(like)).fair} if name == "climatology" else {}
    record = contents.obs if contents.record is None else contents.record
    source = "the observations of the cases" if contents.record is None else "all the observations"
    say(f"Making {name} from {source}.")
    try:
        return getattr(baselines, name)(record, _at_all_times(like, contents), **options)
    except InputError as error:
        remedy = " Pass the whole record with --obs, as netCDF or Zarr." * (contents.record is None)
        raise InputError(f"Cannot make {name}. {error}{remedy}") from None


def _at_all_times(like: Forecast, contents: Contents) -> Forecast | xr.Dataset:
    """The places of one forecast, at the times of them all."""
    names = Times.of(like.coords.variables).names
    times = [
        one.coords.to_dataset().drop_vars(set(one.coords) - set(names))
        for one in contents.forecasts.values()
    ]
    if all(one.equals(times[0]) for one in times):
        return like
    union = xr.merge(times, compat="no_conflicts", join="outer", combine_attrs="override")
    places = like.coords.to_dataset().drop_dims(union.dims).drop_vars(names, errors="ignore")
    return places.assign_coords(union.coords)


def of_kind(baseline: Forecast, like: Forecast) -> Forecast:
    """In a form that the rules for the other forecasts take."""
    if like.kind == "categorical":
        raise InputError(
            "--baseline is for forecasts of numbers or of events, and not of categories."
        )
    if like.kind == "binary":
        return baseline.exceedance(0.5)
    if like.kind == "quantiles":
        levels: Any = form_of(first_variable(like)).levels
        return Quantiles(baseline.quantile(levels))
    return baseline
