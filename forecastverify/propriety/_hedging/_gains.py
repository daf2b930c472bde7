"""What a report gains on honesty if the forecasts are believed: roughly, and with an error."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from forecastverify._laws import Law
from forecastverify._numerics.arrays import Array, weigh
from forecastverify._numerics.quadrature import Integral
from forecastverify.propriety._hedging._beliefs import (
    LISTED,
    listed_outcomes,
    outcomes_at,
    redrawn,
)
from forecastverify.propriety._hedging._cases import CaseSample
from forecastverify.rules.internal import expected_loss, losses_of, sample_losses

# A gain must exceed this share of the loss, which rounding could explain,
ROUNDING = 1e-9
# and so many standard errors of whatever was drawn at random.
_STANDARD_ERRORS = 4.0
# Nodes follow a normal law this much wider than the belief's, so that they reach its tails.
_WIDENING = 1.5


class Gain(NamedTuple):
    """The mean gain, a bound on its error, and the honest mean loss."""

    value: float
    error: float
    honest: float


class RoughGain:
    """By the same few outcomes of each case for every report. It only guides the search."""

    def __init__(self, sample: CaseSample, n_nodes: int, rng: np.random.Generator) -> None:
        self._sample = sample
        self._outcomes, chances = _nodes(sample, n_nodes, rng)
        self._honest = losses_of(sample.rule, sample.honest, self._outcomes)
        expected = weigh(chances, self._honest).sum(axis=0)
        # A case that the rule cannot score, or that is infinite anyway, has no gain to speak of.
        shares = sample.shares * np.isfinite(expected)
        self.n_cases, self.n_infinite = np.count_nonzero(shares), int(np.isinf(expected).sum())
        self._weights = chances * shares / (shares.sum() or 1.0)
        self.honest = float(weigh(self._weights, self._honest).sum())
        self.size = float(weigh(self._weights, np.abs(self._honest)).sum())
        self._on_atom = self._atoms_met(sample.honest)

    def _atoms_met(self, report: Law) -> Array:
        rule = self._sample.on_atom
        return np.array(False) if rule is None else losses_of(rule, report, self._outcomes) == 1

    def __call__(self, report: Law) -> float:
        if self._on_atom.any() and (self._on_atom & ~self._atoms_met(report)).any():
            return -np.inf
        losses = losses_of(self._sample.rule, report, self._outcomes)
        return float(weigh(self._weights, self._honest - losses).sum())


def _nodes(sample: CaseSample, n_nodes: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Outcomes and their chances. Each case has its own offset, so that errors cancel."""
    belief, n_cases = sample.belief, len(sample)
    offsets = (rng.permutation(n_cases) + 0.5) / n_cases
    levels = (np.arange(n_nodes)[:, None] + offsets) / n_nodes
    if belief.kind in LISTED:
        listed = listed_outcomes(belief, n_cases)
        if len(listed[0]) <= n_nodes:
            return listed
        return outcomes_at(belief, levels), np.full(levels.shape, 1 / n_nodes)
    scores = _WIDENING * scipy.special.ndtri(levels)
    density = np.exp(-(1 - _WIDENING**-2) * scores**2 / 2)
    return outcomes_at(belief, scipy.special.ndtr(scores)), density / density.sum(axis=0)


def exact_gain(sample: CaseSample, report_of: Callable[[CaseSample], Law], batch: int) -> Gain:
    """By sums or quadrature. No case gains under a proper rule, so neither does any sample."""
    parts = (sample.part(slice(first, first + batch)) for first in range(0, len(sample), batch))
    honest, gains, errors = np.concatenate([_by_case(one, report_of(one)) for one in parts], axis=1)
    shares = sample.shares * np.isfinite(honest)
    shares = shares / shares.sum()
    gain, error, loss = (float(weigh(shares, one).sum()) for one in (gains, errors, honest))
    variance = weigh(1 - sample.inclusion, weigh(shares, gains - gain) ** 2).sum()
    return Gain(gain, error + _STANDARD_ERRORS * float(np.sqrt(variance)), loss)


def _by_case(sample: CaseSample, report: Law) -> Array:
    honest, hedged = _expected(sample, sample.honest), _expected(sample, report)
    gains = honest.value - hedged.value
    if sample.on_atom is not None:
        # Where the report has lost a point mass, its density would be set against a probability.
        before, after = (
            expected_loss(sample.on_atom, one, sample.belief).value
            for one in (sample.honest, report)
        )
        gains = np.where(after < before * (1 - 1e-6), -np.inf, gains)
    errors = honest.error + hedged.error + ROUNDING * honest.magnitude
    return np.stack([np.broadcast_to(one, len(sample)) for one in (honest.value, gains, errors)])


def _expected(sample: CaseSample, report: Law) -> Integral:
    if sample.belief.kind not in LISTED:
        return expected_loss(sample.rule, report, sample.belief)
    outcomes, chances = listed_outcomes(sample.belief, len(sample))
    terms = weigh(chances, losses_of(sample.rule, report, outcomes))
    return Integral(terms.sum(axis=0), np.zeros(()), np.abs(terms).sum(axis=0))


class SimulatedGain:
    """By draws of all the outcomes, the same for every report, and of members if they are random."""

    def __init__(
        self, sample: CaseSample, n_draws: int, rng: np.random.Generator, *, redraws: bool
    ) -> None:
        self._sample, shape = sample, (n_draws, len(sample))
        # Each case's draws fall in equal strata, in an order of its own.
        strata = rng.permuted(np.broadcast_to(np.arange(n_draws)[:, None], shape), axis=0)
        self._outcomes = outcomes_at(sample.belief, (strata + rng.random(shape)) / n_draws)
        n_members = len(listed_outcomes(sample.belief, len(sample))[0]) if redraws else 0
        self._members = rng.random((n_draws, n_members, len(sample))) if redraws else None
        self._honest = self._losses(sample.honest)
        weights = sample.shares if sample.rule.traits.per_case else np.ones(1)
        shares = weights * np.isfinite(self._honest).all(axis=0)
        self._shares = shares / (shares.sum() or 1.0)
        self.n_cases = len(sample) if shares.any() else 0
        self.n_infinite = int(np.isinf(self._honest).any(axis=0).sum())
        self.honest = float(weigh(self._shares, self._honest).sum() / n_draws)
        self.size = float(weigh(self._shares, np.abs(self._honest)).sum() / n_draws)

    def _losses(self, report: Law) -> Array:
        """By draw and case; a whole sample counts as one case."""
        rule = self._sample.rule
        report = report if self._members is None else redrawn(report, self._members)
        if rule.traits.per_case:
            return losses_of(rule, report, self._outcomes)
        return sample_losses(rule, 1, True, report, self._outcomes, np.array(1.0))[:, None]

    def by_draw(self, report: Law) -> Array:
        return weigh(self._shares, self._honest - self._losses(report)).sum(axis=1)

    def __call__(self, report: Law) -> float:
        return float(self.by_draw(report).mean())


def simulated_gain(runs: Callable[[], SimulatedGain], n_runs: int, report: Law) -> Gain:
    """From independent runs. Their strata only make the mean better than its error says."""
    results = [
        (run.by_draw(report), run.honest, run.size) for run in (runs() for _ in range(n_runs))
    ]
    draws, honest, size = map(np.hstack, zip(*results, strict=True))
    error = _STANDARD_ERRORS * draws.std(ddof=1) / np.sqrt(len(draws)) + ROUNDING * size.mean()
    return Gain(float(draws.mean()), float(error), float(honest.mean()))
