"""Spell pandas' own kinds of label in types that netCDF and Zarr can hold, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr


def to_plain_labels(dataset: xr.Dataset) -> tuple[xr.Dataset, dict[str, Any]]:
    """A copy with plain coordinates, and the notes that `from_plain_labels` needs, for JSON."""
    stacked = {
        dim: list(index.names)
        for dim in dataset.dims
        if isinstance(index := dataset.indexes.get(dim), pd.MultiIndex)
    }
    dataset, spelled = dataset.reset_index(list(stacked)).copy(), {}
    for name, variable in list(dataset.coords.variables.items()):
        if (
            variable.ndim > 1
            or variable.chunks
            or (variable.dtype.kind != "O" and isinstance(variable.dtype, np.dtype))
        ):
            continue
        labels, note = _spell(pd.Index(variable.to_numpy().ravel().tolist(), tupleize_cols=False))
        if note or not isinstance(variable.dtype, np.dtype):
            plain = labels.to_numpy().reshape(variable.shape)
            dataset = dataset.assign_coords({name: (variable.dims, plain, variable.attrs)})
        if note:
            spelled[name] = note
    return dataset, {"stacked": stacked, "spelled": spelled}


def from_plain_labels(dataset: xr.Dataset, notes: Mapping[str, Any]) -> xr.Dataset:
    for name, note in notes.get("spelled", {}).items():
        if name in dataset.coords:
            variable = dataset.coords.variables[name]
            labels = _read(pd.Index(variable.to_numpy().ravel()), note)
            values = labels if variable.ndim else labels.to_numpy().reshape(())
            dataset = dataset.assign_coords({name: (variable.dims, values, variable.attrs)})
    stacked = notes.get("stacked", {})
    return dataset.set_index({dim: stacked[dim] for dim in stacked if dim in dataset.dims})


def _spell(labels: pd.Index) -> tuple[pd.Index, dict[str, str] | None]:
    if isinstance(labels, pd.DatetimeIndex) and labels.tz:
        return labels.tz_convert(None), {"zone": str(labels.tz)}
    if isinstance(labels, pd.PeriodIndex):
        return labels.to_timestamp(), {"period": labels.freqstr}
    if isinstance(labels, pd.IntervalIndex):
        ends = pd.Index([f"{label.left} to {label.right}" for label in labels])
        return ends, {"closed": labels.closed, "dtype": str(labels.left.dtype)}
    if labels.inferred_type == "date":
        return pd.DatetimeIndex(labels), {"date": ""}
    return labels, None


def _read(labels: pd.Index, note: Mapping[str, str]) -> pd.Index:
    if "zone" in note:
        return labels.tz_localize("UTC").tz_convert(note["zone"])
    if "period" in note:
        return labels.to_period(note["period"])
    if "closed" in note:
        ends = zip(*(label.split(" to ") for label in labels), strict=True)
        left, right = (pd.Index(end).astype(note["dtype"]) for end in ends)
        return pd.IntervalIndex.from_arrays(left, right, note["closed"])
    return pd.Index(labels.date)
