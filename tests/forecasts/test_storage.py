import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from examples import EXAMPLES, MEMBERS, fitting_rules
from helpers import labelled, refused

import forecastverify as fv

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:zarr")


def through_netcdf(dataset, folder):
    dataset.to_netcdf(folder / "forecast.nc")
    return xr.load_dataset(folder / "forecast.nc")


def through_zarr(dataset, folder):
    dataset.to_zarr(folder / "forecast.zarr", zarr_format=2)
    return xr.open_zarr(folder / "forecast.zarr")


@pytest.mark.parametrize("trip", [through_netcdf, through_zarr])
@pytest.mark.parametrize("name", EXAMPLES)
def test_a_stored_forecast_comes_back_whole(name, trip, tmp_path):
    forecast, obs = EXAMPLES[name]
    stored = trip(forecast.to_dataset(), tmp_path)
    restored = fv.from_dataset(stored)
    assert type(restored) is type(forecast)
    xr.testing.assert_identical(restored.to_dataset().compute(), forecast.to_dataset())
    rule = fitting_rules(name)[0]
    xr.testing.assert_allclose(
        fv.score(stored, obs, rule), fv.score(forecast, obs, rule), rtol=1e-14
    )


@pytest.mark.parametrize("name", EXAMPLES)
def test_selection_commutes_with_scoring(name):
    forecast, obs = EXAMPLES[name]
    rule = fitting_rules(name)[0]
    part = pickle.loads(pickle.dumps(forecast.sel(site="b").isel(time=[2, 1])))
    expected = fv.score(forecast, obs, rule).sel(site="b").isel(time=[2, 1])
    xr.testing.assert_allclose(fv.score(part, obs.sel(site="b"), rule), expected)
    assert (part.sizes, part.units) == ({"time": 2}, forecast.units)


def test_selection_is_validated():
    with refused("sum to 1"):
        fv.Categorical([0.2, 0.3, 0.5]).isel(category=[0, 1])
    assert fv.Ensemble([1, 2, 9]).isel(member=[0, 1]).mean() == 1.5


def test_a_dataset_of_members(tmp_path):
    forecast = fv.Ensemble(xr.Dataset({"u": MEMBERS, "v": MEMBERS.isel(site=0, drop=True)}))
    restored = fv.from_dataset(through_netcdf(forecast.to_dataset(), tmp_path))
    xr.testing.assert_identical(restored.members, forecast.members)


def test_users_names_may_equal_ours(tmp_path):
    forecast = fv.Normal(labelled(loc=["x", "y"]).assign_coords(scale=5), 1)
    restored = fv.from_dataset(through_netcdf(forecast.to_dataset(), tmp_path))
    xr.testing.assert_identical(restored.sel(loc="y").mean(), forecast.mean().sel(loc="y"))


def test_an_index_with_several_levels(tmp_path):
    series = pd.Series(
        [1.0, 2.0], pd.MultiIndex.from_tuples([("a", 1), ("b", 1)], names=["p", "w"])
    )
    restored = fv.from_dataset(through_netcdf(fv.Point(series).to_dataset(), tmp_path))
    assert restored.values.to_series().to_dict() == series.to_dict()
    assert restored.sel(p="b").values == 2


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2020", periods=2, tz="Europe/Oslo"),
        pd.period_range("2020", periods=2, freq="Q"),
        pd.IntervalIndex.from_breaks([-0.5, 0.1, np.inf]),
        pd.CategoricalIndex(["b", "a"]),
        pd.Index(pd.date_range("2020", periods=2).date),
    ],
)
def test_pandas_own_kinds_of_label(index, tmp_path):
    series = pd.Series([1.0, 2.0], index)
    restored = fv.from_dataset(through_netcdf(fv.Point(series).to_dataset(), tmp_path))
    assert list(restored.values.indexes["case"]) == list(index)
    assert not fv.score(restored, series[::-1], "crps").any()


def test_the_packing_of_the_source_file_is_not_reused(tmp_path):
    values = labelled([0.123456], x=[0])
    values.encoding = {"dtype": "int16", "scale_factor": 0.1}
    assert fv.from_dataset(through_netcdf(fv.Point(values).to_dataset(), tmp_path)).values == values
    assert values.encoding


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda ds: ds.assign_attrs(forecastverify_format=2), "format 2.*Upgrade"),
        (lambda ds: ds.drop_attrs(), "not a stored forecast"),
        (lambda ds: ds.drop_vars("scale"), "needs the variable 'scale'"),
        (lambda ds: ds.assign(scale=-1.0), "at least 0"),
        (lambda ds: ds.assign_attrs(forecastverify_forecast="{"), "damaged"),
        (
            lambda ds: ds.assign_attrs(forecastverify_forecast='{"type": "Odd", "arguments": {}}'),
            "unknown type 'Odd'",
        ),
    ],
)
def test_damaged_datasets_are_refused(damage, message):
    with refused(message):
        fv.from_dataset(damage(fv.Normal(0, 1).to_dataset()))


def test_forecasts_are_immutable():
    scale = np.ones(2)
    forecast = fv.Normal(0, scale)
    scale[:] = -1
    assert (forecast.std() == 1).all()
    with pytest.raises(AttributeError, match="immutable"):
        forecast.scale = 2
    with pytest.raises(ValueError, match="read-only|view"):  # noqa: RUF043
        forecast.scale[0] = -1


def test_repr():
    assert (
        repr(fv.Normal(MEMBERS, 1.5)) == "Normal(loc=<time: 4, site: 3, member: 5; K>, scale=1.5)"
    )
    assert "{a: 0.25, b: 0.75}" in repr(fv.Categorical({"a": 0.25, "b": 0.75}))
