"""Mixtures of distributions."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import xarray as xr

from forecastverify._labels.alignment import align_parts
from forecastverify._labels.blocks import Operand
from forecastverify._labels.errors import InputError
from forecastverify._labels.inputs import Data, Table, as_cases, as_table
from forecastverify._labels.units import require_same_units
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts._base import Forecast, as_forecast
from forecastverify.forecasts._law import Law
from forecastverify.forecasts._mixture_law import mix
from forecastverify.forecasts._probabilities import as_probabilities, require_unit_sum
from forecastverify.forecasts._recipe import Recipe

_COMPONENT = "component"


class Mixture(Forecast):
    """A weighted mixture of distributions, which may be of different families.

    Parameters
    ----------
    components
        A list of distributions.
    weights
        One number or DataArray for each component, or a DataArray with the dimension `component`
        in the order of the list. They must sum to 1, up to rounding, and are equal by default.

    Examples
    --------
    >>> bimodal = fv.Mixture([fv.Normal(1.5, 0.7), fv.Normal(4.5, 0.7)], [0.5, 0.5])
    >>> float(bimodal.mean())
    3.0
    """

    kind = "distribution"

    components: tuple[Forecast, ...]
    weights: tuple[xr.DataArray, ...]

    def __init__(
        self, components: Sequence[Forecast], weights: Sequence[Data] | Table | None = None
    ) -> None:
        parts = _as_components(components)
        shares = _as_shares([1 / len(parts)] * len(parts) if weights is None else weights)
        if shares.sizes[_COMPONENT] != len(parts):
            raise InputError(
                f"There are {shares.sizes[_COMPONENT]} weights for {len(parts)} components. "
                "Give one weight for each component."
            )
        operands = {f"component {n}": part._recipe().operands for n, part in enumerate(parts)}
        *takes, take_shares = align_parts(
            {**operands, "the weights": [Operand(shares, (_COMPONENT,))]}
        )
        shares = take_shares(shares)
        super().__init__(
            components=tuple(p._map_arrays(take) for p, take in zip(parts, takes, strict=True)),
            weights=tuple(shares.isel({_COMPONENT: n}, drop=True) for n in range(len(parts))),
        )

    @property
    def units(self) -> str | None:
        return next((part.units for part in self.components if part.units), None)

    def _recipe(self) -> Recipe:
        recipes = [*(part._recipe() for part in self.components), *map(Recipe.of, self.weights)]
        return Recipe.combine(partial(_build_law, len(self.components)), recipes)


def _build_law(count: int, *parts: Law | Array) -> Law:
    laws = [part for part in parts[:count] if isinstance(part, Law)]
    return mix(laws, np.stack(np.broadcast_arrays(*map(np.asarray, parts[count:])), axis=-1))


def _as_components(components: Sequence[Forecast]) -> list[Forecast]:
    if not isinstance(components, Sequence) or not components:
        raise InputError(
            f"Expected a list of distributions to mix, but got {components!r}. "
            "For example: Mixture([Normal(0, 1), Normal(3, 1)], [0.8, 0.2])."
        )
    parts = [as_forecast(part, f"component {n}") for n, part in enumerate(components)]
    for number, part in enumerate(parts):
        if part.kind != "distribution":
            raise InputError(
                f"Component {number} is of kind {part.kind!r}, and a mixture takes distributions "
                "such as Normal or Gamma. For a point mass, use Normal(value, 0)."
            )
    require_same_units({f"component {n}": part.units for n, part in enumerate(parts)})
    return parts


def _as_shares(weights: Sequence[Data] | Table) -> xr.DataArray:
    name = "the mixture weights"
    if isinstance(weights, list | tuple) and weights:
        arrays = [as_cases(weight, name) for weight in weights]
        takes = align_parts({f"weight {n}": [Operand(a)] for n, a in enumerate(arrays)})
        arrays = list(xr.broadcast(*(take(a) for take, a in zip(takes, arrays, strict=True))))
        weights = xr.concat(arrays, _COMPONENT, coords="minimal", compat="override", join="exact")
    table = as_table(weights, name, _COMPONENT, "dims")
    return require_unit_sum(as_probabilities(table, name), _COMPONENT, name)
