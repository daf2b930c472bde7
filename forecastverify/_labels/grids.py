"""Latitudes and longitudes: which coordinates they are, and the cells around them."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from forecastverify._checks import InputError, show_some
from forecastverify._labels.names import LATITUDE, LONGITUDE, bare
from forecastverify._labels.units import units_of
from forecastverify._numerics.arrays import Array

_USUAL = {
    "latitude": ((*LATITUDE, "navlat", "xlat", "clat"), "degreesnorth", 90),
    "longitude": ((*LONGITUDE, "navlon", "xlong", "clon"), "degreeseast", 720),
}
# In an even axis, a gap of more than this many steps was cut out of it, and holds no cells.
_HOLE = 2.5
# Steps count as even within this share. That covers the latitudes of a Gaussian grid.
_EVEN = 0.02


def name_of(axis: str, coords: Mapping[Any, Any]) -> Hashable | None:
    """The "latitude" or the "longitude", by its usual names or its CF attributes."""
    usual, unit, _ = _USUAL[axis]
    named = [name for word in usual for name in coords if bare(name) == word]
    stated = [
        name
        for name, one in coords.items()
        if one.attrs.get("standard_name") == axis or bare(units_of(one)) == unit
    ]
    return next(iter(named + stated), None)


def degrees_of(axis: str, coords: Mapping[Any, Any], owner: str) -> xr.Variable:
    name = name_of(axis, coords)
    if name is None:
        raise InputError(
            f"There is no {axis} in {owner}, only {show_some(coords, 12)}. Give it a coordinate "
            f"named {_USUAL[axis][0][0]!r} or {axis!r}, in degrees."
        )
    given = xr.as_variable(coords[name])
    if given.dtype.kind not in "iuf":
        raise InputError(
            f"The {axis} of {owner} is {show_some(given.values.ravel())}. Convert it to numbers."
        )
    values = in_degrees(given.to_numpy(), given)
    if (beyond := np.abs(values) > _USUAL[axis][2] + 1e-4).any():
        raise InputError(
            f"{name!r} of {owner} is no {axis} in degrees: it has {show_some(values[beyond])}. "
            "Check that latitude and longitude are not swapped, and use NaN where one is missing."
        )
    return xr.Variable(given.dims, values)


def in_degrees(values: Array, coordinate: xr.Variable) -> Array:
    values = values.astype(float)
    return np.rad2deg(values) if str(units_of(coordinate)).startswith("rad") else values


def on_the_sphere(lat: Array, lon: Array) -> Array:
    """Unit vectors, along a new last axis."""
    north, east = np.broadcast_arrays(np.deg2rad(lat), np.deg2rad(lon))
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], -1)


class Axis(NamedTuple):
    """The `centres` of cells in rising order, their positions in the data, and their edges.

    Cells meet halfway between their centres. `joined` says whether each meets the next one, which
    for the last longitude of a whole circle is the first.
    """

    order: Array
    centres: Array
    lower: Array
    upper: Array
    joined: Array

    @classmethod
    def of(cls, values: Array) -> "Axis":
        order = np.argsort(values, kind="stable")
        return cls._with_edges(order, values[order], np.inf)

    @classmethod
    def of_latitudes(cls, values: Array) -> "Axis":
        axis = cls.of(values)
        return axis._replace(lower=axis.lower.clip(min=-90), upper=axis.upper.clip(max=90))

    @classmethod
    def of_longitudes(cls, values: Array) -> "Axis":
        """A region runs eastward from its western edge, even across 0 or 180 degrees."""
        order = np.argsort(values, kind="stable")
        if np.ptp(values) > 360:
            order = np.argsort(values := values % 360, kind="stable")
        centres = values[order]
        gaps = np.diff(centres, append=centres[0] + 360)
        widest = len(gaps) - 1 - int(np.argmax(gaps[::-1]))
        beside = max(gaps[widest - 1], gaps[(widest + 1) % len(gaps)])
        if len(gaps) > 2 and gaps[widest] <= 1.5 * beside:
            return cls._with_edges(order, centres, gaps[-1])
        if widest < len(gaps) - 1:
            centres = np.append(centres[widest + 1 :], centres[: widest + 1] + 360)
            order, centres = np.roll(order, -widest - 1), centres - 360 * (centres[-1] > 360 - 1e-9)
        return cls._with_edges(order, centres, np.inf)

    @classmethod
    def _with_edges(cls, order: Array, centres: Array, last_gap: float) -> "Axis":
        gaps = np.append(np.diff(centres), last_gap)
        step = gaps[gaps > 0].min(initial=np.inf)
        wide = np.isfinite(gaps) & (gaps > _HOLE * step)
        is_even = (wide | np.isinf(gaps) | (gaps <= step * (1 + _EVEN))).all()
        if is_even and not (wide & np.roll(wide, 1)).any():
            gaps = np.where(wide, np.inf, gaps)
        after, before = gaps, np.roll(gaps, 1)
        # A cell with a neighbour on one side only is as wide on the other.
        alone = step if np.isfinite(step) else 0.0
        left, right = (
            np.where(np.isfinite(own), own, np.where(np.isfinite(other), other, alone))
            for own, other in ((before, after), (after, before))
        )
        return cls(order, centres, centres - left / 2, centres + right / 2, np.isfinite(gaps))

    def in_data_order(self, values: Array) -> Array:
        return values[np.argsort(self.order)]
