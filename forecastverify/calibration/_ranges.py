"""The range of PIT values that each case could have, and the bins that it is spread over."""

from functools import partial
from typing import TypeAlias

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike

from forecastverify._checks import InputError, require_choice
from forecastverify._laws import Law
from forecastverify._numerics.arrays import (
    Array,
    ArrayFunction,
    as_float64,
    to_common_precision,
)
from forecastverify._numerics.preranks import PRERANKS
from forecastverify._numerics.strata import Strata
from forecastverify.forecasts import (
    form_of,
)
from forecastverify.scoring import PairedSample

Prerank: TypeAlias = str | ArrayFunction | None
DEFAULT_PRERANK = "average_rank"
# In widths of a bin: the rounding error of a rank that is computed from probabilities.
_ROUNDING = 1e-9
_SAME_SUM = 1e-14


def pit_range(sample: PairedSample, prerank: Prerank = None) -> list[xr.DataArray]:
    """The lowest and the highest value of each case."""
    if sample.forecast.kind == "multivariate":
        return _range_of_vectors(sample, DEFAULT_PRERANK if prerank is None else prerank)
    if prerank is not None:
        raise InputError(
            f"prerank={prerank!r} ranks vectors, but the forecast is of kind "
            f"{sample.forecast.kind!r}. Leave it out, or give the Ensemble a vector_dim."
        )
    if sample.forecast.kind == "quantiles":
        return sample.per_case_each(partial(_levels_beside, sample.dtype), 2)
    if sample.forecast.kind == "ensemble" and not form_of(sample.forecast).weighted:
        return sample.per_case_each(lambda law, y: _of_ranks(*law.sides(y)), 2, ["sides"])
    return sample.per_case_each(_of_cdf, 2, ["sides", "effective_size"])


def require_equal_members(sample: PairedSample, remedy: str) -> None:
    if form_of(sample.forecast).weighted:
        raise InputError(f"Weighted members have no ranks. {remedy}")


def as_rank(law: Law, share: Array) -> Array:
    """A share of m members, with the observation counted as one more."""
    size = law.effective_size()
    return share if size is None else (size * share + 1) / (size + 1)


def _of_cdf(law: Law, y: Array) -> tuple[Array, Array]:
    x = law.as_points(y)
    upper, width = (np.clip(as_rank(law, share), 0.0, 1.0) for share in (law.cdf(x), law.mass(x)))
    return np.maximum(upper - width, 0.0), upper


def _of_ranks(below: Array, on: Array, above: Array) -> tuple[Array, Array]:
    """From the numbers of members on each side of the observation, which counts as one more."""
    reached = below + on + 1
    return below / (size := reached + above), reached / size


def places_among_quantiles(dtype: DTypeLike, law: Law, y: Array) -> tuple[Array, Array, Array]:
    """How many quantiles lie below y, how many at or below, and the levels with 0 and 1 added."""
    values, levels = law.stated_quantiles()
    values, y = to_common_precision(values.astype(dtype), y[..., None])
    return (values < y).sum(axis=-1), (values <= y).sum(axis=-1), np.r_[0, levels, 1]


def _levels_beside(dtype: DTypeLike, law: Law, y: Array) -> list[Array]:
    below, reached, levels = places_among_quantiles(dtype, law, y)
    incomplete = law.incomplete()
    return [np.where(incomplete, np.nan, levels[place]) for place in (below, reached + 1)]


def _range_of_vectors(sample: PairedSample, prerank: str | ArrayFunction) -> list[xr.DataArray]:
    if not callable(prerank):
        require_choice("prerank", prerank, PRERANKS)
    function = prerank if callable(prerank) else PRERANKS[prerank]
    return sample.per_case_each(partial(_of_vector, function), 2, undivided=callable(prerank))


def count_of_members(sample: PairedSample) -> int:
    form = form_of(sample.forecast)
    assert form.values is not None
    return form.values.sizes[form.dim]


def _of_vector(prerank: ArrayFunction, law: Law, y: Array) -> tuple[Array, Array]:
    members, y = to_common_precision(law.stated_vectors()[0], y[..., None, :])
    cases = np.broadcast_shapes(members.shape[:-2], y.shape[:-2])
    both = [np.broadcast_to(x, cases + x.shape[-2:]) for x in (y, members)]
    vectors = as_float64(np.concatenate(both, axis=-2))
    present = ~np.isnan(vectors).any(axis=-1)
    vectors[~present] = np.nan
    numbers = np.asarray(prerank(vectors))
    if numbers.shape != present.shape:
        raise InputError(
            f"The pre-rank function turned shape {vectors.shape} into {numbers.shape}. It must "
            "give one number for each vector, as lambda x: x.max(axis=-1) does."
        )
    if np.isnan(numbers[present]).any():
        raise InputError(
            "The pre-rank function gave NaN for a complete vector. Make it defined for all of them."
        )
    own = numbers[..., :1]
    if prerank in PRERANKS.values():
        # A sum's rounding depends on its order, in which the observation always comes first.
        largest = np.abs(np.where(present, numbers, 0)).max(axis=-1, keepdims=True)
        numbers = np.where(np.abs(numbers - own) <= _SAME_SUM * largest, own, numbers)
    sides = numbers < own, numbers == own, numbers > own
    return _of_ranks(*((present & flags)[..., 1:].sum(axis=-1) for flags in sides))


def shares_of_bins(bins: int, lower: Array, upper: Array) -> Array:
    """Each case's share of each bin, along a last axis."""
    start, stop = lower[..., None] * bins, upper[..., None] * bins
    first = np.floor(np.minimum(start + _ROUNDING, bins - 1))
    last = np.maximum(np.ceil(stop - _ROUNDING) - 1, first)
    edge = np.arange(bins)
    within = first == last
    overlap = np.clip(stop - edge, 0, 1) - np.clip(start - edge, 0, 1)
    return np.where(within, edge == first, overlap / np.where(within, 1, stop - start))


def spread_over(bins: int, strata: Strata, lower: Array, upper: Array, ties: bool = False) -> Array:
    """By stratum and bin, the weighted sums of the cases' shares s.

    With `ties`, three more follow: of s - s^2, of s - s^3, and of s times the share before it.
    """
    from forecastverify._numerics.kernels.histogram import binned_shares

    sums = binned_shares(strata, lower, upper, bins, _ROUNDING)
    return sums[:, : 4 if ties else 1].reshape(strata.count, -1)
