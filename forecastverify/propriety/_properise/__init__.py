"""Make a metric proper, by applying it to its own best response to the forecast."""

from forecastverify.propriety._properise._properise import properise

__all__ = ["properise"]
