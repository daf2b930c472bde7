"""Arrays mean what CF, and the programs that wrote them, say that they mean."""

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import close, labelled, refused
from reading import only, scores

import forecastverify as fv


@pytest.mark.parametrize(
    ("dtype", "attrs"),
    [
        ("i2", {"valid_range": np.array([0, 100], "f4")}),
        ("i2", {"valid_range": np.array([0, 100], "i2"), "scale_factor": 0.5}),
        ("i2", {"valid_min": np.int16(0), "add_offset": -500.0}),
        ("f4", {"missing_value": np.float32(-777), "valid_max": np.float32(120)}),
        ("i4", {"missing_value": np.array([-777, 150], "i4")}),
        ("f8", {}),
    ],
)
def test_validity_is_as_netcdf4_reads_it(tmp_path, dtype, attrs):
    with netCDF4.Dataset(tmp_path / "run.nc", "w") as out:
        out.createDimension("member", 5)
        variable = out.createVariable("t", dtype, ["member"])
        variable.set_auto_maskandscale(False)
        variable.setncatts(attrs)
        variable[:4] = [1, -777, 100, 150]
    with netCDF4.Dataset(tmp_path / "run.nc") as saved:
        expected = saved["t"][:].astype(float).filled(np.nan)
    assert only(fv.io.read(tmp_path / "run.nc")).members.values == close(expected)


@pytest.mark.parametrize(
    ("attrs", "message"),
    [
        ({"valid_range": [0.0, 50.0], "scale_factor": 0.5}, "valid_range of 't' was not applied"),
        ({"valid_max": "50"}, "valid_max of 't' was not applied"),
        ({"valid_range": np.array([5, 9], "i2")}, "2 values were unwritten or out of range"),
    ],
)
def test_a_range_that_does_not_fit_is_pointed_out(tmp_path, attrs, message):
    xr.Dataset({"t": ("member", np.array([1, 150], "i2"), attrs)}).to_netcdf(tmp_path / "run.nc")
    with pytest.warns(UserWarning, match=message):
        fv.io.read(tmp_path / "run.nc")


@pytest.mark.parametrize(("fill", "expected"), [(-777, [0, np.nan]), (0, [0, -777])])
def test_the_fill_value_of_zarr_3(tmp_path, fill, expected):
    data = xr.Dataset({"t": ("member", np.array([0, -777], "i2"))})
    data.to_zarr(
        tmp_path / "run.zarr",
        encoding={"t": {"fill_value": fill}},
        zarr_format=3,
        consolidated=False,
    )
    assert only(fv.io.read(tmp_path / "run.zarr")).members.values == close(expected)


@pytest.mark.parametrize("unlimited", [None, ["time"]])
@pytest.mark.parametrize("n_times", [2, 500])
def test_a_classic_file_that_is_cut_short(tmp_path, n_times, unlimited):
    data = xr.Dataset({"t": (("time", "member"), np.full((n_times, 4), 280.0))})
    data.to_netcdf(path := tmp_path / "run.nc", format="NETCDF3_CLASSIC", unlimited_dims=unlimited)
    assert (only(fv.io.read(path)).members == 280).all()
    path.write_bytes(path.read_bytes()[:-8])
    with refused("cut short"):
        fv.io.read(path)


def test_stations_are_matched_by_their_identifier():
    def ids(dim, *names):
        return dim, list(names), {"cf_role": "timeseries_id"}

    members = xr.Dataset({"t": (("member", "site"), [[10.0, 20]]), "wmo": ids("site", "A", "B")})
    obs = xr.Dataset({"t": ("stn", [20.0, 0, 10]), "code": ids("stn", b"B ", b"C", b"A")})
    assert scores(members, obs=obs) == close([0, 0])
    numbered = members.assign_coords(site=[0, 1]), obs.assign_coords(stn=[0, 1, 2])
    assert scores(numbered[0], obs=numbered[1]) == close([0, 0])
    plain = members.rename(wmo="station_id"), obs.rename(code="station_id", stn="site")
    assert scores(plain[0].drop_attrs(), obs=plain[1].drop_attrs()) == close([0, 0])
    with pytest.warns(UserWarning, match="'code' lacks 'A'"):
        assert scores(members, obs=obs.isel(stn=[0, 1])) == close([0])


