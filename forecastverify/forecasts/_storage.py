"""The stored form of a forecast: its arrays as variables, and its constructor call as JSON."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pandas as pd
import xarray as xr

from forecastverify._labels.errors import InputError, show, show_some

FORMAT_VERSION = 1

_VERSION = "forecastverify_format"
_DESCRIPTION = "forecastverify_forecast"


def is_stored_forecast(data: object) -> bool:
    return isinstance(data, xr.Dataset) and _DESCRIPTION in data.attrs


def store(forecast: Any) -> xr.Dataset:
    """Describe a forecast, whose attributes are the arguments of its constructor."""
    taken = {name for array in _arrays_in(forecast) for name in (*array.dims, *array.coords)}
    variables: dict[str, xr.DataArray] = {}

    def describe(value: Any, path: str) -> Any:
        if isinstance(value, xr.DataArray):
            name = path.lstrip("_").replace("/", "_")
            while name in taken or name in variables:
                name += "_"
            variables[name] = value
            return {"variable": name, "name": value.name if isinstance(value.name, str) else None}
        if isinstance(value, xr.Dataset):
            return {"dataset": {str(key): describe(value[key], f"{path}_{key}") for key in value}}
        if isinstance(value, tuple):
            return [describe(item, f"{path}_{number}") for number, item in enumerate(value)]
        if isinstance(value, type(None) | str | bool | int | float):
            return value
        arguments = {key: describe(item, f"{path}_{key}") for key, item in vars(value).items()}
        return {"type": type(value).__name__, "arguments": arguments}

    description = describe(forecast, "")
    dataset = xr.merge(
        [array.to_dataset(name=name) for name, array in variables.items()],
        compat="override",
        join="exact",
    )
    # Files hold a MultiIndex as its levels.
    description["stacked"] = {
        dim: list(index.names)
        for dim in dataset.dims
        if isinstance(index := dataset.indexes.get(dim), pd.MultiIndex)
    }
    dataset = dataset.reset_index(list(description["stacked"])).copy()
    for variable in dataset.variables.values():
        variable.encoding = {}  # the source file's packing and chunks need not suit these values
    dataset.attrs = {_VERSION: FORMAT_VERSION, _DESCRIPTION: json.dumps(description)}
    return dataset


def restore(
    dataset: xr.Dataset,
    types: Mapping[str, Callable[..., Any]],
    change: Callable[[xr.Dataset], xr.Dataset] = lambda dataset: dataset,
) -> Any:
    """Call the constructors that a Dataset describes, on the data after an optional change."""
    description = _read_description(dataset)

    def build(node: Any) -> Any:
        match node:
            case {"variable": variable, "name": name}:
                if variable not in data:
                    raise InputError(
                        f"The stored forecast needs the variable {variable!r}, but has only "
                        f"{show_some(data)}. Keep the variables and names that to_dataset() gave."
                    )
                array = data[variable]
                array.name = name
                return array
            case {"dataset": variables}:
                return xr.Dataset({key: build(item) for key, item in variables.items()})
            case {"type": name, "arguments": arguments}:
                if name not in types:
                    raise InputError(
                        f"The stored forecast is of the unknown type {name!r}. Upgrade "
                        "forecastverify, or import the module that defines that type."
                    )
                return types[name](**{key: build(item) for key, item in arguments.items()})
            case list():
                return [build(item) for item in node]
        return node

    stacked = description.get("stacked", {})
    data = dataset.set_index({dim: stacked[dim] for dim in stacked if dim in dataset.dims})
    data = change(data)
    return build(description)


def _read_description(dataset: xr.Dataset) -> dict[str, Any]:
    if not is_stored_forecast(dataset):
        raise InputError(
            f"This {type(dataset).__name__} is not a stored forecast: expected a Dataset with the "
            f"attribute {_DESCRIPTION!r}, as to_dataset() makes. For plain data, say what they "
            "are, as in Ensemble(data) or Normal(data.mu, data.sigma)."
        )
    version = dataset.attrs.get(_VERSION)
    if version != FORMAT_VERSION:
        raise InputError(
            f"The forecast is stored in format {show(version)}, and this release reads format "
            f"{FORMAT_VERSION}. Upgrade forecastverify."
        )
    text = dataset.attrs[_DESCRIPTION]
    try:
        description = json.loads(text)
    except (TypeError, ValueError):
        description = None
    if not (isinstance(description, dict) and {"type", "arguments"} <= set(description)):
        raise InputError(
            f"The attribute {_DESCRIPTION!r} is damaged: {text!r}. "
            "Build the forecast again from the Dataset's variables."
        )
    return description


def _arrays_in(value: Any) -> Iterator[xr.DataArray]:
    if isinstance(value, xr.DataArray):
        yield value
    elif isinstance(value, xr.Dataset):
        yield from value.data_vars.values()
    elif isinstance(value, tuple) or hasattr(value, "__dict__"):
        for item in value if isinstance(value, tuple) else vars(value).values():
            yield from _arrays_in(item)
