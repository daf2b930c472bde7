"""The search by simulation, for what has too many outcomes to sum over.

That is an ensemble drawn from a continuous truth, or a whole sample of such cases. All reports are
screened on the same draws, and the best is tried again on new ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from forecastverify._laws import EnsembleLaw, Law, Rescaled
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts import Forecast, Parameters
from forecastverify.propriety._probe import Precision, Probe, UnsuitableError
from forecastverify.propriety._result import Counterexample, Landscape
from forecastverify.propriety._searches._base import Search, along_the_way, is_gain
from forecastverify.propriety._searches._chance import bias_bound, promise_of, sampling_error
from forecastverify.propriety._searches._rivals import Rivals
from forecastverify.propriety._searches._summary import Summary
from forecastverify.propriety._searches._truth import Truth, values_at

_MOVES = [(0.0, 0.1), (0.0, 4.0), (-1.5, 1.0), (1.5, 1.0)]
_FINER_MOVES = [(0.0, 0.7), (0.0, 1.4), (-0.3, 1.0), (0.3, 1.0)]
_STEPS = (-0.6, -0.15, 0.15, 0.6)
_EXTREME_SCORES = np.array([-5.5, -4, 4, 5.5])
_POOL = 4096
_MOST_DRAWS = 2**18


@dataclass(frozen=True)
class _Draws:
    """Outcomes and members as indices of normal scores. Those after `count` are extreme ones."""

    scores: Array
    outcomes: Array
    members: Array
    count: int


@dataclass(frozen=True)
class Delivery:
    """What the metric is given of a report: a summary, random members, or all of it."""

    summary: Summary | None = None
    n_members: int = 0
    fair: bool = False
    # For a whole-sample metric, the number of cases. They all have the same truth and report.
    n_cases: int | None = None


class SimulatedSearch(Search):
    is_simulated = True

    def __init__(
        self,
        probe: Probe,
        truths: Sequence[Truth],
        rivals: Rivals,
        delivery: Delivery,
        rng: np.random.Generator,
        scope: str,
    ) -> None:
        self._probe, self._truths, self._rivals = probe, truths, rivals
        self._delivery, self._rng = delivery, rng
        self._found: dict[int, tuple[Counterexample, Truth, Parameters]] = {}
        size = f"{delivery.n_cases} cases" if delivery.n_cases else f"{delivery.n_members} members"
        self.n_truths, self.scope = len(truths), f"{scope}, by simulation of {size}"

    @cached_property
    def precision(self) -> Precision:
        truth, draws = self._truths[0], self._draw(12)
        first, again = (self._losses(truth, truth.parameters, draws)[None] for _ in range(2))
        if np.isfinite(first).any() and np.isfinite(first).mean() < 0.5:
            raise UnsuitableError("The metric has no finite value on most ordinary samples.")
        return Precision.measure(first, again)

    def find_gain(self, *, worst: bool) -> Counterexample | None:
        suspects = (self._suspect(truth) for truth in self._truths)
        promising = (suspect for suspect in suspects if suspect[0] > 0)
        ordered = sorted(promising, key=lambda suspect: -suspect[0]) if worst else promising
        found = (self._compare(truth, report) for _, truth, report in islice(ordered, 3))
        return next(filter(is_gain, found), None)

    def landscape(self, example: Counterexample | None) -> Landscape:
        first = self._truths[0]
        _, truth, report = self._found[id(example)] if example else (None, first, None)
        goal = "this report" if report else "a distant report"
        report = report or self._rivals.far_from(truth, [(1.0, 1.0)])[-1]
        shares, draws = np.linspace(0, 1, 9), self._draw(4 * self._n_screened)
        between = (self._rivals.between(truth.parameters, report, share) for share in shares[1:])
        own = self._losses(truth, truth.parameters, draws)
        excess = [(self._losses(truth, r, draws) - own)[np.isfinite(own)].mean() for r in between]
        return along_the_way(truth.parameters.forecast(), shares, np.array([0.0, *excess]), goal)

    @property
    def _n_confirming(self) -> int:
        per_draw = (self._delivery.n_cases or 1) * (self._delivery.n_members + 1)
        return int(np.clip(_MOST_DRAWS / per_draw, 400, 2000 if self._delivery.n_cases else np.inf))

    @property
    def _n_screened(self) -> int:
        return 100 if self._delivery.n_cases else self._n_confirming // 4

    def _draw(self, count: int, *, confirming: bool = False) -> _Draws:
        """To screen, everything is drawn from one pool, whose quantiles are soon found."""
        shape = count, self._delivery.n_cases or 1, self._delivery.n_members + 1
        if not confirming:
            places = self._rng.integers(_POOL, size=shape)
            return _Draws(self._rng.normal(size=_POOL), places[..., 0], places[..., 1:], count)
        places = np.arange(np.prod(shape)).reshape(shape)
        forced = places[: 4 * len(_EXTREME_SCORES)].copy()
        forced[:, 0, 0] = places.size + np.arange(len(forced)) % len(_EXTREME_SCORES)
        scores = np.append(self._rng.normal(size=places.size), _EXTREME_SCORES)
        places = np.vstack([places, forced])
        return _Draws(scores, places[..., 0], places[..., 1:], count)

    def _losses(self, truth: Truth, report: Parameters, draws: _Draws) -> Array:
        delivery, probe, law = self._delivery, self._probe, self._rivals.law(report)
        if law is None:
            return np.full(len(draws.outcomes), np.nan)
        if len(draws.scores) > _POOL:
            y = values_at(truth.law, draws.scores[draws.outcomes])
        else:
            y = values_at(truth.law, draws.scores)[draws.outcomes]
        if not delivery.n_members:
            return probe.samples(self._delivered(law), y)
        members = values_at(law, draws.scores)[draws.members]
        if delivery.n_cases:
            ensembles = (EnsembleLaw(x, fair=delivery.fair) for x in members)
            return np.hstack(
                [probe.samples(x, one[None]) for x, one in zip(ensembles, y, strict=True)]
            )
        parts = np.array_split(np.arange(len(y)), 1 + members.size * delivery.n_members // 2**20)
        return np.hstack(
            [probe(EnsembleLaw(members[p, 0], fair=delivery.fair), y[p, 0]) for p in parts]
        )

    def _delivered(self, law: Law) -> Law:
        summary, n_cases = self._delivery.summary, self._delivery.n_cases or 1
        if summary:
            return summary.law(summary.of(law))
        if law.kind == "counts" or self._rivals.shows_parameters:
            return law
        # So that each primitive gives a number for each case, as it will in use.
        return Rescaled(law, np.zeros(n_cases), np.ones(n_cases))

    def _suspect(self, truth: Truth) -> tuple[float, Truth, Parameters]:
        draws, rivals = self._draw(self._n_screened), self._rivals
        own = self._losses(truth, truth.parameters, draws)

        def scored(report: Parameters) -> tuple[float, Parameters]:
            return promise_of((own - self._losses(truth, report, draws))[np.isfinite(own)]), report

        def around(start: Parameters) -> list[Parameters]:
            ways = rivals.directions(Truth(start, truth.breaks))
            steps = (start.stepped(step * way, truth.spread) for way in ways for step in _STEPS)
            return [report.rounded(3, truth.spread) for report in steps]

        moves = _MOVES + _FINER_MOVES * (not truth.parameters.roles)
        reports = [*around(truth.parameters), *rivals.far_from(truth, moves)]
        best = max(map(scored, reports), key=lambda pair: pair[0])
        if best[0] > 0:
            best = max([best, *map(scored, around(best[1]))], key=lambda pair: pair[0])
        return best[0], truth, best[1]

    def _compare(self, truth: Truth, report: Parameters) -> Counterexample:
        draws = self._draw(self._n_confirming, confirming=True)
        own, other = (self._losses(truth, one, draws) for one in (truth.parameters, report))
        is_drawn, is_defined = np.arange(len(own)) < draws.count, np.isfinite(own)
        savings, kept = own - other, is_drawn & is_defined
        if not kept.any():
            kept = is_drawn
        error = (
            float(self.precision.tolerance(2 * np.abs(own[kept]).mean()))
            + sampling_error(savings[kept], savings[is_defined & ~is_drawn])
            + bias_bound(1 - kept.sum() / draws.count, savings[kept])
        )
        summary = self._delivery.summary
        found = Counterexample(
            truth.parameters.forecast(),
            self._as_forecast(report),
            *(float(losses[kept].mean()) for losses in (own, other, savings)),
            error=error,
            honest=self._as_forecast(truth.parameters) if summary else None,
            n_cases=self._delivery.n_cases,
            simulated=True,
        )
        self._found[id(found)] = found, truth, report
        return found

    def _as_forecast(self, report: Parameters) -> Forecast:
        summary = self._delivery.summary
        return summary.forecast(summary.of(report.law())) if summary else report.forecast()
