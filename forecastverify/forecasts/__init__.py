"""Forecasts: validated, labelled wrappers, each around a law that does the mathematics."""

from forecastverify.forecasts._base import _TYPES, Forecast, as_forecast, from_dataset
from forecastverify.forecasts._binary import Binary
from forecastverify.forecasts._bounded import as_interval
from forecastverify.forecasts._categorical import Categorical
from forecastverify.forecasts._ensemble import Ensemble
from forecastverify.forecasts._law import Recipe, evaluate, where_present
from forecastverify.forecasts._mixture import Mixture, as_shares
from forecastverify.forecasts._mixture_parameters import MixtureParameters, centre_and_spread
from forecastverify.forecasts._point import Point
from forecastverify.forecasts._quantiles import Quantiles
from forecastverify.forecasts._simplex import Simplex, expectation
from forecastverify.forecasts._storage import is_stored_forecast
from forecastverify.forecasts._summary import brief_value
from forecastverify.forecasts.families._family import Family
from forecastverify.forecasts.families._normal import Normal

__all__ = [
    "_TYPES",
    "Binary",
    "Categorical",
    "Ensemble",
    "Family",
    "Forecast",
    "Mixture",
    "MixtureParameters",
    "Normal",
    "Point",
    "Quantiles",
    "Recipe",
    "Simplex",
    "as_forecast",
    "as_interval",
    "as_shares",
    "brief_value",
    "centre_and_spread",
    "evaluate",
    "expectation",
    "from_dataset",
    "is_stored_forecast",
    "where_present",
]
