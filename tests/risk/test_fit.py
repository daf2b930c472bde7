import numpy as np
import pytest
import statsmodels.api as sm
import xarray as xr
from helpers import close, labelled, refused
from scipy import stats
from scipy.special import expit, softmax
from sklearn.linear_model import Lasso, QuantileRegressor, Ridge

import forecastverify as fv
from forecastverify import risk

RANDOM = np.random.default_rng(1)
SKEWED = RANDOM.gamma(3.0, 2.0, 41)
X = RANDOM.normal(size=(60, 5)) + RANDOM.normal(size=(60, 1))
Y = 4 + X @ [2.0, 0.0, -1.0, 0.0, 0.05] + RANDOM.normal(size=60)


def constant(p):
    return fv.Point(p[0])


def linear(p):
    return fv.Point(p[0] + X[:, : len(p) - 1] @ p[1:])


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e9])
def test_squared_error_finds_the_mean_in_any_units(unit):
    best = risk.fit(constant, [0], unit * SKEWED, "squared_error")
    assert best.params == close([unit * SKEWED.mean()], 1e-6)
    assert best.risk == close(unit**2 * SKEWED.var(), 1e-10)
    assert best.forecast.values == best.params[0]


def test_absolute_error_finds_the_median():
    assert risk.fit(constant, [0], SKEWED, "absolute_error").params == close(
        [np.median(SKEWED)], 1e-7
    )
    assert 2 <= risk.fit(constant, [-5], [1, 2, 6, 9], "absolute_error").params[0] <= 6


@pytest.mark.parametrize(
    "options", [{"start": 0}, {"start": 1}, {"start": 0, "candidates": [1, 7.5]}]
)
def test_zero_one_finds_the_mode(options):
    best = risk.fit(constant, obs=[1, 2, 7.5, 7.5, 7.5, 3, 2], rule="zero_one", **options)
    assert (best.params.tolist(), best.risk) == ([7.5], close(4 / 7))


def test_a_mode_that_was_never_tried_is_not_passed_in_silence():
    with pytest.warns(fv.AccuracyWarning, match="flat"):
        assert not risk.fit(lambda p: fv.Point(2 * p[0]), 0, [1, 2, 3, 3, 3], "zero_one").converged
    obs, weights = np.r_[np.arange(300).repeat(2), 999], [1] * 600 + [50]
    with pytest.warns(fv.AccuracyWarning, match="flat"):
        assert not risk.fit(constant, 0, obs, "zero_one", weights=weights).converged
    assert (
        risk.fit(constant, 0, obs, "zero_one", weights=weights, candidates=[0, 999]).params == 999
    )


def test_log_loss_finds_relative_frequencies():
    obs = np.repeat([0, 1, 2], [2, 3, 5])
    best = risk.fit(lambda p: fv.Categorical(softmax([0, *p])), [0, 0], obs, "log")
    assert best.forecast.probabilities.values == close([0.2, 0.3, 0.5], 1e-6)


def test_a_minimum_on_the_edge_of_the_domain():
    assert risk.fit(lambda p: fv.Binary(p[0]), [0.5], [1, 1], "log").params == close([1], 1e-7)


def test_log_loss_finds_the_maximum_likelihood_estimate():
    shape, _, scale = stats.gamma.fit(SKEWED, floc=0)
    best = risk.fit(lambda p: fv.Gamma(*p), [1, 1], SKEWED, "log")
    assert best.params == close([shape, scale], 1e-5)


def test_ridge_agrees_with_scikit_learn():
    peer = Ridge(alpha=60 * 0.3).fit(X, Y)
    best = risk.fit(linear, np.zeros(6), Y, "squared_error", penalty=risk.ridge(0.3, unpenalised=0))
    assert best.params == close([peer.intercept_, *peer.coef_], abs=1e-6)
    assert best.risk == close(np.mean((peer.predict(X) - Y) ** 2), 1e-6)


def test_lasso_agrees_with_scikit_learn_and_gives_exact_zeros():
    peer = Lasso(alpha=0.5 / 2, tol=1e-12).fit(X, Y)
    best = risk.fit(linear, np.ones(6), Y, "squared_error", penalty=risk.lasso(0.5, unpenalised=0))
    assert best.params == close([peer.intercept_, *peer.coef_], abs=1e-6)
    assert (best.params == 0).sum() == (peer.coef_ == 0).sum() > 0


@pytest.mark.slow
def test_lasso_under_a_loss_with_kinks():
    peer = QuantileRegressor(alpha=0.25).fit(X[:, :2], Y)
    penalty = risk.lasso(0.25, unpenalised=0)
    best = risk.fit(linear, np.ones(3), Y, fv.rules.pinball(0.5), penalty=penalty)
    assert best.params == close([peer.intercept_, *peer.coef_], abs=1e-5)
    assert best.params[2] == 0


