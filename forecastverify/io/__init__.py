"""Read forecasts and observations from tables, forecast hubs, netCDF and Zarr."""

from forecastverify.io._contents import Contents
from forecastverify.io._read import read

__all__ = ["Contents", "read"]
