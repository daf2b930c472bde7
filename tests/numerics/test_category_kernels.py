"""Events, categories and quantiles against their definitions, in exact fractions."""

from fractions import Fraction
from itertools import accumulate

import mpmath
import numpy as np
import pytest
import xarray as xr
from helpers import close, refused, scored

import forecastverify as fv
from forecastverify._laws import BinaryLaw, CategoryLaw, QuantileLaw

CHANCES = [0, 1e-300, 1e-17, 3e-9, 0.1, 0.5, 0.75, 1 - 1e-9, 1 - 2**-53, 1]
LEVELS = [0, 1e-9, 0.2, 0.5, 0.95, 1]


def by_definition(chances, outcomes, y):
    p, x, y = list(map(Fraction, chances)), list(map(Fraction, outcomes)), Fraction(y)
    errors = [one - (value == y) for one, value in zip(p, x, strict=True)]
    atoms = sorted((value, one / sum(p)) for value, one in zip(x, p, strict=True) if one)
    mean = sum(value * share for value, share in atoms)
    error = sum(abs(value - y) * share for value, share in atoms)
    spread = sum(abs(a - b) * s * t for a, s in atoms for b, t in atoms)
    reached = list(zip(atoms, accumulate(share for _, share in atoms), strict=True))
    return {
        "brier": sum(one**2 for one in errors),
        "rps": sum(one**2 for one in accumulate(errors[:-1])),
        "pdf": p[x.index(y)],
        "density_norm": sum(one**2 for one in p),
        "mode": x[p.index(max(p))],
        "cdf": sum(share for value, share in atoms if value <= y),
        "sf": sum(share for value, share in atoms if value > y),
        "mass": sum(share for value, share in atoms if value == y),
        "mean": mean,
        "var": sum((value - mean) ** 2 * share for value, share in atoms),
        "abs_error": error,
        "abs_spread": spread,
        "crps": error - spread / 2,
        "quantile": [
            next(value for (value, _), below in reached if below >= level * (1 - 1e-12))
            for level in LEVELS
        ],
    }


def primitives(law, y):
    found = {
        name: getattr(law, name)(y) for name in ["pdf", "cdf", "sf", "mass", "abs_error", "crps"]
    }
    found |= {
        name: getattr(law, name)() for name in ["density_norm", "mode", "mean", "var", "abs_spread"]
    }
    return found | {
        "brier": law.total_event_error(y),
        "rps": law.total_event_error(y, cumulative=True),
        "quantile": law.quantile(np.array(LEVELS)[:, None]).T,
    }


@pytest.mark.parametrize("outcomes", [[7], [2, 1, 0], [0.1, 1e9, 3, 0.2, 2], range(19)])
def test_categories_agree_with_the_definitions(outcomes):
    rng, outcomes = np.random.default_rng(0), np.array(outcomes, float)
    p = rng.dirichlet(np.full(len(outcomes), 0.1), 8)
    p[::2] = p[::2].round(2)
    y = rng.choice(outcomes, len(p))
    exact = [by_definition(row, outcomes, one) for row, one in zip(p, y, strict=True)]
    for layout in (np.ascontiguousarray, np.asfortranarray):
        for name, values in primitives(CategoryLaw(layout(p), outcomes), y).items():
            floor = 1e-17 if name in ("rps", "var") else 0
            assert values == close([case[name] for case in exact], 1e-13, floor), name


@pytest.mark.parametrize("y", [0, 1])
def test_an_event_agrees_with_the_definitions(y):
    law = BinaryLaw.of(np.array(CHANCES))
    exact = [by_definition([1 - Fraction(p), p], [0, 1], y) for p in CHANCES]
    for name, values in primitives(law, np.array(y, float)).items():
        share = 0.5 if name == "brier" else 1  # one event, and not two categories
        assert values == close([share * case[name] for case in exact], 1e-15), name
    logs = [mpmath.log(p) if y else mpmath.log1p(-p) for p in CHANCES]
    with np.errstate(divide="ignore"):
        assert law.logpdf(np.array(y, float)) == close(logs, 1e-15)
    assert "probabilities" not in vars(law)


