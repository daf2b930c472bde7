"""Rules with thresholds, bins, regions and transformations."""

from itertools import product

import numpy as np
import pytest
from examples import AMOUNTS, MEMBERS
from helpers import close, labelled, nothing_computes, refused, scored
from scipy import integrate, stats

import forecastverify as fv
from forecastverify import rules

Y = np.array([-1.0, 0.0, 1.0, 2.0, 3.5, 9.0])
BY_SITE = labelled([1.5, 0.2, 0.8], site=["c", "a", "b"])


@pytest.mark.parametrize("inclusive", [True, False])
def test_threshold_brier_of_counts_on_the_threshold(inclusive):
    chance = stats.poisson.sf(2 - inclusive, 3)
    expected = (chance - (Y >= 2 if inclusive else Y > 2)) ** 2
    assert scored(fv.Poisson(3), Y, rules.threshold_brier(2, inclusive)) == close(expected)


@pytest.mark.parametrize("types", list(product(["f4", "f8"], repeat=3)))
@pytest.mark.parametrize("value", [0.1, 0.7])
def test_members_and_observation_fall_on_the_same_side(types, value):
    members, obs, threshold = (
        np.full(size, value, t) for size, t in zip([3, (), ()], types, strict=True)
    )
    for rule in (
        rules.threshold_brier(threshold),
        rules.threshold_brier(threshold, False),
        rules.binned_rps(threshold[None]),
    ):
        assert scored(fv.Ensemble(members), obs, rule) == 0


@pytest.mark.parametrize(
    "make",
    [
        rules.threshold_brier,
        rules.censored_log,
        lambda t: rules.threshold_weighted("crps", below=t),
        lambda t: rules.transformed(rules.threshold_brier(t), np.exp),
    ],
)
def test_thresholds_may_vary_by_place(make):
    forecast = fv.Normal(MEMBERS.mean("member"), 1)
    with nothing_computes():
        scores = fv.score(forecast, AMOUNTS, make(BY_SITE.where(BY_SITE < 1).chunk(2)))
    assert scores.sel(site="c").isnull().all()
    for site in "ab":
        alone = scored(
            forecast.sel(site=site), AMOUNTS.sel(site=site), make(float(BY_SITE.sel(site=site)))
        )
        assert scores.sel(site=site).values == close(alone)
    expected = fv.expected_score(fv.Normal(0 * BY_SITE, 1), fv.Normal(1, 1), make(BY_SITE))
    assert float(expected.sel(site="a")) == close(
        fv.expected_score(fv.Normal(0, 1), fv.Normal(1, 1), make(0.2))
    )


@pytest.mark.parametrize("fair", [False, True])
def test_binned_rps_sums_brier_scores_and_takes_edges_by_place(fair):
    forecast = fv.Ensemble(MEMBERS, fair=fair)
    each = fv.score(forecast, AMOUNTS, rules.threshold_brier([0.3, 1.0]))
    assert each.threshold.values.tolist() == [0.3, 1.0]
    assert scored(forecast, AMOUNTS, rules.binned_rps([-np.inf, 0.3, 1.0, np.inf])) == close(
        each.sum("threshold", skipna=False)
    )
    terciles = AMOUNTS.quantile([1 / 3, 2 / 3], "time")
    parts = [scored(forecast, AMOUNTS, rules.threshold_brier(edge)) for edge in terciles]
    assert scored(forecast, AMOUNTS, rules.binned_rps(terciles)) == close(sum(parts))


def weighted_crps(cdf, y, lower, upper, weight=lambda x: 1.0):
    points = np.clip([y, *range(30)], lower, upper)
    return integrate.quad(
        lambda x: (cdf(x) - (y <= x)) ** 2 * weight(x), lower, upper, points=points, limit=200
    )[0]


CDFS = [
    (fv.Normal(2, 1), stats.norm(2, 1).cdf),
    (fv.Gamma(2, 1), stats.gamma(2).cdf),
    (fv.Poisson(2), stats.poisson(2).cdf),
    (fv.Ensemble([0, 2, 2, 5]), stats.ecdf([0, 2, 2, 5]).cdf.evaluate),
    (fv.Point(2), lambda x: float(x >= 2)),
    (
        fv.Mixture([fv.Point(0), fv.Gamma(2, 1)]),
        lambda x: (float(x >= 0) + stats.gamma.cdf(x, 2)) / 2,
    ),
]


