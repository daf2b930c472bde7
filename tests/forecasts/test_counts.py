"""The quick routes for counts, against plain sums over SciPy's masses and against mpmath."""

import mpmath as mp
import numpy as np
import pytest
import xarray as xr
from helpers import close, scored
from scipy import special, stats

import forecastverify as fv
from forecastverify._laws import CountLaw
from forecastverify.forecasts.families._negative_binomial import NegativeBinomialLaw

LEVELS = [1e-6, 0.1, 0.437, 0.9, 1 - 1e-6]


def poisson(mu):
    return fv.Poisson(mu), stats.poisson(mu).pmf


def negative_binomial(size, mu):
    return fv.NegativeBinomial(size, mu), stats.nbinom(size, size / (size + mu)).pmf


def binomial(n, p):
    return fv.Binomial(n, p), stats.binom(n, p).pmf


def point(value):
    return fv.Point(value), lambda k: 1.0 * (k == value)


def mixture(parts, weights):
    forecasts, masses = zip(*parts, strict=True)
    return fv.Mixture(forecasts, weights), lambda k: np.dot(weights, [mass(k) for mass in masses])


def draws(means):
    forecast = fv.Mixture(fv.Poisson(xr.DataArray(means, dims="component")))
    return forecast, lambda k: stats.poisson.pmf(k[:, None], means).mean(axis=1)


NARROW = {
    "poisson": poisson(7.3),
    "rare poisson": poisson(1e-6),
    "negative binomial": negative_binomial(2.5, 11),
    "binomial": binomial(12, 0.9),
    "nearly certain binomial": binomial(40, 1 - 1e-7),
}
WIDE = {
    "poisson": poisson(20_000.5),
    "negative binomial": negative_binomial(0.4, 700),
    "binomial": binomial(50_000, 0.3),
    "zero-inflated": mixture([point(0), poisson(20_000.5)], [0.3, 0.7]),
    "hardly inflated": mixture([poisson(3000.5), point(2990)], [1 - 1e-4, 1e-4]),
    "nearly all zeros": mixture([point(0), negative_binomial(3, 40)], [1 - 1e-6, 1e-6]),
    "two points": mixture([point(0), negative_binomial(3, 40), point(50)], [0.2, 0.5, 0.3]),
    "two families": mixture([binomial(9, 0.9), negative_binomial(2, 30)], [0.4, 0.6]),
    "a peak in a valley": mixture(
        [poisson(2), binomial(9000, 0.9999), poisson(3e4)], [0.6, 0.01, 0.39]
    ),
    "draws": draws(np.linspace(3, 30, 20)),
}
CASES = [
    *(pytest.param(*case, id=name) for name, case in NARROW.items()),
    *(
        pytest.param(*case, id=f"wide {name}", marks=pytest.mark.slow)
        for name, case in WIDE.items()
    ),
]


def crps_by_sum(values, masses, y):
    """For rising values, the cdf is a step function."""
    below, above = np.cumsum(masses)[:-1], np.cumsum(masses[::-1])[-2::-1]
    split = np.clip(y, values[:-1], values[1:])
    within = below**2 @ (split - values[:-1]) + above**2 @ (values[1:] - split)
    return within + max(values[0] - y, 0)


@pytest.mark.parametrize(("forecast", "mass"), CASES)
def test_scores_agree_with_plain_sums(forecast, mass):
    k = np.arange(80_000.0)
    masses = mass(k)
    quantiles = np.searchsorted(np.cumsum(masses), np.multiply(LEVELS, 1 - 1e-12))
    assert forecast.quantile(LEVELS).values.tolist() == quantiles.tolist()
    assert forecast.density_norm().item() == close(masses @ masses, 1e-9)
    assert scored(forecast, masses.argmax(), "zero_one") == 0

    y, threshold = np.array([0, -1.5, 3.25, *quantiles[1:]]), quantiles[3] - 0.5
    rules = {
        fv.rules.crps: lambda x: x,
        fv.rules.transformed("crps", np.arcsinh): np.arcsinh,
        fv.rules.threshold_weighted("crps", above=threshold): lambda x: np.maximum(x, threshold),
    }
    for rule, function in rules.items():
        expected = [crps_by_sum(function(k), masses, function(one)) for one in y]
        assert scored(forecast, y, rule) == close(expected, 1e-8, 1e-25)


