"""Newton's method for a convex loss of a vector of probabilities."""

from collections.abc import Callable

import numpy as np

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.optimise._minimum import OUT_OF_EVALUATIONS, Minimum
from forecastverify._numerics.optimise._scipy import nonnegative_least_squares

_MOST_STEPS = 200
# A step keeps this share of each probability, since a logarithm is steepest next to 0.
_KEPT = 0.01
_LEAST_CURVATURE = 1e-10
_ROUNDING = 1e-13


def minimise_convex(
    loss: Callable[[Array], float],
    derivatives: Callable[[Array], tuple[Array, Array]],
    size: int,
    floor: float,
) -> Minimum:
    """No probability falls below `floor`, and those that the loss cannot tell apart are equal.

    `derivatives` gives the gradient and the Hessian.
    """
    point = np.full(size, 1 / size)
    least = loss(point)
    for _ in range(_MOST_STEPS):
        gradient, hessian = derivatives(point)
        step = _newton_step(point, gradient, hessian, np.maximum(_KEPT * point, floor) - point)
        for share in 0.5 ** np.arange(12):
            trial = np.maximum(point + share * step, floor)
            if (value := loss(trial)) < least:
                point, least = trial, value
                break
        else:
            alike = _are_alike(gradient, hessian)
            point = alike @ point / alike.sum(axis=1)
            return Minimum(point / point.sum(), least)
    return Minimum(point, least, OUT_OF_EVALUATIONS)


def _newton_step(point: Array, gradient: Array, hessian: Array, lowest: Array) -> Array:
    """The largest probability gives what the others take, which leaves those a bound each."""
    giver = point.argmax()
    takers = np.arange(len(point)) != giver
    moves = np.eye(len(point))[takers] - ~takers
    slopes, bends = moves @ gradient, moves @ hessian @ moves.T
    # Each move gets its own unit, since one model's losses may dwarf the others'.
    noise = 1e-3 * (abs(gradient[giver]) + abs(hessian[giver, giver])) or 1e-300
    units = np.maximum(np.maximum(bends.diagonal(), np.abs(slopes)), noise) ** -0.5
    curvatures, directions = np.linalg.eigh(units[:, None] * bends * units)
    roots = np.sqrt(np.maximum(curvatures, _LEAST_CURVATURE))
    factor, bounds = roots[:, None] * directions.T, lowest[takers] / units
    target = -(units * slopes) @ directions / roots - factor @ bounds
    step = (lowest[takers] + units * nonnegative_least_squares(factor, target)) @ moves
    return step * lowest[giver] / min(step[giver], lowest[giver])


def _are_alike(gradient: Array, hessian: Array) -> Array:
    """The pairs between which probability can move with neither slope nor curvature."""
    own = hessian.diagonal()
    same_slope = np.isclose(gradient[:, None], gradient, _ROUNDING, 0)
    return same_slope & np.isclose(own[:, None] + own, 2 * hessian, _ROUNDING, 0)
