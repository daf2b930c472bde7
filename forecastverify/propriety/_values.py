"""The search for points and quantiles, under truths on a few values."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from forecastverify._numerics.arrays import Array
from forecastverify.forecasts import (
    expectation,
    law_of,
)
from forecastverify.propriety._games import ValueGame
from forecastverify.propriety._probe import NOISE_STEPS, Precision, Probe, roughness
from forecastverify.propriety._result import Counterexample, Landscape
from forecastverify.propriety._search import (
    SHIFT_AND_WIDTH,
    Search,
    exact_comparison,
    expected_matrix,
    is_gain,
    is_tie,
    shifts_and_widths,
)

_N_RANDOM = 24
_SHARES = np.concatenate([[1, 0.75, 0.5, 0.25], 10.0 ** -np.arange(1, 7.5, 0.5)])
# A two-point truth this close to a level shows a loss that aims at a slightly different one.
_MARGINS = (-1e-2, 1e-2, -1e-4, 1e-4, -1e-6, 1e-6)
_PLAINLY_DIFFERENT = 0.1


class ValueSearch(Search):
    def __init__(
        self,
        probe: Probe,
        game: ValueGame,
        rng: np.random.Generator,
        truths: Array | None = None,
        *,
        levels: Sequence[float] = (),
        thorough: bool = True,
    ) -> None:
        self._probe, self._game, self._thorough = probe, game, thorough
        self._ordinary = self._draw(rng, levels) if truths is None else truths
        self._truths = [
            *self._ordinary,
            *(self._beside(levels) if truths is None and thorough else []),
        ]
        self.n_truths, self.scope = len(self._truths), game.scope

    def _draw(self, rng: np.random.Generator, levels: Sequence[float]) -> Array:
        """Round truths and then generic ones, each with one mode and one quantile at each level."""
        size = len(self._game.outcomes)
        round_ones = (rng.multinomial(20 - size, rng.dirichlet(np.ones(size), 40)) + 1) / 20
        truths = np.vstack([round_ones, rng.dirichlet(np.full(size, 0.7), 4 * _N_RANDOM)])
        top = np.sort(truths, axis=1)
        gaps = np.abs(truths.cumsum(axis=1)[:, :-1, None] - np.array([*levels, -1.0])).min(
            axis=(1, 2)
        )
        clear = (gaps > 1e-3) & (top[:, -1] - top[:, -2] > 1e-3)
        return np.vstack([truths[:40][clear[:40]][:8], truths[40:][clear[40:]][:_N_RANDOM]])

    def _beside(self, levels: Sequence[float]) -> list[Array]:
        vertices = np.eye(len(self._game.outcomes))
        chances = [
            level + margin * min(level, 1 - level) for margin in _MARGINS for level in levels
        ]
        return [chance * vertices[0] + (1 - chance) * vertices[-1] for chance in chances]

    def _losses(self, rows: Array) -> Array:
        return self._game.losses(self._probe, rows)

    def _line_from(self, row: Array) -> Array:
        return row + self._game.spread * NOISE_STEPS[:, None]

    @cached_property
    def precision(self) -> Precision:
        line = self._line_from(self._game.honest(self._ordinary[0]) + 0.0137 * self._game.spread)
        return Precision.measure(self._losses(line), self._losses(line))

    def _scan(self, truth: Array, row: Array) -> tuple[Array, Array]:
        rows = self._game.neighbours(row, _SHARES)
        return rows, expected_matrix(truth[None], self._losses(rows))[0]

    def find_gain(self) -> Counterexample | None:
        for truth in self._truths:
            report = honest = self._game.honest(truth)
            least = start = float(expectation(truth, self._losses(honest[None])[0]))
            for _ in range(8):
                rows, expected = self._scan(truth, report)
                if not expected.min() < least - self.precision.tolerance(2 * abs(least)):
                    break
                report, least = rows[expected.argmin()], expected.min()
            if least < start:
                decimals = np.arange(8) - int(np.floor(np.log10(self._game.spread)))
                rows = np.array([*(report.round(n) for n in decimals), report])
                good = expectation(truth, self._losses(rows)) <= least + 0.1 * (start - least)
                if is_gain(found := self._compare(truth, rows[good.argmax()])):
                    return found
        return None

    def find_tie(self) -> Counterexample | None:
        for truth in self._ordinary if self._thorough else ():
            honest = self._game.honest(truth)
            rows, expected = self._scan(truth, honest)
            excess = np.abs(expected - expectation(truth, self._losses(honest[None])[0]))
            distances = self._game.distance(rows, honest)
            tied = (excess <= self.precision.tolerance(0.0)) & (distances > _PLAINLY_DIFFERENT)
            if tied.any() and is_tie(
                found := self._compare(truth, rows[(distances * tied).argmax()])
            ):
                return found
        return None

    def _compare(self, truth: Array, report: Array) -> Counterexample:
        game, honest = self._game, self._game.honest(truth)
        lines = [expectation(truth, self._losses(self._line_from(row))) for row in (honest, report)]
        losses = self._losses(np.stack([honest, report]))
        numbers = exact_comparison(
            truth, losses, self.precision, roughness(np.stack(lines, axis=1))
        )
        return Counterexample(
            game.truth(truth), game.forecast(report), *numbers, honest=game.forecast(honest)
        )

    def landscape(self, example: Counterexample | None) -> Landscape:
        game = self._game
        truth = game.row_of(example.truth) if example else self._ordinary[0]
        honest = game.honest(truth)
        if np.ptp(honest) == 0:
            grid = np.linspace(game.outcomes.min(), game.outcomes.max(), 300)
            points = np.union1d(grid, np.append(game.outcomes, honest))[:, None]
            rows, own, axes = points + 0 * honest, honest[:1], ["reported value"]
        elif example:
            points, own = np.linspace(0, 1, 101)[:, None], np.zeros(1)
            rows = honest + points * (law_of(example.report).stated_quantiles()[0] - honest)
            axes = ["share of the way from honesty to this report"]
        else:
            points, own, axes = (
                shifts_and_widths(game.spread),
                np.array([0.0, 1.0]),
                SHIFT_AND_WIDTH,
            )
            rows = honest.mean() + points[:, :1] + points[:, 1:] * (honest - honest.mean())
        expected = expectation(truth, self._losses(np.vstack([honest, rows])))
        return Landscape(game.truth(truth), points, expected[1:] - expected[0], own, tuple(axes))
