"""Metrics such as the RMSE, among the rules of a comparison."""

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import close, labelled, nothing_computes, refused

import forecastverify as fv
from benchmarks.size import of_means

CASES = {"time": pd.date_range("2020", periods=60), "x": [0, 1, 2]}
SIGNAL, CLIMATE = labelled(**CASES), 0.3 * labelled(seed=9, **CASES)
OBS = (SIGNAL + 0.5 * labelled(seed=1, **CASES)).assign_attrs(units="K")
GOOD = SIGNAL + 0.5 * labelled(seed=2, **CASES, member=range(8))
POOR = (
    0.5 * SIGNAL - 1 + labelled(seed=3, **CASES) + 0.2 * labelled(seed=4, **CASES, member=range(8))
)
MODELS = {"good": fv.Ensemble(GOOD), "poor": fv.Ensemble(POOR)}
METRICS, WEIGHTS = ["rmse", "unbiased_rmse", "bias", "acc", "spread_error_ratio"], 1.0 + OBS.x


def by_numpy(members, kept=True):
    def mean(values):
        return values.where(kept).weighted(WEIGHTS).mean().item()

    f, o, s2 = members.mean("member") - CLIMATE, OBS - CLIMATE, members.var("member", ddof=1)
    mse = mean((f - o) ** 2)
    acc = mean(f * o) / np.sqrt(mean(f**2) * mean(o**2))
    return np.array(
        [mse**0.5, (mse - mean(s2) / 8) ** 0.5, mean(f - o), acc, (mean(s2) * 9 / 8 / mse) ** 0.5]
    )


def compared(models=MODELS, rules=METRICS, **options):
    return fv.compare(models, OBS, rules, weights=WEIGHTS, climatology=CLIMATE, **options)


def test_the_values_are_those_of_numpy_in_the_order_asked_for():
    rules = ["rmse", "unbiased_rmse", "crps", fv.metrics.bias, "acc", "spread_error_ratio"]
    means = compared(rules=rules).mean(along="time")
    assert means.rule.values.tolist() == [*METRICS[:2], "crps", *METRICS[2:]]
    assert means.score.sel(rule=METRICS).values == close([by_numpy(GOOD), by_numpy(POOR)])
    assert means.units.values.tolist() == ["K", "K", "K", "K", "", ""]
    assert ((means.lower < means.score) & (means.score < means.upper)).all()


@pytest.mark.parametrize("cases", ["common", "pairwise"])
def test_differences_and_skill_respect_each_direction_on_the_shared_cases(cases):
    kept = labelled(seed=5, **CASES) > -1
    table = compared(MODELS | {"poor": fv.Ensemble(POOR.where(kept))}, cases=cases)
    tests = table.versus("poor", along="time", dim="x").squeeze()
    good, poor = (abs(by_numpy(one, kept) - [0, 0, 0, 1, 1]) for one in (GOOD, POOR))
    assert tests.difference.values == close((good - poor) * [1, 1, 1, -1, 1])
    assert tests.skill.values == close(1 - good / poor)
    assert table.relative_skill(reference="poor").sel(model="good").values == close(good / poor)
    assert tests.better.values.tolist() == ["lower", "lower", "nearer 0", "higher", "nearer 1"]
    for side, found in (("better", True), ("worse", False)):
        one_sided = table.versus("poor", along="time", dim="x", alternative=side)
        assert ((one_sided.p_value < 0.01) == found).all()


@pytest.mark.slow
def test_the_standard_error_is_the_jackknifes():
    tests = (
        compared(rules=["rmse", "acc"]).versus("poor", along="time", dim="x", method="dm").squeeze()
    )
    gaps = np.array(
        [(by_numpy(GOOD, OBS.time != t) - by_numpy(POOR, OBS.time != t)) for t in OBS.time]
    )
    jackknife = gaps.std(axis=0)[[0, 3]] * np.sqrt(59)
    assert (tests.difference / tests.statistic).values == close(jackknife, 0.04)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*not reliable")
