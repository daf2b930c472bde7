"""The law of an ensemble of vectors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from forecastverify._laws._base import Law
from forecastverify._laws._expectation import NO_BREAKS
from forecastverify._numerics.arrays import Array, ArrayFunction, as_float64, weigh
from forecastverify._numerics.once import once
from forecastverify._numerics.quadrature import Integral
from forecastverify._numerics.threads import run_in_parts


@dataclass(frozen=True, eq=False)
class VectorLaw(Law):
    """Members are (..., member, component) and weights (..., member, 1). Distances are Euclidean.

    A member that lacks any component is missing, and so is such an observation.
    """

    kind = "multivariate"
    core_ndim = 2

    members: Array
    weights: Array | None = None
    fair: bool = False
    propagate: bool = False

    @classmethod
    def of(cls, members: Array, weights: Array | None = None, **options: bool) -> "VectorLaw":
        return cls(members, None if weights is None else weights[..., None], **options)

    @once
    def chances(self) -> Array:
        """Each member's probability; NaN throughout a case that is missing."""
        absent = np.isnan(np.einsum("...d->...", self.members))
        weights = 1.0 if self.weights is None else as_float64(self.weights[..., 0])
        weights = np.where(absent, np.nan if self.propagate else 0.0, weights)
        return weights / weights.sum(axis=-1, keepdims=True)

    def missing(self) -> Array:
        return np.isnan(self.chances[..., 0])

    def incomplete(self) -> Array:
        return self.fair & ((self.chances > 0).sum(axis=-1) < 2)

    def unobserved(self, y: Array) -> Array:
        return np.asarray(np.isnan(y).any(axis=-1))

    def stated_vectors(self) -> tuple[Array, Array]:
        return self.members, self.chances

    def mapped(self, function: ArrayFunction) -> Law:
        return VectorLaw(
            function(as_float64(self.members)), self.weights, self.fair, self.propagate
        )

    def _flat(self) -> tuple[Array, Array]:
        core = self.members.shape[-2:]
        members = np.broadcast_to(self.members, self.shape + core).reshape(-1, *core)
        return np.ascontiguousarray(members), np.ascontiguousarray(
            self.chances.reshape(-1, core[0])
        )

    def _against(self, kernel: Callable[..., None], y: Array) -> Array:
        members, chances = self._flat()
        shape = np.broadcast_shapes(self.shape, y.shape[:-1])
        which = np.broadcast_to(np.arange(len(members)).reshape(self.shape), shape).flatten()
        y = np.broadcast_to(y, shape + y.shape[-1:]).astype(np.float64, order="C")
        out = np.empty(len(which))
        task = partial(kernel, members, chances, which, y.reshape(len(which), -1), out)
        run_in_parts(task, len(out), members[0].size)
        return out.reshape(shape)

    def abs_error(self, y: Array) -> Array:
        from forecastverify._numerics.kernels.vectors import mean_distances

        return self._against(mean_distances, y)

    def variogram(self, y: Array, order: float) -> Array:
        from forecastverify._numerics.kernels.vectors import variogram_scores

        return self._against(partial(variogram_scores, order), y)

    def abs_spread(self) -> Array:
        from forecastverify._numerics.kernels.vectors import mean_pair_distances

        members, chances = self._flat()
        out = np.empty(len(members))
        run_in_parts(partial(mean_pair_distances, members, chances, out), len(out), members[0].size)
        if self.fair:
            out /= 2 * (chances[:, 1:] * np.cumsum(chances[:, :-1], axis=-1)).sum(axis=-1)
        return out.reshape(self.shape)

    def integrate(self, function: ArrayFunction, breaks: Array = NO_BREAKS) -> Integral:
        """`function` takes vectors, and gives a number for each."""
        total = magnitude = np.zeros(())
        for index in range(self.members.shape[-2]):
            chance = self.chances[..., index]
            member = np.where(
                chance[..., None] > 0, as_float64(self.members[..., index, :]), np.nan
            )
            term = weigh(chance, function(member))
            total, magnitude = total + term, magnitude + np.abs(term)
        return Integral(total, np.zeros(()), magnitude)
