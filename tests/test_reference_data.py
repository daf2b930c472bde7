"""Real forecasts with known results. The data are other people's, and are not in this project."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import close, scored

import forecastverify as fv

TEN_DIGITS = 1e-9


@pytest.fixture(scope="module")
def folder():
    if not (path := os.environ.get("FORECASTVERIFY_REFERENCE_DATA")):
        pytest.skip("set FORECASTVERIFY_REFERENCE_DATA to the folder of reference data")
    return Path(path)


@pytest.mark.parametrize("chunks", [None, {"member": 4, "lat": 10}])
def test_seas5(folder, chunks):
    with xr.open_dataset(folder / "seas5_med/seas5_era5_t2m.nc") as data:
        data = data.chunk(chunks) if chunks else data
        forecast, obs, area = (
            fv.Ensemble(data.forecast),
            data.observed,
            np.cos(np.deg2rad(data.lat)),
        )
        fair = fv.Ensemble(data.forecast, fair=True)
        by_lead = scored(forecast, obs, "crps", dim=["init", "lat", "lon"], weights=area)
        assert scored(forecast, obs, "crps", dim=...) == close(1.181041342, TEN_DIGITS)
        assert scored(forecast, obs, "crps", dim=..., weights=area) == close(
            1.181111616, TEN_DIGITS
        )
        assert scored(fair, obs, "crps", dim=...) == close(1.130797887, TEN_DIGITS)
        assert by_lead == close([1.051861737, 1.322876744, 1.168596366], TEN_DIGITS)


@pytest.mark.parametrize(("fair", "expected"), [(False, 0.9779836017), (True, 0.9492738395)])
def test_meps_stations(folder, fair, expected):
    data = xr.load_dataset(folder / "meps_stations/meps_t2m.nc")
    forecast = fv.Ensemble(data.forecast, fair=fair)
    assert fv.score(forecast, data.observed, "crps").count() == 15963
    assert scored(forecast, data.observed, "crps", dim=...) == close(expected, TEN_DIGITS)


@pytest.fixture(scope="module")
def matches(folder):
    return pd.read_csv(folder / "fivethirtyeight/spi_premier_league.csv")


@pytest.mark.parametrize(
    ("rule", "expected"), [("rps", 0.3775948282), ("brier", 0.5494920262), ("log", 0.9313138106)]
)
def test_fivethirtyeight(matches, rule, expected):
    forecast = fv.Categorical(matches[["prob1", "probtie", "prob2"]], ordered=True)
    result = np.sign(matches.score1 - matches.score2).map({1: "prob1", 0: "probtie", -1: "prob2"})
    assert scored(forecast, result, rule, dim=...) == close(expected, abs=5e-11)


@pytest.fixture(scope="module")
def cesm(folder):
    members = xr.load_dataset(folder / "cesm_decadal/CESM-DP-LE.SST.global.nc").SST
    obs = xr.load_dataset(folder / "cesm_decadal/ERSSTv4.global.mean.nc").SST.astype(float)
    base = slice(1964, 2014)
    forecast = fv.Ensemble(members - members.sel(init=base).mean("init"))
    return forecast, fv.at_valid_time(obs - obs.sel(time=base).mean(), forecast)


def test_cesm_crps(cesm):
    scores = fv.score(*cesm, "crps")
    assert float(scores.sel(lead=1, init=1954)) == close(0.1722182, abs=5e-8)
    assert (scores.isnull() == (scores.init + scores.lead > 2015)).all()
    recent = scores.sel(lead=1, init=slice(1963, 2014))
    assert float(recent.mean()) == close(0.05208271318, 1e-7)
