"""What a rule is."""

from abc import ABC, abstractmethod
from typing import Literal, TypeAlias

import numpy as np

from forecastverify._labels.errors import InputError, show
from forecastverify._numerics.arrays import Array, as_float64
from forecastverify.forecasts._base import Forecast
from forecastverify.forecasts._law import Kind, Law

Propriety: TypeAlias = Literal["strictly_proper", "proper", "improper", "unknown"]

WITH_CATEGORIES: frozenset[Kind] = frozenset({"binary", "categorical"})
WITH_DENSITY: frozenset[Kind] = WITH_CATEGORIES | {"counts", "distribution"}
WITH_CDF: frozenset[Kind] = WITH_DENSITY | {"ensemble", "point"}
WITH_QUANTILES: frozenset[Kind] = WITH_CDF | {"quantiles"}


class Rule(ABC):
    """A loss for a forecast and an observation. Make your own with `scoring_rule`.

    Attributes
    ----------
    name
        What results are labelled with.
    kinds
        The kinds of forecast that it takes.
    propriety
        What is known: "strictly_proper", "proper", "improper" or "unknown". `audit` ignores it.
    """

    name: str
    kinds: frozenset[Kind]
    propriety: Propriety

    # The loss is in the data's units to this power; 0 if it has none.
    _unit_power = 0
    # It reads a density or a probability mass, and losses from the two cannot be compared.
    _reads_density = False
    # It tests values for equality or order, so float32 observations must not be widened first.
    _compares_values = False
    # False if it gives one number for a whole sample.
    _per_case = True
    # The levels of the quantiles that it reads, if it names them.
    _levels: tuple[float, ...] | None = None

    def __repr__(self) -> str:
        return f"<rule {self.name}>"

    @abstractmethod
    def _loss(self, forecast: Law, y: Array) -> Array:
        """The loss of each case, from the forecast's primitives. Missing ones may give anything."""

    def _can_be_negative(self, forecast: Forecast) -> bool:
        """Whether a perfect score is other than 0, which makes a ratio of scores meaningless."""
        return False

    def _is_infinite(self, forecast: Law, truth: Law) -> Array:
        """Cases with an infinite expected loss, however unlikely the outcomes that make it so."""
        return np.array(False)

    def _score(self, forecast: Law, y: Array) -> Array:
        """The loss: NaN where something is missing, and nowhere else."""
        losses = as_float64(self._loss(forecast, y if self._compares_values else as_float64(y)))
        absent = forecast.missing() | np.isnan(y)
        failed = np.isnan(losses) & ~absent
        if failed.any() and (failed := failed & ~forecast.incomplete()).any():
            raise InputError(
                f"The rule {self.name!r} gave NaN for {failed.sum()} complete case(s), the first "
                f"with the observation {show(np.broadcast_to(y, failed.shape)[failed][0])}. A mean "
                "would skip them unseen. Make the rule return a number or inf there "
                "(0 * log(0) is a common cause), or mark those observations as missing."
            )
        return np.where(absent, np.nan, losses) if absent.any() else losses
