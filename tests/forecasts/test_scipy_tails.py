"""SciPy distributions whose own far tails are wrong, against integrals of their densities."""

import numpy as np
import pytest
from helpers import close, scored
from scipy import integrate, special, stats

import forecastverify as fv

BY_QUADRATURE = [
    stats.geninvgauss(2.3, 1.5),
    stats.genhyperbolic(0.5, 1.5, -0.5),
    stats.norminvgauss(1.25, 0.5),
]


def name(distribution):
    return distribution.dist.name


def crps_from_density(distribution, y):
    total = 0.0
    for end in (max(distribution.support()[0], -200), 200):
        x = np.linspace(end, y, 100_001)
        tail = integrate.cumulative_simpson(distribution.pdf(x), dx=abs(x[1] - x[0]), initial=0)
        total += integrate.simpson(tail**2, dx=abs(x[1] - x[0]))
    return total


def mass_above(distribution, x):
    return integrate.quad(distribution.pdf, x, x + 100, epsabs=0)[0]


@pytest.mark.parametrize("distribution", [*BY_QUADRATURE, stats.jf_skew_t(2.4, 3)], ids=name)
def test_crps(distribution):
    expected = crps_from_density(distribution, 3.0)
    assert scored(fv.from_scipy(distribution), 3.0, "crps") == close(expected, 1e-8)


@pytest.mark.parametrize("distribution", BY_QUADRATURE, ids=name)
def test_tails_never_return(distribution):
    forecast, far = fv.from_scipy(distribution), np.geomspace(100, 1e200, 200)
    assert forecast.cdf(far).values == close(np.ones(200))
    assert forecast.cdf(-far).max() < 1e-40
    assert forecast.exceedance(far).probability.max() < 1e-25
    assert forecast.exceedance(-far).probability.values == close(np.ones(200))
    censored = scored(forecast, 70, fv.rules.censored_log(below=60))
    assert censored == close(-np.log(mass_above(distribution, 60)), 1e-8)


@pytest.mark.parametrize("distribution", [*BY_QUADRATURE, stats.rice(1)], ids=name)
def test_far_quantiles(distribution):
    tails = 2.0 ** np.array([-20, -50])
    quantiles = fv.from_scipy(distribution).quantile(1 - tails).values
    assert [mass_above(distribution, x) for x in quantiles] / tails == pytest.approx(1, rel=1e-4)


def test_the_median_of_a_tail_that_scipy_cannot_invert():
    median = fv.from_scipy(stats.rice(1)).truncate(12).quantile(0.5).item()
    assert mass_above(stats.rice(1), median) / mass_above(stats.rice(1), 12) == close(0.5, 1e-6)


@pytest.mark.parametrize("distribution", [stats.ncf(27, 27, 0.4), stats.nct(1.2, 3)], ids=name)
def test_scipy_overflows_at_the_end_of_the_support(distribution):
    forecast, same = fv.from_scipy(distribution), fv.rules.transformed("crps", lambda x: x)
    assert scored(forecast, 1, same) == close(scored(forecast, 1, "crps"), 1e-7)


def test_a_heavy_tail_that_is_one_minus_the_cdf():
    theirs, ours = fv.from_scipy(stats.fisk(0.6)), fv.LogLogistic(0, 1 / 0.6)
    assert scored(theirs, 2, "crps") == close(scored(ours, 2, "crps"), 1e-8)


def test_a_density_that_ends_in_noise_draws_a_warning():
    distribution = stats.tukeylambda(-0.1)
    with pytest.warns(fv.AccuracyWarning, match="far tail"):
        crps = scored(fv.from_scipy(distribution), 0, "crps")
    assert crps == close(4 * integrate.quad(lambda p: -p * distribution.ppf(p), 0, 0.5)[0], 1e-7)
    assert fv.from_scipy(distribution).quantile(1e-20).item() == distribution.ppf(1e-20)


def test_a_subclass_with_only_a_density():
    class Logistic(stats.rv_continuous):
        def _pdf(self, x):
            return stats.logistic._pdf(x)

    x = np.array([-1e5, -40, 1, 40, 1e5])
    assert fv.from_scipy(Logistic()).cdf(x).values == pytest.approx(special.expit(x), 1e-8, 0)


def test_a_valley_is_not_taken_for_a_tail():
    gap = stats.rv_histogram(([0.9, 0, 0.1], [0, 1, 100, 101]), density=False)
    assert fv.from_scipy(gap()).cdf([0.5, 50, 100.5]).values == close([0.45, 0.9, 0.95])
    modes = stats.Mixture([stats.Normal(), stats.Normal(mu=200)], weights=[0.9, 0.1])
    expected = scored(fv.Mixture([fv.Normal(0, 1), fv.Normal(200, 1)], [0.9, 0.1]), 3, "crps")
    assert scored(fv.from_scipy(modes), 3, "crps") == close(expected, 1e-8)


def test_cases_with_parameters_of_their_own():
    forecast = fv.from_scipy(stats.geninvgauss, p=[2.3, np.nan, 1], b=1.5)
    expected = [mass_above(stats.geninvgauss(2.3, 1.5), 60), np.nan, 0]
    assert forecast.exceedance([60, 60, 1e6]).probability.values == pytest.approx(
        expected, rel=1e-8, abs=0, nan_ok=True
    )


def test_far_tails_of_counts():
    k = np.array([3, 40, 500, 5000])
    above = fv.from_scipy(stats.zipf(6.6)).exceedance(k).probability.values
    assert above / (special.zeta(6.6, k) / special.zeta(6.6)) == pytest.approx(1, rel=1e-3)
    loss = scored(fv.from_scipy(stats.skellam(300, 2)), 600, fv.rules.censored_log(below=512))
    assert loss == close(-np.log(stats.skellam(300, 2).pmf(np.arange(512, 900)).sum()), 1e-9)
