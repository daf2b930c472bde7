"""The baselines that `compare` makes from the observations."""

from typing import Any

from forecastverify import baselines
from forecastverify._checks import InputError
from forecastverify.cli._console import say
from forecastverify.forecasts import Forecast, Quantiles, first_variable, form_of, variables_of
from forecastverify.io import Contents


def baseline_for(name: str, contents: Contents, lead_unit: str | None) -> Forecast:
    """It has the cases of the forecast with the most variables."""
    like = max(contents.forecasts.values(), key=lambda one: len(variables_of(one) or ()))
    record = contents.obs if contents.record is None else contents.record
    source = "the observations of the cases" if contents.record is None else "all the observations"
    say(f"Making {name} from {source}.")
    try:
        return getattr(baselines, name)(record, like, lead_unit=lead_unit)
    except InputError as error:
        remedy = " Pass the whole record with --obs, as netCDF or Zarr." * (contents.record is None)
        raise InputError(f"Cannot make {name}. {error}{remedy}") from None


def of_kind(baseline: Forecast, like: Forecast) -> Forecast:
    """In a form that the rules for the other forecasts take."""
    if like.kind == "binary":
        return baseline.exceedance(0.5)
    if like.kind == "quantiles":
        levels: Any = form_of(first_variable(like)).levels
        return Quantiles(baseline.quantile(levels))
    return baseline
