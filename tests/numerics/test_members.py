"""The one pass over an ensemble's members, against the definitions in plain NumPy."""

from itertools import permutations

import numpy as np
import pytest
import xarray as xr
from helpers import close, labelled, scored

import forecastverify as fv
from forecastverify._laws import _ensemble
from forecastverify._numerics.member_statistics import STATISTICS
from forecastverify._numerics.members import summarise

LEVELS = np.array([0, 0.25, 0.5, 0.9, 1])


def by_definition(members, weights, y, fair):
    """For one case."""
    keep = ~np.isnan(members) & (weights > 0)
    x, w = members[keep].astype(float), weights[keep]
    if not len(x):
        return dict.fromkeys([*STATISTICS, "sides", "quantiles"], np.nan)
    p = w / w.sum()
    pairs = np.outer(p, p) * (1 - np.eye(len(p)))
    spread = (pairs * abs(x - x[:, None])).sum()
    error, unbiased = p @ abs(x - y), spread / pairs.sum() if len(x) > 1 else np.nan
    below, reached = (
        np.array([w[side(x, v)].sum() for v in x]) for side in (np.less, np.less_equal)
    )
    return {
        "size": len(x),
        "effective_size": 1 / (p @ p),
        "mean": p @ x,
        "var": p @ (x - p @ x) ** 2,
        "abs_error": error,
        "abs_spread": unbiased if fair else spread,
        "crps": error - (unbiased if fair else spread) / 2,
        "sides": [w[side(x, y)].sum() for side in (np.less, np.equal, np.greater)],
        "quantiles": [[x[reached >= t].min(), x[below <= t].max()] for t in LEVELS * w.sum()],
    }


def check(members, weights, y, fair=False):
    found = summarise(members, weights, STATISTICS, y=y, points=[y], levels=LEVELS, fair=fair)
    results = {**found.statistics, "sides": found.sides[0], "quantiles": found.quantiles}
    if fair and weights is not None:
        del results["crps"]
    weights = np.broadcast_to(1.0 if weights is None else weights, members.shape)
    for case in np.ndindex(y.shape):
        expected = by_definition(members[case], weights[case], y[case], fair)
        for name, values in results.items():
            own = values[(..., *case)]
            assert own == close(np.broadcast_to(expected[name], own.shape), 1e-10, 1e-12), name


def sample(rng, shape, dtype="f8"):
    """With ties, missing members, empty cases and weights of 0."""
    members = (280 + rng.normal(size=shape).round(1)).astype(dtype)
    members[rng.random(shape) < rng.uniform(-1, 1.1, (*shape[:-1], 1))] = np.nan
    y = (280 + rng.normal(size=shape[:-1]).round(1)).astype(dtype)
    return members, rng.integers(0, 4, shape).astype(float), y


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("fair", [False, True])
@pytest.mark.parametrize(
    "size", [1, 2, 3, 4, 5, 8, 9, 23, pytest.param(1030, marks=pytest.mark.slow)]
)
def test_every_statistic_with_and_without_weights(size, fair, dtype):
    members, weights, y = sample(np.random.default_rng(size), (11, size), dtype)
    check(members, None, y, fair)
    check(members, weights, y, fair)


@pytest.mark.slow
@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_members_and_weights_in_different_layouts(order):
    members, weights, y = sample(np.random.default_rng(1), (2, 70, 6))
    stored = members.transpose(order).copy().transpose(np.argsort(order))
    check(stored, np.asfortranarray(weights), y)
    check(stored[::-1, ::-2, ::-1], weights[0, 0] + 1, y[::-1, ::-2])


@pytest.mark.parametrize("weighted", [False, True])
def test_one_ensemble_for_many_observations(weighted):
    rng = np.random.default_rng(2)
    members, weights = np.array([3, np.nan, 1, 2, 2, 0.5]), np.array([1.0, 2, 0, 3, 1, 1])
    y, options = rng.normal(size=20), {"weights": weights} if weighted else {}
    repeated = fv.Ensemble(np.tile(members, (20, 1)), **options)
    for rule in ["crps", "scaled_crps", fv.rules.interval(0.5)]:
        assert scored(fv.Ensemble(members, **options), y, rule) == close(scored(repeated, y, rule))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_scale_of_the_weights_plays_no_part(unit):
    members, weights = [1.0, 4.0, 2.0], np.array([1.0, 2.0, 5.0])
    for rule in ["crps", "scaled_crps", "dawid_sebastiani", "absolute_error"]:
        plain, scaled = (fv.Ensemble(members, weights=w) for w in (weights, unit * weights))
        assert scored(scaled, 3.0, rule) == close(scored(plain, 3.0, rule))


