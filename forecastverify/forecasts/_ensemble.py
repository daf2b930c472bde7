"""Ensembles and samples."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Literal, Self

import numpy as np
import xarray as xr

from forecastverify._labels.alignment import Cases, align
from forecastverify._labels.blocks import Operand
from forecastverify._labels.checks import refuse
from forecastverify._labels.errors import InputError, require_choice, require_flag, show_some
from forecastverify._labels.inputs import Table, as_numbers, as_table
from forecastverify._labels.reduction import as_weights
from forecastverify._labels.units import units_of
from forecastverify._numerics.arrays import Array, as_float64, pick
from forecastverify._numerics.ensemble_crps import ensemble_crps
from forecastverify.forecasts._atoms import TIE, AtomLaw
from forecastverify.forecasts._base import Forecast
from forecastverify.forecasts._law import Kind
from forecastverify.forecasts._recipe import Recipe, evaluate


@dataclass(frozen=True, eq=False)
class EnsembleLaw(AtomLaw):
    kind: ClassVar[Kind] = "ensemble"

    members: Array
    weights: Array | None = None
    fair: bool = False
    propagate: bool = False

    def atoms(self) -> tuple[Array, Array]:
        weights = 1.0 if self.weights is None else as_float64(self.weights)
        return self.members, np.where(np.isnan(self.members), 0.0, weights)

    def stated_members(self) -> Array:
        if self.weights is not None:
            raise InputError(
                "A rule of kind 'ensemble' cannot see the members' weights. Drop them, or write "
                "the rule with kind='distribution', whose primitives take them into account."
            )
        return self.members

    def missing(self) -> Array:
        if self.weights is not None:
            empty = self.atoms()[1].sum(axis=-1) == 0
        else:
            # Only a case whose first member is missing can be empty, which spares most of a pass.
            empty = np.array(np.isnan(self.members[..., 0]))
            empty[empty] = np.isnan(self.members[empty]).all(axis=-1)
        if self.propagate:
            return empty | np.isnan(np.einsum("...m->...", self.members))
        return empty

    def incomplete(self) -> Array:
        return self.fair & ((self.atoms()[1] > 0).sum(axis=-1) < 2)

    def sample_size(self) -> Array:
        """The number of members or, with weights, the effective number."""
        weights = self.atoms()[1]
        weights = weights / weights.max(axis=-1, keepdims=True)
        return np.maximum(weights.sum(axis=-1) ** 2 / (weights**2).sum(axis=-1), 1.0)

    def abs_spread(self) -> Array:
        if not self.fair:
            return super().abs_spread()
        _, shares, _, above = self._ranked()
        chance_of_two_members = 2 * (shares * above).sum(axis=-1)
        return super().abs_spread() / chance_of_two_members

    def crps(self, y: Array) -> Array:
        if self.weights is None:
            return ensemble_crps(self.members, np.asarray(y), fair=self.fair)
        return self.abs_error(y) - self.abs_spread() / 2 if self.fair else super().crps(y)

    def quantile(self, level: Array) -> Array:
        """The middle of the values that qualify, so that the median is the usual one."""
        lowest, highest = self.quantile_range(level)
        return lowest + (highest - lowest) / 2

    def mode(self) -> Array:
        values, weights = self.sorted_atoms()
        cumulative = np.cumsum(weights, axis=-1)
        starts_run = np.diff(values, axis=-1, prepend=np.nan) != 0
        before_run = np.maximum.accumulate(np.where(starts_run, cumulative - weights, 0), axis=-1)
        totals = cumulative - before_run
        return pick(values, np.argmax(totals >= totals.max(-1, keepdims=True) * (1 - TIE), -1))


class Ensemble(Forecast):
    """A forecast given as members: the runs of an ensemble, or samples from a model.

    Float members are not copied, so leave their array unchanged while the forecast is in use.

    Parameters
    ----------
    members
        A DataArray or Dataset with the dimension `member_dim`, a DataFrame or 2-D array of cases
        by members, or a list of the members of one case.
    member_dim
        The dimension that holds the members.
    weights
        Relative weights of the members, which may vary by case.
    fair
        Whether the members are a random sample. The CRPS and the Brier score then estimate,
        without bias, those of the distribution that was sampled; from one member they are NaN.
    missing
        "omit" scores the members that are not NaN; "propagate" makes the whole case missing.

    Examples
    --------
    >>> float(fv.score(fv.Ensemble([2.5, -1.0, 4.0, 0.5, 7.25], fair=True), 1.75, "crps"))
    0.5
    """

    kind = "ensemble"

    members: xr.DataArray | xr.Dataset
    member_dim: str
    weights: xr.DataArray | None
    fair: bool
    missing: Literal["omit", "propagate"]

    def __init__(
        self,
        members: Table | xr.Dataset,
        member_dim: str = "member",
        *,
        weights: Table | None = None,
        fair: bool = False,
        missing: Literal["omit", "propagate"] = "omit",
    ) -> None:
        require_choice("missing", missing, ("omit", "propagate"))
        checked: xr.DataArray | xr.Dataset
        if isinstance(members, xr.Dataset):
            if not members:
                raise InputError("The Dataset of members has no variables. Pass at least one.")
            checked = xr.Dataset(
                {
                    key: _as_members(members[key], f"the variable {key!r}", member_dim)
                    for key in members
                }
            )
        else:
            checked = _as_members(members, "the members", member_dim)
        super().__init__(
            members=checked,
            member_dim=member_dim,
            weights=None if weights is None else _as_member_weights(weights, checked, member_dim),
            fair=require_flag("fair", fair),
            missing=missing,
        )

    @property
    def units(self) -> str | None:
        return None if isinstance(self.members, xr.Dataset) else units_of(self.members)

    def _recipe(self) -> Recipe:
        if isinstance(self.members, xr.Dataset):
            raise InputError(
                f"This needs an ensemble of one variable, not of a Dataset "
                f"({show_some(self.members)}). Use Ensemble(dataset[name])."
            )
        arrays = [self.members] if self.weights is None else [self.members, self.weights]
        build = partial(EnsembleLaw, fair=self.fair, propagate=self.missing == "propagate")
        return Recipe(build, [Operand(array, (self.member_dim,)) for array in arrays])

    def _cases(self, owner: str = "the forecast") -> Cases:
        if isinstance(self.members, xr.DataArray):
            return super()._cases(owner)
        return Cases.of(owner, [Operand(a, (self.member_dim,)) for a in self.members.values()])

    def _sample_size(self) -> xr.DataArray | None:
        return evaluate(EnsembleLaw.sample_size, self._recipe()) if self.fair else None

    def _taken_as_exact(self) -> Self:
        return self._replace(fair=False)

    def _by_variable(self) -> Mapping[Hashable, Forecast] | None:
        if isinstance(self.members, xr.DataArray):
            return None
        return {key: self._replace(members=array) for key, array in self.members.items()}


def _as_members(members: Table, name: str, member_dim: str) -> xr.DataArray:
    return as_numbers(as_table(members, name, member_dim, "member_dim"), name)


def _as_member_weights(
    weights: Table, members: xr.DataArray | xr.Dataset, member_dim: str
) -> xr.DataArray:
    name = "the member weights"
    table = as_table(weights, name, member_dim, "member_dim")
    for array in members.values() if isinstance(members, xr.Dataset) else [members]:
        if extra := [dim for dim in table.dims if dim not in array.dims]:
            raise InputError(
                f"The member weights have the dimension {show_some(extra)}, which the members "
                f"lack: theirs are {show_some(array.dims, 12)}. Rename it, or select along it."
            )
        _, take = align(Cases.of("the members", [Operand(array)]), Cases.of(name, [Operand(table)]))
    return refuse(
        as_weights(take(table), name, copy=True),
        lambda values: values.sum(axis=-1) == 0,
        "Each case needs a member of positive weight",
        "To leave a case out, make its members NaN.",
        across=member_dim,
    )
