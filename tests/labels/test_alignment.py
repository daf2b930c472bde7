import cftime
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import close, labelled, refused, scored

import forecastverify as fv

LATS = np.arange(-5, 5.01, 0.1)


def against(forecast, obs, **options):
    return fv.score(fv.Point(forecast), obs, "absolute_error", **options)


@pytest.mark.parametrize(
    "spelling",
    [
        LATS.astype("f4"),
        LATS.astype("f4").astype("f8"),
        np.linspace(-5, 5, 101),
        np.linspace(-5, 5, 101, dtype="f4"),
        np.float32(-5) + np.arange(101, dtype="f4") * np.float32(0.1),
    ],
)
def test_float_spellings_of_a_coordinate_match(spelling):
    ours, theirs = labelled(lat=LATS), labelled(lat=spelling)
    for forecast, obs in [(ours, theirs), (theirs, ours[::-1])]:
        scores = against(forecast, obs)
        assert scores.values.tolist() == [0] * 101
        assert scores.lat.identical(forecast.lat)
    mean = against(ours, 0, dim="lat", weights=abs(theirs))
    assert float(mean) == close(np.average(abs(ours), weights=abs(ours)))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (LATS.astype("f4"), LATS + 0.001),
        ([2459000.5], [2459000.25]),
        (np.array([20200101, 20200201]), np.array([20200100, 20200200], "f4")),
        ([1e-12, 1e-6, 1.0], [2e-12, 1e-6, 1.0]),
        (["1", "2"], [1, 2]),
        (pd.date_range("2020", periods=2, tz="UTC"), pd.date_range("2020", periods=2)),
        ([cftime.DatetimeNoLeap(2000, 1, 1)], [cftime.Datetime360Day(2000, 1, 1)]),
        ([cftime.DatetimeNoLeap(2000, 1, 1)], pd.to_datetime(["2000-01-01"])),
    ],
)
def test_labels_that_really_differ_do_not_match(ours, theirs):
    with refused("Labels of 'x' are in the forecast but not in the observations"):
        against(labelled(x=ours), labelled(x=theirs))


def test_order_and_extra_observations_do_not_matter():
    obs = labelled(lat=[10, 20, 30, 40], station=list("abc"))
    forecast = obs.isel(lat=[3, 0, 1], station=[2, 1, 0]).T + 1
    scores = against(forecast, obs)
    assert scores.values == close(np.ones((3, 3)))
    assert scores.coords.identical(forecast.coords)


def test_ignored_observations_are_not_validated():
    assert scored(fv.Binary(labelled([0.5], x=[1])), labelled([1, 7], x=[1, 2]), "brier") == 0.25


def test_two_longitude_conventions_are_refused_showing_both():
    with refused(r"0, 10, .*350.*-180, -170, .*170"):
        against(labelled(lon=np.arange(0, 360, 10)), labelled(lon=np.arange(-180, 180, 10)))


@pytest.mark.parametrize("join", ["left", "inner"])
def test_times_offset_by_half_a_day_are_refused_showing_both(join):
    days = pd.date_range("2020-01-01", periods=3)
    with refused("2020-01-01 00:00:00.*2020-01-01 12:00:00"):
        against(labelled(time=days), labelled(time=days + pd.Timedelta(hours=12)), join=join)


def test_datetime_resolutions_match():
    days = pd.date_range("2020-01-01", periods=3)
    assert not against(labelled(t=days.as_unit("s")), labelled(t=days.as_unit("ns"))).any()


def test_inner_join_keeps_the_shared_labels():
    forecast, obs = labelled([1, 2, 3], x=[1, 2, 3]), labelled([30, 10, 0], x=[3, 1, 9])
    with refused('join="inner"'):
        against(forecast, obs)
    scores = against(forecast, obs, join="inner")
    assert scores.to_series().to_dict() == {1: 9, 3: 27}


@pytest.mark.parametrize(("ours", "theirs"), [("lat", "latitude"), ("time", "valid_time")])
def test_differently_named_dimensions_are_not_crossed(ours, theirs):
    forecast, obs = labelled(**{ours: [1, 2]}), labelled(**{theirs: [1, 2, 3]})
    with refused(f"'{ours}' in the forecast, '{theirs}' in the observations.*broadcast=True"):
        against(forecast, obs)
    assert against(forecast, obs, broadcast=True).values == close(abs(forecast - obs))


def test_either_side_may_have_more_dimensions():
    wide, narrow = labelled(x=[1, 2], y=[1, 2, 3]), labelled(y=[1, 2, 3], seed=1)
    assert against(wide, narrow).values == close(abs(wide - narrow))
    assert against(narrow, wide).values == close(abs(narrow - wide))


def test_duplicate_labels_are_named():
    single, double = labelled(x=["a", "b"]), labelled(x=["a", "b", "b"])
    for forecast, obs in [(single, double), (double, single), (double, double)]:
        with refused("'b' occurs more than once"):
            against(forecast, obs)
    with refused("more than once.*up to rounding"):
        against(labelled(x=[0.3, 0.1 + 0.2]), labelled(x=[0.3, 0.4]))


def test_unlabelled_dimensions_match_by_position_and_length():
    assert against([1, 2], pd.Series([2, 4], ["a", "b"])).to_series().to_dict() == {"a": 1, "b": 2}
    with refused("length 2 in the forecast and 1"):
        against([1, 2], [1])


