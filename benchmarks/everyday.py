"""Everyday jobs, each beside the quickest way to do it without this package."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy
import xarray as xr
from measure import as_ms, on_one_thread, print_row, seconds
from peers import scoringrules as sr

import forecastverify as fv

Call = Callable[[], Any]
MANY, SOME, FEW = 2_000_000, 200_000, 20_000
MEMBERS = 50
RNG = np.random.default_rng(0)


class Job(NamedTuple):
    name: str
    cases: int
    ours: Call
    theirs: Call
    # The peer is scoringrules, under the quicker of its backends, unless it is named here.
    peer: str = ""
    # The tolerance within which the two must agree; None if they compute different things.
    rtol: float | None = 1e-7


def scoring(build: Callable[[], fv.Forecast], obs: Any, rule: Any) -> Call:
    return lambda: fv.score(build(), obs, rule)


def ensembles() -> list[Job]:
    x, y = RNG.normal(size=(SOME, MEMBERS)), RNG.normal(size=SOME)
    weights, brier = RNG.dirichlet(np.ones(MEMBERS)), fv.rules.threshold_brier(1.0)
    of_members = partial(scoring, partial(fv.Ensemble, x), y)
    crps = partial(sr.crps_ensemble, y, x, estimator="qd")
    year, observed = x[:365], x[:365].mean(axis=1) + y[:365]

    def events() -> Any:
        return ((x >= 1).mean(axis=1) - (y >= 1)) ** 2

    def ranks() -> Any:
        return np.bincount((x < y[:, None]).sum(axis=1)) / SOME

    def six() -> Any:
        ensemble, rules = fv.Ensemble(x), ["crps", "squared_error", "dawid_sebastiani", brier]
        means = fv.compare({"ensemble": ensemble}, y, rules).mean()["score"].values.ravel()
        spread = fv.calibration.spread_error(ensemble, y)["spread"].item()
        return [*means, spread, *fv.calibration.rank_histogram(ensemble, y)["frequency"].values]

    def six_in_numpy() -> Any:
        error, variance = (x.mean(axis=1) - y) ** 2, x.var(axis=1)
        scores = crps(), error, np.log(variance) + error / variance, events()
        spread = np.sqrt(variance.mean() * (MEMBERS + 1) / (MEMBERS - 1))
        return [*map(np.mean, scores), spread, *ranks()]

    def emos_in_scipy() -> Any:
        mean, variance = year.mean(axis=1), year.var(axis=1)

        def loss(c: Any) -> Any:
            scale = np.sqrt(c[2] ** 2 + c[3] ** 2 * variance)
            return sr.crps_normal(observed, c[0] + c[1] * mean, scale).mean()

        return scipy.optimize.minimize(loss, [0, 1, 1, 1]).fun

    return [
        Job("ensemble CRPS", SOME, of_members("crps"), crps),
        Job(
            "ensemble CRPS, weighted",
            SOME,
            scoring(partial(fv.Ensemble, x, weights=weights), y, "crps"),
            partial(crps, ens_w=np.broadcast_to(weights, x.shape)),
        ),
        Job(
            "ensemble CRPS above a threshold",
            SOME,
            of_members(fv.rules.threshold_weighted("crps", above=1)),
            partial(sr.twcrps_ensemble, y, x, a=1.0, estimator="qd"),
        ),
        Job("ensemble scaled CRPS", SOME, of_members("scaled_crps"), crps, rtol=None),
        Job(
            "ensemble squared error",
            SOME,
            of_members("squared_error"),
            lambda: (x.mean(axis=1) - y) ** 2,
            "NumPy",
        ),
        Job(
            "ensemble Dawid-Sebastiani",
            SOME,
            of_members("dawid_sebastiani"),
            partial(sr.dssuv_ensemble, y, x),
            rtol=None,
        ),
        Job("ensemble Brier", SOME, of_members(brier), events, "NumPy"),
        Job(
            "rank histogram",
            SOME,
            lambda: fv.calibration.rank_histogram(fv.Ensemble(x), y)["frequency"],
            ranks,
            "NumPy",
        ),
        Job(
            "smoothed ensemble log",
            FEW,
            scoring(lambda: fv.Ensemble(x[:FEW]).smooth(), y[:FEW], "log"),
            partial(sr.logs_ensemble, y[:FEW], x[:FEW]),
            rtol=None,
        ),
        Job("six statistics", SOME, six, six_in_numpy),
        Job(
            "EMOS",
            365,
            lambda: fv.risk.emos(fv.Ensemble(year), observed).risk,
            emos_in_scipy,
            rtol=1e-5,
        ),
    ]


def probabilities() -> list[Job]:
    chance = RNG.uniform(0.01, 0.99, MANY)
    happened = 1.0 * (RNG.random(MANY) < chance)
    shares, category = RNG.dirichlet(np.ones(5), SOME), RNG.integers(0, 5, SOME)
    levels = np.array([0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99])
    quantiles, y = RNG.normal(size=(SOME, 1)) + scipy.stats.norm.ppf(levels), RNG.normal(size=SOME)
    return [
        Job(
            "Brier",
            MANY,
            scoring(partial(fv.Binary, chance), happened, "brier"),
            partial(sr.brier_score, happened, chance),
        ),
        Job(
            "RPS of 5 categories",
            SOME,
            scoring(partial(fv.Categorical, shares, ordered=True), category, "rps"),
            lambda: sr.rps_score(category + 1, shares),
        ),
        Job(
            "WIS of 23 quantiles",
            SOME,
            scoring(partial(fv.Quantiles, quantiles, levels=levels), y, "wis"),
            partial(sr.crps_quantile, y, quantiles, levels),
        ),
    ]


def families() -> list[Job]:
    columns = {
        "y": RNG.normal(size=MANY),
        "loc": RNG.normal(size=MANY),
        "scale": RNG.uniform(0.5, 2, MANY),
        "shape": RNG.uniform(2, 20, MANY),
        "amount": RNG.gamma(2, 1, MANY),
        "share": RNG.uniform(0.01, 0.99, MANY),
        "count": 1.0 * RNG.poisson(8, MANY),
    }
    columns |= {"size": 3 * columns["scale"], "over 1": 1 + columns["amount"]}

    def job(name: str, cases: int, uses: str, build: Any, peer: Any, rule: str = "crps") -> Job:
        """It `uses` these columns: the observations, and then the parameters."""
        obs, *parameters = (columns[key][:cases] for key in uses.split(", "))
        ours = scoring(partial(build, *parameters), obs, rule)
        return Job(name, cases, ours, partial(peer, obs, *parameters))

    locs, scales = RNG.normal(size=(SOME, 3)), RNG.uniform(0.5, 2, (SOME, 3))
    mixed = locs, scales, RNG.dirichlet(np.ones(3), SOME)
    parts = [xr.DataArray(part, dims=["case", "component"]) for part in mixed]
    return [
        job("normal log", MANY, "y, loc, scale", fv.Normal, sr.logs_normal, "log"),
        job("normal CRPS", MANY, "y, loc, scale", fv.Normal, sr.crps_normal),
        job("logistic CRPS", MANY, "y, loc, scale", fv.Logistic, sr.crps_logistic),
        job("log-normal CRPS", SOME, "amount, loc, scale", fv.LogNormal, sr.crps_lognormal),
        job("t CRPS", SOME, "y, shape, loc, scale", fv.StudentT, sr.crps_t),
        job(
            "gamma CRPS",
            SOME,
            "amount, shape, scale",
            fv.Gamma,
            lambda y, shape, scale: sr.crps_gamma(y, shape, scale=scale),
        ),
        job("beta CRPS", SOME, "share, shape, scale", fv.Beta, sr.crps_beta),
        job("Poisson CRPS", SOME, "count, shape", fv.Poisson, sr.crps_poisson),
        job(
            "negative binomial CRPS",
            FEW,
            "count, size, shape",
            fv.NegativeBinomial,
            lambda y, size, mean: sr.crps_negbinom(y, size, mu=mean),
        ),
        job(
            "censored normal CRPS",
            SOME,
            "amount, loc, scale",
            lambda *normal: fv.Normal(*normal).censor(lower=0),
            partial(sr.crps_cnormal, lower=0.0),
        ),
        job(
            "truncated normal CRPS",
            SOME,
            "amount, loc, scale",
            lambda *normal: fv.Normal(*normal).truncate(lower=0),
            partial(sr.crps_tnormal, lower=0.0),
        ),
        job(
            "censored gamma CRPS",
            FEW,
            "over 1, shape, scale",
            lambda *gamma: fv.Gamma(*gamma).censor(lower=1),
            lambda y, shape, scale: sr.crps_csg0(y - 1, shape, scale=scale, shift=1.0),
        ),
        Job(
            "CRPS of 3 mixed normals",
            SOME,
            scoring(
                lambda: fv.Mixture(fv.Normal(*parts[:2]), parts[2]), columns["y"][:SOME], "crps"
            ),
            partial(sr.crps_mixnorm, columns["y"][:SOME], *mixed),
        ),
    ]


def under(backend: str, call: Call) -> Any:
    with warnings.catch_warnings(action="ignore"):
        sr.backends.set_active(backend)
        return call()


def speed_ups(job: Job) -> tuple[float, float]:
    """On all cores and on one. This prints the job's row."""
    backends = ["numpy"] if job.peer else ["numpy", "numba"]
    peers = {name: partial(under, name, job.theirs) for name in backends}
    ours, found = job.ours(), [call() for call in peers.values()]
    if job.rtol is not None:
        # scoringrules' truncated normal loses its digits in the few cases that keep a far tail.
        assert np.isclose(ours, found[0], job.rtol, 1e-10).mean() > 0.995, job.name
    time = seconds({"ours": job.ours, "serial": on_one_thread(job.ours), **peers}, rounds=9)
    best = min(time[name] for name in peers)
    ratios = best / time["ours"], best / time["serial"]
    times = as_ms(time["ours"]), job.peer or "scoringrules", as_ms(best)
    print_row([job.name, f"{job.cases:,}", *times, *(f"{ratio:.1f}" for ratio in ratios)])
    return ratios


