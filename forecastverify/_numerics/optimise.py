"""Minimisers that need no derivatives, since losses have kinks, jumps and plateaus."""

from collections.abc import Callable
from itertools import permutations

import numpy as np

from forecastverify._numerics.arrays import Array, ArrayFunction

# A gain below this share of the loss may be rounding, and does not displace the start.
_LEAST_GAIN = 1e-14
_STEP_SHARES = 2.0 ** -np.arange(0, 30, 1.5)
_MOST_CATEGORIES_FOR_PAIRS = 6


def simplex_neighbours(point: Array, shares: Array = _STEP_SHARES) -> Array:
    """Probability vectors that lie these shares of the way from a point to the simplex's faces."""
    vertices = np.eye(len(point))
    without = point * (1 - vertices)
    remaining = without.sum(axis=1, keepdims=True)
    ends = [vertices, (without / np.where(remaining > 0, remaining, 1))[remaining[:, 0] > 0]]
    if 2 < len(point) <= _MOST_CATEGORIES_FOR_PAIRS:
        source, target = np.array(list(permutations(range(len(point)), 2))).T
        ends.append(without[source] + point[source, None] * vertices[target])
    shares = shares[:, None, None]
    mixtures = (1 - shares) * point + shares * np.concatenate(ends)
    return np.minimum(mixtures.reshape(-1, len(point)), 1.0)


def minimise_on_simplex(
    losses: ArrayFunction, starts: Array, most_steps: int
) -> tuple[Array, bool]:
    """Descend from the best of `starts`, or the first on a tie, and tell whether that converged.

    `losses` takes many probability vectors at once, one to a row.
    """
    best, least, candidates = starts[0], losses(starts[:1])[0], starts
    for step in range(most_steps):
        values = np.nan_to_num(losses(candidates), nan=np.inf, posinf=np.inf, neginf=-np.inf)
        if is_better(values.min(), least):
            best, least = candidates[values.argmin()], values.min()
        elif step:
            return best, True
        candidates = simplex_neighbours(best)
    return best, False


def minimise(
    loss: Callable[[Array], float], size: int, most_calls: int, precision: float = 1e-8
) -> tuple[Array, bool]:
    """Nelder-Mead from the origin, restarted while it gains, and whether that converged."""
    from scipy.optimize import minimize

    best = np.zeros(size)
    least, width = loss(best), 0.5
    while most_calls > 0:
        options = {
            "initial_simplex": best + width * np.eye(size + 1, size, -1),
            "maxfev": most_calls,
            "xatol": precision,
            "fatol": np.inf,
            "adaptive": size > 2,
        }
        result = minimize(loss, best, method="Nelder-Mead", options=options)
        most_calls -= result.nfev
        if not is_better(result.fun, least):
            return best, bool(result.success)
        best, least, width = result.x, result.fun, -0.1 * np.sign(width)
    return best, False


def is_better(loss: float, other: float) -> bool:
    return bool(
        loss < other - _LEAST_GAIN * abs(other) if np.isfinite(other) else not loss >= other
    )
