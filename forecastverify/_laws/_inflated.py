"""A point mass mixed with one other law, as for dry days or a zero-inflated count."""

from dataclasses import dataclass

import numpy as np

from forecastverify._laws._base import Law
from forecastverify._laws._flagged import unless_flagged
from forecastverify._laws._mixture import AnyMixtureLaw, MixtureLaw, has_one_density
from forecastverify._numerics.arrays import Array, as_float64, weigh


@dataclass(frozen=True, eq=False)
class InflatedLaw(AnyMixtureLaw):
    """The components are the point mass and the rest. Every pair of them has a closed form."""

    @property
    def point(self) -> Array:
        return self.components[0].mean()

    @property
    def rest(self) -> Law:
        return self.components[1]

    def over_pairs(self, of_points: float, of_one_each: Array, of_rest: Array) -> Array:
        """The mean of a function of two draws, from that for each place that they come from."""
        on, off = self.weights[..., 0], self.weights[..., 1]
        return on * on * of_points + weigh(2 * on * off, of_one_each) + weigh(off * off, of_rest)

    def abs_spread(self) -> Array:
        return self.over_pairs(0.0, self.rest.abs_error(self.point), self.rest.abs_spread())

    def crps(self, y: Array) -> Array:
        return self.unless_cancelled([self.abs_error(y), -self.abs_spread() / 2], Law.crps, y)

    def density_norm(self) -> Array:
        if not has_one_density(self.rest):
            return super().density_norm()
        return self.over_pairs(1.0, np.array(0.0), self.rest.density_norm())

    def quantile_from_rest(self, level: Array) -> Array:
        """Right unless the cdf is flat at the level."""
        off = self.weights[..., 1]
        lower = self.rest.quantile(np.minimum(level / off, 1.0))
        upper = self.rest.isf(np.minimum((1 - level) / off, 1.0))
        is_below = (level < off) & (lower < self.point)
        is_above = (1 - level < off) & (upper > self.point)
        return np.where(is_below, lower, np.where(is_above, upper, self.point))

    def quantile(self, level: Array) -> Array:
        if not has_one_density(self.rest):
            return super().quantile(level)
        level = as_float64(level)
        # The cdf can be flat only between the point and an end of the rest.
        tied = np.abs(level[..., None] - self.weights).min(axis=-1) < 1e-9
        doubtful = tied | (level == 0) | (level == 1) | np.isnan(level)
        values = np.where(doubtful | self.missing(), np.nan, self.quantile_from_rest(level))
        return unless_flagged(self, values, MixtureLaw.quantile, level)
