"""The summaries of a distribution that a point loss can aim at."""

from typing import Any, Literal, TypeAlias

import numpy as np

from forecastverify._checks import InputError
from forecastverify._laws import Law
from forecastverify._numerics.arrays import Array, as_float64
from forecastverify._numerics.roots import first_true

Target: TypeAlias = (
    Literal["mean", "median", "mode"] | tuple[Literal["quantile", "expectile"], float]
)


def as_target(target: Any) -> Target:
    match target:
        case "mean" | "median" | "mode":
            return target
        case ("quantile" | "expectile") as name, float() as level if 0 < level < 1:
            return name, level
    raise InputError(
        f"target={target!r} is not an option. Use 'mean', 'median', 'mode', ('quantile', level) "
        "or ('expectile', level), with a level between 0 and 1."
    )


def summary_of(law: Law, target: Target) -> Array:
    match target:
        case "mean":
            return law.mean()
        case "median":
            return law.quantile(np.array(0.5))
        case "mode":
            return as_float64(law.mode())
        case "quantile", level:
            return law.quantile(np.array(level))
        case _:
            return _expectile(law, target[1])


def _expectile(law: Law, level: float) -> Array:
    """The x at which level * E(X - x)+ equals (1 - level) * E(x - X)+."""
    mean = law.mean()
    reach = law.abs_error(mean) / min(level, 1 - level)
    return first_true(
        lambda x: x - mean >= (2 * level - 1) * law.abs_error(x), mean - reach, mean + reach
    )
