"""The law of an ensemble of numbers."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from forecastverify._checks import InputError
from forecastverify._laws._atoms import TIE, AtomLaw
from forecastverify._laws._base import Kind, Law
from forecastverify._numerics.arrays import (
    Array,
    ArrayFunction,
    as_float64,
    pick,
    to_common_precision,
)
from forecastverify._numerics.ensemble_crps import ensemble_crps


@dataclass(frozen=True, eq=False)
class EnsembleLaw(AtomLaw):
    kind: ClassVar[Kind] = "ensemble"

    members: Array
    weights: Array | None = None
    fair: bool = False
    propagate: bool = False

    def atoms(self) -> tuple[Array, Array]:
        weights = 1.0 if self.weights is None else as_float64(self.weights)
        return self.members, np.where(np.isnan(self.members), 0.0, weights)

    @cached_property
    def _size(self) -> Array:
        return np.count_nonzero(self.members == self.members, axis=-1)

    def _average(self, function: ArrayFunction) -> Array:
        if self.weights is None and (self._size == self.members.shape[-1]).all():
            return function(self.members).mean(axis=-1, dtype=np.float64)
        return super()._average(function)

    def _share(self, comparison: np.ufunc, x: Array) -> Array:
        if self.weights is not None:
            return super()._share(comparison, x)
        holds = comparison(*to_common_precision(self.members, np.asarray(x)[..., None]))
        return np.where(np.isnan(x), np.nan, np.count_nonzero(holds, axis=-1) / self._size)

    def stated_members(self) -> Array:
        if self.weights is not None:
            raise InputError(
                "A rule of kind 'ensemble' cannot see the members' weights. Drop them, or write "
                "the rule with kind='distribution', whose primitives take them into account."
            )
        return self.members

    def missing(self) -> Array:
        if self.weights is not None:
            empty = self.atoms()[1].sum(axis=-1) == 0
        else:
            # Only a case whose first member is missing can be empty, which spares most of a pass.
            empty = np.array(np.isnan(self.members[..., 0]))
            empty[empty] = np.isnan(self.members[empty]).all(axis=-1)
        if self.propagate:
            return empty | np.isnan(np.einsum("...m->...", self.members))
        return empty

    def incomplete(self) -> Array:
        return self.fair & ((self.atoms()[1] > 0).sum(axis=-1) < 2)

    def as_stored(self, x: Array) -> Array:
        return x.astype(self.members.dtype)

    def mapped(self, function: ArrayFunction) -> Law:
        return replace(self, members=function(as_float64(self.members)))

    def sample_size(self) -> Array | None:
        return self.effective_size() if self.fair else None

    def effective_size(self) -> Array:
        """The number of members or, with weights, the effective number."""
        if self.weights is None:
            return np.where(self._size > 0, self._size, np.nan)
        weights = self.atoms()[1]
        weights = weights / weights.max(axis=-1, keepdims=True)
        return np.maximum(weights.sum(axis=-1) ** 2 / (weights**2).sum(axis=-1), 1.0)

    def kernel_width(self) -> Array:
        """The smaller of the sample deviation and IQR / 1.34 (unless that is 0), over n^(1/5)."""
        n = self.effective_size()
        deviation = np.sqrt(np.where(np.less(*self.support()), self.var() * n / (n - 1), 0.0))
        robust = (self.quantile(np.array(0.75)) - self.quantile(np.array(0.25))) / 1.34
        return np.where(robust > 0, np.minimum(deviation, robust), deviation) * n**-0.2

    def abs_spread(self) -> Array:
        if not self.fair:
            return super().abs_spread()
        _, shares, _, above = self._ranked()
        chance_of_two_members = 2 * (shares * above).sum(axis=-1)
        return super().abs_spread() / chance_of_two_members

    def crps(self, y: Array) -> Array:
        if self.weights is None:
            return ensemble_crps(self.members, np.asarray(y), fair=self.fair)
        return self.abs_error(y) - self.abs_spread() / 2 if self.fair else super().crps(y)

    def marks_missing(self) -> frozenset[str]:
        return frozenset({"crps"} if self.weights is None and not self.propagate else ())

    def quantile_range(self, level: Array) -> tuple[Array, Array]:
        if self.weights is not None:
            return super().quantile_range(level)
        values, size = np.sort(self.members), self._size
        rank, last = np.nan_to_num(as_float64(level) * size), np.maximum(size - 1, 0)
        lowest, highest = np.ceil(rank * (1 - TIE)) - 1, np.floor(rank * (1 + TIE))
        ends = (pick(values, np.clip(end.astype(int), 0, last)) for end in (lowest, highest))
        return as_float64(next(ends)), as_float64(next(ends))

    def quantile(self, level: Array) -> Array:
        """The middle of the values that qualify, so that the median is the usual one."""
        lowest, highest = self.quantile_range(level)
        return lowest + (highest - lowest) / 2

    def mode(self) -> Array:
        values, weights = self.sorted_atoms()
        cumulative = np.cumsum(weights, axis=-1)
        starts_run = np.diff(values, axis=-1, prepend=np.nan) != 0
        before_run = np.maximum.accumulate(np.where(starts_run, cumulative - weights, 0), axis=-1)
        totals = cumulative - before_run
        return pick(values, np.argmax(totals >= totals.max(-1, keepdims=True) * (1 - TIE), -1))


class PointLaw(EnsembleLaw):
    kind = "point"

    @classmethod
    def at(cls, values: Array) -> "PointLaw":
        return cls(values[..., None])

    def crps(self, y: Array) -> Array:
        return np.abs(self.mean() - y)

    def mean(self) -> Array:
        return as_float64(self.mode())

    def mode(self) -> Array:
        return self.members[..., 0]
