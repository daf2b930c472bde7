"""A distribution as a truth, with nodes that give a quick and rough expectation under it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TypeVar

import numpy as np
import scipy

from forecastverify._checks import InputError
from forecastverify._laws import Law
from forecastverify._numerics.arrays import Array, ArrayFunction, as_float64
from forecastverify._numerics.normal_scores import normal_density
from forecastverify._numerics.quadrature import TOLERANCE, Integral
from forecastverify.forecasts import Parameters, centre_and_spread
from forecastverify.propriety._probe import Precision, UnsuitableError

T = TypeVar("T")

# Panels of normal scores. They reach tails of probability 1e-12.
_EDGES = np.array([-7.0, -4, -2, 0, 2, 4, 7])
_NEGLIGIBLE = 1e-14
_MOST_COUNTS = 3000
_MOST_KNOTS = 64


@dataclass(frozen=True)
class Truth:
    """`breaks` are values at which losses may jump or bend. `fineness` is nodes per unit of z."""

    parameters: Parameters
    breaks: Array
    fineness: int = 7

    @cached_property
    def law(self) -> Law:
        return self.parameters.law()

    @cached_property
    def _frame(self) -> tuple[float, float]:
        return centre_and_spread(self.law)

    @property
    def centre(self) -> float:
        return self._frame[0]

    @property
    def spread(self) -> float:
        return self._frame[1]

    @cached_property
    def has_point_masses(self) -> bool:
        return self.law.kind != "counts" and len(point_masses(self.law)[0]) > 0

    @cached_property
    def finer(self) -> "Truth":
        return replace(self, fineness=self.fineness**2)

    @property
    def is_a_list(self) -> bool:
        """Whether it is some values with their probabilities, as an ensemble is."""
        return self.law.kind not in ("counts", "distribution")

    @cached_property
    def _rule(self) -> tuple[Array, Array]:
        parts = [
            (share, *nodes_of(law, self.breaks, self.fineness))
            for share, law in self.parameters.components()
            if share > 0
        ]
        return _merged(
            np.concatenate([nodes for _, nodes, _ in parts]),
            np.concatenate([share * weights for share, _, weights in parts]),
        )

    @property
    def nodes(self) -> Array:
        return self._rule[0]

    @property
    def weights(self) -> Array:
        return self._rule[1]


def without_infinite(
    truths: Sequence[T], honest_loss: Callable[[T], Integral]
) -> tuple[list[T], str]:
    """The truths under which the honest report has an expected loss, and a remark on the rest."""
    losses = [honest_loss(truth) for truth in truths]
    kept = [
        truth
        for truth, loss in zip(truths, losses, strict=True)
        if np.isfinite(loss.value) and loss.error <= 1e-3 * loss.magnitude
    ]
    if not kept:
        raise UnsuitableError(
            "The honest report has no finite expected loss under these truths. Their tails may be "
            "too heavy for the metric, or they reach values at which it is not defined."
        )
    remark = f"Under {len(truths) - len(kept)} of the truths, honesty has no finite expected loss."
    return kept, f"{remark} Those went unjudged." * (len(kept) < len(truths))


def expected_difference(
    law: Law, difference: ArrayFunction, breaks: Array, precision: Precision
) -> Integral:
    """A constant is added, so that the integration does not chase the rounding of the losses."""
    offset = min(float(precision.tolerance(0.0)) / TOLERANCE, precision.typical)
    total = law.integrate(lambda y: difference(y) + offset, breaks)
    return Integral(total.value - offset, total.error + 1e-12 * offset, total.magnitude)


def moments_of(law: Law) -> Array:
    """The mean and the standard deviation, averaged over any cases; NaN if there is no mean."""
    try:
        return np.array([np.mean(law.mean()), np.mean(law.std())])
    except InputError:
        return np.full(2, np.nan)


def point_masses(law: Law) -> tuple[Array, Array]:
    """The values that have a probability of their own, and those probabilities."""
    if law.kind == "counts":
        lowest, highest = law.quantile(np.array(_NEGLIGIBLE)), law.isf(np.array(_NEGLIGIBLE))
        values = np.arange(lowest, highest + 1) if highest - lowest < _MOST_COUNTS else np.empty(0)
    else:
        values = np.unique(as_float64(law.landmarks()))
        values = values[np.isfinite(values)]
    masses = law.mass(values)
    return values[masses > 0], masses[masses > 0]


def nodes_of(law: Law, breaks: Array, fineness: int) -> tuple[Array, Array]:
    """A discrete law's own values, or Gauss-Legendre nodes over the normal score of the level."""
    atoms, masses = point_masses(law)
    if masses.sum() > 1 - 1e-10:
        return atoms, masses
    knots = np.empty(0) if law.is_smooth else law.landmarks()[:_MOST_KNOTS]
    below, above = law.tails(np.concatenate([atoms, breaks, knots[np.isfinite(knots)]]))
    below = np.append(below, below[: len(atoms)] - masses)
    above = np.append(above, above[: len(atoms)] + masses)
    cuts = np.where(below < above, scipy.special.ndtri(below), -scipy.special.ndtri(above))
    edges = np.unique(np.append(_EDGES, cuts[np.abs(cuts) < _EDGES[-1]]))

    scores, widths = [], []
    for start, width in zip(edges, np.diff(edges), strict=False):
        places, shares = _gauss_legendre(int(np.clip(np.ceil(fineness * width), 4, 2 * fineness)))
        scores.append(start + width * places)
        widths.append(width * shares)
    z = np.concatenate(scores)
    return values_at(law, z), np.concatenate(widths) * normal_density(z)


def values_at(law: Law, z: Array) -> Array:
    """The quantiles at these normal scores. None is rounded onto a bound, where a pole may be."""
    values = as_float64(law.quantile(scipy.special.ndtr(z)))
    lower, upper = map(float, law.support())
    if law.is_smooth:
        return np.clip(values, np.nextafter(lower, upper), np.nextafter(upper, lower))
    return values


@cache
def _gauss_legendre(size: int) -> tuple[Array, Array]:
    places, shares = np.polynomial.legendre.leggauss(size)
    return (places + 1) / 2, shares / 2


def _merged(nodes: Array, weights: Array) -> tuple[Array, Array]:
    nodes, which = np.unique(nodes, return_inverse=True)
    return nodes, np.bincount(which, weights) / weights.sum()


def coarse_versions(law: Law, size: int, breaks: Array) -> list[tuple[Array, Array]]:
    """Laws on so many values that resemble this one: in its bulk, at each break and in its tails."""
    atoms, masses = point_masses(law)
    if 1 < len(atoms) <= size and masses.sum() > 1 - 1e-10:
        return [(atoms, masses / masses.sum())]
    # Unequal shares, so that no usual level falls exactly between two values.
    partitions = [np.linspace(0, 1, size + 1) ** 1.07]
    for cut in (*law.cdf(breaks), 0.979, 0.019):
        if 1e-6 < cut < 1 - 1e-6:
            partitions.append(np.union1d(np.linspace(0, 1, size) ** 1.07, cut))
    versions = [
        _merged(law.quantile((edges[1:] + edges[:-1]) / 2), np.diff(edges)) for edges in partitions
    ]
    return [(values, chances) for values, chances in versions if len(values) > 1]
