"""Read the sample files: observations at the root of each, and a group for each forecast."""

from dataclasses import dataclass
from pathlib import Path

import xarray as xr

from forecastverify._checks import require_choice
from forecastverify.forecasts import Forecast, from_dataset

_IN_WHEEL = Path(__file__).parent / "data"
_IN_CHECKOUT = Path(__file__).parents[2] / "sample_data"


@dataclass(frozen=True)
class Sample:
    """Forecasts by model name, the observations, what they are and where they come from."""

    forecasts: dict[str, Forecast]
    obs: xr.DataArray
    description: str
    source: str


def names() -> list[str]:
    """The names that `load` takes."""
    return sorted(path.stem for path in _folder().glob("*.nc"))


def load(name: str) -> Sample:
    """Load a sample that ships with the package.

    Examples
    --------
    >>> rain = fv.samples.load("seattle_rain")
    >>> list(rain.forecasts)
    ['climatology', 'markov_chain', 'persistence']
    """
    require_choice("name", name, names())
    path = _folder() / f"{name}.nc"
    root = xr.load_dataset(path, decode_timedelta=False)
    forecasts = {
        model: from_dataset(xr.load_dataset(path, group=model, decode_timedelta=False))
        for model in root.attrs["models"].split()
    }
    return Sample(forecasts, root["obs"], root.attrs["description"], root.attrs["source"])


def _folder() -> Path:
    return _IN_WHEEL if _IN_WHEEL.is_dir() else _IN_CHECKOUT
