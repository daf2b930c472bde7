"""A large table is copied and checked by kernels, and must fare as its rows do alone."""

from functools import partial

import numpy as np
import pytest
import xarray as xr
from helpers import refused

import forecastverify as fv

N, NAN, INF = 17_000, np.nan, np.inf
LAYOUTS = {
    "last": lambda rows: xr.DataArray(rows, dims=["case", "k"]),
    "first": lambda rows: xr.DataArray(rows.T.copy(), dims=["k", "case"]),
    "between": lambda rows: xr.DataArray(
        rows.reshape(2, -1, 4).transpose(0, 2, 1).copy(), dims=["half", "k", "case"]
    ),
}


def probabilities(table):
    return fv.Categorical(table, "k").probabilities


def quantiles(table, crossing="raise"):
    return fv.Quantiles(table, "k", levels=[0.2, 0.4, 0.6, 0.8], crossing=crossing).values


def with_row(row, place, dtype):
    rows = np.tile(np.array([0.1, 0.2, 0.3, 0.4], dtype), (N, 1))
    rows[place] = row
    return rows


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("build", "row"),
    [
        (probabilities, [0.5, 0.5, 0, 0]),
        (probabilities, [0.5, NAN, 0.9, 0]),
        (probabilities, [0.33, 0.33, 0.33, 0.03]),
        (probabilities, [0.333, 0.333, 0.333, 0]),
        (probabilities, np.float16([0.1, 0.2, 0.3, 0.4])),
        (quantiles, [1, 1, 1, 1]),
        (quantiles, [NAN, 1, NAN, 2]),
        (partial(quantiles, crossing="sort"), [1, 3, NAN, 2]),
        (partial(quantiles, crossing="keep"), [1, 3, 2, 4]),
    ],
)
def test_a_valid_row_is_held_as_it_is_alone_and_safe_from_changes(build, row, dtype):
    rows = with_row(row, -1, dtype)
    alone = build(LAYOUTS["last"](rows[-2:]))
    for layout in LAYOUTS.values():
        table = layout(rows.copy())
        held = build(table)
        table.values[...] = -1
        assert (held.dims, held.dtype, held.values.flags.writeable) == (table.dims, dtype, False)
        found = held.transpose(..., "k").values.reshape(N, 4)
        np.testing.assert_array_equal(found[-2:], alone)
        np.testing.assert_array_equal(found[:-1], rows[:-1])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("build", "row", "problem"),
    [
        (probabilities, [1.1, -0.1, 0, 0], "from 0 to 1"),
        (probabilities, [NAN, 2, 0, 0], "from 0 to 1"),
        (probabilities, [INF, 0, 0, 0], "finite"),
        (probabilities, [0, 0, 0, 0], "sum to 1"),
        (probabilities, [0.33, 0.33, 0.33, 0.04], "sum to 1"),
        (probabilities, [0.333, 0.333, 0.333, 0.004], "sum to 1"),
        (probabilities, [0.5, 0.5, 0, 1.234567e-5], "sum to 1"),
        (quantiles, [2, 1, 3, 4], "not decrease"),
        (quantiles, [1, 2, 4, 3], "not decrease"),
        (quantiles, [2, NAN, NAN, 1], "not decrease"),
        (quantiles, [-INF, 1, 2, 3], "finite"),
        (quantiles, [1, 2, 3, INF], "finite"),
        (partial(quantiles, crossing="keep"), [1, INF, 2, 3], "finite"),
    ],
)
def test_one_invalid_row_is_found(build, row, problem, dtype):
    for place, layout in [(0, "last"), (N - 1, "last"), (16_384, "first"), (5, "between")]:
        with refused(f"{problem}.* case={place}\\b"):
            build(LAYOUTS[layout](with_row(row, place, dtype)))


def test_a_crossing_in_a_large_lazy_block_is_found():
    lazy = quantiles(LAYOUTS["first"](with_row([1, 2, 4, 3], 9, float)).chunk())
    with refused("not decrease.* case=9"):
        lazy.compute()


def test_fill_values_are_refused():
    table = LAYOUTS["last"](with_row([-999, 1, 2, 3], 9, float)).assign_attrs(_FillValue=-999)
    with refused("Fill values"):
        quantiles(table)
