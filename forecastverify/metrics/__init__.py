"""The usual metrics of classification, regression and weather, along labelled dimensions.

None is a strictly proper rule for a whole forecast distribution; each docstring says what it
rewards. They keep their usual direction, so higher is better for some. All take:

forecast, obs
    A forecast or plain values, and the observations, matched by label. Missing cases are skipped.
    Datasets add the dimension `variable` to the result.
dim
    The dimensions whose cases are pooled: all by default. The others are kept.
weights, by, join, broadcast
    As for `score`.

A ratio with nothing to divide by, such as the precision of no predictions, is NaN.
"""

from forecastverify.metrics._classification import (
    accuracy,
    auc,
    error_rate,
    f1,
    precision,
    recall,
    sensitivity,
    specificity,
)
from forecastverify.metrics._contingency import contingency
from forecastverify.metrics._correlation import acc, correlation
from forecastverify.metrics._fss import fss
from forecastverify.metrics._regression import bias, mae, mse, r_squared, rmse

__all__ = [
    "acc",
    "accuracy",
    "auc",
    "bias",
    "contingency",
    "correlation",
    "error_rate",
    "f1",
    "fss",
    "mae",
    "mse",
    "precision",
    "r_squared",
    "recall",
    "rmse",
    "sensitivity",
    "specificity",
]
