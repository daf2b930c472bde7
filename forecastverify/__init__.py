"""Verify, compare and audit probabilistic forecasts, on xarray."""

from forecastverify import plot, rules, samples
from forecastverify._labels.errors import AccuracyWarning, InputError
from forecastverify._labels.valid_time import at_valid_time
from forecastverify.forecasts._base import Forecast, from_dataset
from forecastverify.forecasts._binary import Binary
from forecastverify.forecasts._categorical import Categorical
from forecastverify.forecasts._ensemble import Ensemble
from forecastverify.forecasts._mixture import Mixture
from forecastverify.forecasts._point import Point
from forecastverify.forecasts._quantiles import Quantiles
from forecastverify.forecasts.families._gamma import Gamma
from forecastverify.forecasts.families._normal import Normal
from forecastverify.propriety._audit import audit
from forecastverify.propriety._result import Audit
from forecastverify.rules._custom import scoring_rule
from forecastverify.scoring._best import best_forecast
from forecastverify.scoring._expected import divergence, expected_score
from forecastverify.scoring._score import score

__version__ = "0.1.0"

__all__ = [
    "AccuracyWarning",
    "Audit",
    "Binary",
    "Categorical",
    "Ensemble",
    "Forecast",
    "Gamma",
    "InputError",
    "Mixture",
    "Normal",
    "Point",
    "Quantiles",
    "at_valid_time",
    "audit",
    "best_forecast",
    "divergence",
    "expected_score",
    "from_dataset",
    "plot",
    "rules",
    "samples",
    "score",
    "scoring_rule",
]
