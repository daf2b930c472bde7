"""What the other packages use of this one. None of it is public."""

from forecastverify.calibration._pooling import as_grid
from forecastverify.calibration._sample import Forecasts
from forecastverify.calibration._spread import central_bounds, central_intervals

__all__ = ["Forecasts", "as_grid", "central_bounds", "central_intervals"]
