"""Search among vectors of probabilities.

SciPy has no method for this: the loss may jump, its minimum often lies exactly on a face of the
simplex, and it costs as little for a batch of vectors as for one.
"""

from itertools import permutations

import numpy as np

from forecastverify._numerics.arrays import Array, ArrayFunction
from forecastverify._numerics.optimise._minimum import OUT_OF_EVALUATIONS, Minimum, is_better

_STEP_SHARES = 2.0 ** -np.arange(0, 30, 1.5)
_MOST_CATEGORIES_FOR_PAIRS = 6


def simplex_neighbours(point: Array, shares: Array = _STEP_SHARES, *, pairs: bool = True) -> Array:
    """Probability vectors that lie these shares of the way from a point to the simplex's faces.

    With `pairs`, probability also moves from one category straight to another, if they are few.
    """
    vertices = np.eye(len(point))
    without = point * (1 - vertices)
    remaining = without.sum(axis=1, keepdims=True)
    ends = [vertices, (without / np.where(remaining > 0, remaining, 1))[remaining[:, 0] > 0]]
    if pairs and 2 < len(point) <= _MOST_CATEGORIES_FOR_PAIRS:
        source, target = np.array(list(permutations(range(len(point)), 2))).T
        ends.append(without[source] + point[source, None] * vertices[target])
    shares = shares[:, None, None]
    mixtures = (1 - shares) * point + shares * np.concatenate(ends)
    return np.minimum(mixtures.reshape(-1, len(point)), 1.0)


def minimise_on_simplex(losses: ArrayFunction, starts: Array, most_steps: int) -> Minimum:
    """Descend from the best of `starts`, or the first on a tie.

    `losses` takes many probability vectors at once, one to a row.
    """
    best, least, candidates = starts[0], losses(starts[:1])[0], starts
    for step in range(most_steps):
        values = np.nan_to_num(losses(candidates), nan=np.inf, posinf=np.inf, neginf=-np.inf)
        if is_better(values.min(), least):
            best, least = candidates[values.argmin()], values.min()
        elif step:
            return Minimum(best, float(least))
        candidates = simplex_neighbours(best)
    return Minimum(best, float(least), OUT_OF_EVALUATIONS)
