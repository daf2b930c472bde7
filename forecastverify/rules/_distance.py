"""Rules built on distances between values."""

from forecastverify._numerics.arrays import Array
from forecastverify.forecasts._law import Law
from forecastverify.rules._base import WITH_CDF, Rule


class _Crps(Rule):
    """The continuous ranked probability score, E|X - y| - E|X - X'| / 2, in the data's units.

    Matheson and Winkler (1976); the fair form is Ferro's (2014).

    >>> float(fv.score(fv.Ensemble([1, 2, 2, 7]), 3, "crps"))
    0.875
    """

    name = "crps"
    kinds = WITH_CDF
    propriety = "strictly_proper"
    _unit_power = 1

    def _loss(self, forecast: Law, y: Array) -> Array:
        return forecast.crps(y)


crps: Rule = _Crps()
