"""Sum within groups, in one pass however many groups there are."""

import math
from collections.abc import Hashable, Mapping, Sequence
from functools import partial

import numpy as np
import xarray as xr

from forecastverify._labels.groups import Groups, joint_codes
from forecastverify._numerics.arrays import Array


def sum_within(
    values: xr.Variable, dims: Sequence[Hashable], groupings: Mapping[Hashable, Groups]
) -> xr.Variable:
    """Sum over those of `dims` that the values have, with a last dimension for each grouping."""
    kept = [dim for dim in values.dims if dim not in dims]
    summed = [dim for dim in values.dims if dim in dims]
    sizes = [len(groups.labels) for groups in groupings.values()]
    codes = [groups.codes for groups in groupings.values()]
    values = values.transpose(*kept, *summed)
    summarise = partial(_sum_block, len(kept), sizes)
    if values.chunks is None:
        parts = summarise(values.data, *(code.set_dims(values.dims).data for code in codes))
    else:
        values = _with_long_chunks(values, summed, math.prod(sizes))
        codes = [code.chunk({dim: values.chunksizes[dim] for dim in code.dims}) for code in codes]
        ones = [(1,) * len(values.chunksizes[dim]) for dim in summed]
        parts = values.data.map_blocks(
            summarise,
            *(code.set_dims(values.dims).data for code in codes),
            new_axis=list(range(values.ndim, values.ndim + len(sizes))),
            chunks=(*(values.chunksizes[dim] for dim in kept), *ones, *sizes),
            meta=np.empty((0,) * (values.ndim + len(sizes))),
        )
    return xr.Variable([*kept, *groupings], parts.sum(axis=tuple(range(len(kept), values.ndim))))


def _with_long_chunks(values: xr.Variable, dims: Sequence[Hashable], length: int) -> xr.Variable:
    """Join chunks until they hold `length` cases, so that a block's sums do not outgrow it."""
    longest = {dim: max(1, *values.chunksizes[dim]) for dim in dims}
    if math.prod(longest.values()) >= length:
        return values
    for dim in dims:
        factor = math.ceil(length / math.prod(longest.values()))
        longest[dim] = min(factor * longest[dim], max(1, values.sizes[dim]))
    return values.chunk({dim: longest.get(dim, "auto") for dim in values.dims})


def _sum_block(n_kept: int, sizes: list[int], values: Array, *codes: Array) -> Array:
    kept, ones = values.shape[:n_kept], (1,) * (values.ndim - n_kept)
    # The first bin of each row takes the cases that belong to no group.
    n_rows, n_bins = math.prod(kept), 1 + math.prod(sizes)
    bins = (1 + n_bins * np.arange(n_rows)).reshape(kept + ones) + joint_codes(codes, sizes)
    sums = np.bincount(bins.ravel(), values.ravel(), n_rows * n_bins)
    return sums.reshape(n_rows, n_bins)[:, 1:].reshape(*kept, *ones, *sizes)
