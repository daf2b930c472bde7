"""Finite games: a few outcomes, and a report as a row of numbers, for each kind of forecast."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, reduce
from itertools import combinations_with_replacement, product

import numpy as np
import scipy

from forecastverify._checks import show_some
from forecastverify._laws import CategoryLaw, EnsembleLaw, Law, PointLaw, QuantileLaw, VectorLaw
from forecastverify._numerics.arrays import Array, as_float64, weigh
from forecastverify._numerics.optimise import simplex_neighbours
from forecastverify.forecasts import (
    Binary,
    Categorical,
    Ensemble,
    Forecast,
    Point,
    Quantiles,
    Simplex,
    law_of,
)
from forecastverify.propriety._probe import Probe
from forecastverify.propriety._search import expected_matrix
from forecastverify.rules.internal import Target, summary_of


class Game(ABC):
    """Truths are probabilities of the outcomes. So are reports, unless a subclass differs."""

    outcomes: Array
    scope: str

    @abstractmethod
    def law(self, rows: Array) -> Law: ...

    def forecast(self, rows: Array) -> Forecast:
        """The report of one case, or of several along a first axis."""
        return self.truth(rows)

    def truth(self, chances: Array) -> Forecast:
        return Categorical(chances, categories=self.outcomes, ordered=True)

    def honest(self, chances: Array) -> Array:
        return chances

    def row_of(self, forecast: Forecast) -> Array:
        """The reverse of `truth`, for one case."""
        return law_of(forecast).atoms()[1]  # type: ignore[attr-defined]

    def neighbours(self, row: Array, shares: Array) -> Array:
        return simplex_neighbours(row, shares)

    def distance(self, first: Array, second: Array) -> Array:
        """Between reports, on a scale where 0.05 is plainly different."""
        return np.abs(first - second).max(axis=-1)

    def losses(self, probe: Probe, rows: Array) -> Array:
        """The loss of each report, one to a row, at each outcome."""
        return probe(self.law(rows[:, None]), self.outcomes)

    def sample_loss(self, probe: Probe, rows: Array) -> Callable[[Array], float]:
        """The loss of one report for each case, as a function of the outcomes' indices."""
        law = self.law(rows)
        return lambda indices: probe.sample(law, self.outcomes[indices])


class CategoryGame(Game):
    def __init__(self, template: Binary | Categorical) -> None:
        self._simplex = Simplex(template)
        self._binary = template.kind == "binary"
        self.outcomes = self._simplex.outcomes
        self.scope = "for an event" if self._binary else f"over {len(self.outcomes)} categories"

    def law(self, rows: Array) -> Law:
        return self._simplex.law(rows)

    def truth(self, chances: Array) -> Forecast:
        if chances.ndim == 1:
            return self._simplex.forecast(chances)
        return Binary(chances[:, 1]) if self._binary else Categorical(chances, ordered=True)

    def honest(self, chances: Array) -> Array:
        """As the metric will see them: for an event, 1 - p is derived from p."""
        return self.law(chances).stated_probabilities()

    def row_of(self, forecast: Forecast) -> Array:
        return self._simplex.row(forecast)


class _CountsOnGrid(CategoryLaw):
    kind = "counts"


class AtomGame(Game):
    """Distributions on a few values: counts, or the members of an ensemble with their weights."""

    def __init__(self, values: Array, as_members: bool = False) -> None:
        self.outcomes, self._as_members = as_float64(values), as_members
        self.scope = f"on the values {show_some(f'{x:.4g}' for x in values)}".replace("'", "")

    def law(self, rows: Array) -> Law:
        return (
            EnsembleLaw(self.outcomes, rows)
            if self._as_members
            else _CountsOnGrid(rows, self.outcomes)
        )


class VectorGame(Game):
    def __init__(self, points: Array) -> None:
        self.outcomes = as_float64(points)
        self.scope = f"on {len(points)} points in {points.shape[1]} dimensions"

    def law(self, rows: Array) -> Law:
        return VectorLaw.of(self.outcomes, rows)

    def truth(self, chances: Array) -> Forecast:
        points = np.broadcast_to(self.outcomes, chances.shape[:-1] + self.outcomes.shape)
        return Ensemble(points, weights=chances, vector_dim="component")

    def row_of(self, forecast: Forecast) -> Array:
        return law_of(forecast).stated_vectors()[1]


