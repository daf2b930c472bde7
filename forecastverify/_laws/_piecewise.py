"""Laws whose density is linear between knots. Scores of them are exact for that shape."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forecastverify._laws._base import Law
from forecastverify._laws._expectation import NO_BREAKS, probe
from forecastverify._laws._pareto import exponential_law
from forecastverify._numerics.arrays import (
    Array,
    ArrayFunction,
    as_float64,
    broadcasts_to,
    join_stacks,
    pick,
    stack_in_front,
    to_common_precision,
    weigh,
)
from forecastverify._numerics.quadrature import Integral, integrate

# Three Gauss nodes are exact for the square of a quadratic cdf.
_GAUSS = [(0.5 - 0.15**0.5, 5 / 18), (0.5, 8 / 18), (0.5 + 0.15**0.5, 5 / 18)]

CDF_NOISE = 1e-6  # of a cumulative sum in float32
_NO_TAILS = np.zeros(2)


@dataclass(frozen=True, eq=False)
class PiecewiseLaw(Law):
    """Cells between G knots, and an exponential tail beyond each end.

    `masses` has G + 1 entries: the lower tail, the cells, the upper tail. A share s of the way
    across a cell the density is proportional to 1 + tilt * (2s - 1). A cell of no width, or a tail
    of no scale, is a point mass, and the log score there is that of the mass.
    """

    kind = "distribution"
    core_ndim = 1

    stored_knots: Array
    masses: Array
    tilts: Array
    tail_scales: Array

    @cached_property
    def knots(self) -> Array:
        return as_float64(self.stored_knots)

    @cached_property
    def _widths(self) -> Array:
        return np.diff(self.knots, axis=-1)

    @cached_property
    def _outside(self) -> tuple[Array, Array]:
        """The probability below each knot, and above it."""
        above = np.cumsum(self.masses[..., :0:-1], axis=-1)[..., ::-1]
        return np.cumsum(self.masses[..., :-1], axis=-1), above

    @cached_property
    def _atoms(self) -> Array:
        """The part of each of the G + 1 masses that is a point mass."""
        cells = weigh(self._widths == 0, self.masses[..., 1:-1])
        tails = weigh(self.tail_scales == 0, self.masses[..., [0, -1]])
        tails, cells = (np.broadcast_to(a, self.shape + a.shape[-1:]) for a in (tails, cells))
        return np.concatenate([tails[..., :1], cells, tails[..., 1:]], axis=-1)

    def _tail(self, end: int) -> tuple[Array, Array, Array, float]:
        """The knot, mass, scale and direction of the tail at end 0 or -1."""
        return (
            self.knots[..., end],
            self.masses[..., end],
            self.tail_scales[..., end],
            1.0 if end else -1.0,
        )

    def _beyond(self, end: int, x: Array) -> Array:
        """The logarithm of a tail's probability further out than x."""
        knot, mass, scale, direction = self._tail(end)
        distance = np.maximum(direction * (x - knot), 0)
        return np.log(mass) - weigh(distance, 1 / scale)

    def _locate(self, x: Array) -> tuple[Array, Array]:
        """The cell of each x, which is closed on the left, and the share of the way across it."""
        x = as_float64(x)
        if self.knots.ndim == 1:
            cell = np.asarray(np.searchsorted(self.knots[1:-1], x, side="right"))
        else:
            cell = (self.knots[..., 1:-1] <= x[..., None]).sum(axis=-1)
        start, width = pick(self.knots, cell), pick(self._widths, cell)
        return cell, np.where(width == 0, x >= start, np.clip((x - start) / width, 0, 1))

    @staticmethod
    def _split(share: Array, mass: Array, tilt: Array) -> tuple[Array, Array]:
        """A cell's probability before and after a point in it."""
        return mass * share * (1 - tilt * (1 - share)), mass * (1 - share) * (1 + tilt * share)

    def as_points(self, x: Array) -> Array:
        """Put a value that is a knot in float32 exactly on that knot."""
        x, points = np.asarray(x), as_float64(x)
        cell, _ = self._locate(points)
        for index in (cell, cell + 1):
            knot = pick(self.stored_knots, index)
            points = np.where(np.equal(*to_common_precision(x, knot)), knot, points)
        return points

    def tails(self, x: Array) -> tuple[Array, Array]:
        cell, share = self._locate(x)
        before, after = self._split(share, pick(self.masses, cell + 1), pick(self.tilts, cell))
        below, above = (
            pick(self._outside[0], cell) + before,
            pick(self._outside[1], cell + 1) + after,
        )
        low = np.exp(self._beyond(0, x))
        high = weigh(self.tail_scales[..., -1] > 0, np.exp(self._beyond(-1, x)))
        outside = [x < self.knots[..., 0], x >= self.knots[..., -1]]
        below, above = (
            np.select(outside, [low, 1 - high], below),
            np.select(outside, [1 - low, high], above),
        )
        return np.minimum(below, 1.0), np.minimum(above, 1.0)

    def cdf(self, x: Array) -> Array:
        return self.tails(x)[0]

    def sf(self, x: Array) -> Array:
        return self.tails(x)[1]

    def mass(self, x: Array) -> Array:
        used = np.flatnonzero((self._atoms > 0).reshape(-1, self._atoms.shape[-1]).any(axis=0))
        places = self.knots[..., np.maximum(used - 1, 0)]
        return (self._atoms[..., used] * (places == as_float64(x)[..., None])).sum(axis=-1)

    def logpdf(self, x: Array) -> Array:
        cell, share = self._locate(x)
        level = pick(self.masses, cell + 1) / pick(self._widths, cell)
        inside = np.log(level * (1 + pick(self.tilts, cell) * (2 * share - 1)))
        tails = [
            np.where(
                self._tail(end)[2] > 0, self._beyond(end, x) - np.log(self._tail(end)[2]), -np.inf
            )
            for end in (0, -1)
        ]
        mass = self.mass(x)
        places = [mass > 0, x < self.knots[..., 0], x > self.knots[..., -1]]
        return np.select(places, [np.log(mass), *tails], inside)

    def density_norm(self) -> Array:
        cells = self.masses[..., 1:-1] ** 2 * (1 + self.tilts**2 / 3) / self._widths
        tails = self.masses[..., [0, -1]] ** 2 / (2 * self.tail_scales)
        smooth = weigh(self._widths > 0, cells).sum(-1) + weigh(self.tail_scales > 0, tails).sum(-1)
        places = np.moveaxis(np.concatenate([self.knots[..., :1], self.knots], axis=-1), -1, 0)
        merged = np.moveaxis(self.mass(stack_in_front(places, len(self.shape))), 0, -1)
        return smooth + (self._atoms * merged).sum(axis=-1)

    def quantile(self, level: Array) -> Array:
        level = as_float64(level)
        return self._value_between(level, 1 - level)

    def isf(self, tail: Array) -> Array:
        return self._value_between(1 - tail, tail)

    def _value_between(self, level: Array, tail: Array) -> Array:
        reached = self._outside[0][..., 1:-1]
        cell = ((reached < level[..., None]) | (reached == 0)).sum(axis=-1)
        cell = np.minimum(cell, np.maximum((self._outside[1][..., :-1] > 0).sum(axis=-1) - 1, 0))
        part = (level - pick(self._outside[0], cell)) / pick(self.masses, cell + 1)
        part, tilt = np.clip(np.nan_to_num(part), 0, 1), pick(self.tilts, cell)
        share = weigh(part, 2 / (1 - tilt + np.sqrt((1 - tilt) ** 2 + 4 * tilt * part)))
        x = pick(self.knots, cell) + share * pick(self._widths, cell)
        x = np.where((tail == 0) | (part == 1), pick(self.knots, cell + 1), x)
        for end, chance in ((0, level), (-1, tail)):
            knot, mass, scale, direction = self._tail(end)
            x = np.where(chance < mass, knot + direction * weigh(scale, np.log(mass / chance)), x)
        return x

    def _over_cells(
        self, function: Callable[[Array, Array], Array], start: Array, stop: Array
    ) -> Array:
        """The integral of function(cdf, sf) over each cell from one share of it to another."""
        total = np.zeros(())
        for node, weight in _GAUSS:
            before, after = self._split(
                start + node * (stop - start), self.masses[..., 1:-1], self.tilts
            )
            values = function(
                self._outside[0][..., :-1] + before, self._outside[1][..., 1:] + after
            )
            total = total + (weight * (stop - start) * self._widths * values).sum(axis=-1)
        return total

    def _distance(self, y: Array, power: int) -> Array:
        """The integral of |F(x) - 1[y <= x]| to the first or second power."""
        y = as_float64(y)
        share = np.clip(np.nan_to_num((y[..., None] - self.knots[..., :-1]) / self._widths), 0, 1)
        total = self._over_cells(lambda below, above: below**power, np.array(0.0), share)
        total = total + self._over_cells(lambda below, above: above**power, share, np.array(1.0))
        for end in (0, -1):
            knot, mass, scale, direction = self._tail(end)
            distance = np.maximum(direction * (y - knot), 0)
            passed = mass * scale * -np.expm1(-weigh(distance, 1 / scale))
            total = total + distance - 2 * passed + scale * mass**power / power
        return total

    def abs_error(self, y: Array) -> Array:
        return self._distance(y, 1)

    def crps(self, y: Array) -> Array:
        return self._distance(y, 2)

    def abs_spread(self) -> Array:
        masses = self.masses[..., [0, -1]]
        tails = (self.tail_scales * masses * (1 - masses / 2)).sum(axis=-1)
        return 2 * (self._over_cells(np.multiply, np.array(0.0), np.array(1.0)) + tails)

    def _moment(self, about: Array, power: int) -> Array:
        total = np.zeros(())
        for node, weight in _GAUSS:
            x = self.knots[..., :-1] - about[..., None] + node * self._widths
            chances = weight * self.masses[..., 1:-1] * (1 + self.tilts * (2 * node - 1))
            total = total + (chances * x**power).sum(axis=-1)
        for knot, mass, scale, direction in map(self._tail, (0, -1)):
            total = total + mass * (
                (knot - about + direction * scale) ** power + (power - 1) * scale**2
            )
        return total

    def mean(self) -> Array:
        return self.knots[..., 0] + self._moment(self.knots[..., 0], 1)

    def var(self) -> Array:
        return self._moment(self.mean(), 2)

    def landmarks(self) -> Array:
        ends = [self.quantile(np.array(1e-9)), self.isf(np.array(1e-9))]
        return join_stacks([np.moveaxis(self.knots, -1, 0), np.stack(ends)])

    def integrate(self, function: ArrayFunction, breaks: Array = NO_BREAKS) -> Integral:
        """Over the cells' numbers, so that a cell of no width is like any other."""
        checked, shape = probe(function, as_float64(self.quantile(np.array(0.5))))
        n_cells = self._widths.shape[-1]

        def integrand(position: Array) -> Array:
            cell = np.clip(position.astype(int), 0, n_cells - 1)
            share = position - cell
            chance = pick(self.masses, cell + 1) * (1 + pick(self.tilts, cell) * (2 * share - 1))
            x = pick(self.knots, cell) + share * pick(self._widths, cell)
            return weigh(chance, checked(np.where(chance > 0, x, np.nan)))

        edges = [stack_in_front(np.arange(n_cells + 1.0), len(shape))]
        if broadcasts_to(breaks.shape[1:], shape):
            edges.append(np.nan_to_num(sum(self._locate(stack_in_front(breaks, len(shape))))))
        total = integrate(integrand, np.sort(join_stacks(edges), axis=0), shape)
        for knot, mass, scale, direction in map(self._tail, (0, -1)):
            if mass.any():
                tail = exponential_law(np.asarray(scale)).integrate(
                    lambda d, knot=knot, way=direction: function(knot + way * d)  # type: ignore[misc]
                )
                total += tail.weighted(mass)
        return total