def test_series_match_by_index_even_with_several_levels():
    index = pd.MultiIndex.from_product([["a", "b"], [1, 2]], names=["place", "week"])
    series = pd.Series([1.0, 2, 3, 4], index)
    scores = against(series, (2 * series)[::-1].swaplevel())
    assert scores.to_series().to_dict() == series.to_dict()
    assert against(series, series[1:], join="inner").values.tolist() == [0, 0, 0]


def test_levels_of_an_index_match_by_name_and_up_to_rounding():
    grid = labelled(lat=[0.1, 0.2], lon=[1, 2])
    narrow = grid.assign_coords(lat=grid.lat.astype("f4"))[::-1]
    assert not against(grid.stack(p=["lat", "lon"]), narrow.stack(p=["lon", "lat"])).any()
    series = grid.to_series()
    with refused("'lat', 'lon' on one side and 'x', 'y'"):
        against(series, series.rename_axis(["x", "y"]))


def test_the_units_of_a_scale_count_when_the_location_has_none():
    with refused("'m' in the forecast"):
        fv.score(
            fv.Normal(0, xr.DataArray(1, attrs={"units": "m"})),
            xr.DataArray(1, attrs={"units": "mm"}),
            "crps",
        )


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("K", "kelvin"),
        ("K", "degrees Kelvin"),
        ("degC", "degrees_Celsius"),
        ("°C", "deg C"),
        ("Celsius", "C"),
        ("m/s", "m s**-1"),
        ("m s-1", "metres per second"),
        ("kg/m2/s", "kg m^-2 s^-1"),
        ("W m⁻²", "W/m**2"),
        ("mm/day", "mm d-1"),
        ("hPa", "millibars"),
        ("%", "percent"),
        ("Cases", "cases"),
        ("K", ""),
        ("kg kg-1", "1"),
        ("1/s", "s-1"),
    ],
)
def test_spellings_of_one_unit_agree(first, second):
    forecast, obs = (xr.DataArray(1.0, attrs={"units": unit}) for unit in (first, second))
    assert against(forecast, obs).attrs == {"units": first}


@pytest.mark.parametrize(
    "pair",
    [
        "K,degC",
        "degC,degF",
        "mm,m",
        "mm,Mm",
        "hPa,Pa",
        "ms,m s",
        "m/s,m s",
        "1,%",
        "mW,MW",
        "1000 USD,USD",
        "mm/12hr,mm/1hr",
        "cases per 1000,cases per 100000",
        "kg/kg,mol/mol",
    ],
)
def test_different_units_are_refused(pair):
    first, second = pair.split(",")
    with refused(f"'{first}' in the forecast, '{second}' in the observations"):
        against(*(xr.DataArray(1.0, attrs={"units": unit}) for unit in (first, second)))


def test_units_of_coordinates_are_checked():
    def lead(unit):
        return xr.DataArray([1.0], {"lead": ("lead", [1], {"units": unit})})

    assert against(lead("degrees_north"), lead("degrees")) == 0
    with refused("'hours'.*'days'"):
        against(lead("hours"), lead("days"))


def test_other_coordinates_that_disagree_give_a_warning():
    data = labelled(x=[1, 2])
    with pytest.warns(UserWarning, match="'level' is 500 .* but 850") as caught:
        against(data.assign_coords(level=500), data.assign_coords(level=850))
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="'name' is 'b' .* but 'c'"):
        against(*(data.assign_coords(name=("x", ["a", last])) for last in "bc"))
    with pytest.warns(UserWarning, match="'x' is 1 .* but 2"):
        assert against(data.sel(x=1), data).dims == ("x",)


def test_other_coordinates_that_agree_are_kept_in_silence():
    data = labelled(x=[1, 2]).assign_coords(height=0.1, name=("x", ["a", "b"]))
    scores = against(data, data[::-1].assign_coords(height=np.float32(0.1)))
    assert scores.coords.identical(data.coords)


def test_observations_with_the_member_dimension_are_refused():
    members = labelled(time=[1, 2], member=[0, 1])
    with refused("'member' is in the observations"):
        fv.score(fv.Ensemble(members), members, "crps", broadcast=True)


def test_a_dataset_is_scored_variable_by_variable():
    members = xr.Dataset({"u": labelled(x=[1, 2], member=[0, 1]), "v": labelled(member=[0, 1])})
    obs = xr.Dataset({"v": 1.0, "u": labelled(x=[2, 1]), "w": 0.0})
    scores = fv.score(fv.Ensemble(members), obs, "crps", dim=...)
    assert list(scores) == ["u", "v"]
    for name in scores:
        assert scores[name] == fv.score(fv.Ensemble(members[name]), obs[name], "crps", dim=...)
    with refused("'u' are not observed.*'u10'"):
        fv.score(fv.Ensemble(members), obs.rename(u="u10"), "crps")
    with refused("Pass a Dataset"):
        fv.score(fv.Ensemble(members), obs.u, "crps")
    with refused("Select one"):
        fv.score(fv.Ensemble(members.u), obs, "crps")


def test_parameters_are_aligned_with_each_other():
    loc, scale = labelled([0, 10], x=[0.1, 0.2]), labelled([2, 1], x=np.float32([0.2, 0.1]))
    assert fv.Normal(loc, scale).std().to_series().to_dict() == {0.1: 1, 0.2: 2}
    with refused("are in 'scale' but not in 'loc'"):
        fv.Normal(loc[:1], scale)
    with refused("Each side has a dimension"):
        fv.Normal(loc, scale.rename(x="y"))
    with refused("units differ"):
        fv.Normal(loc.assign_attrs(units="m"), scale.assign_attrs(units="mm"))
    assert fv.Normal(loc.assign_attrs(units="degC"), scale.assign_attrs(units="K")).units == "degC"
