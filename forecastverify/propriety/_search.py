"""What every search offers, and the settings that they share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forecastverify._numerics.arrays import Array, weigh
from forecastverify.propriety._probe import Precision
from forecastverify.propriety._result import Counterexample, Landscape

SHIFT_AND_WIDTH = ["shift of the report", "its spread, over the true one"]


class Search(ABC):
    """One family of truths, and of reports to set against them."""

    n_truths: int
    # What was searched, to follow "truths" in a sentence.
    scope: str
    # Anything else that the account should say.
    remark = ""

    @property
    @abstractmethod
    def precision(self) -> Precision: ...

    @abstractmethod
    def find_gain(self) -> Counterexample | None: ...

    @abstractmethod
    def find_tie(self) -> Counterexample | None: ...

    @abstractmethod
    def landscape(self, example: Counterexample | None) -> Landscape:
        """Around the truth of an example that this search found, or around an ordinary one."""


@dataclass(frozen=True)
class Setting:
    """Where the user's data lie."""

    location: float = 0.0
    scale: float = 1.0
    thresholds: tuple[float, ...] = ()

    def supports(self, *standard: Sequence[float]) -> list[Array]:
        """Sets of values at the working scale, and then some around each threshold."""
        around = [t + self.scale * np.array([-0.7, 0.0, 0.4]) for t in self.thresholds]
        return [self.location + self.scale * np.array(values) for values in standard] + around


def expected_matrix(truths: Array, losses: Array) -> Array:
    """The expected loss of every report under every truth; inf where it is not a number."""
    finite = np.isfinite(losses)
    expected = truths @ np.where(finite, losses, 0.0).T
    if not finite.all():
        possible = (truths > 0).astype(float)
        expected[possible @ (losses == -np.inf).T > 0] = -np.inf
        expected[possible @ ~(losses < np.inf).T > 0] = np.inf
    return expected


def exact_comparison(
    truth: Array, losses: Array, precision: Precision, noise: float = 0.0
) -> tuple[float, float, float, float]:
    """A counterexample's numbers, from the honest and the other report's loss at each outcome."""
    honest, reported = map(float, weigh(truth, losses).sum(axis=-1))
    magnitude = weigh(truth, np.nan_to_num(np.abs(losses), posinf=0.0)).sum()
    error = float(precision.tolerance(magnitude)) + 10 * noise
    return honest, reported, honest - reported, error


def shifts_and_widths(spread: float) -> Array:
    """The points of a landscape of location by spread, with the honest (0, 1) among them."""
    shifts, widths = np.meshgrid(spread * np.linspace(-2, 2, 21), np.linspace(0.1, 2.2, 22))
    return np.column_stack([shifts.ravel(), widths.ravel()])


def is_gain(found: Counterexample) -> bool:
    return found.error < found.gain < np.inf


def is_tie(found: Counterexample) -> bool:
    return abs(found.gain) <= found.error < np.inf