@pytest.mark.parametrize(("forecast", "cdf"), CDFS)
def test_weighted_and_transformed_crps_are_weighted_integrals(forecast, cdf):
    for above, below in [(1.5, None), (0.5, 3)]:
        expected = [weighted_crps(cdf, y, above, below or 40) for y in Y[::2]]
        assert scored(forecast, Y[::2], rules.threshold_weighted("crps", above, below)) == close(
            expected, 1e-8, 1e-13
        )
    expected = [weighted_crps(cdf, y, -9, 40, lambda x: (1 + x * x) ** -0.5) for y in Y[::2]]
    for sign in (1, -1):
        rule = rules.transformed("crps", lambda x, sign=sign: sign * np.arcsinh(x))
        assert scored(forecast, Y[::2], rule) == close(expected, 1e-8)


def test_a_log_normal_on_the_log_scale_is_normal():
    y = np.array([0.2, 3.0])
    for rule in (
        "crps",
        "scaled_crps",
        "dawid_sebastiani",
        rules.interval(0.5),
        rules.threshold_brier(0.1),
    ):
        expected = scored(fv.Normal(1, 0.5), np.log(y), rule)
        assert scored(fv.LogNormal(1, 0.5), y, rules.transformed(rule, np.log)) == close(
            expected, 1e-9
        )


def test_wis_on_the_log_scale():
    values, levels = np.array([0, 9, 99]), [0.1, 0.5, 0.9]
    expected = scored(fv.Quantiles(np.log1p(values), levels=levels), np.log1p(30), "wis")
    assert scored(
        fv.Quantiles(values, levels=levels), 30, rules.transformed("wis", np.log1p)
    ) == close(expected)


def test_censored_log():
    normal, poisson = stats.norm(1, 2), stats.poisson(2)
    inside = (Y > 0) & (Y < 3.5)
    expected = np.where(inside, normal.pdf(Y), normal.cdf(0) + normal.sf(3.5))
    assert scored(fv.Normal(1, 2), Y, rules.censored_log(0, 3.5)) == close(-np.log(expected))
    assert scored(fv.Poisson(2), [1, 2, 7], rules.censored_log(below=2)) == close(
        -np.log([poisson.pmf(1), poisson.sf(1), poisson.sf(1)])
    )
    assert scored(fv.Normal(50, 1), 0, rules.censored_log(above=0)) == close(
        -stats.norm.logcdf(-50)
    )


def test_interval_and_scaled_rules():
    lower, upper = stats.norm.interval(0.9, 2, 1)
    expected = upper - lower + 20 * (np.maximum(lower - Y, 0) + np.maximum(Y - upper, 0))
    for forecast in (fv.Normal(2, 1), fv.Quantiles({0.05: lower, 0.95: upper})):
        assert scored(forecast, Y, rules.interval(0.9)) == close(expected)
    spread = 6 / np.sqrt(np.pi)
    expected = stats.foldnorm(abs(Y) / 3, scale=3).mean() / spread + np.log(spread) / 2
    assert scored(fv.Normal(0, 3), Y, "scaled_crps") == close(expected)
    assert scored(fv.Ensemble([1, 1]), [1, 2], "dawid_sebastiani") == close([-np.inf, np.inf])


@pytest.mark.parametrize(
    ("forecast", "make", "message"),
    [
        (fv.Normal(0, 1), lambda: rules.interval(90), "fraction"),
        (fv.Normal(0, 1), lambda: rules.threshold_weighted("crps"), "above=, below="),
        (fv.Normal(0, 1), lambda: rules.censored_log(above=3, below=1), "less than"),
        (fv.Normal(0, 1), lambda: rules.threshold_weighted("brier", 0), "Cannot wrap"),
        (fv.Normal(0, 1), lambda: rules.binned_rps([2, 1]), "not decrease"),
        (fv.Normal(0, 1), lambda: rules.binned_rps(BY_SITE), "exactly one dimension"),
        (fv.Normal(0, 1), lambda: rules.threshold_brier(BY_SITE[:2]), "not in the options"),
        (fv.Normal(0, 1), lambda: rules.threshold_brier(BY_SITE.rename(site="place")), "Each side"),
        (
            fv.Normal(0, 1),
            lambda: rules.threshold_brier(BY_SITE.assign_attrs(units="degC")),
            "units differ",
        ),
        (fv.Normal(0, 1), lambda: rules.transformed("log", np.exp), "reads the density"),
        (fv.Normal(0, 1), lambda: rules.transformed("crps", np.square), "monotone"),
        (fv.Normal(0, 1), lambda: rules.transformed("crps", np.log), "censor the forecast"),
        (fv.Ensemble([0, 1]), lambda: rules.transformed("crps", np.log), "gave -inf at 0.0"),
        (fv.Ensemble([0, 1]), lambda: rules.transformed("crps", np.sum), "elementwise"),
        (fv.Quantiles({0.9: 1}), lambda: rules.transformed("wis", np.negative), "never decreases"),
    ],
)
def test_bad_input_is_refused(forecast, make, message):
    with refused(message):
        fv.score(forecast, AMOUNTS, make())
