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
_ROUNDING = 1e-8
_LEAST_DISTANCE = 0.02


def find_tied_weights(losses: ArrayFunction, weights: Array, noise: float) -> Array | None:
    """Clearly different weights with the same losses, if any. `losses` maps rows to rows."""
    present = np.flatnonzero(weights > 10 * _STEP)
    if len(present) < 2:
        return None
    directions = np.zeros((len(present) - 1, len(weights)))
    directions[:, present] = np.linalg.svd(np.ones((1, len(present))))[2][1:]
    slopes = slopes_along(losses, weights, directions)
    usable = np.isfinite(slopes).all(axis=0)
    mix = _null_direction(slopes[:, usable], noise)
    if mix is None:
        return None
    weakest = mix @ directions

    # Go most of the way to a face of the simplex, or less far if the tie ends before that.
    ends = [way / np.max(-way[present] / weights[present]) for way in (weakest, -weakest)]
    steps = np.array([share * end for share in (0.9, 0.3, 0.1) for end in ends])
    changes = np.abs(losses(weights + steps) - losses(weights[None]))[:, usable].max(axis=1)
    distances = np.abs(steps).sum(axis=1) / 2
    allowed = _FLAT * np.abs(slopes[:, usable]).max() * distances + noise
    tied = (changes <= allowed) & (distances >= _LEAST_DISTANCE)
    return weights + steps[tied.argmax()] if tied.any() else None


def find_tied_step(losses: ArrayFunction, size: int, noise: float) -> Array | None:
    """A long step in so many parameters that leaves the losses as they were, if any.

    Such steps lie on a curve. Gauss-Newton steps lead back to it from its tangent.
    """
    origin, axes = np.zeros(size), np.eye(size)
    slopes = slopes_along(losses, origin, axes) if size else np.empty((0, 0))
    usable = np.isfinite(slopes).all(axis=0)
    tangent = _null_direction(slopes[:, usable], noise)
    if tangent is None:
        return None
    own, step = losses(origin[None])[0, usable], 0.4 * tangent
    for _ in range(6):
        misses = losses(step[None])[0, usable] - own
        if np.abs(misses).max() <= noise:
            break
        slopes = slopes_along(losses, step, axes)[:, usable]
        if not (np.isfinite(slopes).all() and np.isfinite(misses).all()):
            return None
        step = step - np.linalg.lstsq(slopes.T, misses, rcond=_FLAT)[0]
    return step if np.linalg.norm(step) > 0.2 else None


def slopes_along(losses: ArrayFunction, point: Array, directions: Array) -> Array:
    """How each outcome's loss changes along each direction."""
    around = losses(point + _STEP * np.concatenate([directions, -directions]))
    return (around[: len(directions)] - around[len(directions) :]) / (2 * _STEP)


def _null_direction(slopes: Array, noise: float) -> Array | None:
    if not slopes.size:
        return None
    underdetermined = slopes.shape[1] < len(slopes)
    mixes, strengths, _ = np.linalg.svd(slopes, full_matrices=underdetermined)
    floor = _ROUNDING * strengths[0] + noise / _STEP
    # A smooth strict rule also has directions too flat to measure, but it nears them by degrees.
    is_gradual = ((floor < strengths) & (strengths < _FLAT * strengths[0])).any()
    is_flat = strengths[-1] <= floor + 100 * _FLAT * strengths[0]
    return mixes[:, -1] if underdetermined or (is_flat and not is_gradual) else None
