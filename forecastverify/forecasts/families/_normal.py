"""The normal distribution."""

import xarray as xr

from forecastverify._labels.inputs import Data
from forecastverify._laws import normal_law
from forecastverify.forecasts.families._family import LOCATION, SCALE, Family


class Normal(Family):
    """The normal distribution with mean `loc` and standard deviation `scale`.

    Examples
    --------
    >>> round(float(fv.score(fv.Normal(3.0, 1.5), 4.25, "crps")), 6)
    0.74363
    """

    loc: xr.DataArray
    scale: xr.DataArray

    _parameters = {"loc": LOCATION, "scale": SCALE}
    _law = staticmethod(normal_law)

    def __init__(self, loc: Data, scale: Data) -> None:
        super().__init__(loc=loc, scale=scale)
