"""Properised metrics, on forecasts that all differ."""

import numpy as np
from measure import as_ms, print_row, seconds

import forecastverify as fv


def weighted_log(p, y):
    return -np.where(y == 1, 3 * np.log(p), np.log1p(-p))


def multibin(p, y):
    centre = np.clip(y, 1, p.shape[1] - 2)[:, None]
    return -np.log(np.take_along_axis(p, centre + np.arange(-1, 2), axis=1).sum(axis=1))


def lenient_interval(x, y):
    return x[:, 1] - x[:, 0] + 20 * (np.maximum(x[:, 0] - y, 0) + np.maximum(y - x[:, 1], 0))


def main() -> None:
    rng, n = np.random.default_rng(0), 1000
    loc, scale, y = rng.normal(size=n), rng.uniform(0.5, 1.5, n), rng.lognormal(size=n)
    jobs = {
        "class-weighted log loss, Binary": (
            fv.properise(weighted_log, kind="binary"),
            fv.Binary(rng.random(n)),
            y > 1,
        ),
        "multibin log score, 7 categories": (
            fv.properise(multibin, kind="categorical"),
            fv.Categorical(rng.dirichlet(np.ones(7), n), ordered=True),
            rng.integers(7, size=n),
        ),
        "percentage error, LogNormal": (
            fv.properise(lambda x, y: abs(x - y) / y, kind="point"),
            fv.LogNormal(loc, scale),
            y,
        ),
        "lenient interval score, 51 members": (
            fv.properise(lenient_interval, kind="quantiles", levels=[0.025, 0.975]),
            fv.Ensemble(rng.normal(size=(n, 51))),
            y,
        ),
        "CRPS of the extremes, within Normal": (
            fv.properise(lambda f, y: (y > 1) * f.crps(y), family=fv.Normal),
            fv.Normal(loc, scale),
            y,
        ),
    }
    print_row(["metric and forecast", "1 forecast", f"{n:,} forecasts"], header=True)
    for name, (rule, forecast, obs) in jobs.items():
        one = forecast.isel({forecast.dims[0]: 0})
        calls = {
            "one": lambda one=one, obs=obs, rule=rule: fv.score(one, obs[0], rule),
            "all": lambda many=forecast, obs=obs, rule=rule: fv.score(many, obs, rule),
        }
        print_row([name, *map(as_ms, seconds(calls, 3).values())])
