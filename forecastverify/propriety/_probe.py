"""Call a metric as a black box, and learn how far its numbers can be trusted."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from forecastverify._checks import AccuracyWarning
from forecastverify._laws import IntegrationError, Law
from forecastverify._numerics.arrays import Array, Shape, as_float64
from forecastverify.rules import Rule
from forecastverify.rules.internal import raw_losses

_SAFETY = 10
_ROUNDING = 16 * float(np.finfo(float).eps)
_MOST_NAN = 0.5

# Steps along a line: long enough to cross float32 values, too short for a smooth loss to bend.
NOISE_STEPS = 1e-5 * np.arange(12)


class InconclusiveError(Exception):
    """The metric cannot be judged. The message says why."""


class NoFiniteValueError(InconclusiveError):
    """The metric cannot be judged on one family of truths."""


@dataclass
class Probe:
    """A rule's raw losses, NaN included, within a budget of calls."""

    rule: Rule
    most_calls: float = np.inf
    on_call: Callable[[], object] = lambda: None
    sign: int = 1
    n_calls: int = 0
    n_values: int = 0
    n_nan: int = 0

    def __call__(self, report: Law, y: Array) -> Array:
        """The loss of each case."""
        losses = self._guarded(lambda: raw_losses(self.rule, report, y))
        return self._counted(losses, np.broadcast_shapes(report.shape, report.unobserved(y).shape))

    def sample(self, report: Law, y: Array) -> float:
        """The one loss of a whole sample."""
        return float(self._counted(self._guarded(lambda: raw_losses(self.rule, report, y)), ()))

    def _guarded(self, call: Callable[[], Array]) -> Array:
        if self.n_calls >= self.most_calls:
            raise InconclusiveError(
                f"The budget of {self.n_calls:,} calls ran out before the search ended, with no "
                "violation found so far. Raise max_calls."
            )
        self.n_calls += 1
        self.on_call()
        # The audit visits extreme reports on purpose, and a metric's complaints there are noise.
        # But a loss that rests on a failed integral is no evidence, and counts as NaN.
        with warnings.catch_warnings(record=True, action="always") as complaints:
            try:
                losses = as_float64(call())
            except IntegrationError:
                return np.array(np.nan)
        failed = any(complaint.category is AccuracyWarning for complaint in complaints or ())
        return np.array(np.nan) if failed else losses

    def _counted(self, losses: Array, shape: Shape) -> Array:
        losses = self.sign * np.broadcast_to(losses, shape)
        self.n_values += losses.size
        self.n_nan += int(np.isnan(losses).sum())
        return losses

    def require_mostly_numbers(self) -> None:
        if self.n_nan > _MOST_NAN * self.n_values:
            raise InconclusiveError(
                f"The metric gave NaN in {self.n_nan / self.n_values:.0%} of its values."
            )


@dataclass(frozen=True)
class Precision:
    """The size of a metric's losses for ordinary reports, and their relative noise."""

    typical: float
    noise: float

    @classmethod
    def measure(cls, lines: Array, again: Array) -> "Precision":
        """From losses of shape (step, line, outcome) at `NOISE_STEPS`, computed twice."""
        finite = np.abs(lines[np.isfinite(lines)])
        if not finite.size:
            raise NoFiniteValueError(
                "The metric gave no finite value for ordinary forecasts. If it divides by a "
                "spread, note that members drawn from a few values can all be equal."
            )
        typical = float(finite.mean())
        require_repeatable(lines, again)
        return cls(typical, _ROUNDING + roughness(lines) / (typical or 1.0))

    def tolerance(self, magnitude: Array | float) -> Array:
        """How large a difference of expected losses of this total size must be to be real."""
        return _SAFETY * self.noise * (as_float64(magnitude) + self.typical)


def require_repeatable(first: Array, second: Array) -> None:
    size = np.abs(first[np.isfinite(first)]).max(initial=0.0)
    if not np.allclose(first, second, rtol=1e-12, atol=1e-13 * size, equal_nan=True):
        raise InconclusiveError(
            "The metric is random: the same input gave different values. "
            "Compute it exactly, with the forecast's primitives in place of samples."
        )


def roughness(lines: Array, summary: Callable[..., Array] = np.median) -> float:
    """The noise in values along a first axis. The median ignores a jump that a line crosses."""
    with np.errstate(invalid="ignore"):
        wiggles = summary(np.abs(np.diff(lines, 4, axis=0)), axis=0)
    return float(np.max(wiggles, where=np.isfinite(wiggles), initial=0.0)) / 4
