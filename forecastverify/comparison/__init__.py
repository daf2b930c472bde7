"""Which forecast is better, and whether the difference is real."""

from forecastverify.comparison._cases import By, coordinate
from forecastverify.comparison._compare import compare
from forecastverify.comparison._comparison import Comparison
from forecastverify.comparison._display import aligned_digits, with_units
from forecastverify.comparison._inference import Method, Test
from forecastverify.comparison._series import STEP, steps
from forecastverify.comparison._union import OWN_DIMS, RESERVED, stack_models

__all__ = [
    "OWN_DIMS",
    "RESERVED",
    "STEP",
    "By",
    "Comparison",
    "Method",
    "Test",
    "aligned_digits",
    "compare",
    "coordinate",
    "stack_models",
    "steps",
    "with_units",
]
