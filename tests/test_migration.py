"""Every row of the migration page: the peer's call and ours give the same numbers."""

import re
import warnings

import numpy as np
import pytest
import scipy.stats
import xarray as xr
from helpers import ROOT

import forecastverify as fv

# The compiled kernels of scoringrules have crashed when two processes used them, so these tests
# share one process, and use its NumPy backend unless a row names the other.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("peers")]

PEERS = ["properscoring", "scoringrules", "xskillscore", "scores.continuous", "scores.probability"]
PEERS += ["scores.categorical", "scores.spatial"]
with warnings.catch_warnings(action="ignore"):
    ps, sr, xs, continuous, probability, categorical, spatial = (
        pytest.importorskip(name, reason="the peers come with the benchmark extra")
        for name in PEERS
    )
    sr.backends.set_active("numpy")

PAGE = (ROOT / "docs/migration.md").read_text("utf-8")
MODULES = {"fv": fv, "np": np, "scipy": scipy, "ps": ps, "xs": xs, "sr": sr}
MODULES |= {"continuous": continuous, "probability": probability}
MODULES |= {"categorical": categorical, "spatial": spatial}


def labelled_data():
    rng = np.random.default_rng(0)
    labels = {"time": np.arange(12), "site": np.arange(3), "member": np.arange(7)}

    def uniform(low, high, *more):
        coords = {dim: labels[dim] for dim in ("time", "site", *more)}
        return xr.DataArray(rng.uniform(low, high, [len(v) for v in coords.values()]), coords)

    # In halves, so that values tie with each other and lie on the thresholds.
    obs, members = ((2 * uniform(0.5, 4, *more)).round() / 2 for more in ((), ("member",)))
    mu, sigma, p = uniform(1, 3), uniform(0.5, 2), uniform(0.05, 0.95)
    q = fv.Normal(mu, sigma).quantile([0.1, 0.5, 0.9]).transpose(..., "quantile")
    lower, median, upper = (q.isel(quantile=i, drop=True) for i in range(3))
    grid = xr.DataArray(np.arange(-1.0, 7), {"threshold": np.arange(-1.0, 7)})
    return {
        "obs": obs, "members": members, "gappy": members.where(uniform(0, 1, "member") > 0.15),
        "w": uniform(0.5, 2, "member"), "area": uniform(0.5, 2).isel(time=0, drop=True),
        "mu": mu, "sigma": sigma, "rate": uniform(0.5, 3), "prob": uniform(0.2, 0.8),
        "p": p, "event": (uniform(0, 1) < p).astype(int), "count": obs.round(),
        "obs_edges": xr.DataArray([1, 3], dims="category_edge"),
        "model_edges": xr.DataArray([1.5, 2.5], dims="category_edge"),
        "q": q, "lower": lower, "median": median, "upper": upper,
        "cdf": fv.Uniform(mu - 2, mu + 3).cdf(grid, broadcast=True),
    }  # fmt: skip


LABELLED = labelled_data()
PLAIN = {
    name: data.isel(site=0, missing_dims="ignore").values for name, data in LABELLED.items()
} | {
    "levels": np.array([0.1, 0.5, 0.9]),
    "probs": np.random.default_rng(1).dirichlet(np.ones(4), 12),
    "category": np.arange(12) % 4,
    "vectors": LABELLED["members"].transpose("time", "member", "site").values,
    "obs_vectors": LABELLED["obs"].values,
}


def pairs_of_calls():
    for theirs, ours in re.findall(r"^\| `([^`]+)` \| `([^`]+)` \|", PAGE, re.M):
        name, arguments = theirs.split("(", 1)
        if "." in name:
            yield theirs, ours
            continue
        obs = arguments.split(",")[0]
        yield f"sr.crps_{theirs}", f"fv.score({ours}, {obs}, 'crps')"
        if ".censor(" not in ours:
            yield f"sr.logs_{theirs}", f"fv.score({ours}, {obs}, 'log')"


PAIRS = dict(pairs_of_calls())


def run(call, data):
    return eval(call, MODULES | data)


def run_peer(call, data):
    with warnings.catch_warnings(action="ignore"):
        return run(call, data)


@pytest.mark.parametrize("call", PAIRS)
def test_both_calls_give_the_same_numbers(call):
    data = PLAIN if call.startswith(("ps.", "sr.")) else LABELLED
    theirs, ours = np.squeeze(run_peer(call, data)), np.squeeze(run(PAIRS[call], data))
    assert np.isfinite(ours).any()
    np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-12, strict=True)


def test_no_row_of_calls_escapes():
    rows = [line for line in PAGE.splitlines() if line.startswith("| `")]
    assert len(rows) == len([call for call in PAIRS if not re.match(r"sr\.logs_(?!ens)", call)])