@pytest.mark.slow
def test_a_staircase_is_not_taken_for_a_smooth_function():
    (forecast, mass), k = negative_binomial(5, 3000), np.arange(60_000.0)
    rule = fv.rules.transformed("crps", lambda x: x // 2)
    assert scored(forecast, 2500, rule) == close(crps_by_sum(k // 2, mass(k), 1250), 1e-9)


@pytest.mark.slow
def test_the_spread_of_a_negative_binomial_is_a_hypergeometric_function():
    """At sizes and means for which no sum is short enough."""
    rng = np.random.default_rng(0)
    sizes, means = 10 ** rng.uniform(-8, 2.5, 60), 10 ** rng.uniform(-8, 12, 60)
    forecast = fv.NegativeBinomial(sizes, means)
    spreads, norms = [], []
    with mp.workdps(40):
        for size, mean in zip(map(mp.mpf, sizes), map(mp.mpf, means), strict=True):
            var = mean * (1 + mean / size)
            spreads.append(2 * var * mp.hyp2f1(size + 1, 0.5, 2, -4 * var / size))
            norms.append(mp.hyp2f1(size, 0.5, 1, -4 * var / size))
    assert forecast.abs_spread().values == close(spreads, 1e-12)
    assert forecast.density_norm().values == close(norms, 1e-12)


def test_the_spread_of_a_poisson_is_a_sum_of_bessel_functions():
    means = np.append(np.geomspace(1e-9, 1e12, 60), 0)
    expected = [
        2 * m * mp.exp(-2 * m) * (mp.besseli(0, 2 * m) + mp.besseli(1, 2 * m)) for m in means
    ]
    assert fv.Poisson(means).abs_spread().values == close(expected, 1e-13)


def test_a_level_on_a_step_of_the_cdf_gives_the_lower_count():
    assert fv.Binomial(2, 0.5).quantile([0.25, 0.75]).values.tolist() == [0, 1]
    assert fv.Mixture([fv.Point(0), fv.Poisson(900)], [0.3, 0.7]).quantile(0.3) == 0
    assert fv.Mixture([fv.Binomial(1, 0.5), fv.Binomial(2, 0.5)]).quantile(0.375) == 0


@pytest.mark.slow
@pytest.mark.parametrize("mean", [1e3, 1e9])
def test_the_work_for_a_zero_inflated_count_is_bounded(monkeypatch, mean):
    evaluated = []

    def counted(law, x):
        evaluated.append(np.size(x))
        return CountLaw.logpdf(law, x)

    monkeypatch.setattr(NegativeBinomialLaw, "logpdf", counted)
    forecast = fv.Mixture([fv.Point(0), fv.NegativeBinomial(4, mean)], [0.3, 0.7])
    for rule in ("crps", "scaled_crps", "quadratic", "zero_one", "absolute_error"):
        assert np.isfinite(scored(forecast, mean, rule))
    assert 0 < sum(evaluated) < 20
    assert scored(forecast, mean, fv.rules.transformed("crps", np.log1p)) > 0
    assert sum(evaluated) < 10_000


@pytest.mark.parametrize("rule", ["crps", "log", "quadratic", "absolute_error", "zero_one"])
def test_a_missing_component_matters_only_if_it_has_weight(rule):
    means, zeros = np.array([np.nan, np.nan, 4, 4]), np.array([1, 0.5, np.nan, 0])
    inflated = fv.Mixture([fv.Point(0), fv.Poisson(means)], [zeros, 1 - zeros])
    expected = [scored(fv.Poisson(0), 3, rule), np.nan, np.nan, scored(fv.Poisson(4), 3, rule)]
    assert scored(inflated, 3, rule) == close(expected)


@pytest.mark.slow
@pytest.mark.parametrize("stacked", [False, True])
def test_a_mixture_of_counts_that_lie_far_apart(stacked):
    means = xr.DataArray([1e7, 2e7], dims="component")
    mixture = fv.Mixture(fv.Poisson(means) if stacked else [fv.Poisson(1e7), fv.Poisson(2e7)])
    # They do not overlap, and within one Poisson E|X - X'| is a sum of Bessel functions.
    within = 2 * means.values * (special.i0e(2 * means.values) + special.i1e(2 * means.values))
    spread = 1e7 / 2 + within.sum() / 4
    assert float(mixture.abs_spread()) == close(spread, 1e-9)
    assert scored(mixture, 1.5e7, "crps") == close(5e6 - spread / 2, 1e-9)
    assert float(mixture.expect(lambda k: k > 1.5e7)) == close(0.5, 1e-9)


@pytest.mark.parametrize("rule", ["crps", fv.rules.threshold_weighted("crps", above=0.5)])
def test_a_missing_point_of_no_weight_leaves_the_rest(rule):
    mixture = fv.Mixture([fv.Point([0, np.nan]), fv.Poisson(2.5)], [[0.5, 0], [0.5, 1]])
    assert scored(mixture, 1, rule)[1] == close(scored(fv.Poisson(2.5), 1, rule))


@pytest.mark.parametrize("other", [None, 2000])
def test_of_tied_modes_in_a_mixture_the_first_counts(other):
    """A Poisson with a whole mean m is as likely to give m - 1 as m."""
    means = np.arange(1.0, 40)
    mixture = fv.Mixture([fv.Poisson(means), fv.Poisson(other or means)])
    assert not scored(mixture, means - 1, "zero_one").any()
