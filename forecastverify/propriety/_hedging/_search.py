"""Find one model's best distortion on a sample of its cases, and confirm it afresh."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from forecastverify._checks import InputError
from forecastverify._laws import Law
from forecastverify._numerics.arrays import Array
from forecastverify._numerics.optimise import minimise
from forecastverify.forecasts import Forecast, form_of, law_of
from forecastverify.propriety._hedging._beliefs import LISTED
from forecastverify.propriety._hedging._cases import CaseSample, Population
from forecastverify.propriety._hedging._distortion import Distortion
from forecastverify.propriety._hedging._gains import (
    ROUNDING,
    Gain,
    RoughGain,
    SimulatedGain,
    exact_gain,
    simulated_gain,
)
from forecastverify.propriety._hedging._of_numbers import distortions_of_numbers
from forecastverify.propriety._hedging._of_probabilities import distortions_of_probabilities
from forecastverify.propriety._hedging._sketch import Sketch, sketch_of
from forecastverify.rules import Rule
from forecastverify.rules.internal import WITH_CATEGORIES, signature_of

# How many numbers one trial of a report may touch, and one confirming sum.
_TRIAL_SIZE, _CONFIRMING_SIZE = 2**18, 2**26
# A whole distribution costs about as much to score as this many members.
_COST_OF_A_DISTRIBUTION = 64
_MOST_INTEGRATED, _MOST_SUMMED, _MOST_SIMULATED = 2_000, 200_000, 20_000
# A simpler distortion is preferred unless it gives up this share of the gain.
_SLACK = 0.002


@dataclass(frozen=True, eq=False)
class Finding:
    """One model's result. Without `words`, nothing gains, and `forecast` is the original."""

    forecast: Forecast
    gain: Gain
    words: str = ""
    parameters: dict[str, float] = field(default_factory=dict)
    sketch: Sketch | None = None
    # The gain still grew where the search had to stop.
    at_limit: bool = False
    # How many cases the gain was measured on, if those are a sample, and how many there are.
    sampled: tuple[int, int] | None = None
    has_infinite: bool = False


class _Candidate(NamedTuple):
    distortion: Distortion
    point: Array
    gain: float

    def report_of(self, sample: CaseSample) -> Law:
        return law_of(self.distortion.of(sample.forecast)(self.point))


class _Plan(NamedTuple):
    """A rough gain on one sample, and a confirming one on another, which is drawn if need be."""

    sample: CaseSample
    rough: RoughGain | SimulatedGain
    fresh_sample: Callable[[], CaseSample]
    confirm: Callable[[CaseSample, _Candidate], Gain]


def find_hedge(
    forecast: Forecast, population: Population, rule: Rule, rng: np.random.Generator
) -> Finding:
    unscored = Finding(forecast, Gain(np.nan, np.nan, np.nan))
    if not len(population):
        return unscored
    # A function of members cannot be told to take them as exact, so it gets random ones.
    reads_members = rule.kinds == {"ensemble"} or signature_of(rule).kind == "multivariate"
    redraws = form_of(forecast).fair and reads_members
    if redraws or not rule.traits.per_case:
        plan = _by_simulation(population, rule, rng, redraws)
    else:
        plan = _by_expectation(population, rng)
    has_infinite = plan.rough.n_infinite > 0
    if not plan.rough.n_cases:
        return Finding(forecast, unscored.gain, has_infinite=has_infinite)
    candidates = _candidates(plan)
    sample = plan.fresh_sample() if candidates else plan.sample
    for candidate in candidates:
        with warnings.catch_warnings(action="ignore"):
            gain = plan.confirm(sample, candidate)
        if gain.value > gain.error or gain.value == np.inf:
            distortion, point, _ = candidate
            return Finding(
                distortion.of(forecast)(point),
                gain,
                distortion.words(point),
                {name: float(value) for name, value in distortion.parameters(point).items()},
                sketch_of(plan.sample, candidate.report_of),
                bool((np.abs(point) >= distortion.limits).any()),
                (len(sample), len(population)) if len(sample) < len(population) else None,
                has_infinite,
            )
    return Finding(forecast, Gain(0.0, 0.0, plan.rough.honest), has_infinite=has_infinite)


