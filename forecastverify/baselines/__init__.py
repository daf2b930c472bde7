"""Reference forecasts that are made from the observations alone.

Each takes the observations by time, and `like`: the forecast whose cases it is to have. None sees
the observation that it is scored on. Lazy observations give a lazy baseline.
"""

from forecastverify.baselines._climatology import climatology
from forecastverify.baselines._persistence import persistence

__all__ = ["climatology", "persistence"]
