import numpy as np
import pytest
from examples import AMOUNTS, EXAMPLES, MEMBERS
from helpers import close, crps_by_definition, labelled, refused, scored
from scipy import stats

import forecastverify as fv


def by_primitives(f, y):
    return f.abs_error(y) - f.abs_spread() / 2


def median_pinball(x, y):
    return abs(x[:, 0] - y) / 2


@pytest.mark.parametrize(
    ("example", "function", "options", "builtin"),
    [
        ("binary", lambda p, y: (p - y) ** 2, {"kind": "binary"}, "brier"),
        ("binary", lambda p, y: -p[np.arange(len(y)), y], {"kind": "categorical"}, "linear"),
        ("named", lambda p, y: -np.log(p[np.arange(len(y)), y]), {"kind": "categorical"}, "log"),
        ("numbered", lambda f, y: -f.logpdf(y), {"kind": "counts"}, "log"),
        ("mixture", by_primitives, {"kind": "distribution"}, "crps"),
        ("ensemble", by_primitives, {"kind": "distribution"}, "crps"),
        ("weighted", by_primitives, {"kind": "distribution"}, "crps"),
        (
            "gamma",
            lambda f, y: f.expect(lambda x: x - y) ** 2,
            {"kind": "distribution"},
            "squared_error",
        ),
        (
            "ensemble",
            lambda x, y: crps_by_definition(x, y, fair=True),
            {"kind": "ensemble"},
            "crps",
        ),
        ("quantiles", lambda x, y: abs(x[:, 1] - y), {"kind": "quantiles"}, "absolute_error"),
        (
            "gamma",
            median_pinball,
            {"kind": "quantiles", "levels": [0.5, 0.1]},
            fv.rules.pinball(0.5),
        ),
        ("point", lambda x, y: abs(x - y), {"kind": "point"}, "crps"),
        ("gamma", lambda x, y: abs(x - y), {"kind": "point", "target": "median"}, "absolute_error"),
        (
            "normal",
            lambda f, y: f.logpdf(y),
            {"kind": "distribution", "higher_is_better": True},
            "log",
        ),
    ],
)
def test_users_rules_equal_the_built_in_ones(example, function, options, builtin):
    forecast, obs = EXAMPLES[example]
    rule = fv.scoring_rule(function, **options)
    assert scored(forecast, obs, rule) == close(scored(forecast, obs, builtin), 1e-8)


def test_an_expectile_as_the_target():
    rule = fv.scoring_rule(lambda x, y: x, kind="point", target=("expectile", 0.9))
    assert scored(fv.Ensemble([1, 2, 7]), 0, rule) == close(stats.expectile([1, 2, 7], 0.9), 1e-9)


def test_the_function_sees_only_complete_cases_and_cannot_harm_the_data():
    @fv.scoring_rule(kind="ensemble")
    def count(members, y):
        """How many members there are."""
        assert np.isfinite(members).all()
        assert np.isfinite(y).all()
        members[:] = 0
        return np.full(len(y), members.shape[1])

    members = np.array([[1, 2, 3], [1, np.nan, 3], [np.nan] * 3, [1, 2, 3]])
    scores = fv.score(fv.Ensemble(members), [0, 0, 0, np.nan], count)
    assert scores.values == close([3, 2, np.nan, np.nan])
    assert members[0, 0] == 1
    assert (scores.name, count.__doc__) == ("count", "How many members there are.")
    assert count(np.ones((1, 4)), np.ones(1)) == 4


def test_a_whole_sample_metric():
    rmse = fv.scoring_rule(
        lambda x, y: np.sqrt(np.mean((x - y) ** 2)), kind="point", per_case=False
    )
    points = MEMBERS.rename(member="model")
    expected = np.sqrt(((points - AMOUNTS) ** 2).mean("time")).transpose("site", "model")
    for data in (points, points.chunk(2)):
        assert scored(fv.Point(data), AMOUNTS, rmse, dim="time") == close(expected)
    assert scored(fv.Point(0), [3, 4, np.nan], rmse, dim=...) == close(12.5**0.5)
    assert np.isnan(scored(fv.Point(0), [3, np.nan], rmse, dim=..., skipna=False))
    with refused("whole sample.*dim="):
        fv.score(fv.Point(points), AMOUNTS, rmse)
    with refused("cannot use weights"):
        fv.score(fv.Point(0), [1], rmse, dim=..., weights=[1])
    with refused("whole sample"):
        fv.expected_score(fv.Point(0), fv.Normal(0, 1), rmse)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda p, y: y * np.log(p), "NaN for 1 complete case"),
        (lambda p, y: np.mean(p - y), r"shape \(\) for 2 cases.*per_case=False"),
        (lambda p, y: p[:, None] - y, r"shape \(2, 2\)"),
        (lambda p, y: None, "returned None"),
        (lambda p, y: 1 if p > 0.5 else 0, "raised ValueError.*arrays of many cases"),
    ],
)
def test_a_function_that_fails_is_an_error(function, message):
    with refused(message):
        fv.score(fv.Binary([0.0, 0.5]), [0, 1], fv.scoring_rule(function, kind="binary"))


@pytest.mark.parametrize(
    ("options", "forecast", "message"),
    [
        ({"kind": "density"}, None, "'density' is not an option"),
        ({"kind": "binary", "levels": [0.5]}, None, "belongs to kind='quantiles'"),
        ({"kind": "point", "target": ("quantile", 90)}, None, "between 0 and 1"),
        ({"kind": "categorical", "n_categories": 1}, None, "at least 2"),
        ({"kind": "categorical", "n_categories": 3}, fv.Binary(0.5), "for 3 categories.* has 2"),
        (
            {"kind": "ensemble"},
            fv.Ensemble([1, 2], weights=[1, 2]),
            "cannot see the members' weights",
        ),
        ({"kind": "point"}, fv.Normal(0, 1), "takes forecasts of kind 'point'"),
    ],
)
def test_misdeclared_rules_are_refused(options, forecast, message):
    with refused(message):
        fv.score(forecast, 1, fv.scoring_rule(lambda f, y: y, **options))


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("CRPS", "Did you mean 'crps'"),
        ("pinball", r"rules.pinball\(...\)"),
        (fv.rules.pinball, "has options"),
        (lambda f, y: y, "scoring_rule"),
        (["crps"], "one rule"),
        ("log", r"'crps'.*\.smooth\(\)"),
        ("brier", r"\.exceedance\("),
    ],
)
def test_rules_that_cannot_be_used_say_what_would_work(rule, message):
    with refused(message):
        fv.score(fv.Ensemble(labelled(member=[0, 1])), 0, rule)
