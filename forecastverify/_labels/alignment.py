"""Line arrays up by their labels, and refuse whatever would pair the wrong cases."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import InputError, show, show_some, warn
from forecastverify._labels.blocks import Operand, case_coords, case_sizes
from forecastverify._labels.matching import find_labels, require_unique
from forecastverify._labels.units import require_same_units, units_of
from forecastverify._numerics.arrays import Array

Join: TypeAlias = Literal["left", "inner", "exact"]


@dataclass(frozen=True)
class Cases:
    """The dimensions and coordinates of one side, and what messages call it."""

    owner: str
    sizes: Mapping[Hashable, int]
    coords: xr.Coordinates

    @classmethod
    def of(cls, owner: str, operands: Sequence[Operand]) -> "Cases":
        return cls(owner, case_sizes(operands), case_coords(operands))


@dataclass(frozen=True)
class Reindexer:
    """What to do to each array of one side so that it lines up with the other side."""

    positions: Mapping[Hashable, Array | slice]
    labels: Mapping[Hashable, xr.Coordinates]

    def __call__(self, array: xr.DataArray) -> xr.DataArray:
        if self.positions:
            array = array.isel(self.positions, missing_dims="ignore")
        for dim, coords in self.labels.items():
            if dim in array.dims:
                array = array.drop_vars(list(coords), errors="ignore").assign_coords(coords)
        return array


def align(
    left: Cases, right: Cases, *, join: Join = "left", broadcast: bool = False
) -> tuple[Reindexer, Reindexer]:
    """Selections that give both sides the left side's labels, in its order."""
    if not broadcast:
        _refuse_cross_product(left, right)
    kept: dict[Hashable, Array | slice] = {}
    taken: dict[Hashable, Array | slice] = {}
    labels: dict[Hashable, xr.Coordinates] = {}
    for dim in left.sizes:
        if dim not in right.sizes:
            continue
        if dim not in left.coords or dim not in right.coords:
            _require_equal_length(dim, left, right)
            continue
        positions = _find(dim, left, right, join)
        if positions is None:
            continue
        found = positions >= 0
        taken[dim] = _as_slice(positions[found])
        labels[dim] = _own_coords(left.coords, dim)
        if not found.all():
            kept[dim] = _as_slice(np.flatnonzero(found))
            labels[dim] = labels[dim].to_dataset().isel({dim: kept[dim]}).coords
    _warn_of_other_coords(left, right, kept, taken, broadcast)
    return Reindexer(kept, {}), Reindexer(taken, labels)


def align_parts(parts: Mapping[str, Sequence[Operand]]) -> list[Reindexer]:
    """Line up the parts of one forecast, which must all have the same labels."""
    selections: dict[str, Reindexer] = {}
    aligned: list[Operand] = []
    # The widest part goes first, so that a mean by time and place can hold spreads by either.
    for owner in sorted(parts, key=lambda owner: -len(case_sizes(parts[owner]))):
        so_far = Cases.of(" and ".join(selections), aligned)
        _, selections[owner] = align(so_far, Cases.of(owner, parts[owner]), join="exact")
        aligned += [Operand(selections[owner](array), core) for array, core in parts[owner]]
    return [selections[owner] for owner in parts]


def _refuse_cross_product(left: Cases, right: Cases) -> None:
    only_left = [dim for dim in left.sizes if dim not in right.sizes]
    only_right = [dim for dim in right.sizes if dim not in left.sizes]
    if only_left and only_right:
        by_start_and_lead = len(only_left) > 1 and "time" in str(only_right)
        raise InputError(
            f"Each side has a dimension that the other lacks: {show_some(only_left)} in "
            f"{left.owner}, {show_some(only_right)} in {right.owner}. If they are the same, use "
            f".rename({{{only_right[0]!r}: {only_left[0]!r}}}) on {right.owner}. "
            + ("For starts and leads, use at_valid_time(obs, forecast). " * by_start_and_lead)
            + "To pair every label with every other, pass broadcast=True where it is an option, "
            "or use xarray.broadcast first."
        )