@pytest.mark.parametrize("degree", [2, 3])
@pytest.mark.slow
def test_collinear_features_do_not_stop_the_search_early(degree):
    years = np.linspace(1990, 2020, 60)
    obs = Y + ((years - 2005) / 8) ** degree
    powers = np.vander(years, degree + 1)
    best = risk.fit(lambda p: fv.Point(powers @ p), np.zeros(degree + 1), obs, "squared_error")
    assert best.forecast.values.values == close(
        np.polynomial.Polynomial.fit(years, obs, degree)(years), abs=1e-3
    )


def test_logistic_regression():
    peer = sm.Logit(Y > 4, sm.add_constant(X[:, 0])).fit(disp=False)
    best = risk.fit(lambda p: fv.Binary(expit(p[0] + p[1] * X[:, 0])), [0, 0], Y > 4, "log")
    assert best.params == close(peer.params, 1e-4)


def test_weights_are_matched_by_label_and_gaps_skipped():
    obs, weights = labelled([1, 5, np.nan], s=[1, 2, 3]), labelled([9, 3, 1], s=[3, 2, 1])
    assert risk.fit(constant, 0, obs, "squared_error", weights=weights).params == close([4], 1e-6)


def test_a_fit_cannot_gain_by_dropping_hard_cases():
    def vanishing(p):
        return fv.Point([p[0], p[0] if p[0] > 3 else np.nan])

    assert risk.fit(vanishing, [9], [0, 10], "squared_error").params == close([5], 1e-6)
    with refused("NaN at the start"):
        risk.fit(vanishing, [1], [5, 10], "squared_error")


@pytest.mark.parametrize(
    ("build", "obs", "rule", "options", "reason"),
    [
        (constant, SKEWED, "squared_error", {"max_evaluations": 3}, "ran out"),
        (
            lambda p: fv.Binary(expit(p[0] * np.array([-1, 1]))),
            [0, 1],
            "log",
            {},
            "run off|falling",
        ),
        (lambda p: fv.Normal(0, np.exp(p[0])), [0, 0], "log", {}, "no lower bound"),
        (lambda p: fv.Point(10 * p[0]), [10, 25, 25], "zero_one", {}, "flat"),
        (lambda p: fv.Point(0), [1, 2], "crps", {}, "flat"),
        (lambda p: fv.Binary(X[:, 0] > p[0]), Y > 4, "zero_one", {}, "flat"),
    ],
)
@pytest.mark.slow
def test_failure_to_converge_is_reported(build, obs, rule, options, reason):
    with pytest.warns(fv.AccuracyWarning, match=reason):
        assert not risk.fit(build, [1.0], obs, rule, **options).converged


def test_bad_input():
    with refused("risk at start"):
        risk.fit(lambda p: fv.Uniform(0, p[0]), [1], [2.0], "log")
    with refused("no case has"):
        risk.fit(constant, [0], [np.nan], "crps")
    with refused("start=.*nan"):
        risk.fit(constant, [np.nan], [1.0], "crps")
    with refused("unpenalised=3"):
        risk.fit(constant, [0], [1.0], "crps", penalty=risk.ridge(1, unpenalised=3))
    with refused("strength -1"):
        risk.lasso(-1)
    with refused("result of build"):
        risk.fit(lambda p: p, [0], [1.0], "crps")


@pytest.mark.parametrize(("lower", "rule"), [(None, "crps"), (0.0, "log")])
def test_emos_recovers_its_coefficients(lower, rule):
    random = np.random.default_rng(0)
    spread = random.uniform(0.2, 2, (4000, 1))
    members = random.normal(0, 2, (4000, 1)) + spread * random.normal(size=(4000, 8))
    obs = random.normal(1 + 0.8 * members.mean(1), np.sqrt(0.5 + 1.5 * members.var(1))).clip(lower)
    ensemble = fv.Ensemble(members)
    model = risk.emos(ensemble, obs, rule, lower=lower)
    assert model.params == close([1, 0.8, 0.5, 1.5], abs=0.1)
    assert float(fv.score(model(ensemble), obs, rule, dim=...)) == close(model.risk)


def test_emos_matches_labels_and_minds_units():
    members = labelled(time=range(30), member=range(4)).assign_attrs(units="K")
    obs = members.mean("member") + labelled(seed=1, time=range(30))
    model = risk.emos(fv.Ensemble(members), obs)
    assert risk.emos(fv.Ensemble(members), obs[::-1]).params == close(model.params)
    with refused("degC"):
        model(fv.Ensemble(members.assign_attrs(units="degC")))
    with refused("beyond lower=0"):
        risk.emos(fv.Ensemble(members), obs, lower=0)
    with refused("only 0 complete"):
        risk.emos(fv.Ensemble(members), xr.full_like(obs, np.nan))
