"""Open netCDF files and Zarr stores, decode them, and join those that are pieces of one."""

import warnings
from collections.abc import Hashable, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import xarray as xr

from forecastverify._checks import InputError, require_package, show_some
from forecastverify._labels.names import bare
from forecastverify._labels.times import TIME, role_of
from forecastverify._labels.units import require_same_units, units_of
from forecastverify.io._conditions import all_hold
from forecastverify.io._options import Options
from forecastverify.io._sources import Item

LAZY_FROM = 2**30  # bytes
_RANGES = ("valid_range", "valid_min", "valid_max")


def open_all(items: Sequence[Item], options: Options) -> list[xr.Dataset]:
    """Each in memory with its file closed or, if they are large and dask is there, in chunks."""
    raw = [_open(item) for item in items]
    stored = [isinstance(item.data, Path) for item in items]
    size = sum(data.nbytes for data, on_disk in zip(raw, stored, strict=True) if on_disk)
    lazy = size >= LAZY_FROM and find_spec("dask") is not None
    if lazy:
        options.account.note(
            f"The data ({size / 1e9:.1f} GB) are read in chunks, as they are needed."
        )
    return [
        _decoded(data, item, lazy) if on_disk else data
        for data, item, on_disk in zip(raw, items, stored, strict=True)
    ]


def joined(datasets: Sequence[xr.Dataset], owner: str) -> xr.Dataset:
    """Pieces along any dimensions, or along a coordinate that has one value in each."""
    if len(datasets) == 1:
        return datasets[0]
    for name in {name for data in datasets for name in data.data_vars}:
        having = [data[name] for data in datasets if name in data]
        require_same_units({f"piece {n} of {owner}": units_of(a) for n, a in enumerate(having, 1)})
    first = datasets[0]
    varying = [
        name
        for name, coord in first.coords.variables.items()
        if not coord.ndim and all(name in data.coords for data in datasets)
        if not all(coord.equals(data.coords.variables[name]) for data in datasets)
    ]
    # A valid time follows from the start and the lead.
    dims = [name for name in varying if not _is_valid_time(first, name)] or varying
    pieces = [_along(data, dims) for data in datasets]
    try:
        return xr.combine_by_coords(  # type: ignore[return-value]
            pieces,
            data_vars="minimal",
            coords="different",
            compat="no_conflicts",
            join="outer",
            combine_attrs="drop_conflicts",
        )
    except ValueError as error:
        raise InputError(
            f"The files of {owner} do not fit together ({error}). If they are different models, "
            "name each one's model."
        ) from None


def share_cases(datasets: Sequence[xr.Dataset], apart: Sequence[str]) -> bool:
    """Whether the files share their variables and most cases, whatever their members."""
    first, *others = datasets

    def overlaps(other: xr.Dataset) -> bool:
        for name in set(first.coords) & set(other.coords):
            ours, theirs = (np.ravel(data[name]) for data in (first, other))
            if first[name].dims in ((), (name,)) and not (name in apart and len(ours) > 1):
                shared = len(set(ours.astype(str)) & set(theirs.astype(str)))
                if 2 * shared < min(len(ours), len(theirs)):
                    return False
            elif name in apart and not set(ours.tolist()) & set(theirs.tolist()):
                return False
        return bool(set(first.data_vars) & set(other.data_vars))

    return bool(others) and all(map(overlaps, others))


def selected(data: xr.Dataset, options: Options) -> xr.Dataset:
    for name in dict.fromkeys(one.name for one in options.where):
        if name not in data.coords and name not in data.dims:
            continue
        if data[name].ndim != 1:
            raise InputError(
                f"where= needs a coordinate of one dimension, and {name!r} has {data[name].ndim}."
            )
        conditions = [one for one in options.where if one.name == name]
        codes, labels = data[name].variable.to_index().factorize()
        rows = np.append(all_hold(conditions, lambda one: one.holds(labels)), False)[codes]  # noqa: B023
        if not rows.any():
            raise InputError(f"No label of {name!r} is left by {show_some(conditions)}. Widen it.")
        options.account.note(
            f"Kept {rows.sum():,} of {len(rows):,} labels, by {show_some(conditions)}."
        )
        data = data.isel({data[name].dims[0]: rows})
    return data


def _is_valid_time(data: xr.Dataset, name: Hashable) -> bool:
    role = role_of(name, data.coords.variables[name])
    return "valid" in str(name) or (
        role is not None and role[0] == "valid" and bare(name) not in TIME
    )


def _along(data: xr.Dataset, dims: Sequence[object]) -> xr.Dataset:
    if not dims:
        return data
    valid = [
        name
        for name in data.coords
        if _is_valid_time(data, name) and name not in (*dims, *data.dims)
    ]
    return data.reset_coords(valid).expand_dims(list(dims)).set_coords(valid)


def _open(item: Item) -> xr.Dataset:
    if isinstance(item.data, xr.Dataset):
        return item.data
    try:
        if item.format == "netcdf":
            return xr.open_dataset(item.data.absolute(), engine="netcdf4", decode_cf=False)
        require_package("zarr", "Reading Zarr")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Failed to open Zarr store with consolidated")
            return xr.open_dataset(item.data.absolute(), engine="zarr", decode_cf=False)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"Cannot open {item}: {error}. Check the file.") from None


def _decoded(raw: xr.Dataset, item: Item, lazy: bool) -> xr.Dataset:
    try:
        data = raw.chunk("auto") if lazy else raw.compute()
        if not lazy:
            raw.close()
        invalid = {name: _invalid(data[name], item) for name in data.data_vars}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", xr.SerializationWarning)  # of several fill values
            # A variable in "days" may be a number of wet days, so units alone make no duration.
            durations = {
                str(name): "timedelta" in str(variable.attrs.get("dtype"))
                for name, variable in data.variables.items()
            }
            data = xr.decode_cf(data, decode_timedelta=durations)
            data = data if lazy else data.compute()
    except (OSError, RuntimeError, ValueError, OverflowError) as error:
        raise InputError(
            f"Cannot decode {item}: {error!s:.300}. Open it with xarray, and pass the Dataset."
        ) from None
    for name, marked in invalid.items():
        is_numeric = name in data.data_vars and data[name].dtype.kind in "iuf"
        if is_numeric and marked is not None and (lazy or marked.any()):
            data[name] = data[name].where(~marked)
    return data


def _invalid(raw: xr.DataArray, item: Item) -> xr.Variable | None:
    """What the conventions call missing and xarray does not: unwritten or out-of-range values."""
    from netCDF4 import default_fillvals

    if raw.dtype.kind not in "iuf" or "_Unsigned" in raw.attrs:
        return None
    marks, values = [], raw.variable
    if item.format == "netcdf" and "_FillValue" not in raw.attrs and raw.dtype.itemsize > 1:
        marks.append(values == raw.dtype.type(default_fillvals[raw.dtype.str[1:]]))
    low, high = raw.attrs.get("valid_range", [raw.attrs.get(name) for name in _RANGES[1:]])
    for bound, outside in ((low, np.less), (high, np.greater)):
        # Some files give the range of packed integers in unpacked units.
        if bound is not None and (raw.dtype.kind == "f" or np.asarray(bound).dtype.kind in "iu"):
            marks.append(outside(values, bound))
    return sum(marks[1:], marks[0]) if marks else None
