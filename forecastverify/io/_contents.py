"""What `read` returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xarray as xr

from forecastverify.forecasts import Forecast


@dataclass(frozen=True, eq=False)
class Contents:
    """Forecasts and observations, ready for `compare(contents.forecasts, contents.obs, rules)`.

    Attributes
    ----------
    forecasts
        The forecast of each model, by name.
    obs
        The observations of the same cases, or None if there are none. For forecasts of several
        variables they are a Dataset.
    description
        What was recognised, how it was read, and what was left out.
    files
        Every file and Zarr store that was read.
    record
        The observations at all their times, for `baselines`, if they stand apart as arrays.
    """

    __module__ = "forecastverify.io"

    forecasts: dict[str, Forecast]
    obs: Any
    description: str
    files: tuple[Path, ...]
    record: xr.DataArray | xr.Dataset | None = None

    def __repr__(self) -> str:
        return self.description
