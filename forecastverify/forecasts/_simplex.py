"""Losses of many probability vectors at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forecastverify._laws import Law
from forecastverify._numerics.arrays import Array, weigh
from forecastverify.forecasts._base import Forecast
from forecastverify.forecasts._binary import Binary
from forecastverify.forecasts._categorical import Categorical


@dataclass(frozen=True)
class Simplex:
    """All forecasts over the categories of a template, as rows of probabilities."""

    template: Binary | Categorical

    @cached_property
    def _build(self) -> Callable[..., Law]:
        return self.template._recipe().build

    def law(self, rows: Array) -> Law:
        return self._build(rows[..., 1] if self.template.kind == "binary" else rows)

    def forecast(self, row: Array) -> Forecast:
        if isinstance(self.template, Binary):
            return Binary(row[1])
        like = self.template
        return Categorical(
            like.probabilities.copy(data=row), like.category_dim, ordered=like.ordered
        )

    def row(self, forecast: Forecast) -> Array:
        """The probabilities of a forecast of one case, in the template's order."""
        row = self.template._as_truth(forecast)._single_law().stated_probabilities()
        return row / row.sum()

    @property
    def outcomes(self) -> Array:
        return self.template._single_law().landmarks()


def expectation(probabilities: Array, losses: Array) -> Array:
    """Row by row. An outcome that cannot occur costs nothing, even if its loss is infinite."""
    with np.errstate(invalid="ignore"):
        return weigh(probabilities, losses).sum(axis=-1)
