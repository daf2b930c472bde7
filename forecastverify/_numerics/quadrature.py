"""Adaptive quadrature of many integrals at once, each on panels of its own.

SciPy's vectorised integrators either share one subdivision among all the integrals or assume a
smooth integrand, whereas here each case has its kinks and jumps in its own places. The rule is
Gauss-Lobatto: with nodes on a panel's ends, a jump cannot hide between the last node and the end,
as it can from Gauss-Kronrod.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial import legendre

from forecastverify._numerics.arrays import Array, ArrayFunction, Shape, batches_of, weigh

TOLERANCE = 1e-11

_N_NODES = 21
_MOST_SPLITS = 400
_MOST_SPLITS_AT_ONCE = 16
_NARROWEST_PANEL = 1e-14
# End nodes sit just inside their panel, so that a jump at a known edge needs no search.
_INSET = 2e-13


@dataclass(frozen=True)
class Integral:
    """An integral, an estimate of its error, and the integral of the absolute value."""

    value: Array
    error: Array
    magnitude: Array

    def __add__(self, other: Self) -> "Integral":
        return Integral(
            self.value + other.value, self.error + other.error, self.magnitude + other.magnitude
        )

    def weighted(self, weight: Array) -> "Integral":
        return Integral(*(weigh(weight, part) for part in (self.value, self.error, self.magnitude)))


def lobatto_rule(n_nodes: int) -> tuple[Array, Array]:
    """Nodes on [0, 1] and their weights."""
    highest = legendre.Legendre.basis(n_nodes - 1)
    slope = highest.deriv()
    inner = np.sort(slope.roots().real)  # NumPy may give real roots a complex type
    inner = inner - slope(inner) / slope.deriv()(inner)  # a Newton step recovers the last digits
    nodes = np.concatenate([[-1.0], inner, [1.0]])
    return (nodes + 1) / 2, 1 / (n_nodes * (n_nodes - 1) * highest(nodes) ** 2)


_NODES, _WEIGHTS = lobatto_rule(_N_NODES)
# The interpolant's last Legendre coefficients show what the nodes fail to resolve.
_TO_LAST_COEFFICIENTS = np.linalg.inv(legendre.legvander(2 * _NODES - 1, _N_NODES - 1))[-3:]


def integrate(
    integrand: ArrayFunction, edges: Array, shape: Shape, *, scale: Array | float = 0.0
) -> Integral:
    """Integrate from `edges[0]` to `edges[-1]`, starting with the panels between the edges.

    `integrand` maps a stack of points to values of shape (k, *shape), elementwise, broadcasting
    axes of length one in `edges`. Refinement stops once the error is a fraction `TOLERANCE` of the
    integral's magnitude plus `scale`, or when the budget is spent; the caller judges the error.
    """
    panels = _measure(integrand, edges[:-1], edges[1:], shape)
    most_panels = 4 * len(edges) + _MOST_SPLITS
    errors = [np.array(np.inf)] * 2
    while True:
        lower, upper, value, error, magnitude = panels
        allowed = TOLERANCE * (magnitude.sum(axis=0) + scale)
        splittable = upper - lower > _NARROWEST_PANEL * (1 + np.abs(upper))
        errors.append(error.sum(axis=0))
        # Near the tolerance, an error that two rounds have hardly reduced is the integrand's noise.
        stalled = (errors[-1] < 100 * allowed) & (errors[-1] > 0.7 * errors.pop(0))
        reducible = np.where(splittable & (errors[-1] > allowed) & ~stalled, error, 0.0)
        n_splits = int((reducible > allowed / len(error)).sum(axis=0).max(initial=0))
        if n_splits == 0 or len(error) >= most_panels:
            return Integral(value.sum(axis=0), error.sum(axis=0), magnitude.sum(axis=0))
        worst = np.argsort(-reducible, axis=0)[: min(n_splits, _MOST_SPLITS_AT_ONCE)]
        start, stop = np.take_along_axis(lower, worst, 0), np.take_along_axis(upper, worst, 0)
        middle = (start + stop) / 2
        halves = _measure(
            integrand, np.concatenate([start, middle]), np.concatenate([middle, stop]), shape
        )
        np.put_along_axis(panels, worst[None], halves[:, : len(worst)], axis=1)
        panels = np.concatenate([panels, halves[:, len(worst) :]], axis=1)


def _measure(integrand: ArrayFunction, lower: Array, upper: Array, shape: Shape) -> Array:
    """Each panel's ends, integral, error and magnitude, stacked; in batches, to bound memory."""
    batches = batches_of(len(lower), _N_NODES * math.prod(shape))
    return np.concatenate([_measure_batch(integrand, lower[b], upper[b]) for b in batches], axis=1)


def _measure_batch(integrand: ArrayFunction, lower: Array, upper: Array) -> Array:
    width = upper - lower
    points = lower + np.multiply.outer(_NODES, width)
    inset = np.minimum(_INSET, 1e-3 * width)
    points[0] += inset
    points[-1] -= inset
    values = integrand(points.reshape(_N_NODES * len(lower), *lower.shape[1:]))
    values = values.reshape(_N_NODES, len(lower), *values.shape[1:])

    # A pole exactly on a panel's end has no mass. Leave it out, and distrust the whole panel.
    pole = ~np.isfinite(values[[0, -1]])
    if pole.any():
        values = values.copy()
        values[[0, -1]] = np.where(pole, values[[1, -2]], values[[0, -1]])

    value = weigh(width, _combine(_WEIGHTS, values))
    magnitude = weigh(width, _combine(_WEIGHTS, np.abs(values)))
    error = weigh(width, np.abs(_combine(_TO_LAST_COEFFICIENTS, values)).sum(axis=0))
    error = np.where(np.isfinite(value), np.where(pole.any(axis=0), magnitude, error), 0.0)
    return np.stack(np.broadcast_arrays(lower, upper, value, error, magnitude))


def _combine(weights: Array, values: Array) -> Array:
    """Weighted sums over the nodes, which are the first axis."""
    return (weights @ values.reshape(_N_NODES, -1)).reshape(weights.shape[:-1] + values.shape[1:])
