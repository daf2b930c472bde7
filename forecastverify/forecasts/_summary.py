"""The `repr` of a forecast."""

from typing import Any

import xarray as xr


def summarise(forecast: Any) -> str:
    """The constructor call, with values where they are few and sizes where they are many."""
    arguments = (
        f"{key}={brief_value(value)}" for key, value in vars(forecast).items() if value is not None
    )
    return f"{type(forecast).__name__}({', '.join(arguments)})"


def brief_value(value: Any, most: int = 8) -> str:
    if isinstance(value, tuple):
        items = [brief_value(item) for item in value[:most]]
        return f"[{', '.join(items)}{', ...' * (len(value) > most)}]"
    if isinstance(value, xr.Dataset):
        notes = [f"Dataset of {', '.join(map(str, value))}", _sizes(value)]
        return f"<{'; '.join(filter(None, notes))}>"
    if not isinstance(value, xr.DataArray):
        return repr(value)
    if value.chunks is not None or value.ndim > 1 or value.size > most:
        notes = [_sizes(value), value.attrs.get("units", ""), "lazy" * bool(value.chunks)]
        return f"<{'; '.join(str(note) for note in notes if note)}>"
    numbers = [_digits(number) for number in value.to_numpy().flat]
    if value.ndim == 0:
        return numbers[0]
    if value.dims[0] in value.indexes:
        numbers = [f"{a}: {b}" for a, b in zip(value.indexes[value.dims[0]], numbers, strict=True)]
        return f"{{{', '.join(numbers)}}}"
    return f"[{', '.join(numbers)}]"


def _digits(number: float) -> str:
    """Six digits, or more where they would pass a probability off as 1."""
    return f"{number:.15g}" if 0.9999 < number < 1 else f"{number:.6g}"


def _sizes(data: xr.DataArray | xr.Dataset) -> str:
    return ", ".join(f"{dim}: {size}" for dim, size in data.sizes.items())
