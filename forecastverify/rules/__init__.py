"""Scoring rules. Lower is better, and a rule without options can also be named by a string."""

from forecastverify.rules._base import Rule
from forecastverify.rules._category import brier, rps
from forecastverify.rules._density import linear, log, quadratic, spherical
from forecastverify.rules._distance import crps
from forecastverify.rules._point import absolute_error, squared_error, zero_one
from forecastverify.rules._quantile import pinball, wis

__all__ = [
    "Rule",
    "absolute_error",
    "brier",
    "crps",
    "linear",
    "log",
    "pinball",
    "quadratic",
    "rps",
    "spherical",
    "squared_error",
    "wis",
    "zero_one",
]
