"""The law of a mixture of counts."""

from dataclasses import dataclass
from functools import cached_property

from forecastverify._laws._base import Kind, Law
from forecastverify._laws._counts import CountLaw
from forecastverify._numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class CountMixtureLaw(CountLaw):
    """Masses and moments are those of any mixture; quantiles and sums are those of counts."""

    mixture: Law

    def log_pmf(self, k: Array) -> Array:
        return self.mixture.log_mass(k)

    def count_tails(self, k: Array) -> tuple[Array, Array]:
        return self.mixture.tails(k)

    @cached_property
    def _support(self) -> tuple[Array, Array]:
        return self.mixture.support()

    def support(self) -> tuple[Array, Array]:
        return self._support

    def mean(self) -> Array:
        return self.mixture.mean()

    def var(self) -> Array:
        return self.mixture.var()

    def abs_error(self, y: Array) -> Array:
        return self.mixture.abs_error(y)

    def missing(self) -> Array:
        return self.mixture.missing()


def of_kind(mixture: Law, kind: Kind) -> Law:
    """A mixture as a law of its components' kind."""
    return CountMixtureLaw(mixture) if kind == "counts" else mixture
