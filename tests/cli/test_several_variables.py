"""Files of several variables, baselines and functions of means, on the command line."""

import base64
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import close, labelled

import forecastverify as fv

pytestmark = pytest.mark.filterwarnings("ignore:.*not reliable")

GRID = {"time": pd.date_range("2018", "2020-03-31"), "level": [500, 850], "lat": [0, 60, 90]}
UPPER = labelled(**GRID).assign_attrs(units="m")
OBS = xr.Dataset({"z": UPPER, "t": UPPER.isel(level=0, drop=True).assign_attrs(units="K")})
CASES = {"time": pd.date_range("2020", periods=40), "step": pd.to_timedelta([1, 2], "D")}
TRUTH = fv.at_valid_time(OBS, labelled(**CASES))
MEMBERS = TRUTH.drop_vars("valid_time") + 0.5 * labelled(seed=1, **CASES, number=range(4))


@pytest.fixture
def files(run):
    OBS.assign(unforecast=OBS.t).to_netcdf("obs.nc")
    MEMBERS.to_netcdf("ens.nc")
    MEMBERS[["t"]].isel(number=0, drop=True).to_netcdf("hres.nc")


def test_the_command_gives_the_librarys_numbers_and_a_scorecard(run, files):
    options = "--baseline climatology --baseline persistence -r crps,rmse,acc --weights area"
    rows = run(f"compare ens.nc --obs obs.nc {options} --by step --format csv --report r.html").rows
    models = {"ens": fv.Ensemble(MEMBERS, "number")}
    models |= {n: getattr(fv.baselines, n)(OBS, MEMBERS) for n in ("climatology", "persistence")}
    rules, area = ["crps", "rmse", "acc"], fv.area_weights(OBS)
    table = fv.compare(models, TRUTH, rules, weights=area, climatology=models["climatology"])
    pooled = ["lat", "level"]
    means = table.mean([*pooled, "time"])
    tests = table.versus("climatology", along="time", dim=pooled, horizon="lead")
    assert len(rows) == means.score.size
    for row in rows:
        place = {name: row[name] for name in ("model", "variable", "rule")}
        place["step"] = pd.Timedelta(row["step"])
        assert float(row["score"] or "nan") == close(means.score.sel(place))
        if row["model"] != "climatology":
            assert float(row["p_adjusted"] or "nan") == close(tests.p_adjusted.sel(place), 1e-6)
    page = Path("r.html").read_text()
    first = base64.b64decode(re.search(r"Scorecard</h2>.*?base64,([^\"]+)", page, re.S)[1]).decode()
    assert "blue is better" in first


def test_a_single_run_with_fewer_variables_joins_in(run, files):
    rows = run("compare ens.nc hres.nc --obs obs.nc -r bias --format csv").rows
    found = {(row["model"], row["variable"]): float(row["score"]) for row in rows}
    assert set(found) == {("ens", "z"), ("ens", "t"), ("hres", "t")}
    assert found["hres", "t"] == close((MEMBERS.t[..., 0] - TRUTH.t).mean())


def test_the_reader_gives_datasets_and_the_whole_record(files):
    contents = fv.io.read("ens.nc", obs="obs.nc")
    assert (list(contents.obs), contents.record.sizes["time"]) == (["z", "t"], len(GRID["time"]))
    assert isinstance(fv.io.read("ens.nc", obs="obs.nc", forecast_from="t").obs, xr.DataArray)


def test_members_by_an_unknown_name_are_not_taken_for_cases(run, files):
    MEMBERS.rename(number="pert").to_netcdf("odd.nc")
    assert "id_from" in run("score odd.nc --obs obs.nc", 2).output.replace("-", "_")


@pytest.mark.parametrize("kind", ["binary", "quantiles"])
def test_a_baseline_takes_the_form_of_the_forecasts(run, kind):
    dates, y = pd.date_range("2018", "2020-12-31"), np.random.default_rng(0).integers(0, 2, 1096)
    columns = {"probability": 0.5} if kind == "binary" else {"q25": 0.1, "q75": 0.9}
    pd.DataFrame({"date": dates, **columns, "observed": y}).to_csv("t.csv", index=False)
    rows = run("compare t.csv --baseline persistence --format csv").rows
    found = {row["model"]: float(row["score"]) for row in rows}
    assert found["persistence"] == close(np.mean(np.diff(y) != 0))


def test_bad_input(run, files):
    assert "no rmse" in run("score ens.nc --obs obs.nc -r rmse --each-case", 2).output
    assert (
        "Rename it"
        in run("compare climatology=ens.nc --obs obs.nc --baseline climatology", 2).output
    )
