"""Checks for your own test suite."""

from forecastverify.testing._assertions import assert_proper

__all__ = ["assert_proper"]
