"""Find a direction in which a report can move without changing any outcome's loss.

If a proper rule ties two distributions, it ties along their mixtures. So the Jacobian of the
losses with respect to mixture weights has a null direction, and a long step along it still ties.
Losses are compared outcome by outcome, because their expectation is flat around every optimum.
"""

import numpy as np

from forecastverify._numerics.arrays import Array, ArrayFunction

_STEP = 1e-5
# A tie changes the losses by less than this share of what the most telling direction does.
_FLAT = 1e-6
_LEAST_DISTANCE = 0.02


def find_tied_weights(losses: ArrayFunction, weights: Array, noise: float) -> Array | None:
    """Clearly different weights with the same losses, if any. `losses` maps rows to rows."""
    present = np.flatnonzero(weights > 10 * _STEP)
    if len(present) < 2:
        return None
    directions = np.zeros((len(present) - 1, len(weights)))
    directions[:, present] = np.linalg.svd(np.ones((1, len(present))))[2][1:]
    around = losses(weights + _STEP * np.concatenate([directions, -directions]))
    with np.errstate(invalid="ignore"):
        slopes = (around[: len(directions)] - around[len(directions) :]) / (2 * _STEP)
    usable = np.isfinite(slopes).all(axis=0)
    if not usable.any():
        return None
    underdetermined = usable.sum() < len(slopes)
    mixes, strengths, _ = np.linalg.svd(slopes[:, usable], full_matrices=underdetermined)
    if not underdetermined and strengths[-1] > 100 * _FLAT * strengths[0] + noise / _STEP:
        return None
    weakest = mixes[:, -1] @ directions

    # Go most of the way to a face of the simplex, or less far if the tie ends before that.
    ends = [way / np.max(-way[present] / weights[present]) for way in (weakest, -weakest)]
    steps = np.array([share * end for share in (0.9, 0.3, 0.1) for end in ends])
    with np.errstate(invalid="ignore"):
        changes = np.abs(losses(weights + steps) - losses(weights[None]))[:, usable].max(axis=1)
    distances = np.abs(steps).sum(axis=1) / 2
    allowed = _FLAT * np.abs(slopes[:, usable]).max() * distances + noise
    tied = (changes <= allowed) & (distances >= _LEAST_DISTANCE)
    return weights + steps[tied.argmax()] if tied.any() else None
