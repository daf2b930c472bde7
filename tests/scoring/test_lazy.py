import numpy as np
import pytest
import xarray as xr
from examples import AMOUNTS, EXAMPLES, MEMBERS, fitting_rules
from helpers import labelled, nothing_computes, refused

import forecastverify as fv
from forecastverify._numerics import threads


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.slow
def test_any_chunks_give_the_same_scores_lazily(name):
    forecast, obs = EXAMPLES[name]
    weights = labelled([1, 2, 3], site=["c", "b", "a"])
    # Laziness is the same machinery throughout, so only a few forecasts meet every rule.
    rules = fitting_rules(name)
    for rule in rules if name in ("normal", "ensemble", "named", "vectors") else rules[:1]:
        with nothing_computes():
            lazy = fv.score(
                forecast.chunk(2), obs.chunk(time=3), rule, dim="site", weights=weights.chunk(1)
            )
            assert "lazy" in repr(forecast.chunk(2))
        assert lazy.chunks
        expected = fv.score(forecast, obs, rule, dim="site", weights=weights)
        xr.testing.assert_allclose(lazy, expected, rtol=1e-10)


def test_one_lazy_side_is_enough():
    expected = fv.score(fv.Ensemble(MEMBERS), AMOUNTS, "crps")
    for members, obs in [(MEMBERS.chunk(member=1), AMOUNTS), (MEMBERS, AMOUNTS.chunk(1))]:
        with nothing_computes():
            lazy = fv.score(fv.Ensemble(members), obs, "crps")
        xr.testing.assert_identical(lazy.compute(), expected)


def test_expected_scores_and_users_rules_stay_lazy():
    rule = fv.scoring_rule(lambda f, y: (f.mean() - y) ** 2, kind="distribution")
    with nothing_computes():
        lazy = fv.divergence({"a": fv.Normal(AMOUNTS.chunk(2), 1)}, fv.Normal(0, 1), [rule])
    xr.testing.assert_allclose(lazy.squeeze(drop=True), AMOUNTS**2)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda bad: fv.score(fv.Normal(0, bad), 0, "crps"), "-1.0 at x='c'"),
        (lambda bad: fv.score(fv.Binary(0.5), bad, "brier"), "0 or 1.*x='c'"),
        (lambda bad: fv.score(fv.Categorical([0.5, 0.5]), bad, "log"), "categories.*x='c'"),
        (lambda bad: fv.score(fv.Point(bad), 0, "crps", dim=..., weights=bad), "negative.*x='c'"),
        (lambda bad: fv.score(fv.Categorical(abs(bad), "x"), "a", "log"), "sum to 1"),
        (
            lambda bad: fv.score(fv.Quantiles(bad.assign_coords(x=[0.1, 0.5, 0.9]), "x"), 0, "wis"),
            "decrease",
        ),
    ],
)
def test_lazy_input_is_validated_as_it_is_computed(build, message):
    with nothing_computes():
        lazy = build(labelled([1, 1, -1], x=list("abc")).chunk(1))
    with refused(message):
        lazy.compute()


def test_the_kernel_starts_no_threads_of_its_own_under_dask(monkeypatch):
    members = xr.DataArray(np.random.default_rng(0).normal(size=(80_000, 20)), dims=["x", "member"])
    expected = fv.score(fv.Ensemble(members), 0, "crps")
    monkeypatch.setattr(threads, "start_new_thread", None)
    lazy = fv.score(fv.Ensemble(members.chunk(x=40_000)), 0, "crps")
    xr.testing.assert_identical(lazy.compute(scheduler="threads", num_workers=4), expected)
