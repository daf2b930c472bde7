"""How well a forecast's order separates events from non-events."""

import numpy as np

from forecastverify._numerics.arrays import Array


def area_under_roc(x: Array, y: Array, weights: Array) -> float:
    """The weighted share of (event, non-event) pairs in the right order; a tie counts half."""
    group = np.unique(x, return_inverse=True)[1]
    events, others = np.bincount(group, weights * y), np.bincount(group, weights * (1 - y))
    if not (events.any() and others.any()):
        return np.nan
    return float((events / events.sum()) @ (np.cumsum(others) - others / 2) / others.sum())
