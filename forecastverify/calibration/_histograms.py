"""Where the observations fall within their forecasts."""

from functools import partial
from typing import Unpack

import numpy as np
import xarray as xr

from forecastverify._checks import InputError, as_generator, require_count
from forecastverify._labels.aggregator import Dims
from forecastverify._labels.groups import By
from forecastverify._labels.inputs import Data
from forecastverify._laws import Law
from forecastverify._numerics.arrays import Array
from forecastverify._numerics.strata import Strata
from forecastverify.calibration._samples import Matching, Samples
from forecastverify.forecasts import form_of
from forecastverify.rules.internal import WITH_SPREAD
from forecastverify.scoring import Forecasts, PairedSample, for_each_variable

# In widths of a bin: the rounding error of a rank that is computed from probabilities.
_ROUNDING = 1e-9


@for_each_variable
def pit(
    forecast: Forecasts,
    obs: Data,
    *,
    rng: int | np.random.Generator | None = 0,
    **matching: Unpack[Matching],
) -> xr.DataArray:
    """The probability integral transform F(y) of each case, uniform if the forecast is calibrated.

    Where the forecast gives y itself a probability, as for counts, ties and censoring, the value
    is drawn from between P(X < y) and P(X <= y). An ensemble of m gives each rank 1 / (m + 1).

    Examples
    --------
    >>> fv.calibration.pit(fv.Normal(0, 1), [0.0, 1.0]).round(3).values
    array([0.5  , 0.841])
    """
    generator = as_generator(rng)

    def transform(sample: PairedSample) -> xr.Dataset:
        lower, upper = _pit_range(sample)
        return xr.Dataset({"pit": lower + (upper - lower) * generator.random(lower.shape)})

    return Samples.of(forecast, obs, WITH_SPREAD, (), None, None, **matching).each(transform)["pit"]


@for_each_variable
def pit_histogram(
    forecast: Forecasts,
    obs: Data,
    *,
    bins: int = 10,
    dim: Dims = ...,
    weights: Data | None = None,
    by: By = None,
    **matching: Unpack[Matching],
) -> xr.Dataset:
    """The `frequency` of `pit` values in equal bins, labelled by their centres along `pit`.

    Nothing is drawn at random: a case is spread evenly over its range of values (Czado, Gneiting
    and Held, 2009). A U shape means too little spread, a hump too much, and a slope a bias.

    Examples
    --------
    >>> fv.calibration.pit_histogram(fv.Normal(0, 1), [-1, 1, 2, 3], bins=2).frequency.values
    array([0.25, 0.75])
    """
    require_count("bins", bins, 1)
    samples = Samples.of(forecast, obs, WITH_SPREAD, dim, weights, by, **matching)
    return samples.each(partial(_histogram, "pit", (np.arange(bins) + 0.5) / bins))


@for_each_variable
def rank_histogram(
    forecast: Forecasts,
    obs: Data,
    *,
    dim: Dims = ...,
    weights: Data | None = None,
    by: By = None,
    **matching: Unpack[Matching],
) -> xr.Dataset:
    """The `frequency` of each `rank` of the observation among m members, from 1 to m + 1.

    It is flat if the observation behaves like one more member. A case with ties, or with missing
    members, is shared evenly among the ranks that it could have, so nothing is drawn at random.

    Examples
    --------
    >>> fv.calibration.rank_histogram(fv.Ensemble([0, 0, 5]), [0, 9]).frequency.round(3).values
    array([0.167, 0.167, 0.167, 0.5  ])
    """

    def histogram(sample: PairedSample) -> xr.Dataset:
        form = form_of(sample.forecast)
        assert form.values is not None
        if form.weighted:
            raise InputError(
                "Weighted members have no ranks. Use pit_histogram, or drop the weights."
            )
        return _histogram("rank", 1 + np.arange(form.values.sizes[form.dim] + 1), sample)

    return Samples.of(forecast, obs, ["ensemble"], dim, weights, by, **matching).each(histogram)


def _histogram(dim: str, labels: Array, sample: PairedSample) -> xr.Dataset:
    bins = len(labels)
    sums = sample.summarise(
        partial(_spread_over, bins), _pit_range(sample), {dim: bins + 1}, additive=True
    )
    totals, n = sums[..., :-1], sums[..., -1].astype(int)
    frequency = totals / totals.sum(dim).where(n > 0)
    return xr.Dataset({"frequency": frequency, "n": n}).assign_coords({dim: labels})


def _pit_range(sample: PairedSample) -> list[xr.DataArray]:
    return [sample.per_case(partial(_pit_bound, upper)) for upper in (False, True)]


def _pit_bound(upper: bool, law: Law, y: Array) -> Array:
    x = law.as_points(y)
    share = law.cdf(x) if upper else law.cdf(x) - law.mass(x)
    if (size := law.effective_size()) is not None:
        share = (size * share + upper) / (size + 1)
    return np.clip(share, 0.0, 1.0)


def _spread_over(bins: int, strata: Strata, lower: Array, upper: Array) -> Array:
    """The weight in each bin, followed by the number of cases."""
    start, stop = lower * bins, upper * bins
    first = np.minimum(start + _ROUNDING, bins - 1).astype(int)
    last = np.maximum(np.ceil(stop - _ROUNDING).astype(int) - 1, first)
    within = first == last
    totals = strata.binned(first, strata.weights * within, bins)

    wide = strata.where(~within)
    first, last, start, stop = (values[~within] for values in (first, last, start, stop))
    density = wide.weights / (stop - start)
    totals += wide.binned(first, density * (first + 1 - start), bins)
    totals += wide.binned(last, density * (stop - last), bins)
    filling = np.where(last - first > 1, density, 0.0)
    steps = wide.binned(first + 1, filling, bins) - wide.binned(last, filling, bins)
    return np.column_stack([totals + np.maximum(np.cumsum(steps, axis=-1), 0.0), strata.sizes])
