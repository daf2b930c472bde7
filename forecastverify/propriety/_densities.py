"""The search among continuous distributions: screen on fixed nodes, confirm adaptively."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import scipy

from forecastverify._laws import Rescaled
from forecastverify._numerics.arrays import Array, join_stacks
from forecastverify._numerics.normal_scores import normal_density
from forecastverify._numerics.optimise import minimise
from forecastverify.forecasts import Parameters, centre_and_spread
from forecastverify.propriety._probe import (
    NOISE_STEPS,
    InconclusiveError,
    Precision,
    Probe,
    roughness,
)
from forecastverify.propriety._result import Counterexample, Landscape
from forecastverify.propriety._search import (
    SHIFT_AND_WIDTH,
    Search,
    Setting,
    is_gain,
    is_tie,
    shifts_and_widths,
)
from forecastverify.propriety._ties import find_tied_weights

# Weights, means and standard deviations. Many defects show on no symmetric truth.
_NORMAL = Parameters.of_normals((1.0, 0.0, 1.0))
_RIGHT_SKEWED = Parameters.of_normals((0.8, 0.0, 1.0), (0.2, 4.0, 1.0))
_LEFT_SKEWED = Parameters.of_normals((0.3, -1.5, 1.5), (0.7, 0.5, 0.6))
_BIMODAL = Parameters.of_normals((0.5, -0.8, 0.6), (0.5, 0.8, 0.6))
_SPLIT = Parameters.of_normals((0.4, -2.0, 0.5), (0.6, 2.0, 0.7))
_HEAVY_TAILED = Parameters.of_normals((0.9, 0.0, 0.7), (0.1, 0.0, 3.0))
_OUTLIER = Parameters.of_normals((0.99, 0.0, 1.0), (0.01, 10.0, 2.0))
_SHAPES = (_NORMAL, _RIGHT_SKEWED, _LEFT_SKEWED, _BIMODAL, _SPLIT, _HEAVY_TAILED, _OUTLIER)
# Further locations and scales, for metrics with a threshold or a floor built in; and how many
# of the shapes to put at each.
_FRAMES = (
    (-5.0, 2.0, 2),
    (0.0, 1e-3, 2),
    (0.5, 0.05, 2),
    (20.0, 10.0, 2),
    (1e3, 300.0, 1),
    (0.0, 1e5, 1),
)

_SCORES = np.linspace(-7, 7, 113)
_LONG_STEPS = (-0.05, 0.05, -0.5, 0.5)
_SHORT_STEP = 1e-3
_N_CONFIRMED = 3


@dataclass(frozen=True)
class _Truth:
    """A truth with fixed nodes and weights, which give a quick, rough expectation."""

    mixture: Parameters
    nodes: Array
    weights: Array
    centre: float
    spread: float

    @classmethod
    def of(cls, mixture: Parameters, *, sparse: bool = False) -> "_Truth":
        scores = _SCORES[:: 4 if sparse else 1]
        nodes = np.concatenate(
            [law.quantile(scipy.special.ndtr(scores)) for _, law in mixture.components()]
        )
        weights = np.outer([w for w, _ in mixture.components()], normal_density(scores)).ravel()
        return cls(mixture, nodes, weights / weights.sum(), *centre_and_spread(mixture.law()))

    def moment_matched(self) -> Parameters:
        law = self.mixture.law()
        return Parameters.of_normals((1.0, float(law.mean()), float(law.std())))


class DensitySearch(Search):
    """Truths in groups of like location and scale. Each group shares a pool of reports."""

    def __init__(self, probe: Probe, setting: Setting, truths: Sequence[Parameters] | None) -> None:
        self._probe = probe
        here = setting.location, setting.scale
        self._thresholds = np.array(setting.thresholds)
        if truths is None:
            near = [here, *((threshold, setting.scale) for threshold in setting.thresholds)]
            self._groups = [[shape.rescaled(*frame) for shape in _SHAPES] for frame in near]
            self._far_groups = [
                [shape.rescaled(loc, scale).rescaled(*here) for shape in _SHAPES[:count]]
                for loc, scale, count in _FRAMES
            ]
            self.scope = f"normal mixtures, at scales from {1e-3 * here[1]:g} to {1e5 * here[1]:g}"
        else:
            self._groups, self._far_groups = [[truth] for truth in truths], []
            self.scope = "those given"
        self._working = _Truth.of(self._groups[0][0])
        self.n_truths = sum(map(len, self._groups + self._far_groups))

    @cached_property
    def precision(self) -> Precision:
        truth = self._working
        bulk = truth.nodes[truth.weights > 0.05 * truth.weights.max()]
        lines = (
            np.stack(
                [self._probe(report.law(), bulk) for report in _line_from(truth.mixture, truth)]
            )
            for _ in range(2)
        )
        return Precision.measure(*lines)

    def find_gain(self) -> Counterexample | None:
        """An infinite gain is not believed: far in a tail, the metric's arithmetic may fail."""
        for group in self._groups + self._far_groups:
            thorough = group in self._groups
            truths = [_Truth.of(mixture, sparse=not thorough) for mixture in group]
            for truth, report in self._suspects(truths, thorough=thorough):
                if is_gain(found := self._compare(truth, report)):
                    with suppress(InconclusiveError):
                        better = self._compare(truth, self._improved(truth, report))
                        return better if is_gain(better) and better.gain > found.gain / 2 else found
                    return found
        return None

    def find_tie(self) -> Counterexample | None:
        """Only at the working scale: far below it, a strict rule may be too flat to measure."""
        noise, centre, spread = (
            float(self.precision.tolerance(0.0)),
            self._working.centre,
            self._working.spread,
        )
        frames = [(3, centre), (7, centre), *((7, t) for t in self._thresholds), (11, centre)]
        for size, loc in [*frames, (3, centre - 30 * spread), (3, centre + 30 * spread)]:
            blend, equal = partial(_blend, loc=loc, scale=spread), np.full(size, 1 / size)
            y = loc + spread * np.linspace(-1, 1, 8 * size + 16) * (size / 2 + 2)

            def losses(
                rows: Array, blend: Callable[[Array], Parameters] = blend, y: Array = y
            ) -> Array:
                return np.stack([self._probe(blend(row).law(), y) for row in rows])

            weights = find_tied_weights(losses, equal, noise)
            if weights is not None and is_tie(
                found := self._compare(_Truth.of(blend(equal)), blend(weights))
            ):
                return found
        return None

    def landscape(self, example: Counterexample | None) -> Landscape:
        truth = _Truth.of(Parameters.of(example.truth)) if example else self._working
        law, points = truth.mixture.law(), shifts_and_widths(truth.spread)
        moved = (
            Rescaled(law, np.array(truth.centre * (1 - w) + s), np.array(w))
            for s, w in [(0, 1), *points]
        )
        expected = np.array([self._probe(report, truth.nodes) @ truth.weights for report in moved])
        own = np.array([0.0, 1.0])
        return Landscape(
            truth.mixture.forecast(),
            points,
            expected[1:] - expected[0],
            own,
            tuple(SHIFT_AND_WIDTH),
        )

    def _rough(self, truth: _Truth, report: Parameters) -> float:
        loss = float(self._probe(report.law(), truth.nodes) @ truth.weights)
        return loss if np.isfinite(loss) else np.inf

    def _suspects(self, truths: list[_Truth], *, thorough: bool) -> list[tuple[_Truth, Parameters]]:
        """The truths that seem beaten, each with the best report seen; plain ones first."""
        first = truths[0]
        pool = [
            *(truth.mixture for truth in truths),
            *(truth.moment_matched() for truth in truths if len(truth.mixture.roles) > 2),
            *(
                Parameters.of_normals((1.0, shift, width)).rescaled(first.centre, first.spread)
                for shift in ((0.0, -1.5, 1.5) if thorough else (-1.0, 1.0))
                for width in ((0.2, 0.5, 2.0, 5.0) if thorough else (0.3, 3.0))
            ),
        ]
        nodes = np.concatenate([truth.nodes for truth in truths])
        table = np.stack([self._probe(report.law(), nodes) for report in pool])
        tables = np.split(table, np.cumsum([len(truth.nodes) for truth in truths])[:-1], axis=1)

        suspects = []
        for index, (truth, losses) in enumerate(zip(truths, tables, strict=True)):
            expected = np.nan_to_num(
                losses @ truth.weights, nan=np.inf, posinf=np.inf, neginf=np.inf
            )
            honest = expected[index]
            if honest == np.inf:
                continue
            tried = [*zip(expected, pool, strict=True), *self._nearby(truth, honest, thorough)]
            least, report = min(tried, key=lambda pair: pair[0])
            magnitude = 2 * np.abs(losses[index]) @ truth.weights
            if honest - least > self.precision.tolerance(magnitude):
                suspects.append(((honest - least) / (magnitude or 1.0), truth, report))
        # Large gains keep the order of the truths; small ones, which may be artefacts, follow.
        suspects.sort(key=lambda suspect: -min(suspect[0], 1e-3))
        return [(truth, report) for _, truth, report in suspects[:_N_CONFIRMED]]

    def _nearby(
        self, truth: _Truth, honest: float, thorough: bool
    ) -> Iterator[tuple[float, Parameters]]:
        """Steps in location, scale, shape and weight; a parabola finds the tiniest defects."""
        roles = np.array(truth.mixture.roles)
        for role in dict.fromkeys(roles):

            def attempt(step: float, direction: Array = roles == role) -> tuple[float, Parameters]:
                report = truth.mixture.stepped(step * direction, truth.spread)
                return self._rough(truth, report), report

            yield from map(attempt, _LONG_STEPS[: None if thorough else 2])
            if not thorough:
                continue
            down, up = attempt(-_SHORT_STEP), attempt(_SHORT_STEP)
            yield from (down, up)
            bend = up[0] + down[0] - 2 * honest
            if 0 < bend < np.inf:
                yield attempt(float(np.clip(_SHORT_STEP * (down[0] - up[0]) / (2 * bend), -1, 1)))

    def _improved(self, truth: _Truth, report: Parameters) -> Parameters:
        """Optimise within reach of the fixed nodes, then round as far as keeps most gain."""

        def moved(step: Array) -> Parameters:
            return report.stepped(np.clip(step, -0.7, 0.7), truth.spread)

        found = minimise(lambda x: self._rough(truth, moved(x)), len(report.roles), 150, 1e-3)
        best, least = moved(found.point), found.loss
        enough = least + 0.1 * (self._rough(truth, truth.mixture) - least)
        rounded = (best.rounded(digits, truth.spread) for digits in range(1, 7))
        return next((one for one in rounded if self._rough(truth, one) <= enough), best)

    def _compare(self, truth: _Truth, report: Parameters) -> Counterexample:
        """Integrate the difference adaptively: on fixed nodes, a loss with a jump fakes a gain."""
        honest, other = truth.mixture.law(), report.law()
        breaks = join_stacks([honest.landmarks(), other.landmarks(), self._thresholds])
        loss = honest.integrate(lambda y: self._probe(honest, y), breaks)
        gain = honest.integrate(lambda y: self._probe(honest, y) - self._probe(other, y), breaks)
        nearby = [
            [self._rough(truth, r) for r in _line_from(s, truth)] for s in (truth.mixture, report)
        ]
        error = self.precision.tolerance(2 * loss.magnitude + gain.magnitude)
        return Counterexample(
            truth.mixture.forecast(),
            report.forecast(),
            float(loss.value),
            float(loss.value - gain.value),
            float(gain.value),
            float(error + 10 * gain.error + 10 * roughness(np.transpose(nearby))),
        )


def _line_from(mixture: Parameters, truth: _Truth) -> list[Parameters]:
    direction = np.ones(len(mixture.roles))
    return [mixture.stepped(step * direction, truth.spread) for step in NOISE_STEPS]


def _blend(weights: Array, loc: float, scale: float) -> Parameters:
    """Normal components a unit apart. Unequal widths rule out ties that rest on symmetry."""
    means = np.arange(len(weights)) - len(weights) // 2
    components = [(float(w), float(m), 0.6 + 0.02 * m) for w, m in zip(weights, means, strict=True)]
    return Parameters.of_normals(*components).rescaled(loc, scale)
