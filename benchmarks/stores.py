"""Six statistics of an ensemble in a Zarr store, on threads and on a cluster."""

import multiprocessing
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr
from distributed import Client, LocalCluster
from measure import peak_memory, print_row, seconds
from peers import xskillscore

import forecastverify as fv

# A step is 12.5 MB of float32 members, so 80 steps are 1 GB and a chunk is 50 MB.
STEP = {"member": 50, "lat": 180, "lon": 348}
STEPS, STEPS_PER_CHUNK = 80, 4
RULES = ["crps", "squared_error", "dawid_sebastiani", fv.rules.threshold_brier(1.0)]


def write(path: Path, n_steps: int) -> None:
    rng, shape = da.random.default_rng(0), (n_steps, *STEP.values())
    chunks = (STEPS_PER_CHUNK, *shape[1:])
    members = rng.standard_normal(shape, chunks=chunks).astype(np.float32)
    obs = rng.standard_normal((n_steps, *shape[2:]), chunks=(STEPS_PER_CHUNK, -1, -1))
    data = {"members": (["time", *STEP], members), "obs": (["time", "lat", "lon"], obs)}
    xr.Dataset(data).astype(np.float32).to_zarr(path, consolidated=False)


def read(members: xr.DataArray, obs: xr.DataArray) -> list[Any]:
    return [members.data.max(), obs.data.max()]


def crps(members: xr.DataArray, obs: xr.DataArray) -> list[Any]:
    return [fv.score(fv.Ensemble(members), obs, "crps", dim=...)]


def six(members: xr.DataArray, obs: xr.DataArray) -> list[Any]:
    ensemble = fv.Ensemble(members)
    return [
        fv.compare({"ensemble": ensemble}, obs, RULES).mean()["score"],
        fv.calibration.spread_error(ensemble, obs)["spread"],
        fv.calibration.rank_histogram(ensemble, obs)["frequency"],
    ]


def peer_crps(members: xr.DataArray, obs: xr.DataArray) -> list[Any]:
    return [xskillscore.crps_ensemble(obs, members)]


def peer_six(members: xr.DataArray, obs: xr.DataArray) -> list[Any]:
    """What xskillscore lacks is written in xarray."""
    error, variance, size = (
        (members.mean("member") - obs) ** 2,
        members.var("member"),
        STEP["member"],
    )
    return [
        *peer_crps(members, obs),
        error.mean(),
        (np.log(variance) + error / variance).mean(),
        xskillscore.threshold_brier_score(obs, members, 1.0),
        np.sqrt(variance.mean() * (size + 1) / (size - 1)),
        xskillscore.rank_histogram(obs, members, random_for_tied=False) / obs.size,
    ]


def run(job: Callable[..., list[Any]], path: Path, n_steps: int | None = None) -> Any:
    """Opening the store and building the graph are part of the job."""
    store = xr.open_zarr(path, consolidated=False).isel(time=slice(n_steps))
    results = dask.compute(*job(store["members"], store["obs"]))
    return np.concatenate([np.ravel(result) for result in results])


def measure(
    jobs: list[Callable[..., Any]], path: Path, on_cluster: bool, rounds: int
) -> list[float]:
    """The jobs' times, and then the most MB that any one process held."""
    with ExitStack() as stack:
        if on_cluster:
            options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
            cluster = stack.enter_context(LocalCluster(host="127.0.0.1", **options))
            client = stack.enter_context(Client(cluster))
        calls = {job.__name__: partial(run, job, path) for job in jobs}
        found = {name: call(2 * STEPS_PER_CHUNK) for name, call in calls.items()}
        if "peer_six" in found:
            np.testing.assert_allclose(found["six"], found["peer_six"], rtol=1e-3)
        times = seconds(calls, rounds)
        return [
            *times.values(),
            max(client.run(peak_memory).values()) if on_cluster else peak_memory(),
        ]


def in_new_process(*arguments: Any) -> list[float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, *arguments).result()


def main() -> None:
    titles = "scheduler, members, one read, CRPS, six, six / CRPS, memory"
    print_row(f"{titles}, xskillscore's CRPS, its six".split(", "), header=True)
    for factor in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, "ensemble.zarr"), factor * STEPS)
            for on_cluster in (False, True):
                *own, memory = in_new_process(
                    [read, crps, six], path, on_cluster, 3 if factor == 1 else 1
                )
                cells = [
                    *(f"{one:.1f} s" for one in own),
                    f"{own[2] / own[1]:.2f}",
                    f"{memory:,.0f} MB",
                ]
                peers = ["", ""]
                if factor == 1:
                    times = in_new_process([six, peer_crps, peer_six], path, on_cluster, 1)
                    peers = [f"{one:.1f} s" for one in times[1:3]]
                print_row(["cluster" if on_cluster else "threads", f"{factor} GB", *cells, *peers])
