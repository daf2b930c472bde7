"""Random nestings of mixtures, truncation and censoring, with point masses on and inside bounds."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest
from helpers import close, scored
from scipy import special

import forecastverify as fv
from forecastverify.rules import threshold_weighted, transformed

# Every point mass, bound and observation is one of these, so that they often coincide.
SPOTS = np.array([-1.0, 0.0, 0.1, 0.7, 1.0, 2.5])
EDGES = np.union1d(SPOTS, np.arange(-40, 40.5, 0.5))
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
X = (EDGES[:-1, None] + np.diff(EDGES)[:, None] * (_NODES + 1) / 2).ravel()
DX = (np.diff(EDGES)[:, None] * _WEIGHTS / 2).ravel()


class Pair(NamedTuple):
    """A forecast, and the same distribution from the definitions."""

    forecast: fv.Forecast
    cdf: object
    density: object
    atoms: dict


def point(at):
    return Pair(fv.Normal(at, 0), lambda x: 1.0 * (x >= at), lambda x: 0.0 * x, {at: 1.0})


def normal(loc, scale):
    return Pair(
        fv.Normal(loc, scale),
        lambda x: special.ndtr((x - loc) / scale),
        lambda x: np.exp(-(((x - loc) / scale) ** 2) / 2) / scale / np.sqrt(2 * np.pi),
        {},
    )


def exponential():
    return Pair(
        fv.Gamma(1, 0.9),
        lambda x: -np.expm1(-np.maximum(x, 0) / 0.9),
        lambda x: (x >= 0) * np.exp(-x / 0.9) / 0.9,
        {},
    )


def table():
    return Pair(
        fv.GriddedCDF([0.2, 0.9], "x", grid=[0, 1], ends="mass"),
        lambda x: np.where(x >= 1, 1, (x >= 0) * (0.2 + 0.7 * np.clip(x, 0, 1))),
        lambda x: 0.7 * ((x >= 0) & (x <= 1)),
        {0.0: 0.2, 1.0: 0.1},
    )


def mixed(a, b, w=0.37):
    return Pair(
        fv.Mixture([a.forecast, b.forecast], [w, 1 - w]),
        lambda x: w * a.cdf(x) + (1 - w) * b.cdf(x),
        lambda x: w * a.density(x) + (1 - w) * b.density(x),
        {x: w * a.atoms.get(x, 0) + (1 - w) * b.atoms.get(x, 0) for x in {*a.atoms, *b.atoms}},
    )


def truncated(a, lower, upper):
    cut = a.cdf(lower) - a.atoms.get(lower, 0)
    kept = a.cdf(upper) - cut
    if kept < 1e-3:
        return a
    return Pair(
        a.forecast.truncate(lower, upper),
        lambda x: np.clip((a.cdf(x) - cut) / kept, 0, 1),
        lambda x: ((x >= lower) & (x <= upper)) * a.density(x) / kept,
        {x: mass / kept for x, mass in a.atoms.items() if lower <= x <= upper},
    )


def censored(a, lower, upper):
    atoms = Counter({x: mass for x, mass in a.atoms.items() if lower < x <= upper})
    atoms.update({lower: a.cdf(lower), upper: 1 - a.cdf(upper)})
    return Pair(
        a.forecast.censor(lower, upper),
        lambda x: np.where(x >= upper, 1, (x >= lower) * a.cdf(x)),
        lambda x: ((x >= lower) & (x <= upper)) * a.density(x),
        {x: mass for x, mass in atoms.items() if mass > 1e-12},
    )


def nested(random, depth):
    if not depth:
        leaves = [
            point(random.choice(SPOTS)),
            normal(0.3, 0.7),
            normal(1, 1),
            exponential(),
            table(),
        ]
        return leaves[random.integers(len(leaves))]
    inner, step = nested(random, depth - 1), random.integers(4)
    if step == 0 or (depth == 1 and step == 1):
        return mixed(inner, nested(random, random.integers(depth)))
    bounds = np.sort(random.choice([-np.inf, -np.inf, *SPOTS, np.inf, np.inf], 2, replace=False))
    if np.isinf(bounds).all():
        return inner
    return (censored if step == 3 else truncated)(inner, *bounds)


def expect(pair, function):
    on_atoms = sum(mass * function(x) for x, mass in pair.atoms.items())
    return on_atoms + (DX * pair.density(X) * function(X)).sum()


def crps(pair, slope=1.0):
    """On the scale whose derivative at X is `slope`."""
    return (DX * slope * (pair.cdf(X) - (SPOTS[:, None] <= X)) ** 2).sum(axis=1)


def checks(pair):
    """Names, what the library gives, and what the definition does."""
    f, atoms = pair.forecast, np.array([pair.atoms.get(y, 0) for y in SPOTS])
    mean, region = expect(pair, lambda x: x), (X > 0) & (X < 1)
    bounded = threshold_weighted("crps", 0, 1)

    def under(rule):
        return lambda: scored(f, SPOTS, rule)

    yield "cdf", lambda: f.cdf(SPOTS), pair.cdf(SPOTS)
    yield "reach", lambda: f.exceedance(SPOTS).probability, 1 - pair.cdf(SPOTS) + atoms
    yield "mean", f.mean, mean
    yield "var", f.var, expect(pair, lambda x: (x - mean) ** 2)
    yield "step", lambda: f.expect(lambda x: x >= 0.1), expect(pair, lambda x: x >= 0.1)
    yield "error", lambda: f.abs_error(0.7), expect(pair, lambda x: abs(x - 0.7))
    yield "crps", under("crps"), crps(pair)
    yield "same", under(transformed("crps", lambda x: x)), crps(pair)
    yield "falling", under(transformed("crps", np.negative)), crps(pair)
    yield "curved", under(transformed("crps", np.arcsinh)), crps(pair, (1 + X**2) ** -0.5)
    yield "region", under(bounded), crps(pair, region)
    yield "clipped", under(transformed("crps", lambda x: np.clip(x, 0, 1))), crps(pair, region)
    yield "both", under(transformed(bounded, lambda x: x)), crps(pair, region)
    yield (
        "other",
        under(threshold_weighted(transformed("crps", lambda x: x), 0, 1)),
        crps(pair, region),
    )
    if 0 < atoms.max() < 0.999:
        yield "mass", lambda: f.pdf(SPOTS[atoms > 0]), atoms[atoms > 0]
        norm = (atoms**2).sum() + (DX * pair.density(X) ** 2).sum()
        yield "norm", f.density_norm, norm
    levels = np.array([0.013, 0.31, 0.5123, 0.83])
    grid = np.union1d(SPOTS, np.linspace(-5, 7, 120_001))
    quantiles = grid[np.argmax(pair.cdf(grid) >= levels[:, None], axis=1)]
    yield "quantile", lambda: np.maximum(abs(f.quantile(levels) - quantiles), 2e-4), 2e-4


def assert_agrees(pair):
    for name, compute, expected in checks(pair):
        assert np.asarray(compute()) == close(expected, 1e-7, 1e-9), name


@pytest.mark.parametrize("at", [0.0, 0.7])
@pytest.mark.slow
def test_a_point_mass_truncated_twice(at):
    assert_agrees(truncated(truncated(mixed(normal(1, 1), point(at)), 0, np.inf), -np.inf, 1000))


def test_a_censored_normal_truncated_twice():
    assert_agrees(truncated(truncated(censored(normal(0.3, 0.7), 0.1, 1), 0, 2.5), 0.1, np.inf))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(16))
def test_random_nestings(seed):
    assert_agrees(nested(np.random.default_rng(seed), 2 + seed % 2))


def test_beside_a_case_whose_kept_probability_underflows():
    base = mixed(normal(1, 1), point(0.1))
    both = base.forecast.truncate([0, 50]).truncate(upper=1000)
    scores = scored(both, [1, 51], transformed("crps", lambda x: x))
    assert scores[0] == close(crps(truncated(base, 0, 1000))[4], 1e-8)
    assert scores[1] == close(scored(fv.Normal(1, 1).truncate(50), 51, "crps"), 1e-8)


@pytest.mark.parametrize("how", ["truncate", "censor"])
def test_a_float32_observation_meets_a_point_mass_inside_the_bounds(how):
    forecast = getattr(mixed(point(0.1), normal(1, 1)).forecast, how)(-50).truncate(upper=50)
    assert scored(forecast, np.float32(0.1), "log") == close(-np.log(0.37))