def _by_expectation(population: Population, rng: np.random.Generator) -> _Plan:
    forecast, cost = population.forecast, population.values_per_case
    if forecast.kind in LISTED:
        form = form_of(forecast)
        n_outcomes = 2 if form.dim is None else cost // len(_components(forecast))
        least_nodes, work = min(n_outcomes, 64), n_outcomes * max(cost, 2)
        most = int(np.clip(_CONFIRMING_SIZE // work, 64, _MOST_SUMMED))
        batch = max(1, 4 * _TRIAL_SIZE // work)
    else:
        cost = cost if forecast.kind == "quantiles" else max(cost, _COST_OF_A_DISTRIBUTION)
        least_nodes, most, batch = 16, _MOST_INTEGRATED, 128
    sample = population.sample(max(16, _TRIAL_SIZE // (least_nodes * max(cost, 2))), rng)
    n_nodes = int(np.clip(_TRIAL_SIZE // (len(sample) * cost), least_nodes, 512))
    return _Plan(
        sample,
        RoughGain(sample, n_nodes, rng),
        partial(population.sample, most, rng),
        lambda cases, candidate: exact_gain(cases, candidate.report_of, batch),
    )


def _components(forecast: Forecast) -> range:
    components = form_of(forecast).components
    return range(1 if components is None else len(components))


def _by_simulation(
    population: Population, rule: Rule, rng: np.random.Generator, redraws: bool
) -> _Plan:
    cost, per_case = max(population.values_per_case, 4), rule.traits.per_case
    most = max(64, _TRIAL_SIZE // (4 * cost)) if per_case else _MOST_SIMULATED
    draw_cases = partial(population.sample, most, rng, evenly=not per_case)

    def run(sample: CaseSample) -> SimulatedGain:
        # A rule for whole samples is called once for each draw.
        n_draws = np.clip(_TRIAL_SIZE // (len(sample) * cost), 4, 20_000 if per_case else 64)
        return SimulatedGain(sample, int(n_draws), rng, redraws=redraws)

    sample = draw_cases()
    return _Plan(
        sample,
        run(sample),
        draw_cases,
        lambda cases, candidate: simulated_gain(
            partial(run, cases), 32, candidate.report_of(cases)
        ),
    )


def _candidates(plan: _Plan) -> list[_Candidate]:
    """The best point of each distortion that seems to gain, the most promising first."""
    by_categories = plan.sample.forecast.kind in WITH_CATEGORIES
    distortions = distortions_of_probabilities if by_categories else distortions_of_numbers
    trials = [_Trials(one, plan) for one in distortions(plan.sample)]
    found = [one.best() for one in trials]
    if not any(one.n_scored for one in trials):
        refusal = next(filter(None, (one.refusal for one in trials)), "it gave no number.")
        raise InputError(f"The rule scores the forecasts, but no distortion of them: {refusal}")
    best = max(one.gain for one in found)
    gaining = [one for one in found if one.gain > ROUNDING * plan.rough.size]
    return sorted(gaining, key=lambda one: -min(one.gain, (1 - _SLACK) * best))


class _Trials:
    """The search within one distortion. A report that the rule refuses is ruled out."""

    def __init__(self, distortion: Distortion, plan: _Plan) -> None:
        self._distortion, self._rough = distortion, plan.rough
        self._reports = distortion.of(plan.sample.forecast)
        self.n_scored, self.refusal = 0, ""

    def _allowed(self, point: Array) -> Array:
        return np.clip(point, -self._distortion.limits, self._distortion.limits)

    def _gain(self, point: Array) -> float:
        try:
            with warnings.catch_warnings(action="ignore"):
                gain = self._rough(law_of(self._reports(self._allowed(point))))
        except InputError as error:
            self.refusal = self.refusal or str(error)
            return -np.inf
        self.n_scored += not np.isnan(gain)
        return -np.inf if np.isnan(gain) else gain

    def best(self) -> _Candidate:
        starts = self._distortion.starts()
        gains = [self._gain(start) for start in starts]
        start, gain = starts[np.argmax(gains)], max(gains)
        least = ROUNDING * self._rough.size
        # Rounding may gain only between the thresholds that were tried.
        if gain == -np.inf or (gain <= least and self._distortion.starts_honest):
            return _Candidate(self._distortion, start, gain)
        point = start
        if gain < np.inf:
            size = len(start)
            found = minimise(lambda step: -self._gain(start + step), size, 50 * size**2, 2e-3)
            point, gain = self._allowed(start + found.point), -found.loss
        for place in np.argsort(np.abs(point)) if gain > least else ():
            simpler = np.where(np.arange(len(point)) == place, 0.0, point)
            is_honest = self._distortion.starts_honest and not simpler.any()
            if not is_honest and self._gain(simpler) >= (1 - _SLACK) * gain:
                point = simpler
        return _Candidate(self._distortion, point, gain)
