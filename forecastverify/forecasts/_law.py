"""The primitives that rules ask of a forecast, on plain arrays."""

import dataclasses
from collections.abc import Iterator
from typing import Any, ClassVar, Literal, NoReturn, Self, TypeAlias

import numpy as np

from forecastverify._labels.errors import InputError
from forecastverify._numerics.arrays import Array, ArrayFunction, Shape
from forecastverify._numerics.quadrature import Integral
from forecastverify.forecasts._expectation import NO_BREAKS, current_focus, focus_on, trusted

Kind: TypeAlias = Literal[
    "binary", "categorical", "counts", "distribution", "ensemble", "point", "quantiles"
]

# What turns each kind into one with more primitives, at the price of an assumption.
CONVERSIONS: dict[Kind, str] = {
    "ensemble": "For a density, use .smooth(); for an event, .exceedance(threshold).",
    "quantiles": "For a whole distribution, use .interpolate().",
    "point": "For a density, give it a spread, as in Normal(values, scale).",
    "distribution": "For an event, use .exceedance(threshold).",
    "counts": "For an event, use .exceedance(threshold).",
}


@dataclasses.dataclass(frozen=True, eq=False)
class Law:
    """The distributions of a block of cases. Primitives broadcast their argument with the cases.

    Subclasses are dataclasses whose fields are arrays over the cases, other laws, or options.
    They override the primitives that they have; the rest raise an `InputError`.
    """

    kind: ClassVar[Kind]
    # How many trailing axes of each array field belong to one case.
    core_ndim: ClassVar[int] = 0

    def cdf(self, x: Array) -> Array:
        """P(X <= x)."""
        self._lacks("distribution function")

    def sf(self, x: Array) -> Array:
        """P(X > x), accurate where it is tiny."""
        self._lacks("distribution function")

    def mass(self, x: Array) -> Array:
        """P(X = x)."""
        self._lacks("distribution function")

    def logpdf(self, x: Array) -> Array:
        self._lacks("density")

    def pdf(self, x: Array) -> Array:
        return np.exp(self.logpdf(x))

    def density_norm(self) -> Array:
        """The integral, or the sum, of the squared density."""
        self._lacks("density")

    def quantile(self, level: Array) -> Array:
        self._lacks("quantiles")

    def mode(self) -> Array:
        self._lacks("most likely value")

    def mean(self) -> Array:
        return self.expect(lambda x: x)

    def var(self) -> Array:
        mean = self.mean()
        return self.expect(lambda x: (x - mean) ** 2)

    def std(self) -> Array:
        return np.sqrt(self.var())

    def abs_error(self, y: Array) -> Array:
        """E|X - y|."""
        return trusted(self.integrate(lambda x: np.abs(x - y), np.asarray(y)[None]))

    def abs_spread(self) -> Array:
        """E|X - X'| for two independent draws."""
        self._lacks("distribution function")

    def crps(self, y: Array) -> Array:
        return np.maximum(self.abs_error(y) - self.abs_spread() / 2, 0.0)

    def event_errors(self, y: Array, *, cumulative: bool = False) -> Array:
        """The squared error of each category's probability, or of each cumulative probability."""
        self._lacks("categories")

    def indicators(self, y: Array) -> Array:
        """True, along a last axis of categories, at the one that y stands for."""
        self._lacks("categories")

    def stated_probabilities(self) -> Array:
        self._lacks("categories")

    def stated_members(self) -> Array:
        """Equally likely members, NaN where missing."""
        self._lacks("members")

    def stated_quantiles(self) -> tuple[Array, Array]:
        """Quantiles along a last axis, and their levels."""
        self._lacks("levels of its own")

    def expect(self, function: ArrayFunction) -> Array:
        """E[function(X)], for an elementwise function whose result broadcasts with the cases."""

        def focused(x: Array) -> Array:
            with focus_on(x):
                return function(x)

        return trusted(self.integrate(focused, current_focus(self.shape)))

    def integrate(self, function: ArrayFunction, breaks: Array = NO_BREAKS) -> Integral:
        """`expect` with its error. `breaks` is a stack of points where the function is rough."""
        self._lacks("expectations")

    def landmarks(self) -> Array:
        """A stack of the points near which this law's functions bend, peak or jump."""
        return NO_BREAKS

    def support(self) -> tuple[Array, Array]:
        """The lowest and the highest possible value."""
        return self.quantile(np.array(0.0)), self.quantile(np.array(1.0))

    def missing(self) -> Array:
        """Which cases have no forecast."""
        core_axes = tuple(range(-self.core_ndim, 0))
        absent = np.array(False)
        for part in self._parts():
            absent = absent | (
                part.missing() if isinstance(part, Law) else np.isnan(part).any(axis=core_axes)
            )
        return absent

    def incomplete(self) -> Array:
        """Which cases have a forecast that is enough for some rules and not for others."""
        return np.array(False)

    @property
    def shape(self) -> Shape:
        return np.broadcast_shapes(*(self._case_shape(part) for part in self._parts()))

    def select(self, shape: Shape, index: Any) -> Self:
        """The law of some cases: broadcast to `shape`, then index. What all share stays shared."""

        def choose(part: Any) -> Any:
            if isinstance(part, tuple):
                return tuple(map(choose, part))
            if isinstance(part, Law):
                return part.select(shape, index)
            if not isinstance(part, np.ndarray):
                return part
            cases = self._case_shape(part)
            core = part.shape[len(cases) :]
            if np.prod(cases) == 1:
                return part.reshape(core)
            return np.broadcast_to(part, shape + core)[index]

        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return dataclasses.replace(self, **{name: choose(part) for name, part in fields.items()})

    def _parts(self) -> Iterator["Array | Law"]:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            for part in value if isinstance(value, tuple) else (value,):
                if isinstance(part, np.ndarray | np.floating | Law):
                    yield part  # type: ignore[misc]

    def _case_shape(self, part: "Array | Law") -> Shape:
        return part.shape if isinstance(part, Law) else part.shape[: part.ndim - self.core_ndim]

    def _lacks(self, what: str) -> NoReturn:
        remedy = CONVERSIONS.get(self.kind, "")
        raise InputError(f"A forecast of kind {self.kind!r} has no {what}. {remedy}".strip())