def law_from_quantiles(levels: Array, exponential: bool, values: Array) -> PiecewiseLaw:
    masses = np.diff(levels, prepend=0.0, append=1.0)
    # At this scale a tail's density meets that of the cell beside it.
    outer_widths = np.diff(as_float64(values), axis=-1)[..., [0, -1]]
    scales = exponential * outer_widths * masses[[0, -1]] / masses[[1, -2]]
    return PiecewiseLaw(values, masses, np.zeros(len(levels) - 1), scales)


def law_from_density(grid: Array, density: Array) -> PiecewiseLaw:
    left, right = as_float64(density[..., :-1]), as_float64(density[..., 1:])
    masses = _with_empty_tails((left + right) * np.diff(as_float64(grid)))
    return PiecewiseLaw(grid, masses, weigh(right - left, 1 / (left + right)), _NO_TAILS)


def law_from_cdf(grid: Array, cdf: Array) -> PiecewiseLaw:
    cdf = np.maximum.accumulate(np.clip(as_float64(cdf), 0, 1), axis=-1)
    # A sum that misses an end by rounding leaves no point mass there.
    cdf = np.where(cdf > 1 - CDF_NOISE, np.where(cdf == cdf[..., -1:], 1.0, cdf), cdf)
    masses = np.diff(cdf, axis=-1, prepend=0.0, append=1.0)
    return PiecewiseLaw(grid, masses, np.zeros(len(grid) - 1), _NO_TAILS)


def law_from_bins(probabilities: Array, edges: Array) -> PiecewiseLaw:
    masses = _with_empty_tails(as_float64(probabilities))
    return PiecewiseLaw(edges, masses, np.zeros(probabilities.shape[-1]), _NO_TAILS)


def _with_empty_tails(cells: Array) -> Array:
    return np.pad(cells / cells.sum(axis=-1, keepdims=True), [(0, 0)] * (cells.ndim - 1) + [(1, 1)])
