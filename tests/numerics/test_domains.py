import numpy as np
import pytest
import xarray as xr

import forecastverify as fv
from forecastverify._numerics.domains import Outside, holds_anywhere

LAYOUTS = {
    "as it is": lambda x: x,
    "transposed": lambda x: x.transpose(1, 2, 0),
    "reversed": lambda x: x[::-1],
    "with gaps": lambda x: x[:, ::2],
    "with an axis of one": lambda x: x[:, None].transpose(2, 1, 0, 3),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_one_stray_among_many_values_is_found_while_they_are_copied(layout, dtype):
    counts = Outside(0, np.inf, whole=True).or_infinite(np.dtype(dtype))
    values = layout(np.random.default_rng(0).integers(9, size=(7, 300, 301)).astype(dtype))
    for place in (0, values.size // 2, -1):
        for value, stray in [(-1, True), (2.5, True), (np.inf, True), (np.nan, False), (0, False)]:
            values.flat[place], copy = value, np.empty_like(values)
            assert holds_anywhere(counts, values, copy) == holds_anywhere(counts, values) == stray
        assert np.array_equal(copy, values)


@pytest.mark.parametrize("size", [3, 100_000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_open_bound_refuses_the_bound_and_takes_the_next_number(size, dtype):
    shapes = np.full(size, np.finfo(dtype).smallest_subnormal)
    forecast = fv.Gamma(xr.DataArray(shapes, dims="time"), 1)
    shapes[-1] = 0
    assert forecast.shape[-1] > 0
    with pytest.raises(fv.InputError, match=f"above 0, but found 0.* at time={size - 1}"):
        fv.Gamma(xr.DataArray(shapes, dims="time"), 1)