def small_calls() -> None:
    """Here the time is that of the labels and the checks."""
    x, (y, loc) = RNG.normal(size=(100, MEMBERS)), RNG.normal(size=(2, 100))
    scale = RNG.uniform(0.5, 2, 100)
    jobs = {
        "an ensemble": (partial(fv.Ensemble, x), partial(sr.crps_ensemble, y, x, estimator="qd")),
        "a normal": (
            partial(fv.Normal, loc, scale),
            partial(sr.crps_normal, y, loc, scale),
        ),
    }
    sr.backends.set_active("numpy")
    for name, (build, theirs) in jobs.items():
        time = seconds({"ours": scoring(build, y, "crps"), "theirs": theirs}, rounds=500)
        print(
            f"\nThe CRPS of 100 cases of {name}: {1e6 * time['ours']:.0f} µs, which is "
            f"{time['ours'] / time['theirs']:.1f} times scoringrules' time."
        )


def main() -> None:
    print_row(
        ["job", "cases", "time", "peer", "its time", "speed-up", "on one thread"], header=True
    )
    found = np.array(
        [speed_ups(job) for jobs in (ensembles, probabilities, families) for job in jobs()]
    )
    for setting, ratios in zip(["On all cores", "On one thread"], found.T, strict=True):
        print(
            f"\n{setting}: ahead in {(ratios >= 1).sum()} of {len(ratios)}, with a geometric mean "
            f"of {scipy.stats.gmean(ratios):.1f}."
        )
    small_calls()