def _require_equal_length(dim: Hashable, left: Cases, right: Cases) -> None:
    if left.sizes[dim] != right.sizes[dim]:
        raise InputError(
            f"The dimension {dim!r} has length {left.sizes[dim]} in {left.owner} and "
            f"{right.sizes[dim]} in {right.owner}. Label it on both sides, or match the lengths."
        )


def _find(dim: Hashable, left: Cases, right: Cases, join: Join) -> Array | None:
    """Where the left labels stand on the right, or None if the two are identical already."""
    require_same_units(
        {f"{dim!r} of {side.owner}": units_of(side.coords.variables[dim]) for side in (left, right)}
    )
    wanted, available = (_index(side.coords, dim) for side in (left, right))
    require_unique(wanted, dim, left.owner)
    require_unique(available, dim, right.owner)
    if wanted.dtype == available.dtype and _identical(wanted, available):
        return None
    positions = find_labels(wanted, available)
    found = positions >= 0
    require_unique(available[positions[found]], dim, f"{left.owner}, up to rounding")

    if not found.all() and not (join == "inner" and found.any()):
        problem = f"{left.owner} but not in {right.owner}: {show_some(wanted[~found])}"
    elif join == "exact" and len(wanted) < len(available):
        problem = f"{right.owner} but not in {left.owner}: {show_some(available.delete(positions))}"
    else:
        return positions
    can_drop = join == "left" and found.any()
    raise InputError(
        f"Labels of {dim!r} are in {problem}. "
        + " ".join(
            f"In {side.owner} they are {show_some(index)} ({len(index)} of {_type_of(index)})."
            for side, index in ((left, wanted), (right, available))
        )
        + " Convert one side's labels to the other's convention"
        + (', or pass join="inner" to keep only the shared ones.' if can_drop else ".")
    )


def _identical(first: pd.Index, second: pd.Index) -> bool:
    try:
        return bool(first.equals(second)) and first.names == second.names
    except TypeError:  # dates of two calendars
        return False


def _type_of(index: pd.Index) -> str:
    return type(index[0]).__name__ if index.dtype == object and len(index) else str(index.dtype)


def _index(coords: xr.Coordinates, dim: Hashable) -> pd.Index:
    return coords.variables[dim].to_index()


def _own_coords(coords: xr.Coordinates, dim: Hashable) -> xr.Coordinates:
    """A dimension's labels, with the levels of a MultiIndex."""
    own = {dim, *_index(coords, dim).names}
    return coords.to_dataset().drop_vars(set(coords) - own).coords


def _as_slice(positions: Array) -> Array | slice:
    """A slice where one will do, because it takes a view and keeps dask's chunks."""
    step = int(positions[1] - positions[0]) if len(positions) > 1 else 1
    if len(positions) == 0 or (np.diff(positions) != step).any():
        return positions
    stop = int(positions[-1]) + step
    return slice(int(positions[0]), stop if stop >= 0 else None, step)


def _warn_of_other_coords(
    left: Cases,
    right: Cases,
    kept: Mapping[Hashable, Array | slice],
    taken: Mapping[Hashable, Array | slice],
    broadcast: bool,
) -> None:
    """Coordinates that are not used for matching can still show that the sides differ."""
    for name, first in left.coords.variables.items():
        second = right.coords.variables.get(name)
        if second is None or first.dims == second.dims == (name,):
            continue
        if first.chunks or second.chunks or (broadcast and first.dims != second.dims):
            continue
        first, second = (
            variable.isel(positions, missing_dims="ignore")
            for variable, positions in ((first, kept), (second, taken))
        )
        sizes = {**first.sizes, **second.sizes}
        ours, theirs = (side.set_dims(sizes).to_numpy().ravel() for side in (first, second))
        differs = _differs(ours, theirs)
        if differs.any():
            place = np.argmax(differs)
            warn(
                f"The coordinate {name!r} is {show(ours[place])} in {left.owner} but "
                f"{show(theirs[place])} in {right.owner}. Check that they describe the same "
                f"thing; if so, remove it from one side with .drop_vars({name!r})."
            )


def _differs(ours: Array, theirs: Array) -> Array:
    codes, known = pd.factorize(pd.Index(theirs))
    positions = find_labels(pd.Index(ours), known)
    return (positions != codes) & ~pd.isna(ours) & ~pd.isna(theirs)
