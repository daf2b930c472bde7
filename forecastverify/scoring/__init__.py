"""Observed and expected losses, and the reports that minimise them."""

from forecastverify.scoring._expected import (
    ForecastLike,
    as_named_forecasts,
    as_truth,
    expected_score,
    honest_score,
    require_per_case,
)
from forecastverify.scoring._score import labelled_by, score

__all__ = [
    "ForecastLike",
    "as_named_forecasts",
    "as_truth",
    "expected_score",
    "honest_score",
    "labelled_by",
    "require_per_case",
    "score",
]
