"""The laws of categories and of an event."""

from dataclasses import dataclass
from typing import ClassVar, NoReturn

import numpy as np

from forecastverify._checks import InputError
from forecastverify._laws._atoms import AtomLaw
from forecastverify._laws._base import Kind, Law
from forecastverify._laws._ensemble import EnsembleLaw
from forecastverify._laws._expectation import NO_BREAKS
from forecastverify._numerics.arrays import (
    Array,
    ArrayFunction,
    as_float64,
    pick,
    to_common_precision,
)
from forecastverify._numerics.quadrature import Integral


@dataclass(frozen=True, eq=False)
class CategoryLaw(AtomLaw):
    """Outcomes are the categories' own numbers or, if they have `names`, their positions."""

    kind: ClassVar[Kind] = "categorical"

    probabilities: Array
    outcomes: Array
    ordered: bool = True
    names: str = ""

    def atoms(self) -> tuple[Array, Array]:
        if self.names:
            refuse_names(self.names)
        return self.outcomes, self.probabilities

    def stated_probabilities(self) -> Array:
        return self.probabilities

    def indicators(self, y: Array) -> Array:
        return np.equal(*to_common_precision(self.outcomes, np.asarray(y)[..., None]))

    def event_errors(self, y: Array, *, cumulative: bool = False) -> Array:
        if not cumulative:
            return (self.probabilities - self.indicators(y)) ** 2
        self._require_order()
        # The last cumulative event is certain, whatever rounding did to the probabilities' sum.
        return np.cumsum((self.probabilities - self.indicators(y))[..., :-1], axis=-1) ** 2

    def pdf(self, x: Array) -> Array:
        return (self.probabilities * self.indicators(x)).sum(axis=-1)

    def logpdf(self, x: Array) -> Array:
        return np.log(self.pdf(x))

    def density_norm(self) -> Array:
        return (self.probabilities**2).sum(axis=-1)

    def quantile(self, level: Array) -> Array:
        return self.quantile_range(level)[0]

    def mode(self) -> Array:
        return pick(self.outcomes, np.argmax(self.probabilities, axis=-1))

    def mapped(self, function: ArrayFunction) -> Law:
        values, weights = self.atoms()
        return EnsembleLaw(function(np.where(weights > 0, values, np.nan)), weights)

    def landmarks(self) -> Array:
        return self.outcomes

    def integrate(self, function: ArrayFunction, breaks: Array = NO_BREAKS) -> Integral:
        return AtomLaw.integrate(self._by_position(), function)

    def _by_position(self) -> "CategoryLaw":
        """The same law, with named categories treated as the numbers that stand for them."""
        return CategoryLaw(self.probabilities, self.outcomes) if self.names else self

    def _share(self, comparison: np.ufunc, x: Array) -> Array:
        if self.names:
            self._require_order()
        return AtomLaw._share(self._by_position(), comparison, x)

    def _require_order(self) -> None:
        if not self.ordered:
            raise InputError(
                "This needs categories that have an order. If they stand in their order, pass "
                "ordered=True to Categorical; if they have none, use 'brier' or 'log'."
            )


@dataclass(frozen=True, eq=False)
class BinaryLaw(CategoryLaw):
    kind = "binary"

    n_members: Array | None = None

    @classmethod
    def of(cls, probability: Array, n_members: Array | None = None) -> "BinaryLaw":
        p = as_float64(probability)
        sizes = None if n_members is None else as_float64(n_members)[..., None]
        return cls(np.stack([1 - p, p], axis=-1), np.array([0.0, 1.0]), n_members=sizes)

    def event_errors(self, y: Array, *, cumulative: bool = False) -> Array:
        """There is one event, not two categories."""
        return squared_miss(self.pdf(1 - y), self.sample_size())[..., None]

    def sample_size(self) -> Array | None:
        return None if self.n_members is None else self.n_members[..., 0]

    def crps(self, y: Array) -> Array:
        return self.event_errors(y)[..., 0]

    def logpdf(self, x: Array) -> Array:
        return np.where(x == 0, np.log1p(-self.probabilities[..., 1]), super().logpdf(x))

    def incomplete(self) -> Array:
        return np.array(False) if self.n_members is None else self.n_members[..., 0] <= 1


def squared_miss(miss: Array, sample_size: Array | None) -> Array:
    """The square of the probability given to what did not happen; unbiased, if from a sample."""
    if sample_size is None:
        return miss**2
    return np.where(sample_size > 1, miss * (sample_size * miss - 1) / (sample_size - 1), np.nan)


def refuse_names(names: str) -> NoReturn:
    raise InputError(
        f"The categories ({names}) are not numbers, so they have no mean, quantiles or distances. "
        "Use 'log', 'brier', 'rps' or 'zero_one', or label the categories with numbers."
    )
