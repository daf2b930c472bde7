"""The search for whole-sample metrics: a few cases, and every combination of their outcomes."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, reduce
from itertools import combinations, product

import numpy as np

from forecastverify._checks import InputError
from forecastverify._numerics.arrays import Array, as_float64
from forecastverify._numerics.optimise import minimise_linear
from forecastverify.forecasts import expectation
from forecastverify.propriety._games import Game, ValueGame
from forecastverify.propriety._probe import NOISE_STEPS, Precision, Probe
from forecastverify.propriety._result import Counterexample, Landscape
from forecastverify.propriety._search import Search, exact_comparison, is_gain, is_tie
from forecastverify.propriety._ties import find_tied_weights

_N_TRUTHS = 6
_FAR, _NEAR = np.array([1.0, 0.25]), np.array([0.02, 1e-4])
_PLAINLY_DIFFERENT = 0.05


class SampleSearch(Search):
    """A truth gives each case its own probabilities, and a report gives each a row."""

    def __init__(
        self,
        probe: Probe,
        game: Game,
        n_cases: int,
        rng: np.random.Generator,
        *,
        dependent: bool,
        given: Array | None = None,
    ) -> None:
        self._probe, self._game, self._dependent = probe, game, dependent
        size = len(game.outcomes)
        self._samples = np.array(list(product(range(size), repeat=n_cases)))
        if given is None:
            self._truths = _draw_truths(size, n_cases, rng)
        else:
            self._truths = given[rng.integers(len(given), size=(_N_TRUTHS, n_cases))]
        # Each example, with the truth, the report and the joint law that it was made from.
        self._found: list[tuple[Counterexample, tuple[Array, Array, Array]]] = []
        self._known: dict[tuple[int, bytes], Array] = {}
        self.n_truths = len(self._truths)
        self.scope = (
            f"of {n_cases} {'dependent' if dependent else 'independent'} cases {game.scope}"
        )

    @cached_property
    def _defined(self) -> Array:
        """The samples that have a score. The AUC has none without an event, for instance."""
        loss = self._game.sample_loss(self._probe, self._game.honest(self._truths[0]))
        values = np.full(len(self._samples), np.nan)
        for index, sample in enumerate(self._samples):
            with suppress(InputError):
                values[index] = loss(sample)
        defined = np.isfinite(values)
        if not defined.any():
            loss(self._samples[1])  # if the metric always raises, let that be seen
        elif not defined.all():
            self.remark = "Samples on which the metric is undefined count as 0 for every report."
        return defined

    def _compute(self, report: Array) -> Array:
        loss, losses = self._game.sample_loss(self._probe, report), np.zeros(len(self._samples))
        losses[self._defined] = [loss(sample) for sample in self._samples[self._defined]]
        return losses

    def _losses(self, report: Array) -> Array:
        key = self._probe.sign, report.tobytes()
        if key not in self._known:
            self._known[key] = self._compute(report)
        return self._known[key]

    @cached_property
    def precision(self) -> Precision:
        start, stop = (self._game.honest(truth) for truth in self._truths[:2])
        reports = [start + (0.0137 + step) * (stop - start) for step in NOISE_STEPS[:7]]
        return Precision.measure(
            *(np.array([self._compute(r)[self._defined] for r in reports]) for _ in range(2))
        )

    def _reports(self, honest: Array) -> Iterator[Array]:
        """Move every case alike, pool the cases, swap two of them, or move one alone."""
        far = np.array([self._game.neighbours(row, _FAR) for row in honest], dtype=object)
        yield from map(np.array, zip(*far, strict=False))
        yield from (honest + share * (honest.mean(axis=0) - honest) for share in _FAR)
        for first, second in combinations(range(len(honest)), 2):
            order = np.arange(len(honest))
            order[[first, second]] = second, first
            yield honest[order]
        for case in (0, len(honest) - 1):
            for row in np.unique(
                self._game.neighbours(honest[case], np.append(_FAR, _NEAR)), axis=0
            ):
                yield np.where(np.arange(len(honest))[:, None] == case, row, honest)

    def _tried(self, truth: Array) -> tuple[Array, list[Array], Array]:
        """The honest report, other reports, and how much less those lose on each sample."""
        honest = self._game.honest(truth)
        reports = [as_float64(report) for report in self._reports(honest)]
        own = self._losses(honest)
        return honest, reports, own - np.array([self._losses(report) for report in reports])

    def find_gain(self) -> Counterexample | None:
        for dependent, truth in product([False, True][: 1 + self._dependent], self._truths):
            _, reports, savings = self._tried(truth)
            joints = np.tile(reduce(np.kron, truth), (len(reports), 1))
            if dependent:
                joints = np.array([self._worst_joint(truth, saving) for saving in savings])
            best = np.nan_to_num(expectation(joints, savings), nan=-np.inf, posinf=-np.inf).argmax()
            if is_gain(
                found := self._compare(truth, reports[best], joints[best] if dependent else None)
            ):
                return found
        return None

    def _worst_joint(self, truth: Array, saving: Array) -> Array:
        """Of all joint laws with the truth's margins, the one under which a report gains most."""
        margins = (self._samples.T[:, None] == np.arange(truth.shape[1])[:, None]).reshape(
            truth.size, -1
        )
        if np.isfinite(saving).all() and saving.max() > 0:
            joint = minimise_linear(-saving / np.abs(saving).max(), margins, truth.ravel()).point
            if np.allclose(margins @ joint, truth.ravel(), rtol=0, atol=1e-14):
                return np.where(joint > 1e-14, joint, 0.0)
        return reduce(np.kron, truth)

    def find_tie(self) -> Counterexample | None:
        noise = float(self.precision.tolerance(0.0))
        for truth in self._truths:
            honest, reports, savings = self._tried(truth)
            distances = np.array([self._game.distance(report, honest).max() for report in reports])
            tied = (np.abs(savings).max(axis=1) <= noise) & (distances > _PLAINLY_DIFFERENT)
            if tied.any():
                return self._compare(truth, reports[(distances * tied).argmax()])
        if isinstance(self._game, ValueGame):
            return None
        truth = self._truths[0]
        row = find_tied_weights(
            lambda rows: np.array([self._losses(np.vstack([row, truth[1:]])) for row in rows]),
            truth[0],
            noise,
        )
        found = None if row is None else self._compare(truth, np.vstack([row, truth[1:]]))
        return found if found and is_tie(found) else None

    def _compare(self, truth: Array, report: Array, joint: Array | None = None) -> Counterexample:
        game, honest = self._game, self._game.honest(truth)
        losses = np.stack([self._losses(honest), self._losses(report)])
        chances = reduce(np.kron, truth) if joint is None else joint
        possible = zip(self._samples[chances > 0], chances[chances > 0], strict=True)
        example = Counterexample(
            game.truth(truth),
            game.forecast(report),
            *exact_comparison(chances, losses, self.precision),
            honest=game.forecast(honest) if isinstance(game, ValueGame) else None,
            joint=None
            if joint is None
            else {tuple(np.ravel(game.outcomes[s]).tolist()): float(p) for s, p in possible},
        )
        self._found.append((example, (truth, report, chances)))
        return example

    def landscape(self, example: Counterexample | None) -> Landscape:
        first = self._truths[0]
        shown = example or self._compare(first, self._game.honest(first)[::-1])
        truth, report, chances = next(arrays for found, arrays in self._found if found is shown)
        honest, shares = self._game.honest(truth), np.linspace(0, 1, 41)
        expected = expectation(
            chances, np.array([self._losses(honest + s * (report - honest)) for s in shares])
        )
        goal = "this report" if example else "the cases in reverse"
        axis = f"share of the way from honesty to {goal}"
        return Landscape(
            self._game.truth(truth), shares[:, None], expected - expected[0], np.zeros(1), (axis,)
        )


def _draw_truths(size: int, n_cases: int, rng: np.random.Generator) -> Array:
    """Cases that differ much and cases that are alike, off every round probability."""
    if size == 2:
        ranges = [
            (0.12, 0.83),
            (0.37, 0.46),
            (0.07, 0.23),
            (0.56, 0.93),
            (0.47, 0.54),
            (0.81, 0.88),
        ]
        chances = np.array([np.linspace(*ends, n_cases).round(2) for ends in ranges])
        return np.stack([1 - chances, chances], axis=-1)
    shapes = rng.dirichlet(np.ones(size), (_N_TRUTHS, n_cases))
    shapes[1::2] = 0.8 * shapes[1::2, :1] + 0.2 * shapes[1::2]
    return (rng.multinomial(101 - size, shapes) + 1) / 101
