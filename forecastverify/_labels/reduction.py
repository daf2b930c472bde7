"""Means over cases."""

from collections.abc import Collection, Hashable, Iterable
from types import EllipsisType
from typing import TypeAlias

import numpy as np
import xarray as xr

from forecastverify._checks import InputError, show_some
from forecastverify._labels.alignment import Cases, Join, align
from forecastverify._labels.blocks import Operand, case_coords
from forecastverify._labels.inputs import Data, as_cases, as_numbers
from forecastverify._labels.validation import refuse

Dims: TypeAlias = str | Iterable[Hashable] | EllipsisType


def resolve_dims(dim: Dims, available: Collection[Hashable]) -> list[Hashable]:
    if dim is None:
        raise InputError(
            "dim=None is ambiguous. Use dim=... to average over all dimensions, "
            "or leave dim out for one score per case."
        )
    dims = [dim] if isinstance(dim, str) or not isinstance(dim, Iterable) else list(dim)
    for name in dims:
        if name is not ... and name not in available:
            raise InputError(
                f"Cannot average over {name!r}: the scores' dimensions are "
                f"{show_some(available, 12)}. Name some of those, or use dim=... for all."
            )
    return list(available if ... in dims else dict.fromkeys(dims))


def as_weights(weights: xr.DataArray, name: str, *, copy: bool = False) -> xr.DataArray:
    weights = refuse(
        as_numbers(weights, name, copy=copy),
        lambda values: ~(values >= 0),
        f"Values of {name} must be neither negative nor missing",
        "Use a weight of 0 to leave something out; .clip(min=0) removes rounding errors.",
    )
    if weights.chunks is None and weights.size and not weights.to_numpy().any():
        raise InputError(f"All of {name} are 0. Make at least one of them positive.")
    return weights


def mean_over(
    scores: xr.DataArray,
    dim: Dims,
    *,
    weights: Data | None = None,
    skipna: bool = True,
    join: Join = "left",
) -> xr.DataArray:
    """The weighted mean over the cases that are present. A case of weight 0 plays no part."""
    dims = resolve_dims(dim, scores.dims)
    if weights is None:
        weight = xr.Variable((), 1.0)
    else:
        scores, weight = align_weights(scores, as_cases(weights, "the weights"), dims, join)
    if not dims:
        return scores

    # Plain arrays, or dask's, spare a small call most of its time.
    values, axes = scores.data, tuple(scores.dims.index(dim) for dim in dims)
    shares = weight.set_dims(scores.dims).data
    present = ~np.isnan(values)
    counted = present if weights is None else present & (shares > 0)
    terms = np.where(counted, values, np.float64(0))
    with np.errstate(invalid="ignore"):
        total = (terms if weights is None else terms * shares).sum(axes)
    total_weight = (present if weights is None else present * shares).sum(axes)
    defined = total_weight > 0
    if not skipna:
        defined &= (present | (shares == 0)).all(axes)
    kept = [dim for dim in scores.dims if dim not in dims]
    coords = case_coords([Operand(scores, tuple(dims))])
    mean = require_defined(xr.DataArray(total, coords, kept, scores.name, scores.attrs))
    return mean.copy(deep=False, data=mean.data / np.where(defined, total_weight, np.nan))


def require_defined(totals: xr.DataArray) -> xr.DataArray:
    return refuse(
        totals,
        np.isnan,
        "The scores to average include both +inf and -inf, so their mean is undefined",
        "Look at the scores of the single cases, by leaving dim out.",
    )


def align_weights(
    scores: xr.DataArray, weights: xr.DataArray, dims: list[Hashable], join: Join
) -> tuple[xr.DataArray, xr.Variable]:
    extra = [dim for dim in weights.dims if dim not in scores.dims]
    if extra:
        raise InputError(
            f"The weights have the dimension {show_some(extra)}, which the scores lack: theirs are "
            f"{show_some(scores.dims, 12)}. Pass a DataArray whose dimensions are among those."
        )
    if not dims:
        raise InputError(
            "Weights apply to a mean, but there is no dimension to average over. "
            "Name one with dim=, or use dim=... for all."
        )
    keep, take = align(
        Cases.of("the scores", [Operand(scores)]),
        Cases.of("the weights", [Operand(weights)]),
        join=join,
    )
    return keep(scores), as_weights(take(weights), "the weights").variable.astype(np.float64)