class DrawGame(AtomGame):
    """The report is a distribution, and the metric sees m members drawn from it at random."""

    _MOST_ENSEMBLES = 4000

    def __init__(self, values: Array, n_members: int, fair: bool, ordered: bool) -> None:
        super().__init__(values)
        self.scope += f" with {n_members} random members"
        self._n_members, self._fair, self._ordered = n_members, fair, ordered
        self._tables: dict[tuple[int, ...], Array] = {}

    @property
    def is_small_enough(self) -> bool:
        k, m = len(self.outcomes), self._n_members
        return (k**m if self._ordered else math.comb(m + k - 1, m)) <= self._MOST_ENSEMBLES

    @cached_property
    def _draws(self) -> Array:
        """Every ensemble; only those in sorted order, if the metric ignores the members' order."""
        k, m = len(self.outcomes), self._n_members
        return np.array(
            list(
                product(range(k), repeat=m)
                if self._ordered
                else combinations_with_replacement(range(k), m)
            )
        )

    @cached_property
    def _counts(self) -> tuple[Array, Array]:
        counts = (self._draws[..., None] == np.arange(len(self.outcomes))).sum(axis=1)
        orders = scipy.special.factorial(self._n_members) / scipy.special.factorial(counts).prod(
            axis=1
        )
        return counts, np.ones(len(counts)) if self._ordered else orders

    def _chances(self, rows: Array) -> Array:
        counts, orders = self._counts
        powers = rows[..., None] ** np.arange(self._n_members + 1)
        chances = orders * math.prod(powers[:, k, counts[:, k]] for k in range(rows.shape[1]))
        return chances / np.sum(chances, axis=1, keepdims=True)

    def _members(self, draws: Array) -> Law:
        return EnsembleLaw(self.outcomes[draws], fair=self._fair)

    def table(self, probe: Probe) -> Array:
        """The loss of every ensemble at every outcome, computed once."""
        if (probe.sign,) not in self._tables:
            self._tables[probe.sign,] = probe(self._members(self._draws[:, None]), self.outcomes)
        return self._tables[probe.sign,]

    def losses(self, probe: Probe, rows: Array) -> Array:
        return _average(self._chances(rows), self.table(probe))

    def sample_loss(self, probe: Probe, rows: Array) -> Callable[[Array], float]:
        joint = reduce(np.kron, self._chances(rows))

        def loss(indices: Array) -> float:
            key = (probe.sign, *indices)
            if key not in self._tables:
                samples = product(self._draws, repeat=len(rows))
                self._tables[key] = np.array(
                    [
                        probe.sample(self._members(np.array(one)), self.outcomes[indices])
                        for one in samples
                    ]
                )
            return float(weigh(joint, self._tables[key]).sum())

        return loss


def _average(chances: Array, table: Array) -> Array:
    """Like `chances @ table`, but an ensemble that cannot be drawn costs nothing."""
    average = expected_matrix(chances, table.T)
    return (
        np.where((chances > 0) @ np.isnan(table), np.nan, average)
        if np.isnan(table).any()
        else average
    )


class ValueGame(AtomGame):
    """The report is a point, or quantiles at some levels."""

    def __init__(self, values: Array, target: Target | None, levels: Array | None) -> None:
        super().__init__(values)
        self._target, self.levels = target, levels
        self.spread = float(np.ptp(values)) / 4

    def law(self, rows: Array) -> Law:
        return PointLaw(rows) if self.levels is None else QuantileLaw(rows, self.levels)

    def forecast(self, rows: Array) -> Forecast:
        return Point(rows[..., 0]) if self.levels is None else Quantiles(rows, levels=self.levels)

    def honest(self, chances: Array) -> Array:
        law = CategoryLaw(chances[..., None, :], self.outcomes)
        return (
            summary_of(law, self._target or "mean")
            if self.levels is None
            else law.quantile(self.levels)
        )

    def distance(self, first: Array, second: Array) -> Array:
        return super().distance(first, second) / self.spread

    def neighbours(self, row: Array, shares: Array) -> Array:
        """Move one value, or all of them, some way to each outcome or beyond; then widen."""
        lowest, highest = self.outcomes.min(), self.outcomes.max()
        below = lowest / 2 if lowest > 0 else lowest - self.spread  # positive data stay so
        ends = np.append(self.outcomes, [below, highest + self.spread])[:, None, None]
        moved = np.vstack([np.eye(len(row)), np.ones(len(row))])[: len(row) + (len(row) > 1)]
        shares = shares[:, None, None, None] * moved
        rows = ((1 - shares) * row + shares * ends).reshape(-1, len(row))
        wider = row + np.unique(shares)[1:, None] * (row - row.mean()) if len(row) > 1 else rows[:0]
        return np.sort(np.vstack([rows, np.maximum(wider, below)]), axis=1)
