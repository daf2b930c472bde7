"""Tests and intervals for the mean difference between two series of scores."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import scipy

from forecastverify._checks import require_choice, require_count, require_fraction, warn
from forecastverify._numerics import block_bootstrap, long_run
from forecastverify._numerics.arrays import Array

Method: TypeAlias = Literal["hac", "dm", "bootstrap"]

# Scores that agree to this relative precision differ by the order of a sum, not by skill.
_ROUNDING = 1e-13
_SERIES_AT_ONCE = 1024


class Outcome(NamedTuple):
    difference: Array
    lower: Array
    upper: Array
    skill: Array
    skill_lower: Array
    skill_upper: Array
    statistic: Array
    p_value: Array


@dataclass(frozen=True)
class Test:
    """The options of a test, checked."""

    method: Method
    level: float
    horizon: int
    n_resamples: int = 1999
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("method", self.method, ("hac", "dm", "bootstrap"))
        require_fraction("level", self.level)
        require_count("horizon", self.horizon, 1)
        if self.method == "bootstrap":
            require_count("n_resamples", self.n_resamples, math.ceil(1 / (1 - self.level) - 1e-9))

    def __call__(self, scores: Array, reference: Array, weights: Array) -> Array:
        """An `Outcome` along the last axis, from series along it. Steps of weight 0 are cut out."""
        series = np.broadcast_arrays(scores, reference, weights)
        present = series[-1] > 0
        lengths = present.sum(axis=-1)
        result = np.full((*lengths.shape, len(Outcome._fields)), np.nan)
        for n in np.unique(lengths[lengths > 0]):
            chosen = present & (lengths == n)[..., None]
            with np.errstate(all="ignore"):
                outcome = self._outcome(*(values[chosen].reshape(-1, n) for values in series))
            result[lengths == n] = np.stack(outcome, axis=-1)
        return result

    def _outcome(self, scores: Array, reference: Array, weights: Array) -> Outcome:
        pair = np.stack([differences(scores, reference), reference], axis=1)
        means, centred = centre(pair, weights[:, None])
        difference, base = means.T
        skill = np.where(difference == 0, 0.0, 1 - np.average(scores, -1, weights) / base)

        covariance = np.full((len(pair), 2, 2), np.nan)
        critical, p_value = np.full((2, len(pair)), np.nan)
        testable = np.isfinite(means).all(axis=-1) & (pair.shape[-1] > self.horizon)
        if testable.any():
            estimate = self._resample if self.method == "bootstrap" else self._student
            found = estimate(difference[testable], centred[testable])
            covariance[testable], critical[testable], p_value[testable] = found

        variance = covariance[:, 0, 0]
        margin = np.where(variance == 0, 0.0, critical * np.sqrt(variance))
        statistic = np.where(testable, long_run.studentised(difference, variance), np.nan)
        bounds = _skill_interval(difference, base, covariance, critical)
        return Outcome(
            difference, difference - margin, difference + margin, skill, *bounds, statistic, p_value
        )

    def _student(self, difference: Array, centred: Array) -> tuple[Array, Array, Array]:
        n = centred.shape[-1]
        if self.method == "hac":
            freedom = long_run.cosine_terms(n, self.horizon)
            covariance = long_run.cosine_covariance(centred, freedom)
        else:
            freedom, covariance = n - 1, long_run.truncated_covariance(centred, self.horizon)
            failed = (covariance[:, 0, 0] <= 0) & centred[:, 0].any(axis=-1)
            if failed.any():
                warn(
                    f"The Diebold-Mariano variance at horizon={self.horizon} is not positive in "
                    f"{failed.sum()} series, which are tested at horizon 1 instead, as in R. "
                    'method="hac" has no such failure.'
                )
                covariance[failed] = long_run.truncated_covariance(centred[failed], 1)
        statistic = long_run.studentised(difference, covariance[:, 0, 0])
        critical = scipy.special.stdtrit(freedom, (1 + self.level) / 2)
        return covariance, critical, 2 * scipy.special.stdtr(freedom, -np.abs(statistic))

    def _resample(self, difference: Array, centred: Array) -> tuple[Array, Array, Array]:
        covariance = np.empty((len(centred), 2, 2))
        critical, p_value = np.empty((2, len(centred)))
        # With this rank, the interval leaves out 0 exactly when the test rejects.
        rank = math.ceil(self.level * (self.n_resamples + 1) - 1e-9) - 1
        lengths = block_bootstrap.block_length(centred[:, 0], self.horizon)
        for length in np.unique(lengths):
            alike = np.flatnonzero(lengths == length)
            for rows in np.array_split(alike, math.ceil(len(alike) / _SERIES_AT_ONCE)):
                covariance[rows] = block_bootstrap.block_covariance(centred[rows], length)
                statistic = long_run.studentised(difference[rows], covariance[rows, 0, 0])
                resampled = block_bootstrap.resampled_statistics(
                    centred[rows, 0], length, self.n_resamples, self.seed
                )
                critical[rows] = np.partition(resampled, rank, axis=0)[rank]
                p_value[rows] = block_bootstrap.share_as_extreme(resampled, statistic)
        return covariance, critical, p_value


def differences(scores: Array, reference: Array) -> Array:
    gap = scores - reference
    return np.where(np.abs(gap) < _ROUNDING * np.abs(reference), 0.0, gap)


def centre(series: Array, weights: Array) -> tuple[Array, Array]:
    """Weighted means, and series whose plain mean has the same sampling error to first order."""
    relative = weights / weights.mean(axis=-1, keepdims=True)
    means = (relative * series).mean(axis=-1)
    return means, relative * (series - means[..., None])


def _skill_interval(
    difference: Array, base: Array, covariance: Array, critical: Array
) -> tuple[Array, Array]:
    """Fieller's interval: each skill s for which the test accepts difference + s * base = 0."""
    noise = np.where(covariance == 0, 0.0, critical[:, None, None] ** 2 * covariance)
    a = base**2 - noise[:, 1, 1]
    b = difference * base - noise[:, 0, 1]
    c = difference**2 - noise[:, 0, 0]
    discriminant = b**2 - a * c
    root = np.sqrt(np.where(np.abs(discriminant) < _ROUNDING * b**2, 0.0, discriminant))
    # If the reference's own mean cannot be told from 0, no skill is too low to be accepted.
    unbounded = a <= 0
    lower = np.where(unbounded, -np.inf, (-b - root) / a)
    upper = np.where(unbounded & ~(a + 2 * b + c > 0), 1.0, np.minimum((-b + root) / a, 1.0))
    return lower, upper
