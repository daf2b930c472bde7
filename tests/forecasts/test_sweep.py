"""Every family against mpmath, at seeded draws from its whole domain.

FORECASTVERIFY_SWEEP sets the number of draws for each test; the full sweep is 40.
"""

import os
import warnings

import numpy as np
import pytest
from examples import FAMILIES
from helpers import close, scored
from oracle import continuous_scores, count_scores
from scipy import special

import forecastverify as fv

N_DRAWS = int(os.environ.get("FORECASTVERIFY_SWEEP", "4"))
CONTINUOUS = [family for family in FAMILIES if family.kind == "distribution"]


def log_uniform(rng, lowest, highest):
    return float(np.exp(rng.uniform(np.log(lowest), np.log(highest))))


def signed(rng, lowest, highest):
    return rng.choice([-1, 1]) * log_uniform(rng, lowest, highest)


def tail_shape(rng):
    near = rng.choice([0, 0, 1]) + signed(rng, 1e-14, 0.1)
    return rng.choice([0.0, near, near, rng.uniform(-3, 1.9), rng.uniform(-0.6, 1.9)])


def chance(rng):
    small = log_uniform(rng, 1e-12, 0.5)
    return rng.choice([small, 1 - small, rng.uniform()])


SHAPES = {
    "StudentT": lambda rng: [rng.choice([log_uniform(rng, 0.55, 1e9), 1 + signed(rng, 1e-9, 0.4)])],
    "SkewNormal": lambda rng: [signed(rng, 1e-4, 1e4)],
    "LogNormal": lambda rng: [log_uniform(rng, 1e-5, 10)],
    "LogLogistic": lambda rng: [rng.choice([log_uniform(rng, 1e-5, 1), rng.uniform(0.5, 1.9)])],
    "Gamma": lambda rng: [log_uniform(rng, 1e-4, 1e9)],
    "Weibull": lambda rng: [log_uniform(rng, 0.05, 1e5)],
    "Beta": lambda rng: [log_uniform(rng, 1e-3, 1e7) for _ in "ab"],
    "GEV": lambda rng: [tail_shape(rng)],
    "GPD": lambda rng: [tail_shape(rng)],
    "NegativeBinomial": lambda rng: [log_uniform(rng, 1e-6, 1e10)],
    "Binomial": lambda rng: [round(log_uniform(rng, 1, 1e6)), chance(rng)],
}


def draw_parameters(family, rng):
    unit, name = log_uniform(rng, 1e-9, 1e9), family.__name__
    shapes = SHAPES[name](rng) if name in SHAPES else []
    if family.kind == "counts":  # the oracle sums term by term, which limits the spread
        most = 1e6 if name == "Poisson" else min(1e5, 300 * shapes[0])
        return [*shapes, log_uniform(rng, 1e-10, most)][: len(family._parameters)]
    draws = {
        "location": lambda: unit * signed(rng, 1e-3, 1e3),
        "scale": lambda: unit * log_uniform(rng, 0.03, 30),
        "log_scale": lambda: np.log(unit),
        "shape": lambda: shapes.pop(0),
    }
    values = [float(draws[parameter.role]()) for parameter in family._parameters.values()]
    return sorted(values) if name == "Uniform" else values


def draw_value(forecast, rng, reach):
    """A quantile, as far out as this normal score, that floats can tell from the support's ends."""
    lowest, highest = forecast.quantile([0, 1]).values
    for _ in range(100):
        x = float(forecast.quantile(special.ndtr(rng.uniform(-reach, reach))))
        if min(x - lowest, highest - x) > max(1e-5 * abs(x), 1e-250):
            return x
    return float(forecast.mean())


def draws(family):
    rng = np.random.default_rng(list(family.__name__.encode()))
    for _ in range(N_DRAWS):
        parameters = draw_parameters(family, rng)
        yield parameters, family(*parameters), rng


def check(forecast, y, expected, case):
    assert scored(forecast, y, "crps") == close(expected[0], 1e-8), case
    absolute = 1e-8 if forecast.kind == "distribution" else 0  # a log density may be 0
    assert scored(forecast, y, "log") == close(expected[1], 1e-8, absolute), case


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.slow
def test_scores_agree_with_mpmath(family):
    for parameters, forecast, rng in draws(family):
        median = float(forecast.quantile(0.5))
        if family.kind == "counts":
            near = float(forecast.quantile(special.ndtr(rng.uniform(-6, 6))))
            y = rng.choice([near, near, near + 0.25, 3 * near + 40, -1.5])
            expected = count_scores(family.__name__, parameters, y, median)
        else:
            y = draw_value(forecast, rng, 7)
            beyond = [
                e + way * abs(y - median)
                for e, way in zip(forecast.quantile([0, 1]).values, (-1, 1), strict=True)
            ]
            if rng.random() < 0.2 and np.isfinite(beyond).any():
                y = rng.choice([x for x in beyond if np.isfinite(x)])
            expected = continuous_scores(family.__name__, parameters, y)
        check(forecast, y, expected, (parameters, y))


@pytest.mark.parametrize("how", ["truncate", "censor"])
@pytest.mark.parametrize("family", CONTINUOUS)
@pytest.mark.slow
def test_bounded_scores_agree_with_mpmath(family, how):
    for parameters, forecast, rng in list(draws(family))[: N_DRAWS // 2]:
        lower, y, upper = np.sort([draw_value(forecast, rng, 6) for _ in range(3)])
        if not lower < upper:
            continue
        lower, upper = [(lower, upper), (lower, np.inf), (-np.inf, upper)][rng.integers(3)]
        y = rng.choice([x for x in (y, y, lower, upper, 2 * upper - y) if np.isfinite(x)])
        expected = continuous_scores(family.__name__, parameters, y, lower, upper, how)
        check(getattr(forecast, how)(lower, upper), y, expected, (parameters, y, lower, upper))


@pytest.mark.parametrize("family", FAMILIES)
def test_no_valid_input_gives_nan_or_a_negative_crps(family):
    """Further out than the oracle can go, the edges of the domain included."""
    rng, count = np.random.default_rng(0), 50 * N_DRAWS

    def anything():
        values = rng.choice([-1, 1], count) * 10 ** rng.uniform(-12, 12, count)
        values = np.where(rng.random(count) < 0.5, rng.uniform(-3, 3, count), values)
        return np.where(rng.random(count) < 0.2, rng.choice([0, 0.5, 1, 2, -1], count), values)

    def valid(parameter):
        values = np.concatenate([anything() for _ in range(20)])
        values = values.round() if parameter.whole else values
        spans_floats = parameter.role == "shape" and parameter.typical in [
            (-0.4, 0.0, 0.2),
            (0.05, 0.4),
        ]
        return values[~parameter.excludes(values) & ~(spans_floats & (abs(values) > 20))][:count]

    parameters = [valid(parameter) for parameter in family._parameters.values()]
    forecast = family(*(np.sort(parameters, axis=0) if family is fv.Uniform else parameters))
    y = anything()
    with warnings.catch_warnings(action="ignore", category=fv.AccuracyWarning):
        assert (scored(forecast, y, "crps") >= 0).all()
        for rule in ("log", "quadratic", "absolute_error"):
            assert not np.isnan(scored(forecast, y, rule)).any()
