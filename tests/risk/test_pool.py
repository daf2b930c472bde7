import numpy as np
import pytest
from helpers import close, crps_by_definition, labelled, refused, scored
from scipy import optimize, stats

import forecastverify as fv
from forecastverify import risk


@pytest.mark.slow
def test_distributions_get_the_weights_of_greatest_likelihood():
    obs = np.random.default_rng(0).normal([0] * 30 + [3] * 10)
    forecasts = {"low": fv.Normal(0, 1), "high": fv.Logistic(3, 1), "far": fv.Normal(40, 1)}
    low, high = stats.norm.pdf(obs), stats.logistic.pdf(obs, 3)
    best = optimize.brentq(lambda w: np.sum((low - high) / (w * low + (1 - w) * high)), 0.1, 0.99)
    pool = risk.fit_pool(forecasts, obs, "log")
    assert list(pool.weights.values()) == close([best, 1 - best, 0], abs=1e-6)
    assert scored(pool(dict(reversed(forecasts.items()))), obs, "log", dim=...) == close(pool.risk)


def test_counts_against_direct_sums():
    forecasts = {"a": fv.Poisson([2, 30, np.nan]), "b": fv.Binomial(9, 0.5)}
    pool = fv.from_dataset(risk.linear_pool(forecasts, [0.25, 0.75]).to_dataset())
    k, obs = np.arange(120)[:, None], np.array([1, 12, 3])
    mass = 0.25 * stats.poisson.pmf(k, [2, 30, np.nan]) + 0.75 * stats.binom.pmf(k, 9, 0.5)
    assert pool.kind == "counts"
    assert scored(pool, obs, "log") == close(-np.log(mass[obs, [0, 1, 2]]))
    assert scored(pool, obs, "crps") == close(((mass.cumsum(0) - (k >= obs)) ** 2).sum(0), 1e-9)
    assert scored(pool, obs, "quadratic") == close(
        (mass**2).sum(0) - 2 * mass[obs, [0, 1, 2]], 1e-9
    )
    assert pool.isel(case=[0, 1]).quantile(0.8).values == close((mass.cumsum(0) < 0.8).sum(0)[:2])


def test_an_ensemble_keeps_its_share_whatever_its_size():
    small = labelled([[0, np.nan], [np.nan, np.nan]], s=[1, 2], member=[0, 1])
    large = labelled([[7, 8, 9], [1, 2, 6]], s=[2, 1], run=[0, 1, 2])
    pool = risk.linear_pool({"a": fv.Ensemble(small), "b": fv.Ensemble(large, "run")})
    expected = crps_by_definition([0, 1, 2, 6], 3.0, weights=np.array([3, 1, 1, 1]))
    assert scored(pool, 3.0, "crps") == close([expected, np.nan])


def test_points_become_members():
    pool = risk.linear_pool({"a": fv.Point([0, 4]), "b": fv.Point(8)}, [0.75, 0.25])
    assert pool.mean().values == close([2, 5])


def test_categories_are_matched_by_label():
    a, b = fv.Categorical({"x": 0.5, "y": 0.5}), fv.Categorical({"y": 1.0, "x": 0.0}, "class")
    assert scored(risk.linear_pool({"a": a, "b": b}), ["x", "y"], "log") == close(
        -np.log([0.25, 0.75])
    )


def test_a_fitted_pool_can_be_cross_validated():
    forecasts = {"no": fv.Binary(np.zeros(8)), "yes": fv.Binary(np.ones(8))}
    table = risk.cross_validate(
        lambda x, y: risk.fit_pool(x, y, "brier"),
        forecasts,
        [0, 1, 1, 1, 0, 0, 1, 1],
        "brier",
        splits=risk.holdout(0.5, shuffle=False),
    )
    assert table.risk.item() == close((0.75**2 + 0.25**2) / 2, 1e-6)


@pytest.mark.parametrize(
    ("other", "weights", "message"),
    [
        (fv.Poisson(1), None, "kind 'ensemble', 'counts'"),
        (fv.Ensemble([1, 2], fair=True), None, "no fair score"),
        (fv.Ensemble([1, 2]), [0.5, 0.7], "sum to 1"),
        (fv.Ensemble([1, 2]), {"a": 0.5, "c": 0.5}, "weights are for"),
    ],
)
def test_bad_input(other, weights, message):
    with refused(message):
        risk.linear_pool({"a": fv.Ensemble([0, 1]), "b": other}, weights)
