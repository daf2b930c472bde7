"""What a family gives, for its censored and truncated forms to need no quadrature."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

from forecastverify._laws._base import Law
from forecastverify._numerics.arrays import Array

# Terms that sum to the integral of a tail, and of its square. A generator puts off the work.
Integrals: TypeAlias = tuple[Iterable[Array], Iterable[Array]]


class TailIntegrals(Law):
    """A law with a density, whose tails and their squares have antiderivatives.

    Where there is no mean, those of the tails themselves may be off by a constant.
    """

    def cdf_integrals(self, x: Array) -> Integrals:
        """Of F and of F^2, from -inf to x."""
        raise NotImplementedError

    def sf_integrals(self, x: Array) -> Integrals:
        """Of 1 - F and of (1 - F)^2, from x to inf."""
        raise NotImplementedError

    def partial_square(self, x: Array, side: int) -> list[Array]:
        """Terms of E[(X - x)^2] over X < x for a side of -1, or X > x for 1. NaN if unknown."""
        return [np.array(np.nan)]

    def squared_density(self) -> Law | None:
        """The law whose density is proportional to the square of this one's, if it is known."""
        return None

    def centre(self) -> Array:
        """A value at which neither tail is tiny, and which is quicker to find than the median."""
        return np.array(0.0)