def test_codes_for_missing_values(tmp_path):
    data = xr.Dataset({"fcst": ("time", [1.0, 1]), "obs": ("time", np.array([0, -999], "f4"))})
    with pytest.warns(UserWarning, match="'obs' of the Dataset, -999 was read as a number"):
        fv.io.read(data)
    assert scores(data.assign_attrs(Conventions="verif_1.0.0")) == close([1])
    fill = {"obs": {"_FillValue": 0}}
    data.to_zarr(tmp_path / "run.zarr", encoding=fill, zarr_format=2, consolidated=False)
    with pytest.warns(UserWarning, match="zeros of 'obs' .* were taken as missing"):
        fv.io.read(tmp_path / "run.zarr", missing=-999)


@pytest.mark.parametrize("order", [1, -1])
def test_a_control_run_joins_the_other_members(order):
    members = labelled(number=[0, 1, 2], x=[1, 2]).to_dataset(name="t")
    pieces = [members.isel(number=0), members.isel(number=[1, 2])][::order]
    assert only(fv.io.read(pieces)).members.transpose("member", "x").values == close(members["t"])


def test_standard_names_and_ancillary_variables():
    def named(name):
        return {"standard_name": name}

    coords = {"run": ("run", [1], named("realization")), "Y": ("Y", [5, 6], named("latitude"))}
    attrs = named("air_temperature") | {"ancillary_variables": "qc"}
    dims = ("run", "Y")
    members = xr.Dataset({"tas": (dims, [[1.0, 2]], attrs), "qc": (dims, [[9, 9]])}, coords)
    obs = xr.Dataset({"rh": ("lat", [9.0, 9]), "t2m": ("lat", [2.0, 1], attrs)}, {"lat": [6, 5]})
    assert scores(members, obs=obs) == close([0, 0])


def test_the_groups_of_a_bayesian_model(tmp_path):
    draws, obs = labelled(chain=[0, 1], draw=[0, 1, 2], school=[1, 2]), labelled(school=[1, 2])
    groups = {"posterior": draws + 9, "posterior_predictive": draws, "observed_data": obs}
    tree = xr.DataTree.from_dict({name: one.to_dataset(name="y") for name, one in groups.items()})
    tree.to_netcdf(path := tmp_path / "fit.nc")
    assert scores(path) == close(fv.score(fv.Ensemble(draws, ["chain", "draw"]), obs, "crps"))
    assert only(fv.io.read(path / "posterior")).members.mean() == close(draws.mean() + 9)


MONTHS = pd.date_range("2016-01-01", periods=6, freq="MS")


@pytest.mark.parametrize("day", [0, 14])
@pytest.mark.parametrize(("start", "first"), [("2016-01-01", 1), ("2016-01-09", 2)])
def test_month_1_of_a_seasonal_forecast_is_the_first_whole_one(start, first, day):
    coords = {
        "number": [0],
        "forecast_reference_time": pd.to_datetime([start]),
        "forecastMonth": [1, 2],
    }
    members = xr.DataArray([[[first, first + 1.0]]], coords, name="forecast")
    obs = xr.DataArray(MONTHS.month * 1.0, {"time": MONTHS + pd.Timedelta(days=day)}, name="obs")
    for source in (members, members.to_dataframe()):
        for observed in (obs, obs.to_dataframe()):
            assert scores(source, obs=observed) == close([0, 0])
    ends = obs["time"].to_index().to_period("M").to_timestamp() + pd.offsets.MonthBegin()
    bounded = obs.assign_coords(time=("time", ends, {"bounds": "edges"})).to_dataset()
    bounded["edges"] = ("time", "side"), np.column_stack([MONTHS, ends])
    assert scores(members, obs=bounded) == close([0, 0])
    with refused("means over a month.*Average them"):
        fv.io.read(members, obs=obs.resample(time="D").ffill())


