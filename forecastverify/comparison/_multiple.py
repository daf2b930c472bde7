"""Many tests at once: adjusted p-values, and the model confidence set."""

import math
from typing import Literal, TypeAlias

import numpy as np

from forecastverify._numerics import block_bootstrap, long_run
from forecastverify._numerics.arrays import Array
from forecastverify.comparison._inference import Test, centre, differences

Adjustment: TypeAlias = Literal["holm", "fdr", "none"] | None


def adjusted(p_values: Array, adjust: Adjustment) -> Array:
    """Adjust all the p-values as one family. A NaN is no test."""
    tested = ~np.isnan(p_values)
    p, result = p_values[tested], p_values.copy()
    if adjust == "holm":
        order = np.argsort(p)
        p[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    elif adjust == "fdr" and p.size:
        from scipy.stats import false_discovery_control

        p = false_discovery_control(p)
    result[tested] = p
    return result


def confidence_set_p_values(scores: Array, weights: Array, test: Test) -> Array:
    """For scores (model, step), the level of test at which each model would be eliminated.

    Hansen, Lunde and Nason (2011), with their range statistic.
    """
    scores, weights = scores[:, weights > 0], weights[weights > 0]
    finite = np.isfinite(scores).all(axis=-1)
    if not finite.any() or len(weights) <= test.horizon or np.isneginf(scores).any():
        return np.full(len(scores), np.nan)
    # One infinite loss proves that the expected loss is infinite.
    p_values = np.where(finite, 1.0, 0.0)
    first, second = (np.flatnonzero(finite)[side] for side in np.triu_indices(finite.sum(), 1))
    if not first.size:
        return p_values

    means, centred = centre(differences(scores[first], scores[second]), weights)
    length = math.ceil(np.median(block_bootstrap.block_length(centred, test.horizon)))
    variances = block_bootstrap.block_covariance(centred[:, None], length)[:, 0, 0]
    statistics = long_run.studentised(means, variances)
    resampled = block_bootstrap.resampled_statistics(centred, length, test.n_resamples, test.seed)

    pairs, so_far = np.arange(len(first)), 0.0
    while pairs.size:
        widest = pairs[np.argmax(np.abs(statistics[pairs]))]
        largest = resampled[:, pairs].max(axis=1)
        so_far = max(so_far, float(block_bootstrap.share_as_extreme(largest, statistics[widest])))
        loser = first[widest] if statistics[widest] > 0 else second[widest]
        p_values[loser] = so_far
        pairs = pairs[(first[pairs] != loser) & (second[pairs] != loser)]
    return p_values
