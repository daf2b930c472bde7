"""Reliability curves without bins."""

from functools import partial
from typing import Unpack

import numpy as np
import xarray as xr

from forecastverify._checks import as_seed, require_count, require_fraction
from forecastverify._labels.aggregator import Dims
from forecastverify._labels.groups import By
from forecastverify._labels.inputs import Data
from forecastverify._numerics.arrays import Array, batches_of
from forecastverify._numerics.isotonic import increasing_means
from forecastverify._numerics.strata import Strata
from forecastverify.calibration._grids import as_grid, distinct_values
from forecastverify.calibration._samples import Matching, Samples
from forecastverify.scoring import Forecasts, PairedSample, for_each_variable

_CURVES = ("frequency", "share", "lower", "upper")


@for_each_variable
def reliability(
    forecast: Forecasts,
    obs: Data,
    *,
    dim: Dims = ...,
    weights: Data | None = None,
    by: By = None,
    probabilities: Data | None = None,
    level: float | None = 0.9,
    n_resamples: int = 500,
    rng: int | np.random.Generator | None = 0,
    **matching: Unpack[Matching],
) -> xr.Dataset:
    """How often the event happens at each forecast probability, by isotonic regression.

    This is the CORP curve of Dimitriadis, Gneiting and Jordan (2021), which needs no bins.

    Parameters
    ----------
    probabilities
        Where to report the curve, which is fitted to all cases regardless. By default, at the
        probabilities that were forecast (2,000 at most); finding those computes lazy input.
    level
        The coverage of the consistency band at each probability, or None for no band. The band
        assumes that the outcomes are independent, and is too narrow if they are not.
    n_resamples, rng
        For the outcomes that are simulated from the forecast to find the band.

    Returns
    -------
    Along `probability`: `frequency`, NaN outside the forecasts' range; `share`, the part of the
    cases nearest to each point; and `lower` to `upper`, where a calibrated curve would lie.

    Examples
    --------
    >>> rain = fv.Binary([0.2, 0.2, 0.5, 0.9])
    >>> fv.calibration.reliability(rain, [0, 1, 0, 1]).frequency.round(2).values
    array([0.33, 0.33, 1.  ])
    """
    if level is not None:
        require_fraction("level", level)
    require_count("n_resamples", n_resamples, 2)
    samples = Samples.of(forecast, obs, ["binary"], dim, weights, by, **matching)
    if probabilities is None:
        grid = distinct_values([sample.probabilities() for sample in samples.by_model.values()])
    else:
        grid = as_grid(probabilities, "probabilities", 0, 1)
    seed = as_seed(rng)
    names = _CURVES[: 2 if level is None else 4]

    def diagnose(sample: PairedSample) -> xr.Dataset:
        p = sample.probabilities()
        curves = partial(_curves, sample.as_stored(grid), level, n_resamples, seed)
        result = sample.table(curves, [p, sample.outcomes()], names, probability=grid)
        return result.assign(n=sample.count(p))

    return samples.each(diagnose).assign_attrs({} if level is None else {"level": level})


def _curves(
    grid: Array,
    level: float | None,
    n_resamples: int,
    seed: int,
    strata: Strata,
    p: Array,
    y: Array,
) -> Array:
    group, values, ties = strata.ties(p)
    fit = increasing_means(np.bincount(group, strata.weights * y), ties.weights, ties.sizes)
    left, right, share = _neighbours(grid, values, ties)
    nearest = np.searchsorted((grid[1:] + grid[:-1]) / 2, values)
    curves = [
        fit[left] + share * (fit[right] - fit[left]),
        ties.binned(nearest, ties.weights, len(grid)) / ties.total_weight[:, None],
    ]
    if level is None:
        return np.stack(curves, axis=1)

    # In a fixed order, so that the band does not depend on that of the cases.
    order = np.lexsort((strata.weights, group))
    bands = np.full((2, *share.shape), np.nan)
    for row, cases in enumerate(np.split(order, np.cumsum(strata.sizes)[:-1])):
        if len(cases):
            first = group[cases[0]]
            places = (np.clip(end[row] - first, 0, ties.sizes[row] - 1) for end in (left, right))
            fits = _calibrated_fits(p[cases], strata.weights[cases], n_resamples, seed, *places)
            drawn = fits[0] + share[row] * (fits[1] - fits[0])
            bands[:, row] = np.quantile(drawn, [(1 - level) / 2, (1 + level) / 2], axis=0)
    return np.stack([*curves, *bands], axis=1)


def _neighbours(grid: Array, values: Array, ties: Strata) -> tuple[Array, Array, Array]:
    """For each stratum and point, the values around it, and how far it is from first to second.

    That share is NaN outside the stratum's range.
    """
    counts = ties.binned(np.searchsorted(grid, values), np.ones(len(values)), len(grid) + 1)
    reached = np.cumsum(counts[:, :-1], axis=-1).astype(int)
    stops = np.cumsum(ties.sizes)[:, None]
    left = np.maximum(stops - ties.sizes[:, None] + reached - 1, 0)
    right = np.minimum(left + 1, np.maximum(stops - 1, 0))
    between = (grid - values[left]) / np.where(right > left, values[right] - values[left], np.nan)
    share = np.where(grid == values[left], 0.0, between)
    return left, right, np.where(reached > 0, share, np.nan)


def _calibrated_fits(
    p: Array, weights: Array, n_resamples: int, seed: int, *places: Array
) -> Array:
    """For each set of places among the distinct p, the fits there to outcomes drawn from p."""
    starts = np.unique(p, return_index=True)[1]
    totals, rng = np.add.reduceat(weights, starts), np.random.default_rng(seed)
    fits = np.empty((len(places), n_resamples, len(places[0])))
    for batch in batches_of(n_resamples, len(p)):
        count = batch.stop - batch.start
        events = np.add.reduceat(weights * (rng.random((count, len(p))) < p), starts, axis=-1)
        fit = increasing_means(events.ravel(), np.tile(totals, count), np.full(count, len(starts)))
        fits[:, batch] = [fit.reshape(count, -1)[:, one] for one in places]
    return fits
