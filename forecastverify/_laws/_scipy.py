"""The laws of SciPy's distributions, in its old style and its new one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from forecastverify._checks import InputError, show
from forecastverify._laws._base import Law
from forecastverify._laws._continuous import ContinuousLaw
from forecastverify._laws._counts import CountLaw
from forecastverify._laws._rescaled import Rescaled
from forecastverify._numerics.arrays import Array, as_float64

_MARGIN = 1e-15


_NEW_NAMES = {"sf": "ccdf", "logsf": "logccdf", "ppf": "icdf", "isf": "iccdf", "var": "variance"}


@dataclass(frozen=True, eq=False)
class SciPyLaw(Law):
    family: Any
    names: tuple[str, ...]
    values: tuple[Array, ...]

    @cached_property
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


class _Continuous(SciPyLaw, ContinuousLaw):
    def logpdf(self, x: Array) -> Array:
        density = self._call("logpdf", x)
        if not np.isposinf(density).any():
            return density
        # SciPy may round a point that is just inside the support onto a pole at its bound.
        lower, upper = self.support()
        inward = np.clip(x, lower + _MARGIN * np.abs(lower), upper - _MARGIN * np.abs(upper))
        rounded = np.isposinf(density) & (x > lower) & (x < upper) & ~np.isnan(inward)
        return np.where(rounded, self._call("logpdf", inward), density)

    def _tail(self, method: str, x: Array, side: int) -> Array:
        """SciPy's value, unless that is NaN or is 1 - p with few digits left."""
        tail = self._call(method, x)
        if (impossible := tail[np.abs(tail - 0.5) > 0.501]).size:
            raise InputError(
                f"SciPy gave a probability of {show(impossible[0])}, so this is "
                "no distribution on the line. For a circular one, use GriddedDensity on one turn."
            )
        lost = np.isnan(tail) | ((tail < 1e-7) & (1 - (1 - tail) == tail))
        if not lost.any():
            return tail
        far_side = side * (x - self._median) > 0
        negligible = np.ones(lost.shape, bool)
        doubtful = np.broadcast_to(x, lost.shape)[lost]
        negligible[lost] = ~(self.select(lost.shape, lost).logpdf(doubtful) > -740)
        known = np.where(lost, np.where(far_side, -np.inf, 0.0), np.log(tail))
        log_tail = self.with_tails_from_density(known, lost & far_side & ~negligible, x, side)
        return np.where(
            lost & far_side, np.exp(log_tail), np.where(np.isnan(tail), 1.0, np.abs(tail))
        )

    @cached_property
    def _median(self) -> Array:
        return self.quantile(np.array(0.5))

    def tails(self, x: Array) -> tuple[Array, Array]:
        """SciPy is asked for the smaller of the two alone, and only inside the support."""
        lower, upper = self.support()
        x, high = np.broadcast_arrays(x, x > self._median)
        inside = ~((x <= lower) | (x >= upper))
        smaller = np.zeros(x.shape)
        for side, method, chosen in ((-1, "cdf", inside & ~high), (1, "sf", inside & high)):
            law = self.select(x.shape, chosen)
            vars(law)["_median"] = np.broadcast_to(self._median, x.shape)[chosen]
            smaller[chosen] = law._tail(method, x[chosen], side)
        return np.where(high, 1 - smaller, smaller), np.where(high, smaller, 1 - smaller)

    def cdf(self, x: Array) -> Array:
        return self._tail("cdf", x, -1)

    def sf(self, x: Array) -> Array:
        return self._tail("sf", x, 1)

    def quantile(self, level: Array) -> Array:
        return self._call("ppf", level)

    def isf(self, tail: Array) -> Array:
        return self._call("isf", tail)

    def abs_error(self, y: Array) -> Array:
        return Law.abs_error(self, y)


class _Discrete(SciPyLaw, CountLaw):
    def log_pmf(self, k: Array) -> Array:
        return self._call("logpmf", k)

    def count_tails(self, k: Array) -> tuple[Array, Array]:
        return self._call("cdf", k), self._call("sf", k)


def scipy_law(family: Any, names: tuple[str, ...], *blocks: Array) -> Law:
    values = dict(zip(names, map(as_float64, blocks), strict=False))
    if is_discrete(family):
        return _Discrete(family, tuple(values), tuple(values.values()))
    loc, scale = np.array(0.0), np.array(1.0)
    if is_old_style(family):
        loc, scale = values.pop("loc", loc), values.pop("scale", scale)
    return Rescaled(_Continuous(family, tuple(values), tuple(values.values())), loc, scale)


def is_old_style(family: Any) -> bool:
    return hasattr(family, "ppf")


def is_discrete(family: Any) -> bool:
    classes = (family if isinstance(family, type) else type(family)).__mro__
    return any(cls.__name__ in ("rv_discrete", "DiscreteDistribution") for cls in classes)
