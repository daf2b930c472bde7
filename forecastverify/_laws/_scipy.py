"""The law of any SciPy distribution."""

from typing import Any

import numpy as np

from forecastverify._laws._base import Law
from forecastverify._laws._rescaled import Rescaled
from forecastverify._laws._scipy_base import is_discrete, is_old_style
from forecastverify._laws._scipy_continuous import SciPyContinuous
from forecastverify._laws._scipy_counts import SciPyCounts
from forecastverify._numerics.arrays import Array, as_float64


def scipy_law(family: Any, names: tuple[str, ...], *blocks: Array) -> Law:
    values = dict(zip(names, map(as_float64, blocks), strict=False))
    if is_discrete(family):
        return SciPyCounts(family, tuple(values), tuple(values.values()))
    loc, scale = np.array(0.0), np.array(1.0)
    if is_old_style(family):
        loc, scale = values.pop("loc", loc), values.pop("scale", scale)
    return Rescaled(SciPyContinuous(family, tuple(values), tuple(values.values())), loc, scale)
