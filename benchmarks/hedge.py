"""The search for the distortion that a rule rewards."""

from functools import partial

import numpy as np
from measure import print_row, seconds
from scipy import stats

import forecastverify as fv

LEVELS = np.array([0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99])
SIZES = (100, 100_000)


def absolute_error(p, y):
    return abs(p - y)


def f1(p, y):
    return 2 * (y * (p > 0.5)).sum() / (y.sum() + (p > 0.5).sum())


def weighted_crps(f, y):
    return (y > 1) * f.crps(y)


def weighted_wis(q, y):
    return y * 2 * (((y[:, None] < q) - LEVELS) * (q - y[:, None])).mean(axis=1)


def tasks(n: int) -> dict[str, tuple]:
    """A forecast of n cases, a proper rule for it, and an improper one."""
    rng = np.random.default_rng(0)
    centre, events = rng.normal(size=n), fv.Binary(rng.beta(1, 2, n))
    members = fv.Ensemble(centre[:, None] + rng.normal(size=(n, 50)))
    quantiles = fv.Quantiles(np.exp(centre[:, None] + stats.norm.ppf(LEVELS) / 2), levels=LEVELS)
    tail = fv.scoring_rule(weighted_crps, kind="distribution")
    whole = fv.scoring_rule(f1, kind="binary", per_case=False, higher_is_better=True)
    return {
        "events": (events, "brier", absolute_error),
        "events, whole sample": (events, None, whole),
        "50 members": (members, "crps", tail),
        "23 quantiles": (quantiles, "wis", weighted_wis),
        "normal": (fv.Normal(centre, 1), "crps", tail),
        "Poisson": (fv.Poisson(np.exp(centre / 3)), "crps", tail),
    }


def main() -> None:
    print_row(["forecast", "rule", *(f"{n:,} cases" for n in SIZES)], header=True)
    by_size = [tasks(n) for n in SIZES]
    for name, (_, proper, improper) in by_size[0].items():
        for rule in filter(None, (proper, improper)):
            calls = {str(i): partial(fv.hedge, one[name][0], rule) for i, one in enumerate(by_size)}
            result = calls["0"]()  # which also compiles whatever needs it
            assert (result.expected_gain > 0) == (rule is improper)
            times = seconds(calls, rounds=1).values()
            print_row([name, result.rule, *(f"{time:.1f} s" for time in times)])
