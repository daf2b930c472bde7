"""The search among probability vectors, where every expectation is an exact sum."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import combinations

import numpy as np

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.optimise import minimise_on_simplex, simplex_neighbours
from forecastverify.forecasts import expectation, form_of
from forecastverify.propriety._games import Game
from forecastverify.propriety._probe import (
    NOISE_STEPS,
    InconclusiveError,
    Precision,
    Probe,
    roughness,
)
from forecastverify.propriety._result import Counterexample, Landscape
from forecastverify.propriety._search import (
    Search,
    exact_comparison,
    expected_matrix,
    is_gain,
    is_tie,
)
from forecastverify.propriety._ties import find_tied_weights

_N_RANDOM = 1200
_N_EXPLORED = 120
_N_CONFIRMED = 5
_LOCAL_SHARES = 10.0 ** -np.arange(0, 7.5, 0.5)
_RARE = 10.0 ** -np.arange(2, 13)
_HALVINGS = 2.0 ** -np.arange(2, 49)


class CategorySearch(Search):
    """Truths and reports that are probabilities of one set of outcomes."""

    def __init__(
        self,
        probe: Probe,
        game: Game,
        rng: np.random.Generator,
        truths: Array | None = None,
        *,
        of_an_event: bool = False,
    ) -> None:
        self._probe, self._game, self._rng = probe, game, rng
        self._size = len(game.outcomes)
        self._given, self._of_an_event = truths, of_an_event
        self._simple = _simple_vectors(self._size, rng)
        self._pool = game.honest(np.vstack([self._simple, _varied_vectors(self._size, rng)]))
        self.n_truths, self.scope = len(self._pool if truths is None else truths), game.scope
        if of_an_event:
            self.remark = "It sees only whether one event happens, and was judged on that event."

    @cached_property
    def precision(self) -> Precision:
        points = self._rng.dirichlet(np.full(self._size, 8.0), 6)
        lines = np.stack([self._line_from(point) for point in points], axis=1)
        rows = lines.reshape(-1, self._size)
        return Precision.measure(*(self._losses(rows).reshape(lines.shape) for _ in range(2)))

    def find_gain(self) -> Counterexample | None:
        """Round truths come first, so that a person can check the counterexample."""
        pool_losses = self._losses(self._pool)
        groups = [self._simple, self._pool] if self._given is None else [self._given]
        for truths in groups:
            for truth, report in self._suspects(self._game.honest(truths), pool_losses):
                found = self._compare(truth, report)
                if is_gain(found) or (found.gain == np.inf and not _rare(truth).any()):
                    with suppress(InconclusiveError):
                        better = self._compare(truth, self._improved(truth, report))
                        return better if better.gain > better.error else found
                    return found
        return None

    def find_tie(self) -> Counterexample | None:
        for truth, report in () if self._of_an_event else self._tie_candidates():
            if is_tie(found := self._compare(truth, report)):
                return found
        return None

    def landscape(self, example: Counterexample | None) -> Landscape:
        game, ordinary = self._game, self._simple[self._simple.min(axis=1) > 0.1 / self._size]
        truth = (
            game.row_of(example.truth)
            if example
            else (ordinary if self._given is None else self._given)[0]
        )
        other = game.row_of(example.report) if example else np.eye(self._size)[truth.argmax()]
        categories = form_of(game.truth(truth)).categories
        labels = game.outcomes if categories is None else categories
        names = [f"{x:g}" if isinstance(x, float) else str(x) for x in labels]
        if self._size == 2:
            points = np.union1d(np.linspace(0, 1, 201), [truth[1], other[1]])[:, None]
            rows, own = np.hstack([1 - points, points]), truth[1:]
            axes = [f"reported probability of {names[1]}"]
        elif self._size == 3:
            grid = [(i, j, 60 - i - j) for i in range(61) for j in range(61 - i)]
            points = rows = np.vstack([np.array(grid) / 60, truth, other])
            own, axes = truth, names
        else:
            points, own = np.linspace(0, 1, 101)[:, None], np.zeros(1)
            rows = truth + points * (other - truth)
            axes = [f"share of the way from honesty to {'this report' if example else 'certainty'}"]
        expected = expectation(truth, self._losses(np.vstack([truth, rows])))
        return Landscape(game.truth(truth), points, expected[1:] - expected[0], own, tuple(axes))

    def _losses(self, rows: Array) -> Array:
        return self._game.losses(self._probe, rows)

    def _line_from(self, point: Array) -> Array:
        # Rare probabilities take long steps, to cross the rounding of 1 - p.
        lengths = np.where(_rare(point), 1000.0, 1.0) * np.cos(np.arange(self._size))
        line = point * np.exp(np.outer(NOISE_STEPS, lengths))
        return line / line.sum(axis=1, keepdims=True)

    def _suspects(self, truths: Array, pool_losses: Array) -> list[tuple[Array, Array]]:
        """The truths that seem beaten by the most, each with the best report seen."""
        expected = expected_matrix(truths, pool_losses)
        reports = self._pool[expected.argmin(axis=1)]
        least = expected.min(axis=1)

        explored = np.unique(np.linspace(0, len(truths) - 1, _N_EXPLORED).astype(int))
        for index in explored:
            nearby = simplex_neighbours(truths[index], _LOCAL_SHARES)
            values = expected_matrix(truths[index, None], self._losses(nearby))[0]
            if values.min() < least[index]:
                reports[index], least[index] = nearby[values.argmin()], values.min()

        honest_losses = self._losses(truths)
        with np.errstate(invalid="ignore"):
            gains = expectation(truths, honest_losses) - least
        size = 2 * expectation(truths, np.abs(honest_losses))
        beaten = np.flatnonzero((gains > self.precision.tolerance(size)) | (gains == np.inf))
        # A truth that allows every outcome, and a finite gain, make the more telling example.
        order = np.lexsort((-gains[beaten], np.isinf(gains[beaten]), truths[beaten].min(1) == 0))
        return [(truths[index], reports[index]) for index in beaten[order[:_N_CONFIRMED]]]

    def _improved(self, truth: Array, report: Array) -> Array:
        """Optimise a report, then round it as far as leaves most of its gain."""

        def expected(rows: Array) -> Array:
            return expectation(truth, self._losses(rows))

        best = minimise_on_simplex(expected, report[None], most_steps=60).point
        rounded = np.array([_rounded(best, decimals) for decimals in range(1, 9)])
        honest, least, *values = expected(np.vstack([truth, best, rounded]))
        with np.errstate(invalid="ignore"):
            good = np.array(values) <= least + 0.1 * (honest - least)
        return rounded[good.argmax()] if good.any() and np.isfinite(honest) else best

    def _compare(self, truth: Array, report: Array) -> Counterexample:
        losses = self._losses(np.stack([truth, report]))
        nearby = [expectation(truth, self._losses(self._line_from(row))) for row in (truth, report)]
        noise = roughness(np.stack(nearby, axis=1), np.max if _rare(truth).any() else np.median)
        numbers = exact_comparison(truth, losses, self.precision, noise)
        return Counterexample(self._game.truth(truth), self._game.forecast(report), *numbers)

    def _tie_candidates(self) -> Iterator[tuple[Array, Array]]:
        noise = float(self.precision.tolerance(0.0))
        inner = self._simple[self._simple.min(axis=1) > 0]
        ordinary = np.vstack([inner[:12], self._rng.dirichlet(np.full(self._size, 3.0), 12)])
        for truth in self._game.honest(ordinary if self._given is None else self._given):
            if (report := find_tied_weights(self._losses, truth, noise)) is not None:
                yield truth, report
        if self._given is None:
            yield from self._clipped(noise)

    def _clipped(self, noise: float) -> Iterator[tuple[Array, Array]]:
        """Where a category's probability is halved again and again, and the losses stop dead.

        A strict rule may also become too flat to measure there, but it does so gradually.
        """
        for vertex in np.eye(self._size):
            rest = (1 - vertex) / (self._size - 1)
            ladder = self._game.honest(np.outer(_HALVINGS, vertex) + np.outer(1 - _HALVINGS, rest))
            with np.errstate(invalid="ignore"):
                changes = np.abs(np.diff(self._losses(ladder), axis=0)).max(axis=1)
            stops = (changes[:-3] > 1e5 * noise) & (changes[2:-1] <= noise) & (changes[3:] <= noise)
            for rung in np.flatnonzero(stops)[:1]:
                yield ladder[rung + 2], ladder[rung + 4]


def _rare(vector: Array) -> Array:
    """Probabilities so small that a metric's own arithmetic may fail on them."""
    return (vector > 0) & (vector < 1e-6)


