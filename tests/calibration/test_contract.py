"""What every diagnostic promises about dimensions, weights, gaps, models and dask."""

from functools import partial

import numpy as np
import pytest
import xarray as xr
from helpers import labelled, nothing_computes, refused

import forecastverify as fv
from forecastverify import calibration

GRID = {"time": np.arange(30), "x": [0.1, 0.2, 0.3]}
MEMBERS, OBS = labelled(**GRID, member=range(5)).round(1), labelled(seed=1, **GRID).round(1)
POINTS = [0.2, 0.4, 0.7]
OF_EVENTS = {
    "decompose": {"rule": "brier"},
    "economic_value": {},
    "reliability": {"probabilities": POINTS, "level": None},
    "roc": {"thresholds": POINTS},
}
OF_AMOUNTS = {
    "coverage": {"nominal": POINTS[:2]},
    "crps_decomposition": {},
    "murphy": {"thresholds": POINTS},
    "pit_histogram": {},
    "rank_histogram": {},
    "score_components": {"rule": "crps"},
    "spread_error": {},
}


def run(name, members, obs, **options):
    def build(values):
        return fv.Ensemble(values).exceedance(0) if name in OF_EVENTS else fv.Ensemble(values)

    forecast = (
        {k: build(v) for k, v in members.items()} if isinstance(members, dict) else build(members)
    )
    obs = (obs >= 0).where(obs.notnull()) if name in OF_EVENTS else obs
    return getattr(calibration, name)(forecast, obs, **(OF_EVENTS | OF_AMOUNTS)[name], **options)


@pytest.fixture(params=sorted(set(calibration.__all__) - {"pit"}))
def diagnose(request):
    return partial(run, request.param)


def test_a_kept_dimension_is_a_separate_sample_and_gaps_are_skipped(diagnose):
    obs = OBS.where((OBS.time > 4) & (OBS.x < 0.3))
    result = diagnose(MEMBERS, obs[::-1, ::-1].T, dim="time")
    xr.testing.assert_allclose(result.isel(x=1), diagnose(MEMBERS[5:, 1], OBS[5:, 1]))
    assert result.n.isel(x=2).sum() == 0
    assert result.drop_vars("n").isel(x=2).to_array().isnull().all()


def test_weights_act_as_repeats(diagnose):
    repeats = np.arange(30) % 3
    weighted = diagnose(MEMBERS, OBS, weights=labelled(0.37 * repeats, time=GRID["time"]))
    again = {"time": np.repeat(np.arange(30), repeats)}
    repeated = diagnose(*(values.isel(again).drop_vars("time") for values in (MEMBERS, OBS)))
    xr.testing.assert_allclose(weighted.drop_vars("n"), repeated.drop_vars("n"), atol=1e-12)
    assert (weighted.n == 60).all()


def test_models_meet_on_their_common_cases(diagnose):
    models = {"a": MEMBERS[:25], "b": (MEMBERS + 0.3).where(MEMBERS.time > 2)[::-1]}
    result = diagnose(models, OBS)
    for name, members in models.items():
        alone = diagnose(members.sel(time=np.arange(3, 25)), OBS)
        xr.testing.assert_allclose(result.sel(model=name, drop=True), alone, atol=1e-12)


def test_lazy_input_stays_lazy(diagnose):
    models = {"a": MEMBERS, "b": MEMBERS + 1}
    with nothing_computes():
        chunked = {name: values.chunk(time=16, member=3) for name, values in models.items()}
        lazy = diagnose(chunked, OBS.chunk(x=2), dim="time", weights=OBS.time)
    assert all(variable.chunks for variable in lazy.values())
    expected = diagnose(models, OBS, dim="time", weights=OBS.time)
    xr.testing.assert_allclose(lazy.compute(), expected, atol=1e-12)


def test_labels_are_checked(diagnose):
    with refused("'x'.*'y'"):
        diagnose(MEMBERS, OBS.rename(x="y"))
    with refused('join="inner"'):
        diagnose(MEMBERS, OBS[1:])
    assert (diagnose(MEMBERS, OBS[1:], join="inner").n == 87).all()
    some = diagnose(MEMBERS, OBS, weights=OBS.x[:0:-1], join="inner")
    xr.testing.assert_allclose(some, diagnose(MEMBERS[:, 1:], OBS, weights=OBS.x))
    with refused("negative"):
        diagnose(MEMBERS, OBS, weights=-OBS.x)
