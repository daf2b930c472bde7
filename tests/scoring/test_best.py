import numpy as np
import pytest
from helpers import close, labelled, refused
from scipy import optimize, special, stats

import forecastverify as fv

SKEWED = fv.Gamma(3, 1)
CLASSES = fv.Categorical({"a": 0.7, "b": 0.2, "c": 0.1})


@pytest.mark.parametrize("rule", ["log", "crps", "quadratic"])
def test_a_proper_rule_finds_the_truth_from_afar(rule):
    best = fv.best_forecast(rule, SKEWED, family=fv.Gamma(20, 5))
    assert [float(best.shape), float(best.scale)] == close([3, 1], 1e-5)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_log_score_matches_moments_and_mean_logarithms(unit):
    best = fv.best_forecast("log", fv.Gamma(3, unit), family=fv.Normal)
    assert [float(best.loc), float(best.scale)] == close([3 * unit, 3**0.5 * unit], 1e-6)
    truth = fv.Mixture([fv.Gamma(2, unit), fv.Gamma(9, unit)])
    gap = np.log(5.5) - (special.digamma(2) + special.digamma(9)) / 2
    shape = optimize.brentq(lambda a: np.log(a) - special.digamma(a) - gap, 0.1, 100)
    assert float(fv.best_forecast("log", truth, family=fv.Gamma).shape) == close(shape, 1e-5)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("squared_error", 3),
        ("absolute_error", stats.gamma.median(3)),
        ("crps", stats.gamma.median(3)),
        (fv.rules.pinball(0.83), stats.gamma.ppf(0.83, 3)),
    ],
)
def test_point_losses_find_their_functional(rule, expected):
    assert float(fv.best_forecast(rule, SKEWED, family=fv.Point).values) == close(expected, 1e-6)


def test_relative_error_finds_the_median_weighted_by_the_reciprocal():
    rule = fv.scoring_rule(lambda x, y: abs(x - y) / y, kind="point")
    assert float(fv.best_forecast(rule, SKEWED).values) == close(stats.gamma.median(2), 1e-6)


@pytest.mark.parametrize(
    ("truth", "family", "parameter", "expected"),
    [
        (fv.NegativeBinomial(2, 3), fv.Poisson, "mu", 3),
        (fv.Binomial(4, 0.5), fv.Binomial(10, 0.9), "p", 0.2),
        (fv.Gamma(3, 1e6), fv.LogNormal, "meanlog", special.digamma(3) + np.log(1e6)),
        (fv.Normal(5, 2), fv.Normal(0, 0), "scale", 2),
    ],
)
@pytest.mark.slow
def test_maximum_likelihood_in_other_families(truth, family, parameter, expected):
    assert float(getattr(fv.best_forecast("log", truth, family=family), parameter)) == close(
        expected, 1e-6
    )


def test_a_flat_loss_finds_the_mode():
    assert fv.best_forecast("zero_one", fv.Ensemble([1, 2, 3, 9, 9]), family=fv.Point).values == 9


def test_quantiles():
    best = fv.best_forecast("wis", SKEWED, family=fv.Quantiles({0.1: 0, 0.9: 0}))
    assert best.values.values == close(stats.gamma.ppf([0.1, 0.9], 3), 1e-6)
    wrong = fv.scoring_rule(lambda x, y: abs(x[:, 0] - y), kind="quantiles", levels=[0.9])
    best = fv.best_forecast(wrong, SKEWED, family=fv.Quantiles)
    assert best.values.values == close([stats.gamma.median(3)], 1e-6)


def test_improper_rules_for_probabilities():
    weighted = fv.scoring_rule(
        lambda q, y: np.where(y, -3 * np.log(q), -np.log1p(-q)), kind="binary"
    )
    p = labelled([0.05, np.nan, 0.25], x=[3, 1, 2])
    best = fv.best_forecast(weighted, fv.Binary(p)).probability
    assert best.values == close(3 * p / (1 + 2 * p), 1e-6)
    assert best.x.identical(p.x)

    @fv.scoring_rule(kind="categorical")
    def smoothed(q, y):
        return -0.7 * np.log(q[np.arange(len(y)), y]) - 0.3 * np.log(q).mean(1)

    assert fv.best_forecast(smoothed, CLASSES).probabilities.values == close(
        [0.59, 0.24, 0.17], 1e-6
    )
    assert fv.best_forecast("linear", CLASSES).pdf("a") == 1


