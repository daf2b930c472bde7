"""The search among probability vectors, where every expectation is an exact sum."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

import numpy as np

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.optimise import minimise_on_simplex, simplex_neighbours
from forecastverify.propriety._probe import NOISE_STEPS, Precision, Probe, roughness
from forecastverify.propriety._result import Counterexample
from forecastverify.propriety._ties import find_tied_weights
from forecastverify.scoring._finite import Simplex, expectation

_N_RANDOM = 1200
_N_EXPLORED = 120
_N_CONFIRMED = 5
_LOCAL_SHARES = 10.0 ** -np.arange(0, 7.5, 0.5)
_RARE = 10.0 ** -np.arange(2, 13)
_HALVINGS = 2.0 ** -np.arange(2, 49)


class CategorySearch:
    """Truths and reports over one set of categories."""

    def __init__(
        self, probe: Probe, simplex: Simplex, rng: np.random.Generator, truths: Array | None = None
    ) -> None:
        self._probe, self._simplex, self._rng = probe, simplex, rng
        self._outcomes = simplex.outcomes
        self._size = len(self._outcomes)
        self._given = truths
        self._simple = _simple_vectors(self._size, rng)
        self._pool = self._as_stated(np.vstack([self._simple, _varied_vectors(self._size, rng)]))
        self.n_truths = len(self._pool if truths is None else truths)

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
            for truth, report in self._suspects(self._as_stated(truths), pool_losses):
                found = self._compare(truth, self._improved(truth, report))
                if found.gain > found.error and (found.gain < np.inf or not _rare(truth).any()):
                    return found
        return None

    def find_tie(self) -> Counterexample | None:
        for truth, report in self._tie_candidates():
            if abs((found := self._compare(truth, report)).gain) <= found.error < np.inf:
                return found
        return None

    def _as_stated(self, rows: Array) -> Array:
        """The probabilities as the metric will see them: for an event, 1 - p is derived from p."""
        return self._simplex.law(rows).stated_probabilities()

    def _losses(self, rows: Array) -> Array:
        """The loss of each report, one to a row, at each outcome."""
        return self._probe(self._simplex.law(rows[:, None]), self._outcomes)

    def _line_from(self, point: Array) -> Array:
        # Rare probabilities take long steps, to cross the rounding of 1 - p.
        lengths = np.where(_rare(point), 1000.0, 1.0) * np.cos(np.arange(self._size))
        line = point * np.exp(np.outer(NOISE_STEPS, lengths))
        return line / line.sum(axis=1, keepdims=True)

    def _suspects(self, truths: Array, pool_losses: Array) -> list[tuple[Array, Array]]:
        """The truths that seem beaten by the most, each with the best report seen."""
        expected = _expected_matrix(truths, pool_losses)
        reports = self._pool[expected.argmin(axis=1)]
        least = expected.min(axis=1)

        explored = np.unique(np.linspace(0, len(truths) - 1, _N_EXPLORED).astype(int))
        for index in explored:
            nearby = simplex_neighbours(truths[index], _LOCAL_SHARES)
            values = _expected_matrix(truths[index, None], self._losses(nearby))[0]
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

        best, _ = minimise_on_simplex(expected, report[None], most_steps=60)
        rounded = np.array([_rounded(best, decimals) for decimals in range(1, 9)])
        honest, least, *values = expected(np.vstack([truth, best, rounded]))
        with np.errstate(invalid="ignore"):
            good = np.array(values) <= least + 0.1 * (honest - least)
        return rounded[good.argmax()] if good.any() and np.isfinite(honest) else best

    def _compare(self, truth: Array, report: Array) -> Counterexample:
        losses = self._losses(np.stack([truth, report]))
        honest, reported = expectation(truth, losses)
        nearby = [expectation(truth, self._losses(self._line_from(row))) for row in (truth, report)]
        noise = roughness(np.stack(nearby, axis=1), np.max if _rare(truth).any() else np.median)
        magnitude = expectation(truth, np.nan_to_num(np.abs(losses), posinf=0.0)).sum()
        error = self.precision.tolerance(magnitude) + 10 * noise
        return Counterexample(
            truth=self._simplex.forecast(truth),
            report=self._simplex.forecast(report),
            honest_loss=float(honest),
            report_loss=float(reported),
            gain=float(honest) - float(reported),
            error=float(error),
        )

    def _tie_candidates(self) -> Iterator[tuple[Array, Array]]:
        noise = float(self.precision.tolerance(0.0))
        inner = self._simple[self._simple.min(axis=1) > 0]
        ordinary = np.vstack([inner[:12], self._rng.dirichlet(np.full(self._size, 3.0), 12)])
        for truth in self._as_stated(ordinary if self._given is None else self._given):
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
            ladder = self._as_stated(np.outer(_HALVINGS, vertex) + np.outer(1 - _HALVINGS, rest))
            with np.errstate(invalid="ignore"):
                changes = np.abs(np.diff(self._losses(ladder), axis=0)).max(axis=1)
            stops = (changes[:-3] > 1e5 * noise) & (changes[2:-1] <= noise) & (changes[3:] <= noise)
            for rung in np.flatnonzero(stops)[:1]:
                yield ladder[rung + 2], ladder[rung + 4]


def _rare(vector: Array) -> Array:
    """Probabilities so small that a metric's own arithmetic may fail on them."""
    return (vector > 0) & (vector < 1e-6)


def _expected_matrix(truths: Array, losses: Array) -> Array:
    """The expected loss of every report under every truth; inf where it is not a number."""
    expected = truths @ np.where(np.isfinite(losses), losses, 0.0).T
    possible = (truths > 0).astype(float)
    expected[possible @ (losses == -np.inf).T > 0] = -np.inf
    expected[possible @ ~(losses < np.inf).T > 0] = np.inf
    return expected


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
