"""What the other packages use of this one. None of it is public."""

from forecastverify.calibration._grids import as_grid
from forecastverify.calibration._spread import central_bounds, central_intervals

__all__ = ["as_grid", "central_bounds", "central_intervals"]