@pytest.mark.slow
def test_the_linear_score_wants_a_spike_at_the_mode():
    best = fv.best_forecast("linear", SKEWED, family=fv.Normal)
    assert float(best.loc) == close(2, 1e-3)
    assert best.scale < 1e-3


def test_the_truth_is_preferred_on_a_tie():
    assert fv.best_forecast("zero_one", CLASSES).probabilities.values == close([0.7, 0.2, 0.1])
    mixture = fv.Mixture([fv.Normal(0, 1), fv.Normal(4, 1)], [0.8, 0.2])
    assert repr(fv.best_forecast("squared_error", mixture)) == repr(mixture)


@pytest.mark.parametrize(
    ("rule", "truth", "family", "message"),
    [
        ("log", fv.Normal(0, 1), fv.Gamma, "infinite expected loss"),
        ("crps", fv.Ensemble([1, 2]), None, "Pass family="),
        ("crps", SKEWED, "normal", "Pass family="),
        ("crps", SKEWED, fv.Mixture, "start from"),
        ("crps", SKEWED, fv.Normal([0, 1], 1), "one case"),
        ("wis", SKEWED, None, "which levels"),
        ("log", SKEWED, fv.Point, "kind 'point'"),
        ("log", fv.Normal(np.nan, 1), None, "missing"),
    ],
)
def test_searches_that_cannot_be_run_are_refused(rule, truth, family, message):
    with refused(message):
        fv.best_forecast(rule, truth, family=family)


@pytest.mark.slow
@pytest.mark.parametrize("bounded", ["censor", "truncate"])
def test_a_bounded_family_finds_its_own_member(bounded):
    truth, start = (getattr(fv.Normal(*pair), bounded)(lower=0) for pair in [(1, 2), (6, 0.5)])
    best = fv.best_forecast("log", truth, family=start)
    assert (type(best), float(best.lower), float(best.upper)) == (type(truth), 0, np.inf)
    found = best.distribution
    assert [float(found.loc), float(found.scale)] == close([1, 2], 1e-5)


@pytest.mark.slow
def test_the_best_tobit_model_is_that_of_maximum_likelihood():
    from scipy import optimize

    def risk(x):
        wet = stats.gamma(2).expect(lambda y: -stats.norm.logpdf(y, *x), ub=60)
        return 0.6 * wet - 0.4 * stats.norm.logcdf(0, *x)

    rain = fv.Mixture([fv.Point(0), fv.Gamma(2, 1)], [0.4, 0.6])
    best = fv.best_forecast("log", rain, family=fv.Normal(0, 1).censor(lower=0)).distribution
    wanted = optimize.minimize(risk, [0.5, 2], tol=1e-9).x
    assert [float(best.loc), float(best.scale)] == close(wanted, 1e-4)
    assert repr(fv.best_forecast("log", rain)) == repr(rain)
    with refused("point mass at 0 and the family has none"):
        fv.best_forecast("log", rain, family=fv.Normal)


@pytest.mark.slow
def test_families_on_an_interval():
    best = fv.best_forecast("crps", fv.Beta(2, 5), family=fv.Beta(1, 1))
    assert [float(best.a), float(best.b)] == close([2, 5], 1e-4)
    best = fv.best_forecast("log", fv.Beta(2, 5), family=fv.Uniform)
    assert [float(best.lower), float(best.upper)] == close([0, 1], abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "rule", "rel"), [(fv.Normal, "crps", 1e-3), (fv.Logistic, "log", 1e-5)]
)
def test_a_truncated_family_that_runs_off_stops_near_its_limit(family, rule, rel):
    """Ever further into the tail, the truncated law becomes an exponential one."""
    truth = fv.Gamma(0.5, 1)
    with pytest.warns(fv.AccuracyWarning, match="still falling"):
        best = fv.best_forecast(rule, truth, family=family(0, 1).truncate(lower=0))
    limit = optimize.minimize_scalar(
        lambda scale: float(fv.expected_score(fv.Gamma(1, scale), truth, rule)), bounds=(0.1, 2)
    )
    assert fv.expected_score(best, truth, rule) == close(limit.fun, rel)


@pytest.mark.slow
def test_the_best_point_under_a_window_may_lie_between_members():
    rule = fv.scoring_rule(lambda x, y: 1.0 * (abs(x - y) > 0.5), kind="point")
    truth = fv.Ensemble([0, 2, 4, 6, 8.1, 8.9, 12, 15])
    assert fv.expected_score(fv.best_forecast(rule, truth), truth, rule) == 0.75
