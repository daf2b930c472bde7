"""The options that `audit`, `elicits`, `hedge` and `properise` read alike."""

from contextlib import suppress
from typing import Any

import numpy as np

from forecastverify._checks import InputError
from forecastverify._numerics.arrays import Array
from forecastverify.rules.internal import OPTION_KINDS, RuleOptions


def implied_kinds(options: RuleOptions) -> list[Any]:
    """The kinds of forecast that options such as `levels` belong to."""
    return [OPTION_KINDS[name] for name in options if name in OPTION_KINDS]


def where_data_lie(location: Any, scale: Any, thresholds: Any) -> tuple[float, float, Array]:
    values = np.full(2, np.nan)
    with suppress(TypeError, ValueError):
        given = np.hstack([location, scale, thresholds])
        if given.dtype.kind in "biufO" and not (np.ndim(location) or np.ndim(scale)):
            values = given.astype(float)
    if not (np.isfinite(values).all() and values[1] > 0):
        raise InputError(
            f"location={location!r}, scale={scale!r} and thresholds={thresholds!r} are not all "
            "valid. Use numbers, and a positive one for the scale."
        )
    return float(values[0]), float(values[1]), values[2:]
