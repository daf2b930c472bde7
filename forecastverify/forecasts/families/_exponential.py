"""The exponential distribution."""

import numpy as np
import xarray as xr

from forecastverify._labels.inputs import Data
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts._law import Law
from forecastverify.forecasts._rescaled import Rescaled
from forecastverify.forecasts.families._family import (
    SCALE,
    Family,
)
from forecastverify.forecasts.families._gpd import StandardPareto


class Exponential(Family):
    """The exponential distribution with mean `scale`, the reciprocal of its rate.

    Examples
    --------
    >>> float(fv.score(fv.Exponential(2), 0, "crps"))
    1.0
    """

    scale: xr.DataArray

    _parameters = {"scale": SCALE}

    def __init__(self, scale: Data) -> None:
        super().__init__(scale=scale)

    @staticmethod
    def _law(scale: Array) -> Law:
        return Rescaled(StandardPareto(np.array(0.0)), np.array(0.0), scale)
