"""Small data sets to try things on: observations, each with forecasts from a few simple models."""

from forecastverify.samples._load import Sample, load, names

__all__ = ["Sample", "load", "names"]
