import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import close, labelled, refused, scored

import forecastverify as fv


@pytest.mark.parametrize(
    "obs",
    [
        [3, None],
        np.ma.masked_equal([3, -9999], -9999),
        [np.ma.array(3.0), np.ma.masked],
        pd.Series([3, pd.NA], dtype="Int64"),
        pd.Series([3, pd.NA], dtype=object),
        xr.DataArray(pd.Series([3, pd.NA], dtype="Float32").rename_axis("case")),
        np.array([3, np.nan], ">f4"),
        np.array([3, np.nan], "f2"),
    ],
)
def test_every_way_to_write_a_missing_value(obs):
    assert scored(fv.Ensemble([[1, 2, 2, 7]] * 2), obs, "crps") == close([0.875, np.nan])


def test_masked_members_are_left_out():
    members = np.ma.masked_equal([1, 2, -9999, 2, 7], -9999)
    assert scored(fv.Ensemble(members), 3, "crps") == 0.875
    assert scored(fv.Ensemble([members, members]), 3, "crps") == close([0.875] * 2)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u8"])
def test_integers_do_not_wrap(dtype):
    low, high = np.array([10], dtype), np.array([120], dtype)
    assert scored(fv.Point(low), high, "squared_error") == 110**2


@pytest.mark.parametrize(
    ("obs", "message"),
    [
        (["1.5", "n/a"], "real numbers, but found '1.5'"),
        (pd.Series([1.5, "n/a"]), "found 'n/a'"),
        (pd.date_range("2020", periods=2).to_numpy(), "found 2020-01-01"),
        ([1j, 2j], "found 1j"),
        (labelled([1, -np.inf], site=["a", "b"]), "finite, but found -inf at site='b'"),
        (np.zeros((2, 2)), r"shape \(2, 2\)"),
        (pd.DataFrame({"y": [1, 2]}), r"shape \(2, 1\)"),
        ([labelled(x=[1])], "xarray.concat"),
        (None, "None"),
        (xr.DataArray(-999, attrs={"_FillValue": -999}), "-999.*decode_cf"),
        (xr.DataArray(5, attrs={"scale_factor": 0.1}), "packed.*decode_cf"),
    ],
)
def test_observations_that_are_not_plain_numbers_are_refused(obs, message):
    with refused(message):
        fv.score(fv.Normal(0, 1), obs, "crps")


def test_tables_that_cannot_be_read_are_refused():
    with refused("differ in length"):
        fv.Ensemble([[1, 2], [3]])
    with refused("no dimension 'member'.*'number'.*member_dim="):
        fv.Ensemble(labelled(number=[0, 1]))
    with refused(r"shape \(2, 2, 2\)"):
        fv.Ensemble(np.zeros((2, 2, 2)))
    with refused("empty"):
        fv.Ensemble([])


def test_a_dataframe_is_cases_by_members():
    frame = pd.DataFrame([[1, 3], [5, 5]], index=["a", "b"], columns=["m1", "m2"])
    scores = fv.score(fv.Ensemble(frame), pd.Series({"b": 4, "a": 2}), "crps")
    assert scores.dims == ("case",)
    assert scores.to_series().to_dict() == {"a": 0.5, "b": 1}


def test_bare_or_swapped_arguments_are_explained():
    with refused(r"Ensemble\(members\).*forecast comes before"):
        fv.score(labelled(x=[1]), fv.Normal(0, 1), "crps")
