"""Figures. Each function takes `fig` or `ax`, returns what it drew on, and never calls `show`.

A model's colour follows from its place in the dict of forecasts, and is the same in every figure.
"""

from forecastverify.plot._curves import coverage, economic_value, murphy, roc, spread_error
from forecastverify.plot._expected_loss import expected_loss
from forecastverify.plot._fan import fan
from forecastverify.plot._histograms import pit_histogram, rank_histogram
from forecastverify.plot._maps import difference_map, score_map, skill_map
from forecastverify.plot._over_time import conditional_test, fluctuation, monitor
from forecastverify.plot._parts import crps_decomposition, decompose, score_components
from forecastverify.plot._reliability import reliability
from forecastverify.plot._risk import bias_variance, excess_risk, learning_curves, uniform_gap
from forecastverify.plot._scorecard import scorecard
from forecastverify.plot._scores import cumulative_difference, relative_skill, scores, skill
from forecastverify.plot._tail import tail

__all__ = [
    "bias_variance",
    "conditional_test",
    "coverage",
    "crps_decomposition",
    "cumulative_difference",
    "decompose",
    "difference_map",
    "economic_value",
    "excess_risk",
    "expected_loss",
    "fan",
    "fluctuation",
    "learning_curves",
    "monitor",
    "murphy",
    "pit_histogram",
    "rank_histogram",
    "relative_skill",
    "reliability",
    "roc",
    "score_components",
    "score_map",
    "scorecard",
    "scores",
    "skill",
    "skill_map",
    "spread_error",
    "tail",
    "uniform_gap",
]
