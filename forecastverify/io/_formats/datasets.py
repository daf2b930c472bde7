"""From netCDF, Zarr and GRIB to Datasets, with whatever their conventions call missing as NaN."""

import mmap
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import InputError, require_package
from forecastverify.io._options import Account

_READ_AHEAD = 8192  # bytes
# Each by name, since open_groups takes no notice of decode_cf=False.
_UNDECODED: dict[str, Any] = dict.fromkeys(
    ("mask_and_scale", "decode_times", "decode_timedelta", "decode_coords", "concat_characters"),
    False,
)


def open_netcdf(path: Path) -> dict[str, xr.Dataset]:
    """Each group, lazily and not yet decoded."""
    if _is_cut_short(path):
        raise InputError(f"{path} is cut short: its last values are lost. Copy it again.")
    return _with_data(xr.open_groups(path.absolute(), engine="netcdf4", **_UNDECODED))


def open_zarr(path: Path) -> dict[str, xr.Dataset]:
    require_package("zarr", "Reading Zarr")
    from zarr.storage import ZipStore

    store: Any = ZipStore(path, mode="r") if path.is_file() else path.absolute()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Failed to open Zarr store with consolidated")
        return _with_data(xr.open_groups(store, engine="zarr", **_UNDECODED))


def open_grib(path: Path) -> dict[str, xr.Dataset]:
    """A Dataset for each variable and type of level, since they may differ in their times."""
    require_package("cfgrib", "Reading GRIB")
    import cfgrib

    fields: dict[tuple[str, str, str], list[dict[str, Any]]] = {}
    for _, message in cfgrib.FileStream(str(path), errors="raise").items():
        keys = {key: message[key] for key in ("paramId", "typeOfLevel")}
        # The control run and the perturbed ones are one ensemble, and other types are not of it.
        sort = message.get("marsType", "").replace("cf", "pf")
        keys |= {"marsType": ["cf", "pf"] if sort == "pf" else sort} if sort else {}
        settings = {"filter_by_keys": keys, "ignore_keys": ["dataType"], "errors": "raise"}
        if message.get("dataType") in ("fcmean", "hcmean"):
            # The valid time of a monthly mean would be the first day of the next month.
            start = "indexing_time" if message.get("indexingDate") else "time"
            settings["time_dims"] = (start, "forecastMonth")
        field = message["cfVarName"], keys["typeOfLevel"], sort
        fields.setdefault(field, []).append(settings | {"indexpath": ""})
    parts = {}
    for field, messages in fields.items():
        name = (
            field[0]
            if sum(other[0] == field[0] for other in fields) == 1
            else "-".join(filter(None, field))
        )
        data = xr.open_dataset(
            path, engine="cfgrib", backend_kwargs=messages[0], decode_timedelta=True
        )
        (array,) = data.values()
        if len(messages) * array.attrs["GRIB_numberOfPoints"] > array.size:
            raise InputError(
                f"{path} has several messages of {name!r} for one member, time and level. Keep one "
                "of each, or give each run a file."
            )
        parts[name] = data
    return parts


def decoded(raw: xr.Dataset, form: str, lazy: bool, owner: str, account: Account) -> xr.Dataset:
    """In chunks, or else in memory with its file closed."""
    data = raw.chunk("auto") if lazy else raw.compute()
    if not lazy:
        raw.close()
    invalid = {name: _invalid(data[name].variable, form) for name in data.data_vars}
    for name, array in data.items() if form == "Zarr" else ():
        if array.attrs.get("_FillValue") == 0 and array.ndim and (lazy or (array == 0).any()):
            account.caution(
                f"The zeros of {name!r} in {owner} were taken as missing, since its fill value is "
                "0. That is a default of Zarr's: if they are values, save it with no fill value."
            )
    data = data.assign_coords({name: _in_days(data[name].variable) for name in data.coords})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", xr.SerializationWarning)  # of several fill values
        # A variable in "days" may be a number of wet days, so units alone make no duration.
        durations = {
            str(name): "timedelta" in str(variable.attrs.get("dtype"))
            for name, variable in data.variables.items()
        }
        data = xr.decode_cf(data, decode_timedelta=durations)
        data = data if lazy else data.compute()
    for name, marked in invalid.items():
        is_numeric = name in data.data_vars and data[name].dtype.kind in "iuf"
        if is_numeric and marked is not None and (lazy or marked.any()):
            data[name] = data[name].where(~marked)
            if not lazy:
                say = account.caution if marked.all() else account.note
                say(f"Of {name!r}, {int(marked.sum()):,} values were unwritten or out of range.")
        if is_numeric and not lazy and (unused := _unused_marks(raw[name], data[name])):
            account.caution(
                f"In {owner}, the {unused} of {name!r} was not applied, since it is not of the "
                "type of the stored values. List any codes for missing values with missing=."
            )
    return data


