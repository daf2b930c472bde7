"""Probabilities that have been through float16 or bfloat16."""

import numpy as np
import pytest
import xarray as xr
from helpers import refused, scored

import forecastverify as fv


def float16(values):
    return np.asarray(values).astype(np.float16)


def bfloat16(values):
    fraction, exponent = np.frexp(values)
    return np.ldexp(np.rint(fraction * 256) / 256, exponent).astype(np.float32)


def softmax(rounded, count):
    """With every step rounded."""
    logits = 3 * np.random.default_rng(count).normal(size=(200, count))
    terms = rounded(np.exp(logits - logits.max(axis=1, keepdims=True))).astype(float)
    return rounded(terms / rounded(terms.sum(axis=1, keepdims=True)))


@pytest.mark.parametrize("count", [2, 7, 1000])
@pytest.mark.parametrize("rounded", [float16, bfloat16])
@pytest.mark.parametrize("widen", [np.asarray, np.float32, np.float64])
def test_they_are_divided_by_their_sum(rounded, widen, count):
    p = widen(softmax(rounded, count))
    exact = p / p.sum(axis=1, keepdims=True, dtype=float)
    scores = scored(fv.Categorical(p), p.argmax(axis=1), "log")
    assert scores == pytest.approx(-np.log(exact.max(axis=1)), abs=3e-7)


@pytest.mark.parametrize("rounded", [float16, bfloat16])
def test_equal_chances_of_any_number_of_categories(rounded):
    for count in range(1, 300):
        total = fv.Categorical(rounded(np.full(count, 1 / count))).probabilities.sum(dtype=float)
        assert total == pytest.approx(1, abs=2e-7)


def test_wherever_a_sum_is_checked():
    p = float16(np.full(7, 1 / 7))
    for forecast in (
        fv.Categorical(p),
        fv.Histogram(p, np.arange(8) - 0.5),
        fv.Mixture([fv.Normal(n, 1) for n in range(7)], list(p)),
        fv.Mixture(fv.Normal(np.arange(7), 1), p, component_dim="case"),
        fv.risk.linear_pool({str(n): fv.Point(n) for n in range(7)}, p),
    ):
        assert fv.from_dataset(forecast.to_dataset()).mean().item() == pytest.approx(3)


def test_lazy_data_and_missing_cases():
    p = float16([[1 / 7] * 7, [np.nan] * 7, [0.5, 0.5, 0, 0, 0, 0, 0]])
    lazy = fv.Categorical(xr.DataArray(p.T, dims=("category", "case")).chunk(2))
    assert lazy.probabilities.chunks
    assert lazy.pdf(0).values == pytest.approx([1 / 7, np.nan, 0.5], nan_ok=True)


def test_two_decimals_held_in_float16():
    assert fv.Categorical(float16([0.33] * 3)).pdf(0).item() == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    "row",
    [
        float16([0.3, 0.3, 0.3]),
        float16([0.5012, 0.4938]),
        float16(np.full(1000, 0.00099)),
        bfloat16([0.52, 0.46]),
        np.full(255, 1 / 256),
        0.5 ** np.arange(1, 9),
        np.full(7, 0.9995 / 7, np.float32),
        float16([0, 0]),
    ],
)
def test_mistakes_are_still_refused(row):
    with refused("must sum to 1"):
        fv.Categorical(row)