def _simple_vectors(size: int, rng: np.random.Generator) -> Array:
    """Vectors in tenths (twentieths, and so on, for many categories), in random order."""
    parts = 10 * (1 + size // 7)
    draws = rng.multinomial(parts - size, rng.dirichlet(np.ones(size), 150)) + 1
    return rng.permutation(np.unique(draws, axis=0)) / parts


def _varied_vectors(size: int, rng: np.random.Generator) -> Array:
    """Vertices, faces, the centre, rare categories, and random vectors from flat to peaked."""
    vertices = np.eye(size)
    edges = [(vertices[i] + vertices[j]) / 2 for i, j in combinations(range(min(size, 8)), 2)]
    scattered = [rng.dirichlet(np.full(size, alpha), _N_RANDOM // 3) for alpha in (0.3, 1.0, 5.0)]
    scattered = [rows[rows.min(axis=1) > _RARE[-1]] for rows in scattered]
    chances = np.tile(np.append(_RARE, 0.0), 12)[:, None]
    singled_out = vertices[rng.integers(size, size=len(chances))]
    rest = rng.dirichlet(np.full(size, 2.0), len(chances)) * (1 - singled_out)
    rare = chances * singled_out + (1 - chances) * rest / rest.sum(axis=1, keepdims=True)
    return np.vstack([vertices, np.full(size, 1 / size), *edges, rare, *scattered])


def _rounded(vector: Array, decimals: int) -> Array:
    rounded = vector.round(decimals)
    rounded[vector.argmax()] += 1 - rounded.sum()
    return rounded.round(decimals) if rounded.min() >= 0 else vector