@pytest.mark.parametrize("metric", ["rmse", "acc"])
@pytest.mark.parametrize("setting", of_means.SETTINGS)
def test_the_tests_hold_their_level(metric, setting):
    w = of_means.Weather(*setting, n_samples=2000)
    rival = w.point(0.3, bias=0.4) if metric == "rmse" else w.point(0.5, scale=0.5)
    assert 0.03 < w.rejected(metric, w.point(0.5), rival) < 0.07


def test_several_references_are_tested_one_by_one_and_adjusted_together():
    table = compared(MODELS | {"warm": fv.Ensemble(GOOD + 0.3)}, ["crps", "acc"])
    both = table.versus(["warm", "poor"], along="time", dim="x")
    assert both.difference.dims == ("model", "rule", "reference")
    for reference in ("warm", "poor"):
        alone = table.versus(reference, along="time", dim="x").sel(model=["good"])
        for name in ("difference", "skill_lower", "p_value", "n", "n_infinite"):
            assert both[name].sel(reference=reference).values == close(alone[name])
    assert both.p_adjusted.min() == close(4 * both.p_value.min())
    with refused("no model besides"):
        table.versus(["good", "warm", "poor"], along="time")


@pytest.mark.filterwarnings("ignore:.*not reliable")
@pytest.mark.parametrize(
    "by",
    [None, xr.Dataset({"a": OBS.x > 0, "b": OBS.x < 2}).to_dataarray("region"), "time.month"],
    ids=["all", "regions", "months"],
)
def test_lazy_results_are_the_eager_ones(by):
    def results(models):
        table = compared(models, ["crps", "acc"])
        return table.mean(by=by), table.versus(["poor"], along="time", dim="x", by=by)

    gappy = MODELS | {"poor": fv.Ensemble(POOR.where(SIGNAL < 1))}
    with nothing_computes():
        lazy = results(
            {"good": gappy["good"].chunk(time=25, x=2), "poor": gappy["poor"].chunk(time=40)}
        )
    for found, expected in zip(dask.compute(*lazy), results(gappy), strict=True):
        xr.testing.assert_allclose(found, expected, rtol=1e-9)


def test_the_graph_grows_by_a_few_tasks_for_each_block():
    def tasks(n_blocks):
        table = compared(
            {name: one.chunk(time=60 // n_blocks) for name, one in MODELS.items()}, ["crps", "acc"]
        )
        regions = (OBS.x >= xr.DataArray([0, 1, 2], dims="region")).drop_attrs()
        return len(table.versus("poor", along="time", dim="x", by=regions).__dask_graph__())

    assert (tasks(20) - tasks(10)) / 10 < 50


def test_what_needs_a_score_for_each_case_leaves_the_metrics_out():
    table = compared(rules=["rmse", "crps"])
    assert table.scores.rule.values.tolist() == ["crps"]
    assert table.confidence_set("time", dim="x", n_resamples=99).rule.values.tolist() == ["crps"]
    with refused("squared_error"):
        compared(rules="rmse").confidence_set("time")


def test_findings_follow_the_direction(tmp_path):
    compared(rules="acc").to_html(tmp_path / "page.html", reference="poor", along="time")
    page = (tmp_path / "page.html").read_text()
    assert "higher is better" in page
    assert ">better<" in page
    assert "lower is better" not in page.lower()
    assert "Higher is better" in repr(compared(rules="acc"))


def test_bad_input():
    with refused("climatology="):
        fv.compare(MODELS, OBS, "acc")
    with refused("two readings under 'acc'"):
        compared(rules="acc").versus("poor", along="time", alternative="less")
    with refused("cannot test fss"):
        compared(rules=fv.metrics.fss)
    with pytest.warns(UserWarning, match="not on equal terms"):
        compared(MODELS | {"few": fv.Ensemble(GOOD[..., :2])}, "rmse")
    compared(MODELS | {"few": fv.Ensemble(GOOD[..., :2])}, "unbiased_rmse")
