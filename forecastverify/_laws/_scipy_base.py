"""Calls to SciPy's distributions, in its old style and its new one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from forecastverify._checks import InputError
from forecastverify._laws._base import Law
from forecastverify._numerics.arrays import Array, as_float64
from forecastverify._numerics.once import once

# Below this, 1 minus a probability has too few digits left.
SMALL_TAIL = 1e-7

_NEW_NAMES = {"sf": "ccdf", "logsf": "logccdf", "ppf": "icdf", "isf": "iccdf", "var": "variance"}


@dataclass(frozen=True, eq=False)
class SciPyLaw(Law):
    family: Any
    names: tuple[str, ...]
    values: tuple[Array, ...]

    @once
    def _instance(self) -> Any:
        return self.family(**self._keywords()) if isinstance(self.family, type) else self.family

    def _keywords(self) -> dict[str, Array]:
        return dict(zip(self.names, self.values, strict=True))

    def _call(self, method: str, *points: Array) -> Array:
        if is_old_style(self.family):
            return as_float64(getattr(self.family, method)(*points, **self._keywords()))
        return as_float64(getattr(self._instance, _NEW_NAMES.get(method, method))(*points))

    def support(self) -> tuple[Array, Array]:
        if is_old_style(self.family):
            return self.family.support(**self._keywords())
        return self._instance.support()

    def mean(self) -> Array:
        mean = self._call("mean")
        if (np.isnan(mean) & ~self.missing()).any():
            raise InputError(
                "SciPy gives no mean for this distribution. "
                "Use a rule that needs none, such as 'crps', 'log' or 'absolute_error'."
            )
        return mean

    def var(self) -> Array:
        variance = self._call("var")
        return np.where(np.isnan(variance) & ~self.missing(), np.inf, variance)


def has_cancelled(tail: Array) -> Array:
    """Whether a small probability looks like 1 minus another, or is negative."""
    rounded = np.abs(1 - (1 - tail) - tail) <= 1e-13 * tail
    return (tail < 0) | ((tail < SMALL_TAIL) & rounded)


def is_old_style(family: Any) -> bool:
    return hasattr(family, "ppf")


def is_discrete(family: Any) -> bool:
    classes = (family if isinstance(family, type) else type(family)).__mro__
    return any(cls.__name__ in ("rv_discrete", "DiscreteDistribution") for cls in classes)