def _with_data(groups: dict[str, xr.Dataset]) -> dict[str, xr.Dataset]:
    """The groups that hold data, each with the coordinates that it inherits."""
    found = {}
    for name, data in groups.items():
        for parent in map(Path.as_posix, Path(name).parents):
            inherited = {
                key: coord.variable
                for key, coord in groups[parent].coords.items()
                if key not in data.variables and coord.sizes.items() <= data.sizes.items()
            }
            data = data.assign_coords(inherited)
        if data is not groups[name]:
            data.set_close(groups[name].close)
        if data.data_vars or len(groups) == 1:
            found[name.strip("/")] = data
    return found


def _is_cut_short(path: Path) -> bool:
    """From a classic file the library reads lost values as zeros. From memory it does not."""
    from netCDF4 import Dataset

    def last_values(buffer: Any) -> list[bytes]:
        with Dataset("memory", memory=buffer) as data:
            data.set_auto_maskandscale(False)
            return [one[(-1,) * one.ndim].tobytes() for one in data.variables.values() if one.size]

    with path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    try:
        if content[:3] == b"CDF":
            last_values(content)
    except RuntimeError:
        return True
    except PermissionError:  # it also reads ahead of the header, past the end of a small file
        zeros, ones = (last_values(content[:] + byte * _READ_AHEAD) for byte in (b"\0", b"\xff"))
        return zeros != ones
    return False


def _in_days(times: xr.Variable) -> xr.Variable:
    """The IRI's "months since" count the months of our calendar, which xarray cannot decode."""
    step, _, since = str(times.attrs.get("units")).partition(" since ")
    if step != "months" or not since or times.attrs.get("calendar") == "360_day":
        return times
    whole, part = np.divmod(times.to_numpy().astype(float), 1)
    months = np.datetime64(pd.Timestamp(since), "M") + whole.astype("m8[M]")
    days = (months.astype("M8[D]") - np.datetime64("1970-01-01")).astype(float) + 30 * part
    attrs = times.attrs | {"units": "days since 1970-01-01", "calendar": "standard"}
    return xr.Variable(times.dims, days, attrs)


def _invalid(raw: xr.Variable, form: str) -> xr.Variable | None:
    """What the conventions call missing and xarray does not: unwritten or out-of-range values."""
    from netCDF4 import default_fillvals

    if raw.dtype.kind not in "iuf":
        return None
    attrs, marks = raw.attrs, []
    if form == "netCDF":
        if "_FillValue" not in attrs and raw.dtype.itemsize > 1:
            marks.append(raw == raw.dtype.type(default_fillvals[raw.dtype.str[1:]]))
    elif fill := raw.encoding.get("fill_value"):  # Zarr 3, whose default of 0 is a value
        marks += [raw == fill] if fill == fill else []
    if raw.dtype.kind == "f":  # a code may be written in another precision
        marks += [raw == raw.dtype.type(code) for code in _numbers(attrs.get("missing_value"))]
    bounds = _numbers(attrs.get("valid_range"))
    if len(bounds) != 2:
        bounds = [next(iter(_numbers(attrs.get(f"valid_{end}"))), None) for end in ("min", "max")]
    is_unsigned = str(attrs.get("_Unsigned")).lower() == "true" and raw.dtype.kind == "i"
    for bound, outside in zip(bounds, (np.less, np.greater), strict=True):
        # Some files give the range of packed integers in unpacked units.
        if bound is None or (_is_packed(raw) and bound.dtype.kind == "f"):
            continue
        if is_unsigned:
            unsigned = raw.dtype.str.replace("i", "u")
            marks.append(outside(raw.astype(unsigned), bound.astype(unsigned)))
        else:
            marks.append(outside(raw, bound.astype(raw.dtype) if raw.dtype.kind == "f" else bound))
    return sum(marks[1:], marks[0]) if marks else None


def _unused_marks(raw: xr.DataArray, values: xr.DataArray) -> str | None:
    """An attribute that is text, or a range in unpacked units that some values lie outside."""
    for key in ("missing_value", "valid_range", "valid_min", "valid_max"):
        if isinstance(raw.attrs.get(key), str) and re.search(r"\d", raw.attrs[key]):
            return key
    bounds = _numbers(raw.attrs.get("valid_range"))
    is_left = len(bounds) == 2 and ((values < bounds[0]) | (values > bounds[1])).any()
    return (
        "valid_range"
        if is_left and _is_packed(raw.variable) and bounds[0].dtype.kind == "f"
        else None
    )


def _is_packed(raw: xr.Variable) -> bool:
    return raw.dtype.kind != "f" and ("scale_factor" in raw.attrs or "add_offset" in raw.attrs)


def _numbers(attribute: Any) -> list[Any]:
    values = np.ravel(attribute)
    return list(values) if values.dtype.kind in "iuf" else []
