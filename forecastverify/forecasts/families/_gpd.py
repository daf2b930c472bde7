"""The generalised Pareto distribution."""

import xarray as xr

from forecastverify._labels.inputs import Data
from forecastverify._laws import Law, Rescaled, StandardPareto
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts.families._family import (
    LOCATION,
    SCALE,
    TAIL_SHAPE,
    Family,
)


class GPD(Family):
    """The generalised Pareto distribution: P(X > x) = (1 + shape (x - loc) / scale)^(-1 / shape).

    The shape is xi, positive for a heavy tail. The CRPS is finite for xi < 2.

    Examples
    --------
    >>> float(fv.GPD(0.5, 0, 1).mean())
    2.0
    """

    shape: xr.DataArray
    loc: xr.DataArray
    scale: xr.DataArray

    _parameters = {"shape": TAIL_SHAPE, "loc": LOCATION, "scale": SCALE}

    def __init__(self, shape: Data, loc: Data, scale: Data) -> None:
        super().__init__(shape=shape, loc=loc, scale=scale)

    @staticmethod
    def _law(shape: Array, loc: Array, scale: Array) -> Law:
        return Rescaled(StandardPareto(shape), loc, scale)