@pytest.mark.parametrize(
    ("units", "times"),
    [
        ("days", pd.date_range("1960-01-01 12:00", periods=5)),
        ("months", pd.date_range("1960", periods=5, freq="MS")),
    ],
)
def test_the_leads_of_the_iri_are_the_middles_of_periods(tmp_path, units, times):
    calendar = {"calendar": "360"} if units == "months" else {}
    coords = {
        "S": ("S", [0.0, 2], {"units": f"{units} since 1960-01-01", **calendar}),
        "L": (
            "L",
            [0.5, 1.5],
            {"units": units, "standard_name": "forecast_period", "pointwidth": 1},
        ),
        "M": [1.0],
    }
    xr.Dataset({"x": (("S", "L", "M"), [[[0.0], [1]], [[2], [3]]])}, coords).to_netcdf(
        tmp_path / "run.nc"
    )
    obs = xr.DataArray(np.arange(5.0), {"time": times})
    assert scores(tmp_path / "run.nc", obs=obs) == close([0] * 4)


@pytest.mark.parametrize(
    ("relation", "happens"),
    [
        ("greater_than", np.greater),
        ("greater_than_or_equal_to", np.greater_equal),
        ("less_than", np.less),
        ("less_than_or_equal_to", np.less_equal),
    ],
)
def test_improver_states_the_side_of_its_thresholds(relation, happens):
    attrs = {"spp__relative_to_threshold": relation, "units": "mm"}
    thresholds = xr.DataArray(np.array([0.1, 0.3], "f4"), dims="threshold", attrs=attrs)
    obs = xr.DataArray([0.0, 0.1, 0.2, 0.3], dims="x", attrs={"units": "mm"})
    events = happens(obs.variable.astype("f4"), thresholds.variable)
    side = "above" if "greater" in relation else "below"
    data = xr.Dataset(
        {f"probability_of_rain_{side}_threshold": 0.2 + 0.6 * events}, {"threshold": thresholds}
    )
    assert scores(data, "brier", obs=obs) == close([0.04] * 8)
    assert scores(data.isel(threshold=0), "brier", obs=obs) == close([0.04] * 4)
    with refused("units differ"):
        fv.io.read(data, obs=obs.assign_attrs(units="m"))


def test_integer_observations_do_not_round_the_thresholds():
    data = xr.Dataset(
        {"probability": (("threshold", "x"), [[0.5]]), "obs": ("x", [0])}, {"threshold": [-0.5]}
    )
    assert fv.io.read(data, kind="cdf").obs.item() == 0


def test_levels_for_variables_and_for_a_dimension():
    data = xr.Dataset({"hi": ("x", [8.0]), "lo": ("x", [4.0]), "obs": ("x", [10.0])})
    assert scores(data, "wis", forecast_from="lo,hi", levels=[0.25, 0.75]) == close([3])
    stacked = data[["lo", "hi"]].to_dataarray("bound").rename("t")
    assert scores(stacked, "wis", obs=data["obs"], id_from="bound", levels=[0.25, 0.75]) == close(
        [3]
    )


@pytest.mark.slow
def test_grib_with_a_control_run_and_two_variables(tmp_path):
    import eccodes

    with (tmp_path / "run.grib").open("wb") as out:
        for name, number, step in [(v, n, s) for v in ("t", "z") for n in (0, 1) for s in (24, 48)]:
            message = eccodes.codes_grib_new_from_samples("regular_ll_pl_grib1")
            keys = {"shortName": name, "dataDate": 20240101, "dataTime": 0, "step": step}
            keys |= {"marsStream": "enfo", "marsType": "pf" if number else "cf"}
            keys |= {"totalNumber": 2, "number": number}
            for key, value in keys.items():
                eccodes.codes_set(message, key, value)
            size = eccodes.codes_get_size(message, "values")
            eccodes.codes_set_values(message, np.full(size, step / 24 + 2 * number - 1))
            eccodes.codes_write(message, out)
            eccodes.codes_release(message)
    with refused("holds 't', 'z'"):
        fv.io.read(tmp_path / "run.grib")
    cases = only(fv.io.read(tmp_path / "run.grib/t")).coords
    obs = xr.DataArray([0.0, 1, 2], {"time": pd.date_range("2024-01-01", periods=3)})
    obs = obs.expand_dims({name: cases[name].values for name in ("latitude", "longitude")})
    assert np.unique(scores(tmp_path / "run.grib", obs=obs, forecast_from="t")) == close([0.5])
    assert [path.name for path in tmp_path.iterdir()] == ["run.grib"]
    (tmp_path / "twice.grib").write_bytes((tmp_path / "run.grib").read_bytes() * 2)
    with refused("several messages of 't' for one member"):
        fv.io.read(tmp_path / "twice.grib")
