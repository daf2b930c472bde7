"""Read forecasts and observations from tables, forecast hubs and arrays.

Stage 1 (`_formats`, `_table`) turns bytes into tables and Datasets. Stage 2 (`_layouts`,
`_observations`, `_forecasts`) gives their columns and variables a role, and makes the forecasts.
"""

from forecastverify.io._contents import Contents
from forecastverify.io._read import read

__all__ = ["Contents", "read"]
