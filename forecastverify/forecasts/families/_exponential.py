"""The exponential distribution."""

import xarray as xr

from forecastverify._labels.inputs import Data
from forecastverify._laws import exponential_law
from forecastverify.forecasts.families._family import (
    SCALE,
    Family,
)


class Exponential(Family):
    """The exponential distribution with mean `scale`, the reciprocal of its rate.

    Examples
    --------
    >>> float(fv.score(fv.Exponential(2), 0, "crps"))
    1.0
    """

    scale: xr.DataArray

    _parameters = {"scale": SCALE}
    _law = staticmethod(exponential_law)

    def __init__(self, scale: Data) -> None:
        super().__init__(scale=scale)
