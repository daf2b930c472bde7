"""Distributions of a single case as bare numbers, cheap enough to build inside an optimiser."""

import math
from dataclasses import dataclass
from itertools import islice, product

import numpy as np
import scipy

from forecastverify._checks import InputError
from forecastverify._laws import Law, mix, of_kind
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts._base import Forecast
from forecastverify.forecasts._mixture import Mixture
from forecastverify.forecasts.families._family import Family, Parameter
from forecastverify.forecasts.families._normal import Normal

# Bounded parameters move by a factor of at most e to this power, about a million.
_LARGEST_LOG_STEP = 14.0


@dataclass(frozen=True)
class MixtureParameters:
    """A mixture of parametric families, perhaps of one: weights, families and all parameters."""

    weights: tuple[float, ...]
    families: tuple[type[Family], ...]
    values: tuple[float, ...]

    @classmethod
    def of(cls, forecast: Forecast) -> "MixtureParameters":
        if isinstance(forecast, Family):
            values = tuple(float(getattr(forecast, name)) for name in forecast._parameters)
            return cls((1.0,), (type(forecast),), values)
        if not (isinstance(forecast, Mixture) and isinstance(forecast.components, tuple)):
            raise InputError(
                f"Cannot vary a forecast of type {type(forecast).__name__}. "
                "Use a parametric family, such as Normal, or a Mixture of a list of them."
            )
        parts = [cls.of(component) for component in forecast.components]
        shares = zip(forecast.weights, parts, strict=True)
        return cls(
            tuple(float(share) * weight for share, part in shares for weight in part.weights),
            tuple(family for part in parts for family in part.families),
            tuple(value for part in parts for value in part.values),
        )

    @staticmethod
    def require_searchable(family: type[Forecast] | Forecast) -> None:
        form = family if isinstance(family, type) else type(family)
        if not issubclass(form, Family | Mixture):
            raise InputError(
                f"Cannot search among forecasts of type {form.__name__}. Pass family= as Point, "
                "Quantiles, or a parametric family such as Normal."
            )
        if family is Mixture:
            raise InputError(
                "The class Mixture does not say enough about what to search. Pass a "
                "forecast to start from, as in family=Mixture([Normal(0, 1), Normal(3, 1)])."
            )

    @classmethod
    def typical_of(cls, family: type[Family]) -> list["MixtureParameters"]:
        """Members of a family from which a search can start."""
        parameters = family._parameters.values()
        if any(parameter.whole for parameter in parameters):
            raise InputError(
                f"{family.__name__} has a whole-number parameter, which the search holds fixed. "
                "Give it in a forecast to start from, as in family=Binomial(10, 0.5)."
            )
        return [cls((1.0,), (family,), one) for one in product(*(p.typical for p in parameters))]

    @classmethod
    def of_normals(cls, *components: tuple[float, float, float]) -> "MixtureParameters":
        """From a weight, a mean and a standard deviation for each component."""
        values = tuple(value for component in components for value in component[1:])
        return cls(
            tuple(weight for weight, _, _ in components), (Normal,) * len(components), values
        )

    @property
    def roles(self) -> list[str]:
        """What each coordinate of a step changes."""
        roles: list[str] = [p.role for family in self.families for p in family._parameters.values()]
        return roles + ["weight"] * (len(self.weights) - 1)

    def stepped(self, step: Array, length: float) -> "MixtureParameters":
        """A valid neighbour. Locations move in units of `length`, and bounded values by factors."""
        parameters = [p for family in self.families for p in family._parameters.values()]
        steps = np.clip(step, -_LARGEST_LOG_STEP, _LARGEST_LOG_STEP)
        values = [
            value + change * length
            if parameter.role == "location"
            else _moved(parameter, value, bounded)
            for parameter, value, change, bounded in zip(
                parameters, self.values, step, steps, strict=False
            )
        ]
        weights = np.array(self.weights) * np.append(np.exp(steps[len(values) :]), 1.0)
        return MixtureParameters(
            tuple((weights / weights.sum()).tolist()), self.families, tuple(map(float, values))
        )

    def rescaled(self, loc: float, scale: float) -> "MixtureParameters":
        """Scale the locations and scales, then add `loc` to the locations."""
        changes = {
            "location": (loc, scale),
            "scale": (0.0, scale),
            "log_scale": (math.log(scale), 1.0),
            "shape": (0.0, 1.0),
        }
        values = (
            changes[role][0] + changes[role][1] * value
            for role, value in zip(self.roles, self.values, strict=False)
        )
        return MixtureParameters(self.weights, self.families, tuple(values))

    def off_the_bounds(self, length: float) -> "MixtureParameters":
        """With no weight or parameter on a bound, which steps by factors could not leave."""
        parameters = [p for family in self.families for p in family._parameters.values()]
        values = (
            p.typical[0] * (length if p.role == "scale" else 1)
            if value in (p.lower, p.upper) and not p.whole
            else value
            for p, value in zip(parameters, self.values, strict=True)
        )
        weights = np.maximum(self.weights, 0.1 / len(self.weights))
        return MixtureParameters(
            tuple((weights / weights.sum()).tolist()), self.families, tuple(values)
        )

    def rounded(self, digits: int, length: float) -> "MixtureParameters":
        """With so many significant digits; for locations, so many digits of `length`."""
        decimals = digits - int(np.floor(np.log10(length) + 1e-6))
        values = (
            round(value, decimals) + 0.0 if role == "location" else float(f"{value:.{digits}g}")
            for role, value in zip(self.roles, self.values, strict=False)
        )
        weights = [float(f"{weight:.{digits + 1}g}") for weight in self.weights]
        weights[np.argmax(weights)] += 1 - sum(weights)
        return MixtureParameters(tuple(weights), self.families, tuple(values))

    def components(self) -> list[Law]:
        return [family._law(*map(np.array, values)) for family, values in self._by_component()]

    def law(self) -> Law:
        laws = self.components()
        return (
            laws[0] if len(laws) == 1 else of_kind(mix(laws, np.array(self.weights)), laws[0].kind)
        )

    def forecast(self) -> Forecast:
        parts = [
            family(**dict(zip(family._parameters, values, strict=True)))
            for family, values in self._by_component()
        ]
        return parts[0] if len(parts) == 1 else Mixture(parts, self.weights)

    def _by_component(self) -> list[tuple[type[Family], list[float]]]:
        values = iter(self.values)
        return [(family, list(islice(values, len(family._parameters)))) for family in self.families]


def _moved(parameter: Parameter, value: float, step: float) -> float:
    lower, upper = parameter.lower, parameter.upper
    if parameter.whole:
        return value
    if parameter.role == "log_scale" or not np.isfinite(lower):
        return value + step
    if not np.isfinite(upper):
        return lower + (value - lower) * math.exp(step)
    return lower + (upper - lower) * scipy.special.expit(
        scipy.special.logit((value - lower) / (upper - lower)) + step
    )


def centre_and_spread(law: Law) -> tuple[float, float]:
    """The median, and a width that is the standard deviation for a normal law and never zero."""
    lower, median, upper = law.quantile(np.array([0.158655253931457, 0.5, 0.841344746068543]))
    return float(median), float((upper - lower) / 2 or law.std() or abs(median) or 1.0)
