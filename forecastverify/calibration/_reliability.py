"""Reliability curves without bins."""

from functools import partial
from typing import Unpack

import numpy as np
import xarray as xr

from forecastverify._checks import as_seed, require_count, require_fraction
from forecastverify._labels.inputs import Data
from forecastverify._labels.reduction import Dims
from forecastverify._numerics.arrays import Array
from forecastverify._numerics.isotonic import increasing_means
from forecastverify.calibration._pooling import as_grid, distinct_values
from forecastverify.calibration._sample import Forecasts, Matching, Sample, Samples

_CURVES = ("frequency", "share", "lower", "upper")


def reliability(
    forecast: Forecasts,
    obs: Data,
    *,
    dim: Dims = ...,
    weights: Data | None = None,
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
    samples = Samples.of(forecast, obs, ["binary"], dim, weights, **matching)
    if probabilities is None:
        grid = distinct_values([sample.probabilities() for sample in samples.by_model.values()])
    else:
        grid = as_grid(probabilities, "probabilities", 0, 1)
    seed = as_seed(rng)
    names = _CURVES[: 2 if level is None else 4]

    def diagnose(sample: Sample) -> xr.Dataset:
        p = sample.probabilities()
        curves = partial(_curves, sample.as_stored(grid), level, n_resamples, seed)
        result = sample.table(curves, [p, sample.outcomes()], names, probability=grid)
        return result.assign(n=sample.count(p))

    return samples.each(diagnose).assign_attrs({} if level is None else {"level": level})


def _curves(
    grid: Array, level: float | None, n_resamples: int, seed: int, p: Array, y: Array, w: Array
) -> Array:
    # In a fixed order, so that the band does not depend on that of the cases.
    order = np.lexsort((w, p))
    p, y, w = p[order], y[order], w[order]
    values, starts = np.unique(p, return_index=True)
    totals = np.add.reduceat(w, starts)

    def curve(outcomes: Array) -> Array:
        fit = increasing_means(np.add.reduceat(w * outcomes, starts), totals)
        return np.interp(grid, values, fit, left=np.nan, right=np.nan)

    nearest = np.searchsorted((grid[1:] + grid[:-1]) / 2, values)
    curves = [curve(y), np.bincount(nearest, totals, len(grid)) / totals.sum()]
    if level is not None:
        rng = np.random.default_rng(seed)
        calibrated = [curve(rng.random(len(p)) < p) for _ in range(n_resamples)]
        curves += list(np.quantile(calibrated, [(1 - level) / 2, (1 + level) / 2], axis=0))
    return np.array(curves)
