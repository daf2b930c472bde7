"""The readers and the command know starts, leads and valid times as `score` does."""

import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import close, labelled, refused
from time_layouts import ANALYSIS, OBS, STEPS, TOTALS, by_standard_name, cfgrib, perfect

import forecastverify as fv
from forecastverify.cli import main


def read(data, obs, as_table=(False, False), **options):
    source = data.rename("forecast").to_dataset()
    sides = [source, obs.rename("observed").to_dataset()]
    sides = [
        side.to_dataframe().reset_index() if table else side
        for side, table in zip(sides, as_table, strict=True)
    ]
    contents = fv.io.read(sides[0], obs=sides[1], kind="point", **options)
    (forecast,) = contents.forecasts.values()
    scores = fv.score(forecast, contents.obs, "crps")
    return scores.to_numpy()[forecast.mean().notnull().to_numpy()].tolist()


FORMS = [(False, False), (False, True), (True, False), (True, True)]


@pytest.mark.parametrize("as_table", FORMS)
@pytest.mark.parametrize("obs", [OBS, ANALYSIS, TOTALS, OBS.rename(time="valid_time")])
@pytest.mark.parametrize(
    ("data", "options"),
    [
        (cfgrib(), {}),
        (perfect("init_time", "lead_time"), {}),
        (perfect("init", "ahead"), {}),
        (perfect(lead="prediction_timedelta"), {"time_is": "start"}),
        (perfect(lead="ahead"), {"time_is": "start"}),
        (OBS[1:4].expand_dims(lead=STEPS), {"time_is": "valid"}),
    ],
)
def test_the_readers_know_the_same_times(data, options, obs, as_table):
    assert read(data, obs, as_table, **options) == [0] * 6


@pytest.mark.parametrize("as_table", FORMS)
def test_the_readers_ask_what_a_time_beside_a_lead_is(as_table):
    with refused("time_is="):
        read(perfect(), OBS, as_table)
    with pytest.warns(UserWarning, match="at_valid_time"):
        read(perfect(lead="ahead"), OBS, as_table)


def test_the_readers_use_standard_names():
    assert read(by_standard_name("S", "L", [1, 2], units="days"), OBS) == [0] * 6
    assert read(by_standard_name(lead="ahead"), ANALYSIS, (False, True)) == [0] * 6


@pytest.mark.parametrize("frequency", ["D", "h"])
@pytest.mark.parametrize("as_table", FORMS)
def test_the_readers_follow_the_local_calendar(frequency, as_table):
    days = pd.date_range("2021-03-26", periods=8, tz="Europe/Berlin")
    times = pd.date_range(days[0], days[-1], freq=frequency)
    obs = labelled(times.day_of_year - days[0].day_of_year + times.hour / 24, time=times)
    data = perfect("init", "lead", [1, 2], days)
    assert read(data, obs, as_table, lead_unit="days") == [0] * 6


def test_the_command_looks_observations_up(tmp_path):
    cfgrib().expand_dims(number=[0, 1]).to_dataset(name="t").to_netcdf(tmp_path / "model.nc")
    ANALYSIS.to_dataset(name="t").to_netcdf(tmp_path / "obs.nc")
    files = [str(tmp_path / "model.nc"), "--obs", str(tmp_path / "obs.nc")]
    result = CliRunner().invoke(main, ["score", *files, "--each-case", "--format", "csv"])
    assert pd.read_csv(io.StringIO(result.stdout)).score.tolist() == [0] * 6


def test_pieces_are_joined_by_start_and_lead():
    data = cfgrib().rename(valid_time="verifying_time").to_dataset(name="t")
    pieces = [data.isel(time=time, step=step) for time, step in np.ndindex(3, 2)]
    contents = fv.io.read(pieces, obs=OBS.to_dataset(name="t"), kind="point")
    (forecast,) = contents.forecasts.values()
    assert fv.score(forecast, contents.obs, "crps").values == close(np.zeros((3, 2)))


def test_zones_in_the_titles():
    as_tables = (True, True)
    assert read(OBS.rename(time="time (GMT)"), OBS.rename(time="time (UTC)"), as_tables) == [0] * 8
    with pytest.warns(UserWarning, match="different time zones"):
        read(OBS.rename(time="time (CET)"), OBS.rename(time="time (UTC)"), as_tables)
