"""The kinds of forecast that can be read, and the names of the families' parameters."""

from collections.abc import Collection
from typing import Any

from forecastverify import forecasts
from forecastverify._checks import InputError, show_some
from forecastverify.io._names import bare, first_of

# The dimension that holds the several numbers of one forecast.
ID_DIMS = {"ensemble": "member", "quantiles": "quantile", "categorical": "category"}
POINTS = ("point", "mean", "median")
OF_EVENTS = ("binary", "cdf")

_ALIASES = {"sample": "ensemble", "quantile": "quantiles", "pmf": "categorical", "t": "studentt"}
_PARAMETERS = {"loc": ("mu", "location"), "scale": ("sigma",), "mu": ("mean", "lambda")}
# Only the normal's scale is its standard deviation, and only a symmetric location is a mean.
_OF_NORMAL = {"loc": ("mean", "mu", "loc"), "scale": ("sd", "std", "stdev", "sigma", "scale")}


def as_kind(text: str, option: str = "kind") -> str:
    kinds = [*ID_DIMS, *OF_EVENTS, *POINTS, *families()]
    kind = _ALIASES.get(bare(text), bare(text))
    if kind not in kinds:
        raise InputError(f"{option}={text!r} is not an option. Use one of {show_some(kinds, 40)}.")
    return kind


def families() -> dict[str, Any]:
    return {name.lower(): family for name, family in forecasts.parametric_families().items()}


def parameters_of(kind: str) -> list[str]:
    return list(forecasts.parameters_of(families()[kind]))


def find_parameters(kind: str, names: Collection[str]) -> list[str] | None:
    """The names that hold a family's parameters, in the order of its constructor."""
    found = [
        first_of(
            names,
            _OF_NORMAL[name] if kind == "normal" else (bare(name), *_PARAMETERS.get(name, ())),
        )
        for name in parameters_of(kind)
    ]
    return None if None in found else [name for name in found if name]


def evident_normal(names: Collection[str]) -> list[str] | None:
    """A mean and a deviation, with no sign of another family. `loc` and `scale` could be any."""
    others = {bare(name) for kind in families() for name in parameters_of(kind)} | {"nu", "skew"}
    if any(bare(name) in others - {"mu", "loc", "lower", "upper", "n", "p"} for name in names):
        return None
    return find_parameters("normal", [name for name in names if bare(name) != "loc"])


def require_parameters(kind: str, names: Collection[str], owner: str) -> list[str]:
    found = find_parameters(kind, names)
    if found is None:
        raise InputError(
            f"A {kind} forecast needs {show_some(parameters_of(kind))}, but {owner} has "
            f"{show_some(names, 24)}. Name those that hold them, in order, with forecast_from=."
        )
    return found
