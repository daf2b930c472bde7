import numpy as np
import pytest
import xarray as xr
from helpers import close, labelled, load_cases, refused
from scipy import special, stats

import forecastverify as fv

KNOWN = load_cases("expected_loss")


def check_table(forecasts, truth, known):
    rules = list(known["honest"])
    table = fv.expected_score(forecasts, truth, rules)
    assert table.dims == ("model", "rule")
    expected = np.array([[known[model][rule] for rule in rules] for model in table.model.values])
    assert table.shape == (len(known), len(rules))
    assert table.values == close(expected, 1e-10)
    assert fv.divergence(forecasts, truth, rules).values == close(expected - expected[0], abs=1e-10)


def test_known_losses_of_categories():
    case = KNOWN["categorical"]

    def build(row):
        return fv.Categorical(row, categories=case["categories"], ordered=True)

    forecasts = {name: build(row) for name, row in case["forecasts"].items()}
    check_table(forecasts, build(case["truth"]), case["expected_loss"])


def test_known_losses_of_densities():
    forecasts = {
        "honest": fv.Gamma(3, 1),
        "same_mean_and_variance": fv.Normal(3, 3**0.5),
        "too_sharp": fv.Normal(3, 0.6),
        "too_wide": fv.Normal(3, 4),
        "biased": fv.Normal(4.5, 3**0.5),
        "bimodal": fv.Mixture([fv.Normal(1.5, 0.7), fv.Normal(4.5, 0.7)], [0.5, 0.5]),
    }
    check_table(forecasts, fv.Gamma(3, 1), KNOWN["density"]["expected_loss"])


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e9])
def test_normals_of_very_different_widths(unit):
    loc, scale = 0.37 * unit, np.array([1e-4, 0.3, 1, 1e5]) * unit
    forecast, truth, both = fv.Normal(loc, scale), fv.Normal(0, unit), np.hypot(scale, unit)
    expected = {
        "crps": stats.foldnorm(loc / both, scale=both).mean() - scale / np.sqrt(np.pi),
        "linear": -stats.norm.pdf(loc, 0, both),
        "log": np.log(scale * np.sqrt(2 * np.pi)) + (unit**2 + loc**2) / (2 * scale**2),
    }
    for rule, values in expected.items():
        assert fv.expected_score(forecast, truth, rule).values == close(values, 1e-9)


def test_kullback_leibler_divergence_of_gammas():
    a, b = np.array([0.2, 3, 500]), np.array([0.5, 1, 450])
    exact = (a - b) * special.digamma(a) - special.gammaln(a) + special.gammaln(b)
    assert fv.divergence(fv.Gamma(b, 1), fv.Gamma(a, 1), "log").values == close(exact, 1e-9)


def test_ruling_out_a_possible_outcome_costs_infinity_and_an_impossible_one_nothing():
    assert fv.expected_score(fv.Gamma(1e4, 1), fv.Normal(1e4, 100), "log") == np.inf
    assert fv.expected_score(fv.Binary(0), fv.Binary(1e-30), "log") == np.inf
    assert fv.expected_score(fv.Binary(0), fv.Binary(0), "log") == 0


def test_a_pole_of_the_forecast_inside_the_truth():
    loss = fv.expected_score(fv.Gamma(0.9, 1), fv.Normal(0, 1), "linear")
    exact = np.exp(0.25) * special.pbdv(-0.9, 1)[0] / np.sqrt(2 * np.pi)
    assert float(loss) == close(-exact, 1e-9)


def test_discrete_truths_are_means_of_scores():
    draws, forecast = [0.5, 2.0, 2.0, 7.0], fv.Ensemble([1, 2, 4])
    mean = float(fv.score(forecast, draws, "crps", dim=...))
    for truth in (fv.Ensemble(draws), fv.Categorical({0.5: 0.25, 2: 0.5, 7: 0.25})):
        assert float(fv.expected_score(forecast, truth, "crps")) == close(mean)
    assert fv.divergence(fv.Ensemble(draws), fv.Ensemble(draws, fair=True), "crps") == 0


