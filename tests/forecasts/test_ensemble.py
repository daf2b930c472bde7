import warnings
from itertools import product

import numpy as np
import pytest
from helpers import close, crps_by_definition, labelled, refused, scored
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import forecastverify as fv

with warnings.catch_warnings(action="ignore"):
    import properscoring

VALUES = st.floats(-1e3, 1e3, width=32) | st.sampled_from([0.0, 1.0])


@st.composite
def ensembles(draw):
    n, m = draw(st.integers(1, 40)), draw(st.integers(1, 30))
    members = draw(arrays(draw(st.sampled_from(["f4", "f8"])), (n, m), elements=VALUES))
    members[draw(arrays(bool, (n, m)))] = np.nan
    return members, draw(arrays(float, n, elements=VALUES))


@given(ensembles())
def test_crps_agrees_with_properscoring(case):
    members, y = case
    with warnings.catch_warnings(action="ignore"):
        expected = properscoring.crps_ensemble(y, members.astype(float))
    assert scored(fv.Ensemble(members), y, "crps") == close(expected, 1e-10, 1e-10)


@given(ensembles(), st.data())
def test_weighted_crps_agrees_with_properscoring(case, data):
    members, y = np.nan_to_num(case[0]), case[1]
    weights = data.draw(arrays(float, members.shape, elements=st.floats(0.01, 10)))
    with warnings.catch_warnings(action="ignore"):
        expected = properscoring.crps_ensemble(y, members.astype(float), weights=weights)
    assert scored(fv.Ensemble(members, weights=weights), y, "crps") == close(expected, 1e-10, 1e-10)


@pytest.mark.parametrize(
    "rule", ["crps", "squared_error", "absolute_error", "zero_one", fv.rules.pinball(0.3)]
)
def test_whole_weights_are_repeated_members(rule):
    y = np.array([-3, 0.5, 2, 2.5, 9])
    weighted = fv.Ensemble([4, np.nan, 2, -1, 7], weights=[1, 5, 3, 2, 0])
    assert scored(weighted, y, rule) == close(scored(fv.Ensemble([4, 2, 2, 2, -1, -1]), y, rule))


@pytest.mark.parametrize("weights", [None, [1, 2, 5]])
def test_fair_scores_are_unbiased(weights):
    values, chances, y = np.array([0.0, 1.0, 4.0]), np.array([0.2, 0.5, 0.3]), 1.5
    draws = np.array(list(product(range(3), repeat=3)))
    forecast, likelihood = (
        fv.Ensemble(values[draws], weights=weights, fair=True),
        chances[draws].prod(1),
    )
    assert scored(forecast, y, "crps") @ likelihood == close(
        crps_by_definition(values, y, weights=chances)
    )
    for rule in ("brier", "rps", "crps"):
        assert scored(forecast.exceedance(1), 1, rule) @ likelihood == close(0.2**2)


@pytest.mark.parametrize("weights", [None, [1, 2]])
def test_missing_members(weights):
    members = [[1, 3], [1, np.nan], [np.nan, np.nan]]

    def present(rule, **options):
        forecast = fv.Ensemble(members, weights=weights, **options)
        return fv.score(forecast, 2, rule).notnull().values.tolist()

    for rule in ("crps", "absolute_error", "zero_one"):
        assert present(rule) == [True, True, False]
        assert present(rule, missing="propagate") == [True, False, False]
    assert present("crps", fair=True) == [True, False, False]
    assert present("squared_error", fair=True) == [True, True, False]


@pytest.mark.parametrize("unit", [1e-7, 1e7])
def test_crps_scales_with_the_units(unit):
    members, y = labelled(case=range(50), member=range(9)), labelled(case=range(50), seed=1)
    plain = scored(fv.Ensemble(members), y, "crps")
    assert scored(fv.Ensemble(members * unit), y * unit, "crps") == close(plain * unit, 1e-13)


def test_primitives_agree_with_numpy():
    members = labelled(case=range(6), member=range(10))
    forecast, levels = fv.Ensemble(members), [0, 0.1, 0.25, 0.5, 0.7, 1]
    expected = np.quantile(members, levels, axis=1, method="averaged_inverted_cdf").T
    assert forecast.quantile(levels).values == close(expected)
    assert forecast.std().values == close(members.std("member"))
    assert forecast.cdf(0.2).values == close((members <= 0.2).mean("member"))
    assert forecast.expect(np.cos).values == close(np.cos(members).mean("member"))
    pairs = abs(members - members.rename(member="other"))
    assert forecast.abs_spread().values == close(pairs.mean(["member", "other"]))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("threshold", [0.1, np.float32(0.1)])
def test_members_on_a_threshold_fall_with_the_observation(dtype, threshold):
    forecast = fv.Ensemble(np.full(3, 0.1, dtype))
    assert forecast.exceedance(threshold).probability == 1
    assert forecast.exceedance(threshold, inclusive=False).probability == 0
    assert scored(forecast, threshold, "zero_one") == 0


def test_member_weights_are_matched_by_label():
    forecast = fv.Ensemble(labelled([0, 1], member=["a", "b"]), weights={"b": 3, "a": 1})
    assert forecast.mean() == 0.75


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, -1]}, "-1.0 at member=1"),
        ({"weights": [1, np.nan]}, "nan"),
        ({"weights": [1, 1, 1]}, "length 2 .* 3"),
        ({"weights": [[1, 1], [0, 0]]}, "positive weight.*case=1"),
        ({"weights": labelled([1] * 2, member=[0, 1], x=[0])}, "'x'"),
        ({"missing": "drop"}, "'drop'"),
        ({"fair": "no"}, "'no'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with refused(message):
        fv.Ensemble([[1, 2], [3, 4]], **options)


def test_infinite_members_are_refused_and_located_in_a_large_array():
    members = np.zeros((9000, 10))
    members[8765, 4] = np.inf
    with refused("inf at case=8765, member=4"):
        fv.Ensemble(members)


def test_members_on_a_threshold_do_not_split_equal_probabilities():
    members = np.random.default_rng(0).integers(0, 3, (500, 10))
    assert (fv.Ensemble(members).exceedance(1).probability == (members >= 1).mean(1)).all()
