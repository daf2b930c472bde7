"""Any SciPy distribution as a forecast."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import xarray as xr

from forecastverify._labels.alignment import align_parts
from forecastverify._labels.blocks import Operand
from forecastverify._labels.checks import refuse, refuse_together
from forecastverify._labels.errors import InputError, show, show_some
from forecastverify._labels.inputs import Data, as_cases, as_numbers
from forecastverify._labels.units import units_of
from forecastverify._numerics.arrays import Array, as_float64
from forecastverify.forecasts._base import Forecast
from forecastverify.forecasts._categorical import Categorical
from forecastverify.forecasts._continuous import ContinuousLaw
from forecastverify.forecasts._counts import CountLaw
from forecastverify.forecasts._law import Law
from forecastverify.forecasts._recipe import Recipe
from forecastverify.forecasts._rescaled import Rescaled

_MARGIN = 1e-15
_NEW_NAMES = {"sf": "ccdf", "logsf": "logccdf", "ppf": "icdf", "isf": "iccdf", "var": "variance"}


def from_scipy(distribution: Any, /, **parameters: Data) -> Forecast:
    """A forecast from a SciPy distribution of one variable, with labelled parameters.

    It takes the old style (`scipy.stats.gamma`, frozen or not) and the new (`scipy.stats.Normal`,
    the classes of `make_distribution`, or an instance for one case). Scores are integrated or
    summed numerically, and are as accurate in the tails as SciPy's density is. Only a
    distribution that `scipy.stats` has by name can be stored.

    Examples
    --------
    >>> import scipy.stats
    >>> round(float(fv.score(fv.from_scipy(scipy.stats.gamma, a=1, scale=2), 0, "crps")), 9)
    1.0
    """
    from scipy import stats

    if getattr(getattr(distribution, "dist", distribution), "name", None) == "poisson_binom":
        raise InputError(
            "The parameter of poisson_binom is a vector, which would be read as several cases. "
            "Pass its pmf at 0, 1, ..., n to Categorical(..., ordered=True)."
        )
    if hasattr(distribution, "dist"):  # frozen
        frozen, distribution = distribution, distribution.dist
        given = dict(zip([*_shape_names(distribution), "loc", "scale"], frozen.args, strict=False))
        if parameters:
            raise InputError(
                f"The distribution is frozen, yet {show_some(parameters)} are given too. "
                f"Pass scipy.stats.{distribution.name} itself, with every parameter."
            )
        parameters = {**given, **frozen.kwds}
    if hasattr(distribution, "xk"):  # a table of values
        shift = float(np.asarray(parameters.get("loc", 0)))
        return Categorical(distribution.pk, categories=distribution.xk + shift, ordered=True)
    name = getattr(distribution, "name", None) or getattr(distribution, "__name__", "")
    listed = getattr(stats, str(name), None)
    same = listed is distribution or (_is_old_style(listed) and type(listed) is type(distribution))
    return SciPyDistribution(name if same else distribution, **parameters)


class SciPyDistribution(Forecast):
    """What `from_scipy` returns. Its other attributes are the parameters."""

    distribution: Any

    def __init__(self, distribution: Any, **parameters: Data) -> None:
        family = _family_of(distribution)
        arrays = {
            name: as_numbers(
                as_cases(value, repr(name)), repr(name), copy=True, finite=name in ("loc", "scale")
            )
            for name, value in parameters.items()
        }
        _require_usable(family, list(arrays))
        takes = align_parts({repr(name): [Operand(array)] for name, array in arrays.items()})
        arrays = {name: take(arrays[name]) for name, take in zip(arrays, takes, strict=True)}
        super().__init__(distribution=distribution, **_validated(family, arrays))

    @property
    def kind(self) -> Any:  # type: ignore[override]
        return "counts" if _is_discrete(_family_of(self.distribution)) else "distribution"

    @property
    def units(self) -> str | None:
        arrays = self._arrays()
        return next((units_of(arrays[n]) for n in ("loc", "mu", "scale") if n in arrays), None)

    def _arrays(self) -> dict[str, xr.DataArray]:
        return {name: value for name, value in vars(self).items() if name != "distribution"}

    def _recipe(self) -> Recipe:
        arrays = self._arrays()
        operands = [Operand(array) for array in arrays.values()] or [Operand(xr.DataArray(0.0))]
        return Recipe(partial(_build_law, _family_of(self.distribution), tuple(arrays)), operands)


@dataclass(frozen=True, eq=False)
class _SciPyLaw(Law):
    family: Any
    names: tuple[str, ...]
    values: tuple[Array, ...]

    @cached_property
    def _instance(self) -> Any:
        return self.family(**self._keywords()) if isinstance(self.family, type) else self.family

    def _keywords(self) -> dict[str, Array]:
        return dict(zip(self.names, self.values, strict=True))

    def _call(self, method: str, *points: Array) -> Array:
        if _is_old_style(self.family):
            return as_float64(getattr(self.family, method)(*points, **self._keywords()))
        return as_float64(getattr(self._instance, _NEW_NAMES.get(method, method))(*points))

    def support(self) -> tuple[Array, Array]:
        if _is_old_style(self.family):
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


class _Continuous(_SciPyLaw, ContinuousLaw):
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


class _Discrete(_SciPyLaw, CountLaw):
    def log_pmf(self, k: Array) -> Array:
        return self._call("logpmf", k)

    def count_tails(self, k: Array) -> tuple[Array, Array]:
        return self._call("cdf", k), self._call("sf", k)


def _build_law(family: Any, names: tuple[str, ...], *blocks: Array) -> Law:
    values = dict(zip(names, map(as_float64, blocks), strict=False))
    if _is_discrete(family):
        return _Discrete(family, tuple(values), tuple(values.values()))
    loc, scale = np.array(0.0), np.array(1.0)
    if _is_old_style(family):
        loc, scale = values.pop("loc", loc), values.pop("scale", scale)
    return Rescaled(_Continuous(family, tuple(values), tuple(values.values())), loc, scale)


def _family_of(distribution: Any) -> Any:
    from scipy import stats

    family = getattr(stats, distribution, None) if isinstance(distribution, str) else distribution
    if not (hasattr(family, "support") and hasattr(family, "cdf")):
        raise InputError(
            f"Expected a SciPy distribution of one variable, but got {distribution!r:.80}. "
            "For example: from_scipy(scipy.stats.gamma, a=shape, scale=scale)."
        )
    return family


def _is_old_style(family: Any) -> bool:
    return hasattr(family, "ppf")


def _is_discrete(family: Any) -> bool:
    classes = (family if isinstance(family, type) else type(family)).__mro__
    return any(cls.__name__ in ("rv_discrete", "DiscreteDistribution") for cls in classes)


def _shape_names(family: Any) -> list[str]:
    return (family.shapes or "").replace(",", " ").split()


def _require_usable(family: Any, names: list[str]) -> None:
    if _is_old_style(family):
        shapes, others = _shape_names(family), ["loc"] + ["scale"] * (not _is_discrete(family))
        if set(names) - set(others) != set(shapes):
            raise InputError(
                f"{family.name} takes the parameters {show_some(shapes + others)}, but got: "
                f"{show_some(names)}. Give each shape parameter, by name."
            )
    elif isinstance(family, type):
        try:
            family(**dict.fromkeys(names, 1.0))
        except (TypeError, ValueError) as error:
            raise InputError(f"The parameters {show_some(names)} do not fit: {error}") from error
    elif names or np.ndim(family.support()[0]) or np.isnan(family.support()[0]):
        raise InputError(
            f"An instance must be one valid distribution with no more parameters, unlike {family}. "
            "Pass its class, with the parameters as keywords."
        )


def _validated(family: Any, arrays: dict[str, xr.DataArray]) -> dict[str, xr.DataArray]:
    remedy = "Correct it, or use NaN where there is no forecast."
    names, checked = list(arrays), dict(arrays)
    if _is_old_style(family):
        names = _shape_names(family)
        if "scale" in arrays:
            checked["scale"] = refuse(
                arrays["scale"], lambda s: s < 0, "'scale' must be at least 0", remedy
            )
        if "loc" in arrays and _is_discrete(family):
            checked["loc"] = refuse(
                arrays["loc"], lambda s: s % 1 > 0, "'loc' must be whole", remedy
            )

    def invalid(*values: Array) -> Array:
        law = _SciPyLaw(family, tuple(names), tuple(map(as_float64, values)))
        with np.errstate(all="ignore"):
            return np.isnan(law.support()[0]) & ~law.missing()

    if names:
        problem = f"The parameters [{show_some(names)}] must lie in SciPy's domain for them"
        checked[names[0]] = refuse_together([arrays[n] for n in names], invalid, problem, remedy)
    return checked