@pytest.mark.parametrize("count", [1, 3, 23])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_weighted_interval_score_agrees_with_the_definition(count, dtype):
    rng = np.random.default_rng(0)
    levels = np.linspace(1e-9, 1 - 1e-9, count)
    scales = 10.0 ** rng.integers(-30, 30, (12, 1))
    values = (np.sort(rng.normal(size=(12, count))) * scales).astype(dtype)
    y = np.where(np.arange(12) % 3, rng.normal(size=12) * scales[:, 0], values[:, -1])

    def loss(quantile, level, y):
        return ((y < quantile) - Fraction(level)) * (Fraction(quantile) - Fraction(y))

    exact = [
        2 * sum(map(loss, row, levels, [one] * count)) / count
        for row, one in zip(values.tolist(), y.tolist(), strict=True)
    ]
    assert scored(fv.Quantiles(values, levels=levels), y, "wis") == close(exact, 1e-14)


GAPS = np.where(np.eye(3), np.nan, [0, 1, 0])
NAN, X = np.array(np.nan), np.array([0.0, 0.5, 1.0, 2.0])[:, None]


@pytest.mark.parametrize(
    ("missing", "present"),
    [
        (CategoryLaw(GAPS, np.arange(3.0)), CategoryLaw(np.eye(3), np.arange(3.0))),
        (BinaryLaw.of(NAN), BinaryLaw.of(np.array([0, 0.3, 1]))),
        (BinaryLaw.of(np.array(0.5), NAN), BinaryLaw.of(np.array(0.5), np.array(4))),
        (
            QuantileLaw(np.full(1, np.nan), np.array([0.5])),
            QuantileLaw(np.ones(1), np.array([0.5])),
        ),
    ],
)
@np.errstate(all="ignore")
def test_the_primitives_that_claim_to_mark_missing_cases_do(missing, present):
    assert missing.missing().all()
    for name in missing.marks_missing():
        if name in ("density_norm", "mean", "var", "abs_spread"):
            assert np.isnan(getattr(missing, name)()).all(), name
            continue
        options = [True] if name == "split_at" else []
        x = np.array(0.5) if name == "quantile" else X
        assert np.isnan(getattr(missing, name)(x, *options)).all(), name
        assert np.isnan(getattr(present, name)(NAN, *options)).all(), name


def test_a_gap_in_any_category_makes_the_ranked_score_missing():
    assert np.isnan(scored(fv.Categorical(GAPS, ordered=True), 0, "rps")).all()


@pytest.mark.parametrize("dtype", [bool, np.uint8, int, np.float32, float, object])
def test_observations_may_have_any_type(dtype):
    y = np.array([1, 0]).astype(dtype)
    assert scored(fv.Binary(0.75), y, "brier") == close([1 / 16, 9 / 16])
    assert scored(fv.Categorical([0.25, 0.75]), y, "linear") == close([-0.75, -0.25])
    with refused("one of the categories 1, 2, but found (0|False).* at case=1"):
        fv.score(fv.Categorical({1: 0.25, 2: 0.75}), y, "log")


@pytest.mark.parametrize("dtype", [str, object])
def test_names_match_whole(dtype):
    forecast = fv.Categorical({"wet": 0.5, "dry": 0.125, "mild": 0.375})
    y = np.array(["mild", "wet", "dry"], dtype)
    assert scored(forecast, y, "linear") == close([-0.375, -0.5, -0.125])
    for stray in ("", "dr", "dryer", "zero"):
        with refused(f"but found '{stray}' at case=1"):
            fv.score(forecast, np.array(["wet", stray], dtype), "log")


@pytest.mark.parametrize("stray", [-1, 0.5, 1, 3, np.inf])
def test_a_number_between_or_beyond_the_categories_is_refused(stray):
    for categories in ([0, 2], [0, 1] if stray != 1 else [2, 3]):
        with refused("one of the categories"):
            fv.score(fv.Categorical([0.5, 0.5], categories=categories), [stray], "log")


def test_one_forecast_serves_many_observations():
    p = xr.DataArray(np.random.default_rng(0).dirichlet(np.ones(3), 4), dims=["site", "category"])
    y = xr.DataArray([0, 1, 2], dims="day")
    scores = fv.score(fv.Categorical(p), y, "linear", broadcast=True)
    assert scores.transpose("site", "day").values == close(-p.values)
