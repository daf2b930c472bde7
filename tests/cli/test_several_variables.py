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
MEMBERS = TRUTH + 0.5 * labelled(seed=1, **CASES, number=range(4))


@pytest.fixture
def files(run):
    OBS.assign(unforecast=OBS.t).to_netcdf("obs.nc")
    MEMBERS.to_netcdf("ens.nc")
    MEMBERS[["t"]].isel(number=0, drop=True).to_netcdf("hres.nc")


@pytest.mark.slow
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


def test_the_default_test_runs_along_the_starts(run, files):
    hours = labelled(time=CASES["time"], step=pd.to_timedelta([6, 12, 48], "h"))
    obs = labelled(time=pd.date_range("2020", periods=200, freq="6h"))
    obs.to_dataset(name="t").to_netcdf("hourly.nc")
    (fv.at_valid_time(obs, hours) + hours).to_dataset(name="t").to_netcdf("run.nc")
    rows = run("compare run.nc --obs hourly.nc --baseline persistence --by step --format csv").rows
    assert [row["overlap"] for row in rows if row["model"] == "run"] == ["1", "1", "2"]


@pytest.mark.slow
def test_a_baseline_covers_every_models_starts_and_a_report_every_variable(run, files):
    MEMBERS[["t"]].isel(time=slice(20)).to_netcdf("short.nc")
    MEMBERS[["t"]].to_netcdf("long.nc")
    rows = run(
        "compare short.nc long.nc --obs obs.nc --baseline persistence --cases pairwise --format csv"
    ).rows
    assert {row["model"]: row["n"] for row in rows} == {
        "short": "120",
        "long": "240",
        "persistence": "240",
    }
    run("compare ens.nc hres.nc --obs obs.nc --baseline persistence --report r.html")
    assert "crps for z" in Path("r.html").read_text()


def test_dropped_cases_are_counted_over_the_variables(run, files):
    MEMBERS.where(MEMBERS.time > MEMBERS.time[0]).to_netcdf("late.nc")
    assert "dropped: 18 of 'ens'" in run("compare ens.nc late.nc --obs obs.nc -r crps,rmse").output


def test_a_variable_that_is_not_observed_is_not_dropped_unseen(run, files):
    MEMBERS.assign(q=MEMBERS.t).to_netcdf("more.nc")
    assert "only 'z', 't' are observed" in run("score more.nc --obs obs.nc", 2).output
    assert len(run("score more.nc --obs obs.nc --forecast-from z,t --format csv").rows) == 2


@pytest.mark.parametrize(("unit", "freq", "hours"), [("days", "D", 12), ("months", "MS", 24 * 15)])
def test_baselines_for_leads_that_name_the_middle_of_a_period(run, unit, freq, hours):
    periods = pd.date_range("2000", "2003-12-31", freq=freq)
    obs = xr.DataArray(
        np.arange(len(periods), dtype=float), {"time": periods + pd.Timedelta(hours=hours)}
    )
    obs.to_dataset(name="t").to_netcdf("obs.nc")
    members = labelled(S=periods[14:30], L=[0.5, 1.5], M=[1, 2])
    members.L.attrs["units"] = unit
    members.to_dataset(name="t").to_netcdf("iri.nc")
    contents = fv.io.read("iri.nc", obs="obs.nc")
    last = fv.baselines.persistence(contents.record, contents.forecasts["iri"])
    assert fv.score(last, contents.obs, "crps", dim="S").values == close([1, 2])
    later = fv.baselines.persistence(contents.record, contents.forecasts["iri"].sel(L=[1.5]))
    assert later.values.values == close(last.values[:, 1:])
    climate = fv.baselines.climatology(contents.record, contents.forecasts["iri"], window=1)
    dates = periods[[int(climate.members[0, 1, 0]), int(contents.obs[0, 1])]]
    assert dates.strftime("%m-%d").nunique() == 1


def test_the_overlap_of_a_monthly_mean_runs_to_its_end(run):
    months = pd.date_range("2000", periods=40, freq="MS")
    labelled(time=months).to_dataset(name="t").to_netcdf("obs.nc")
    members = labelled(
        seed=1, forecast_reference_time=months[1:-3], forecastMonth=[1, 2, 3], number=[0, 1]
    )
    members.to_dataset(name="t").to_netcdf("c3s.nc")
    rows = run(
        "compare c3s.nc --obs obs.nc --baseline persistence --by forecastMonth --format csv"
    ).rows
    assert [row["overlap"] for row in rows if row["model"] == "c3s"] == ["1", "2", "3"]
