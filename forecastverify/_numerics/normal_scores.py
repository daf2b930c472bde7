"""Expectations as integrals over the normal score t of a probability level.

Writing X = Q(Phi(t)) turns every continuous distribution into the standard normal one. Location,
scale, bounded support and poles of the density vanish from the problem, and tails of probability
1e-300 lie only 37 units away.
"""

from itertools import pairwise

import numpy as np

from forecastverify._numerics.arrays import Array, ArrayFunction, Shape, stack_in_front
from forecastverify._numerics.quadrature import TOLERANCE, Integral, integrate

_BULK = np.array([-9.0, -6, -4, -2, 0, 2, 4, 6, 9])
_TAIL = (9.0, 12.0, 16.0, 22.0, 29.0, 37.0)


def normal_density(z: Array) -> Array:
    return np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)


def expect_over_normal(function: ArrayFunction, breaks: Array, shape: Shape) -> Integral:
    """E[function(T)] for a standard normal T, with panel edges at a stack of `breaks`.

    `shape` is that of the cases. Tails are followed only as far as they matter, because
    a function that underflows out there, such as log(pdf), would spoil a finite result.
    """

    def integrand(t: Array) -> Array:
        return function(t) * normal_density(t)

    def at(points: list[float]) -> Array:
        return integrand(stack_in_front(np.array(points), len(shape)))

    breaks = stack_in_front(np.nan_to_num(breaks), len(shape))
    total = integrate(integrand, _edges(_BULK, breaks), shape)
    for side, height in zip((-1, 1), at([-_TAIL[0], _TAIL[0]]), strict=True):
        for near, far in pairwise(_TAIL):
            unfinished = np.abs(height) > TOLERANCE * total.magnitude
            if not unfinished.any():
                break
            edges = _edges(np.sort([side * near, side * far]), breaks)
            total += integrate(integrand, edges, shape, scale=total.magnitude).weighted(unfinished)
            before, height = np.where(unfinished, at([side * (far - 1), side * far]), 0.0)
        else:
            total += _beyond_reach(before, height, total.magnitude)
    return total


def _edges(fixed: Array, breaks: Array) -> Array:
    inside = (breaks > fixed[0]) & (breaks < fixed[-1])
    breaks = np.clip(breaks, fixed[0], fixed[-1])[inside.any(axis=tuple(range(1, breaks.ndim)))]
    fixed = stack_in_front(fixed, breaks.ndim - 1)
    fixed = np.broadcast_to(fixed, (len(fixed), *breaks.shape[1:]))
    return np.sort(np.concatenate([fixed, breaks]), axis=0)


def _beyond_reach(before: Array, height: Array, magnitude: Array) -> Integral:
    """What is left of a tail: infinite if it still grows, otherwise counted as error."""
    matters = np.abs(height) > TOLERANCE * magnitude
    decay = np.log(np.abs(before / height))
    value = np.where(matters & (decay <= 0), np.copysign(np.inf, height), 0.0)
    error = np.where(matters & (decay > 0), np.abs(height) / decay, 0.0)
    return Integral(value, error, np.abs(value))
