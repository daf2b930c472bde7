"""Ensemble CRPS of 20 million values, beside the fastest peer."""

from functools import partial
from itertools import product

import numpy as np
import xarray as xr
from measure import Calls, as_ms, on_one_thread, peak_bytes, print_row, require_agreement, seconds
from peers import properscoring, scores, scoringrules, xskillscore

import forecastverify as fv

N_VALUES = 20_000_000
ROUNDS = 7


def ours(members: xr.DataArray, obs: xr.DataArray, fair: bool) -> xr.DataArray:
    return fv.score(fv.Ensemble(members, fair=fair), obs, "crps")


def peers(members: xr.DataArray, obs: xr.DataArray, fair: bool) -> Calls:
    x, y, axis = members.to_numpy(), obs.to_numpy(), members.dims.index("member")
    calls = {
        f"scoringrules {estimator} {backend}": partial(
            scoringrules.crps_ensemble, y, x, axis, estimator=estimator, backend=backend
        )
        for estimator, backend in [
            *product(["pwm" if fair else "qd"], ["numba", "numpy"]),
            ("fair" if fair else "nrg", "numba"),
        ]
    }
    calls["scores"] = lambda: scores.probability.crps_for_ensemble(
        members, obs, "member", method="fair" if fair else "ecdf", preserve_dims="all"
    )
    if not fair:
        calls["properscoring"] = lambda: properscoring.crps_ensemble(y, x, axis=axis)
        calls["xskillscore"] = lambda: xskillscore.crps_ensemble(obs, members, dim=[])
    return calls


def likely_fastest(members: xr.DataArray, obs: xr.DataArray, fair: bool) -> Calls:
    """Some peers take minutes on large ensembles, so a heat on a few cases picks the finalists."""
    few = [array.isel(case=slice(obs.size // 200)).copy() for array in (members, obs)]
    heat = peers(*few, fair)
    require_agreement({"ours": partial(ours, *few, fair), **heat}, rtol=2e-3)
    times = seconds(heat, 1)
    finalists = [name for name, own in times.items() if own <= 2 * min(times.values())]
    return {name: peers(members, obs, fair)[name] for name in finalists}


def main() -> None:
    titles = "type, members, axis, plain, speed-up, fair, speed-up, one thread, speed-up"
    print_row(f"{titles}, 10% missing, one read, memory, fastest peer".split(", "), header=True)
    rng = np.random.default_rng(0)
    for dtype, size, place in product(
        ["float32", "float64"], [10, 50, 200, 1000], ["first", "last"]
    ):
        sizes = [("member", size), ("case", N_VALUES // size)]
        dims, shape = zip(*(sizes if place == "first" else sizes[::-1]), strict=True)
        members = xr.DataArray(rng.standard_normal(shape, dtype), dims=dims)
        obs = xr.DataArray(rng.standard_normal(N_VALUES // size, dtype), dims="case")
        gappy = members.where(rng.random(shape, np.float32) > 0.1)
        plain = partial(ours, members, obs, False)
        rivals = {fair: likely_fastest(members, obs, fair) for fair in (False, True)}
        calls = {
            "plain": plain,
            "fair": partial(ours, members, obs, True),
            "serial": on_one_thread(plain),
            "gappy": partial(ours, gappy, obs, False),
            "read": members.to_numpy().max,
            **{f"{fair} {name}": call for fair in rivals for name, call in rivals[fair].items()},
        }
        time = seconds(calls, ROUNDS)
        best = {fair: min((time[f"{fair} {n}"], n) for n in rivals[fair]) for fair in rivals}
        cells = [
            text
            for name, fair in [("plain", False), ("fair", True), ("serial", False)]
            for text in (as_ms(time[name]), f"{best[fair][0] / time[name]:.1f}")
        ]
        cells += [f"{time['gappy'] / time['plain']:.2f}", as_ms(time["read"])]
        memory = f"{peak_bytes(plain) / members.nbytes:.2f}"
        print_row([dtype, size, place, *cells, memory, best[False][1]])
