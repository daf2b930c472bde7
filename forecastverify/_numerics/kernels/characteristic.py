"""Sums over pairs of counts, as integrals of the characteristic function phi.

For a law of Panjer's class, |phi(2 theta)|^2 = (1 + dispersion u)^(-1 / dispersion), where
u = 4 var sin^2 theta. That falls off at an angle which may be tiny. With theta as Jacobi's
amplitude of a new variable, the fall is spread out and the integrand stays periodic, so the
midpoint rule converges geometrically: 20 to 30 nodes give 13 digits.
"""

from functools import cache, partial
from itertools import product

import numpy as np

from forecastverify._numerics.arrays import Array, over_cases
from forecastverify._numerics.kernels.compilation import compiled_part, compiled_sum
from forecastverify._numerics.kernels.elementary import exp, expm1, log1p

# A fall as a low power is gentler than a normal's, and allows longer steps.
_SHORT_STEP, _LONG_STEP, _GENTLE_FROM = 0.14, 0.21, 1 / 8
# The rules have multiples of this many nodes, which fills the processor's vectors.
_LANES = 4
# The rules for the very sharpest falls are seldom needed, and take 17 MB.
_USUAL_RULES, _ALL_RULES = 64, 420
# After each run of nodes, the rest are left out if the integrand has become negligible.
_RUN, _NEGLIGIBLE = 32, 1e-15
_NEARLY_POISSON = 1e-100

_QUANTITIES = ("abs_spread", "density_norm", "min")
_ABS_SPREAD, _DENSITY_NORM = range(2)


def average_over_angle(quantity: str, var: Array, dispersion: Array) -> Array:
    """E|X - X'|, or P(X = X'), or E min(X, X'), which is the CRPS at zero."""
    sharpest = np.fmax.reduce(var * (dispersion + 1), axis=None, initial=0.0)
    rules = _rules(_USUAL_RULES if sharpest < 1e25 else _ALL_RULES)
    return over_cases(partial(_average, _QUANTITIES.index(quantity), *rules), var, dispersion)


@cache
def _rules(count: int) -> tuple[Array, ...]:
    """The sin^2, cos^2 and weight of the nodes of each rule, end to end.

    The amplitude and its slope are sums over their periods, of the Gudermannian and of sech.
    """
    rules = []
    for step, size in product((_SHORT_STEP, _LONG_STEP), _LANES * np.arange(1, count + 1)):
        v = step * (np.arange(size) + 0.5)
        centres = np.arange(1, 3 + 40 / (step * size), 2)[:, None] * step * size
        with np.errstate(over="ignore"):
            angle = 2 * np.arctan(np.sinh(v) / np.cosh(centres)).sum(axis=0)
            slope = (1 / np.cosh(v - centres) + 1 / np.cosh(v + centres)).sum(axis=0)
        rules.append([np.sin(angle) ** 2, np.cos(angle) ** 2, slope * step * 2 / np.pi])
    return tuple(np.concatenate(rules, axis=1))


@compiled_part
def _nodes(var: float, dispersion: float, available: int) -> tuple[int, int]:
    """The nodes of the rule that resolves the fall, or none if there is no such rule."""
    length = np.pi / 2 + 0.5 * np.log(1 + 4 * var * (max(dispersion, 0.0) + 0.125))
    step, first = (_LONG_STEP, available // 2) if dispersion > _GENTLE_FROM else (_SHORT_STEP, 0)
    rule = np.ceil(length / (step * _LANES))
    stop = _LANES * rule * (rule + 1) / 2
    if not stop <= available // 2:
        return 0, 0
    return first + int(stop - _LANES * rule), first + int(stop)


@compiled_sum
def _average(
    quantity: int,
    sin2: Array,
    cos2: Array,
    weights: Array,
    result: Array,
    variances: Array,
    dispersions: Array,
) -> None:
    values = np.empty(_RUN)
    for case in range(len(result)):
        var, dispersion = variances[case], dispersions[case]
        dispersion = _NEARLY_POISSON if abs(dispersion) < _NEARLY_POISSON else dispersion
        stretch, size = 4 * var * dispersion, 1 / dispersion
        start, stop = _nodes(var, dispersion, len(sin2))
        total = 0.0 if stop else np.nan
        for first in range(start, stop, _RUN):
            count, node = np.uint64(min(_RUN, stop - first)), np.uint64(first)
            for n in range(count):
                values[n] = log1p(stretch * sin2[node + n])
            if quantity == _ABS_SPREAD:
                for n in range(count):
                    values[n] = cos2[node + n] * exp(-(size + 1) * values[n])
            elif quantity == _DENSITY_NORM:
                for n in range(count):
                    values[n] = exp(-size * values[n])
            else:
                for n in range(count):
                    bound = cos2[node + n] / (1 + stretch * sin2[node + n])
                    values[n] = -bound * expm1(-size * values[n])
            for n in range(count):
                total += weights[node + n] * values[n]
            if values[count - np.uint64(1)] < _NEGLIGIBLE * total:
                break
        result[case] = total * (4 * var, 1.0, 2 * var)[quantity]