def test_ensembles_points_and_quantiles_under_a_density():
    members, truth = np.array([-1.0, 0.2, 3.0]), fv.Normal(0, 1)
    error = stats.foldnorm(abs(members)).mean()
    spread = abs(members - members[:, None]).mean()
    assert float(fv.expected_score(fv.Ensemble(members), truth, "crps")) == close(
        error.mean() - spread / 2
    )
    assert fv.expected_score(fv.Point(members), truth, "crps").values == close(error)
    levels = np.array([0.1, 0.5, 0.8])
    honest = fv.Quantiles(stats.norm.ppf(levels), levels=levels)
    assert float(fv.expected_score(honest, truth, "wis")) == close(
        2 * stats.norm.pdf(honest.values).mean()
    )
    assert float(fv.divergence(honest, truth, "wis")) == close(0, abs=1e-14)


def test_categories_of_the_truth_are_matched_by_label():
    forecast = fv.Categorical({"a": 0.5, "b": 0.25, "c": 0.25})
    truth = fv.Categorical({"c": 0.4, "a": 0.6}, "class")
    assert float(fv.expected_score(forecast, truth, "linear")) == close(-0.4)
    assert float(fv.divergence(forecast, truth, "brier")) == close(0.1**2 + 0.25**2 + 0.15**2)
    assert float(fv.divergence(fv.Binary(0.5), fv.Categorical([0.3, 0.7]), "brier")) == close(0.04)
    assert float(fv.divergence(fv.Categorical([0.5, 0.5]), fv.Binary(0.7), "brier")) == close(0.08)


def test_a_rounded_or_float32_truth_means_what_it_shows():
    assert float(
        fv.divergence(fv.Categorical([1 / 3] * 3), fv.Categorical([0.33] * 3), "log")
    ) == close(0, abs=1e-15)
    assert fv.expected_score(fv.Point(0.1), fv.Ensemble(np.float32([0.1, 0.2])), "zero_one") == 0.5


def test_counts():
    a, b = np.array([0.01, 3, 5e4]), np.array([1, 2, 5.1e4])
    assert fv.divergence(fv.Poisson(b), fv.Poisson(a), "log").values == close(
        a * np.log(a / b) - a + b, 1e-10
    )
    loss = fv.expected_score(fv.Point(0), fv.NegativeBinomial(0.05, 30), "squared_error")
    assert float(loss) == close(30 + 900 / 0.05 + 900, 1e-10)


def test_labelled_and_missing_cases():
    truth = fv.Normal(labelled([3, np.nan, 1], x=[3, 2, 1]).assign_attrs(units="m"), 1)
    forecasts = {"flat": fv.Point(0), "varying": fv.Point(labelled([1, 2, np.nan], x=[1, 2, 3]))}
    excess = fv.divergence(forecasts, truth, "squared_error").sortby("x")
    assert excess.values == close([[1, np.nan, 9], [0, np.nan, np.nan]], abs=1e-13)
    assert excess.attrs == {"units": "m^2"}
    grid = fv.expected_score(
        fv.Binary(xr.DataArray([0, 1], dims="q")), fv.Binary([0.2]), "brier", broadcast=True
    )
    assert grid.values == close([[0.2], [0.8]])


@pytest.mark.parametrize(
    ("forecast", "truth", "rule", "message"),
    [
        (fv.Normal(0, 1), fv.Quantiles({0.5: 0}), "crps", "whole distribution"),
        (fv.Binary(0.5), fv.Normal(0, 1), "brier", "Categorical or Binary"),
        (fv.Categorical({"a": 1}), fv.Categorical({"b": 1}), "log", "'b', which are not"),
        (fv.Normal(0, 1), fv.Categorical({"a": 1}), "crps", "not numbers"),
        (fv.Normal(0, 1), fv.Binary(0.5), "log", "density of the forecast cannot be compared"),
        ({"a": fv.Normal(0, 1), "b": fv.Binary(0.5)}, fv.Binary(0.5), "log", "'a' cannot be comp"),
        ({"a": fv.Ensemble([1, 2])}, fv.Normal(0, 1), "log", "'a' is of kind 'ensemble'"),
        (fv.Normal(0, 1), fv.Ensemble([1, 2]), "log", "the truth, which is scored too"),
        (fv.Normal(0, 1), fv.Normal(0, 1), ["log", "log"], "distinct names"),
        ({}, fv.Normal(0, 1), "log", "at least one"),
        (fv.Normal(0, 0), fv.Normal(0, 0), "log", "both have an infinite"),
    ],
)
def test_comparisons_without_a_meaning_are_refused(forecast, truth, rule, message):
    with refused(message):
        fv.divergence(forecast, truth, rule)
