"""A 20 GB ensemble, made in chunks as it is needed, on a cluster of two workers."""

import tempfile
import time
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import xarray as xr
from distributed import Client, LocalCluster
from measure import peak_memory

import forecastverify as fv

SIZES = {"time": 400, "member": 50, "lat": 360, "lon": 720}
STEPS_PER_CHUNK = 2
RULES = ["crps", "squared_error", fv.rules.threshold_brier(1.0)]


def noise(dims: list[str], log: Path) -> xr.DataArray:
    """Standard normal values. Each block that is made adds a byte to `log`."""
    shape = [SIZES[dim] for dim in dims]

    def make(block_id: tuple[int, ...]) -> np.ndarray:
        with log.open("ab") as file:
            file.write(b".")
        rng = np.random.default_rng([len(dims), *block_id])
        return rng.standard_normal((STEPS_PER_CHUNK, *shape[1:]), np.float32)

    chunks = da.core.normalize_chunks((STEPS_PER_CHUNK, *shape[1:]), shape)
    values = da.map_blocks(make, chunks=chunks, meta=np.empty((0,) * len(dims), np.float32))
    return xr.DataArray(values, {"lat": np.linspace(-89.75, 89.75, SIZES["lat"])}, dims)


def main() -> None:
    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "2GB"}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(host="127.0.0.1", dashboard_address=None, **options) as cluster,
        Client(cluster) as client,
    ):
        members = noise(list(SIZES), log := Path(folder, "members"))
        obs = noise(["time", "lat", "lon"], Path(folder, "obs"))
        workers, start = set(client.nthreads()), time.perf_counter()

        models = {"ensemble": fv.Ensemble(members, fair=True), "truth": fv.Normal(0, 1)}
        table = fv.compare(models, obs, RULES, weights=np.cos(np.deg2rad(obs["lat"])))
        tests = table.versus("truth", along="time", dim=["lat", "lon"])
        means, tests = dask.compute(table.mean(), tests)

        duration, peaks = time.perf_counter() - start, client.run(peak_memory)
        spilled = client.run(lambda dask_worker: dask_worker.data.cumulative_metrics.copy())
        assert set(client.nthreads()) == workers, "a worker ran out of memory"
        np.testing.assert_allclose(means["score"].sel(rule="crps"), 1 / np.sqrt(np.pi), rtol=1e-3)
        written = sum(own.get(("disk-write", "bytes"), 0) for own in spilled.values())
        passes = log.stat().st_size / members.data.npartitions
        print(
            f"{members.nbytes / 1e9:.1f} GB under {len(RULES)} rules, with means and tests against "
            f"a normal forecast: {duration:.0f} s, {passes:g} pass over the data, "
            f"{max(peaks.values()) / 1e3:.2f} GB at most in a worker, "
            f"{written / 1e9:g} GB spilled."
        )