@pytest.mark.parametrize("weights", [None, [1, 2, 4]])
def test_equal_members_have_no_variance_however_their_sum_rounds(weights):
    forecast = fv.Ensemble([0.1, 0.1, 0.1], weights=weights)
    assert (float(forecast.mean()), float(forecast.var())) == (0.1, 0.0)
    assert scored(forecast, [0.1, 0.2], "dawid_sebastiani").tolist() == [-np.inf, np.inf]


def test_values_along_other_dimensions_are_matched_with_the_cases():
    members = labelled(a=range(4), member=range(7), b=range(3)).round(1)
    x = labelled(k=range(2), b=range(3), j=range(5), seed=1).round(1)
    forecast, levels = fv.Ensemble(members), abs(x).clip(0, 1) * 0.99
    expected = (members <= x).mean("member")
    xr.testing.assert_allclose(forecast.cdf(x, broadcast=True).transpose(*expected.dims), expected)
    quantiles = forecast.quantile(levels)
    assert ((members <= quantiles).mean("member") >= levels).all()
    assert ((members < quantiles).mean("member") <= levels).all()


RULES = [
    "crps",
    "scaled_crps",
    "squared_error",
    "absolute_error",
    "dawid_sebastiani",
    fv.rules.interval(0.8),
    fv.rules.threshold_brier(0.5),
    fv.rules.binned_rps([-1, 0, 1]),
]


@pytest.mark.parametrize("options", [{}, {"fair": True, "weights": [1, 2, 3, 4, 5]}], ids=str)
@pytest.mark.parametrize("n_blocks", [0, 3])
def test_a_comparison_reads_each_block_once_for_all_its_rules(n_blocks, options, monkeypatch):
    members, obs = labelled(time=range(9), member=range(5)), labelled(time=range(9), seed=1)
    members, obs = members.where(members < 1), obs.where(obs < 1)
    expected = [scored(fv.Ensemble(members, **options), obs, rule) for rule in RULES]
    passes = []

    def counted(*arguments, **named):
        passes.append(1)
        return summarise(*arguments, **named)

    monkeypatch.setattr(_ensemble, "summarise", counted)
    ensemble = fv.Ensemble(members.chunk(time=3) if n_blocks else members, **options)
    scores = fv.compare({"ensemble": ensemble}, obs, RULES).scores.values[0]
    np.testing.assert_array_equal(scores, expected)
    assert len(passes) == max(n_blocks, 1)


@pytest.mark.parametrize("size", [3, 8, 30, 51, 128])
def test_means_are_numpys_to_the_last_bit_so_that_the_same_ones_tie(size):
    members = np.random.default_rng(3).normal(size=(200, size)).round(1)
    assert (fv.Ensemble(members).mean().values == members.mean(axis=-1)).all()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("size", [32, 37, 47, 200])
@pytest.mark.parametrize("statistics", [(), ("abs_error",), ("mean", "var", "effective_size")])
def test_rows_read_as_they_lie_give_the_bits_of_any_other_layout(statistics, size, dtype):
    rng = np.random.default_rng(size)
    members, y = rng.normal(size=(41, size)).round(1).astype(dtype), rng.normal(size=41).round(1)
    y[3] = np.nan
    for point, last in [(y, 0.1), (y.astype("f4"), 0.1), (y, np.nan)]:
        members[-1, -1] = last
        ours, other = (
            summarise(np.array(members, order=order), None, statistics, y=y, points=[point])
            for order in "CF"
        )
        np.testing.assert_equal(ours.statistics, other.statistics)
        np.testing.assert_equal(ours.sides, other.sides)
