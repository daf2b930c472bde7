"""Summarise the cases of each sample by a function of flat arrays, lazily if they are lazy."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial

import numpy as np
import xarray as xr

from forecastverify._checks import InputError, show
from forecastverify._labels.blocks import with_whole_dims
from forecastverify._labels.inputs import Data, as_cases, as_numbers
from forecastverify._numerics.arrays import Array, batches_of

_FIELD = "field of a case"


def pool(
    function: Callable[..., Array | float],
    values: Sequence[xr.Variable],
    weight: xr.Variable,
    dims: Sequence[Hashable],
    shape: Mapping[str, int],
    additive: bool,
) -> xr.Variable:
    """Call `function(*values, weights)` on the complete cases of positive weight along `dims`.

    It returns an array of `shape`. If it is `additive` over cases, dask never joins the chunks of
    a sample, and a sample without cases gives 0; otherwise such a sample gives NaN.
    """
    sizes = values[0].sizes
    kept = [dim for dim in sizes if dim not in dims]
    fields = [field.set_dims(sizes).transpose(*kept, *dims) for field in (*values, weight)]
    size = math.prod(shape.values())
    summarise = partial(_summarise, function, len(dims), size, additive)
    if all(field.chunks is None for field in fields):
        parts = summarise([field.to_numpy() for field in fields])
    else:
        joined = xr.Variable.concat(fields, _FIELD)
        data = with_whole_dims(joined, [_FIELD, *(() if additive else dims)]).data
        ones = [(1,) * len(chunks) for chunks in data.chunks[1 + len(kept) :]]
        chunks = (*data.chunks[1 : 1 + len(kept)], *ones, (size,))
        parts = np.moveaxis(data, 0, -1).map_blocks(
            partial(_of_stacked, summarise), chunks=chunks, meta=np.empty((0,) * data.ndim)
        )
    total = parts.sum(axis=tuple(range(len(kept), parts.ndim - 1)))
    return xr.Variable([*kept, *shape], total.reshape((*total.shape[:-1], *shape.values())))


def as_grid(points: Data, name: str, lowest: float = -np.inf, highest: float = np.inf) -> Array:
    """The distinct points, in order, at which a user wants a curve."""
    values = np.atleast_1d(as_numbers(as_cases(points, name), name).to_numpy())
    invalid = ~((values >= lowest) & (values <= highest))
    if values.ndim != 1 or not values.size or invalid.any():
        raise InputError(
            f"{name}={show(values[invalid] if invalid.any() else values)} is not valid. "
            f"Pass a number, or a list of numbers, from {lowest:g} to {highest:g}."
        )
    # Through its shortest decimal, a float32 0.1 becomes 0.1.
    return np.unique(values.astype(str).astype(float))


def distinct_values(arrays: Sequence[xr.DataArray], most: int = 2000) -> Array:
    """The values that occur or, if there are too many, an even selection of them."""
    values = np.unique(np.concatenate([np.unique(array) for array in arrays]))
    values = values[np.isfinite(values)]
    if not values.size:
        raise InputError("No case has both a forecast and an observation. Check them for NaN.")
    return values[np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(int)]


def _of_stacked(summarise: Callable[[Sequence[Array]], Array], block: Array) -> Array:
    return summarise(list(np.moveaxis(block, -1, 0)))


def _summarise(
    function: Callable[..., Array | float],
    n_dims: int,
    size: int,
    additive: bool,
    fields: Sequence[Array],
) -> Array:
    kept = fields[0].shape[: fields[0].ndim - n_dims]
    result = np.full((*kept, size), 0.0 if additive else np.nan)
    for index in np.ndindex(kept):
        flat = [field[(*index, ...)].reshape(-1) for field in fields]
        for batch in batches_of(len(flat[0]), elements_each=4) if additive else [slice(None)]:
            cases = np.array([field[batch] for field in flat], float)
            usable = ~np.isnan(cases).any(axis=0) & (cases[-1] > 0)
            if usable.any():
                with np.errstate(all="ignore"):
                    part = np.ravel(function(*(cases if usable.all() else cases[:, usable])))
                result[index] = result[index] + part if additive else part
    return result.reshape(*kept, *(1,) * n_dims, size)
