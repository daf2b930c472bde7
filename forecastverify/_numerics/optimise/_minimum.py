"""What every search returns, and what counts as a gain."""

from dataclasses import dataclass

import numpy as np

from forecastverify._numerics.arrays import Array

OUT_OF_EVALUATIONS = "it ran out of evaluations"
# A gain below this share of the loss may be rounding, and does not displace the start.
_LEAST_GAIN = 1e-14


@dataclass(frozen=True, eq=False)
class Minimum:
    """The best point that a search found, its loss and, if the search did not converge, why."""

    point: Array
    loss: float
    failure: str = ""

    @property
    def converged(self) -> bool:
        return not self.failure


def is_better(loss: float, other: float) -> bool:
    """Whether a loss is below another by more than rounding."""
    return bool(
        loss < other - _LEAST_GAIN * abs(other) if np.isfinite(other) else not loss >= other
    )
