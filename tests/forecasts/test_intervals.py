import numpy as np
import pytest
import xarray as xr
from helpers import close, labelled, refused

import forecastverify as fv

LOWER = labelled(day=[1, 2, 3], site=["a", "b"]).assign_attrs(units="K")
UPPER, OBS = LOWER.copy(data=LOWER + 1), labelled(day=[1, 2, 3], site=["a", "b"], seed=1)


def test_the_weighted_interval_score_is_that_of_its_definition():
    median = LOWER + 0.25
    forecast = fv.Quantiles.from_intervals({0.8: (LOWER, UPPER.T[::-1])}, median)
    interval = 1 + 2 / 0.2 * (np.maximum(LOWER - OBS, 0) + np.maximum(OBS - UPPER, 0))
    expected = (abs(OBS - median) / 2 + 0.2 / 2 * interval) / 1.5
    assert fv.score(forecast, OBS, "wis").transpose(*OBS.dims).values == close(expected.values)
    assert (forecast.levels.tolist(), forecast.units) == ([0.1, 0.5, 0.9], "K")


def test_numbers_lists_and_datasets():
    plain = fv.Quantiles.from_intervals({0.5: (0, [2, 3]), np.float32(0.95): (-1, 9)})
    assert plain.levels.tolist() == [0.025, 0.25, 0.75, 0.975]
    assert plain.values.values.tolist() == [[-1, 0, 2, 9], [-1, 0, 3, 9]]
    bounds = [xr.Dataset({"u": one, "v": one + 5}) for one in (LOWER, UPPER)]
    both = fv.Quantiles.from_intervals({0.8: bounds})
    assert both.values["v"].sel(quantile=0.9).values == close(UPPER.values + 5)


@pytest.mark.parametrize(
    ("intervals", "message"),
    [
        ({80: (1, 2)}, "coverage=80 is not valid. Use a fraction"),
        ({0.8: np.zeros((2, 2))}, r"Pass \(lower, upper\)"),
        ({}, "Pass a dict"),
        ({0.8: (2, 1)}, "must not decrease"),
        ({0.8: (LOWER, UPPER.assign_attrs(units="degC"))}, "units differ"),
        ({0.8: (LOWER, UPPER[1:])}, "'day'"),
    ],
)
def test_what_is_no_interval_is_refused(intervals, message):
    with refused(message):
        fv.Quantiles.from_intervals(intervals)
